/* The embedding family. */
#include "ops/matrices.h"
#include "ops/scatter/runs.h"
#include "ops/scatter/scatter.h"

#include <tandem/ops/embedding.h>

#include <inttypes.h>

/* NOLINTNEXTLINE(misc-redundant-expression): that the two are the same is the point. */
_Static_assert(GPU_NO_PADDING == NO_ROW, "padding_idx is passed on as a row to skip");

extern const char embedding_text[];

static gpu_status check_weight(const op_call *call, const gpu_tensor *weight, int64_t padding_idx)
{
    GPU_TRY(expect_rank(call, weight, 2, 2));
    if (padding_idx < GPU_NO_PADDING || padding_idx >= weight->shape[0])
        return op_refuse(call, "padding_idx is %" PRId64 ", and %s has %" PRId64 " rows",
                         padding_idx, op_name_of(call, weight), weight->shape[0]);
    return GPU_OK;
}

static gpu_status check_embedding(const op_call *call, const gpu_tensor *out,
                                  const gpu_tensor *input, const gpu_tensor *weight,
                                  int64_t padding_idx)
{
    GPU_TRY(check_weight(call, weight, padding_idx));
    GPU_TRY(expect_rank(call, input, 0, GPU_MAX_RANK - 1));
    return expect_like(call, out, VIEW(view_insert(input, input->rank, weight->shape[1])));
}

gpu_status gpu_embedding(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                         const gpu_tensor *weight)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, INTEGERS),
                     READS(weight, FLOATS | ONLY_MOVED),
                     WRITES(out, type_of(weight) | ONLY_MOVED)));
    GPU_TRY(check_embedding(&call, out, input, weight, GPU_NO_PADDING));
    return gather_tensor(&call, out, weight, VIEW(view_insert(input, input->rank, 1)), 0);
}

static gpu_status sum_gradients(op_call *call, const gpu_tensor *grad_weight,
                                const gpu_tensor *grad_output, const gpu_tensor *input,
                                int64_t padding_idx)
{
    run_list runs;
    gpu_tensor rows;
    GPU_TRY(sort_into_runs(call, &runs, input, grad_weight->shape[0], padding_idx));
    GPU_TRY(flatten_to_matrix(call, grad_output, input->rank, &rows));
    return reduce_runs(call, &runs, (run_reduction){FOLD_SUM, grad_weight, &rows});
}

gpu_status gpu_embedding_backward(gpu_stream *stream, const gpu_tensor *grad_weight,
                                  const gpu_tensor *grad_output, const gpu_tensor *input,
                                  int64_t padding_idx)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS), READS(input, INTEGERS),
                     WRITES(grad_weight, type_of(grad_output))));
    GPU_TRY(check_embedding(&call, grad_output, input, grad_weight, padding_idx));
    return OP_RUN(&call, sum_gradients(&call, grad_weight, grad_output, input, padding_idx));
}

/* In a backward pass, `out` and `weight` are their gradients. */
typedef struct bag_call {
    const gpu_tensor *out, *max_indices, *input, *weight, *offsets;
    gpu_bag_mode mode;
    int64_t padding_idx;
} bag_call;

static gpu_status check_bags(const op_call *call, const bag_call *bags)
{
    const gpu_tensor *input = bags->input, *offsets = bags->offsets;
    if ((unsigned)bags->mode > GPU_BAG_MAX)
        return op_refuse(call, "mode is %d, which is no gpu_bag_mode", (int)bags->mode);
    if (bags->max_indices && bags->mode != GPU_BAG_MAX)
        return op_refuse(call, "max_indices was given, and mode is not GPU_BAG_MAX");
    GPU_TRY(check_weight(call, bags->weight, bags->padding_idx));
    GPU_TRY(expect_rank(call, offsets, 1, 1));
    if (input->rank != (offsets ? 1 : 2))
        return op_refuse(call, "input has %d axes; it must have 1 with offsets and 2 without",
                         input->rank);
    int64_t count = (offsets ? offsets : input)->shape[0];
    bool has_end = offsets && view_length(bags->out, 0) == count - 1;
    GPU_TRY(EXPECT_SHAPE(call, bags->out, count - has_end, bags->weight->shape[1]));
    GPU_TRY(expect_like(call, bags->max_indices, bags->out));
    return expect_room_for(call, bags->max_indices, bags->weight->shape[0] - 1);
}

