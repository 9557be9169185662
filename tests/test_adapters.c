/* The Vulkan backend on other vendors' drivers, which this device's adapter is edited to resemble.
 */
#include "harness.h"

#if TANDEM_VULKAN
#include "vulkan/state.h"

#define AMD 0x1002
#define APPLE 0x106B
#define INTEL 0x8086
#define NVIDIA 0x10DE
#define BOTH (GPU_CAP_SUBGROUPS | GPU_CAP_MATRIX)

static vk_device *impl(void)
{
    skip_unless(backend_is("vulkan"), "Vulkan");
    return device->impl;
}

/* Each advertises subgroups and matrices. */
static const struct {
    const char *name;
    uint32_t vendor;
    VkDriverId driver;
    uint32_t lanes, fewest_lanes;
    bool mixes_signs_in_dots;
    uint64_t kept;
} drivers[] = {
    {"NVIDIA", NVIDIA, VK_DRIVER_ID_NVIDIA_PROPRIETARY, 32, 32, true, BOTH},
    {"RDNA 3, Mesa", AMD, VK_DRIVER_ID_MESA_RADV, 64, 32, false, BOTH},
    {"RDNA 3, Windows", AMD, VK_DRIVER_ID_AMD_PROPRIETARY, 64, 32, true, BOTH},
    {"RDNA 2, Windows", AMD, VK_DRIVER_ID_AMD_PROPRIETARY, 64, 32, false, GPU_CAP_SUBGROUPS},
    {"RDNA 2, AMDVLK", AMD, VK_DRIVER_ID_AMD_OPEN_SOURCE, 64, 32, false, GPU_CAP_SUBGROUPS},
    {"Xe2", INTEL, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, 32, 16, true, BOTH},
    {"Xe, Mesa", INTEL, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, 32, 8, true, GPU_CAP_SUBGROUPS},
    {"Xe, Windows", INTEL, VK_DRIVER_ID_INTEL_PROPRIETARY_WINDOWS, 32, 8, true, GPU_CAP_SUBGROUPS},
    {"Apple", APPLE, VK_DRIVER_ID_MOLTENVK, 32, 4, false, BOTH},
    {"AMD in a Mac", AMD, VK_DRIVER_ID_MOLTENVK, 64, 32, false, 0},
    {"Intel in a Mac", INTEL, VK_DRIVER_ID_MOLTENVK, 32, 8, false, 0},
    {"lavapipe", VK_VENDOR_ID_MESA, VK_DRIVER_ID_MESA_LLVMPIPE, 8, 8, false, BOTH},
    {"wide lavapipe", VK_VENDOR_ID_MESA, VK_DRIVER_ID_MESA_LLVMPIPE, 16, 16, false,
     GPU_CAP_SUBGROUPS},
};

static void what_a_driver_does_badly_is_hidden(size_t row)
{
    vk_adapter adapter = {
        .has[EXTENSION_MATRIX] = true,
        .properties.vendorID = drivers[row].vendor,
        .properties11 = {.subgroupSize = drivers[row].lanes,
                         .subgroupSupportedStages = VK_SHADER_STAGE_ALL,
                         .subgroupSupportedOperations = UINT8_MAX},
        .properties12.driverID = drivers[row].driver,
        .fewest_lanes = drivers[row].fewest_lanes,
        .mixes_signs_in_dots = drivers[row].mixes_signs_in_dots,
        .matrix_sizes = {{16, 16, 16}},
    };
    memset(adapter.can, true, sizeof adapter.can);
    gpu_device_info info;
    vk_describe(&adapter, &info);
    CHECK((info.capabilities & BOTH) == drivers[row].kept, "%s keeps 0x%x", drivers[row].name,
          (unsigned)(info.capabilities & BOTH));
    adapter.properties11.subgroupSupportedOperations = VK_SUBGROUP_FEATURE_BASIC_BIT;
    vk_describe(&adapter, &info);
    assert_false(info.capabilities & BOTH);
}

static void the_portability_subset_is_enabled_where_it_is_offered(size_t row)
{
    const char *names[EXTENSION_ENABLED_COUNT];
    assert_int_equal(vk_list_extensions(&(vk_adapter){.has[EXTENSION_PORTABILITY] = true}, names),
                     1);
    assert_string_equal(names[0], "VK_KHR_portability_subset");
}

static const struct {
    const char *capability;
    vk_feature feature;
    const char *declaration;
} hidden[] = {
    {"f16", FEATURE_FLOAT16, "float16_t value = float16_t(gl_LocalInvocationIndex);"},
    {"f64", FEATURE_FLOAT64, "double value = double(gl_LocalInvocationIndex);"},
};

static void posing_leaves_the_feature_off(size_t row)
{
    skip_unless(impl()->adapter.can[hidden[row].feature], hidden[row].capability);
    char source[256];
    snprintf(source, sizeof source,
             "#version 460\n#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require\n"
             "shared float result; void main() { %s result = float(value * value); }",
             hidden[row].declaration);
    gpu_kernel_params params = GPU_KERNEL_PARAMS(.language = GPU_LANGUAGE_GLSL, .source = source);
    new_kernel(&params);
    set_variable("TANDEM_DISABLE", hidden[row].capability);
    reopen_device();
    assert_false(impl()->adapter.can[hidden[row].feature]);
    REFUSED(gpu_kernel_create(device, &params, &(gpu_kernel *){0}), GPU_ERR_UNSUPPORTED,
            hidden[row].capability);
}

/* Vulkan promises only 4,096 allocations. It asks no flushes of coherent memory, and so none
 * aligned to nonCoherentAtomSize. */
static void small_buffers_share_allocations(size_t row)
{
    VmaAllocator allocator = impl()->allocator;
    for (int i = 0; i < 5000; i++) {
        const vk_buffer *buffer = (i % 2 ? new_pinned(100) : new_buffer(100, NULL))->impl;
        VkMemoryPropertyFlags traits;
        vmaGetAllocationMemoryProperties(allocator, buffer->allocation, &traits);
        assert_true(i % 2 == 0 || traits & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    }
    VmaTotalStatistics counts;
    vmaCalculateStatistics(allocator, &counts);
    assert_in_range(counts.total.statistics.blockCount, 1, 16);
}

const test_case adapters_tests[] = {
    TEST(what_a_driver_does_badly_is_hidden, COUNT_OF(drivers), NO_DEVICE),
    TEST(the_portability_subset_is_enabled_where_it_is_offered, 0, NO_DEVICE),
    TEST(posing_leaves_the_feature_off, COUNT_OF(hidden)),
    TEST(small_buffers_share_allocations, 0),
    {0}};
#else
LEFT_OUT(adapters, "Vulkan", NO_DEVICE)
#endif
