/* Fitting a pass of flash attention to a device, and launching it. */
#include "ops/attention/flash_pass.h"

#include "tiles/form.h"

#define MOST_SLICES 32
#define LEAST_PART_TILES 4
/* The chunks of a panel that a thread may hold on their way. */
#define MOST_SHARE 10

GPU_KERNEL_STRUCT(flash_params, gpu_address places[5], statistics; int64_t steps[16];
                  uint64_t scale, unit; int32_t own_rows, other_rows, widths[2], result_columns;
                  uint32_t heads, heads_per_key, parts, part_rows, statistics_pitch, flags;);

/* As in the kernel: its places, and its flags. */
enum {
    OF_OWN0,
    OF_OWN1,
    OF_OTHER0,
    OF_OTHER1,
    OF_RESULT,
    FLASH_PLACES
};
enum {
    IS_CAUSAL = 1,
    AS_SUMS = 2,
    IS_ALIGNED = 4
};

extern const char results_text[], flash_text[];

static int width_of(const flash_pass *pass, int which)
{
    return (int)pass->other[which]->shape[WIDTH_AXIS];
}

/* Cuts the operands into about so many slices, and gives whether the pool then fits. */
static bool lay_out_pool(const gpu_device *device, flash_pass *pass, int cuts)
{
    const tile_units *units = &pass->units;
    const tile_shape *tile = &pass->shape.tile;
    int rows = tile_rows(units, tile), others = tile_columns(units, tile);
    int products = pass->own[1] ? 2 : 1, values = units->chunk_values;
    int grain = MAX(units->k, values * units->engine->row_grain);
    int widest = MAX(width_of(pass, 0), width_of(pass, products - 1));
    int slice = (int)round_up(ceil_div((uint64_t)widest, (uint64_t)cuts), (uint64_t)grain);
    int frag_columns = tile->teams_across * units->n;
    int columns = (int)round_up((uint64_t)width_of(pass, 2 - products),
                                (uint64_t)MAX(frag_columns, values * units->engine->row_grain));
    pass->slice_steps = slice / units->k;
    pass->applied_steps = MAX(others / units->k / cuts, 1);
    pass->result_frags = columns / frag_columns;

    own_place place = pass->shape.own_rows;
    pass->own_slice_start = tile_chunks(units, others, slice / values);
    pass->panel_chunks = MAX(
        pass->own_slice_start + (place == IN_PANELS ? tile_chunks(units, rows, slice / values) : 0),
        tile_chunks(units, pass->applied_steps * units->k, columns / values));
    int end = tile->stages * pass->panel_chunks, passing = 0;
    for (int i = 0; i < 2; i++) {
        pass->slices[i] = i < products ? (width_of(pass, i) + slice - 1) / slice : 0;
        int size = tile_chunks(units, rows, pass->slices[i] * slice / values);
        pass->own_starts[i] = end;
        end += place == IN_POOL && i < products ? size : 0;
        passing = MAX(passing, place == IN_REGISTERS ? size : 0);
    }
    pass->weights_start = end;
    end += units->engine->holds_weights ? 0 : tile_chunks(units, rows, others / values);
    pass->fold_start = end;
    end += tile->teams_down * tile->teams_across * units->fold_chunks;
    pass->pool_chunks = MAX(end, passing);
    pass->piece_frags = choose_piece(units, tile, pass->result_frags, &pass->pool_chunks);
    return pass->piece_frags && units->transposes && others % units->k == 0 &&
           others / units->k % pass->applied_steps == 0 && rows <= MAX_FLASH_ROWS &&
           tile_fits(device, units, tile, pass->pool_chunks);
}

static bool fit_shape(const gpu_device *device, flash_pass *pass)
{
    int widest = pass->own[1] ? pass->shape.widest_sloped : pass->shape.widest;
    if (MAX(width_of(pass, 0), width_of(pass, 1)) > widest)
        return false;
    for (int cuts = 1; cuts <= MOST_SLICES; cuts *= 2) {
        bool fits = lay_out_pool(device, pass, cuts);
        int share = pass->panel_chunks / tile_threads(&pass->units, &pass->shape.tile);
        if (fits &&
            (pass->units.engine->copies_ahead || share <= MOST_SHARE || cuts == MOST_SLICES))
            return true;
    }
    return false;
}

