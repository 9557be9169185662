/* A compiled kernel. */
#ifndef TANDEM_KERNEL_KERNEL_H
#define TANDEM_KERNEL_KERNEL_H

#include "core/bytes.h"
#include "core/stream.h"
#include "kernel/fields.h"

/* Who wrote a portable kernel's source, and for what. */
typedef enum kernel_origin {
    BY_CALLER,
    BY_LIBRARY,       /* It is linted only under $TANDEM_VALIDATE. */
    FOR_BACKEND,      /* The library's, with parts in the backend's own language. */
    FOR_ARCHITECTURE, /* And with instructions that later devices may lack. */
} kernel_origin;

struct gpu_kernel {
    gpu_object object;
    void *impl;
    char name[64];
    gpu_language language;
    uint32_t group_size[3];
    uint32_t large_shared_bytes;
    uint32_t thread_bytes; /* What a thread is taken to move, for bounding a submission. */
    params_layout params;
    kernel_origin origin;
};

/* gpu_kernel_create() for source that the library wrote. */
gpu_status kernel_create_generated(gpu_device *device, const gpu_kernel_params *params,
                                   kernel_origin origin, gpu_kernel **out);

/* gpu_kernel_launch() for groups that each take as long as moving `group_bytes` would. The grid is
 * split so that no part runs long enough for a driver's watchdog. 0 is for light groups. */
gpu_status kernel_launch_heavy(gpu_stream *stream, gpu_kernel *kernel, const gpu_launch *launch,
                               uint64_t group_bytes);

/* GPU_ERR_UNSUPPORTED if the kernel's group, or its shared memory, is beyond the device. */
gpu_status kernel_check_resources(const gpu_kernel *kernel, uint64_t shared_bytes);

/* A grid is walked in parts that the device takes, from a `part` of all zero: size it, launch it,
 * and move on, which gives false after the last. */
void grid_size_part(const gpu_device *device, const uint64_t total[3], kernel_dispatch *part);
bool grid_next_part(const uint64_t total[3], kernel_dispatch *part);

/* Lints a portable kernel and surrounds it with its preludes. */
gpu_status assemble_portable(const gpu_kernel *kernel, const gpu_kernel_params *params,
                             const char *source, bytes *text);

/* Gives the output of `compile` for `code`, from the disk cache if it is there. `compiler` names
 * the compiler, its version and all its options. */
typedef gpu_status (*kernel_compiler)(const gpu_kernel *kernel, const kernel_code *code,
                                      bytes *binary);
gpu_status compile_cached(const gpu_kernel *kernel, const kernel_code *code, const char *compiler,
                          kernel_compiler compile, bytes *binary);

#endif
