/* Finding out what a physical device offers. */
#include "vulkan/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_QUEUE_FAMILIES 16

const char *const vk_extension_names[EXTENSION_COUNT] = {
    [EXTENSION_PORTABILITY] = "VK_KHR_portability_subset",
    [EXTENSION_HOST_MEMORY] = "VK_EXT_external_memory_host",
    [EXTENSION_MEMORY_BUDGET] = "VK_EXT_memory_budget",
    [EXTENSION_SUBGROUP_SIZE] = "VK_EXT_subgroup_size_control",
    [EXTENSION_MAINTENANCE4] = "VK_KHR_maintenance4",
    [EXTENSION_MATRIX] = "VK_KHR_cooperative_matrix",
};

static gpu_status read_extensions(vk_adapter *adapter)
{
    uint32_t count = 0;
    VK_TRY(vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, NULL));
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    if (!all)
        return fail_host_memory();
    vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, all);
    for (uint32_t i = 0; i < count; i++)
        for (int known = 0; known < EXTENSION_COUNT; known++)
            adapter->has[known] |= strcmp(all[i].extensionName, vk_extension_names[known]) == 0;
    free(all);
    return GPU_OK;
}

static void chain(void *head, void *link, VkStructureType type)
{
    VkBaseOutStructure added = {type, NULL};
    char *next = (char *)head + offsetof(VkBaseOutStructure, pNext);
    memcpy(&added.pNext, next, sizeof(void *));
    memcpy(link, &added, sizeof added);
    memcpy(next, &link, sizeof link);
}

