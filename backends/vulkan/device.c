/* The logical device, its queues and its allocator. */
#include "vulkan/state.h"

#include <stdlib.h>

/* Larger ranges cost some drivers time at every dispatch. */
#define MAX_PUSH_BYTES 256
/* Buffers of over half a block get memory of their own, which goes back to the driver with them. */
#define MEMORY_BLOCK_BYTES (64 * MIB)

static gpu_status create_handle(vk_device *device)
{
    const vk_adapter *adapter = device->adapter;
    static const float priorities[MAX_COMPUTE_QUEUES] = {1, 1, 1, 1};
    const VkDeviceQueueCreateInfo queues[] = {
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, adapter->compute_family,
         adapter->compute_queue_count, priorities},
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, adapter->copy_family,
         adapter->copy_queue_count, priorities},
    };
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .computeFullSubgroups = VK_TRUE,
    };
    VkPhysicalDeviceVulkan12Features features12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .pNext = adapter->full_subgroups ? &subgroups : NULL,
        .bufferDeviceAddress = VK_TRUE,
        .timelineSemaphore = VK_TRUE,
        .storageBuffer8BitAccess = VK_TRUE,
        .shaderBufferInt64Atomics = adapter->features12.shaderBufferInt64Atomics,
        .shaderFloat16 = adapter->features12.shaderFloat16,
        .shaderInt8 = adapter->features12.shaderInt8,
        .scalarBlockLayout = adapter->features12.scalarBlockLayout,
        .shaderSubgroupExtendedTypes = adapter->features12.shaderSubgroupExtendedTypes,
    };
    VkPhysicalDeviceVulkan11Features features11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
        .pNext = &features12,
        .storageBuffer16BitAccess = VK_TRUE,
    };
    const char *extensions[EXTENSION_COUNT];
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features11,
                               .queueCreateInfoCount = adapter->copy_queue_count ? 2 : 1,
                               .pQueueCreateInfos = queues,
                               .ppEnabledExtensionNames = extensions,
                               .pEnabledFeatures = &(VkPhysicalDeviceFeatures){
                                   .shaderInt64 = VK_TRUE,
                                   .shaderInt16 = adapter->features.shaderInt16,
                                   .shaderFloat64 = adapter->features.shaderFloat64,
                               }};
    for (int extension = 0; extension < EXTENSION_ENABLED_COUNT; extension++)
        if (adapter->has[extension])
            extensions[info.enabledExtensionCount++] = vk_extension_names[extension];

    VkDevice handle;
    VK_TRY(vkCreateDevice(adapter->handle, &info, NULL, &handle));
    device->handle = handle;
    volkLoadDeviceTable(&device->api, handle);
    for (uint32_t i = 0; i < adapter->compute_queue_count; i++)
        device->api.vkGetDeviceQueue(handle, adapter->compute_family, i,
                                     &device->compute[i].handle);
    for (uint32_t i = 0; i < adapter->copy_queue_count; i++)
        device->api.vkGetDeviceQueue(handle, adapter->copy_family, i, &device->copy[i].handle);
    return GPU_OK;
}

static gpu_status create_allocator(vk_device *device)
{
    const vk_adapter *adapter = device->adapter;
    VmaAllocatorCreateInfo info = {
        .flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
        .instance = adapter->instance,
        .physicalDevice = adapter->handle,
        .device = device->handle,
        .vulkanApiVersion = VK_API_VERSION_1_2,
        .preferredLargeHeapBlockSize = MEMORY_BLOCK_BYTES,
        .pVulkanFunctions = &(VmaVulkanFunctions){.vkGetInstanceProcAddr = vkGetInstanceProcAddr,
                                                  .vkGetDeviceProcAddr = vkGetDeviceProcAddr},
    };
    VK_TRY(vmaCreateAllocator(&info, &device->allocator));
    return GPU_OK;
}

gpu_status vk_device_create(gpu_device *owner, size_t index)
{
    vk_device *device = owner->impl = calloc(1, sizeof *device);
    if (!device)
        return fail_host_memory();
    device->adapter = vk_adapter_at(index);
    /* On an H100, vkCmdCopyBuffer reaches little over a quarter of the memory's rate. */
    owner->copies_by_kernel = owner->info.kind == GPU_DEVICE_DISCRETE;
    for (int i = 0; i < MAX_COMPUTE_QUEUES; i++)
        os_mutex_init(&device->compute[i].lock);
    for (int i = 0; i < MAX_COPY_QUEUES; i++)
        os_mutex_init(&device->copy[i].lock);
    GPU_TRY(create_handle(device));
    GPU_TRY(create_allocator(device));

    device->push_bytes =
        MIN(device->adapter->properties.limits.maxPushConstantsSize, MAX_PUSH_BYTES);
    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges =
            &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, device->push_bytes},
    };
    VK_TRY(device->api.vkCreatePipelineLayout(device->handle, &layout, NULL, &device->layout));
    return GPU_OK;
}

static void wait_for_queue(vk_device *device, vk_queue *queue)
{
    os_lock(&queue->lock);
    device->api.vkQueueWaitIdle(queue->handle);
    os_unlock(&queue->lock);
}

void vk_wait_for_queues(vk_device *device)
{
    for (uint32_t i = 0; i < device->adapter->compute_queue_count; i++)
        wait_for_queue(device, &device->compute[i]);
    for (uint32_t i = 0; i < device->adapter->copy_queue_count; i++)
        wait_for_queue(device, &device->copy[i]);
}

void vk_device_destroy(gpu_device *owner)
{
    vk_device *device = owner->impl;
    if (device->handle) {
        device->api.vkDestroyPipelineLayout(device->handle, device->layout, NULL);
        vmaDestroyAllocator(device->allocator);
        device->api.vkDestroyDevice(device->handle, NULL);
    }
    for (int i = 0; i < MAX_COMPUTE_QUEUES; i++)
        os_mutex_destroy(&device->compute[i].lock);
    for (int i = 0; i < MAX_COPY_QUEUES; i++)
        os_mutex_destroy(&device->copy[i].lock);
    free(device);
}

gpu_status vk_device_free_bytes(gpu_device *owner, uint64_t *free_bytes)
{
    const vk_adapter *adapter = ((vk_device *)owner->impl)->adapter;
    uint64_t total = owner->info.memory_bytes;
    *free_bytes = total - MIN(total, owner->device_bytes);
    if (!adapter->has[EXTENSION_MEMORY_BUDGET])
        return GPU_OK;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    vkGetPhysicalDeviceMemoryProperties2(adapter->handle, &memory);
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &adapter->memory.memoryHeaps[i];
        if ((heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) && heap->size == total)
            *free_bytes = budget.heapBudget[i] - MIN(budget.heapBudget[i], budget.heapUsage[i]);
    }
    return GPU_OK;
}
