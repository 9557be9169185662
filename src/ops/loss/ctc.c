/* Connectionist temporal classification (Graves and others, 2006). A sequence of S labels has
 * 2 S + 1 states, which are blanks and labels in turn. shaders/loss/ctc.glsl has the kernels. */
#include "ops/loss/pass.h"

#include <inttypes.h>

/* A group advances through at most so many steps in a launch. */
#define MOST_STEPS 4096
/* Where several groups share a sequence, they overlap by one thread in this many. */
#define OVERLAP_RATIO 4
#define FEWEST_THREADS 32

extern const char ctc_text[];

typedef struct ctc_problem {
    const gpu_tensor *log_probs, *targets, *input_lengths, *target_lengths, *log_alpha;
    int64_t steps, batch, states;
    gpu_dtype real, index;

    /* In scratch. A sequence that was refused has both lengths 0. */
    gpu_tensor classes;        /* [N, 2 S + 1], of each state; the blank past a sequence's end. */
    gpu_tensor frames, labels; /* [N], the checked lengths. */
    gpu_tensor reached; /* [N, 2 S + 1], the states' log-probabilities after the last step. */
} ctc_problem;

#define COLUMN(vector) VIEW(view_insert(vector, 1, 1))

static gpu_status check_sequences(loss_pass *pass, ctc_problem *ctc)
{
    op_call *call = &pass->call;
    ctc->classes = SCRATCH(call, ctc->index, ctc->batch, ctc->states);
    ctc->frames = SCRATCH(call, ctc->index, ctc->batch);
    ctc->labels = SCRATCH(call, ctc->index, ctc->batch);
    op_job job = {.sources = {ctc_text},
                  .kernel = "check_sequences",
                  .operands = {OUT(kind, &ctc->classes),
                               POSITION(state, VIEW(view_positions(&ctc->classes, 2))),
                               ROW_POSITION(n, VIEW(view_positions(&ctc->classes, 1))),
                               ROW_IN(input_length, COLUMN(ctc->input_lengths)),
                               ROW_IN(target_length, COLUMN(ctc->target_lengths)),
                               ROW_OUT(frames, COLUMN(&ctc->frames)),
                               ROW_OUT(labels, COLUMN(&ctc->labels)), TABLE(targets, ctc->targets)},
                  .scalars = {I64_SCALAR(steps, ctc->steps),
                              I64_SCALAR(classes, ctc->log_probs->shape[2]),
                              I64_SCALAR(blank, pass->options.blank)},
                  .reports_indices = true,
                  .heavy = true,
                  .folded = 2,
                  .folds = 1};
    return run_rows(call, &job);
}

/* Runs the recurrence from the start of the sequences or, going backward, from their ends. */
static gpu_status advance(loss_pass *pass, ctc_problem *ctc, const gpu_tensor *history)
{
    op_call *call = &pass->call;
    int64_t pairs = ctc->states / 2 + 1, threads = FEWEST_THREADS;
    while (threads < MIN(pairs, (int64_t)most_group_threads(call)))
        threads *= 2;
    int64_t overlap = pairs > threads ? threads / OVERLAP_RATIO : 0;
    int64_t steps_at_once = overlap ? overlap : MOST_STEPS;
    uint64_t tiles = ceil_div((uint64_t)(pairs - overlap), (uint64_t)(threads - overlap));

    ctc->reached = SCRATCH(call, ctc->real, ctc->batch, ctc->states);
    gpu_tensor spare = SCRATCH(call, ctc->real, ctc->batch, ctc->states);
    for (int64_t first = 0; first < MAX(ctc->steps, 1); first += steps_at_once) {
        gpu_tensor earlier = ctc->reached;
        ctc->reached = spare;
        spare = earlier;
        op_job job = {.sources = {ctc_text},
                      .kernel = "advance",
                      .defines = pass->is_backward ? "BACKWARD=1" : "BACKWARD=0",
                      .operands = {TABLE(log_probs, ctc->steps ? ctc->log_probs : NULL),
                                   TABLE(classes, &ctc->classes), TABLE(frames, &ctc->frames),
                                   TABLE(labels, &ctc->labels), TABLE(earlier, &earlier),
                                   TABLE(reached, &ctc->reached), TABLE(history, history)},
                      .scalars = {INDEX_SCALAR(first, first),
                                  INDEX_SCALAR(end, MIN(first + steps_at_once, ctc->steps)),
                                  INDEX_SCALAR(overlap, overlap)}};
        GPU_TRY(run_groups(call, &job, (uint32_t)threads, (uint64_t)ctc->batch, tiles));
    }
    return GPU_OK;
}

