/* The losses that set a margin between a row's scores, or between whole rows. */
#include "ops/loss/pass.h"
#include "ops/moves.h"

#include <math.h>

/* How many other classes a thread of multilabel_margin_loss meets in one launch. */
#define PAIRS_AT_ONCE 4096

extern const char hinges_text[], distance_losses_text[], margin_losses_text[];

#define OF_DISTANCES .sources = {hinges_text, distance_losses_text}
#define OF_SCORES .sources = {hinges_text, margin_losses_text}
#define ALONG_LAST_AXIS(tensor) .space = (tensor), .folded = 1u << ((tensor)->rank - 1)
#define GRADIENT(variable, place) OUT(variable, pass->gradients[place].tensor)

static gpu_tensor as_matrix(const gpu_tensor *tensor)
{
    return view_unreduced(tensor, 2, 1);
}

static gpu_status cosine(loss_pass *pass, TENSOR(input1), TENSOR(input2), TENSOR(target),
                         double margin, REDUCTION)
{
    GPU_TRY(LOSS_BEGIN(pass, OPTIONS(.reduction = reduction), READS(input1, FLOATS),
                       READS(input2, type_of(input1)), READS(target, type_of(input1))));
    GPU_TRY(expect_rank(&pass->call, input1, 1, 2));
    int last = input1->rank - 1;
    GPU_TRY(expect_like(&pass->call, input2, input1));
    GPU_TRY(expect_one_per_row(pass, target, input1, last));
    GPU_TRY(expect_result(pass, input1, last));
    op_job job = {OF_DISTANCES,
                  .kernel = "cosine_embedding_loss",
                  .operands = {GRADIENT(da, 0), GRADIENT(db, 1), IN(a, input1), IN(b, input2),
                               ROW_IN(t, VIEW(view_insert(target, last, 1)))},
                  .scalars = {REAL_SCALAR(margin, margin)},
                  ALONG_LAST_AXIS(input1),
                  .folds = 2};
    return OP_RUN(&pass->call, run_row_loss(pass, &job));
}

static gpu_status triplet(loss_pass *pass, TENSOR(anchor), TENSOR(positive), TENSOR(negative),
                          PARAMS)
{
    op_call *call = &pass->call;
    GPU_TRY(LOSS_BEGIN(pass, params, READS(anchor, FLOATS), READS(positive, type_of(anchor)),
                       READS(negative, type_of(anchor))));
    GPU_TRY(expect_rank(call, anchor, 1, GPU_MAX_RANK));
    GPU_TRY(expect_like(call, positive, anchor));
    GPU_TRY(expect_like(call, negative, anchor));
    GPU_TRY(expect_result(pass, anchor, anchor->rank - 1));
    double margin = OPTION_OR(pass, margin, 1), p = OPTION_OR(pass, p, 2);
    if (!(margin > 0))
        return op_refuse(call, "margin is %g; it must be positive", margin);
    if (!(p > 0))
        return op_refuse(call, "p is %g; it must be positive", p);

    char defines[48];
    snprintf(defines, sizeof defines, "SWAP=%d POWER=%s", pass->options.swap,
             p == 1     ? "1"
             : p == 2   ? "2"
             : isinf(p) ? "ENDLESS"
                        : "ANY");
    op_job job = {OF_DISTANCES,
                  .kernel = "triplet_margin_loss",
                  .defines = defines,
                  .operands = {GRADIENT(da, 0), GRADIENT(db, 1), GRADIENT(dc, 2), IN(a, anchor),
                               IN(b, positive), IN(c, negative)},
                  .scalars = {REAL_SCALAR(margin, margin), REAL_SCALAR(p, p),
                              REAL_SCALAR(eps, OPTION_OR(pass, eps, 1e-6))},
                  .heavy = p != 1 && p != 2 && !isinf(p),
                  ALONG_LAST_AXIS(anchor),
                  .folds = 3};
    return OP_RUN(call, run_row_loss(pass, &job));
}

static gpu_status multi_margin(loss_pass *pass, TENSOR(input), TENSOR(target), TENSOR(weight),
                               PARAMS)
{
    op_call *call = &pass->call;
    GPU_TRY(LOSS_BEGIN(pass, params, READS(input, FLOATS), READS(target, INTEGERS),
                       READS(weight, type_of(input) | MAY_BE_NULL)));
    GPU_TRY(expect_rank(call, input, 1, 2));
    int last = input->rank - 1;
    GPU_TRY(expect_one_per_row(pass, target, input, last));
    GPU_TRY(EXPECT_SHAPE(call, weight, input->shape[last]));
    GPU_TRY(expect_result(pass, input, last));
    double p = OPTION_OR(pass, p, 1);
    if (p != 1 && p != 2)
        return op_refuse(call, "p is %g; it must be 1 or 2", p);

    op_job job = {OF_SCORES,
                  .kernel = "multi_margin_loss",
                  .defines = p == 1 ? "POWER=1" : "POWER=2",
                  .operands = {GRADIENT(dx, 0), IN(x, input),
                               POSITION(c, VIEW(view_positions(input, 1u << last))),
                               ROW_POSITION(n, VIEW(view_positions(input, (1u << last) - 1))),
                               ROW_IN(label, VIEW(view_insert(target, last, 1))),
                               TABLE(scores, VIEW(as_matrix(input))), TABLE(by_class, weight)},
                  .scalars = {REAL_SCALAR(margin, OPTION_OR(pass, margin, 1))},
                  .reports_indices = true,
                  ALONG_LAST_AXIS(input),
                  .folds = 1};
    return OP_RUN(call, run_row_loss(pass, &job));
}

