/* The steps of a chosen product: repacking, the tiles or the vendor, and finishing. */
#include "gemm/kernels.h"

GPU_KERNEL_STRUCT(gemm_params, gpu_address places[5], sums; int64_t numbers[18];
                  uint64_t alpha, beta; uint32_t parts, part_depth;);
_Static_assert(GEMM_PLACES == 5 && NUMBER_COUNT == 18, "the fields must spell out their lengths");

GPU_KERNEL_STRUCT(repack_params, gpu_address to, from; int64_t steps[3]; int32_t rows, columns;
                  uint32_t by_rows;);

enum {
    ADDS_C = 1,
    ADDS_BIAS = 2,
    BIAS_IS_I32 = 4
};

extern const char results_text[], sweep_text[], gemm_activations_text[], gemm_epilogue_text[],
    gemm_tiles_text[], gemm_finish_text[], gemm_repack_text[];

void gemm_fill_numbers(const gemm_problem *problem, int64_t numbers[NUMBER_COUNT])
{
    for (int i = 0; i < BIAS_STEP; i++)
        numbers[i] = problem->of[i / 3].steps[i % 3];
    numbers[BIAS_STEP] = problem->of[OF_BIAS].steps[COLUMN_STEP];
    numbers[SIZE_M] = problem->m;
    numbers[SIZE_N] = problem->n;
    numbers[SIZE_K] = problem->k;
    numbers[FLAGS] = (problem->adds_c ? ADDS_C : 0) | (problem->epilogue ? ADDS_BIAS : 0) |
                     (problem->bias_is_i32 ? BIAS_IS_I32 : 0);
}

uint64_t gemm_tile_count(const gemm_problem *problem, const gemm_choice *choice)
{
    const tile_shape *tile = &choice->shape.tile;
    return ceil_div((uint64_t)problem->m, (uint64_t)tile_rows(&choice->units, tile)) *
           ceil_div((uint64_t)problem->n, (uint64_t)tile_columns(&choice->units, tile));
}

/* A form with the problem's epilogue, or with none if it is only to write sums. */
static tile_form begin_form(const char *name, const gemm_problem *problem,
                            const gemm_choice *choice, bool only_sums)
{
    tile_form form = {name, gemm_params_fields, .stored = problem->stored, .unit = problem->stored,
                      .result = only_sums ? values_of[problem->stored].sum : problem->result};
    int epilogue = only_sums ? GEMM_IDENTITY : MAX((int)problem->epilogue, problem->adds_c);
    form_set(&form, "EPILOGUE", epilogue);
    form_set(&form, "D_IS_ALIGNED", only_sums || choice->d_is_aligned);
    form_set(&form, "SUMS_SIGNS",
             choice->precision == GEMM_PRECISION_BINARY && choice->decodes_first);
    const char *const math[] = {MATH_SOURCES, gemm_activations_text};
    for (size_t i = 0; i < COUNT_OF(math) && epilogue > GEMM_BIAS_RELU; i++)
        form_add_source(&form, math[i]);
    form_add_source(&form, results_text);
    form_add_source(&form, gemm_epilogue_text);
    return form;
}

void gemm_add_sweep(tile_form *form, const gemm_choice *choice)
{
    const tile_units *units = &choice->units;
    const operand_route *a = &choice->routes[OF_A], *b = &choice->routes[OF_B];
    form_add_source(form, sweep_text);
    form_use_units(form, units, &choice->shape.tile, choice->pool_chunks,
                   a->access <= BY_CHUNK && b->access <= BY_CHUNK);
    form_set(form, "STEPS", choice->shape.steps);
    form_set(form, "OVERLAPS", choice->shape.overlaps);
    form_set(form, "INTERLEAVES", choice->interleaves);
    form_set(form, "B_IS_DEEP", choice->b_is_deep);
    form_set(form, "STAGE_CHUNKS", choice->stage_chunks);
    form_set(form, "B_START", choice->b_start);
    form_set(form, "PIECE_FRAGS", choice->piece_frags);
    form_set(form, "A_TRANSPOSED", a->is_transposed);
    form_set(form, "A_ACCESS", a->access);
    form_set(form, "B_TRANSPOSED", b->is_transposed);
    form_set(form, "B_ACCESS", b->access);
}

