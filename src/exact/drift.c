/* Choosing between the two ways of shaders/exact/evidence_drift.comp, and launching them. */
#include "exact/measure.h"

/* As in the kernel. */
#define FAN 16
#define BATCH 16

#define SHORTEST_CHUNK 256
/* With fewer, walking an entity is quicker than the tables' launches. */
#define FEWEST_CHUNKS 8
/* Tables multiply the work by their states, which pays only while cores would otherwise idle. */
#define THREADS_A_CORE 128
/* For one launch without tables: a few milliseconds, and within lavapipe's bound on loops. */
#define LONGEST_WALK (1u << 18)
#define LONGEST_WALK_ON_CPU (1u << 13)
/* A step takes about as long as moving so many bytes. */
#define STEP_COST 8

GPU_KERNEL_STRUCT(drift_params, gpu_address drifts, norms, bounds, tables, composed;
                  uint32_t threads, alpha, windows, chunk_windows, links, states, reach,
                  only_chunk;);

extern const char evidence_drift_text[];
static const builtin_kernel drift_kernel = {"evidence_drift", evidence_drift_text,
                                            drift_params_fields};

typedef struct drift_run {
    drift_params params;
    gpu_location drifts, norms, bounds, tables, composed;
} drift_run;

static gpu_status launch(op_call *call, drift_run *run, const char *step, uint32_t threads,
                         uint32_t steps)
{
    run->params.threads = threads;
    return launch_variant(call, &drift_kernel, step, (uint64_t)steps * STEP_COST,
                          LAUNCH_OF(threads, run->params, run->drifts, run->norms, run->bounds,
                                    run->tables, run->composed));
}

/* The windows after which any two drifts are within U / alpha. A step narrows their gap by alpha
 * times itself, less one for the two roundings. */
static uint32_t windows_to_settle(uint32_t alpha)
{
    uint32_t windows = 0;
    for (uint64_t gap = INT32_MAX; gap > GPU_EVIDENCE_UNIT / alpha; windows++)
        gap -= ceil_div(alpha * gap, GPU_EVIDENCE_UNIT) - 1;
    return (uint32_t)round_up(MAX(windows, SHORTEST_CHUNK), BATCH);
}

static gpu_status follow_by_tables(op_call *call, drift_run *run, uint32_t entities)
{
    drift_params *params = &run->params;
    params->links = (params->windows - 1) / params->chunk_windows;
    uint32_t links = entities * params->links, entries = links * params->states;
    run->bounds = scratch_words(call, 2 * (uint64_t)links);
    run->tables = scratch_words(call, entries);
    run->composed = scratch_words(call, entries);
    GPU_TRY(launch(call, run, "STEP=BOUND", links, params->chunk_windows));
    GPU_TRY(launch(call, run, "STEP=TABULATE", entries, params->chunk_windows));
    for (params->reach = 1; params->reach < params->links; params->reach *= FAN) {
        GPU_TRY(launch(call, run, "STEP=COMPOSE", entries, FAN));
        gpu_location longer = run->composed;
        run->composed = run->tables;
        run->tables = longer;
    }
    return launch(call, run, "STEP=WRITE", links + entities, params->chunk_windows);
}

static gpu_status follow_in_turn(op_call *call, drift_run *run, uint32_t entities)
{
    drift_params *params = &run->params;
    bool on_cpu = op_device(call)->info.kind == GPU_DEVICE_SOFTWARE;
    params->chunk_windows = MIN(on_cpu ? LONGEST_WALK_ON_CPU : LONGEST_WALK, params->windows);
    for (; params->only_chunk * params->chunk_windows < params->windows; params->only_chunk++)
        GPU_TRY(launch(call, run, "STEP=WRITE", entities, params->chunk_windows));
    return GPU_OK;
}

gpu_status follow_drift(op_call *call, const contract *terms, gpu_location drifts,
                        gpu_location norms)
{
    uint32_t alpha = (uint32_t)terms->alpha, states = GPU_EVIDENCE_UNIT / alpha + 1;
    /* Lavapipe may load in a branch that is not taken, so what is unused still has an address. */
    drift_run run = {{.alpha = alpha, .windows = terms->windows, .states = states},
                     drifts,
                     norms,
                     norms,
                     norms,
                     norms};
    if ((uint64_t)terms->entities * states <= (uint64_t)op_device(call)->cores * THREADS_A_CORE) {
        run.params.chunk_windows = windows_to_settle(alpha);
        if (terms->windows >= FEWEST_CHUNKS * run.params.chunk_windows)
            return follow_by_tables(call, &run, terms->entities);
    }
    return follow_in_turn(call, &run, terms->entities);
}
