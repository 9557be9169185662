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
    [EXTENSION_FLOAT_ATOMICS] = "VK_EXT_shader_atomic_float",
    [EXTENSION_MEMORY_FD] = "VK_KHR_external_memory_fd",
    [EXTENSION_SEMAPHORE_FD] = "VK_KHR_external_semaphore_fd",
    [EXTENSION_MAINTENANCE4] = "VK_KHR_maintenance4",
    [EXTENSION_MATRIX] = "VK_KHR_cooperative_matrix",
    [EXTENSION_BFLOAT16] = "VK_KHR_shader_bfloat16",
    [EXTENSION_NVIDIA_CORES] = "VK_NV_shader_sm_builtins",
    [EXTENSION_AMD_CORES] = "VK_AMD_shader_core_properties",
    [EXTENSION_DOT_PRODUCT] = "VK_KHR_shader_integer_dot_product",
};

static gpu_status read_extensions(vk_adapter *adapter)
{
    uint32_t count = 0;
    VK_TRY(adapter->api.vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, NULL));
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    if (!all)
        return fail_host_memory();
    adapter->api.vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, all);
    for (uint32_t i = 0; i < count; i++)
        for (int known = 0; known < EXTENSION_COUNT; known++)
            adapter->has[known] |= strcmp(all[i].extensionName, vk_extension_names[known]) == 0;
    free(all);
    /* A validation layer takes what it does not know for a mistake. */
    adapter->has[EXTENSION_MATRIX] &= !vk_validation_predates(VK_MAKE_API_VERSION(0, 1, 3, 255));
    adapter->has[EXTENSION_BFLOAT16] &= adapter->has[EXTENSION_MATRIX] &&
                                        !vk_validation_predates(VK_MAKE_API_VERSION(0, 1, 4, 311));
    return GPU_OK;
}