typedef struct gemm_grid {
    uint64_t groups[3];
    uint64_t group_bytes;
    gpu_location sums;
    int64_t parts, part_depth;
} gemm_grid;

static gpu_status launch(op_call *call, const tile_form *form, const gemm_problem *problem,
                         const gemm_grid *grid)
{
    gemm_params params = {.alpha = scalar_bits(problem->stored, problem->alpha),
                          .beta = scalar_bits(problem->stored, problem->beta),
                          .parts = (uint32_t)grid->parts,
                          .part_depth = (uint32_t)grid->part_depth};
    gemm_fill_numbers(problem, params.numbers);
    gpu_location buffers[GEMM_PLACES + 1] = {[GEMM_PLACES] = grid->sums};
    for (int i = 0; i < GEMM_PLACES; i++)
        buffers[i] = problem->of[i].at;
    const uint64_t *groups = grid->groups;
    gpu_launch wanted = LAUNCH(params, buffers, groups[0], groups[1], groups[2]);
    return form_launch(call, form, &wanted, grid->group_bytes);
}

static gpu_status launch_tiles(op_call *call, const gemm_problem *problem,
                               const gemm_choice *choice, gemm_grid grid, bool is_grouped)
{
    const tile_units *units = &choice->units;
    const tile_shape *tile = &choice->shape.tile;
    tile_form form = begin_form("gemm_tiles", problem, choice, choice->parts);
    gemm_add_sweep(&form, choice);
    form_add_source(&form, gemm_tiles_text);
    form_set(&form, "IN_PARTS", choice->parts > 0);
    form_set(&form, "GROUPED", is_grouped);
    grid.part_depth = choice->part_depth;
    grid.group_bytes = weight_of_products(units, (uint64_t)tile_rows(units, tile) *
                                                     (uint64_t)tile_columns(units, tile) *
                                                     (uint64_t)grid.part_depth);
    return launch(call, &form, problem, &grid);
}

gpu_status gemm_launch_groups(op_call *call, const gemm_problem *model, const gemm_choice *choice,
                              gpu_buffer *table, size_t count, uint64_t tiles)
{
    gemm_grid grid = {{tiles}, .sums = {table}, .parts = (int64_t)count};
    return launch_tiles(call, model, choice, grid, true);
}

static gpu_status finish(op_call *call, const gemm_problem *problem, const gemm_choice *choice,
                         gpu_location sums, int64_t parts)
{
    tile_form form = begin_form("gemm_finish", problem, choice, false);
    form_add_source(&form, gemm_finish_text);
    form.threads = BUILTIN_GROUP_THREADS;
    uint64_t runs = (uint64_t)problem->m *
                    ceil_div((uint64_t)problem->n, (uint64_t)run_length(problem->stored));
    return launch(call, &form, problem,
                  &(gemm_grid){{ceil_div(runs, BUILTIN_GROUP_THREADS), (uint64_t)problem->batch},
                               .sums = sums,
                               .parts = parts});
}

