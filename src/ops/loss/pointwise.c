/* The losses of each element, as one table of formulas. Each is fused with its reduction. */
#include "ops/loss/pass.h"

#define FORMULA_BYTES 192
#define MAX_INPUTS 4

extern const char hinges_text[], pointwise_losses_text[];

/* How an input's shape relates to those before it. */
#define WIDENS TYPE(56) /* They may broadcast to it. */
#define FITS TYPE(57)   /* It may broadcast to them. */

#define FIRST(tensor) READS(tensor, FLOATS)
#define ALIKE(tensor) READS(tensor, 0)
#define BROADCAST(tensor) READS(tensor, WIDENS | FITS)
#define STATISTIC(tensor, of) READS(tensor, FITS | compute_type_of(of))
#define WEIGHT(tensor) READS(tensor, FITS | MAY_BE_NULL)

/* Its formulas see the inputs as x, t and v, and the loss's number as k. */
typedef struct pointwise_loss {
    op_argument inputs[MAX_INPUTS];
    const char *value;
    const char *slopes[MAX_GRADIENTS];
    const gpu_tensor *weight; /* Which multiplies them all. */
    bool means_by_weight;
    bool averages_rows; /* Along the last axis, even with no reduction. */

    double k;
    double usual_eps;                    /* If not 0, k is the option `eps`. */
    const char *positive, *not_negative; /* The name of k, if it must be so. */
    bool log_target;
} pointwise_loss;

static void widen(gpu_tensor *space, const gpu_tensor *tensor)
{
    while (space->rank < tensor->rank)
        *space = view_insert(space, 0, 1);
    for (int back = 1; back <= tensor->rank; back++)
        if (space->shape[space->rank - back] == 1)
            space->shape[space->rank - back] = tensor->shape[tensor->rank - back];
}

static gpu_status find_space(const op_call *call, const op_argument *inputs, gpu_tensor *space)
{
    const gpu_tensor *first = call->arguments[0].tensor;
    *space = *first;
    for (const op_argument *each = inputs + 1; each->name; each++) {
        if (each->rule & WIDENS)
            widen(space, each->tensor);
        GPU_TRY(each->rule & FITS ? expect_broadcast(call, each->tensor, space)
                                  : expect_like(call, each->tensor, space));
    }
    /* Two views that fit memory may broadcast to more elements than can be counted. */
    tensor_span span;
    return tensor_measure(VIEW(view_broadcast(first, space)), call->name, &span);
}

static gpu_status differentiate(loss_pass *pass, const pointwise_loss *loss, loss_terms terms)
{
    gpu_tensor rows = rows_of(&terms.job);
    op_job job = terms.job;
    terms.job.space = &rows;
    term_gradient gradient;
    GPU_TRY(find_term_gradient(pass, &terms, &gradient));
    double row_length = (double)MAX(view_count(job.space, job.folded), 1);
    job_add(&job, (job_operand)IN(dy, &gradient.dy));
    job_add_scalar(&job, (job_scalar)REAL_SCALAR(factor, gradient.factor / row_length));

    char formulas[MAX_GRADIENTS][FORMULA_BYTES];
    summed_output outputs[MAX_GRADIENTS] = {{0}};
    for (int i = 0; i < MAX_GRADIENTS && loss->slopes[i]; i++) {
        snprintf(formulas[i], FORMULA_BYTES, "dy * factor * w * (%s)", loss->slopes[i]);
        outputs[i] = (summed_output){pass->gradients[i].tensor, formulas[i]};
    }
    return run_summed(&pass->call, &job, outputs, MAX_GRADIENTS);
}

static gpu_status evaluate(loss_pass *pass, const pointwise_loss *loss, loss_terms terms)
{
    char lines[FORMULA_BYTES];
    if (!loss->averages_rows) {
        snprintf(lines, sizeof lines, "w * (%s)", loss->value);
        terms.term = lines;
        return reduce_terms(pass, &terms);
    }
    snprintf(lines, sizeof lines, "SUM(total, w * (%s)) loss = div_exact(total, REAL(row_length));",
             loss->value);
    terms.job.body = lines;
    terms.job.folds = 1;
    return run_row_loss(pass, &terms.job);
}

