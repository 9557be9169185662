/* The Vulkan side of a shared buffer.
 *
 * A descriptor gives away a whole memory object, so each buffer has one to itself, outside the
 * allocator's pools. It is a dedicated one: on Hopper, strided FFTs run up to 20% slower otherwise.
 * An importer must then create an identical VkBuffer, so that is exclusive to one family. */
#include "vulkan/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MEMORY_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define SEMAPHORE_HANDLE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT
/* Those that need no extension. */
#define CORE_USAGE (((VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT << 1) - 1) | BUFFER_USAGE)
#define BARRIERS_AT_ONCE 64

typedef struct memory_kind {
    VkDeviceSize size;
    uint32_t type;
    bool dedicated;
} memory_kind;

typedef struct vk_shared {
    vk_buffer buffer; /* First, since `impl` is read as either. */
    memory_kind memory;
    VkSemaphore semaphore;
} vk_shared;

/* Creates the VkBuffer, and says what memory it needs. */
static gpu_status begin(gpu_buffer *buffer, VkBufferUsageFlags usage, VkMemoryRequirements *needs)
{
    vk_device *device = vk_device_of(buffer);
    GPU_TRY(vk_check_one_allocation(device, buffer->size, "shared"));
    if ((usage & ~CORE_USAGE) && !device->borrowed)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "the usage 0x%x is of an extension; wrap a device that has it enabled",
                        usage & ~CORE_USAGE);
    if (!vk_shares_buffers(&device->adapter, usage))
        return gpu_fail(GPU_ERR_UNSUPPORTED, "the driver shares no buffers of usage 0x%x", usage);
    vk_shared *impl = buffer->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    impl->buffer.one_family = true;
    GPU_TRY(vk_create_external(device, MAX(buffer->size, 1), usage, MEMORY_HANDLE, &impl->buffer));
    device->api.vkGetBufferMemoryRequirements(device->handle, impl->buffer.handle, needs);
    return GPU_OK;
}

/* `origin` is the struct that exports or imports it. */
static gpu_status allocate(gpu_buffer *buffer, memory_kind kind, const void *origin)
{
    vk_device *device = vk_device_of(buffer);
    vk_shared *impl = buffer->impl;
    VkMemoryDedicatedAllocateInfo alone = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, origin,
                                           VK_NULL_HANDLE, impl->buffer.handle};
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       kind.dedicated ? &alone : origin,
                                       VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, kind.size,
                                 kind.type};
    VkDeviceMemory memory;
    VK_TRY(device->api.vkAllocateMemory(device->handle, &info, NULL, &memory));
    impl->buffer.memory = memory;
    impl->memory = kind;
    return GPU_OK;
}

static gpu_status finish(gpu_buffer *buffer, bool with_semaphore, bool exports)
{
    vk_device *device = vk_device_of(buffer);
    vk_shared *impl = buffer->impl;
    GPU_TRY(vk_bind_external(device, &impl->buffer));
    buffer->address = impl->buffer.address;
    if (!with_semaphore)
        return GPU_OK;
    return vk_create_timeline(device, exports ? SEMAPHORE_HANDLE : 0, &impl->semaphore);
}

static gpu_status create(gpu_buffer *buffer, uint32_t extra_usage, bool with_semaphore)
{
    VkMemoryRequirements needs;
    GPU_TRY(begin(buffer, BUFFER_USAGE | extra_usage, &needs));
    memory_kind kind = {.size = needs.size, .dedicated = true};
    VmaAllocationCreateInfo on_device = {.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
    VK_TRY(vmaFindMemoryTypeIndex(vk_device_of(buffer)->allocator, needs.memoryTypeBits, &on_device,
                                  &kind.type));
    VkExportMemoryAllocateInfo origin = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL,
                                         MEMORY_HANDLE};
    GPU_TRY(allocate(buffer, kind, &origin));
    return finish(buffer, with_semaphore, true);
}

static int kept_from_children(int descriptor)
{
    os_descriptor_close_on_exec(descriptor);
    return descriptor;
}

static gpu_status describe(gpu_buffer *buffer, gpu_shared_export *out)
{
    vk_device *device = vk_device_of(buffer);
    const vk_shared *impl = buffer->impl;
    out->allocation_size = impl->memory.size;
    out->vulkan_memory_type = impl->memory.type;
    out->dedicated = impl->memory.dedicated;
    out->vulkan_usage = impl->buffer.usage;
    memcpy(out->vulkan_driver_uuid, device->adapter.properties11.driverUUID, VK_UUID_SIZE);

    int descriptor;
    VkMemoryGetFdInfoKHR memory = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL,
                                   impl->buffer.memory, MEMORY_HANDLE};
    VK_TRY(device->api.vkGetMemoryFdKHR(device->handle, &memory, &descriptor));
    out->memory_fd = kept_from_children(descriptor);
    if (!impl->semaphore)
        return GPU_OK;
    VkSemaphoreGetFdInfoKHR semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL,
                                         impl->semaphore, SEMAPHORE_HANDLE};
    VK_TRY(device->api.vkGetSemaphoreFdKHR(device->handle, &semaphore, &descriptor));
    out->semaphore_fd = kept_from_children(descriptor);
    return GPU_OK;
}

