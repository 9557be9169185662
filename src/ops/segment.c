/* The segment family. */
#include "ops/matrices.h"
#include "ops/scatter/runs.h"
#include "ops/scatter/scatter.h"

#include <tandem/ops/segment.h>

extern const char segment_text[];

typedef struct segment_call {
    const char *function;
    run_fold fold;
    bool is_sorted;
    const gpu_tensor *segments; /* The result, or its gradient. */
    const gpu_tensor *data, *grad_data, *ids;
} segment_call;

/* `rows` is the data or its gradient. */
static gpu_status check_shapes(const op_call *call, const segment_call *given,
                               const gpu_tensor *rows)
{
    GPU_TRY(expect_rank(call, rows, 1, GPU_MAX_RANK));
    GPU_TRY(EXPECT_SHAPE(call, given->ids, rows->shape[0]));
    GPU_TRY(expect_like(call, given->data, rows));
    gpu_tensor model = *rows;
    model.shape[0] = view_length(given->segments, 0);
    return expect_like(call, given->segments, &model);
}

static gpu_status list_segments(op_call *call, const segment_call *given, run_list *runs)
{
    int64_t count = given->segments->shape[0];
    return given->is_sorted ? find_runs(call, runs, given->ids, count)
                            : sort_into_runs(call, runs, given->ids, count, NO_ROW);
}

static gpu_status reduce(op_call *call, const segment_call *given)
{
    run_list runs;
    GPU_TRY(list_segments(call, given, &runs));
    return reduce_runs(call, &runs, (run_reduction){given->fold, given->segments, given->data});
}

static gpu_status forward(gpu_stream *stream, segment_call given)
{
    const gpu_tensor *out = given.segments, *data = given.data, *segment_ids = given.ids;
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, given.function, READS(data, FLOATS),
                     READS(segment_ids, INTEGERS), WRITES(out, type_of(data))));
    GPU_TRY(check_shapes(&call, &given, data));
    return OP_RUN(&call, reduce(&call, &given));
}

#define OF_SEGMENT(variable, view) IN(variable, view, .picked_by = "id", .quiet = true)

static gpu_status differentiate(op_call *call, const segment_call *given)
{
    const gpu_tensor *dx = given->grad_data, *dy = given->segments;
    gpu_tensor ids = view_along(given->ids, dx->rank, 0);
    run_list runs;
    /* A sum needs no runs, but finding them is what checks the order. */
    if (given->fold != FOLD_SUM || given->is_sorted)
        GPU_TRY(list_segments(call, given, &runs));
    if (given->fold == FOLD_SUM)
        return gather_tensor(call, dx, dy, &ids, 0);

    op_job job = {.sources = {segment_text},
                  .operands = {OUT(dx, dx), IN(id, &ids), OF_SEGMENT(dy, dy)},
                  .scalars = {I64_SCALAR(count, dy->shape[0])}};
    gpu_tensor views[2];
    if (given->fold == FOLD_MEAN) {
        for (int i = 0; i < 2; i++)
            views[i] =
                view_along(VIEW(view_slice(&runs.starts, 0, i, dy->shape[0], 1)), dx->rank, 0);
        job.kernel = "mean_backward";
        job_add(&job, (job_operand)OF_SEGMENT(start, &views[0]));
        job_add(&job, (job_operand)OF_SEGMENT(end, &views[1]));
        return run_map(call, &job);
    }
    views[0] = scratch_like(call, index_dtype(dx->shape[0]), dy);
    run_reduction again = {given->fold, NULL, given->data, .notes = &views[0]};
    if (given->fold == FOLD_PROD) {
        views[1] = scratch_like(call, compute_dtype(dy->dtype), dy);
        again.fold = FOLD_NONZERO_PROD;
        again.out = &views[1];
        job.kernel = "prod_backward";
        job_add(&job, (job_operand)OF_SEGMENT(zeros, &views[0]));
        job_add(&job, (job_operand)OF_SEGMENT(product, &views[1]));
        job_add(&job, (job_operand)IN(x, given->data));
    } else {
        views[1] = view_positions(dx, 1);
        job.kernel = "extreme_backward";
        job_add(&job, (job_operand)OF_SEGMENT(winner, &views[0]));
        job_add(&job, (job_operand)POSITION(row, &views[1]));
    }
    GPU_TRY(reduce_runs(call, &runs, again));
    return run_map(call, &job);
}

static gpu_status backward(gpu_stream *stream, segment_call given)
{
    const gpu_tensor *grad_data = given.grad_data, *grad_output = given.segments;
    const gpu_tensor *data = given.data, *segment_ids = given.ids;
    bool is_linear = given.fold == FOLD_SUM || given.fold == FOLD_MEAN;
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, given.function, READS(grad_output, FLOATS),
                     READS(data, type_of(grad_output) | (is_linear ? MAY_BE_NULL : 0)),
                     READS(segment_ids, INTEGERS), WRITES(grad_data, type_of(grad_output))));
    GPU_TRY(check_shapes(&call, &given, grad_data));
    return OP_RUN(&call, differentiate(&call, &given));
}

#define SEGMENT_OP(name, fold, is_sorted)                                                          \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *data,       \
                          const gpu_tensor *segment_ids)                                           \
    {                                                                                              \
        return forward(stream,                                                                     \
                       (segment_call){__func__, fold, is_sorted, out, data, NULL, segment_ids});   \
    }                                                                                              \
    gpu_status gpu_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_data,              \
                                     const gpu_tensor *grad_output, const gpu_tensor *data,        \
                                     const gpu_tensor *segment_ids)                                \
    {                                                                                              \
        return backward(stream, (segment_call){__func__, fold, is_sorted, grad_output, data,       \
                                               grad_data, segment_ids});                           \
    }
#define SEGMENT_OPS(name, fold)                                                                    \
    SEGMENT_OP(segment_##name, fold, true)                                                         \
    SEGMENT_OP(unsorted_segment_##name, fold, false)

SEGMENT_OPS(sum, FOLD_SUM)
SEGMENT_OPS(mean, FOLD_MEAN)
SEGMENT_OPS(max, FOLD_MAX)
SEGMENT_OPS(min, FOLD_MIN)
SEGMENT_OPS(prod, FOLD_PROD)
