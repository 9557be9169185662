#include "kernel/builtin.h"

#include "kernel/kernel.h"

#include <stdlib.h>
#include <string.h>

typedef struct kernel_variant {
    struct kernel_variant *next;
    const builtin_kernel *builtin;
    gpu_kernel *kernel;
    char defines[];
} kernel_variant;

static gpu_kernel *find_variant(gpu_device *device, const builtin_kernel *builtin,
                                const char *defines)
{
    os_lock(&device->variants_lock);
    const kernel_variant *variant = device->variants;
    while (variant && (variant->builtin != builtin || strcmp(variant->defines, defines) != 0))
        variant = variant->next;
    os_unlock(&device->variants_lock);
    return variant ? variant->kernel : NULL;
}

/* Compiles outside the lock, so as not to stall other threads' launches. Two threads may thus add
 * the same variant, which is harmless. */
static gpu_status add_variant(gpu_device *device, const builtin_kernel *builtin,
                              const char *defines, gpu_kernel **out)
{
    gpu_kernel_params params = GPU_KERNEL_PARAMS(.name = builtin->name, .source = builtin->source,
                                                 .fields = builtin->fields, .defines = defines,
                                                 .group_size = {BUILTIN_GROUP_THREADS});
    GPU_TRY(gpu_kernel_create(device, &params, out));
    size_t defines_size = strlen(defines) + 1;
    kernel_variant *variant = malloc(sizeof *variant + defines_size);
    if (!variant) {
        gpu_kernel_destroy(*out);
        return fail_host_memory();
    }
    object_give_to_device(&(*out)->object);
    variant->builtin = builtin;
    variant->kernel = *out;
    memcpy(variant->defines, defines, defines_size);

    os_lock(&device->variants_lock);
    variant->next = device->variants;
    device->variants = variant;
    os_unlock(&device->variants_lock);
    return GPU_OK;
}

gpu_status builtin_launch(gpu_stream *stream, const builtin_kernel *builtin, const char *defines,
                          const gpu_launch *launch)
{
    gpu_kernel *kernel = find_variant(stream->object.device, builtin, defines);
    if (!kernel)
        GPU_TRY(add_variant(stream->object.device, builtin, defines, &kernel));
    return gpu_kernel_launch(stream, kernel, launch);
}

void builtin_release_variants(gpu_device *device)
{
    while (device->variants) {
        kernel_variant *variant = device->variants;
        device->variants = variant->next;
        gpu_kernel_destroy(variant->kernel);
        free(variant);
    }
}
