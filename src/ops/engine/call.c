/* Running an op's steps: the rehearsal, scratch and launches. */
#include "ops/engine/call.h"

#include <inttypes.h>

/* More than any device has, and yet safe to add to. */
#define ENDLESS_SCRATCH (UINT64_C(1) << 62)
#define MOST_LAUNCHES (1 << 20)

bool op_rehearse(op_call *call)
{
    call->status = stream_enter(call->stream);
    call->locked = call->rehearsing = call->status == GPU_OK;
    return call->locked;
}

bool op_reserve(op_call *call, gpu_status rehearsed)
{
    call->rehearsing = false;
    call->scratch_used = 0;
    call->status = rehearsed != GPU_OK
                       ? rehearsed
                       : stream_scratch(call->stream, call->scratch_peak, &call->scratch);
    return call->status == GPU_OK && !call->stream->dry_run;
}

gpu_status op_finish(op_call *call, gpu_status status)
{
    return call->locked ? stream_leave(call->stream, status) : status;
}

gpu_tensor op_scratch(op_call *call, gpu_dtype dtype, int rank, const int64_t *shape)
{
    gpu_tensor tensor = {call->scratch, round_up(call->scratch_used, SCRATCH_ALIGNMENT), dtype,
                         rank};
    uint64_t size = gpu_dtype_size(dtype);
    for (int axis = rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = (int64_t)(size / gpu_dtype_size(dtype));
        if (!multiply_within_int64(&size, (uint64_t)shape[axis]))
            size = ENDLESS_SCRATCH;
    }
    call->scratch_used = MIN(tensor.offset + size, ENDLESS_SCRATCH);
    call->scratch_peak = MAX(call->scratch_peak, call->scratch_used);
    return tensor;
}

/* Refuses what could never run, before any launch has changed data, and without going through the
 * rest of a rehearsal that may have billions of steps. */
static gpu_status rehearse_launch(op_call *call)
{
    const gpu_device_info *info = &op_device(call)->info;
    if (call->scratch_peak > info->max_buffer_bytes)
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "its scratch, of %" PRIu64
                       " bytes or more, is past the largest buffer of %s, %" PRIu64
                       " bytes; split the tensors",
                       call->scratch_peak, info->name, info->max_buffer_bytes);
    if (++call->launches > MOST_LAUNCHES)
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "it would take more than %d launches; split the tensors, or make them dense",
                       MOST_LAUNCHES);
    return GPU_OK;
}

gpu_status op_launch_heavy(op_call *call, gpu_kernel *kernel, const gpu_launch *launch,
                           uint64_t group_bytes)
{
    uint64_t groups = MAX(MAX(launch->groups[0], launch->groups[1]), launch->groups[2]);
    if (groups > UINT32_MAX)
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "it would take %" PRIu64 " groups of threads, and the most is %" PRIu32
                       "; split the tensors",
                       groups, UINT32_MAX);
    if (call->rehearsing)
        return rehearse_launch(call);
    if (call->scratch_peak > gpu_buffer_size(call->scratch))
        return op_fail(call, GPU_ERR_STATE, "it took scratch that it had not reserved");
    return kernel_launch_heavy(call->stream, kernel, launch, group_bytes);
}

gpu_status op_launch_builtin(op_call *call, const builtin_kernel *builtin, const char *defines,
                             uint32_t threads, const gpu_launch *launch)
{
    gpu_kernel *kernel;
    GPU_TRY(builtin_variant(op_device(call), builtin, defines, threads, &kernel));
    return op_launch(call, kernel, launch);
}

op_rule type_of(const gpu_tensor *model)
{
    return model && gpu_dtype_size(model->dtype) ? TYPE(model->dtype) : ANY_TYPE;
}

op_rule compute_type_of(const gpu_tensor *model)
{
    return model ? TYPE(compute_dtype(model->dtype)) : ANY_TYPE;
}
