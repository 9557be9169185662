/* From source or SPIR-V to a compute pipeline. */
#include "vulkan/glsl.h"
#include "vulkan/spirv.h"
#include "vulkan/state.h"
#include "vulkan/unroll.h"

#include "kernel/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What making a kernel allocates on the way. */
typedef struct build {
    bytes text, spirv, strict, cache_key, cached;
    VkShaderModule module;
    VkPipelineCache cache;
} build;

static bool allows(const gpu_device *owner, uint32_t capability)
{
    const vk_adapter *adapter = &((const vk_device *)owner->impl)->adapter;
    if (capability >= SPIRV_SUBGROUP_BASIC && capability <= SPIRV_SUBGROUP_QUAD)
        return device_has(owner, GPU_CAP_SUBGROUPS) &&
               adapter->properties11.subgroupSupportedOperations >>
                       (capability - SPIRV_SUBGROUP_BASIC) &
                   1;
    switch (capability) {
    case SPIRV_FLOAT64:
        return device_has(owner, GPU_CAP_F64);
    case SPIRV_INT64_ATOMICS:
        return device_has(owner, GPU_CAP_ATOMIC64);
    case SPIRV_ATOMIC_ADD_F32:
        return device_has(owner, GPU_CAP_FLOAT_ATOMICS);
    case SPIRV_ATOMIC_ADD_F64:
        return device_has(owner, GPU_CAP_FLOAT_ATOMICS) && adapter->can[FEATURE_ATOMIC_ADD_F64];
    case SPIRV_FLOAT16:
        return device_has(owner, GPU_CAP_F16);
    case SPIRV_INT16:
        return adapter->can[FEATURE_INT16];
    case SPIRV_INT8:
        return adapter->can[FEATURE_INT8];
    case SPIRV_MEMORY_MODEL:
        return adapter->can[FEATURE_MEMORY_MODEL];
    case SPIRV_COOPERATIVE_MATRIX:
        return device_has(owner, GPU_CAP_MATRIX);
    case SPIRV_BFLOAT16:
    case SPIRV_BFLOAT16_MATRIX:
        return device_has(owner, GPU_CAP_MATRIX) && vk_has_bf16_matrices(adapter);
    case SPIRV_PRESERVE_SPECIALS:
        return adapter->properties12.shaderSignedZeroInfNanPreserveFloat32;
    default:
        return capability == SPIRV_MATRIX || capability == SPIRV_SHADER ||
               capability == SPIRV_INT64 || capability == SPIRV_STORAGE_8BIT ||
               capability == SPIRV_STORAGE_16BIT || capability == SPIRV_BUFFER_ADDRESSES;
    }
}

static gpu_status check_module(gpu_kernel *kernel, const spirv_facts *facts)
{
    for (size_t i = 0; i < facts->capability_count; i++)
        if (!allows(kernel->object.device, facts->capabilities[i]))
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "it needs SPIR-V capability %u%s, which this device does not offer",
                            facts->capabilities[i],
                            facts->capabilities[i] == SPIRV_FLOAT64   ? " (f64)"
                            : facts->capabilities[i] == SPIRV_FLOAT16 ? " (f16)"
                                                                      : "");
    if (facts->uses_descriptors)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "it binds descriptors; pass addresses in its push constants instead");
    if (kernel->language != GPU_LANGUAGE_PORTABLE) {
        uint32_t most = vk_device_of(kernel)->push_bytes;
        if (kernel->params.size > most)
            return gpu_fail(GPU_ERR_UNSUPPORTED, "its params take %zu bytes; the device pushes %u",
                            kernel->params.size, most);
        if (facts->push_bytes > kernel->params.size)
            return gpu_fail(GPU_ERR_INVALID,
                            "its push constants take %" PRIu64 " bytes, and its fields only %zu",
                            facts->push_bytes, kernel->params.size);
    }
    memcpy(kernel->group_size, facts->group_size, sizeof kernel->group_size);
    return kernel_check_resources(kernel, facts->shared_bytes);
}

