/* shaders/scatter/fixed_sums.glsl tells how floats become integers. */
#include "ops/scatter/fixed_sums.h"

#include "ops/matrices.h"

/* The sums that one group keeps in shared memory, and the bytes of each. */
#define LARGEST_TILE 4096
#define TILE_SUM_BYTES 12
/* The terms that a thread of such a group holds at once. */
#define TILE_ITEMS 8
/* A shorter line leaves most of a group idle. */
#define SHORTEST_TILED_LINE 256
/* A longer line gets a group only among enough others to fill a device. */
#define LONGEST_LONE_LINE 16384
#define LONGEST_TILED_LINE 262144
#define ENOUGH_LINES 256
/* With this many outputs to a term, it is cheaper to visit only those that get one. */
#define SPARSE_RATIO 16
/* An atomic that misses the cache costs as much as reading the terms a few times. So sums that span
 * more than a large cache are made in bands of the axis, each with a pass over all terms. */
#define BAND_BYTES (16 * MIB)
#define MOST_BANDS 8

extern const char tiled_sums_text[];

bool fits_fixed_point(const scatter_job *job)
{
    return job->out.dtype != GPU_F64 && job->index.shape[job->axis] <= INT32_MAX;
}

/* The bits of a term: no sum may overflow, and a subgroup adds them as two halves of 24. */
static int term_bits(const scatter_job *job)
{
    return MIN(62 - bits_to_count(job->index.shape[job->axis]), 47);
}

gpu_tensor view_line_offsets(const scatter_job *job, const gpu_tensor *target)
{
    gpu_tensor offsets = view_positions(&job->index, every_axis(&job->index));
    for (int axis = 0; axis < offsets.rank; axis++)
        offsets.strides[axis] = axis == job->axis ? 0 : target->strides[axis];
    return offsets;
}

/* A TABLE whose coordinates are such an offset and an index. */
static gpu_tensor view_lines(const scatter_job *job, const gpu_tensor *target)
{
    return (gpu_tensor){target->buffer,
                        target->offset,
                        target->dtype,
                        2,
                        {1, target->shape[job->axis]},
                        {1, target->strides[job->axis]}};
}

gpu_status scatter_integers(op_call *call, const scatter_job *job)
{
    return run_map(call,
                   &(op_job){.sources = {fixed_sums_text},
                             .kernel = job->out.dtype == GPU_I32 ? "add_i32" : "add_i64",
                             .operands = {IN(x, &job->source), IN(index, &job->index),
                                          POSITION(line, VIEW(view_line_offsets(job, &job->out))),
                                          TABLE(target, VIEW(view_lines(job, &job->out)))},
                             .scalars = {RANGE_SCALARS(job)},
                             .reports_indices = true});
}

/* The job as matrices, with a line along the axis in each row. */
typedef struct tiling {
    gpu_tensor out, index, source;
    int tile;
    int64_t tiles; /* Of one line. */
} tiling;

static bool view_as_lines(const gpu_tensor *tensor, int axis, gpu_tensor *lines)
{
    return view_matrix(VIEW(view_move(tensor, axis, tensor->rank - 1)), tensor->rank - 1, lines) &&
           magnitude(lines->strides[1]) <= 1;
}

static bool plan_tiles(const gpu_device *device, const scatter_job *job, tiling *plan)
{
    if (!view_as_lines(&job->out, job->axis, &plan->out) ||
        !view_as_lines(&job->index, job->axis, &plan->index) ||
        !view_as_lines(&job->source, job->axis, &plan->source))
        return false;
    int64_t lines = plan->out.shape[0], sums = plan->out.shape[1], terms = plan->source.shape[1];
    plan->tile = LARGEST_TILE;
    while ((uint32_t)plan->tile * TILE_SUM_BYTES > device->info.max_shared_bytes ||
           plan->tile / 2 >= MAX(sums, SHORTEST_TILED_LINE))
        plan->tile /= 2;
    plan->tiles = (sums + plan->tile - 1) / plan->tile;
    /* Each tile reads all the terms of its line. */
    return terms <= (lines < ENOUGH_LINES ? LONGEST_LONE_LINE : LONGEST_TILED_LINE) &&
           plan->tiles * terms <= 2 * (terms + sums) &&
           (terms + sums >= SHORTEST_TILED_LINE || lines <= ENOUGH_LINES);
}

static gpu_status sum_in_tiles(op_call *call, const scatter_job *job, const tiling *plan)
{
    int64_t longest = MAX(plan->source.shape[1], plan->tile);
    uint32_t threads = 1u << bits_to_count(MIN(longest, LARGEST_TILE) / TILE_ITEMS);
    char defines[64];
    snprintf(defines, sizeof defines, "TILE=%d TILE_ITEMS=%d ADDS=%d", plan->tile, TILE_ITEMS,
             job->adds);
    op_job tiled = {.sources = {fixed_sums_text, tiled_sums_text},
                    .kernel = "sum_tile",
                    .defines = defines,
                    .operands = {TABLE(target, &plan->out), TABLE(indices, &plan->index),
                                 TABLE(source, &plan->source)},
                    .scalars = {RANGE_SCALARS(job), INDEX_SCALAR(term_bits, term_bits(job)),
                                INDEX_SCALAR(tiles, plan->tiles)},
                    .reports_indices = true};
    return run_groups(call, &tiled, MIN(MAX(threads, 64), most_group_threads(call)),
                      (uint64_t)(plan->out.shape[0] * plan->tiles), 1);
}