static gpu_status pointwise(loss_pass *pass, PARAMS, const pointwise_loss *loss)
{
    op_call *call = &pass->call;
    op_argument inputs[MAX_INPUTS + 1] = {loss->inputs[0]};
    int count = 1;
    for (; count < MAX_INPUTS && loss->inputs[count].name; count++)
        inputs[count] = loss->inputs[count];
    if (loss->weight)
        inputs[count++] = (op_argument){"weight", loss->weight, FITS};
    for (int i = 1; i < count; i++)
        inputs[i].rule |= type_of(inputs[0].tensor);
    GPU_TRY(loss_begin(pass, params, inputs));
    if (loss->positive && !(loss->k > 0))
        return op_refuse(call, "%s is %g; it must be positive", loss->positive, loss->k);
    if (loss->not_negative && !(loss->k >= 0))
        return op_refuse(call, "%s is %g; it must be 0 or more", loss->not_negative, loss->k);
    GPU_TRY(expect_rank(call, inputs[0].tensor, loss->averages_rows, GPU_MAX_RANK));
    gpu_tensor space;
    GPU_TRY(find_space(call, inputs, &space));
    GPU_TRY(expect_result(pass, &space, loss->averages_rows ? space.rank - 1 : NO_AXIS));

    char defines[64];
    snprintf(defines, sizeof defines, "FULL=%d PLAIN_INPUT=%d LOG_TARGET=%d", pass->options.full,
             pass->options.plain_input, loss->log_target);
    double k = loss->usual_eps > 0 ? OPTION_OR(pass, eps, loss->usual_eps) : loss->k;
    unsigned row = loss->averages_rows ? 1u << (space.rank - 1) : 0;
    const loss_terms terms = {{.sources = {MATH_SOURCES, hinges_text, pointwise_losses_text},
                               .defines = defines,
                               .operands = {IN(x, inputs[0].tensor), IN(t, inputs[1].tensor),
                                            IN(v, loss->inputs[2].tensor, .otherwise = "1"),
                                            IN(w, loss->weight, .otherwise = "1")},
                               .scalars = {REAL_SCALAR(k, k)},
                               .space = &space,
                               .folded = row},
                              .share = loss->means_by_weight && loss->weight ? "w" : NULL,
                              .dropped = row};
    return OP_RUN(call, (pass->is_backward ? differentiate : evaluate)(pass, loss, terms));
}

static loss_pass *with_batchmean(loss_pass *pass)
{
    pass->has_batchmean = true;
    return pass;
}

#define ROW(...)                                                                                   \
    &(const pointwise_loss)                                                                        \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define REDUCED OPTIONS(.reduction = reduction)
#define PAIR TENSOR(input), TENSOR(target)

/* clang-format off */
LOSS(mse_loss, 2, (input, target), (PAIR, TENSOR(weight), REDUCTION),
     pointwise(pass, REDUCED, ROW({FIRST(input), BROADCAST(target)},
         "square(x - t)", {"REAL(2) * (x - t)", "REAL(2) * (t - x)"},
         .weight = weight, .means_by_weight = true)))

LOSS(l1_loss, 2, (input, target), (PAIR, TENSOR(weight), REDUCTION),
     pointwise(pass, REDUCED, ROW({FIRST(input), BROADCAST(target)},
         "abs(x - t)", {"sign_of(x - t)", "sign_of(t - x)"},
         .weight = weight, .means_by_weight = true)))

LOSS(smooth_l1_loss, 2, (input, target), (PAIR, REDUCTION, double beta),
     pointwise(pass, REDUCED, ROW({FIRST(input), BROADCAST(target)},
         "smooth_l1(x - t, k)", {"smooth_l1_slope(x - t, k)", "smooth_l1_slope(t - x, k)"},
         .k = beta, .not_negative = "beta")))