/* Only once the cache has missed, as the longer text would slow every lookup. */
static gpu_status compile_unrolled(const gpu_kernel *kernel, const kernel_code *code, bytes *spirv)
{
    bytes text = {0};
    unroll_loops(code->data, &text);
    gpu_status status = text.failed
                            ? fail_host_memory()
                            : glsl_compile(kernel, &(kernel_code){text.data, text.size}, spirv);
    bytes_free(&text);
    return status;
}

/* Whether its conversions to and from f16 can be made exact, leaving the other widths alone. */
static bool converts_f16_exactly(const vk_adapter *adapter)
{
    const VkPhysicalDeviceVulkan12Properties *offers = &adapter->properties12;
    return adapter->can[FEATURE_FLOAT16] && offers->shaderRoundingModeRTEFloat16 &&
           offers->shaderDenormPreserveFloat16 && offers->shaderSignedZeroInfNanPreserveFloat16 &&
           offers->roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL &&
           offers->denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
}

static bool has_full_subgroups(const gpu_kernel *kernel)
{
    const vk_adapter *adapter = &vk_device_of(kernel)->adapter;
    return adapter->can[FEATURE_FULL_SUBGROUPS] && kernel->language == GPU_LANGUAGE_PORTABLE &&
           kernel->group_size[0] % adapter->properties11.subgroupSize == 0;
}

static void add_settings(const gpu_kernel *kernel, bytes *text)
{
    const vk_adapter *adapter = &vk_device_of(kernel)->adapter;
    const glsl_settings settings = {
        .params_in_memory = ((const vk_kernel *)kernel->impl)->params_in_memory,
        .quick_f16 = converts_f16_exactly(adapter),
        /* Where the CPU has no rounding for its vectors, it loses ties and the sign of zero. */
        .rounds_f32 = adapter->properties12.driverID != VK_DRIVER_ID_MESA_LLVMPIPE,
        .adds_f64 = allows(kernel->object.device, SPIRV_ATOMIC_ADD_F64),
        .full_lanes = has_full_subgroups(kernel) ? adapter->properties11.subgroupSize : 0,
    };
    glsl_add_settings(&settings, text);
}

static gpu_status make_spirv(const gpu_kernel *kernel, kernel_code code, build *made)
{
    if (kernel->language == GPU_LANGUAGE_SPIRV) {
        bytes_add(&made->spirv, code.data, code.size);
        return bytes_check(&made->spirv);
    }
    if (kernel->language == GPU_LANGUAGE_PORTABLE) {
        add_settings(kernel, &made->text);
        bytes_add(&made->text, code.data, code.size);
        GPU_TRY(bytes_check(&made->text));
        code.data = made->text.data;
        code.size = made->text.size;
    }
    return compile_cached(kernel, &code, glsl_compiler_name,
                          kernel->origin == BY_LIBRARY ? compile_unrolled : glsl_compile,
                          &made->spirv);
}

static void save_driver_cache(vk_device *device, build *made)
{
    size_t size = 0;
    if (device->api.vkGetPipelineCacheData(device->handle, made->cache, &size, NULL) != VK_SUCCESS)
        return;
    void *data = bytes_extend(&made->cached, size);
    if (data &&
        device->api.vkGetPipelineCacheData(device->handle, made->cache, &size, data) == VK_SUCCESS)
        cache_store(&made->cache_key, data, size);
}