/* Gives each class its part of the loss, or of the gradient, in time that goes with the labels. */
static gpu_status tally_pairs(loss_pass *pass, TENSOR(scores), TENSOR(labels), TENSOR(tally))
{
    op_call *call = &pass->call;
    int64_t classes = scores->shape[1];
    gpu_tensor mentions = scratch_like(&pass->call, GPU_I32, scores);
    gpu_tensor listed = scratch_like(&pass->call, tally->dtype, scores);
    gpu_tensor counts = SCRATCH(call, GPU_I64, scores->shape[0], 1);
    gpu_tensor row_numbers = view_positions(scores, 1);
    GPU_TRY(zero_tensor(call, &mentions));
    GPU_TRY(zero_tensor(call, tally));
    GPU_TRY(run_rows(call,
                     &(op_job){OF_SCORES, .kernel = "list_labels",
                               .operands = {OUT(listed, &listed), IN(label, labels),
                                            POSITION(c, VIEW(view_positions(scores, 2))),
                                            ROW_POSITION(n, &row_numbers), ROW_OUT(count, &counts),
                                            TABLE(scores, scores), TABLE(mentions, &mentions)},
                               .reports_indices = true, .heavy = true, .folded = 2, .folds = 1}));
    for (int64_t first = 0; first < classes; first += PAIRS_AT_ONCE) {
        op_job job = {OF_SCORES,
                      .kernel = "tally_pairs",
                      .defines = pass->is_backward ? "BACKWARD=1" : "BACKWARD=0",
                      .operands = {UPDATE(tally, tally), IN(x, scores), IN(repeats, &mentions),
                                   IN(count, &counts), POSITION(n, &row_numbers),
                                   TABLE(listed, &listed), TABLE(scores, scores),
                                   TABLE(mentions, &mentions)},
                      .scalars = {INDEX_SCALAR(first, first),
                                  INDEX_SCALAR(end, MIN(first + PAIRS_AT_ONCE, classes))},
                      .heavy = true};
        GPU_TRY(run_map(call, &job));
    }
    return GPU_OK;
}

static gpu_status run_multilabel(loss_pass *pass, TENSOR(input), TENSOR(target))
{
    gpu_tensor tally = scratch_like(&pass->call, compute_dtype(input->dtype), input);
    GPU_TRY(tally_pairs(pass, VIEW(as_matrix(input)), VIEW(as_matrix(target)),
                        VIEW(as_matrix(&tally))));
    op_job job = {.body = pass->is_backward
                              ? "REAL pull = dy * factor / REAL(row_length); EACH(dx = pull * x;)"
                              : "SUM(total, x) loss = div_exact(total, REAL(row_length));",
                  .operands = {GRADIENT(dx, 0), IN(x, &tally)},
                  ALONG_LAST_AXIS(input),
                  .folds = !pass->is_backward};
    return run_row_loss(pass, &job);
}

static gpu_status multilabel(loss_pass *pass, TENSOR(input), TENSOR(target), REDUCTION)
{
    GPU_TRY(LOSS_BEGIN(pass, OPTIONS(.reduction = reduction), READS(input, FLOATS),
                       READS(target, INTEGERS)));
    GPU_TRY(expect_rank(&pass->call, input, 1, 2));
    GPU_TRY(expect_like(&pass->call, target, input));
    GPU_TRY(expect_result(pass, input, input->rank - 1));
    return OP_RUN(&pass->call, run_multilabel(pass, input, target));
}

LOSS(cosine_embedding_loss, 2, (input1, input2),
     (TENSOR(input1), TENSOR(input2), TENSOR(target), double margin, REDUCTION),
     cosine(pass, input1, input2, target, margin, reduction))

LOSS(triplet_margin_loss, 3, (anchor, positive, negative),
     (TENSOR(anchor), TENSOR(positive), TENSOR(negative), PARAMS),
     triplet(pass, anchor, positive, negative, params))

LOSS(multi_margin_loss, 1, (input), (TENSOR(input), TENSOR(target), TENSOR(weight), PARAMS),
     multi_margin(pass, input, target, weight, params))

LOSS(multilabel_margin_loss, 1, (input), (TENSOR(input), TENSOR(target), REDUCTION),
     multilabel(pass, input, target, reduction))
