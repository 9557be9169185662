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