static gpu_status list_bags(op_call *call, const bag_call *bags, run_list *runs)
{
    int64_t count = bags->out->shape[0], places = (int64_t)tensor_count(bags->input);
    *runs =
        (run_list){.keys = SCRATCH(call, index_dtype(count), places), .skipped = bags->padding_idx};
    runs->starts = SCRATCH(call, index_dtype(places), count + 1);
    GPU_TRY(flatten_to_vector(call, bags->input, &runs->rows));
    GPU_TRY(
        run_map(call, &(op_job){.sources = {embedding_text},
                                .kernel = bags->offsets ? "find_bag_starts" : "space_bags_evenly",
                                .operands = {OUT(start, &runs->starts),
                                             POSITION(bag, VIEW(view_range(count + 1))),
                                             TABLE(offsets, bags->offsets)},
                                .scalars = {INDEX_SCALAR(places, places),
                                            INDEX_SCALAR(bag_size, places / MAX(count, 1))},
                                .reports_indices = true,
                                .heavy = true}));
    return run_map(call, &(op_job){.sources = {runs_text, embedding_text},
                                   .kernel = "find_bags",
                                   .operands = {OUT(bag, &runs->keys),
                                                POSITION(place, VIEW(view_range(places))),
                                                TABLE(starts, &runs->starts)},
                                   .heavy = true});
}

static gpu_status reduce_bags(op_call *call, const bag_call *bags)
{
    static const run_fold folds[] = {
        [GPU_BAG_MEAN] = FOLD_MEAN, [GPU_BAG_SUM] = FOLD_SUM, [GPU_BAG_MAX] = FOLD_MAX};
    run_list runs;
    GPU_TRY(list_bags(call, bags, &runs));
    return reduce_runs(
        call, &runs,
        (run_reduction){folds[bags->mode], bags->out, bags->weight, .notes = bags->max_indices});
}

gpu_status gpu_embedding_bag(gpu_stream *stream, const gpu_tensor *out,
                             const gpu_tensor *max_indices, const gpu_tensor *input,
                             const gpu_tensor *weight, const gpu_tensor *offsets, gpu_bag_mode mode,
                             int64_t padding_idx)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, INTEGERS), READS(weight, FLOATS),
                     READS(offsets, INTEGERS | MAY_BE_NULL), WRITES(out, type_of(weight)),
                     WRITES(max_indices, INTEGERS | MAY_BE_NULL)));
    bag_call bags = {out, max_indices, input, weight, offsets, mode, padding_idx};
    GPU_TRY(check_bags(&call, &bags));
    return OP_RUN(&call, reduce_bags(&call, &bags));
}

/* A row's gradient is the sum, over the places that name it, of the gradient of each one's bag. */
static gpu_status spread_bags(op_call *call, const bag_call *bags)
{
    if (bags->mode == GPU_BAG_MAX)
        return scatter_sums(call, (scatter_job){*bags->weight, *bags->max_indices, *bags->out,
                                                .skips_no_row = true});
    int64_t count = bags->out->shape[0];
    run_list of_bags, of_rows;
    GPU_TRY(list_bags(call, bags, &of_bags));
    gpu_tensor shares = SCRATCH(call, compute_dtype(bags->out->dtype), count);
    if (bags->mode == GPU_BAG_MEAN) {
        GPU_TRY(reduce_runs(call, &of_bags, (run_reduction){FOLD_SUM, &shares}));
        GPU_TRY(run_map(call, &(op_job){.body = "share = ONE / max(share, ONE);",
                                        .operands = {UPDATE(share, &shares)}}));
    }
    GPU_TRY(sort_into_runs(call, &of_rows, bags->input, bags->weight->shape[0], bags->padding_idx));
    gpu_tensor places = of_rows.rows;
    of_rows.rows = scratch_like(call, of_bags.keys.dtype, &places);
    of_rows.skipped = count;
    GPU_TRY(gather_tensor(call, &of_rows.rows, &of_bags.keys, &places, 0));
    return reduce_runs(call, &of_rows,
                       (run_reduction){FOLD_SUM, bags->weight, bags->out,
                                       .factors = bags->mode == GPU_BAG_MEAN ? &shares : NULL});
}

gpu_status gpu_embedding_bag_backward(gpu_stream *stream, const gpu_tensor *grad_weight,
                                      const gpu_tensor *grad_output, const gpu_tensor *max_indices,
                                      const gpu_tensor *input, const gpu_tensor *offsets,
                                      gpu_bag_mode mode, int64_t padding_idx)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS),
                     READS(max_indices, INTEGERS | (mode == GPU_BAG_MAX ? 0 : MAY_BE_NULL)),
                     READS(input, INTEGERS), READS(offsets, INTEGERS | MAY_BE_NULL),
                     WRITES(grad_weight, type_of(grad_output))));
    bag_call bags = {grad_output, max_indices, input, grad_weight, offsets, mode, padding_idx};
    GPU_TRY(check_bags(&call, &bags));
    return OP_RUN(&call, spread_bags(&call, &bags));
}
