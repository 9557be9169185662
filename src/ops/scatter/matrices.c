#include "ops/scatter/matrices.h"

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
