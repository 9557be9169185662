/* Attention by way of its matrix of scores: two products and a softmax. */
#include "gemm/problem.h"
#include "ops/attention/heads.h"

#include <tandem/ops/attention.h>

extern const char attention_text[];

/* The products see [B, Hk, H / Hk, rows, columns], in which keys and values broadcast. */
static gpu_tensor by_key_head(const gpu_tensor *tensor, const gpu_tensor *key)
{
    gpu_tensor view = view_split(tensor, HEAD_AXIS, heads_per_key(tensor, key));
    view.shape[HEAD_AXIS] = key->shape[HEAD_AXIS];
    return view;
}

static gpu_tensor transposed(const gpu_tensor *tensor)
{
    return view_move(tensor, ROW_AXIS, WIDTH_AXIS);
}

typedef struct attention {
    op_call *call;
    const gpu_tensor *query, *key, *value;
    double scale;
    gemm_preference preference;
    gpu_tensor scores_model;
} attention;

static gpu_status product(const attention *job, const gpu_tensor *d, const gpu_tensor *a,
                          const gpu_tensor *b, double alpha)
{
    const gpu_tensor *key = job->key;
    const gemm_views views = {VIEW(by_key_head(d, key)), VIEW(by_key_head(a, key)),
                              VIEW(by_key_head(b, key)), .alpha = alpha};
    gemm_preference within = job->preference;
    GPU_TRY(expect_within_workspace(job->call, &within));
    within.max_workspace_bytes = workspace_left(job->call, &within);
    return multiply_views(job->call, &views, &within);
}

/* Scratch in the shape of the scores, whose rows start on multiples of 16 bytes. */
static gpu_tensor take_scores(const attention *job, gpu_dtype dtype)
{
    const int64_t *shape = job->scores_model.shape;
    gpu_tensor padded = SCRATCH(job->call, dtype, shape[0], shape[1], shape[2],
                                (int64_t)round_up((uint64_t)shape[3], 8));
    return view_slice(&padded, WIDTH_AXIS, 0, shape[3], 1);
}

static gpu_status run_forward(const attention *job, const gpu_tensor *out,
                              const gpu_tensor *probabilities, const gpu_tensor *mask,
                              bool is_causal)
{
    gpu_tensor scores = take_scores(job, compute_dtype(out->dtype));
    gpu_tensor weights = probabilities ? *probabilities : take_scores(job, out->dtype);
    bool is_flags = mask && mask->dtype == GPU_BOOL;
    op_job softmax = {.sources = {attention_text},
                      .kernel = "masked_softmax",
                      .defines = is_causal ? "IS_CAUSAL=1" : "IS_CAUSAL=0",
                      .operands = {OUT(y, &weights), IN(x, &scores),
                                   IN(added, is_flags ? NULL : mask),
                                   IN(kept, is_flags ? mask : NULL)},
                      .scalars = {REAL_SCALAR(scale, job->scale)},
                      .folded = 1u << WIDTH_AXIS,
                      .folds = 1};
    const gpu_tensor places[] = {view_positions(&scores, 1u << ROW_AXIS),
                                 view_positions(&scores, 1u << WIDTH_AXIS)};
    if (is_causal) {
        job_add(&softmax, (job_operand)ROW_POSITION(query_at, &places[0]));
        job_add(&softmax, (job_operand)POSITION(key_at, &places[1]));
    }
    GPU_TRY(product(job, &scores, job->query, VIEW(transposed(job->key)), 1));
    GPU_TRY(run_rows(job->call, &softmax));
    return product(job, out, &weights, job->value, 1);
}

static gpu_status check_attention(attention *job, const gpu_tensor *output,
                                  const gpu_tensor *probabilities, const gpu_tensor *mask,
                                  const gemm_preference *preference)
{
    gpu_tensor *model = &job->scores_model;
    GPU_TRY(check_heads(job->call, job->query, job->key, job->value, model));
    GPU_TRY(expect_like(job->call, output, model));
    model->shape[WIDTH_AXIS] = job->key->shape[ROW_AXIS];
    GPU_TRY(expect_like(job->call, probabilities, model));
    GPU_TRY(expect_broadcast(job->call, mask, model));
    uint64_t size = 16;
    for (int axis = 0; axis < model->rank; axis++)
        if (!multiply_within_int64(&size, (uint64_t)model->shape[axis] + 8 * (axis == WIDTH_AXIS)))
            return op_refuse(job->call, "the scores of query and key would overflow a size");
    return read_preference(preference, &job->preference);
}