/* Gives the operand as it then is in `matrix`. */
static gpu_status repack(op_call *call, const gemm_problem *problem, const gemm_choice *choice,
                         int which, gpu_location to, gemm_matrix *matrix)
{
    const gemm_matrix *from = &problem->of[which];
    value_type type = choice->decodes_first ? choice->units.type : problem->stored;
    const operand_route *route = &choice->routes[which];
    tile_form form = {"gemm_repack",
                      repack_params_fields,
                      {gemm_repack_text},
                      .stored = problem->stored,
                      .unit = type,
                      .result = type,
                      .threads = BUILTIN_GROUP_THREADS};
    form_set(&form, "CHUNK_VALUES", choice->units.chunk_values);
    form_set(&form, "ACCESS", route->repacking_access);

    int64_t lines = operand_lines(problem, which), batches = operand_batches(problem, which);
    int64_t pitch = repacked_pitch(problem, choice);
    *matrix = (gemm_matrix){to, {batches > 1 ? lines * pitch : 0, pitch, value_bytes(type)}};
    repack_params params = {.steps = {from->steps[0], from->steps[1], from->steps[2]},
                            .rows = (int32_t)lines,
                            .columns = (int32_t)problem->k,
                            .by_rows = route->repacks_by_rows};
    uint64_t chunks = ceil_div((uint64_t)problem->k, (uint64_t)choice->units.chunk_values);
    const gpu_location buffers[] = {to, from->at};
    return form_launch(call, &form,
                       &LAUNCH(params, buffers,
                               ceil_div((uint64_t)lines * chunks, BUILTIN_GROUP_THREADS),
                               (uint64_t)batches),
                       0);
}

static gpu_status run_own(op_call *call, const gemm_problem *problem, const gemm_choice *choice,
                          gpu_location workspace)
{
    gemm_problem repacked = *problem;
    for (int which = OF_A; which <= OF_B; which++)
        if (choice->routes[which].is_repacked)
            GPU_TRY(repack(call, problem, choice, which,
                           location_plus(workspace, choice->repacked_at[which]),
                           &repacked.of[which]));
    if (choice->decodes_first)
        repacked.stored = choice->units.type;
    gemm_grid grid = {
        {gemm_tile_count(problem, choice), (uint64_t)choice->parts, (uint64_t)problem->batch},
        .sums = location_plus(workspace, choice->sums_at),
        .parts = choice->parts};
    return launch_tiles(call, &repacked, choice, grid, false);
}

static gpu_status run_vendor(op_call *call, const gemm_problem *problem, const gemm_choice *choice,
                             gpu_location workspace)
{
    if (call->rehearsing)
        return GPU_OK;
    gpu_stream *stream = call->stream;
    gemm_problem its = choice->parts
                           ? gemm_sums_problem(problem, location_plus(workspace, choice->sums_at))
                           : *problem;
    for (int i = 0; i <= GEMM_PLACES; i++) {
        gpu_buffer *buffer = i < GEMM_PLACES ? its.of[i].at.buffer : workspace.buffer;
        if (buffer)
            GPU_TRY(stream_use_buffer(stream, buffer));
    }
    gpu_status status = op_device(call)->backend->gemm_library->run(
        stream, &its, choice, location_plus(workspace, choice->vendor_at));
    /* It may have queued some of its kernels, which must be waited for either way. */
    gpu_status counted = stream_count(stream, (uint64_t)(its.batch * its.m) * (uint64_t)its.n);
    return status == GPU_OK ? counted : status;
}

gpu_status gemm_steps(op_call *call, const gemm_problem *problem, const gemm_choice *choice)
{
    if (problem->batch == 0 || problem->m == 0 || problem->n == 0)
        return GPU_OK;
    /* As in BLAS, a product that is empty or scaled by zero adds nothing, whatever else is NaN. */
    bool is_scaled =
        problem->stored == VALUE_F64 ? problem->alpha != 0 : (float)problem->alpha != 0;
    if (problem->k == 0 || !is_scaled) {
        gemm_problem without = *problem;
        without.alpha = 0;
        return finish(call, &without, choice, (gpu_location){0}, 0);
    }
    gpu_location workspace = {0};
    if (choice->workspace_bytes) {
        gpu_tensor taken = SCRATCH(call, GPU_U8, (int64_t)choice->workspace_bytes);
        workspace = view_location(&taken);
    }
    GPU_TRY((choice->provider == GEMM_PROVIDER_CUBLAS ? run_vendor : run_own)(call, problem, choice,
                                                                              workspace));
    return choice->parts ? finish(call, problem, choice, location_plus(workspace, choice->sums_at),
                                  choice->parts)
                         : GPU_OK;
}
