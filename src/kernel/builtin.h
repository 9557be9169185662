/* The library's own kernels. Each variant is compiled at first use and kept by its device. */
#ifndef TANDEM_KERNEL_BUILTIN_H
#define TANDEM_KERNEL_BUILTIN_H

#include <tandem/kernel.h>

/* The size of every built-in kernel's group, which any device can run. */
#define BUILTIN_GROUP_THREADS 128

typedef struct builtin_kernel {
    const char *name;
    const char *source;
    const char *fields;
} builtin_kernel;

/* Launches the variant that `defines` names. */
gpu_status builtin_launch(gpu_stream *stream, const builtin_kernel *builtin, const char *defines,
                          const gpu_launch *launch);

void builtin_release_variants(gpu_device *device);

#endif
