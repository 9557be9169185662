#include "ops/linalg/batches.h"

#include "ops/engine/views.h"

/* Steps are unsigned, since one past the last element may wrap. */
typedef struct joint_axis {
    int64_t length;
    uint64_t steps[MAX_BATCHED_TENSORS];
} joint_axis;

/* Merges the axes that continue one another in every tensor, and puts the longest first. */
static int list_axes(const gpu_tensor *const tensors[MAX_BATCHED_TENSORS], int batch_rank,
                     joint_axis axes[GPU_MAX_RANK])
{
    int count = 0;
    axes[0] = (joint_axis){1};
    for (int at = batch_rank - 1; at >= 0; at--) {
        joint_axis axis = {tensors[0]->shape[at]}, *inner = &axes[MAX(count - 1, 0)];
        bool continues = count > 0;
        for (int i = 0; i < MAX_BATCHED_TENSORS; i++) {
            if (tensors[i] && tensor_count(tensors[i]))
                axis.steps[i] = (uint64_t)tensors[i]->strides[at];
            continues &= axis.steps[i] == inner->steps[i] * (uint64_t)inner->length;
        }
        if (continues)
            inner->length *= axis.length;
        else if (axis.length > 1)
            axes[count++] = axis;
    }
    for (int i = 1; i < count; i++) {
        joint_axis first = axes[0];
        if (axes[i].length > first.length) {
            axes[0] = axes[i];
            axes[i] = first;
        }
    }
    return count;
}

gpu_status for_each_batch(op_call *call, const gpu_tensor *const tensors[MAX_BATCHED_TENSORS],
                          int batch_rank, batch_steps *steps, const void *options)
{
    if (tensor_count(tensors[0]) == 0)
        return GPU_OK;
    joint_axis axes[GPU_MAX_RANK];
    int count = list_axes(tensors, batch_rank, axes);
    int64_t runs = view_count(tensors[0], (1u << batch_rank) - 1) / axes[0].length;
    uint64_t used = call->scratch_used;
    for (int64_t run = 0; run < runs; run++) {
        gpu_tensor views[MAX_BATCHED_TENSORS] = {0};
        for (int i = 0; i < MAX_BATCHED_TENSORS && tensors[i]; i++) {
            gpu_tensor view = *tensors[i];
            for (int axis = 0; axis < batch_rank; axis++)
                view = view_remove(&view, 0);
            views[i] = view_insert(&view, 0, axes[0].length);
            views[i].strides[0] = (int64_t)axes[0].steps[i];
            int64_t rest = run;
            for (int axis = 1; axis < count; rest /= axes[axis++].length)
                views[i].offset += (size_t)(rest % axes[axis].length) * axes[axis].steps[i] *
                                   gpu_dtype_size(view.dtype);
        }
        GPU_TRY(steps(call, views, options));
        call->scratch_used = used;
    }
    return GPU_OK;
}
