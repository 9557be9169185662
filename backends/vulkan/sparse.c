/* A buffer past the largest allocation: one sparse VkBuffer, and so one range of addresses, with
 * several allocations behind it. It is bound whole before its first use, and never bound again. */
#include "vulkan/state.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct vk_sparse {
    VkDeviceSize reserved; /* Its share of `sparse_bytes`. */
    uint32_t count;        /* Of the parts that have memory. */
    VkSparseMemoryBind *parts;
} vk_sparse;

/* The limit is on all of a device's sparse buffers together, and drivers need not check it. */
static gpu_status reserve_addresses(vk_device *device, VkDeviceSize size, vk_sparse *sparse)
{
    uint64_t space = device->adapter.properties.limits.sparseAddressSpaceSize;
    uint64_t used = device->sparse_bytes;
    do {
        if (size > space - used)
            return gpu_fail(GPU_ERR_NO_MEMORY,
                            "buffers past one allocation already take %" PRIu64
                            " of the device's %" PRIu64 " bytes of sparse addresses",
                            used, space);
    } while (!atomic_compare_exchange_weak(&device->sparse_bytes, &used, used + size));
    sparse->reserved = size;
    return GPU_OK;
}

static gpu_status allocate_parts(vk_device *device, VkBuffer handle, vk_sparse *sparse)
{
    VkMemoryRequirements needs;
    device->api.vkGetBufferMemoryRequirements(device->handle, handle, &needs);
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .pNext = &flags};
    VmaAllocationCreateInfo on_device = {.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
    VK_TRY(vmaFindMemoryTypeIndex(device->allocator, needs.memoryTypeBits, &on_device,
                                  &info.memoryTypeIndex));
    sparse->parts = calloc(ceil_div(needs.size, device->part_bytes), sizeof *sparse->parts);
    if (!sparse->parts)
        return fail_host_memory();
    for (VkDeviceSize at = 0; at < needs.size; at += device->part_bytes) {
        info.allocationSize = MIN(device->part_bytes, needs.size - at);
        VkDeviceMemory memory;
        VK_TRY(device->api.vkAllocateMemory(device->handle, &info, NULL, &memory));
        sparse->parts[sparse->count++] = (VkSparseMemoryBind){
            .resourceOffset = at, .size = info.allocationSize, .memory = memory};
    }
    return GPU_OK;
}

/* No order holds between a binding and other work, even on one queue, so the host waits for it. */
static gpu_status bind_and_wait(vk_device *device, const vk_buffer *buffer, VkFence fence)
{
    VkSparseBufferMemoryBindInfo parts = {buffer->handle, buffer->sparse->count,
                                          buffer->sparse->parts};
    VkBindSparseInfo info = {
        .sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1, .pBufferBinds = &parts};
    vk_queue *queue = device->sparse_queue;
    queue->lock(queue->user);
    VkResult result = device->api.vkQueueBindSparse(queue->handle, 1, &info, fence);
    queue->unlock(queue->user);
    if (result < VK_SUCCESS)
        return vk_failure(result, "vkQueueBindSparse");

    /* Some drivers give up on an endless wait after a while. */
    do {
        result = device->api.vkWaitForFences(device->handle, 1, &fence, VK_TRUE, UINT64_MAX);
    } while (result == VK_TIMEOUT);
    if (result == VK_SUCCESS)
        return GPU_OK;
    /* The binding may still be using what is about to be freed. */
    vk_wait_for_queue(device, queue);
    return vk_failure(result, "vkWaitForFences");
}

gpu_status vk_allocate_sparse(gpu_device *owner, size_t size, vk_buffer *buffer)
{
    vk_device *device = owner->impl;
    buffer->sparse = calloc(1, sizeof *buffer->sparse);
    if (!buffer->sparse)
        return fail_host_memory();
    VkDeviceSize extent = round_up(size, SPARSE_GRAIN);
    GPU_TRY(reserve_addresses(device, extent, buffer->sparse));
    buffer->usage = BUFFER_USAGE;
    GPU_TRY(vk_create_unbound(device, extent, VK_BUFFER_CREATE_SPARSE_BINDING_BIT, NULL, buffer));
    GPU_TRY(allocate_parts(device, buffer->handle, buffer->sparse));

    VkFenceCreateInfo unsignalled = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    VK_TRY(device->api.vkCreateFence(device->handle, &unsignalled, NULL, &fence));
    gpu_status status = bind_and_wait(device, buffer, fence);
    device->api.vkDestroyFence(device->handle, fence, NULL);
    if (status == GPU_OK)
        vk_find_address(device, buffer);
    /* Binding is work on a queue. */
    return status == GPU_ERR_DEVICE ? device_note(owner, status) : status;
}

void vk_free_sparse(vk_device *device, vk_sparse *sparse)
{
    for (uint32_t i = 0; i < sparse->count; i++)
        device->api.vkFreeMemory(device->handle, sparse->parts[i].memory, NULL);
    device->sparse_bytes -= sparse->reserved;
    free(sparse->parts);
    free(sparse);
}