/* The first shape that fits, unless half its rows would be padding and a later one has fewer. */
static bool choose_shape(const gpu_device *device, const tile_units *all, int count,
                         flash_pass *pass)
{
    int chosen_rows = 0;
    for (const tile_units *units = all; units < all + count; units++) {
        for (const flash_shape *shape = units->engine->flash_shapes; shape->widest; shape++) {
            int rows = tile_rows(units, &shape->tile);
            if (chosen_rows &&
                (2 * pass->own[0]->shape[ROW_AXIS] > chosen_rows || rows >= chosen_rows))
                continue;
            flash_pass candidate = *pass;
            candidate.units = *units;
            candidate.shape = *shape;
            if (fit_shape(device, &candidate)) {
                *pass = candidate;
                chosen_rows = rows;
            }
        }
    }
    return chosen_rows > 0;
}

static uint64_t own_tiles(const flash_pass *pass)
{
    return ceil_div((uint64_t)pass->own[0]->shape[ROW_AXIS],
                    (uint64_t)tile_rows(&pass->units, &pass->shape.tile));
}

/* Where the own rows make too few groups to fill the device, the others are shared out. */
static void choose_parts(const op_call *call, flash_pass *pass)
{
    const gpu_device *device = op_device(call);
    const tile_shape *tile = &pass->shape.tile;
    int others = tile_columns(&pass->units, tile), weight_steps = others / pass->units.k;
    int64_t seen = pass->other[0]->shape[ROW_AXIS], own_rows = pass->own[0]->shape[ROW_AXIS];
    seen = MAX(pass->is_causal && !pass->owns_keys ? MIN(seen, own_rows) : seen, 1);
    uint64_t tiles = ceil_div((uint64_t)seen, (uint64_t)others);
    int inner_turns = (pass->slices[0] + pass->slices[1]) * (pass->slice_steps + 2) +
                      3 * weight_steps + tile->teams_across + 4;
    uint64_t parts = ceil_div(tiles, (uint64_t)most_turns(device, inner_turns));
    uint64_t groups = own_tiles(pass) * (uint64_t)(pass->heads * pass->own[0]->shape[BATCH_AXIS]);
    uint64_t idle_share = (uint64_t)device->cores * (uint64_t)tile->resident / groups;
    uint64_t part_bytes = groups * (uint64_t)tile_rows(&pass->units, tile) * MOST_ROW_BYTES;
    idle_share = MIN(idle_share, workspace_left(call, pass->preference) / part_bytes);
    parts = MAX(parts, MIN(idle_share, tiles / LEAST_PART_TILES));
    pass->part_rows = (int64_t)ceil_div(tiles, MAX(parts, 1)) * others;
    pass->parts = (int64_t)ceil_div((uint64_t)seen, (uint64_t)pass->part_rows);
}

gpu_status choose_flash_pass(const op_call *call, flash_pass *pass)
{
    const gpu_device *device = op_device(call);
    gemm_provider wanted = pass->preference->prefer_provider;
    value_type stored = value_type_of(pass->own[0]->dtype);
    if (wanted == GEMM_PROVIDER_CUBLAS)
        return op_fail(call, GPU_ERR_UNSUPPORTED, "cuBLAS has none; leave the provider to Tandem");
    tile_units units[MAX_TILE_UNITS];
    bool tries_units = wanted != GEMM_PROVIDER_PORTABLE && values_of[stored].bits == 16;
    int count = tries_units ? list_matrix_units(device, stored, pass->preference, units) : 0;
    if (!choose_shape(device, units, count, pass)) {
        if (wanted == GEMM_PROVIDER_MATRIX) {
            gpu_status status = refuse_matrix_units(device, stored);
            return op_fail(call, status, "%s", gpu_last_error());
        }
        units[0] = portable_units(stored);
        if (!choose_shape(device, units, 1, pass))
            return op_fail(call, GPU_ERR_UNSUPPORTED, "no tile fits %s", device->info.name);
    }
    choose_parts(call, pass);
    return GPU_OK;
}

/* A peak is the greatest score, which a scale of zero or less would not leave so. */
static bool scales_first(const flash_pass *pass)
{
    return !pass->is_backward && !((float)pass->scale > 1e-30F);
}

