/* Gathering, and the choice among the ways to scatter. */
#include "ops/scatter/scatter.h"

#include "ops/matrices.h"
#include "ops/scatter/fixed_sums.h"
#include "ops/scatter/runs.h"

/* An index that moves fewer elements than this is not worth sorting. */
#define SHORTEST_SORTED_ROW 16

gpu_status gather_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                         const gpu_tensor *index, int axis)
{
    gpu_tensor to = *out, from = *input, by = view_broadcast(index, out);
    /* Whole rows then move with nothing to unpack, and so with nothing to wait for between loads.
     */
    if (axis < input->rank - 1 && lies_in_packs(out) && lies_in_packs(input) &&
        by.strides[by.rank - 1] == 0) {
        to = view_packs(out);
        from = view_packs(input);
        by.shape[by.rank - 1] = 1;
    }
    return run_map(call, &(op_job){.body = "y = x;",
                                   .operands = {OUT(y, &to, .raw = true), IN(index, &by),
                                                IN(x, &from, .raw = true, .picked_by = "index",
                                                   .axis = axis)}});
}

static bool view_as_rows(const gpu_tensor *tensor, int axis, gpu_tensor *rows)
{
    return view_matrix(VIEW(view_move(tensor, axis, 0)), 1, rows);
}

/* The job as matrices, if each index stands for a whole row of them. */
static bool moves_rows(const scatter_job *job, scatter_job *rows)
{
    *rows = *job;
    return !job->skips_no_row && view_as_rows(&job->out, job->axis, &rows->out) &&
           view_as_rows(&job->index, job->axis, &rows->index) &&
           view_as_rows(&job->source, job->axis, &rows->source) &&
           (rows->index.strides[1] == 0 || rows->index.shape[1] == 1);
}

static gpu_status sum_rows(op_call *call, const scatter_job *rows)
{
    run_list runs;
    GPU_TRY(sort_into_runs(call, &runs, VIEW(view_remove(&rows->index, 1)), rows->out.shape[0],
                           NO_ROW));
    return reduce_runs(call, &runs,
                       (run_reduction){FOLD_SUM, &rows->out, &rows->source, .adds = rows->adds});
}

/* Each element as a row of its own. */
static gpu_status sum_elements(op_call *call, const scatter_job *job)
{
    int64_t outputs = (int64_t)tensor_count(&job->out);
    gpu_tensor target, dense = {0}, source;
    if (!view_matrix(&job->out, job->out.rank, &target)) {
        dense = scratch_matrix(call, &job->out, job->out.rank, &target);
        if (job->adds)
            GPU_TRY(copy_tensor(call, &dense, &job->out));
    }
    gpu_tensor order = view_positions(&job->out, every_axis(&job->out));
    gpu_tensor numbers = scratch_like(call, index_dtype(outputs), &job->index);
    GPU_TRY(
        run_map(call, &(op_job){.sources = {fixed_sums_text},
                                .kernel = "number_outputs",
                                .operands = {OUT(number, &numbers), IN(index, &job->index),
                                             POSITION(line, VIEW(view_line_offsets(job, &order)))},
                                .scalars = {RANGE_SCALARS(job), INDEX_SCALAR(outputs, outputs),
                                            INDEX_SCALAR(jump, order.strides[job->axis])},
                                .reports_indices = true}));
    run_list runs;
    GPU_TRY(sort_into_runs(call, &runs, &numbers, outputs, outputs));
    GPU_TRY(flatten_to_vector(call, &job->source, &source));
    GPU_TRY(
        reduce_runs(call, &runs, (run_reduction){FOLD_SUM, &target, &source, .adds = job->adds}));
    return dense.dtype ? copy_tensor(call, &job->out, &dense) : GPU_OK;
}

gpu_status scatter_sums(op_call *call, scatter_job job)
{
    if (job.out.rank == 0) {
        job.out = view_insert(&job.out, 0, 1);
        job.index = view_insert(&job.index, 0, 1);
        job.source = view_insert(&job.source, 0, 1);
    }
    gpu_tensor whole = job.out;
    for (int axis = 0; axis < whole.rank; axis++)
        job.out.shape[axis] = axis == job.axis ? whole.shape[axis] : job.source.shape[axis];
    bool is_empty = tensor_count(&job.source) == 0;
    if (!job.adds && (is_empty || tensor_count(&job.out) < tensor_count(&whole)))
        GPU_TRY(zero_tensor(call, &whole));
    if (is_empty)
        return GPU_OK;
    if (TYPE(whole.dtype) & INTEGERS)
        return scatter_integers(call, &job);

    /* An output of no elements needs no sums, but its indices are all at fault. */
    bool is_fixed = fits_fixed_point(&job) && tensor_count(&whole) > 0;
    scatter_job rows;
    if (moves_rows(&job, &rows) && (!is_fixed || (rows.source.shape[1] >= SHORTEST_SORTED_ROW &&
                                                  magnitude(rows.source.strides[1]) <= 1)))
        return sum_rows(call, &rows);
    return is_fixed ? scatter_in_fixed_point(call, &job) : sum_elements(call, &job);
}
