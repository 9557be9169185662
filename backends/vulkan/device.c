/* The logical device, its queues and its allocator. */
#include "vulkan/state.h"

#include <stdlib.h>

/* Larger ranges cost some drivers time at every dispatch. */
#define MAX_PUSH_BYTES 256
/* Buffers of over half a block get memory of their own, which goes back to the driver with them. */
#define MEMORY_BLOCK_BYTES (64 * MIB)
/* Some drivers hold the size of a copy or a fill in a signed 32-bit integer. */
#define MAX_PART_BYTES GIB

static void use_handle(vk_device *device, VkDevice handle)
{
    device->handle = handle;
    /* volk fills a table through its global, which must be of this device's instance. */
    os_mutex *lock = os_global_mutex(OS_GLOBAL_LIBRARIES);
    os_lock(lock);
    vkGetDeviceProcAddr = device->adapter.api.vkGetDeviceProcAddr;
    volkLoadDeviceTable(&device->api, handle);
    os_unlock(lock);
}

static uint32_t spare_queues(const vk_adapter *adapter, uint32_t family)
{
    return vk_uses_sparse(adapter) && adapter->sparse_queue_is_spare &&
           family == adapter->sparse_family;
}

/* A spare queue follows the streams' in its family. Without one, the last of theirs serves. */
static void find_sparse_queue(vk_device *device)
{
    const vk_adapter *adapter = &device->adapter;
    bool computes = adapter->sparse_family == adapter->compute_family;
    uint32_t used = computes ? adapter->compute_queue_count : adapter->copy_queue_count;
    if (adapter->sparse_queue_is_spare) {
        device->api.vkGetDeviceQueue(device->handle, adapter->sparse_family, used,
                                     &device->spare.handle);
        device->sparse_queue = &device->spare;
    } else {
        device->sparse_queue = computes ? &device->compute[used - 1] : &device->copy[used - 1];
    }
}

static gpu_status create_handle(vk_device *device)
{
    const vk_adapter *adapter = &device->adapter;
    static const float priorities[MAX_COMPUTE_QUEUES + 1] = {1, 1, 1, 1, 1};
    const VkDeviceQueueCreateInfo queues[] = {
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, adapter->compute_family,
         adapter->compute_queue_count + spare_queues(adapter, adapter->compute_family), priorities},
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, adapter->copy_family,
         adapter->copy_queue_count + spare_queues(adapter, adapter->copy_family), priorities},
    };
    vk_feature_chain features;
    vk_link_features(adapter, &features);
    vk_write_features(&features, adapter->can);
    features.head.features.sparseBinding = vk_uses_sparse(adapter);
    const char *extensions[EXTENSION_ENABLED_COUNT];
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &features,
        .queueCreateInfoCount = adapter->copy_queue_count ? 2 : 1,
        .pQueueCreateInfos = queues,
        .enabledExtensionCount = vk_list_extensions(adapter, extensions),
        .ppEnabledExtensionNames = extensions,
    };
    VkDevice handle;
    VK_TRY(adapter->api.vkCreateDevice(adapter->handle, &info, NULL, &handle));
    use_handle(device, handle);
    for (uint32_t i = 0; i < adapter->compute_queue_count; i++)
        device->api.vkGetDeviceQueue(handle, adapter->compute_family, i,
                                     &device->compute[i].handle);
    for (uint32_t i = 0; i < adapter->copy_queue_count; i++)
        device->api.vkGetDeviceQueue(handle, adapter->copy_family, i, &device->copy[i].handle);
    if (vk_uses_sparse(adapter))
        find_sparse_queue(device);
    return GPU_OK;
}

static gpu_status borrow_handle(vk_device *device, const gpu_vulkan_device *borrowed)
{
    device->borrowed = true;
    use_handle(device, borrowed->device);
    vk_queue *queue = &device->compute[0];
    queue->handle = borrowed->queue;
    if (borrowed->lock_queue) {
        queue->lock = borrowed->lock_queue;
        queue->unlock = borrowed->unlock_queue;
        queue->user = borrowed->user;
    }
    if (!device->api.vkGetBufferDeviceAddress || !device->api.vkWaitSemaphores)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "the device lacks the functions of Vulkan 1.2; create "
                                             "its instance with an apiVersion of 1.2 or later");
    return GPU_OK;
}

