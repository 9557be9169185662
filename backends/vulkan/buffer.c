/* Buffers in device memory, in pinned memory, and in the caller's own. */
#include "vulkan/state.h"

#include <inttypes.h>
#include <stdlib.h>

#define HOST_HANDLE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define HOST_ACCESS (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

static VkBufferCreateInfo describe_buffer(const vk_adapter *adapter, VkDeviceSize size,
                                          const vk_buffer *buffer, uint32_t families[2])
{
    families[0] = adapter->compute_family;
    families[1] = adapter->copy_family;
    bool concurrent = adapter->copy_queue_count && !buffer->one_family;
    return (VkBufferCreateInfo){
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = buffer->usage,
        .sharingMode = concurrent ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = concurrent ? 2 : 0,
        .pQueueFamilyIndices = families,
    };
}

void vk_find_address(vk_device *device, vk_buffer *buffer)
{
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL,
                                      buffer->handle};
    buffer->address = device->api.vkGetBufferDeviceAddress(device->handle, &info) + buffer->offset;
}

gpu_status vk_allocate(vk_device *device, size_t size, gpu_memory memory, vk_buffer *buffer,
                       void **host)
{
    /* Device memory is required, not preferred: a buffer that spills to the host would make its
     * kernels many times slower without a word. */
    static const VmaAllocationCreateInfo kinds[] = {
        [GPU_MEMORY_DEVICE] = {.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE,
                               .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT},
        [GPU_MEMORY_PINNED] = {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT |
                                        VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
                               .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST,
                               .requiredFlags = HOST_ACCESS},
    };
    uint32_t families[2];
    buffer->usage = BUFFER_USAGE;
    VkBufferCreateInfo info = describe_buffer(&device->adapter, size, buffer, families);
    VmaAllocationInfo made;
    VK_TRY(vma_create_buffer(device->allocator, &info, &kinds[memory], BUFFER_ALIGNMENT,
                             &buffer->handle, &buffer->allocation, &made));
    if (memory == GPU_MEMORY_PINNED)
        *host = made.pMappedData;
    vk_find_address(device, buffer);
    return GPU_OK;
}

gpu_status vk_create_unbound(vk_device *device, VkDeviceSize size, VkBufferCreateFlags flags,
                             const void *next, vk_buffer *buffer)
{
    uint32_t families[2];
    VkBufferCreateInfo info = describe_buffer(&device->adapter, size, buffer, families);
    info.pNext = next;
    info.flags = flags;
    VkBuffer handle;
    VK_TRY(device->api.vkCreateBuffer(device->handle, &info, NULL, &handle));
    buffer->handle = handle;
    return GPU_OK;
}

gpu_status vk_create_external(vk_device *device, VkDeviceSize size, VkBufferUsageFlags usage,
                              VkExternalMemoryHandleTypeFlags type, vk_buffer *buffer)
{
    buffer->usage = usage;
    VkExternalMemoryBufferCreateInfo external = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, type};
    return vk_create_unbound(device, size, 0, &external, buffer);
}

gpu_status vk_bind_external(vk_device *device, vk_buffer *buffer)
{
    VK_TRY(device->api.vkBindBufferMemory(device->handle, buffer->handle, buffer->memory, 0));
    vk_find_address(device, buffer);
    return GPU_OK;
}

static gpu_status choose_import_type(vk_device *device, VkBuffer buffer, void *pages,
                                     VkMemoryAllocateInfo *allocation)
{
    VkMemoryHostPointerPropertiesEXT allowed = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VK_TRY(device->api.vkGetMemoryHostPointerPropertiesEXT(device->handle, HOST_HANDLE_TYPE, pages,
                                                           &allowed));
    VkMemoryRequirements needs;
    device->api.vkGetBufferMemoryRequirements(device->handle, buffer, &needs);
    const VkPhysicalDeviceMemoryProperties *memory = &device->adapter.memory;
    for (uint32_t type = 0; type < memory->memoryTypeCount; type++) {
        allocation->memoryTypeIndex = type;
        if ((allowed.memoryTypeBits & needs.memoryTypeBits) >> type & 1 &&
            (memory->memoryTypes[type].propertyFlags & HOST_ACCESS) == HOST_ACCESS &&
            needs.size <= allocation->allocationSize)
            return GPU_OK;
    }
    return gpu_fail(GPU_ERR_UNSUPPORTED, "the driver has no memory type for this host memory");
}

/* Drivers import whole pages, so the buffer is a window on those that enclose it. */
static gpu_status import_host(vk_device *device, void *host, size_t size, vk_buffer *buffer)
{
    VkDeviceSize page = device->adapter.host_import_alignment;
    buffer->offset = (uintptr_t)host % page;
    void *pages = (char *)host - buffer->offset;
    VkDeviceSize extent = round_up(buffer->offset + size, page);
    GPU_TRY(vk_create_external(device, extent, BUFFER_USAGE, HOST_HANDLE_TYPE, buffer));

    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkImportMemoryHostPointerInfoEXT import = {
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, &flags, HOST_HANDLE_TYPE, pages};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &import, extent, 0};
    GPU_TRY(choose_import_type(device, buffer->handle, pages, &allocation));
    VkDeviceMemory memory;
    VK_TRY(device->api.vkAllocateMemory(device->handle, &allocation, NULL, &memory));
    buffer->memory = memory;
    return vk_bind_external(device, buffer);
}

void vk_free(vk_device *device, vk_buffer *buffer)
{
    vmaDestroyBuffer(device->allocator, buffer->handle, buffer->allocation);
    if (buffer->memory)
        device->api.vkFreeMemory(device->handle, buffer->memory, NULL);
    if (buffer->sparse)
        vk_free_sparse(device, buffer->sparse);
}

gpu_status vk_check_one_allocation(const vk_device *device, size_t size, const char *kind)
{
    if (size <= device->adapter.max_allocation_size)
        return GPU_OK;
    return gpu_fail(
        GPU_ERR_UNSUPPORTED,
        "a %s buffer must fit the largest allocation of %s, %" PRIu64 " bytes; split the data",
        kind, device->adapter.properties.deviceName, device->adapter.max_allocation_size);
}

gpu_status vk_buffer_create(gpu_buffer *buffer)
{
    vk_device *device = vk_device_of(buffer);
    if (buffer->memory == GPU_MEMORY_PINNED)
        GPU_TRY(vk_check_one_allocation(device, buffer->size, "pinned"));
    vk_buffer *impl = buffer->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    size_t size = buffer_allocation_size(buffer);
    if (buffer->borrowed)
        GPU_TRY(import_host(device, buffer->host, buffer->size, impl));
    else if (size > device->adapter.max_allocation_size)
        GPU_TRY(vk_allocate_sparse(buffer->object.device, size, impl));
    else
        GPU_TRY(vk_allocate(device, size, buffer->memory, impl, &buffer->host));
    buffer->address = impl->address;
    return GPU_OK;
}

void vk_buffer_destroy(gpu_buffer *buffer)
{
    bool is_callers_handle = buffer->borrowed && buffer->memory == GPU_MEMORY_DEVICE;
    if (buffer->shared)
        vk_free_shared(buffer);
    else if (!is_callers_handle)
        vk_free(vk_device_of(buffer), buffer->impl);
    free(buffer->impl);
}
