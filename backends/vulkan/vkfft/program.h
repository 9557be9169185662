/* What VkFFT plans for a problem, as plain data: shaders, tables, and the passes that use them.
 *
 * VkFFT's own plan binds its buffers through descriptor sets that it rewrites in place, so it
 * serves one set of buffers at a time. A program holds no Vulkan object, and passes addresses. */
#ifndef TANDEM_VKFFT_PROGRAM_H
#define TANDEM_VKFFT_PROGRAM_H

#include "core/bytes.h"
#include "fft/library.h"

#define MAX_BINDINGS 6

/* The grid that VkFFT is told any device takes. Under 4 GiB it always fits a pass into that, so it
 * never splits one itself, which it gets wrong for some real transforms. */
#define PLANNED_GRID                                                                               \
    {                                                                                              \
        INT32_MAX, 65535, 65535                                                                    \
    }

/* VkFFT's shaders read through binding 0 and write through binding 1. */
#define WRITTEN_BINDING 1

GPU_KERNEL_STRUCT(pass_params, gpu_address bindings[MAX_BINDINGS]; uint32_t origin[3];);

/* What a binding refers to. Values from USE_FIRST_TABLE on number the program's tables. */
typedef enum buffer_use {
    USE_NOTHING,
    USE_INPUT,
    USE_OUTPUT,
    USE_WORKSPACE,
    USE_FIRST_TABLE,
} buffer_use;

typedef struct program_pass {
    uint32_t direction;
    uint32_t shader;
    uint32_t bindings[MAX_BINDINGS]; /* Each a buffer_use. */
    uint32_t groups[3];
} program_pass;

/* A program is a run of chunks, each this header and then its data, padded to a multiple of 8. The
 * shaders (text with its NUL) and the tables are numbered in order, and precede their passes. */
typedef struct chunk_header {
    enum {
        CHUNK_SHADER,
        CHUNK_TABLE,
        CHUNK_PASS,
        CHUNK_WORKSPACE_SIZE
    } kind;
    uint32_t unused;
    uint64_t size;
} chunk_header;

#define CHUNK_ALIGNMENT 8

/* Adds VkFFT's version and this format's to a cache key. */
void vkfft_name_version(bytes *key);

gpu_status vkfft_make_program(gpu_device *device, const dense_problem *problem, bytes *program);

/* Compiles one of VkFFT's shaders, rewritten to take a pass_params. */
gpu_status vkfft_compile_shader(gpu_device *device, const char *source, gpu_kernel **out);

gpu_status vkfft_launch(gpu_stream *stream, gpu_kernel *kernel, const program_pass *pass,
                        const gpu_location bindings[MAX_BINDINGS]);

#endif
