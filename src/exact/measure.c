#include "exact/measure.h"

/* About what a thread of shaders/exact/evidence_cells.comp moves. */
#define CELL_BYTES 32

GPU_KERNEL_STRUCT(cells_params, gpu_address cells, residuals, norms, drifts, signs, masks,
                  consensus;
                  uint32_t count, windows; int32_t level_baseline, fault_baseline;);

extern const char evidence_cells_text[];
static const builtin_kernel cells_kernel = {"evidence_cells", evidence_cells_text,
                                            cells_params_fields};

static gpu_location stage_scratch(op_call *call, const contract *terms, stage_id which)
{
    size_t cell_words = stage_size(terms, which, 0) / cell_count(terms) / sizeof(uint32_t);
    return scratch_words(call, round_up(cell_count(terms), SPAN_CELLS) * cell_words);
}

/* The device's own copy knows nothing of rehearsals. */
static gpu_status copy_bytes(op_call *call, gpu_location to, gpu_location from, size_t size)
{
    return call->rehearsing ? GPU_OK
                            : gpu_buffer_copy(call->stream, to.buffer, to.offset, from.buffer,
                                              from.offset, size);
}

/* The cells are read twice, so they cross the bus first. Hashing is also quicker once aligned. */
static gpu_status bring_cells(op_call *call, const contract *terms, gpu_location *cells)
{
    gpu_location given = *cells;
    if (given.offset % BUFFER_ALIGNMENT == 0 &&
        (!given.buffer || given.buffer->memory == GPU_MEMORY_DEVICE))
        return GPU_OK;
    *cells = stage_scratch(call, terms, STAGE_INPUT);
    return copy_bytes(call, *cells, given, stage_size(terms, STAGE_INPUT, 0));
}

static gpu_status fill_cell_stages(op_call *call, const contract *terms, const gpu_location *stages)
{
    uint64_t scratch_before = call->scratch_used;
    cells_params params = {.count = cell_count(terms),
                           .windows = terms->windows,
                           .level_baseline = terms->level_baseline,
                           .fault_baseline = terms->fault_baseline};
    gpu_location norms = scratch_words(call, params.count);
    gpu_location drifts = scratch_words(call, params.count);
    const gpu_launch *launch =
        LAUNCH_OF(params.count, params, stages[STAGE_INPUT], stages[STAGE_RESIDUAL], norms, drifts,
                  stages[STAGE_SIGN], stages[STAGE_WITNESS], stages[STAGE_CONSENSUS]);
    GPU_TRY(launch_variant(call, &cells_kernel, "STEP=RESIDUALS", CELL_BYTES, launch));
    GPU_TRY(follow_drift(call, terms, drifts, norms));
    GPU_TRY(launch_variant(call, &cells_kernel, "STEP=WITNESSES", CELL_BYTES, launch));
    call->scratch_used = scratch_before;
    return launch_variant(call, &cells_kernel, "STEP=CONSENSUS", CELL_BYTES, launch);
}

gpu_status measure_stages(op_call *call, const contract *terms, measurement places)
{
    gpu_location told = places.progress;
    if (!call->rehearsing)
        GPU_TRY(
            gpu_buffer_fill(call->stream, told.buffer, told.offset, sizeof(progress), "\xff", 1));
    GPU_TRY(bring_cells(call, terms, &places.stages[STAGE_INPUT]));
    for (stage_id each = STAGE_RESIDUAL; each <= STAGE_CONSENSUS; each++)
        places.stages[each] = stage_scratch(call, terms, each);
    gpu_location count = scratch_words(call, 1);
    GPU_TRY(fill_cell_stages(call, terms, places.stages));
    GPU_TRY(list_candidates(call, terms, &places, count));

    for (stage_id each = STAGE_INPUT; each <= STAGE_CONSENSUS; each++)
        GPU_TRY(launch_leaves(call, places.leaves[each], places.stages[each],
                              stage_size(terms, each, 0)));
    GPU_TRY(launch_counted_leaves(call, places.leaves[STAGE_CANDIDATES],
                                  places.stages[STAGE_CANDIDATES], sizeof(gpu_evidence_candidate),
                                  most_candidates(terms), count));
    return copy_bytes(call, told, count, sizeof(uint32_t));
}
