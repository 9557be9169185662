#include "ops/attention/heads.h"

#include "gemm/problem.h"

#include <inttypes.h>

gpu_status check_heads(const op_call *call, const gpu_tensor *query, const gpu_tensor *key,
                       const gpu_tensor *value, gpu_tensor *output_model)
{
    GPU_TRY(expect_rank(call, query, 4, 4));
    GPU_TRY(expect_rank(call, key, 4, 4));
    GPU_TRY(expect_rank(call, value, 4, 4));
    const int64_t *q = query->shape, *k = key->shape;
    if (k[HEAD_AXIS] * heads_per_key(query, key) != q[HEAD_AXIS])
        return op_refuse(call,
                         "query has %" PRId64 " heads, which is no multiple of the %" PRId64
                         " that key has",
                         q[HEAD_AXIS], k[HEAD_AXIS]);
    GPU_TRY(EXPECT_SHAPE(call, key, q[BATCH_AXIS], k[HEAD_AXIS], k[ROW_AXIS], q[WIDTH_AXIS]));
    GPU_TRY(EXPECT_SHAPE(call, value, k[BATCH_AXIS], k[HEAD_AXIS], k[ROW_AXIS],
                         value->shape[WIDTH_AXIS]));
    if (MAX(q[ROW_AXIS], k[ROW_AXIS]) > MAX_GEMM_SIZE)
        return op_fail(call, GPU_ERR_UNSUPPORTED, "query and key may have at most %d rows",
                       MAX_GEMM_SIZE);
    *output_model = (gpu_tensor){
        .dtype = query->dtype, .rank = 4, .shape = {q[0], q[1], q[2], value->shape[WIDTH_AXIS]}};
    return GPU_OK;
}

gpu_status check_gradients(const op_call *call, const gpu_tensor *const gradients[3],
                           const gpu_tensor *const tensors[3])
{
    for (int i = 0; i < 3; i++)
        GPU_TRY(expect_like(call, gradients[i], tensors[i]));
    return GPU_OK;
}
