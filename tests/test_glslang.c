/* The prelude has branches that no lavapipe takes. The device here poses as every kind in turn. */
#include "posing.h"

#if TANDEM_VULKAN
#include "vulkan/glsl.h"
#include "vulkan/spirv.h"
#include "vulkan/state.h"

extern const char cooperation_text[];

static const gpu_capability optional[] = {GPU_CAP_F64, GPU_CAP_SUBGROUPS, GPU_CAP_ATOMIC64,
                                          GPU_CAP_FLOAT_ATOMICS};
#define SETTING_COUNT 5

static glsl_settings settings;
static spirv_strictness strictness;

static gpu_status compile_only(gpu_kernel *kernel, const kernel_code *code)
{
    bytes text = {0}, spirv = {0}, strict = {0};
    glsl_add_settings(&settings, &text);
    bytes_add(&text, code->data, code->size);
    gpu_status status = glsl_compile(kernel, &(kernel_code){text.data, text.size}, &spirv);
    if (status == GPU_OK)
        status = spirv_make_strict(&spirv, strictness, &strict);
    bytes_free(&strict);
    bytes_free(&text);
    bytes_free(&spirv);
    return status;
}

static void pose(uint64_t capabilities, bool halves_are_bf16)
{
    static gpu_backend backend;
    backend = (gpu_backend){.languages = vulkan_backend.languages,
                            .prelude = vulkan_backend.prelude,
                            .epilogue = vulkan_backend.epilogue,
                            .kernel_create = compile_only};
    pose_as_compiler(&backend, capabilities, NULL);
    strictness = (spirv_strictness){.halves_are_bf16 = halves_are_bf16};
}

/* Each bit of the row hides or offers one capability. */
static void prelude_compiles_for_every_device(size_t row)
{
    uint64_t capabilities = 0;
    for (size_t bit = 0; bit < COUNT_OF(optional); bit++)
        capabilities |= row >> bit & 1 ? optional[bit] : 0;
    pose(capabilities, false);
    for (unsigned bits = 0; bits < 1U << SETTING_COUNT; bits++) {
        settings =
            (glsl_settings){.params_in_memory = bits & 1,
                            .quick_f16 = bits & 2,
                            .adds_f64 = bits & 4 && device_has(device, GPU_CAP_FLOAT_ATOMICS),
                            .rounds_f32 = bits & 16,
                            .full_lanes = bits & 8 ? 32 : 0};
        new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = cooperation_text,
                                                         .fields = "gpu_address totals;",
                                                         .group_size = {128}));
    }
}

static void true_f16_is_never_swapped_for_bf16(size_t row)
{
    (void)row;
    const gpu_kernel_params params = GPU_KERNEL_PARAMS(
            .source =
                "void main() { store_f32(params.at, 0ul, quick_f16_from_bits(local_index())); }",
            .fields = "gpu_address at;", .group_size = {1});
    gpu_kernel *kernel;
    pose(0, true);
    settings = (glsl_settings){.quick_f16 = true};
    REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_COMPILE, "stands for bf16");
    settings.quick_f16 = false;
    new_kernel(&params);
}

const test_case glslang_tests[] = {
    TEST(prelude_compiles_for_every_device, 1 << COUNT_OF(optional), NO_DEVICE),
    TEST(true_f16_is_never_swapped_for_bf16, 0, NO_DEVICE),
    {0}};
#else
LEFT_OUT(glslang, "Vulkan", NO_DEVICE)
#endif