LOSS(huber_loss, 2, (input, target), (PAIR, TENSOR(weight), REDUCTION, double delta),
     pointwise(pass, REDUCED, ROW({FIRST(input), BROADCAST(target)},
         "huber(x - t, k)", {"huber_slope(x - t, k)", "huber_slope(t - x, k)"},
         .weight = weight, .k = delta, .positive = "delta")))

LOSS(kl_div, 2, (input, target), (PAIR, REDUCTION, bool log_target),
     pointwise(with_batchmean(pass), REDUCED, ROW({FIRST(input), BROADCAST(target)},
         "divergence(x, t)", {"-probability(t)", "divergence_target_slope(x, t)"},
         .log_target = log_target)))

LOSS(poisson_nll_loss, 2, (input, target), (PAIR, PARAMS),
     pointwise(pass, params, ROW({FIRST(input), BROADCAST(target)},
         "rate(x) - t * log_rate(x, k) + stirling(t)",
         {"poisson_slope(x, t, k)", "stirling_slope(t) - log_rate(x, k)"},
         .usual_eps = 1e-8)))

LOSS(gaussian_nll_loss, 3, (input, target, var), (PAIR, TENSOR(var), PARAMS),
     pointwise(pass, params, ROW({FIRST(input), BROADCAST(target), STATISTIC(var, input)},
         "gaussian(x - t, variance(v, k))",
         {"real_div(x - t, variance(v, k))", "real_div(t - x, variance(v, k))",
          "gaussian_variance_slope(x - t, variance(v, k))"},
         .usual_eps = 1e-6)))

LOSS(binary_cross_entropy, 2, (input, target), (PAIR, TENSOR(weight), REDUCTION),
     pointwise(pass, REDUCED, ROW({FIRST(input), ALIKE(target)},
         "(t - ONE) * floored(real_log1p(-x)) - t * floored(real_log(x))",
         {"binary_slope(x, t)", "real_log1p(-x) - real_log(x)"},
         .weight = weight)))

LOSS(binary_cross_entropy_with_logits, 2, (input, target),
     (PAIR, TENSOR(weight), TENSOR(pos_weight), REDUCTION),
     pointwise(pass, REDUCED, ROW({FIRST(input), ALIKE(target), WEIGHT(pos_weight)},
         "logistic(x, t, v)", {"logistic_slope(x, t, v)", "logistic_target_slope(x, v)"},
         .weight = weight)))

LOSS(multilabel_soft_margin_loss, 2, (input, target), (PAIR, TENSOR(weight), REDUCTION),
     pointwise(pass, REDUCED, ROW({FIRST(input), ALIKE(target)},
         "logistic(x, t, ONE)", {"logistic_slope(x, t, ONE)", "-x"},
         .weight = weight, .averages_rows = true)))

LOSS(hinge_embedding_loss, 1, (input), (PAIR, double margin, REDUCTION),
     pointwise(pass, REDUCED, ROW({FIRST(input), BROADCAST(target)},
         "(t == ONE ? ZERO : hinge(k - x)) + (t == -ONE ? ZERO : x)",
         {"(t == -ONE ? ZERO : ONE) - (t == ONE ? ZERO : hinge_slope(k - x))"},
         .k = margin)))

LOSS(margin_ranking_loss, 2, (input1, input2),
     (TENSOR(input1), TENSOR(input2), TENSOR(target), double margin, REDUCTION),
     pointwise(pass, REDUCED, ROW({FIRST(input1), BROADCAST(input2), BROADCAST(target)},
         "hinge(k - v * (x - t))",
         {"-v * hinge_slope(k - v * (x - t))", "v * hinge_slope(k - v * (x - t))"},
         .k = margin)))
/* clang-format on */
