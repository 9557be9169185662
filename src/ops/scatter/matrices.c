#include "ops/scatter/matrices.h"

static bool merge_axes(const gpu_tensor *tensor, int first, int end, int64_t *length,
                       int64_t *stride)
{
    bool merges = true;
    *length = *stride = 1;
    for (int axis = end - 1; axis >= first; *length *= tensor->shape[axis--]) {
        if (tensor->shape[axis] == 1)
            continue;
        if (*length == 1)
            *stride = tensor->strides[axis];
        /* Unsigned, since a step past the last element may wrap. */
        merges &= (uint64_t)tensor->strides[axis] == (uint64_t)*stride * (uint64_t)*length;
    }
    return merges || tensor_count(tensor) == 0;
}

bool view_matrix(const gpu_tensor *tensor, int split, gpu_tensor *matrix)
{
    gpu_tensor view = {tensor->buffer, tensor->offset, tensor->dtype, 2};
    if (!merge_axes(tensor, 0, split, &view.shape[0], &view.strides[0]) ||
        !merge_axes(tensor, split, tensor->rank, &view.shape[1], &view.strides[1]))
        return false;
    *matrix = view;
    return true;
}

gpu_status flatten_to_matrix(op_call *call, const gpu_tensor *tensor, int split, gpu_tensor *matrix)
{
    if (view_matrix(tensor, split, matrix))
        return GPU_OK;
    gpu_tensor dense = scratch_like(call, tensor->dtype, tensor);
    view_matrix(&dense, split, matrix);
    return copy_tensor(call, &dense, tensor);
}

gpu_status flatten_to_vector(op_call *call, const gpu_tensor *tensor, gpu_tensor *vector)
{
    GPU_TRY(flatten_to_matrix(call, tensor, tensor->rank, vector));
    vector->rank = 1;
    return GPU_OK;
}

bool lies_in_packs(const gpu_tensor *tensor)
{
    int last = tensor->rank - 1;
    int64_t width = PACK_BYTES / (int64_t)gpu_dtype_size(tensor->dtype);
    bool fits = last >= 0 && tensor->strides[last] == 1 && tensor->shape[last] % width == 0 &&
                tensor->offset % PACK_BYTES == 0;
    for (int axis = 0; axis < last; axis++)
        fits &= tensor->shape[axis] == 1 || tensor->strides[axis] % width == 0;
    return fits;
}