static gpu_status import_memory(gpu_buffer *buffer, gpu_shared_export *exported)
{
    const uint8_t *driver = vk_device_of(buffer)->adapter.properties11.driverUUID;
    if (memcmp(driver, exported->vulkan_driver_uuid, VK_UUID_SIZE) != 0)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "it is of the Vulkan driver %s, and this one is %s",
                        format_uuid(exported->vulkan_driver_uuid).text, format_uuid(driver).text);
    VkMemoryRequirements needs;
    GPU_TRY(begin(buffer, BUFFER_USAGE | exported->vulkan_usage, &needs));
    memory_kind kind = {exported->allocation_size, exported->vulkan_memory_type,
                        exported->dedicated};
    if (kind.type >= VK_MAX_MEMORY_TYPES || !(needs.memoryTypeBits >> kind.type & 1) ||
        kind.size < needs.size)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "an allocation of %" PRIu64 " bytes and type %u cannot hold it; it needs "
                        "%" PRIu64 " bytes of a type in the mask 0x%x",
                        kind.size, kind.type, needs.size, needs.memoryTypeBits);
    VkImportMemoryFdInfoKHR origin = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL,
                                      MEMORY_HANDLE, exported->memory_fd};
    /* NVIDIA's driver says that memory ran out when the descriptor is of something else. */
    if (allocate(buffer, kind, &origin) != GPU_OK)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "the driver does not take memory_fd as this memory: %s", gpu_last_error());
    exported->memory_fd = -1;
    return GPU_OK;
}

static gpu_status import(gpu_buffer *buffer, gpu_shared_export *exported)
{
    GPU_TRY(import_memory(buffer, exported));
    GPU_TRY(finish(buffer, exported->semaphore_fd >= 0, false));
    if (exported->semaphore_fd < 0)
        return GPU_OK;
    vk_device *device = vk_device_of(buffer);
    VkImportSemaphoreFdInfoKHR semaphore = {.sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
                                            .semaphore = ((vk_shared *)buffer->impl)->semaphore,
                                            .handleType = SEMAPHORE_HANDLE,
                                            .fd = exported->semaphore_fd};
    VK_TRY(device->api.vkImportSemaphoreFdKHR(device->handle, &semaphore));
    exported->semaphore_fd = -1;
    return GPU_OK;
}

void vk_free_shared(gpu_buffer *buffer)
{
    vk_shared *impl = buffer->impl;
    vk_destroy_timeline(buffer->object.device, impl->semaphore);
    vk_free(vk_device_of(buffer), &impl->buffer);
}

static gpu_status await_value(gpu_stream *stream, gpu_buffer *buffer, uint64_t value)
{
    vk_stream_wait_for(stream, ((vk_shared *)buffer->impl)->semaphore, value);
    return GPU_OK;
}

static gpu_status signal_value(gpu_stream *stream, gpu_buffer *buffer, uint64_t value)
{
    vk_stream_signal(stream, ((vk_shared *)buffer->impl)->semaphore, value);
    return GPU_OK;
}

/* Without this the contents need not survive. */
static gpu_status transfer(gpu_stream *stream, gpu_buffer *const *buffers, size_t count,
                           bool release)
{
    vk_device *device = vk_device_of(stream);
    vk_recorder *recorder;
    GPU_TRY(vk_stream_recorder(stream, &recorder));
    uint32_t ours = device->adapter.compute_family;
    VkBufferMemoryBarrier barriers[BARRIERS_AT_ONCE];
    for (size_t done = 0; done < count; done += BARRIERS_AT_ONCE) {
        uint32_t part = (uint32_t)MIN(count - done, BARRIERS_AT_ONCE);
        for (uint32_t i = 0; i < part; i++)
            barriers[i] = (VkBufferMemoryBarrier){
                .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                .srcAccessMask = release ? VK_ACCESS_MEMORY_WRITE_BIT : 0,
                .dstAccessMask =
                    release ? 0 : VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                .srcQueueFamilyIndex = release ? ours : VK_QUEUE_FAMILY_EXTERNAL,
                .dstQueueFamilyIndex = release ? VK_QUEUE_FAMILY_EXTERNAL : ours,
                .buffer = ((const vk_buffer *)buffers[done + i]->impl)->handle,
                .size = VK_WHOLE_SIZE,
            };
        device->api.vkCmdPipelineBarrier(recorder->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, part,
                                         barriers, 0, NULL);
    }
    return GPU_OK;
}

const share_ops vk_share_ops = {
    .create = create,
    .describe = describe,
    .import = import,
    .wait = await_value,
    .signal = signal_value,
    .transfer = transfer,
};
