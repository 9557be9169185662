/* Flash attention: readying the operands for its passes, and joining their parts. */
#include "ops/attention/flash_pass.h"

#include "gemm/problem.h"

#include <tandem/ops/attention.h>

#include <inttypes.h>

/* Heads that share their keys are one tile's rows, if they have no more than this between them. */
#define MOST_STACKED_ROWS 128

extern const char attention_text[];

static int64_t padded_width(const gpu_tensor *tensor)
{
    return (int64_t)round_up((uint64_t)MAX(tensor->shape[WIDTH_AXIS], 1),
                             PACK_BYTES / gpu_dtype_size(tensor->dtype));
}

/* Dense scratch with the tensor's values, and zeros up to the end of each row's last chunk. */
static gpu_status copy_padded(op_call *call, const gpu_tensor *tensor, gpu_tensor *copy)
{
    const int64_t *shape = tensor->shape;
    int64_t width = shape[WIDTH_AXIS], padded = padded_width(tensor);
    *copy = SCRATCH(call, tensor->dtype, shape[0], shape[1], shape[2], padded);
    GPU_TRY(zero_tensor(call, VIEW(view_slice(copy, WIDTH_AXIS, width, padded - width, 1))));
    return copy_tensor(call, VIEW(view_slice(copy, WIDTH_AXIS, 0, width, 1)), tensor);
}

static gpu_status in_chunks(op_call *call, const gpu_tensor *tensor, gpu_tensor *ready)
{
    *ready = *tensor;
    return lies_in_packs(tensor) && tensor->shape[WIDTH_AXIS] ? GPU_OK
                                                              : copy_padded(call, tensor, ready);
}

/* Scratch for a pass's sums; and in `parts` the same as [B, heads, parts, own rows, columns]. */
static gpu_tensor take_sums(op_call *call, const flash_pass *pass, gpu_tensor *parts)
{
    const gpu_tensor *own = pass->own[0];
    int64_t rows = own->shape[ROW_AXIS], columns = pass->result_columns;
    gpu_tensor sums = SCRATCH(call, compute_dtype(own->dtype), own->shape[BATCH_AXIS], pass->heads,
                              pass->parts * rows, (int64_t)round_up((uint64_t)MAX(columns, 1), 4));
    *parts = view_split(VIEW(view_slice(&sums, WIDTH_AXIS, 0, columns, 1)), ROW_AXIS, rows);
    return sums;
}

/* Views [B, Hk, parts, stacked * Lq, ...] as [B, Hk, stacked, parts, Lq, ...]; `rows` is Lq. */
static gpu_tensor unstack(const gpu_tensor *parts, int64_t rows)
{
    return view_move(VIEW(view_split(parts, 3, rows)), 3, 2);
}

static gpu_tensor beside_parts(const gpu_tensor *whole, int64_t stacked)
{
    return view_insert(VIEW(view_split(whole, HEAD_AXIS, stacked)), 3, 1);
}

static gpu_status join_parts(op_call *call, const gpu_tensor *out, const gpu_tensor *logsumexp,
                             const gpu_tensor *parts, const gpu_tensor *logs, int64_t stacked)
{
    int64_t rows = out->shape[ROW_AXIS];
    gpu_tensor of_parts = unstack(logs, rows);
    if (parts)
        GPU_TRY(run_rows(call,
                         &(op_job){.sources = {attention_text},
                                   .kernel = "join_outputs",
                                   .operands = {IN(x, VIEW(unstack(parts, rows))),
                                                IN(log_weight, VIEW(view_insert(&of_parts, 5, 1))),
                                                ROW_OUT(y, VIEW(beside_parts(out, stacked)))},
                                   .folded = 1u << 3,
                                   .folds = 2}));
    if (!logsumexp)
        return GPU_OK;
    return run_rows(call,
                    &(op_job){.sources = {attention_text},
                              .kernel = "join_logs",
                              .operands = {IN(x, &of_parts),
                                           ROW_OUT(y, VIEW(beside_parts(logsumexp, stacked)))},
                              .folded = 1u << 3,
                              .folds = 1});
}

/* Gives the queries as [B, H / stacked, stacked * Lq, Dk]. */
static gpu_status stack_queries(op_call *call, const gpu_tensor *query, int64_t stacked,
                                gpu_tensor *ready)
{
    int64_t rows = query->shape[ROW_AXIS];
    gpu_tensor even = *query;
    if (rows == 1)
        even.strides[ROW_AXIS] = even.strides[HEAD_AXIS];
    if (stacked > 1 && even.strides[HEAD_AXIS] != rows * even.strides[ROW_AXIS])
        GPU_TRY(copy_padded(call, query, &even));
    even = view_slice(&even, HEAD_AXIS, 0, even.shape[HEAD_AXIS] / stacked, stacked);
    even.shape[ROW_AXIS] *= stacked;
    return in_chunks(call, &even, ready);
}

