/* The library's own kernels. Each variant is compiled at first use and kept by its device. */
#ifndef TANDEM_KERNEL_BUILTIN_H
#define TANDEM_KERNEL_BUILTIN_H

#include "kernel/kernel.h"

/* The size of a group that any device can run. */
#define BUILTIN_GROUP_THREADS 128

/* A launch of a parameter struct and an array of locations. The rest are its groups. */
#define LAUNCH(its_params, locations, ...)                                                         \
    ((gpu_launch)GPU_LAUNCH(.groups = {__VA_ARGS__}, .params = &(its_params),                      \
                            .params_size = sizeof(its_params), .buffers = (locations),             \
                            .buffer_count = COUNT_OF(locations)))

/* All that tells a variant from the others: a struct whose padding is zero, and two texts. */
typedef struct variant_key {
    const void *data;
    size_t size;
    const char *texts[2];
} variant_key;

/* NULL if the device has no such variant yet. */
gpu_kernel *variant_find(gpu_device *device, const variant_key *key);
gpu_status variant_add(gpu_device *device, const variant_key *key, const gpu_kernel_params *params,
                       kernel_origin origin, gpu_kernel **out);

/* A kernel whose variants differ by their #defines and their group's size. */
typedef struct builtin_kernel {
    const char *name;
    const char *source;
    const char *fields;
} builtin_kernel;

gpu_status builtin_variant(gpu_device *device, const builtin_kernel *builtin, const char *defines,
                           uint32_t threads, gpu_kernel **out);

/* Launches the variant that `defines` names, in groups of BUILTIN_GROUP_THREADS. */
gpu_status builtin_launch(gpu_stream *stream, const builtin_kernel *builtin, const char *defines,
                          const gpu_launch *launch);

void builtin_release_variants(gpu_device *device);

#endif
