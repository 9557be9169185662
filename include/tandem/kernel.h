/* The caller's own kernels. docs/kernels.md defines the language that runs on both backends. */
#ifndef TANDEM_KERNEL_H
#define TANDEM_KERNEL_H

#include <tandem/buffer.h>

#define GPU_MAX_PARAMS_BYTES 2048
#define GPU_MAX_KERNEL_BUFFERS 32

/* In a parameter struct, a device address that the launch fills in. */
typedef uint64_t gpu_address;

/* Declares a kernel's parameter struct once, as the C type `name` and as the text `name_fields`
 * for gpu_kernel_params.fields:
 *
 *     GPU_KERNEL_STRUCT(axpy, gpu_address x, y; uint64_t count; float a;);
 *
 * Fields are gpu_address, int32_t, uint32_t, int64_t, uint64_t, float or double, or
 * one-dimensional arrays of those. */
#define GPU_KERNEL_STRUCT(name, ...)                                                               \
    typedef struct name {                                                                          \
        __VA_ARGS__                                                                                \
    } name;                                                                                        \
    static const char name##_fields[] = GPU_TEXT(__VA_ARGS__)

/* Its argument, with macros expanded, as a string. */
#define GPU_TEXT(...) GPU_TEXT_AS_IS(__VA_ARGS__)
#define GPU_TEXT_AS_IS(...) #__VA_ARGS__

typedef enum gpu_language {
    GPU_LANGUAGE_PORTABLE = 0, /* The subset of GLSL that runs on every backend. */
    /* On Vulkan. The parameter struct is the push-constant block; there are no descriptors. */
    GPU_LANGUAGE_GLSL = 1,
    GPU_LANGUAGE_SPIRV = 2,
    /* On CUDA. The entry point takes the parameter struct, by value, as its only argument. */
    GPU_LANGUAGE_CUDA = 3,
    GPU_LANGUAGE_PTX = 4,
} gpu_language;

typedef struct gpu_kernel_params {
    size_t struct_size; /* Set by GPU_KERNEL_PARAMS(). */
    const char *name;   /* For messages. */
    gpu_language language;
    const void *source;  /* Required. */
    size_t source_size;  /* Bytes; 0 for text that ends in NUL. */
    const char *fields;  /* From GPU_KERNEL_STRUCT(); NULL for no parameters. */
    const char *defines; /* Portable only: "NAME=value" words, separated by spaces. */
    const char *entry;   /* Required for CUDA and PTX; "main" by default for SPIR-V. */
    /* Threads of a group on each axis; 0 means 1, and all zero means 128 by 1 by 1. GLSL and SPIR-V
     * state their own. */
    uint32_t group_size[3];
    /* Portable only: lets the compiler fuse and reorder floating-point operations, so that results
     * may differ between devices in their last bits and in how NaN and infinity spread. */
    bool relaxed_math;
    /* Portable only: the bytes of the kernel's LARGE_SHARED array, if it has one. */
    uint32_t large_shared_bytes;
    /* Portable only: asks for so few registers that this many groups fit one core. CUDA heeds it.
     */
    uint32_t resident_groups;
} gpu_kernel_params;
#define GPU_KERNEL_PARAMS(...) GPU_SIZED(gpu_kernel_params, __VA_ARGS__)

/* Compiles a kernel, or loads it from the disk cache.
 *
 * Errors: GPU_ERR_COMPILE with the lint's or the compiler's report; GPU_ERR_UNSUPPORTED for another
 * backend's language, or a kernel beyond the device's limits or capabilities; GPU_ERR_UNAVAILABLE
 * if the compiler is not installed. */
GPU_API gpu_status gpu_kernel_create(gpu_device *device, const gpu_kernel_params *params,
                                     gpu_kernel **out);

GPU_API void gpu_kernel_destroy(gpu_kernel *kernel);

/* Checks portable source for text that the backends would read differently. Needs no device;
 * gpu_kernel_create() does it too. GPU_ERR_COMPILE names the first such line. */
GPU_API gpu_status gpu_kernel_lint(const char *source);

typedef struct gpu_launch {
    size_t struct_size; /* Set by GPU_LAUNCH(). */
    /* Groups on each axis, below 2^32. With 0 on the first nothing runs; on the others 0 means 1.
     * Only a portable kernel may exceed the device's max_group_count. */
    uint64_t groups[3];
    const void *params; /* The parameter struct, copied at once. Its addresses are ignored. */
    size_t params_size;
    /* One for each gpu_address of the struct, in order. A NULL buffer gives address 0. The kernel
     * must stay inside these buffers, at offsets aligned to what it loads and stores. */
    const gpu_location *buffers;
    size_t buffer_count;
} gpu_launch;
#define GPU_LAUNCH(...) GPU_SIZED(gpu_launch, __VA_ARGS__)

GPU_API gpu_status gpu_kernel_launch(gpu_stream *stream, gpu_kernel *kernel,
                                     const gpu_launch *launch);

#endif
