#include "ops/matrices.h"

gpu_tensor scratch_matrix(op_call *call, const gpu_tensor *model, int split, gpu_tensor *matrix)
{
    gpu_tensor dense = scratch_like(call, model->dtype, model);
    view_matrix(&dense, split, matrix);
    return dense;
}

gpu_status flatten_to_matrix(op_call *call, const gpu_tensor *tensor, int split, gpu_tensor *matrix)
{
    if (view_matrix(tensor, split, matrix))
        return GPU_OK;
    return copy_tensor(call, VIEW(scratch_matrix(call, tensor, split, matrix)), tensor);
}

gpu_status flatten_to_vector(op_call *call, const gpu_tensor *tensor, gpu_tensor *vector)
{
    GPU_TRY(flatten_to_matrix(call, tensor, tensor->rank, vector));
    vector->rank = 1;
    return GPU_OK;
}

gpu_tensor scratch_rows(op_call *call, gpu_dtype dtype, const gpu_tensor *model, int64_t length)
{
    gpu_tensor shaped = *model;
    shaped.shape[shaped.rank - 1] = length;
    return op_scratch(call, dtype, shaped.rank, shaped.shape);
}

/* False if the rows are not evenly spaced, or their elements not side by side. */
static bool view_rows(const gpu_tensor *tensor, gpu_tensor *matrix)
{
    return view_matrix(tensor, tensor->rank - 1, matrix) && matrix->strides[1] == 1;
}

gpu_tensor stand_in(op_call *call, const gpu_tensor *tensor, gpu_tensor *matrix, bool *is_new)
{
    *is_new = !view_rows(tensor, matrix);
    if (!*is_new)
        return *tensor;
    gpu_tensor dense = scratch_rows(call, tensor->dtype, tensor, row_length(tensor));
    view_rows(&dense, matrix);
    return dense;
}

gpu_status read_as_matrix(op_call *call, const gpu_tensor *input, gpu_tensor *matrix)
{
    bool is_new;
    gpu_tensor dense = stand_in(call, input, matrix, &is_new);
    return is_new ? copy_tensor(call, &dense, input) : GPU_OK;
}

gpu_status read_as_row(op_call *call, const gpu_tensor *input, gpu_tensor *matrix)
{
    if (view_matrix(input, 0, matrix) && matrix->strides[1] == 1)
        return GPU_OK;
    return copy_tensor(call, VIEW(scratch_matrix(call, input, 0, matrix)), input);
}