/* The driver's compile takes longer than glslang's, so its result is cached as well. */
static gpu_status create_pipeline(gpu_kernel *kernel, const bytes *spirv, const char *entry,
                                  build *made)
{
    vk_device *device = vk_device_of(kernel);
    const vk_adapter *adapter = &device->adapter;
    bool full_subgroups = has_full_subgroups(kernel);
    bytes_print(&made->cache_key, "pipeline for %s, %s, %s, %d\n", adapter->properties.deviceName,
                kernel->object.device->info.driver, entry, full_subgroups);
    bytes_add(&made->cache_key, adapter->properties.pipelineCacheUUID, VK_UUID_SIZE);
    bytes_add(&made->cache_key, spirv->data, spirv->size);
    bool was_cached = cache_load(&made->cache_key, &made->cached);
    VkPipelineCacheCreateInfo cache = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, NULL, 0,
                                       made->cached.size, made->cached.data};
    VK_TRY_MAKING(made->cache,
                  device->api.vkCreatePipelineCache(device->handle, &cache, NULL, &made->cache));

    VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                       spirv->size, (const uint32_t *)spirv->data};
    VK_TRY_MAKING(made->module,
                  device->api.vkCreateShaderModule(device->handle, &module, NULL, &made->module));
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .flags = full_subgroups
                               ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
                               : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = made->module,
                  .pName = entry},
        .layout = device->layout,
    };
    VK_TRY(device->api.vkCreateComputePipelines(device->handle, made->cache, 1, &info, NULL,
                                                &((vk_kernel *)kernel->impl)->pipeline));
    if (!was_cached)
        save_driver_cache(device, made);
    return GPU_OK;
}

static bool declares(const spirv_facts *facts, spirv_capability capability)
{
    for (size_t i = 0; i < facts->capability_count; i++)
        if (facts->capabilities[i] == capability)
            return true;
    return false;
}

static gpu_status build_kernel(gpu_kernel *kernel, const kernel_code *code, build *made)
{
    const char *entry =
        kernel->language == GPU_LANGUAGE_SPIRV && code->entry ? code->entry : "main";
    spirv_facts facts;
    GPU_TRY(make_spirv(kernel, *code, made));
    GPU_TRY(spirv_inspect(&made->spirv, entry, &facts));
    GPU_TRY(check_module(kernel, &facts));
    if (kernel->language != GPU_LANGUAGE_PORTABLE)
        return create_pipeline(kernel, &made->spirv, entry, made);

    const VkPhysicalDeviceVulkan12Properties *offers = &vk_device_of(kernel)->adapter.properties12;
    bool strict = !code->relaxed_math, has_bf16 = declares(&facts, SPIRV_BFLOAT16);
    spirv_strictness wanted = {
        .order = strict,
        .specials_f32 = strict && offers->shaderSignedZeroInfNanPreserveFloat32,
        .specials_f64 = strict && offers->shaderSignedZeroInfNanPreserveFloat64 &&
                        declares(&facts, SPIRV_FLOAT64),
        .exact_f16 = declares(&facts, SPIRV_FLOAT16) && !has_bf16 &&
                     converts_f16_exactly(&vk_device_of(kernel)->adapter),
        .halves_are_bf16 = has_bf16,
    };
    GPU_TRY(spirv_make_strict(&made->spirv, wanted, &made->strict));
    return create_pipeline(kernel, &made->strict, entry, made);
}

gpu_status vk_kernel_create(gpu_kernel *kernel, const kernel_code *code)
{
    vk_device *device = vk_device_of(kernel);
    vk_kernel *impl = kernel->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    impl->params_in_memory = kernel->language == GPU_LANGUAGE_PORTABLE &&
                             GRID_ORIGIN_BYTES + kernel->params.size > device->push_bytes;
    build made = {0};
    gpu_status status = build_kernel(kernel, code, &made);
    device->api.vkDestroyShaderModule(device->handle, made.module, NULL);
    device->api.vkDestroyPipelineCache(device->handle, made.cache, NULL);
    bytes *texts[] = {&made.text, &made.spirv, &made.strict, &made.cache_key, &made.cached};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        bytes_free(texts[i]);
    return status;
}

void vk_kernel_destroy(gpu_kernel *kernel)
{
    vk_device *device = vk_device_of(kernel);
    device->api.vkDestroyPipeline(device->handle, ((vk_kernel *)kernel->impl)->pipeline, NULL);
    free(kernel->impl);
}
