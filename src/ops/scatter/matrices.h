/* Tensors of any rank as the matrices and vectors that scatters work on. */
#ifndef TANDEM_OPS_SCATTER_MATRICES_H
#define TANDEM_OPS_SCATTER_MATRICES_H

#include "ops/moves.h"

/* view_matrix for an input, by a copy in scratch where its strides don't allow the view. */
gpu_status flatten_to_matrix(op_call *call, const gpu_tensor *tensor, int split,
                             gpu_tensor *matrix);
gpu_status flatten_to_vector(op_call *call, const gpu_tensor *tensor, gpu_tensor *vector);

/* A space for a job, and the POSITION that numbers its elements. */
static inline gpu_tensor view_range(int64_t length)
{
    return (gpu_tensor){.dtype = GPU_I64, .rank = 1, .shape = {length}, .strides = {1}};
}

#endif