/* Orders each sequence's states by class, so that a class's posteriors add up in a fixed order. */
static gpu_status sort_states(op_call *call, const ctc_problem *ctc, const gpu_tensor *order,
                              const gpu_tensor *sorted)
{
    gpu_tensor own = view_insert(&ctc->classes, 2, 1), others = view_insert(&ctc->classes, 1, 1);
    gpu_tensor space = view_insert(&ctc->classes, 1, ctc->states);
    op_job job = {.sources = {ctc_text},
                  .kernel = "sort_states",
                  .operands = {IN(other_kind, &others),
                               POSITION(other, VIEW(view_positions(&space, 4))), ROW_IN(kind, &own),
                               ROW_POSITION(state, VIEW(view_positions(&space, 2))),
                               ROW_POSITION(n, VIEW(view_positions(&space, 1))),
                               TABLE(order, order), TABLE(sorted, sorted)},
                  .space = &space,
                  .folded = 4,
                  .folds = 1};
    return run_rows(call, &job);
}

/* What scales each sequence's gradient, and the loss that normalises its posteriors. */
typedef struct ctc_pulls {
    gpu_tensor pull, surprise, frames; /* The last are the steps that have a gradient. */
} ctc_pulls;

#define PER_SEQUENCE(vector) VIEW(view_along(vector, 3, 0))

static gpu_status subtract_posteriors(loss_pass *pass, const ctc_problem *ctc,
                                      const gpu_tensor *log_beta, const ctc_pulls *pulls)
{
    op_call *call = &pass->call;
    gpu_tensor order = scratch_like(&pass->call, ctc->index, &ctc->classes);
    gpu_tensor sorted = scratch_like(&pass->call, ctc->index, &ctc->classes);
    GPU_TRY(sort_states(call, ctc, &order, &sorted));
    op_job job = {
        .sources = {ctc_text},
        .kernel = "subtract_posteriors",
        .operands = {IN(state, VIEW(view_insert(&order, 1, 1))),
                     IN(alpha, ctc->log_alpha, .picked_by = "state", .axis = 2, .quiet = true),
                     IN(beta, log_beta, .picked_by = "state", .axis = 2, .quiet = true),
                     POSITION(place, VIEW(view_positions(log_beta, 4))),
                     ROW_POSITION(moment, VIEW(view_positions(log_beta, 2))),
                     ROW_POSITION(n, VIEW(view_positions(log_beta, 1))),
                     ROW_IN(pull, PER_SEQUENCE(&pulls->pull)),
                     ROW_IN(surprise, PER_SEQUENCE(&pulls->surprise)),
                     ROW_IN(frames, PER_SEQUENCE(&pulls->frames)), TABLE(sorted, &sorted),
                     TABLE(log_probs, ctc->log_probs), TABLE(gradient, pass->gradients[0].tensor)},
        .space = log_beta,
        .folded = 4};
    return run_scan(call, &job);
}

/* Gives the losses, or going backward the `pulls`. Each sequence is a row of one element. */
static gpu_status conclude(loss_pass *pass, const ctc_problem *ctc, const ctc_pulls *pulls)
{
    op_job job = {.sources = {ctc_text},
                  .kernel = "conclude",
                  .operands = {ROW_IN(labels, &ctc->labels), ROW_IN(frames, &ctc->frames),
                               ROW_POSITION(n, VIEW(view_positions(&ctc->labels, 1))),
                               TABLE(reached, &ctc->reached),
                               ROW_OUT(pull, pulls ? &pulls->pull : NULL),
                               ROW_OUT(surprise, pulls ? &pulls->surprise : NULL),
                               ROW_OUT(live_frames, pulls ? &pulls->frames : NULL)},
                  .scalars = {INDEX_SCALAR(zero_infinity, pass->options.zero_infinity),
                              INDEX_SCALAR(is_mean, pass->options.reduction == GPU_LOSS_MEAN)},
                  .space = &ctc->labels};
    return run_row_loss(pass, &job);
}

static gpu_status run_forward(loss_pass *pass, ctc_problem *ctc)
{
    GPU_TRY(check_sequences(pass, ctc));
    GPU_TRY(advance(pass, ctc, ctc->log_alpha));
    return conclude(pass, ctc, NULL);
}

