/* quantized_linear: quantize the rows, multiply integers, and rescale. */
#include "gemm/problem.h"
#include "ops/moves.h"
#include "ops/quantize/codes.h"

#include <tandem/ops/quantize.h>

/* sums = left * weight', by slices of the depth whose own sums fit an i32. */
static gpu_status multiply(op_call *call, const gpu_tensor *sums, const gpu_tensor *left,
                           const gpu_tensor *weight)
{
    const gemm_preference any = {.max_workspace_bytes = SIZE_MAX};
    gpu_tensor rows, total, right = view_move(weight, 0, 1);
    view_matrix(left, left->rank - 1, &rows);
    view_matrix(sums, sums->rank - 1, &total);
    if (sums->dtype == GPU_I32)
        return multiply_views(call, &(gemm_views){&total, &rows, &right, .alpha = 1}, &any);
    gpu_tensor part = scratch_like(call, GPU_I32, &total);
    GPU_TRY(zero_tensor(call, &total));
    for (int64_t first = 0; first < right.shape[0]; first += DEEPEST_I8_SUM) {
        int64_t depth = MIN(right.shape[0] - first, DEEPEST_I8_SUM);
        const gemm_views slice = {&part, VIEW(view_slice(&rows, 1, first, depth, 1)),
                                  VIEW(view_slice(&right, 0, first, depth, 1)), .alpha = 1};
        GPU_TRY(multiply_views(call, &slice, &any));
        GPU_TRY(run_map(call, &(op_job){.body = "total += int64_t(part);",
                                        .operands = {UPDATE(total, &total), IN(part, &part)}}));
    }
    return GPU_OK;
}

static gpu_status run_linear(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                             const gpu_tensor *weight, const gpu_tensor *weight_scale,
                             const gpu_tensor *bias)
{
    int last = input->rank - 1;
    gpu_tensor left = scratch_like(call, GPU_I8, input);
    gpu_tensor scale = op_scratch(call, compute_dtype(input->dtype), last, input->shape);
    scale = view_insert(&scale, last, 1);
    GPU_TRY(quantize_dynamically(call, &left, &scale, input));
    gpu_tensor sums =
        scratch_like(call, input->shape[last] > DEEPEST_I8_SUM ? GPU_I64 : GPU_I32, out);
    GPU_TRY(multiply(call, &sums, &left, weight));
    return run_map(call, &(op_job){.body = "y = REAL(sum) * of_column * of_row + bias;",
                                   .operands = {OUT(y, out), IN(sum, &sums), IN(of_row, &scale),
                                                IN(of_column, weight_scale), IN(bias, bias)}});
}

gpu_status gpu_quantized_linear(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                const gpu_tensor *weight, const gpu_tensor *weight_scale,
                                const gpu_tensor *bias)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS), READS(weight, TYPE(GPU_I8)),
                     READS(weight_scale, scale_types_of(input)),
                     READS(bias, scale_types_of(input) | MAY_BE_NULL),
                     WRITES(out, type_of(input))));
    GPU_TRY(expect_rank(&call, input, 1, GPU_MAX_RANK));
    GPU_TRY(expect_rank(&call, weight, 2, 2));
    gpu_tensor result = *input;
    int64_t channels = result.shape[input->rank - 1] = weight->shape[0];
    GPU_TRY(EXPECT_SHAPE(&call, weight, channels, input->shape[input->rank - 1]));
    GPU_TRY(EXPECT_SHAPE(&call, weight_scale, channels));
    GPU_TRY(EXPECT_SHAPE(&call, bias, channels));
    GPU_TRY(expect_like(&call, out, &result));
    if (tensor_count(out) == 0)
        return GPU_OK;
    return OP_RUN(&call, run_linear(&call, out, input, weight, weight_scale, bias));
}
