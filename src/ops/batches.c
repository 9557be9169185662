#include "ops/batches.h"

#include "ops/engine/views.h"

batch_axes join_axes(const joint_axis *listed, int count)
{
    batch_axes joined = {{{1}}, .runs = 1};
    joint_axis *axes = joined.axes;
    for (const joint_axis *axis = listed; axis < listed + count; axis++) {
        joint_axis *inner = &axes[MAX(joined.count - 1, 0)];
        bool continues = joined.count > 0;
        for (int i = 0; i < MAX_BATCHED_TENSORS; i++)
            continues &= axis->steps[i] == inner->steps[i] * (uint64_t)inner->length;
        if (continues)
            inner->length *= axis->length;
        else if (axis->length > 1)
            axes[joined.count++] = *axis;
    }
    for (int i = 1; i < joined.count; i++) {
        joint_axis first = axes[0];
        if (axes[i].length > first.length) {
            axes[0] = axes[i];
            axes[i] = first;
        }
        joined.runs *= axes[i].length;
    }
    return joined;
}

uint64_t start_of_run(const batch_axes *joined, int64_t run, int tensor)
{
    uint64_t start = 0;
    for (int i = 1; i < joined->count; run /= joined->axes[i++].length)
        start += (uint64_t)(run % joined->axes[i].length) * joined->axes[i].steps[tensor];
    return start;
}

gpu_status for_each_batch(op_call *call, const gpu_tensor *const tensors[MAX_BATCHED_TENSORS],
                          int batch_rank, batch_steps *steps, const void *options)
{
    if (tensor_count(tensors[0]) == 0)
        return GPU_OK;
    joint_axis listed[GPU_MAX_RANK] = {0};
    for (int axis = 0; axis < batch_rank; axis++) {
        joint_axis *each = &listed[batch_rank - 1 - axis];
        each->length = tensors[0]->shape[axis];
        for (int i = 0; i < MAX_BATCHED_TENSORS && tensors[i]; i++)
            each->steps[i] = tensor_count(tensors[i]) ? (uint64_t)tensors[i]->strides[axis] : 0;
    }
    const batch_axes joined = join_axes(listed, batch_rank);
    uint64_t used = call->scratch_used;
    for (int64_t run = 0; run < joined.runs; run++) {
        gpu_tensor views[MAX_BATCHED_TENSORS] = {0};
        for (int i = 0; i < MAX_BATCHED_TENSORS && tensors[i]; i++) {
            gpu_tensor view = *tensors[i];
            for (int axis = 0; axis < batch_rank; axis++)
                view = view_remove(&view, 0);
            views[i] = view_insert(&view, 0, joined.axes[0].length);
            views[i].strides[0] = (int64_t)joined.axes[0].steps[i];
            views[i].offset += start_of_run(&joined, run, i) * gpu_dtype_size(view.dtype);
        }
        GPU_TRY(steps(call, views, options));
        call->scratch_used = used;
    }
    return GPU_OK;
}