gpu_status gpu_sdpa(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *probabilities,
                    const gpu_tensor *query, const gpu_tensor *key, const gpu_tensor *value,
                    const gpu_tensor *attn_mask, double scale, bool is_causal,
                    const gemm_preference *preference)
{
    op_call call;
    op_rule type = type_of(query);
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(query, FLOATS), READS(key, type),
                     READS(value, type),
                     READS(attn_mask, type | compute_type_of(query) | BOOLEANS | MAY_BE_NULL),
                     WRITES(out, type), WRITES(probabilities, type | MAY_BE_NULL)));
    attention job = {&call, query, key, value, scale};
    GPU_TRY(check_attention(&job, out, probabilities, attn_mask, preference));
    return OP_RUN(&call, run_forward(&job, out, probabilities, attn_mask, is_causal));
}

/* gradient = alpha * weights' * rows, summed over the heads that share it. */
static gpu_status gather_gradient(const attention *job, const gpu_tensor *gradient,
                                  const gpu_tensor *weights, const gpu_tensor *rows, double alpha)
{
    op_call *call = job->call;
    int64_t heads = rows->shape[HEAD_AXIS];
    if (!gradient)
        return GPU_OK;
    if (heads == gradient->shape[HEAD_AXIS])
        return product(job, gradient, VIEW(transposed(weights)), rows, alpha);
    const int64_t *shape = gradient->shape;
    uint64_t used = call->scratch_used;
    gpu_tensor each =
        SCRATCH(call, compute_dtype(rows->dtype), shape[0], heads, shape[2], shape[3]);
    GPU_TRY(product(job, &each, VIEW(transposed(weights)), rows, alpha));
    each = by_key_head(&each, job->key);
    gpu_status status = run_summed(call, &(op_job){.operands = {IN(x, &each)}, .space = &each},
                                   &(summed_output){VIEW(by_key_head(gradient, job->key)), "x"}, 1);
    call->scratch_used = used;
    return status;
}

static gpu_status run_backward(const attention *job, const gpu_tensor *const gradients[3],
                               const gpu_tensor *grad_mask, const gpu_tensor *grad_output,
                               const gpu_tensor *probabilities)
{
    op_call *call = job->call;
    GPU_TRY(gather_gradient(job, gradients[2], probabilities, grad_output, 1));
    if (!gradients[0] && !gradients[1] && !grad_mask)
        return GPU_OK;
    gpu_tensor slopes = take_scores(job, compute_dtype(grad_output->dtype));
    gpu_tensor of_scores = take_scores(job, grad_output->dtype);
    GPU_TRY(product(job, &slopes, grad_output, VIEW(transposed(job->value)), 1));
    GPU_TRY(run_rows(
        call, &(op_job){.body = "SUM(along, dy * y) EACH(dx = y * (dy - along);)",
                        .operands = {OUT(dx, &of_scores), IN(dy, &slopes), IN(y, probabilities)},
                        .folded = 1u << WIDTH_AXIS,
                        .folds = 1}));
    GPU_TRY(run_summed(call, &(op_job){.operands = {IN(x, &of_scores)}, .space = &of_scores},
                       &(summed_output){grad_mask, "x"}, 1));
    if (gradients[0])
        GPU_TRY(product(job, gradients[0], &of_scores, job->key, job->scale));
    return gather_gradient(job, gradients[1], &of_scores, job->query, job->scale);
}

gpu_status gpu_sdpa_backward(gpu_stream *stream, const gpu_tensor *grad_query,
                             const gpu_tensor *grad_key, const gpu_tensor *grad_value,
                             const gpu_tensor *grad_mask, const gpu_tensor *grad_output,
                             const gpu_tensor *query, const gpu_tensor *key,
                             const gpu_tensor *value, const gpu_tensor *probabilities, double scale,
                             const gemm_preference *preference)
{
    op_call call;
    op_rule type = type_of(query);
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(query, FLOATS), READS(key, type),
                     READS(value, type), READS(probabilities, type), READS(grad_output, type),
                     WRITES(grad_query, type | MAY_BE_NULL), WRITES(grad_key, type | MAY_BE_NULL),
                     WRITES(grad_value, type | MAY_BE_NULL),
                     WRITES(grad_mask, type | compute_type_of(query) | MAY_BE_NULL)));
    attention job = {&call, query, key, value, scale};
    const gpu_tensor *const gradients[] = {grad_query, grad_key, grad_value};
    GPU_TRY(check_attention(&job, grad_output, probabilities, grad_mask, preference));
    GPU_TRY(check_gradients(&call, gradients, (const gpu_tensor *const[]){query, key, value}));
    return OP_RUN(&call, run_backward(&job, gradients, grad_mask, grad_output, probabilities));
}
