/* The features that Tandem uses, and where a chain of structs may hold each. */
#include "vulkan/adapter.h"

#include <string.h>

typedef struct feature_place {
    VkStructureType type;
    size_t offset; /* 0 for no place. */
} feature_place;

/* clang-format off */
#define PLACE(type, name, member)                                                                  \
    {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type##_FEATURES,                                          \
     offsetof(VkPhysicalDevice##name##Features, member)}
#define IN_1_0(member)                                                                             \
    {#member, {{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,                                      \
                offsetof(VkPhysicalDeviceFeatures2, features.member)}}}
/* A later feature is in its version's struct, and in that of the extension that it began as. */
#define IN_1(minor, member, type, name)                                                            \
    {#member, {PLACE(VULKAN_1_##minor, Vulkan1##minor, member), PLACE(type, name, member)}}
#define IN_EXTENSION(author, member, type, name)                                                   \
    {#member, {{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type##_FEATURES_##author,                      \
                offsetof(VkPhysicalDevice##name##Features##author, member)}}}

static const struct {
    const char *name;
    feature_place places[2];
} features[FEATURE_COUNT] = {
    [FEATURE_ADDRESSES] = IN_1(2, bufferDeviceAddress, BUFFER_DEVICE_ADDRESS, BufferDeviceAddress),
    [FEATURE_TIMELINES] = IN_1(2, timelineSemaphore, TIMELINE_SEMAPHORE, TimelineSemaphore),
    [FEATURE_INT64] = IN_1_0(shaderInt64),
    [FEATURE_STORAGE_8BIT] = IN_1(2, storageBuffer8BitAccess, 8BIT_STORAGE, 8BitStorage),
    [FEATURE_STORAGE_16BIT] = IN_1(1, storageBuffer16BitAccess, 16BIT_STORAGE, 16BitStorage),
    [FEATURE_FLOAT64] = IN_1_0(shaderFloat64),
    [FEATURE_FLOAT16] = IN_1(2, shaderFloat16, SHADER_FLOAT16_INT8, ShaderFloat16Int8),
    [FEATURE_INT16] = IN_1_0(shaderInt16),
    [FEATURE_INT8] = IN_1(2, shaderInt8, SHADER_FLOAT16_INT8, ShaderFloat16Int8),
    [FEATURE_ATOMIC64] = IN_1(2, shaderBufferInt64Atomics, SHADER_ATOMIC_INT64, ShaderAtomicInt64),
    [FEATURE_SCALAR_LAYOUT] = IN_1(2, scalarBlockLayout, SCALAR_BLOCK_LAYOUT, ScalarBlockLayout),
    [FEATURE_SUBGROUP_TYPES] = IN_1(2, shaderSubgroupExtendedTypes, SHADER_SUBGROUP_EXTENDED_TYPES,
                                    ShaderSubgroupExtendedTypes),
    [FEATURE_FULL_SUBGROUPS] = IN_1(3, computeFullSubgroups, SUBGROUP_SIZE_CONTROL,
                                    SubgroupSizeControl),
    [FEATURE_ATOMIC_ADD_F32] = IN_EXTENSION(EXT, shaderBufferFloat32AtomicAdd, SHADER_ATOMIC_FLOAT,
                                            ShaderAtomicFloat),
    [FEATURE_ATOMIC_ADD_F64] = IN_EXTENSION(EXT, shaderBufferFloat64AtomicAdd, SHADER_ATOMIC_FLOAT,
                                            ShaderAtomicFloat),
    [FEATURE_MEMORY_MODEL] = IN_1(2, vulkanMemoryModel, VULKAN_MEMORY_MODEL, VulkanMemoryModel),
    [FEATURE_MEMORY_MODEL_DEVICE_SCOPE] = IN_1(2, vulkanMemoryModelDeviceScope, VULKAN_MEMORY_MODEL,
                                               VulkanMemoryModel),
    [FEATURE_MATRIX] = IN_EXTENSION(KHR, cooperativeMatrix, COOPERATIVE_MATRIX, CooperativeMatrix),
    [FEATURE_BFLOAT16] = IN_EXTENSION(KHR, shaderBFloat16Type, SHADER_BFLOAT16, ShaderBfloat16),
    [FEATURE_BFLOAT16_MATRIX] = IN_EXTENSION(KHR, shaderBFloat16CooperativeMatrix, SHADER_BFLOAT16,
                                             ShaderBfloat16),
};
/* clang-format on */

/* These two copy bytes, since C does not let one struct be read as another. */
void vk_chain(void *head, void *link, VkStructureType type)
{
    VkBaseOutStructure added = {type, NULL};
    char *next = (char *)head + offsetof(VkBaseOutStructure, pNext);
    memcpy(&added.pNext, next, sizeof(void *));
    memcpy(link, &added, sizeof added);
    memcpy(next, &link, sizeof link);
}

void *vk_find_in_chain(const void *first, VkStructureType type)
{
    VkBaseInStructure base = {.pNext = first};
    for (const void *link = first; link; link = base.pNext) {
        memcpy(&base, link, sizeof base);
        if (base.sType == type)
            return (void *)link;
    }
    return NULL;
}

static VkBool32 *find_feature(const void *chain, int feature)
{
    for (size_t i = 0; i < COUNT_OF(features[feature].places); i++) {
        feature_place place = features[feature].places[i];
        char *holder = place.offset ? vk_find_in_chain(chain, place.type) : NULL;
        if (holder)
            return (VkBool32 *)(holder + place.offset);
    }
    return NULL;
}

void vk_link_features(const vk_adapter *adapter, vk_feature_chain *chain)
{
    *chain = (vk_feature_chain){.head.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    vk_chain(chain, &chain->features11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    vk_chain(chain, &chain->features12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (adapter->has[EXTENSION_SUBGROUP_SIZE])
        vk_chain(chain, &chain->subgroups,
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
    if (adapter->has[EXTENSION_FLOAT_ATOMICS])
        vk_chain(chain, &chain->float_atomics,
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
    if (adapter->has[EXTENSION_MATRIX])
        vk_chain(chain, &chain->matrices,
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR);
    if (adapter->has[EXTENSION_BFLOAT16])
        vk_chain(chain, &chain->bfloat16,
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR);
}

void vk_read_features(const void *chain, bool can[FEATURE_COUNT])
{
    for (int feature = 0; feature < FEATURE_COUNT; feature++) {
        const VkBool32 *flag = find_feature(chain, feature);
        can[feature] = flag && *flag;
    }
}

void vk_write_features(void *chain, const bool can[FEATURE_COUNT])
{
    for (int feature = 0; feature < FEATURE_COUNT; feature++) {
        VkBool32 *flag = find_feature(chain, feature);
        if (flag && can[feature])
            *flag = VK_TRUE;
    }
}

const char *vk_missing_feature(const bool can[FEATURE_COUNT])
{
    for (int feature = 0; feature < FEATURE_REQUIRED_COUNT; feature++)
        if (!can[feature])
            return features[feature].name;
    return NULL;
}
