/* What both kinds of attention ask of their tensors. */
#ifndef TANDEM_OPS_ATTENTION_HEADS_H
#define TANDEM_OPS_ATTENTION_HEADS_H

#include "ops/moves.h"

#include <tandem/gemm.h>

enum {
    BATCH_AXIS,
    HEAD_AXIS,
    ROW_AXIS,
    WIDTH_AXIS
};

/* Checks the three against each other, and gives a view of no memory with the output's shape. */
gpu_status check_heads(const op_call *call, const gpu_tensor *query, const gpu_tensor *key,
                       const gpu_tensor *value, gpu_tensor *output_model);

/* That each gradient has its tensor's shape. */
gpu_status check_gradients(const op_call *call, const gpu_tensor *const gradients[3],
                           const gpu_tensor *const tensors[3]);

/* What the preference leaves of the workspace; and whether the call has kept within it. */
static inline size_t workspace_left(const op_call *call, const gemm_preference *preference)
{
    size_t most = preference->max_workspace_bytes;
    return most - MIN(most, round_up(call->scratch_used, SCRATCH_ALIGNMENT));
}

static inline int64_t heads_per_key(const gpu_tensor *query, const gpu_tensor *key)
{
    return key->shape[HEAD_AXIS] ? query->shape[HEAD_AXIS] / key->shape[HEAD_AXIS] : 0;
}

#endif