/* The inputs of a call: query, key, value and the output's gradient. */
enum {
    QUERY,
    KEY,
    VALUE,
    GRAD_OUTPUT
};

static gpu_status run_forward(op_call *call, const gpu_tensor *out, const gpu_tensor *logsumexp,
                              const gpu_tensor *const inputs[3], flash_pass pass)
{
    int64_t rows = out->shape[ROW_AXIS], stacked = heads_per_key(inputs[QUERY], inputs[KEY]);
    /* Stacking is for speed, and takes a copy of the queries and the sums of a part. */
    uint64_t stacked_rows = MOST_STACKED_ROWS * (uint64_t)view_count(inputs[KEY], 3);
    if (pass.is_causal || stacked < 2 || rows > MOST_STACKED_ROWS / stacked ||
        stacked_rows > workspace_left(call, pass.preference) / (3 * MOST_ROW_BYTES))
        stacked = 1;
    gpu_tensor ready[3];
    GPU_TRY(stack_queries(call, inputs[QUERY], stacked, &ready[QUERY]));
    GPU_TRY(in_chunks(call, inputs[KEY], &ready[KEY]));
    GPU_TRY(in_chunks(call, inputs[VALUE], &ready[VALUE]));
    pass.own[0] = &ready[QUERY];
    pass.other[0] = &ready[KEY];
    pass.other[1] = &ready[VALUE];
    pass.heads = ready[QUERY].shape[HEAD_AXIS];
    pass.result_columns = out->shape[WIDTH_AXIS];
    GPU_TRY(choose_flash_pass(call, &pass));

    bool as_sums = pass.parts > 1 || stacked > 1;
    gpu_tensor parts, logs, result = as_sums ? take_sums(call, &pass, &parts) : *out;
    if (as_sums || logsumexp)
        logs = SCRATCH(call, compute_dtype(out->dtype), out->shape[BATCH_AXIS], pass.heads,
                       pass.parts, stacked * rows);
    GPU_TRY(launch_flash_pass(call, &pass, &result, as_sums, as_sums || logsumexp ? &logs : NULL));
    if (as_sums || logsumexp)
        GPU_TRY(join_parts(call, out, logsumexp, as_sums ? &parts : NULL, &logs, stacked));
    return expect_within_workspace(call, pass.preference);
}

static gpu_status check_flash(const op_call *call, const gpu_tensor *const inputs[3],
                              const gpu_tensor *output, const gpu_tensor *logsumexp)
{
    gpu_tensor model;
    GPU_TRY(check_heads(call, inputs[QUERY], inputs[KEY], inputs[VALUE], &model));
    GPU_TRY(expect_like(call, output, &model));
    GPU_TRY(expect_shape(call, logsumexp, 3, model.shape));
    int64_t widest = MAX(inputs[KEY]->shape[WIDTH_AXIS], model.shape[WIDTH_AXIS]);
    if (widest > MAX_FLASH_WIDTH)
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "a head has %" PRId64 " values, and the most is %d; sdpa takes any number",
                       widest, MAX_FLASH_WIDTH);
    return GPU_OK;
}

gpu_status gpu_flash_sdpa(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *logsumexp,
                          const gpu_tensor *query, const gpu_tensor *key, const gpu_tensor *value,
                          double scale, bool is_causal, const gemm_preference *preference)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(query, FLOATS), READS(key, type_of(query)),
                     READS(value, type_of(query)), WRITES(out, type_of(query)),
                     WRITES(logsumexp, compute_type_of(query) | MAY_BE_NULL)));
    const gpu_tensor *const inputs[] = {query, key, value};
    gemm_preference preferred;
    GPU_TRY(check_flash(&call, inputs, out, logsumexp));
    GPU_TRY(read_preference(preference, &preferred));
    if (view_count(out, 7) == 0)
        return GPU_OK;
    const flash_pass pass = {.is_causal = is_causal, .scale = scale, .preference = &preferred};
    return OP_RUN(&call, run_forward(&call, out, logsumexp, inputs, pass));
}

/* One gradient, which is the sum of the pass's parts and of the heads that share it. */
static gpu_status run_gradient(op_call *call, flash_pass *pass, const gpu_tensor *gradient,
                               const gpu_tensor *statistics)
{
    pass->result_columns = gradient->shape[WIDTH_AXIS];
    GPU_TRY(choose_flash_pass(call, pass));
    int64_t sharing = pass->heads / gradient->shape[HEAD_AXIS];
    if (pass->parts == 1 && sharing == 1)
        return launch_flash_pass(call, pass, gradient, false, statistics);
    uint64_t used = call->scratch_used;
    gpu_tensor parts, sums = take_sums(call, pass, &parts);
    GPU_TRY(launch_flash_pass(call, pass, &sums, true, statistics));
    parts = view_split(&parts, HEAD_AXIS, sharing);
    gpu_status status =
        run_summed(call, &(op_job){.operands = {IN(x, &parts)}, .space = &parts},
                   &(summed_output){VIEW(view_unreduced(gradient, 6, 1u << 2 | 1u << 3)), "x"}, 1);
    call->scratch_used = used;
    return status;
}

