/* Fitting Tandem's own kernels to a product: which tiles, read how, and in how many parts. */
#include "gemm/choice.h"

#include <math.h>

/* No sum of this many products of bytes overflows an i32. */
#define DEEPEST_BYTE_SUM 32768
#define LEAST_REPACKED_VALUES 65536
#define MOST_SUM_WORDS 128 /* In one thread's registers. */
#define LEAST_PART_STAGES 4
#define CACHE_LINE_BYTES 128

/* Times are in the clock cycles of one core, as the shapes' speeds are multiplications in each. */
#define GROUP_CYCLES 2000
#define LAUNCH_CYCLES 5000
#define CORE_BYTES_PER_CYCLE 12

static bool runs_across(const gemm_problem *problem, int which)
{
    const int64_t *steps = problem->of[which].steps;
    if (values_of[problem->stored].bits < 8)
        return which == OF_B && problem->b_is_packed_by_n;
    return steps[ROW_STEP] && magnitude(steps[ROW_STEP]) < magnitude(steps[COLUMN_STEP]);
}

static operand_access access_of(const gemm_problem *problem, int which, const tile_units *units,
                                bool is_transposed)
{
    const gemm_matrix *matrix = &problem->of[which];
    int bits = values_of[problem->stored].bits;
    if (bits < 8 && runs_across(problem, which) != is_transposed)
        return BY_VALUE_PACKED_DOWN;
    int64_t inner = matrix->steps[is_transposed ? ROW_STEP : COLUMN_STEP];
    int64_t outer = matrix->steps[is_transposed ? COLUMN_STEP : ROW_STEP];
    int64_t length = is_transposed ? operand_lines(problem, which) : problem->k;
    uint64_t offsets = matrix->at.offset | (uint64_t)outer | (uint64_t)matrix->steps[BATCH_STEP];
    bool is_whole = inner == value_bytes(problem->stored) && length % units->chunk_values == 0 &&
                    offsets % (uint64_t)(units->chunk_values * bits / 8) == 0;
    return is_whole ? BY_CHUNK : BY_VALUE;
}

/* What the candidates are chosen for. */
typedef struct search {
    const gpu_device *device;
    const gemm_problem *problems;
    size_t count;
    bool may_repack, may_split; /* For speed. */
    bool takes_workspace;
    bool has_one_depth, keeps_rows;
} search;

static operand_route route_of(const search *task, int which, const tile_units *units, int lines)
{
    const gemm_problem *first = task->problems;
    bool is_across = runs_across(first, which);
    operand_route route = {.is_transposed =
                               is_across && units->transposes &&
                               lines % (units->chunk_values * units->engine->row_grain) == 0};
    for (size_t i = 0; i < task->count; i++)
        route.access = MAX(route.access, access_of(&first[i], which, units, route.is_transposed));
    bool is_reused = operand_lines(first, OF_A + OF_B - which) >= REPACKING_LINES;
    bool is_awkward = is_across != route.is_transposed || first->stored == VALUE_BIT;
    route.is_repacked = task->may_repack && route.access != BY_CHUNK && (is_reused || is_awkward) &&
                        operand_lines(first, which) * first->k >= LEAST_REPACKED_VALUES;
    return route;
}

/* What a group sums between fetching a tile into some registers, and the next into the same. */
static int round_depth(const gemm_choice *choice)
{
    return choice->shape.steps * choice->units.k * choice->shape.tile.fetches;
}

/* A tile at the edge moves back inside, if its results then still start on a whole run. */
static operand_access unchecked_access(const gemm_problem *problem, int which,
                                       const operand_route *route, int tile_lines)
{
    if (operand_lines(problem, which) >= tile_lines && (which == OF_A || problem->n % 8 == 0))
        return BY_CHUNK_INSIDE;
    return route->is_transposed ? BY_CHUNK : BY_CHUNK_CLAMPED;
}

static bool choose_routes(const search *task, gemm_choice *choice)
{
    const gemm_problem *problem = task->problems;
    const tile_units *units = &choice->units;
    /* Only repacking tells the bits past the end from those that are zero. */
    bool must_decode = problem->stored == VALUE_BIT && !is_portable(units);
    bool may_decode = !is_portable(units) && problem->stored != units->type && task->may_repack;
    choice->decodes_first =
        must_decode || (may_decode && MIN(problem->m, problem->n) >= REPACKING_LINES);
    const int lines[] = {tile_rows(units, &choice->shape.tile),
                         tile_columns(units, &choice->shape.tile)};
    /* A check costs the copies that go ahead nothing, and a load into registers much. */
    bool may_skip_checks = task->has_one_depth && !units->engine->copies_ahead &&
                           problem->k % round_depth(choice) == 0;
    for (int which = OF_A; which <= OF_B; which++) {
        operand_route *route = &choice->routes[which];
        *route = route_of(task, which, units, lines[which]);
        if (route->is_repacked || choice->decodes_first) {
            *route = (operand_route){.is_repacked = true,
                                     .repacks_by_rows = runs_across(problem, which),
                                     .repacking_access = access_of(problem, which, units, false)};
            choice->repacked_at[which] =
                take_workspace(choice, operand_batches(problem, which),
                               operand_lines(problem, which), repacked_pitch(problem, choice));
        }
        if (may_skip_checks && route->access == BY_CHUNK)
            route->access = unchecked_access(problem, which, route, lines[which]);
        if (choice->shape.overlaps && route->access >= BY_CHUNK)
            return false;
    }
    return task->takes_workspace || !must_decode;
}