static gpu_status find_kernel(gpu_device *device, const flash_pass *pass, gpu_kernel **kernel)
{
    value_type stored = value_type_of(pass->own[0]->dtype);
    tile_form form = {"flash",
                      flash_params_fields,
                      {results_text, flash_text},
                      .stored = stored,
                      .result = stored};
    form_use_units(&form, &pass->units, &pass->shape.tile, pass->pool_chunks, true);
    form_set(&form, "BACKWARD", pass->is_backward);
    form_set(&form, "OWNS_KEYS", pass->owns_keys);
    form_set(&form, "SCALES_FIRST", scales_first(pass));
    form_set(&form, "HOLDS_WEIGHTS", pass->units.engine->holds_weights);
    form_set(&form, "OWN_ROWS", pass->shape.own_rows);
    form_set(&form, "SLICE_STEPS", pass->slice_steps);
    form_set(&form, "SLICES0", pass->slices[0]);
    form_set(&form, "SLICES1", pass->slices[1]);
    form_set(&form, "APPLIED_STEPS", pass->applied_steps);
    form_set(&form, "RESULT_FRAGS", pass->result_frags);
    form_set(&form, "PIECE_FRAGS", pass->piece_frags);
    form_set(&form, "PANEL_CHUNKS", pass->panel_chunks);
    form_set(&form, "OWN_SLICE_START", pass->own_slice_start);
    form_set(&form, "OWN0_START", pass->own_starts[0]);
    form_set(&form, "OWN1_START", pass->own_starts[1]);
    form_set(&form, "WEIGHTS_START", pass->weights_start);
    form_set(&form, "FOLD_START", pass->fold_start);
    return form_kernel(device, &form, kernel);
}

static bool has_aligned_runs(const gpu_tensor *result)
{
    int64_t run = run_length(value_type_of(result->dtype));
    const int64_t *strides = result->strides;
    int64_t first = (int64_t)(result->offset / gpu_dtype_size(result->dtype));
    return strides[WIDTH_AXIS] == 1 &&
           (first | strides[0] | strides[1] | strides[2] | result->shape[WIDTH_AXIS]) % run == 0;
}

gpu_status launch_flash_pass(op_call *call, const flash_pass *pass, const gpu_tensor *result,
                             bool as_sums, const gpu_tensor *statistics)
{
    gpu_kernel *kernel;
    GPU_TRY(find_kernel(op_device(call), pass, &kernel));
    const gpu_tensor *own = pass->own[0], *other = pass->other[0];
    value_type type = value_type_of(own->dtype);
    const gpu_tensor *keys = pass->owns_keys ? own : other;
    double log_of_e = type == VALUE_F64 ? 1 : 1.4426950408889634; /* In the base of POWER(). */
    flash_params params = {
        .scale = scalar_bits(type, pass->scale),
        .unit = scalar_bits(type,
                            (pass->is_backward || scales_first(pass) ? 1 : pass->scale) * log_of_e),
        .own_rows = (int32_t)own->shape[ROW_AXIS],
        .other_rows = (int32_t)other->shape[ROW_AXIS],
        .widths = {(int32_t)other->shape[WIDTH_AXIS], (int32_t)pass->other[1]->shape[WIDTH_AXIS]},
        .result_columns = (int32_t)pass->result_columns,
        .heads = (uint32_t)pass->heads,
        .heads_per_key = (uint32_t)(pass->heads / keys->shape[HEAD_AXIS]),
        .parts = (uint32_t)pass->parts,
        .part_rows = (uint32_t)pass->part_rows,
        .statistics_pitch = pass->is_backward ? (uint32_t)statistics->shape[ROW_AXIS] : 0,
        .flags = (pass->is_causal ? IS_CAUSAL : 0) | (as_sums ? AS_SUMS : 0) |
                 (has_aligned_runs(result) ? IS_ALIGNED : 0)};
    const gpu_tensor *all[] = {own, pass->own[1], other, pass->other[1], result, statistics};
    gpu_location buffers[COUNT_OF(all)] = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (!all[i] || tensor_count(all[i]) == 0)
            continue;
        buffers[i] = (gpu_location){all[i]->buffer, all[i]->offset};
        for (int axis = 0; axis < (i == OF_RESULT ? 4 : 3) && i < FLASH_PLACES; axis++)
            if (all[i]->shape[axis] > 1)
                params.steps[3 * i + (size_t)axis] =
                    all[i]->strides[axis] * (int64_t)gpu_dtype_size(all[i]->dtype);
    }
    uint64_t products = (uint64_t)tile_rows(&pass->units, &pass->shape.tile) *
                        (uint64_t)pass->part_rows *
                        (uint64_t)(width_of(pass, 0) + width_of(pass, 1));
    gpu_launch launch = LAUNCH(params, buffers, own_tiles(pass) * (uint64_t)pass->parts,
                               (uint64_t)pass->heads, (uint64_t)own->shape[BATCH_AXIS]);
    return op_launch_heavy(call, kernel, &launch, weight_of_products(&pass->units, products));
}
