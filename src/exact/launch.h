/* What the byte-exact calls share on their way to a device. */
#ifndef TANDEM_EXACT_LAUNCH_H
#define TANDEM_EXACT_LAUNCH_H

#include "ops/engine/job.h"

/* An argument of op_begin() for `size` bytes at a gpu_location. */
#define BYTES_AT(place, size, flags)                                                               \
    ((op_argument){#place,                                                                         \
                   &(gpu_tensor){(place).buffer, (place).offset, GPU_U8, 1,                        \
                                 .shape = {(int64_t)MIN(size, INT64_MAX)}, .strides = {1}},        \
                   TYPE(GPU_U8) | (flags)})

/* A launch of at least so many threads, in groups of BUILTIN_GROUP_THREADS. The rest are the
 * locations of the kernel's addresses. */
#define LAUNCH_OF(threads, its_params, ...)                                                        \
    (&LAUNCH(its_params, ((const gpu_location[]){__VA_ARGS__}),                                    \
             ceil_div(threads, BUILTIN_GROUP_THREADS)))

/* Launches a variant whose threads each take as long as moving `thread_bytes` would. */
static inline gpu_status launch_variant(op_call *call, const builtin_kernel *builtin,
                                        const char *defines, uint64_t thread_bytes,
                                        const gpu_launch *launch)
{
    gpu_kernel *kernel;
    GPU_TRY(builtin_variant(op_device(call), builtin, defines, BUILTIN_GROUP_THREADS, &kernel));
    return op_launch_heavy(call, kernel, launch, thread_bytes * BUILTIN_GROUP_THREADS);
}

/* Scratch of undefined contents, for use within OP_RUN(). */
static inline gpu_location scratch_words(op_call *call, uint64_t count)
{
    return view_location(VIEW(SCRATCH(call, GPU_U32, (int64_t)count)));
}

gpu_status launch_leaves(op_call *call, gpu_location leaves, gpu_location data, uint64_t size);

/* The same for up to `most` records, whose number is a word of device memory. */
gpu_status launch_counted_leaves(op_call *call, gpu_location leaves, gpu_location records,
                                 uint32_t record_bytes, uint64_t most, gpu_location count);

#endif