static bool lay_out_pool(const search *task, gemm_choice *choice)
{
    const tile_units *units = &choice->units;
    const tile_shape *tile = &choice->shape.tile;
    const int lines[] = {tile_rows(units, tile), tile_columns(units, tile)};
    int depth = choice->shape.steps * units->k, sizes[2];
    value_type fetched = choice->decodes_first ? units->type : task->problems->stored;
    choice->interleaves =
        choice->shape.overlaps && depth * values_of[fetched].bits < 8 * CACHE_LINE_BYTES;
    choice->b_is_deep = choice->interleaves && !choice->routes[OF_B].is_transposed;
    const int depths[] = {depth, choice->b_is_deep ? 2 * depth : depth};
    for (int which = OF_A; which <= OF_B; which++)
        sizes[which] = choice->routes[which].is_transposed
                           ? tile_chunks(units, depths[which], lines[which] / units->chunk_values)
                           : tile_chunks(units, lines[which], depths[which] / units->chunk_values);
    choice->b_start = sizes[OF_A];
    choice->stage_chunks = sizes[OF_A] + sizes[OF_B];
    choice->pool_chunks = tile->stages * choice->stage_chunks;
    choice->piece_frags = choose_piece(units, tile, tile->frags_across, &choice->pool_chunks);
    choice->pool_chunks += task->keeps_rows ? lines[OF_A] : 0;
    int sum_words = lines[0] * lines[1] / tile_threads(units, tile) * 4 / run_length(units->type);
    return choice->piece_frags && sum_words <= MOST_SUM_WORDS &&
           tile_fits(task->device, units, tile, choice->pool_chunks);
}

/* The most of k that one group may sum. */
static int64_t deepest_part(const gpu_device *device, const gemm_choice *choice)
{
    const tile_units *units = &choice->units;
    const tile_shape *tile = &choice->shape.tile;
    int depth = round_depth(choice), inner_turns = tile->fetches * (choice->shape.steps + 1);
    if (choice->routes[OF_A].access > BY_CHUNK || choice->routes[OF_B].access > BY_CHUNK)
        inner_turns += 2 * (tile_rows(units, tile) + tile_columns(units, tile)) * depth /
                       tile_threads(units, tile);
    int64_t most = MIN(most_turns(device, inner_turns) * depth, INT32_MAX / depth * depth);
    bool may_overflow = values_of[units->type].sum == VALUE_I32 && units->type != VALUE_BIT;
    return may_overflow ? MIN(most, DEEPEST_BYTE_SUM / depth * depth) : most;
}

/* Gives the time that the choice would take, or infinity if it cannot serve. */
static double choose_parts(const search *task, gemm_choice *choice)
{
    const gemm_problem *problem = task->problems;
    const tile_shape *tile = &choice->shape.tile;
    uint64_t rows = (uint64_t)tile_rows(&choice->units, tile), cores = task->device->cores;
    uint64_t columns = (uint64_t)tile_columns(&choice->units, tile), k = 1;
    uint64_t stage = (uint64_t)round_depth(choice);
    double tiles = 0;
    for (const gemm_problem *each = problem; each < problem + task->count; each++) {
        tiles += (double)each->batch * (double)ceil_div((uint64_t)each->m, rows) *
                 (double)ceil_div((uint64_t)each->n, columns);
        k = MAX(k, (uint64_t)each->k);
    }
    uint64_t parts = ceil_div(k, (uint64_t)deepest_part(task->device, choice));
    if (parts > 1 && !task->takes_workspace)
        return INFINITY;
    uint64_t idle_share = (uint64_t)((double)(cores * (uint64_t)tile->resident) / MAX(tiles, 1));
    if (task->may_split)
        parts = MAX(parts, MIN(idle_share, k / (LEAST_PART_STAGES * stage)));
    choice->part_depth = (int64_t)round_up(ceil_div(k, parts), stage);
    parts = ceil_div(k, (uint64_t)choice->part_depth);

    /* A core that has only a few of its groups is not at full speed. */
    double rounds = fmax(ceil(tiles * (double)parts / (double)cores), (tile->resident + 1) / 2.0);
    double products = (double)(rows * columns) * (double)choice->part_depth;
    double cycles =
        rounds * (products / choice->shape.speed + (double)GROUP_CYCLES / tile->resident);
    if (parts == 1)
        return cycles;
    uint64_t before = choice->workspace_bytes;
    choice->parts = (int64_t)parts;
    choice->sums_at =
        take_workspace(choice, problem->batch, choice->parts * problem->m, sums_pitch(problem));
    return cycles + LAUNCH_CYCLES +
           (double)(choice->workspace_bytes - before) / (double)(cores * CORE_BYTES_PER_CYCLE);
}

