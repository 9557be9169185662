/* Launching shaders/exact/evidence_candidates.comp, and the sums over entities that it needs. */
#include "exact/measure.h"

/* As in the kernel. */
#define FAN 16
#define TALLY_WORDS 8

/* Enough for GPU_EVIDENCE_MAX_CELLS, with the cells themselves as the lowest. */
#define MOST_LEVELS 8
/* About what a thread moves, in any step. */
#define THREAD_BYTES 512

GPU_KERNEL_STRUCT(candidates_params, gpu_address upper, lower, records, count, totals, signs, masks,
                  consensus;
                  uint32_t threads, below, windows;);

extern const char evidence_candidates_text[];
static const builtin_kernel candidates_kernel = {"evidence_candidates", evidence_candidates_text,
                                                 candidates_params_fields};

typedef struct search {
    const contract *terms;
    const measurement *places;
    gpu_location count, totals, levels[MOST_LEVELS];
    uint32_t lengths[MOST_LEVELS];
} search;

/* The consensus of all entities, up to and including each window. */
static gpu_status total_windows(op_call *call, search *run)
{
    int64_t entities = run->terms->entities, windows = run->terms->windows;
    gpu_location at = run->places->stages[STAGE_WITNESS];
    const gpu_tensor masks = {at.buffer, at.offset, GPU_U32, 2, {entities, windows}, {windows, 1}};
    const gpu_tensor totals = SCRATCH(call, GPU_I32, 1, windows);
    run->totals = view_location(&totals);
    GPU_TRY(run_rows(
        call, &(op_job){.body = "FOLD(COUNTED, sum, fold_of(ZERO, ZERO, INDEX(bit_count(mask))))"
                                " total = int(sum.whole);",
                        .operands = {IN(mask, &masks), ROW_OUT(total, &totals)},
                        .folded = 1u << 0,
                        .folds = 1}));
    return run_scan(call, &(op_job){.body = "SCAN(COUNTED, sum, fold_of(ZERO, ZERO, INDEX(own)),"
                                            " total = int(after.whole);)",
                                    .operands = {OUT(total, &totals), IN(own, &totals)},
                                    .folded = 1u << 1});
}

/* A thread for each element of a level, which stands for some of the level below. */
static gpu_status launch(op_call *call, const search *run, const char *step, int level)
{
    const gpu_location *stages = run->places->stages;
    candidates_params params = {.threads = run->lengths[level],
                                .below = run->lengths[level - 1],
                                .windows = run->terms->windows};
    return launch_variant(call, &candidates_kernel, step, THREAD_BYTES,
                          LAUNCH_OF(params.threads, params, run->levels[level],
                                    run->levels[level - 1], stages[STAGE_CANDIDATES], run->count,
                                    run->totals, stages[STAGE_SIGN], stages[STAGE_WITNESS],
                                    stages[STAGE_CONSENSUS]));
}

gpu_status list_candidates(op_call *call, const contract *terms, const measurement *places,
                           gpu_location count)
{
    search run = {terms, places, count, .lengths = {cell_count(terms)}};
    GPU_TRY(total_windows(call, &run));
    /* The top level is one element that has nothing before it, and so is never gathered. */
    int top = 0;
    while (top < 2 || run.lengths[top] > 1) {
        top++;
        run.lengths[top] = (uint32_t)ceil_div(run.lengths[top - 1], top == 1 ? SPAN_CELLS : FAN);
        run.levels[top] = scratch_words(call, (uint64_t)run.lengths[top] * TALLY_WORDS);
    }
    for (int level = 1; level < top; level++)
        GPU_TRY(launch(call, &run, level == 1 ? "STEP=COUNT" : "STEP=GATHER", level));
    for (int level = top; level >= 1; level--)
        GPU_TRY(launch(call, &run, level == 1 ? "STEP=WRITE" : "STEP=SPREAD", level));
    return GPU_OK;
}