/* The gradient is each class's probability less its posterior, which most classes lack. */
static gpu_status run_backward(loss_pass *pass, ctc_problem *ctc)
{
    op_call *call = &pass->call;
    gpu_tensor log_beta = scratch_like(&pass->call, ctc->real, ctc->log_alpha);
    ctc_pulls pulls;
    pulls.pull = SCRATCH(call, ctc->real, ctc->batch);
    pulls.surprise = SCRATCH(call, ctc->real, ctc->batch);
    pulls.frames = SCRATCH(call, ctc->index, ctc->batch);
    GPU_TRY(check_sequences(pass, ctc));
    GPU_TRY(advance(pass, ctc, &log_beta));
    GPU_TRY(conclude(pass, ctc, &pulls));
    op_job job = {.sources = {MATH_SOURCES},
                  .body = "dx = moment < INDEX(frames) ? pull * real_exp(x) : ZERO;",
                  .operands = {OUT(dx, pass->gradients[0].tensor), IN(x, ctc->log_probs),
                               POSITION(moment, VIEW(view_positions(ctc->log_probs, 1))),
                               IN(pull, COLUMN(&pulls.pull)), IN(frames, COLUMN(&pulls.frames))}};
    GPU_TRY(run_map(call, &job));
    return subtract_posteriors(pass, ctc, &log_beta, &pulls);
}

static gpu_status ctc_loss(loss_pass *pass, TENSOR(log_probs), TENSOR(targets),
                           TENSOR(input_lengths), TENSOR(target_lengths), TENSOR(log_alpha), PARAMS)
{
    op_call *call = &pass->call;
    op_rule saved = compute_type_of(log_probs) | (pass->is_backward ? 0 : WRITTEN | MAY_BE_NULL);
    GPU_TRY(LOSS_BEGIN(pass, params, READS(log_probs, FLOATS), READS(targets, INTEGERS),
                       READS(input_lengths, INTEGERS), READS(target_lengths, INTEGERS),
                       READS(log_alpha, saved)));
    GPU_TRY(expect_rank(call, log_probs, 3, 3));
    GPU_TRY(expect_rank(call, targets, 2, 2));
    int64_t steps = log_probs->shape[0], batch = log_probs->shape[1], classes = log_probs->shape[2];
    GPU_TRY(EXPECT_SHAPE(call, targets, batch, targets->shape[1]));
    /* With no sequences, a view may be of any width. */
    int64_t states = 2 * MIN(targets->shape[1], INT64_MAX / 4) + 1;
    GPU_TRY(EXPECT_SHAPE(call, input_lengths, batch));
    GPU_TRY(EXPECT_SHAPE(call, target_lengths, batch));
    GPU_TRY(EXPECT_SHAPE(call, log_alpha, batch, steps, states));
    GPU_TRY(expect_result(pass, input_lengths, NO_AXIS));
    if (pass->options.blank < 0 || pass->options.blank >= classes)
        return op_refuse(call, "blank is %" PRId64 ", and log_probs has %" PRId64 " classes",
                         pass->options.blank, classes);

    bool is_wide = MAX(MAX(steps, states), classes) > INT32_MAX;
    ctc_problem ctc = {log_probs,
                       targets,
                       input_lengths,
                       target_lengths,
                       log_alpha,
                       steps,
                       batch,
                       states,
                       compute_dtype(log_probs->dtype),
                       is_wide ? GPU_I64 : GPU_I32};
    return OP_RUN(call, (pass->is_backward ? run_backward : run_forward)(pass, &ctc));
}

gpu_status gpu_ctc_loss(gpu_stream *stream, TENSOR(out), TENSOR(log_alpha), TENSOR(log_probs),
                        TENSOR(targets), TENSOR(input_lengths), TENSOR(target_lengths), PARAMS)
{
    return ctc_loss(&(loss_pass){__func__, stream, false, out}, log_probs, targets, input_lengths,
                    target_lengths, log_alpha, params);
}

gpu_status gpu_ctc_loss_backward(gpu_stream *stream, TENSOR(grad_log_probs), TENSOR(grad_output),
                                 TENSOR(log_probs), TENSOR(targets), TENSOR(input_lengths),
                                 TENSOR(target_lengths), TENSOR(log_alpha), PARAMS)
{
    return ctc_loss(&(loss_pass){__func__, stream, true, grad_output, {LIST_1(log_probs)}},
                    log_probs, targets, input_lengths, target_lengths, log_alpha, params);
}
