/* The checks and the reductions of all losses. */
#include "ops/loss/pass.h"

#define BODY_BYTES 512

gpu_status loss_begin(loss_pass *pass, const gpu_loss_params *params, const op_argument *inputs)
{
    op_argument arguments[MAX_OP_ARGUMENTS + 1] = {{0}}, *next = arguments;
    op_rule type = type_of(inputs[0].tensor);
    for (const op_argument *each = inputs; each->name; each++)
        *next++ = *each;
    *next++ = pass->is_backward ? (op_argument){"grad_output", pass->result, type}
                                : (op_argument){"out", pass->result, type | WRITTEN};
    for (int i = 0; i < MAX_GRADIENTS && pass->gradients[i].name; i++, next++) {
        *next = pass->gradients[i];
        next->rule |= inputs[i].rule & INTEGERS ? type : type_of(inputs[i].tensor);
    }
    op_call *call = &pass->call;
    GPU_TRY(op_begin(call, pass->stream, pass->function, arguments));
    for (int i = 0; i < MAX_GRADIENTS && pass->gradients[i].name; i++)
        GPU_TRY(expect_like(call, pass->gradients[i].tensor, inputs[i].tensor));

    GPU_TRY(READ_SIZED(gpu_loss_params, &pass->options, params));
    unsigned reduction = pass->options.reduction;
    if (reduction > (pass->has_batchmean ? GPU_LOSS_BATCHMEAN : GPU_LOSS_NONE))
        return op_refuse(call, "reduction is %d; it must be GPU_LOSS_MEAN, _SUM%s", (int)reduction,
                         pass->has_batchmean ? ", _NONE or _BATCHMEAN" : " or _NONE");
    return GPU_OK;
}

gpu_status expect_one_per_row(const loss_pass *pass, const gpu_tensor *tensor,
                              const gpu_tensor *model, int axis)
{
    return expect_like(&pass->call, tensor, VIEW(view_remove(model, axis)));
}

gpu_status expect_result(const loss_pass *pass, const gpu_tensor *space, int folded_axis)
{
    if (pass->options.reduction != GPU_LOSS_NONE)
        return expect_shape(&pass->call, pass->result, 0, space->shape);
    return folded_axis == NO_AXIS ? expect_like(&pass->call, pass->result, space)
                                  : expect_one_per_row(pass, pass->result, space, folded_axis);
}

gpu_tensor rows_of(const op_job *job)
{
    gpu_tensor rows = *job->space;
    for (int axis = 0; axis < rows.rank; axis++)
        rows.shape[axis] = job->folded >> axis & 1 ? 1 : rows.shape[axis];
    return rows;
}

static gpu_tensor unreduced_result(const loss_pass *pass, const loss_terms *terms)
{
    return view_unreduced(pass->result, terms->job.space->rank, terms->dropped);
}

/* What the sum of the terms is divided by, unless they have shares. */
static double divisor_of(const loss_pass *pass, const loss_terms *terms)
{
    const gpu_tensor *space = terms->job.space;
    switch (pass->options.reduction) {
    case GPU_LOSS_MEAN:
        return (double)tensor_count(space);
    case GPU_LOSS_BATCHMEAN:
        return (double)view_length(pass->call.arguments[0].tensor, 0);
    default:
        return 1;
    }
}

static bool is_weighted_mean(const loss_pass *pass, const loss_terms *terms)
{
    return terms->share && pass->options.reduction == GPU_LOSS_MEAN;
}

static gpu_status fold_everything(loss_pass *pass, op_job *job, const char *body)
{
    job->body = body;
    job->folded = every_axis(job->space);
    job->folds = 1;
    return run_rows(&pass->call, job);
}

gpu_status reduce_terms(loss_pass *pass, const loss_terms *terms)
{
    op_job job = terms->job;
    char body[BODY_BYTES];
    if (pass->options.reduction == GPU_LOSS_NONE) {
        gpu_tensor each = unreduced_result(pass, terms);
        job_add(&job, (job_operand)OUT(y, &each));
        snprintf(body, sizeof body, "y = %s;", terms->term);
        job.body = body;
        return run_map(&pass->call, &job);
    }
    job_add(&job, (job_operand)ROW_OUT(y, pass->result));
    if (is_weighted_mean(pass, terms)) {
        snprintf(body, sizeof body, "SUMS(total, %s, divisor, %s) y = div_exact(total, divisor);",
                 terms->term, terms->share);
    } else {
        job_add_scalar(&job, (job_scalar)REAL_SCALAR(divisor, divisor_of(pass, terms)));
        snprintf(body, sizeof body, "SUM(total, %s) y = div_exact(total, divisor);", terms->term);
    }
    return fold_everything(pass, &job, body);
}

gpu_status find_term_gradient(loss_pass *pass, const loss_terms *terms, term_gradient *gradient)
{
    if (!is_weighted_mean(pass, terms)) {
        *gradient =
            (term_gradient){unreduced_result(pass, terms), 1 / MAX(divisor_of(pass, terms), 1)};
        return GPU_OK;
    }
    *gradient = (term_gradient){
        scratch_like(&pass->call, compute_dtype(pass->result->dtype), pass->result), 1};
    op_job job = terms->job;
    job_add(&job, (job_operand)ROW_IN(dy, pass->result));
    job_add(&job, (job_operand)ROW_OUT(y, &gradient->dy));
    char body[BODY_BYTES];
    snprintf(body, sizeof body, "SUM(divisor, %s) y = div_exact(dy, divisor);", terms->share);
    return fold_everything(pass, &job, body);
}

static gpu_status run_directed(loss_pass *pass, const op_job *job)
{
    char defines[96];
    snprintf(defines, sizeof defines, "BACKWARD=%d %s", pass->is_backward,
             job->defines ? job->defines : "");
    op_job directed = *job;
    directed.defines = defines;
    return run_rows(&pass->call, &directed);
}

gpu_status run_row_gradients(loss_pass *pass, const op_job *job, const loss_terms *terms)
{
    term_gradient gradient;
    GPU_TRY(find_term_gradient(pass, terms, &gradient));
    op_job rows = *job;
    job_add(&rows, (job_operand)ROW_IN(dy, &gradient.dy));
    job_add_scalar(&rows, (job_scalar)REAL_SCALAR(factor, gradient.factor));
    return run_directed(pass, &rows);
}

gpu_status run_row_loss(loss_pass *pass, const op_job *job)
{
    gpu_tensor losses = rows_of(job);
    loss_terms terms = {
        {.operands = {IN(loss, &losses)}, .space = &losses}, "loss", .dropped = job->folded};
    if (pass->is_backward)
        return run_row_gradients(pass, job, &terms);

    bool is_reduced = pass->options.reduction != GPU_LOSS_NONE;
    losses = is_reduced ? scratch_like(&pass->call, compute_dtype(pass->result->dtype), &losses)
                        : unreduced_result(pass, &terms);
    op_job rows = *job;
    job_add(&rows, (job_operand)ROW_OUT(loss, &losses));
    GPU_TRY(run_directed(pass, &rows));
    return is_reduced ? reduce_terms(pass, &terms) : GPU_OK;
}
