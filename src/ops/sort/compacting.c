/* The ops that list some of a tensor's elements. shaders/sort/sort_compact.glsl tells how. */
#include "ops/moves.h"
#include "ops/sort/keys.h"

#include <tandem/ops/sort.h>

#define WORD_BITS 32

extern const char sort_compact_text[];

#define STEP(name, words)                                                                          \
    .sources = {sort_keys_text, sort_compact_text}, .kernel = (name), .defines = (words)

typedef struct marks {
    gpu_tensor words, starts;
} marks;

/* What a map over `space` needs to find whether an element is marked, and its rank. */
#define RANK_OPERANDS(marks, space)                                                                \
    POSITION(at, VIEW(view_positions(space, every_axis(space)))), TABLE(words, &(marks).words),    \
        TABLE(starts, &(marks).starts)

/* Marks and counts the elements that are not zero. */
static gpu_status mark(op_call *call, marks *made, const gpu_tensor *count, const gpu_tensor *input)
{
    gpu_tensor row;
    GPU_TRY(read_as_row(call, input, &row));
    int64_t words = (int64_t)ceil_div((uint64_t)row_length(&row), WORD_BITS);
    made->words = scratch_rows(call, GPU_U32, &row, words);
    made->starts = scratch_rows(call, place_dtype(call, &row), &row, words);
    key_order order = order_of(input->dtype, false, 0);
    GPU_TRY(
        fold_chunks(call, &(op_job){STEP("mark", order.defines)}, &made->words, &row, WORD_BITS));
    /* The scalar makes an INDEX wide enough for the sums. */
    return run_scan(call, &(op_job){STEP("count_marks", order_of(GPU_U32, false, 0).defines),
                                    .operands = {IN(word, &made->words), OUT(start, &made->starts),
                                                 ROW_OUT(count, count)},
                                    .scalars = {INDEX_SCALAR(most, row_length(&row))},
                                    .folded = 1u << 1});
}

static gpu_status list_nonzero(op_call *call, const gpu_tensor *out, const gpu_tensor *count,
                               const gpu_tensor *input)
{
    if (tensor_count(input) == 0)
        return zero_tensor(call, count);
    marks marked;
    GPU_TRY(mark(call, &marked, count, input));
    if (tensor_count(out) == 0)
        return GPU_OK;
    char defines[128];
    snprintf(defines, sizeof defines, "%s AXES=%d", order_of(GPU_U32, false, 0).defines,
             input->rank);
#define ON(axis) POSITION(on##axis, VIEW(view_positions(input, 1u << (axis))))
    return run_map(call,
                   &(op_job){STEP("list_coordinates", defines), .space = input,
                             .operands = {RANK_OPERANDS(marked, input), TABLE(list, out), ON(0),
                                          ON(1), ON(2), ON(3), ON(4), ON(5), ON(6), ON(7)}});
}

gpu_status gpu_nonzero(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *count,
                       const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, ALL_REALS | ONLY_MOVED),
                     WRITES(out, INTEGERS), WRITES(count, INTEGERS)));
    GPU_TRY(expect_rank(&call, out, 2, 2));
    GPU_TRY(EXPECT_SHAPE(&call, out, out->shape[0], input->rank));
    GPU_TRY(expect_rank(&call, count, 0, 0));
    GPU_TRY(expect_room_for(&call, count, (int64_t)tensor_count(input)));
    for (int axis = 0; axis < input->rank; axis++)
        GPU_TRY(expect_room_for(&call, out, input->shape[axis] - 1));
    return OP_RUN(&call, list_nonzero(&call, out, count, input));
}

typedef struct run_outputs {
    const gpu_tensor *values, *inverse, *lengths, *count;
} run_outputs;

