/* The ops that order, select and search, and their backward passes. */
#include "ops/moves.h"
#include "ops/sort/keys.h"

#include <inttypes.h>
#include <tandem/ops/sort.h>

static gpu_tensor as_rows(const gpu_tensor *tensor, int axis)
{
    return tensor->rank ? view_move(tensor, axis, tensor->rank - 1) : view_insert(tensor, 0, 1);
}

#define ROWS(tensor, axis) VIEW_IF(tensor, as_rows(tensor, axis))

/* That `part` has the shape of `whole`, but may be shorter along the axis. */
static gpu_status expect_start_of(const op_call *call, const gpu_tensor *part,
                                  const gpu_tensor *whole, int axis)
{
    gpu_tensor wanted = *whole;
    if (whole->rank && part->rank == whole->rank)
        wanted.shape[axis] = MIN(part->shape[axis], whole->shape[axis]);
    return expect_like(call, part, &wanted);
}

static gpu_status sort(op_call *call, const gpu_tensor *values, const gpu_tensor *indices,
                       const gpu_tensor *input, int axis, bool descending)
{
    GPU_TRY(op_resolve_axis(call, input, &axis));
    GPU_TRY(expect_like(call, values, input));
    GPU_TRY(expect_like(call, indices, input));
    GPU_TRY(expect_room_for(call, indices, view_length(input, axis) - 1));
    return OP_RUN(call, sort_rows(call, ROWS(values, axis), ROWS(indices, axis),
                                  VIEW(as_rows(input, axis)), descending, 0));
}

gpu_status gpu_sort(gpu_stream *stream, const gpu_tensor *values, const gpu_tensor *indices,
                    const gpu_tensor *input, int axis, bool descending)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, SORTABLE),
                     WRITES(values, type_of(input) | ONLY_MOVED),
                     WRITES(indices, INTEGERS | MAY_BE_NULL)));
    return sort(&call, values, indices, input, axis, descending);
}

gpu_status gpu_argsort(gpu_stream *stream, const gpu_tensor *indices, const gpu_tensor *input,
                       int axis, bool descending)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, SORTABLE), WRITES(indices, INTEGERS)));
    return sort(&call, NULL, indices, input, axis, descending);
}

gpu_status gpu_msort(gpu_stream *stream, const gpu_tensor *values, const gpu_tensor *indices,
                     const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, SORTABLE),
                     WRITES(values, type_of(input) | ONLY_MOVED),
                     WRITES(indices, INTEGERS | MAY_BE_NULL)));
    return sort(&call, values, indices, input, 0, false);
}

gpu_status gpu_topk(gpu_stream *stream, const gpu_tensor *values, const gpu_tensor *indices,
                    const gpu_tensor *input, int axis, bool largest)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, SORTABLE),
                     WRITES(values, type_of(input) | ONLY_MOVED), WRITES(indices, INTEGERS)));
    GPU_TRY(op_resolve_axis(&call, input, &axis));
    GPU_TRY(expect_start_of(&call, values, input, axis));
    GPU_TRY(expect_like(&call, indices, values));
    GPU_TRY(expect_room_for(&call, indices, view_length(input, axis) - 1));
    gpu_tensor views[] = {as_rows(values, axis), as_rows(indices, axis), as_rows(input, axis)};
    return OP_RUN(&call, select_first(&call, &views[0], &views[1], &views[2], largest));
}

gpu_status gpu_kthvalue(gpu_stream *stream, const gpu_tensor *values, const gpu_tensor *indices,
                        const gpu_tensor *input, int64_t k, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, SORTABLE),
                     WRITES(values, type_of(input) | ONLY_MOVED), WRITES(indices, INTEGERS)));
    GPU_TRY(op_resolve_axis(&call, input, &axis));
    GPU_TRY(expect_reduced(&call, values, input, 1u << axis));
    GPU_TRY(expect_like(&call, indices, values));
    int64_t length = view_length(input, axis);
    GPU_TRY(expect_room_for(&call, indices, length - 1));
    if (k < 1 || k > length)
        return op_refuse(&call,
                         "k is %" PRId64 "; it counts from 1, and axis %d of input has %" PRId64
                         " elements",
                         k, axis, length);
    gpu_tensor views[] = {view_unreduced(values, input->rank, 1u << axis),
                          view_unreduced(indices, input->rank, 1u << axis), *input};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        views[i] = as_rows(&views[i], axis);
    return OP_RUN(&call, select_ranked(&call, &views[0], &views[1], &views[2], k - 1));
}

