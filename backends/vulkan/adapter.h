/* A physical device, and what Tandem may use of it. */
#ifndef TANDEM_VULKAN_ADAPTER_H
#define TANDEM_VULKAN_ADAPTER_H

#include "core/error.h"
#include "vulkan/bfloat16.h"

#include <tandem/device.h>

#include <volk.h>

#define MAX_COMPUTE_QUEUES 4
/* One for each way across the bus. */
#define MAX_COPY_QUEUES 2
/* A sparse buffer's size is a multiple of this, and thus of any driver's block and large page. */
#define SPARSE_GRAIN (2 * MIB)

gpu_status vk_failure(VkResult result, const char *call);

#define VK_TRY(call)                                                                               \
    do {                                                                                           \
        VkResult try_result = (call);                                                              \
        if (try_result < VK_SUCCESS)                                                               \
            return vk_failure(try_result, #call);                                                  \
    } while (0)

/* The system's loader. */
gpu_status vk_open_loader(PFN_vkGetInstanceProcAddr *get_function);

/* Whether $TANDEM_VALIDATE asks for a layer that is older than this version of Vulkan. */
bool vk_validation_predates(uint32_t version);

/* volk has one set of these for the process, and an instance may be the caller's. */
/* clang-format off */
#define INSTANCE_FUNCTIONS(X)                                                                      \
    X(vkEnumerateDeviceExtensionProperties) X(vkGetPhysicalDeviceProperties)                       \
    X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures2)                              \
    X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceMemoryProperties2)                 \
    X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPhysicalDeviceExternalBufferProperties)     \
    X(vkGetPhysicalDeviceExternalSemaphoreProperties) X(vkCreateDevice) X(vkGetDeviceProcAddr)
/* clang-format on */

#define DECLARE_INSTANCE_FUNCTION(name) PFN_##name name;

typedef struct vk_instance_functions {
    PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr;
    INSTANCE_FUNCTIONS(DECLARE_INSTANCE_FUNCTION)
} vk_instance_functions;

typedef enum vk_extension {
    EXTENSION_PORTABILITY,
    EXTENSION_HOST_MEMORY,
    EXTENSION_MEMORY_BUDGET,
    EXTENSION_SUBGROUP_SIZE,
    EXTENSION_FLOAT_ATOMICS,
    EXTENSION_MEMORY_FD,
    EXTENSION_SEMAPHORE_FD,
    EXTENSION_MATRIX,
    EXTENSION_BFLOAT16,
    EXTENSION_ENABLED_COUNT, /* Those below are only asked about. */
    EXTENSION_MAINTENANCE4 = EXTENSION_ENABLED_COUNT,
    EXTENSION_NVIDIA_CORES,
    EXTENSION_AMD_CORES,
    EXTENSION_DOT_PRODUCT,
    EXTENSION_COUNT
} vk_extension;

extern const char *const vk_extension_names[EXTENSION_COUNT];

typedef enum vk_feature {
    FEATURE_ADDRESSES,
    FEATURE_TIMELINES,
    FEATURE_INT64,
    FEATURE_STORAGE_8BIT,
    FEATURE_STORAGE_16BIT,
    FEATURE_REQUIRED_COUNT, /* Those below are optional. */
    FEATURE_FLOAT64 = FEATURE_REQUIRED_COUNT,
    FEATURE_FLOAT16,
    FEATURE_INT16,
    FEATURE_INT8,
    FEATURE_ATOMIC64,
    FEATURE_SCALAR_LAYOUT,
    FEATURE_SUBGROUP_TYPES,
    FEATURE_FULL_SUBGROUPS,
    FEATURE_ATOMIC_ADD_F32,
    FEATURE_ATOMIC_ADD_F64,
    FEATURE_MEMORY_MODEL,
    FEATURE_MEMORY_MODEL_DEVICE_SCOPE, /* Atomics need it once the model is on. */
    FEATURE_MATRIX,
    FEATURE_BFLOAT16,
    FEATURE_BFLOAT16_MATRIX,
    FEATURE_COUNT
} vk_feature;

#define MATRIX_TYPE_COUNT 4

