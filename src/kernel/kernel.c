#include "kernel/kernel.h"

#include "kernel/cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Every device has room for this many. */
#define DEFAULT_GROUP_THREADS 128
#define DEFAULT_THREAD_BYTES 64

static const char *const language_names[] = {"portable", "GLSL", "SPIR-V", "CUDA C++", "PTX"};

static void destroy_kernel(gpu_object *object)
{
    gpu_kernel *kernel = (gpu_kernel *)object;
    if (kernel->impl)
        object->device->backend->kernel_destroy(kernel);
}

gpu_status kernel_check_resources(const gpu_kernel *kernel, uint64_t shared_bytes)
{
    const gpu_device_info *info = &kernel->object.device->info;
    const uint32_t *size = kernel->group_size, *most = info->max_group_size;
    if (size[0] > most[0] || size[1] > most[1] || size[2] > most[2] ||
        (uint64_t)size[0] * size[1] * size[2] > info->max_group_threads)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "its group is %u x %u x %u threads; the device allows %u in all, and "
                        "%u x %u x %u by axis",
                        size[0], size[1], size[2], info->max_group_threads, most[0], most[1],
                        most[2]);
    uint32_t most_shared =
        kernel->large_shared_bytes ? info->max_large_shared_bytes : info->max_shared_bytes;
    if (shared_bytes > most_shared)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "it uses %" PRIu64 " bytes of shared memory; the device has %u",
                        shared_bytes, most_shared);
    return GPU_OK;
}

gpu_status compile_cached(const gpu_kernel *kernel, const kernel_code *code, const char *compiler,
                          kernel_compiler compile, bytes *binary)
{
    bytes key = {0};
    bytes_print(&key, "%s\n", compiler);
    bytes_add(&key, code->data, code->size);
    gpu_status status = GPU_OK;
    if (!cache_load(&key, binary)) {
        uint64_t start = os_now_ns();
        status = compile(kernel, code, binary);
        if (status == GPU_OK) {
            kernel->object.device->compiles++;
            log_line(GPU_LOG_DEBUG, "compiled %s in %" PRIu64 " ms", kernel->name,
                     (os_now_ns() - start) / 1000000);
            cache_store(&key, binary->data, binary->size);
        }
    }
    bytes_free(&key);
    return status;
}

static gpu_status check_params(const gpu_device *device, const gpu_kernel_params *params)
{
    gpu_language language = params->language;
    if ((size_t)language >= COUNT_OF(language_names))
        return gpu_fail(GPU_ERR_INVALID, "%d is not a language", language);
    if (!(device->backend->languages & 1u << language))
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "%s does not run on %s; a portable kernel runs on every backend",
                        language_names[language], device->info.backend);
    if (!params->source)
        return gpu_fail(GPU_ERR_INVALID, "source is NULL");
    if (language == GPU_LANGUAGE_SPIRV && !params->source_size)
        return gpu_fail(GPU_ERR_INVALID, "SPIR-V needs source_size");
    if (language != GPU_LANGUAGE_PORTABLE && (params->defines || params->relaxed_math))
        return gpu_fail(GPU_ERR_INVALID, "defines and relaxed_math are for portable source, not %s",
                        language_names[language]);
    if (language != GPU_LANGUAGE_PORTABLE &&
        (params->large_shared_bytes || params->resident_groups))
        return gpu_fail(GPU_ERR_INVALID,
                        "large_shared_bytes and resident_groups are for portable source, not %s",
                        language_names[language]);
    return GPU_OK;
}

static gpu_status compile(gpu_kernel *kernel, const gpu_kernel_params *params, bytes *source,
                          bytes *assembled)
{
    GPU_TRY(check_params(kernel->object.device, params));
    GPU_TRY(parse_fields(params->fields ? params->fields : "", &kernel->params));
    const uint32_t *size = params->group_size;
    for (int axis = 0; axis < 3; axis++)
        kernel->group_size[axis] = MAX(size[axis], 1);
    if (!size[0] && !size[1] && !size[2])
        kernel->group_size[0] = DEFAULT_GROUP_THREADS;
    kernel->large_shared_bytes = params->large_shared_bytes;
    GPU_TRY(kernel_check_resources(kernel, kernel->large_shared_bytes));

    bytes_add(source, params->source,
              params->source_size ? params->source_size : strlen(params->source));
    GPU_TRY(bytes_check(source));
    kernel_code code = {source->data, source->size, params->entry, params->relaxed_math};
    if (params->language == GPU_LANGUAGE_PORTABLE) {
        GPU_TRY(assemble_portable(kernel, params, source->data, assembled));
        code = (kernel_code){assembled->data, assembled->size, NULL, params->relaxed_math};
    }
    return kernel->object.device->backend->kernel_create(kernel, &code);
}

static gpu_status create(gpu_device *device, const gpu_kernel_params *params, kernel_origin origin,
                         gpu_kernel **out)
{
    gpu_kernel *kernel = object_create(device, sizeof *kernel, destroy_kernel);
    if (!kernel)
        return fail_host_memory();
    snprintf(kernel->name, sizeof kernel->name, "%s", params->name ? params->name : "unnamed");
    kernel->language = params->language;
    kernel->origin = origin;
    kernel->thread_bytes = DEFAULT_THREAD_BYTES;

    bytes source = {0}, assembled = {0};
    /* Compilers read numbers by the locale. */
    void *locale = os_locale_use_c();
    gpu_status status = compile(kernel, params, &source, &assembled);
    os_locale_restore(locale);
    bytes_free(&source);
    bytes_free(&assembled);
    if (status != GPU_OK) {
        set_error("kernel %s: %s", kernel->name, gpu_last_error());
        object_release(kernel);
        return status;
    }
    *out = kernel;
    return GPU_OK;
}

gpu_status gpu_kernel_create(gpu_device *device, const gpu_kernel_params *params, gpu_kernel **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(params);
    gpu_kernel_params wanted;
    GPU_TRY(READ_SIZED(gpu_kernel_params, &wanted, params));
    GPU_TRY(device_check(device));
    return create(device, &wanted, BY_CALLER, out);
}

static void dump_source(const gpu_kernel_params *params)
{
    static atomic_uint dumped;
    const char *folder = os_variable("TANDEM_DUMP_DIR");
    if (!folder)
        return;
    bytes path = {0};
    bytes_print(&path, "%s/%s-%u.comp", folder, params->name, dumped++);
    if (path.failed || !os_make_directories(folder) ||
        !os_file_replace(path.data, &(os_bytes){params->source, strlen(params->source)}, 1))
        log_line(GPU_LOG_WARNING, "TANDEM_DUMP_DIR: cannot write to %s", folder);
    bytes_free(&path);
}

gpu_status kernel_create_generated(gpu_device *device, const gpu_kernel_params *params,
                                   kernel_origin origin, gpu_kernel **out)
{
    dump_source(params);
    return create(device, params, origin, out);
}

void gpu_kernel_destroy(gpu_kernel *kernel)
{
    object_release(kernel);
}