static void read_properties(vk_adapter *adapter)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {0};
    VkPhysicalDeviceMaintenance4Properties maintenance = {.maxBufferSize = UINT64_MAX};
    chain(&all, &adapter->properties11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    chain(&all, &adapter->properties12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    if (adapter->has[EXTENSION_HOST_MEMORY])
        chain(&all, &host, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT);
    if (adapter->has[EXTENSION_MAINTENANCE4])
        chain(&all, &maintenance, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
    vkGetPhysicalDeviceProperties2(adapter->handle, &all);
    adapter->host_import_alignment = host.minImportedHostPointerAlignment;
    adapter->max_buffer_size =
        MIN(maintenance.maxBufferSize, adapter->properties11.maxMemoryAllocationSize);
    vkGetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);
}

static void read_features(vk_adapter *adapter)
{
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups = {0};
    chain(&all, &adapter->features11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    chain(&all, &adapter->features12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (adapter->has[EXTENSION_SUBGROUP_SIZE])
        chain(&all, &subgroups, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
    vkGetPhysicalDeviceFeatures2(adapter->handle, &all);
    adapter->features = all.features;
    adapter->full_subgroups = subgroups.computeFullSubgroups;
}

static void read_queues(vk_adapter *adapter)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    /* Backwards, so that the first family of each sort wins. */
    while (count-- > 0) {
        const VkQueueFamilyProperties *family = &families[count];
        VkQueueFlags besides = VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT;
        if (family->queueFlags & VK_QUEUE_COMPUTE_BIT) {
            adapter->compute_family = count;
            adapter->compute_queue_count = MIN(family->queueCount, MAX_COMPUTE_QUEUES);
            adapter->timestamp_bits = family->timestampValidBits;
        } else if ((family->queueFlags & ~besides) == VK_QUEUE_TRANSFER_BIT) {
            adapter->copy_family = count;
            adapter->copy_queue_count = MIN(family->queueCount, MAX_COPY_QUEUES);
        }
    }
}

static gpu_status check_requirements(const vk_adapter *adapter)
{
    const struct {
        VkBool32 met;
        const char *name;
    } requirements[] = {
        {adapter->compute_queue_count > 0, "a compute queue"},
        {adapter->features12.bufferDeviceAddress, "bufferDeviceAddress"},
        {adapter->features12.timelineSemaphore, "timelineSemaphore"},
        {adapter->features.shaderInt64, "shaderInt64"},
        {adapter->features12.storageBuffer8BitAccess, "storageBuffer8BitAccess"},
        {adapter->features11.storageBuffer16BitAccess, "storageBuffer16BitAccess"},
    };
    for (size_t i = 0; i < COUNT_OF(requirements); i++)
        if (!requirements[i].met)
            return gpu_fail(GPU_ERR_UNAVAILABLE, "%s cannot be used: it lacks %s",
                            adapter->properties.deviceName, requirements[i].name);
    return GPU_OK;
}

static uint64_t capabilities_of(const vk_adapter *adapter)
{
    const VkSubgroupFeatureFlags operations = VK_SUBGROUP_FEATURE_VOTE_BIT |
                                              VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                              VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    const uint32_t amd = 0x1002;
    /* This pair advertises the operations and gets them wrong. */
    bool miscomputes = adapter->properties12.driverID == VK_DRIVER_ID_MOLTENVK &&
                       adapter->properties.vendorID == amd;
    bool subgroups =
        (adapter->properties11.subgroupSupportedOperations & operations) == operations &&
        (adapter->properties11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
        !miscomputes;
    return (adapter->features.shaderFloat64 ? GPU_CAP_F64 : 0) |
           (subgroups ? GPU_CAP_SUBGROUPS : 0) |
           (adapter->has[EXTENSION_MATRIX] ? GPU_CAP_MATRIX : 0) |
           (adapter->features12.shaderBufferInt64Atomics ? GPU_CAP_ATOMIC64 : 0) |
           (adapter->has[EXTENSION_HOST_MEMORY] ? GPU_CAP_PIN_HOST : 0) |
           (adapter->timestamp_bits ? GPU_CAP_TIMING : 0);
}

static void describe(const vk_adapter *adapter, gpu_device_info *info)
{
    const VkPhysicalDeviceProperties *properties = &adapter->properties;
    const VkPhysicalDeviceLimits *limits = &properties->limits;
    *info = (gpu_device_info){
        .kind = properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? GPU_DEVICE_DISCRETE
                : properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU        ? GPU_DEVICE_SOFTWARE
                                                                        : GPU_DEVICE_INTEGRATED,
        .subgroup_size = adapter->properties11.subgroupSize,
        .capabilities = capabilities_of(adapter),
        .max_shared_bytes = limits->maxComputeSharedMemorySize,
        .max_group_threads = limits->maxComputeWorkGroupInvocations,
    };
    snprintf(info->name, sizeof info->name, "%s", properties->deviceName);
    snprintf(info->driver, sizeof info->driver, "%.64s %.128s, Vulkan %u.%u",
             adapter->properties12.driverName, adapter->properties12.driverInfo,
             VK_API_VERSION_MAJOR(properties->apiVersion),
             VK_API_VERSION_MINOR(properties->apiVersion));
    memcpy(info->uuid, adapter->properties11.deviceUUID, sizeof info->uuid);
    memcpy(info->max_group_size, limits->maxComputeWorkGroupSize, sizeof info->max_group_size);
    memcpy(info->max_group_count, limits->maxComputeWorkGroupCount, sizeof info->max_group_count);
    for (uint32_t heap = 0; heap < adapter->memory.memoryHeapCount; heap++)
        if (adapter->memory.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            info->memory_bytes = MAX(info->memory_bytes, adapter->memory.memoryHeaps[heap].size);
    info->max_buffer_bytes = MIN(adapter->max_buffer_size, info->memory_bytes);
}

gpu_status vk_examine(VkInstance instance, VkPhysicalDevice handle, vk_adapter *adapter,
                      gpu_device_info *info)
{
    *adapter = (vk_adapter){.instance = instance, .handle = handle};
    vkGetPhysicalDeviceProperties(handle, &adapter->properties);
    if (adapter->properties.apiVersion < VK_API_VERSION_1_2)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "%s cannot be used: its driver lacks Vulkan 1.2",
                        adapter->properties.deviceName);
    GPU_TRY(read_extensions(adapter));
    read_properties(adapter);
    read_features(adapter);
    read_queues(adapter);
    GPU_TRY(check_requirements(adapter));
    describe(adapter, info);
    return GPU_OK;
}