/* The structs' pNext members mean nothing. */
typedef struct vk_adapter {
    VkInstance instance;
    VkPhysicalDevice handle;
    vk_instance_functions api;
    /* What it supports, or on the caller's device, what is enabled. */
    bool has[EXTENSION_COUNT];
    bool can[FEATURE_COUNT];
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceVulkan11Properties properties11;
    VkPhysicalDeviceVulkan12Properties properties12;
    VkPhysicalDeviceMemoryProperties memory;
    VkDeviceSize host_import_alignment;
    VkDeviceSize max_allocation_size; /* Of a buffer that is bound to one allocation. */
    VkDeviceSize max_sparse_size;     /* 0 if none of Tandem's queues can bind sparse buffers. */
    uint32_t compute_family, compute_queue_count;
    uint32_t copy_family, copy_queue_count; /* The count is 0 without a copy engine. */
    uint32_t sparse_family;
    bool sparse_queue_is_spare; /* The family has one besides those that streams use. */
    uint32_t timestamp_bits;
    uint32_t cores;           /* 0 if the driver does not say. */
    uint32_t fewest_lanes;    /* Of any subgroup; 0 if the driver does not say. */
    bool mixes_signs_in_dots; /* One instruction sums products of i8 and u8. */
    /* M, N and K of its cooperative matrices of f16, bf16, i8 and u8; zeros if it has none. */
    uint32_t matrix_sizes[MATRIX_TYPE_COUNT][3];
} vk_adapter;

/* Sparse binding can slow a driver down, so it is on only where it allows larger buffers. */
static inline bool vk_uses_sparse(const vk_adapter *adapter)
{
    return adapter->max_sparse_size > adapter->max_allocation_size;
}

/* Fills the adapter, or says why the device cannot be used. */
gpu_status vk_examine(PFN_vkGetInstanceProcAddr get_function, VkInstance instance,
                      VkPhysicalDevice handle, vk_adapter *adapter);
/* Leaves it one queue, of this family, and no sparse buffers. */
gpu_status vk_limit_to_family(vk_adapter *adapter, uint32_t family);
/* Takes away the features and extensions behind these capabilities. A device made from it then
 * lacks them in fact, and the validation layer reports any use. */
void vk_hide(vk_adapter *adapter, uint64_t capabilities);
/* Fills in all but `backend` and `selector`. */
void vk_describe(const vk_adapter *adapter, gpu_device_info *info);
const vk_adapter *vk_adapter_at(size_t index);

/* What a driver advertises, and Tandem does better without. */
bool vk_has_wrong_subgroups(const vk_adapter *adapter);
bool vk_has_bad_matrices(const vk_adapter *adapter); /* Imitated, slow or broken ones. */

gpu_status vk_read_matrix_sizes(vk_adapter *adapter);
bool vk_has_matrices(const vk_adapter *adapter);
bool vk_has_bf16_matrices(const vk_adapter *adapter);

/* Those to enable; returns their count. */
uint32_t vk_list_extensions(const vk_adapter *adapter, const char *names[EXTENSION_ENABLED_COUNT]);

/* Whether it exports and imports buffers of this usage as opaque descriptors. */
bool vk_shares_buffers(const vk_adapter *adapter, VkBufferUsageFlags usage);

/* Adds `link`, a struct of this type, to the pNext chain of `head`. */
void vk_chain(void *head, void *link, VkStructureType type);
/* The struct of this type in the chain that starts with `first`, or NULL. */
void *vk_find_in_chain(const void *first, VkStructureType type);

/* A struct for every feature. */
typedef struct vk_feature_chain {
    VkPhysicalDeviceFeatures2 head;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16;
} vk_feature_chain;

/* Chains those that the adapter knows, with nothing set. */
void vk_link_features(const vk_adapter *adapter, vk_feature_chain *chain);
/* Sets `can` to what a chain of feature structs, in any of their forms, has turned on. */
void vk_read_features(const void *chain, bool can[FEATURE_COUNT]);
/* Turns on those of `can` that the chain has a struct for. */
void vk_write_features(void *chain, const bool can[FEATURE_COUNT]);
/* The name of a required feature that is not among `can`, or NULL. */
const char *vk_missing_feature(const bool can[FEATURE_COUNT]);

#endif
