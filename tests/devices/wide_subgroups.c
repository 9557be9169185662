/* Linked into a copy of the library, in which lavapipe has $TANDEM_TEST_LANES lanes and 64 KiB of
 * shared memory, as AMD's GPUs do at 64. The linker sends these calls here. */
#include "vulkan/glsl.h"
#include "vulkan/state.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(vk_examine) __real_vk_examine;
__typeof__(glsl_add_settings) __real_glsl_add_settings;
__typeof__(glsl_compile) __real_glsl_compile;
__typeof__(kernel_check_resources) __real_kernel_check_resources;

static uint32_t lanes(void)
{
    const char *wanted = os_variable("TANDEM_TEST_LANES");
    return wanted ? (uint32_t)strtoul(wanted, NULL, 10) : 64;
}

gpu_status __wrap_vk_examine(PFN_vkGetInstanceProcAddr get_function, VkInstance instance,
                             VkPhysicalDevice handle, vk_adapter *adapter)
{
    GPU_TRY(__real_vk_examine(get_function, instance, handle, adapter));
    if (adapter->properties12.driverID != VK_DRIVER_ID_MESA_LLVMPIPE)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "only lavapipe has more shared memory than it says");
    adapter->properties11.subgroupSize = lanes();
    adapter->properties.limits.maxComputeSharedMemorySize = 64 * KIB;
    return GPU_OK;
}

void __wrap_glsl_add_settings(const glsl_settings *settings, bytes *text)
{
    __real_glsl_add_settings(settings, text);
    bytes_print(text, "#define TANDEM_WIDE_LANES %uu\n", lanes());
}

/* The QR spares all subgroups but one some shuffles, which would here be barriers that few reach.
 */
gpu_status __wrap_glsl_compile(const gpu_kernel *kernel, const kernel_code *code, bytes *spirv)
{
    bytes text = {0};
    const char *rest = code->data;
    for (const char *at; (at = strstr(rest, "if (trade_together(")); rest = at + strlen("if ("))
        bytes_print(&text, "%.*sif (true || ", (int)(at - rest), rest);
    bytes_add_text(&text, rest);
    gpu_status status =
        text.failed ? fail_host_memory()
                    : __real_glsl_compile(kernel, &(kernel_code){text.data, text.size}, spirv);
    bytes_free(&text);
    return status;
}

/* The word for each thread in wide_subgroups.glsl is not the kernel's own. */
gpu_status __wrap_kernel_check_resources(const gpu_kernel *kernel, uint64_t shared_bytes)
{
    const uint32_t *size = kernel->group_size;
    uint64_t borrowed = sizeof(uint32_t) * size[0] * size[1] * size[2];
    return __real_kernel_check_resources(kernel, shared_bytes - MIN(shared_bytes, borrowed));
}
/* NOLINTEND(bugprone-reserved-identifier) */