static gpu_status put_back(op_call *call, const gpu_tensor *grad_input,
                           const gpu_tensor *grad_output, const gpu_tensor *indices)
{
    if (row_length(grad_output) < row_length(grad_input))
        GPU_TRY(zero_tensor(call, grad_input));
    return run_map(call,
                   &(op_job){.body = "dx = dy;",
                             .operands = {IN(dy, grad_output, .raw = true), IN(index, indices),
                                          OUT(dx, grad_input, .raw = true, .picked_by = "index",
                                              .axis = grad_input->rank - 1)}});
}

/* How much of each row a forward pass gives. */
typedef enum row_share {
    WHOLE_ROW,
    START_OF_ROW,
    ONE_OF_ROW
} row_share;

static gpu_status backward(const char *function, row_share share, gpu_stream *stream,
                           const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                           const gpu_tensor *indices, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(grad_output, FLOATS | ONLY_MOVED),
                     READS(indices, INTEGERS),
                     WRITES(grad_input, type_of(grad_output) | ONLY_MOVED)));
    GPU_TRY(op_resolve_axis(&call, grad_input, &axis));
    GPU_TRY(share == WHOLE_ROW      ? expect_like(&call, grad_output, grad_input)
            : share == START_OF_ROW ? expect_start_of(&call, grad_output, grad_input, axis)
                                    : expect_reduced(&call, grad_output, grad_input, 1u << axis));
    GPU_TRY(expect_like(&call, indices, grad_output));
    gpu_tensor views[] = {*grad_input, view_unreduced(grad_output, grad_input->rank, 1u << axis),
                          view_unreduced(indices, grad_input->rank, 1u << axis)};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        views[i] = as_rows(&views[i], axis);
    return OP_RUN(&call, put_back(&call, &views[0], &views[1], &views[2]));
}

#define BACKWARD(name, share)                                                                      \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *grad_input,                        \
                          const gpu_tensor *grad_output, const gpu_tensor *indices, int axis)      \
    {                                                                                              \
        return backward(__func__, share, stream, grad_input, grad_output, indices, axis);          \
    }

BACKWARD(sort_backward, WHOLE_ROW)
BACKWARD(topk_backward, START_OF_ROW)
BACKWARD(kthvalue_backward, ONE_OF_ROW)

gpu_status gpu_msort_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                              const gpu_tensor *grad_output, const gpu_tensor *indices)
{
    return backward(__func__, WHOLE_ROW, stream, grad_input, grad_output, indices, 0);
}

gpu_status gpu_searchsorted(gpu_stream *stream, const gpu_tensor *out,
                            const gpu_tensor *sorted_sequence, const gpu_tensor *input, bool right)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(sorted_sequence, SORTABLE),
                     READS(input, type_of(sorted_sequence) | ONLY_MOVED), WRITES(out, INTEGERS)));
    GPU_TRY(expect_rank(&call, sorted_sequence, 1, GPU_MAX_RANK));
    if (sorted_sequence->rank > 1) {
        gpu_tensor rows = *sorted_sequence;
        rows.shape[rows.rank - 1] = input->rank ? row_length(input) : 1;
        GPU_TRY(expect_like(&call, input, &rows));
    }
    GPU_TRY(expect_like(&call, out, input));
    GPU_TRY(expect_room_for(&call, out, row_length(sorted_sequence)));
    return OP_RUN(&call, search_rows(&call, out, sorted_sequence, input, right));
}
