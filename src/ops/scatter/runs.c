/* Finding runs and reducing them. shaders/scatter/run_folds.glsl tells how. */
#include "ops/scatter/runs.h"

#include "ops/matrices.h"
#include "ops/sort/sorting.h"

/* A chunk has 2^CHUNK_BITS parts. Fewer would balance the threads better, but cost more memory. */
#define CHUNK_BITS 5

extern const char monoids_text[], run_folds_text[];

static gpu_status find_starts(op_call *call, run_list *runs, int64_t count)
{
    runs->starts = SCRATCH(call, index_dtype(runs->keys.shape[0]), count + 1);
    return run_map(call, &(op_job){.sources = {runs_text},
                                   .kernel = "find_starts",
                                   .operands = {OUT(start, &runs->starts),
                                                POSITION(key, VIEW(view_range(count + 1))),
                                                TABLE(keys, &runs->keys)},
                                   .heavy = true});
}

gpu_status find_runs(op_call *call, run_list *runs, const gpu_tensor *keys, int64_t count)
{
    *runs = (run_list){.keys = *keys, .skipped = NO_ROW};
    GPU_TRY(run_map(
        call, &(op_job){.sources = {runs_text},
                        .kernel = "check_keys",
                        .operands = {IN(key, keys), POSITION(place, VIEW(view_positions(keys, 1))),
                                     TABLE(keys, keys)},
                        .scalars = {I64_SCALAR(count, count)},
                        .reports_indices = true}));
    return find_starts(call, runs, count);
}

gpu_status sort_into_runs(op_call *call, run_list *runs, const gpu_tensor *keys, int64_t count,
                          int64_t ignored)
{
    int64_t length = (int64_t)tensor_count(keys);
    *runs = (run_list){.keys = SCRATCH(call, index_dtype(count), length),
                       .rows = SCRATCH(call, index_dtype(length), length),
                       .skipped = NO_ROW};
    uint64_t scratch_before = call->scratch_used;
    gpu_tensor confined = scratch_like(call, runs->keys.dtype, keys), unsorted;
    GPU_TRY(
        run_map(call, &(op_job){.sources = {runs_text},
                                .kernel = "confine_keys",
                                .operands = {OUT(confined, &confined), IN(key, keys)},
                                .scalars = {I64_SCALAR(count, count), I64_SCALAR(ignored, ignored)},
                                .reports_indices = true}));
    GPU_TRY(flatten_to_vector(call, &confined, &unsorted));
    if (length > 0)
        GPU_TRY(sort_rows(call, &runs->keys, &runs->rows, &unsorted, false,
                          MAX(bits_to_count(count + 1), 1)));
    call->scratch_used = scratch_before;
    return find_starts(call, runs, count);
}

/* How many columns a thread takes. Every tensor is a matrix from here on. */
static int choose_pack(const run_reduction *job)
{
    const gpu_tensor *source = job->source, *out = job->out;
    bool packs = source && source->dtype != GPU_F64 && lies_in_packs(source) &&
                 (!out || (out->dtype == source->dtype && lies_in_packs(out)));
    return packs ? PACK_BYTES / (int)gpu_dtype_size(source->dtype) : 1;
}

typedef struct run_launch {
    const run_list *runs;
    run_reduction job;
    int pack;
    int64_t packs;
    gpu_tensor values, wholes; /* Of the chunks of all levels, as [chunk, lane, pack]. */
} run_launch;

/* Level 0 reduces the runs, and any other makes that level's chunks. */
static gpu_status launch_level(op_call *call, const run_launch *launch, int level, int64_t units)
{
    static const char *const folds[] = {"SUM", "MEAN", "MAX", "MIN", "PROD", "NONZERO_PROD"};
    const run_list *runs = launch->runs;
    const run_reduction *job = &launch->job;
    const char *type = gpu_dtype_name(job->source ? job->source->dtype : GPU_F32);
    char defines[160];
    snprintf(defines, sizeof defines,
             "FOLDS_%s=1 PACK=%d CHUNK_BITS=%d DECODE=decode_%s ENCODE=encode_%s ADDS=%d",
             folds[job->fold], launch->pack, CHUNK_BITS, type, type, job->adds);
    gpu_tensor space = {.rank = 2, .shape = {units, launch->packs}};
    return run_map(
        call,
        &(op_job){.sources = {monoids_text, run_folds_text},
                  .kernel = level ? "reduce_chunks" : "reduce_runs",
                  .defines = defines,
                  .space = &space,
                  .operands = {POSITION(pack, VIEW(view_positions(&space, 2))),
                               POSITION(unit, VIEW(view_positions(&space, 1))),
                               TABLE(keys, level ? &runs->keys : NULL),
                               TABLE(starts, level ? NULL : &runs->starts),
                               TABLE(rows, runs->rows.dtype ? &runs->rows : NULL),
                               TABLE(source, job->source), TABLE(factors, job->factors),
                               TABLE(values, &launch->values),
                               TABLE(wholes, launch->wholes.dtype ? &launch->wholes : NULL),
                               TABLE(result, level ? NULL : job->out), TABLE(notes, job->notes)},
                  .scalars = {INDEX_SCALAR(places, runs->keys.shape[0]),
                              INDEX_SCALAR(skipped, runs->skipped),
                              INDEX_SCALAR(run_count, runs->starts.shape[0] - 1),
                              INDEX_SCALAR(level, level)},
                  .reports_indices = true,
                  .heavy = true});
}

static gpu_status reduce_matrix(op_call *call, const run_list *runs, run_reduction job)
{
    const gpu_tensor *model = job.out ? job.out : job.notes;
    int64_t places = runs->keys.shape[0], chunks = places / ((1 << CHUNK_BITS) - 1);
    run_launch launch = {runs, job, choose_pack(&job)};
    launch.packs = model->shape[1] / launch.pack;
    launch.values = SCRATCH(call, compute_dtype((job.source ? job.source : model)->dtype), chunks,
                            launch.pack, launch.packs);
    if (job.fold != FOLD_SUM && job.fold != FOLD_PROD)
        launch.wholes = scratch_like(call, index_dtype(places), &launch.values);
    for (int level = 1; (places >>= CHUNK_BITS) > 0; level++)
        GPU_TRY(launch_level(call, &launch, level, places));
    return launch_level(call, &launch, 0, model->shape[0]);
}

gpu_status reduce_runs(op_call *call, const run_list *runs, run_reduction reduction)
{
    const gpu_tensor *out = reduction.out;
    if (tensor_count(out ? out : reduction.notes) == 0)
        return GPU_OK;
    uint64_t scratch_before = call->scratch_used;
    gpu_tensor source, result, notes, dense = {0};
    if (reduction.source) {
        GPU_TRY(flatten_to_matrix(call, reduction.source, 1, &source));
        reduction.source = &source;
    }
    if (reduction.notes && view_matrix(reduction.notes, 1, &notes))
        reduction.notes = &notes;
    if (out && !view_matrix(out, 1, &result))
        dense = scratch_matrix(call, out, 1, &result);
    reduction.out = out ? &result : NULL;
    GPU_TRY(reduce_matrix(call, runs, reduction));
    call->scratch_used = scratch_before;
    return dense.dtype ? copy_tensor(call, out, &dense) : GPU_OK;
}
