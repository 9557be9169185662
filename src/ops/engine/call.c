/* Running an op's steps: the rehearsal, scratch and launches. */
#include "ops/engine/call.h"

/* More than any device has, and yet safe to add to. */
#define ENDLESS_SCRATCH (UINT64_C(1) << 62)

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

gpu_status op_launch_heavy(op_call *call, gpu_kernel *kernel, const gpu_launch *launch,
                           uint64_t group_bytes)
{
    if (call->rehearsing)
        return GPU_OK;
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
