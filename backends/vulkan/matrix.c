/* Cooperative matrices: which of a device's Tandem can use, and the shapes that suit them. */
#include "vulkan/state.h"

#include "tiles/engine.h"

#include <stdlib.h>

extern const char cooperative_text[];

static const gemm_shape gemm_shapes[] = {
    {{2, 4, 4, 4, 1, 2, 1}, 2, 720, true}, {{2, 2, 4, 4, 1, 1, 2}, 2, 600},
    {{2, 2, 2, 2, 1, 1, 3}, 4, 350},       {{1, 4, 2, 2, 1, 2, 2}, 4, 215, true},
    {{1, 4, 2, 2, 1, 2, 2}, 4, 200},       {{1, 4, 1, 1, 1, 2, 4}, 4, 110},
    {{4, 1, 1, 1, 1, 2, 4}, 4, 109},       {{0}},
};

static const flash_shape flash_shapes[] = {
    {{8, 1, 1, 4, 2, 1, 1}, IN_REGISTERS, 128, 0},
    {{4, 1, 1, 2, 2, 1, 2}, IN_REGISTERS, 256, 128},
    {{4, 1, 1, 2, 1, 1, 2}, IN_PANELS, 256, 256},
    {{1, 1, 1, 1, 1, 2, 8}, IN_REGISTERS, 256, 0},
    {{0}},
};

static const tile_engine standard_engine = {
    .architecture = "VK_KHR_cooperative_matrix",
    .sources = {cooperative_text},
    .row_grain = 1,
    .gemm_shapes = gemm_shapes,
    .flash_shapes = flash_shapes,
};

/* It checks for a layout that the extension does not promise, and is quicker where that holds. */
static const tile_engine holding_engine = {
    .architecture = "VK_KHR_cooperative_matrix",
    .sources = {cooperative_text},
    .is_specific = true,
    .holds_weights = true,
    .row_grain = 1,
    .gemm_shapes = (const gemm_shape[]){{{0}}},
    .flash_shapes = flash_shapes,
};

/* In the order of an adapter's matrix_sizes. */
static const struct {
    value_type type;
    VkComponentTypeKHR operand, sum;
} types[MATRIX_TYPE_COUNT] = {
    {VALUE_F16, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR},
    {VALUE_BF16, VK_COMPONENT_TYPE_BFLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR},
    {VALUE_I8, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR},
    {VALUE_U8, VK_COMPONENT_TYPE_UINT8_KHR, VK_COMPONENT_TYPE_UINT32_KHR},
};

static bool is_usable_length(uint32_t length)
{
    return length == 8 || length == 16 || length == 32;
}

static void note_size(vk_adapter *adapter, const VkCooperativeMatrixPropertiesKHR *offered)
{
    if (offered->scope != VK_SCOPE_SUBGROUP_KHR || offered->saturatingAccumulation ||
        offered->AType != offered->BType || offered->CType != offered->ResultType ||
        !is_usable_length(offered->MSize) || !is_usable_length(offered->NSize) ||
        !is_usable_length(offered->KSize) || offered->MSize * offered->NSize > 256)
        return;
    for (int i = 0; i < MATRIX_TYPE_COUNT; i++) {
        uint32_t *size = adapter->matrix_sizes[i];
        if (offered->AType == types[i].operand && offered->CType == types[i].sum &&
            offered->MSize * offered->NSize * offered->KSize > size[0] * size[1] * size[2]) {
            size[0] = offered->MSize;
            size[1] = offered->NSize;
            size[2] = offered->KSize;
        }
    }
}

gpu_status vk_read_matrix_sizes(vk_adapter *adapter)
{
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)adapter->api.vkGetInstanceProcAddr(
            adapter->instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    if (!adapter->has[EXTENSION_MATRIX] || !list)
        return GPU_OK;
    uint32_t count = 0;
    VK_TRY(list(adapter->handle, &count, NULL));
    VkCooperativeMatrixPropertiesKHR *all = calloc(count + 1, sizeof *all);
    if (!all)
        return fail_host_memory();
    for (uint32_t i = 0; i < count; i++)
        all[i].sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
    if (list(adapter->handle, &count, all) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count; i++)
            note_size(adapter, &all[i]);
    free(all);
    return GPU_OK;
}

bool vk_has_matrices(const vk_adapter *adapter)
{
    static const vk_feature needed[] = {FEATURE_MATRIX,  FEATURE_MEMORY_MODEL,
                                        FEATURE_FLOAT16, FEATURE_MEMORY_MODEL_DEVICE_SCOPE,
                                        FEATURE_INT8,    FEATURE_FULL_SUBGROUPS};
    bool works = !vk_has_bad_matrices(adapter);
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        works &= adapter->can[needed[i]];
    return works && adapter->has[EXTENSION_MATRIX] && adapter->matrix_sizes[0][0];
}

bool vk_has_bf16_matrices(const vk_adapter *adapter)
{
    return adapter->has[EXTENSION_BFLOAT16] && adapter->can[FEATURE_BFLOAT16] &&
           adapter->can[FEATURE_BFLOAT16_MATRIX];
}

int vk_list_matrix_units(const gpu_device *device, int type, tile_units *units)
{
    const vk_adapter *adapter = &((const vk_device *)device->impl)->adapter;
    int index = 0, count = 0;
    while (index < MATRIX_TYPE_COUNT && (int)types[index].type != type)
        index++;
    if (index == MATRIX_TYPE_COUNT || !adapter->matrix_sizes[index][0] ||
        (type == VALUE_BF16 && !vk_has_bf16_matrices(adapter)))
        return 0;
    const uint32_t *size = adapter->matrix_sizes[index];
    tile_units each = {.engine = &holding_engine,
                       .type = type,
                       .m = (int)size[0],
                       .n = (int)size[1],
                       .k = (int)size[2],
                       .lanes = (int)adapter->properties11.subgroupSize,
                       .spare_every = 1,
                       .fold_chunks = (int)(size[0] * size[1] / 4)};
    /* A fragment must start where a chunk does. */
    each.chunk_values = MIN(128 / values_of[type].bits, each.k);
    each.transposes = each.m >= each.chunk_values && each.n >= each.chunk_values;
    if (each.n == each.k)
        units[count++] = each;
    each.engine = &standard_engine;
    units[count++] = each;
    return count;
}
