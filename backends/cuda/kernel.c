/* Loading and launching kernels. */
#include "cuda/state.h"

#include <stdlib.h>
#include <string.h>

typedef struct cuda_kernel {
    CUmodule module;
    CUfunction function;
} cuda_kernel;

static gpu_status load_module(cuda_kernel *impl, const char *image, const char *entry)
{
    char log[ERROR_CAPACITY / 2] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers. */
    void *values[] = {log, (void *)sizeof log};
    CUresult result = cuda.cuModuleLoadDataEx(&impl->module, image, 2, options, values);
    if (result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_INVALID_IMAGE ||
        result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return gpu_fail(GPU_ERR_COMPILE, "the driver cannot load it (error %d): %s", result, log);
    GPU_TRY(cuda_status(result, "cuModuleLoadDataEx"));
    result = cuda.cuModuleGetFunction(&impl->function, impl->module, entry);
    if (result == CUDA_ERROR_NOT_FOUND)
        return gpu_fail(GPU_ERR_COMPILE, "it has no entry point \"%s\"; declare it extern \"C\"",
                        entry);
    return cuda_status(result, "cuModuleGetFunction");
}

static gpu_status check_function(gpu_kernel *kernel, CUfunction function)
{
    int shared = 0, threads = 0;
    GPU_TRY(CUDA_CALL(kernel,
                      cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function)));
    GPU_TRY(CUDA_CALL(
        kernel, cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function)));
    const uint32_t *size = kernel->group_size;
    if (size[0] * size[1] * size[2] > (uint32_t)threads)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "its registers or launch bounds allow %d threads in a group, not %u",
                        threads, size[0] * size[1] * size[2]);
    GPU_TRY(kernel_check_resources(kernel, (uint64_t)shared + kernel->large_shared_bytes));
    if (!kernel->large_shared_bytes)
        return GPU_OK;
    return CUDA_CALL(kernel,
                     cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        (int)kernel->large_shared_bytes));
}

gpu_status cuda_kernel_create(gpu_kernel *kernel, const kernel_code *code)
{
    const char *entry = kernel->language == GPU_LANGUAGE_PORTABLE ? "tandem_entry" : code->entry;
    if (!entry)
        return gpu_fail(GPU_ERR_INVALID, "CUDA C++ and PTX need the name of an `entry`");
    cuda_kernel *impl = kernel->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    bool is_ptx = kernel->language == GPU_LANGUAGE_PTX;
    bytes image = {0};
    gpu_status status = is_ptx ? GPU_OK : cuda_compile(kernel, code, &image);
    if (status == GPU_OK)
        status = IN_CONTEXT(cuda_device_of(kernel),
                            load_module(impl, is_ptx ? code->data : image.data, entry));
    bytes_free(&image);
    GPU_TRY(status);
    return check_function(kernel, impl->function);
}

void cuda_kernel_destroy(gpu_kernel *kernel)
{
    cuda_kernel *impl = kernel->impl;
    if (impl->module)
        CUDA_RELEASE(kernel, cuModuleUnload(impl->module));
    free(impl);
}

/* The arguments go as one block, whose size the driver checks against the kernel's. */
gpu_status cuda_dispatch(gpu_stream *stream, gpu_kernel *kernel, const kernel_dispatch *dispatch)
{
    _Alignas(8) char block[GPU_MAX_PARAMS_BYTES + sizeof dispatch->first_group];
    size_t size = kernel->params.size;
    memset(block, 0, sizeof(uint32_t));
    memcpy(block, dispatch->params, size);
    if (kernel->language == GPU_LANGUAGE_PORTABLE) {
        size = MAX(size, sizeof(uint32_t));
        memcpy(block + size, dispatch->first_group, sizeof dispatch->first_group);
        size += sizeof dispatch->first_group;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's keys are numbers. */
    void *arguments[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, block, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                         CU_LAUNCH_PARAM_END};
    const uint32_t *groups = dispatch->groups, *threads = kernel->group_size;
    return CUDA_CALL(stream,
                     cuLaunchKernel(((const cuda_kernel *)kernel->impl)->function, groups[0],
                                    groups[1], groups[2], threads[0], threads[1], threads[2],
                                    kernel->large_shared_bytes, cuda_stream_handle(stream), NULL,
                                    size ? arguments : NULL));
}