/* Of the runs of equal values in a row, whose elements came from `origins` unless that is NULL. */
static gpu_status list_runs(op_call *call, const run_outputs *out, const gpu_tensor *row,
                            const gpu_tensor *origins)
{
    key_order order = order_of(row->dtype, false, 0);
    int64_t total = row_length(row), listed = MIN(out->values->shape[0], total);
    gpu_tensor flags = scratch_rows(call, GPU_BOOL, row, total);
    GPU_TRY(run_map(call, &(op_job){STEP("flag_runs", order.defines),
                                    .operands = {OUT(begins, &flags), IN(x, row, .raw = true),
                                                 POSITION(at, VIEW(view_positions(row, 1u << 1))),
                                                 TABLE(row, row, .raw = true)}}));
    marks marked;
    GPU_TRY(mark(call, &marked, out->count, &flags));

    gpu_tensor bounds = SCRATCH(call, place_dtype(call, row), out->lengths ? listed + 1 : 0);
    gpu_tensor inverse = {0}, runs = {0};
    if (out->inverse) {
        inverse = scratch_like(call, out->inverse->dtype, out->inverse);
        GPU_TRY(read_as_row(call, &inverse, &runs));
    }
    GPU_TRY(run_map(
        call, &(op_job){STEP("list_runs", order.defines),
                        .operands = {IN(x, row, .raw = true), IN(origin, origins),
                                     OUT(run, out->inverse ? &runs : NULL,
                                         .picked_by = origins ? "origin" : NULL, .axis = 1,
                                         .quiet = true),
                                     RANK_OPERANDS(marked, row),
                                     TABLE(list, out->values, .raw = true), TABLE(bounds, &bounds)},
                        .scalars = {INDEX_SCALAR(total, total)}}));
    if (out->inverse)
        GPU_TRY(copy_tensor(call, out->inverse, &inverse));
    if (!out->lengths)
        return GPU_OK;
    gpu_tensor first = view_slice(out->lengths, 0, 0, listed, 1);
    return run_map(call, &(op_job){STEP("measure_runs", order.defines),
                                   .operands = {POSITION(run, VIEW(view_positions(&first, 1u))),
                                                IN(count, out->count), TABLE(bounds, &bounds),
                                                TABLE(lengths, &first)}});
}

static gpu_status list_distinct(op_call *call, const run_outputs *out, const gpu_tensor *input,
                                bool sorts)
{
    if (tensor_count(input) == 0)
        return zero_tensor(call, out->count);
    gpu_tensor row;
    GPU_TRY(read_as_row(call, input, &row));
    if (!sorts)
        return list_runs(call, out, &row, NULL);
    gpu_tensor sorted = scratch_rows(call, row.dtype, &row, row_length(&row));
    const gpu_tensor *origins =
        VIEW_IF(out->inverse, scratch_rows(call, place_dtype(call, &row), &row, row_length(&row)));
    GPU_TRY(sort_rows(call, &sorted, origins, &row, false, 0));
    return list_runs(call, out, &sorted, origins);
}

static gpu_status unique(const char *function, bool sorts, gpu_stream *stream,
                         const gpu_tensor *output, const gpu_tensor *inverse_indices,
                         const gpu_tensor *counts, const gpu_tensor *count, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, SORTABLE),
                     WRITES(output, type_of(input) | ONLY_MOVED),
                     WRITES(inverse_indices, INTEGERS | MAY_BE_NULL),
                     WRITES(counts, INTEGERS | MAY_BE_NULL), WRITES(count, INTEGERS)));
    GPU_TRY(expect_rank(&call, output, 1, 1));
    GPU_TRY(expect_like(&call, inverse_indices, input));
    GPU_TRY(expect_like(&call, counts, output));
    GPU_TRY(expect_rank(&call, count, 0, 0));
    const gpu_tensor *integers[] = {inverse_indices, counts, count};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        GPU_TRY(expect_room_for(&call, integers[i], (int64_t)tensor_count(input)));
    const run_outputs out = {output, inverse_indices, counts, count};
    return OP_RUN(&call, list_distinct(&call, &out, input, sorts));
}

gpu_status gpu_unique(gpu_stream *stream, const gpu_tensor *output,
                      const gpu_tensor *inverse_indices, const gpu_tensor *counts,
                      const gpu_tensor *count, const gpu_tensor *input)
{
    return unique(__func__, true, stream, output, inverse_indices, counts, count, input);
}

gpu_status gpu_unique_consecutive(gpu_stream *stream, const gpu_tensor *output,
                                  const gpu_tensor *inverse_indices, const gpu_tensor *counts,
                                  const gpu_tensor *count, const gpu_tensor *input)
{
    return unique(__func__, false, stream, output, inverse_indices, counts, count, input);
}