static gpu_status create_allocator(vk_device *device)
{
    const vk_adapter *adapter = &device->adapter;
    VmaAllocatorCreateInfo info = {
        .flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
        .instance = adapter->instance,
        .physicalDevice = adapter->handle,
        .device = device->handle,
        .vulkanApiVersion = VK_API_VERSION_1_2,
        .preferredLargeHeapBlockSize = MEMORY_BLOCK_BYTES,
        .pVulkanFunctions =
            &(VmaVulkanFunctions){.vkGetInstanceProcAddr = adapter->api.vkGetInstanceProcAddr,
                                  .vkGetDeviceProcAddr = adapter->api.vkGetDeviceProcAddr},
    };
    VK_TRY(vma_create_allocator(&info, &device->allocator));
    return GPU_OK;
}

static void lock_mutex(void *mutex)
{
    os_lock(mutex);
}

static void unlock_mutex(void *mutex)
{
    os_unlock(mutex);
}

static void init_queue(vk_queue *queue)
{
    *queue = (vk_queue){.lock = lock_mutex, .unlock = unlock_mutex, .user = &queue->mutex};
    os_mutex_init(&queue->mutex);
}

gpu_status vk_device_start(gpu_device *owner, const vk_adapter *adapter,
                           const gpu_vulkan_device *borrowed)
{
    vk_device *device = owner->impl = calloc(1, sizeof *device);
    if (!device)
        return fail_host_memory();
    device->adapter = *adapter;
    vk_hide(&device->adapter, owner->hidden_capabilities);
    device->part_bytes = MAX_PART_BYTES;
    while (device->part_bytes > adapter->max_allocation_size)
        device->part_bytes /= 2;
    /* On an H100, vkCmdCopyBuffer reaches little over a quarter of the memory's rate. */
    owner->copies_by_kernel = owner->info.kind == GPU_DEVICE_DISCRETE;
    owner->cores = adapter->cores ? adapter->cores : owner->cores;
    for (int i = 0; i < MAX_COMPUTE_QUEUES; i++)
        init_queue(&device->compute[i]);
    for (int i = 0; i < MAX_COPY_QUEUES; i++)
        init_queue(&device->copy[i]);
    init_queue(&device->spare);
    GPU_TRY(borrowed ? borrow_handle(device, borrowed) : create_handle(device));
    GPU_TRY(create_allocator(device));

    device->push_bytes = MIN(adapter->properties.limits.maxPushConstantsSize, MAX_PUSH_BYTES);
    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges =
            &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, device->push_bytes},
    };
    VK_TRY_MAKING(device->layout, device->api.vkCreatePipelineLayout(device->handle, &layout, NULL,
                                                                     &device->layout));
    return GPU_OK;
}

gpu_status vk_device_create(gpu_device *owner, size_t index)
{
    return vk_device_start(owner, vk_adapter_at(index), NULL);
}

void vk_wait_for_queue(vk_device *device, vk_queue *queue)
{
    queue->lock(queue->user);
    device->api.vkQueueWaitIdle(queue->handle);
    queue->unlock(queue->user);
}

void vk_wait_for_queues(vk_device *device)
{
    for (uint32_t i = 0; i < device->adapter.compute_queue_count; i++)
        vk_wait_for_queue(device, &device->compute[i]);
    for (uint32_t i = 0; i < device->adapter.copy_queue_count; i++)
        vk_wait_for_queue(device, &device->copy[i]);
}

void vk_device_destroy(gpu_device *owner)
{
    vk_device *device = owner->impl;
    if (device->handle) {
        device->api.vkDestroyPipelineLayout(device->handle, device->layout, NULL);
        vmaDestroyAllocator(device->allocator);
        if (!device->borrowed)
            device->api.vkDestroyDevice(device->handle, NULL);
    }
    for (int i = 0; i < MAX_COMPUTE_QUEUES; i++)
        os_mutex_destroy(&device->compute[i].mutex);
    for (int i = 0; i < MAX_COPY_QUEUES; i++)
        os_mutex_destroy(&device->copy[i].mutex);
    os_mutex_destroy(&device->spare.mutex);
    free(device);
}

gpu_status vk_device_free_bytes(gpu_device *owner, uint64_t *free_bytes)
{
    const vk_adapter *adapter = &((vk_device *)owner->impl)->adapter;
    uint64_t total = owner->info.memory_bytes;
    *free_bytes = total - MIN(total, owner->device_bytes);
    if (!adapter->has[EXTENSION_MEMORY_BUDGET])
        return GPU_OK;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    adapter->api.vkGetPhysicalDeviceMemoryProperties2(adapter->handle, &memory);
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &adapter->memory.memoryHeaps[i];
        if ((heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) && heap->size == total)
            *free_bytes = budget.heapBudget[i] - MIN(budget.heapBudget[i], budget.heapUsage[i]);
    }
    return GPU_OK;
}