/* What each output has in scratch, and the greatest finite term of all. */
typedef struct accumulators {
    gpu_tensor coarse, fine, tops, largest;
    int64_t band_start, band_length; /* The indices whose coarse sums are being made. */
} accumulators;

/* A map over the terms. It loads an index only when it asks for it, unless it `holds_index`. */
static gpu_status visit_terms(op_call *call, const scatter_job *job, const accumulators *sums,
                              const char *kernel, bool holds_index)
{
    gpu_tensor indices = view_lines(job, &job->index), spots = view_line_offsets(job, &job->index);
    spots.strides[job->axis] = job->index.strides[job->axis];
    return run_map(
        call, &(op_job){.sources = {fixed_sums_text},
                        .kernel = kernel,
                        .defines = "EVERY_THREAD=1",
                        .operands = {IN(x, &job->source), IN(largest, &sums->largest),
                                     IN(index, holds_index ? &job->index : NULL),
                                     TABLE(indices, holds_index ? NULL : &indices),
                                     POSITION(spot, &spots),
                                     POSITION(line, VIEW(view_line_offsets(job, &sums->tops))),
                                     POSITION(target_line, VIEW(view_line_offsets(job, &job->out))),
                                     TABLE(target, VIEW(view_lines(job, &job->out))),
                                     TABLE(coarse, VIEW(view_lines(job, &sums->coarse))),
                                     TABLE(fine, VIEW(view_lines(job, &sums->fine))),
                                     TABLE(tops, VIEW(view_lines(job, &sums->tops)))},
                        .scalars = {RANGE_SCALARS(job), INDEX_SCALAR(term_bits, term_bits(job)),
                                    INDEX_SCALAR(band_start, sums->band_start),
                                    INDEX_SCALAR(band_length, sums->band_length)},
                        .reports_indices = true});
}

static gpu_status add_coarse(op_call *call, const scatter_job *job, accumulators sums)
{
    int64_t length = job->out.shape[job->axis];
    uint64_t reached =
        MIN((uint64_t)(length * sums.coarse.strides[job->axis]), tensor_count(&job->source));
    uint64_t bands = ceil_div(reached, BAND_BYTES / sizeof(int64_t));
    int64_t widest = (int64_t)ceil_div((uint64_t)length, bands > MOST_BANDS ? 1 : MAX(bands, 1));
    for (; sums.band_start < length; sums.band_start += widest) {
        sums.band_length = MIN(widest, length - sums.band_start);
        GPU_TRY(visit_terms(call, job, &sums, "add_coarse", true));
    }
    return GPU_OK;
}

static gpu_status finish_all(op_call *call, const scatter_job *job, const accumulators *sums)
{
    const gpu_tensor *out = &job->out;
    return run_map(call,
                   &(op_job){.sources = {fixed_sums_text},
                             .kernel = "finish_all",
                             .operands = {OPERAND(y, ROLE_WRITE | (job->adds ? ROLE_READ : 0), out),
                                          IN(coarse, &sums->coarse), IN(top, &sums->tops),
                                          IN(largest, &sums->largest),
                                          POSITION(slot, VIEW(view_positions(out, ~0u))),
                                          TABLE(fine, VIEW(view_lines(job, &sums->fine)))},
                             .scalars = {INDEX_SCALAR(term_bits, term_bits(job))}});
}

static gpu_status sum_in_scratch(op_call *call, const scatter_job *job, bool is_sparse)
{
    const gpu_tensor *out = &job->out;
    accumulators sums = {.coarse = scratch_like(call, GPU_I64, out)};
    sums.fine = scratch_like(call, GPU_I64, out);
    sums.tops = scratch_like(call, GPU_U32, out);
    sums.largest = op_scratch(call, GPU_F32, 0, NULL);
    GPU_TRY(
        run_rows(call, &(op_job){.sources = {fixed_sums_text},
                                 .kernel = "find_largest",
                                 .operands = {IN(x, &job->source), ROW_OUT(largest, &sums.largest)},
                                 .folded = every_axis(out),
                                 .folds = 1}));
    if (is_sparse && !job->adds)
        GPU_TRY(zero_tensor(call, out));
    if (is_sparse)
        GPU_TRY(visit_terms(call, job, &sums, "clear_some", true));
    else
        GPU_TRY(run_map(
            call,
            &(op_job){.body = "", .operands = {OUT(coarse, &sums.coarse), OUT(top, &sums.tops)}}));
    GPU_TRY(add_coarse(call, job, sums));
    GPU_TRY(visit_terms(call, job, &sums, "add_fine", false));
    return is_sparse ? visit_terms(call, job, &sums, "finish_some", true)
                     : finish_all(call, job, &sums);
}

gpu_status scatter_in_fixed_point(op_call *call, const scatter_job *job)
{
    bool is_sparse = tensor_count(&job->out) / SPARSE_RATIO > tensor_count(&job->source);
    tiling plan;
    if (plan_tiles(op_device(call), job, &plan) &&
        !(is_sparse && job->adds && plan.out.shape[0] * plan.tiles > ENOUGH_LINES))
        return sum_in_tiles(call, job, &plan);
    return sum_in_scratch(call, job, is_sparse);
}
