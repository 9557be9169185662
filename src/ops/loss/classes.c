/* nll_loss and cross_entropy. A pass over the rows finds what normalises them, and a second job,
 * fused with the reduction, picks each label's score. Going backward the rows are normalised again,
 * which costs no trip through memory where they fit registers. */
#include "ops/loss/pass.h"

#include <inttypes.h>

extern const char class_losses_text[];

typedef struct class_loss {
    const gpu_tensor *input;
    const gpu_tensor *labels, *probabilities; /* The target is one of these. */
    const gpu_tensor *weight;
    bool normalises;
    int axis;
    int64_t ignored;
} class_loss;

/* With what every kernel of class_losses.glsl sees. */
static op_job job_of(const loss_pass *pass, const class_loss *loss)
{
    int64_t classes = loss->input->shape[loss->axis];
    double smoothing = pass->options.label_smoothing;
    return (op_job){.sources = {class_losses_text},
                    .scalars = {I64_SCALAR(ignored, loss->ignored), I64_SCALAR(classes, classes),
                                REAL_SCALAR(kept, 1 - smoothing),
                                REAL_SCALAR(smoothing, smoothing / (double)MAX(classes, 1))},
                    .space = loss->input,
                    .folded = 1u << loss->axis};
}

/* Whether every class has a share in the loss, and not the label's alone. */
static bool is_soft(const loss_pass *pass, const class_loss *loss)
{
    return loss->probabilities || pass->options.label_smoothing > 0;
}

static gpu_status finish_backward(loss_pass *pass, const class_loss *loss, op_job *rows,
                                  const loss_terms *terms, const gpu_tensor *labels)
{
    static const char *const kernels[] = {"nll_loss_backward", "cross_entropy_backward",
                                          "soft_cross_entropy_backward"};
    gpu_tensor positions = view_positions(loss->input, rows->folded);
    job_add(rows, (job_operand)OUT(dx, pass->gradients[0].tensor));
    job_add(rows, (job_operand)OUT(dt, pass->gradients[1].tensor));
    job_add(rows, (job_operand)POSITION(c, &positions));
    job_add(rows, (job_operand)ROW_IN(label, labels));
    job_add(rows, (job_operand)TABLE(by_class, loss->weight));
    rows->folds = loss->normalises + is_soft(pass, loss);
    rows->kernel = kernels[rows->folds];
    rows->reports_indices = labels != NULL;
    return run_row_gradients(pass, rows, terms);
}

static gpu_status finish_forward(loss_pass *pass, const class_loss *loss, op_job *rows,
                                 loss_terms *terms)
{
    bool soft = is_soft(pass, loss), keeps_rows = loss->labels && loss->normalises;
    const gpu_tensor *samples = terms->job.space;
    gpu_dtype real = compute_dtype(loss->input->dtype);
    const gpu_tensor *top = VIEW_IF(keeps_rows, scratch_like(&pass->call, real, samples));
    const gpu_tensor *excess = VIEW_IF(keeps_rows, scratch_like(&pass->call, real, samples));
    const gpu_tensor *smoothed =
        VIEW_IF(keeps_rows && soft, scratch_like(&pass->call, real, samples));
    job_add(rows, (job_operand)ROW_OUT(top, top));
    job_add(rows, (job_operand)ROW_OUT(excess, excess));
    rows->folds = 1 + soft;
    rows->kernel = soft ? "soft_cross_entropy" : "cross_entropy";
    if (!loss->labels)
        return run_row_loss(pass, rows);

    job_add(rows, (job_operand)ROW_OUT(loss, smoothed));
    if (keeps_rows)
        GPU_TRY(run_rows(&pass->call, rows));
    job_add(&terms->job, (job_operand)IN(top, top));
    job_add(&terms->job, (job_operand)IN(excess, excess));
    job_add(&terms->job, (job_operand)IN(smoothed, smoothed));
    job_add(&terms->job, (job_operand)IN(x, loss->input, .picked_by = "label", .axis = loss->axis,
                                         .quiet = true));
    return reduce_terms(pass, terms);
}

static gpu_status run_classes(loss_pass *pass, const class_loss *loss)
{
    int rank = loss->input->rank, axis = loss->axis;
    const gpu_tensor *labels = VIEW_IF(loss->labels, view_insert(loss->labels, axis, 1));
    const gpu_tensor *weight = VIEW_IF(loss->weight, view_along(loss->weight, rank, axis));
    op_job rows = job_of(pass, loss);
    gpu_tensor samples = rows_of(&rows);

    loss_terms terms = {rows, "COUNTS ? kept * w * ((top - x) + excess) + smoothed : ZERO",
                        labels ? "COUNTS ? w : ZERO" : NULL, rows.folded};
    terms.job.space = &samples;
    terms.job.reports_indices = true;
    job_add(&terms.job, (job_operand)IN(label, labels));
    job_add(&terms.job, (job_operand)IN(w, weight, .otherwise = "1", .picked_by = "label",
                                        .axis = axis, .quiet = true));

    job_add(&rows, (job_operand)IN(x, loss->normalises ? loss->input : NULL));
    job_add(&rows, (job_operand)IN(t, loss->probabilities));
    job_add(&rows, (job_operand)IN(w, is_soft(pass, loss) ? weight : NULL, .otherwise = "1"));
    return pass->is_backward ? finish_backward(pass, loss, &rows, &terms, labels)
                             : finish_forward(pass, loss, &rows, &terms);
}

static gpu_status classify(loss_pass *pass, PARAMS, bool normalises, TENSOR(input), TENSOR(target),
                           TENSOR(weight), int64_t ignored)
{
    op_call *call = &pass->call;
    GPU_TRY(LOSS_BEGIN(pass, params, READS(input, FLOATS),
                       READS(target, INTEGERS | (normalises ? type_of(input) : 0)),
                       READS(weight, type_of(input) | MAY_BE_NULL)));
    GPU_TRY(expect_rank(call, input, 1, GPU_MAX_RANK));
    bool has_labels = target->dtype != input->dtype;
    const class_loss loss = {.input = input,
                             .labels = has_labels ? target : NULL,
                             .probabilities = has_labels ? NULL : target,
                             .weight = weight,
                             .normalises = normalises,
                             .axis = input->rank > 1,
                             .ignored = ignored};
    GPU_TRY(has_labels ? expect_one_per_row(pass, target, input, loss.axis)
                       : expect_like(call, target, input));
    GPU_TRY(EXPECT_SHAPE(call, weight, input->shape[loss.axis]));
    GPU_TRY(expect_result(pass, input, loss.axis));

    double smoothing = pass->options.label_smoothing;
    if (!(smoothing >= 0 && smoothing <= 1))
        return op_refuse(call, "label_smoothing is %g; it must be from 0 to 1", smoothing);
    if (!has_labels && ignored >= 0)
        return op_refuse(call, "ignore_index is %" PRId64 ", but target holds probabilities",
                         ignored);
    if (has_labels && pass->gradients[1].tensor)
        return op_refuse(call, "grad_target is given, but target holds %s indices",
                         gpu_dtype_name(target->dtype));
    return OP_RUN(call, run_classes(pass, &loss));
}

LOSS(nll_loss, 1, (input),
     (TENSOR(input), TENSOR(target), TENSOR(weight), int64_t ignore_index, REDUCTION),
     classify(pass, OPTIONS(.reduction = reduction), false, input, target, weight, ignore_index))

LOSS(cross_entropy, 2, (input, target),
     (TENSOR(input), TENSOR(target), TENSOR(weight), int64_t ignore_index, PARAMS),
     classify(pass, params, true, input, target, weight, ignore_index))
