/* One call of an op: the checks of its arguments, its scratch, and its launches. */
#ifndef TANDEM_OPS_ENGINE_CALL_H
#define TANDEM_OPS_ENGINE_CALL_H

#include "core/tensor.h"
#include "kernel/builtin.h"

#define MAX_OP_ARGUMENTS 14
#define SCRATCH_ALIGNMENT 256

/* What an op asks of a tensor: a set of types, and the flags below. */
typedef uint64_t op_rule;

#define TYPE(dtype) ((op_rule)1 << (dtype))
#define FLOATS (TYPE(GPU_F16) | TYPE(GPU_BF16) | TYPE(GPU_F32) | TYPE(GPU_F64))
#define INTEGERS (TYPE(GPU_I32) | TYPE(GPU_I64))
#define COMPLEXES (TYPE(GPU_C64) | TYPE(GPU_C128))
#define BOOLEANS TYPE(GPU_BOOL)
#define ALL_REALS (FLOATS | INTEGERS | TYPE(GPU_I16) | TYPE(GPU_I8) | TYPE(GPU_U8) | BOOLEANS)
#define ANY_TYPE (TYPE(48) - 1)

#define WRITTEN TYPE(48)
#define MAY_BE_NULL TYPE(49)
#define MAY_BE_OUTPUT TYPE(50) /* An input that may be the very view that is written. */
#define ONLY_MOVED TYPE(51)    /* Nothing is computed in its type, so f64 needs no capability. */

/* The type in which an op on `dtype` computes, and keeps statistics. */
static inline gpu_dtype compute_dtype(gpu_dtype dtype)
{
    return dtype_part(dtype) == GPU_F64 ? GPU_F64 : GPU_F32;
}

/* These two take an argument that comes earlier in the list, and so is checked first. */
op_rule type_of(const gpu_tensor *model);
op_rule compute_type_of(const gpu_tensor *model);

typedef struct op_argument {
    const char *name;
    const gpu_tensor *tensor;
    op_rule rule;
} op_argument;

/* Messages use the variable's name, which must thus be the header's. */
#define READS(tensor, rule) ((op_argument){#tensor, tensor, rule})
#define WRITES(tensor, rule) ((op_argument){#tensor, tensor, (rule) | WRITTEN})

typedef struct op_call {
    gpu_stream *stream;
    const char *name;
    op_argument arguments[MAX_OP_ARGUMENTS + 1]; /* Up to one with no name. */

    bool locked;
    bool rehearsing;
    int launches;      /* That have been rehearsed. */
    gpu_status status; /* Why OP_RUN() stopped early. */
    gpu_buffer *scratch;
    uint64_t scratch_used; /* Setting it back frees what was taken since. */
    uint64_t scratch_peak;
} op_call;

/* Checks each tensor's view and type, and that no output overlaps anything. `function` is the
 * public function's name, as static text. */
#define OP_BEGIN(call, stream, function, ...)                                                      \
    op_begin(call, stream, function, (const op_argument[]){__VA_ARGS__, {0}})
gpu_status op_begin(op_call *call, gpu_stream *stream, const char *function,
                    const op_argument *arguments);

/* For steps of the library's own, on views that have been checked. */
static inline op_call op_unchecked(gpu_stream *stream, const char *name)
{
    return (op_call){.stream = stream, .name = name};
}

static inline gpu_device *op_device(const op_call *call)
{
    return call->stream->object.device;
}

/* Each is `status`, with the op's name before the message. */
#define op_fail(call, status, ...)                                                                 \
    (set_error(__VA_ARGS__), set_error("%s: %s", (call)->name, gpu_last_error()), (status))
#define op_refuse(call, ...) op_fail(call, GPU_ERR_INVALID, __VA_ARGS__)

/* The name of one of the call's tensors. */
const char *op_name_of(const op_call *call, const gpu_tensor *tensor);

/* These take the very pointers that OP_BEGIN() was given, and pass an absent tensor. */
gpu_status expect_rank(const op_call *call, const gpu_tensor *tensor, int least, int most);
gpu_status expect_shape(const op_call *call, const gpu_tensor *tensor, int rank,
                        const int64_t *shape);
#define EXPECT_SHAPE(call, tensor, ...)                                                            \
    expect_shape(call, tensor, COUNT_OF(((const int64_t[]){__VA_ARGS__})),                         \
                 (const int64_t[]){__VA_ARGS__})
/* That it has, or broadcasts to, the shape of `model`, which may be any view. */
gpu_status expect_like(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model);
gpu_status expect_broadcast(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model);
/* That it has the shape of `model` with the axes of the mask either left out or of length 1. */
gpu_status expect_reduced(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model,
                          unsigned axes);
/* That an index tensor's type can hold `largest`. */
gpu_status expect_room_for(const op_call *call, const gpu_tensor *indices, int64_t largest);

/* Counts a negative axis from the end. A scalar has the axis 0, as in PyTorch. */
gpu_status op_resolve_axis(const op_call *call, const gpu_tensor *tensor, int *axis);
/* The mask of a list of axes, where an empty one means all. */
gpu_status op_resolve_axes(const op_call *call, const gpu_tensor *tensor, const int *axes,
                           int axis_count, unsigned *mask);

/* Evaluates `steps`, a status, twice with the stream locked. The first time launches nothing: it
 * compiles the kernels and adds up the scratch, so that an op which fails has changed no data. */
#define OP_RUN(call, steps)                                                                        \
    op_finish(call, op_rehearse(call) && op_reserve(call, steps) ? (steps) : (call)->status)
bool op_rehearse(op_call *call);
bool op_reserve(op_call *call, gpu_status rehearsed);
gpu_status op_finish(op_call *call, gpu_status status);

/* A dense tensor of undefined contents, for use within OP_RUN(). */
gpu_tensor op_scratch(op_call *call, gpu_dtype dtype, int rank, const int64_t *shape);
#define SCRATCH(call, dtype, ...)                                                                  \
    op_scratch(call, dtype, COUNT_OF(((const int64_t[]){__VA_ARGS__})),                            \
               (const int64_t[]){__VA_ARGS__})

static inline gpu_tensor scratch_like(op_call *call, gpu_dtype dtype, const gpu_tensor *model)
{
    return op_scratch(call, dtype, model->rank, model->shape);
}

/* The only way in which an op may queue work, since these know of the rehearsal. */
gpu_status op_launch_heavy(op_call *call, gpu_kernel *kernel, const gpu_launch *launch,
                           uint64_t group_bytes);
static inline gpu_status op_launch(op_call *call, gpu_kernel *kernel, const gpu_launch *launch)
{
    return op_launch_heavy(call, kernel, launch, 0);
}
gpu_status op_launch_builtin(op_call *call, const builtin_kernel *builtin, const char *defines,
                             uint32_t threads, const gpu_launch *launch);

#endif
