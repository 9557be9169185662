/* Tensors of any rank as the matrices and vectors that kernels work on. */
#ifndef TANDEM_OPS_MATRICES_H
#define TANDEM_OPS_MATRICES_H

#include "ops/moves.h"

/* Dense scratch like `model`, and its view_matrix. */
gpu_tensor scratch_matrix(op_call *call, const gpu_tensor *model, int split, gpu_tensor *matrix);

/* view_matrix for an input, by a copy in scratch where its strides don't allow the view. */
gpu_status flatten_to_matrix(op_call *call, const gpu_tensor *tensor, int split,
                             gpu_tensor *matrix);
gpu_status flatten_to_vector(op_call *call, const gpu_tensor *tensor, gpu_tensor *vector);

static inline int64_t row_length(const gpu_tensor *tensor)
{
    return tensor->shape[tensor->rank - 1];
}

/* Dense scratch for the same rows, at another length. */
gpu_tensor scratch_rows(op_call *call, gpu_dtype dtype, const gpu_tensor *model, int64_t length);

/* Here a matrix is [rows, length], with a row's elements side by side. This gives the tensor itself
 * if it can be seen as one, and otherwise new scratch of its shape; and that view. */
gpu_tensor stand_in(op_call *call, const gpu_tensor *tensor, gpu_tensor *matrix, bool *is_new);

/* The input as a matrix, which is a copy if it must be. */
gpu_status read_as_matrix(op_call *call, const gpu_tensor *input, gpu_tensor *matrix);

/* The same for all elements as one row. */
gpu_status read_as_row(op_call *call, const gpu_tensor *input, gpu_tensor *matrix);

/* A space for a job, and the POSITION that numbers its elements. */
static inline gpu_tensor view_range(int64_t length)
{
    return (gpu_tensor){.dtype = GPU_I64, .rank = 1, .shape = {length}, .strides = {1}};
}

#endif