/* `least_workspace` is lowered to that of any candidate which needs more than is allowed. */
static bool choose_shape(const search *task, const tile_units *all, int count,
                         size_t most_workspace, gemm_choice *best, uint64_t *least_workspace)
{
    double least = INFINITY;
    for (const tile_units *units = all; units < all + count; units++) {
        for (const gemm_shape *shape = units->engine->gemm_shapes; shape->steps; shape++) {
            gemm_choice choice = {
                .provider = is_portable(units) ? GEMM_PROVIDER_PORTABLE : GEMM_PROVIDER_MATRIX,
                .precision =
                    values_of[units->type == VALUE_TF32 ? VALUE_TF32 : task->problems->stored]
                        .precision,
                .units = *units,
                .shape = *shape,
                .d_is_aligned = true};
            for (size_t i = 0; i < task->count; i++)
                choice.d_is_aligned &= has_aligned_runs(&task->problems[i]);
            if (!choose_routes(task, &choice) || !lay_out_pool(task, &choice))
                continue;
            double time = choose_parts(task, &choice);
            if (choice.workspace_bytes > MIN(most_workspace, INT64_MAX - 1)) {
                *least_workspace = MIN(*least_workspace, choice.workspace_bytes);
            } else if (time < least) {
                least = time;
                *best = choice;
            }
        }
    }
    return isfinite(least);
}

static bool choose_within(search task, const tile_units *units, int count, size_t most_workspace,
                          gemm_choice *choice, uint64_t *least_workspace)
{
    /* Workspace that is only for speed is given up one use at a time. */
    for (int uses = task.takes_workspace ? 2 : 0; uses >= 0; uses--) {
        task.may_split = uses > 0;
        task.may_repack = uses > 1;
        if (choose_shape(&task, units, count, most_workspace, choice, least_workspace))
            return true;
    }
    return false;
}

static gpu_status choose_own(const search *task, const gemm_preference *preference,
                             gemm_choice *choice)
{
    const gemm_problem *problem = task->problems;
    gemm_provider wanted = preference->prefer_provider;
    if (wanted == GEMM_PROVIDER_CUBLAS)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "cuBLAS is no provider of grouped products; leave the provider to Tandem");
    size_t most = preference->max_workspace_bytes;
    uint64_t least = UINT64_MAX;
    tile_units units[MAX_TILE_UNITS];
    int count = list_matrix_units(task->device, problem->stored, preference, units);
    /* Counting bits needs no decoding, which only a large product repays. */
    bool counts_bits =
        problem->stored == VALUE_BIT && MIN(problem->m, problem->n) < REPACKING_LINES;
    if ((wanted == GEMM_PROVIDER_MATRIX || (wanted == GEMM_PROVIDER_AUTO && !counts_bits)) &&
        choose_within(*task, units, count, most, choice, &least))
        return GPU_OK;
    units[0] = portable_units(problem->stored);
    if (wanted != GEMM_PROVIDER_MATRIX && choose_within(*task, units, 1, most, choice, &least))
        return GPU_OK;
    if (least != UINT64_MAX)
        return refuse_workspace(least, most);
    if (wanted == GEMM_PROVIDER_MATRIX)
        return refuse_matrix_units(task->device, problem->stored);
    return gpu_fail(GPU_ERR_UNSUPPORTED,
                    "a group's K is more than %s sums in one launch; use "
                    "gpu_gemm() for it",
                    task->device->info.name);
}

gpu_status choose_tiles(const gpu_device *device, const gemm_problem *problem,
                        const gemm_preference *preference, gemm_choice *choice)
{
    const search task = {device, problem, 1, .takes_workspace = true, .has_one_depth = true};
    return choose_own(&task, preference, choice);
}

gpu_status gemm_choose_for_groups(const gpu_device *device, const gemm_problem *problems,
                                  size_t count, const gemm_preference *preference,
                                  gemm_choice *choice)
{
    return choose_own(&(search){device, problems, count}, preference, choice);
}

gpu_status gemm_choose_for_experts(const gpu_device *device, const gemm_problem *typical,
                                   const gemm_preference *preference, gemm_choice *choice)
{
    const search task = {device, typical, 1, .has_one_depth = true, .keeps_rows = true};
    return choose_own(&task, preference, choice);
}