static gpu_status find_statistics(op_call *call, const gpu_tensor *grad_output,
                                  const gpu_tensor *output, const gpu_tensor *logsumexp,
                                  gpu_tensor *statistics)
{
    const int64_t *shape = output->shape;
    *statistics =
        SCRATCH(call, logsumexp->dtype, shape[0], shape[1],
                (int64_t)round_up((uint64_t)shape[2], MAX_FLASH_ROWS) + MAX_FLASH_ROWS, 2);
    gpu_tensor pairs = view_slice(statistics, ROW_AXIS, 0, shape[ROW_AXIS], 1);
    return run_rows(
        call, &(op_job){.sources = {attention_text},
                        .kernel = "flash_statistics",
                        .operands = {IN(dy, grad_output), IN(y, output),
                                     ROW_IN(logsumexp, VIEW(view_insert(logsumexp, WIDTH_AXIS, 1))),
                                     ROW_OUT(shift, VIEW(view_slice(&pairs, WIDTH_AXIS, 0, 1, 1))),
                                     ROW_OUT(delta, VIEW(view_slice(&pairs, WIDTH_AXIS, 1, 1, 1)))},
                        .folded = 1u << WIDTH_AXIS,
                        .folds = 1});
}

static gpu_status run_backward(op_call *call, const gpu_tensor *const gradients[3],
                               const gpu_tensor *const inputs[4], const gpu_tensor *output,
                               const gpu_tensor *logsumexp, const flash_pass *common)
{
    /* By gradient: own0, own1, other0 and other1. */
    static const int roles[3][4] = {{QUERY, GRAD_OUTPUT, KEY, VALUE},
                                    {KEY, VALUE, QUERY, GRAD_OUTPUT},
                                    {KEY, -1, QUERY, GRAD_OUTPUT}};
    gpu_tensor statistics, ready[4];
    GPU_TRY(find_statistics(call, inputs[GRAD_OUTPUT], output, logsumexp, &statistics));
    for (int i = 0; i < 4; i++)
        GPU_TRY(in_chunks(call, inputs[i], &ready[i]));
    for (int i = 0; i < 3; i++) {
        if (!gradients[i] || tensor_count(gradients[i]) == 0)
            continue;
        flash_pass pass = *common;
        pass.owns_keys = i != QUERY;
        for (int j = 0; j < 2; j++) {
            pass.own[j] = roles[i][j] < 0 ? NULL : &ready[roles[i][j]];
            pass.other[j] = &ready[roles[i][2 + j]];
        }
        GPU_TRY(pass.heads ? run_gradient(call, &pass, gradients[i], &statistics)
                           : zero_tensor(call, gradients[i]));
    }
    return expect_within_workspace(call, common->preference);
}

gpu_status gpu_flash_sdpa_backward(gpu_stream *stream, const gpu_tensor *grad_query,
                                   const gpu_tensor *grad_key, const gpu_tensor *grad_value,
                                   const gpu_tensor *grad_output, const gpu_tensor *query,
                                   const gpu_tensor *key, const gpu_tensor *value,
                                   const gpu_tensor *output, const gpu_tensor *logsumexp,
                                   double scale, bool is_causal, const gemm_preference *preference)
{
    op_call call;
    op_rule type = type_of(query);
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(query, FLOATS), READS(key, type),
                     READS(value, type), READS(output, type), READS(grad_output, type),
                     READS(logsumexp, compute_type_of(query)),
                     WRITES(grad_query, type | MAY_BE_NULL), WRITES(grad_key, type | MAY_BE_NULL),
                     WRITES(grad_value, type | MAY_BE_NULL)));
    const gpu_tensor *const inputs[] = {query, key, value, grad_output};
    const gpu_tensor *const gradients[] = {grad_query, grad_key, grad_value};
    gemm_preference preferred;
    GPU_TRY(check_flash(&call, inputs, output, logsumexp));
    GPU_TRY(expect_like(&call, grad_output, output));
    GPU_TRY(check_gradients(&call, gradients, inputs));
    GPU_TRY(read_preference(preference, &preferred));
    const flash_pass common = {.is_backward = true,
                               .is_causal = is_causal,
                               .scale = scale,
                               .heads = query->shape[HEAD_AXIS],
                               .preference = &preferred};
    return OP_RUN(&call, run_backward(&call, gradients, inputs, output, logsumexp, &common));
}