static void read_properties(vk_adapter *adapter)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {0};
    VkPhysicalDeviceMaintenance4Properties maintenance = {.maxBufferSize = UINT64_MAX};
    vk_chain(&all, &adapter->properties11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    vk_chain(&all, &adapter->properties12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    if (adapter->has[EXTENSION_HOST_MEMORY])
        vk_chain(&all, &host,
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT);
    if (adapter->has[EXTENSION_MAINTENANCE4])
        vk_chain(&all, &maintenance, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {0};
    VkPhysicalDeviceShaderCorePropertiesAMD amd = {0};
    if (adapter->has[EXTENSION_NVIDIA_CORES])
        vk_chain(&all, &nvidia, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (adapter->has[EXTENSION_AMD_CORES])
        vk_chain(&all, &amd, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD);
    VkPhysicalDeviceSubgroupSizeControlProperties lanes = {0};
    VkPhysicalDeviceShaderIntegerDotProductProperties dots = {0};
    if (adapter->has[EXTENSION_SUBGROUP_SIZE])
        vk_chain(&all, &lanes, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    if (adapter->has[EXTENSION_DOT_PRODUCT])
        vk_chain(&all, &dots,
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES);
    adapter->api.vkGetPhysicalDeviceProperties2(adapter->handle, &all);
    adapter->fewest_lanes = lanes.minSubgroupSize;
    adapter->mixes_signs_in_dots = dots.integerDotProduct4x8BitPackedMixedSignednessAccelerated;
    adapter->cores = nvidia.shaderSMCount + amd.shaderEngineCount * amd.shaderArraysPerEngineCount *
                                                amd.computeUnitsPerShaderArray;
    adapter->host_import_alignment = host.minImportedHostPointerAlignment;
    adapter->max_allocation_size =
        MIN(maintenance.maxBufferSize, adapter->properties11.maxMemoryAllocationSize);
    /* maxBufferSize binds sparse buffers too, and AMD's drivers set it no higher than the above. */
    VkDeviceSize sparse =
        MIN(maintenance.maxBufferSize, adapter->properties.limits.sparseAddressSpaceSize);
    adapter->max_sparse_size = sparse - sparse % SPARSE_GRAIN;
    adapter->api.vkGetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);
}

static void read_features(vk_adapter *adapter)
{
    vk_feature_chain supported;
    vk_link_features(adapter, &supported);
    adapter->api.vkGetPhysicalDeviceFeatures2(adapter->handle, &supported.head);
    vk_read_features(&supported, adapter->can);
    if (!supported.head.features.sparseBinding)
        adapter->max_sparse_size = 0;
}

/* On a spare queue, a binding does not wait behind the streams' work. */
static void choose_sparse_family(vk_adapter *adapter, const VkQueueFamilyProperties *families)
{
    const struct {
        uint32_t family, queues;
    } used[] = {{adapter->compute_family, adapter->compute_queue_count},
                {adapter->copy_family, adapter->copy_queue_count}};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(used) && !adapter->sparse_queue_is_spare; i++) {
        const VkQueueFamilyProperties *family = &families[used[i].family];
        if (used[i].queues && (family->queueFlags & VK_QUEUE_SPARSE_BINDING_BIT)) {
            found = true;
            adapter->sparse_family = used[i].family;
            adapter->sparse_queue_is_spare = family->queueCount > used[i].queues;
        }
    }
    if (!found)
        adapter->max_sparse_size = 0;
}

static void read_queues(vk_adapter *adapter)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    adapter->api.vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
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
    choose_sparse_family(adapter, families);
}

gpu_status vk_limit_to_family(vk_adapter *adapter, uint32_t family)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    adapter->api.vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    if (family >= count || !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return gpu_fail(GPU_ERR_INVALID, "queue family %u of %s cannot compute; family %u can",
                        family, adapter->properties.deviceName, adapter->compute_family);
    adapter->compute_family = family;
    adapter->compute_queue_count = 1;
    adapter->copy_queue_count = 0;
    adapter->max_sparse_size = 0;
    adapter->timestamp_bits = families[family].timestampValidBits;
    return GPU_OK;
}

uint32_t vk_list_extensions(const vk_adapter *adapter, const char *names[EXTENSION_ENABLED_COUNT])
{
    uint32_t count = 0;
    for (int extension = 0; extension < EXTENSION_ENABLED_COUNT; extension++)
        if (adapter->has[extension])
            names[count++] = vk_extension_names[extension];
    return count;
}

bool vk_shares_buffers(const vk_adapter *adapter, VkBufferUsageFlags usage)
{
    const VkExternalMemoryFeatureFlags both =
        VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    VkPhysicalDeviceExternalBufferInfo question = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO, NULL, 0, usage,
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    VkExternalBufferProperties answer = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    adapter->api.vkGetPhysicalDeviceExternalBufferProperties(adapter->handle, &question, &answer);
    return (answer.externalMemoryProperties.externalMemoryFeatures & both) == both;
}

/* Some drivers that have the extension share only binary semaphores, or only as sync files. */
static bool shares_timelines(const vk_adapter *adapter)
{
    const VkExternalSemaphoreFeatureFlags both =
        VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT;
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
                                      VK_SEMAPHORE_TYPE_TIMELINE, 0};
    VkPhysicalDeviceExternalSemaphoreInfo question = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO, &type,
        VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
    VkExternalSemaphoreProperties answer = {.sType =
                                                VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    adapter->api.vkGetPhysicalDeviceExternalSemaphoreProperties(adapter->handle, &question,
                                                                &answer);
    return (answer.externalSemaphoreFeatures & both) == both;
}

static uint64_t sharing_capabilities(const vk_adapter *adapter)
{
    if (!OS_SHARES_DESCRIPTORS || !adapter->has[EXTENSION_MEMORY_FD] ||
        !vk_shares_buffers(adapter, BUFFER_USAGE))
        return 0;
    bool semaphores = adapter->has[EXTENSION_SEMAPHORE_FD] && shares_timelines(adapter);
    return GPU_CAP_SHARE | (semaphores ? GPU_CAP_SHARE_SEMAPHORES : 0);
}

static uint64_t capabilities_of(const vk_adapter *adapter)
{
    const VkSubgroupFeatureFlags operations =
        VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
        VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    bool subgroups =
        (adapter->properties11.subgroupSupportedOperations & operations) == operations &&
        (adapter->properties11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
        !vk_has_wrong_subgroups(adapter);
    bool float_atomics =
        adapter->has[EXTENSION_FLOAT_ATOMICS] && adapter->can[FEATURE_ATOMIC_ADD_F32];
    return (adapter->can[FEATURE_FLOAT64] ? GPU_CAP_F64 : 0) | (subgroups ? GPU_CAP_SUBGROUPS : 0) |
           (adapter->can[FEATURE_FLOAT16] ? GPU_CAP_F16 : 0) |
           (subgroups && vk_has_matrices(adapter) ? GPU_CAP_MATRIX : 0) |
           (adapter->can[FEATURE_ATOMIC64] ? GPU_CAP_ATOMIC64 : 0) |
           (float_atomics ? GPU_CAP_FLOAT_ATOMICS : 0) |
           (adapter->has[EXTENSION_HOST_MEMORY] ? GPU_CAP_PIN_HOST : 0) |
           (adapter->timestamp_bits ? GPU_CAP_TIMING : 0) | sharing_capabilities(adapter);
}

void vk_hide(vk_adapter *adapter, uint64_t capabilities)
{
    const struct {
        gpu_capability capability;
        bool *flags[5];
    } behind[] = {
        {GPU_CAP_F64, {&adapter->can[FEATURE_FLOAT64], &adapter->can[FEATURE_ATOMIC_ADD_F64]}},
        {GPU_CAP_F16, {&adapter->can[FEATURE_FLOAT16]}},
        {GPU_CAP_SUBGROUPS,
         {&adapter->can[FEATURE_SUBGROUP_TYPES], &adapter->can[FEATURE_FULL_SUBGROUPS]}},
        {GPU_CAP_MATRIX,
         {&adapter->has[EXTENSION_MATRIX], &adapter->has[EXTENSION_BFLOAT16],
          &adapter->can[FEATURE_MATRIX], &adapter->can[FEATURE_BFLOAT16],
          &adapter->can[FEATURE_BFLOAT16_MATRIX]}},
        {GPU_CAP_ATOMIC64, {&adapter->can[FEATURE_ATOMIC64]}},
        {GPU_CAP_FLOAT_ATOMICS,
         {&adapter->has[EXTENSION_FLOAT_ATOMICS], &adapter->can[FEATURE_ATOMIC_ADD_F32],
          &adapter->can[FEATURE_ATOMIC_ADD_F64]}},
        {GPU_CAP_PIN_HOST, {&adapter->has[EXTENSION_HOST_MEMORY]}},
        {GPU_CAP_SHARE, {&adapter->has[EXTENSION_MEMORY_FD]}},
        {GPU_CAP_SHARE_SEMAPHORES, {&adapter->has[EXTENSION_SEMAPHORE_FD]}},
    };
    for (size_t i = 0; i < COUNT_OF(behind); i++)
        for (size_t at = 0; at < COUNT_OF(behind[i].flags) && behind[i].flags[at]; at++)
            *behind[i].flags[at] &= !(capabilities & behind[i].capability);
}

void vk_describe(const vk_adapter *adapter, gpu_device_info *info)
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
    info->max_buffer_bytes =
        MIN(MAX(adapter->max_allocation_size, adapter->max_sparse_size), info->memory_bytes);
}

#define LOAD_FUNCTION(name)                                                                        \
    api->name = (PFN_##name)api->vkGetInstanceProcAddr(instance, #name);                           \
    missing = api->name ? missing : #name;

static gpu_status load_functions(VkInstance instance, vk_instance_functions *api)
{
    const char *missing = NULL;
    INSTANCE_FUNCTIONS(LOAD_FUNCTION)
    if (missing)
        return gpu_fail(GPU_ERR_UNAVAILABLE,
                        "the instance lacks %s; create it with an apiVersion of 1.2 or later",
                        missing);
    return GPU_OK;
}

gpu_status vk_examine(PFN_vkGetInstanceProcAddr get_function, VkInstance instance,
                      VkPhysicalDevice handle, vk_adapter *adapter)
{
    *adapter = (vk_adapter){instance, handle, {get_function}};
    GPU_TRY(load_functions(instance, &adapter->api));
    adapter->api.vkGetPhysicalDeviceProperties(handle, &adapter->properties);
    if (adapter->properties.apiVersion < VK_API_VERSION_1_2)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "%s cannot be used: its driver lacks Vulkan 1.2",
                        adapter->properties.deviceName);
    GPU_TRY(read_extensions(adapter));
    read_properties(adapter);
    read_features(adapter);
    read_queues(adapter);
    GPU_TRY(vk_read_matrix_sizes(adapter));
    const char *missing =
        adapter->compute_queue_count ? vk_missing_feature(adapter->can) : "a compute queue";
    if (missing)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "%s cannot be used: it lacks %s",
                        adapter->properties.deviceName, missing);
    return GPU_OK;
}
