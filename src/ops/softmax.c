/* The softmax family. */
#include "ops/sort/sorting.h"

#include <tandem/ops/softmax.h>

extern const char softmax_text[];

static gpu_status begin(op_call *call, const char *function, gpu_stream *stream,
                        const gpu_tensor *out, const gpu_tensor *input, int *axis)
{
    GPU_TRY(OP_BEGIN(call, stream, function, READS(input, FLOATS | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input))));
    GPU_TRY(expect_like(call, out, input));
    return op_resolve_axis(call, input, axis);
}

static gpu_tensor with_axis_last(const gpu_tensor *tensor, int axis)
{
    return tensor->rank ? view_move(tensor, axis, tensor->rank - 1) : view_insert(tensor, 0, 1);
}

static gpu_status project_rows(op_call *call, const gpu_tensor *out, const gpu_tensor *input)
{
    int last = input->rank - 1;
    gpu_tensor sorted = scratch_like(call, input->dtype, input);
    gpu_tensor thresholds = op_scratch(call, compute_dtype(input->dtype), last + 1, input->shape);
    gpu_tensor top = view_slice(&sorted, last, 0, 1, 1);
    GPU_TRY(sort_rows(call, &sorted, NULL, input, true, 0));
    GPU_TRY(run_scan(
        call, &(op_job){.sources = {softmax_text},
                        .kernel = "sparsemax_thresholds",
                        .operands = {OUT(threshold, &thresholds), IN(sorted, &sorted),
                                     POSITION(place, VIEW(view_positions(input, 1u << last))),
                                     ROW_IN(top, &top)},
                        .folded = 1u << last}));
    return run_rows(call, &(op_job){.sources = {softmax_text},
                                    .kernel = "sparsemax",
                                    .operands = {OUT(y, out), IN(x, input),
                                                 IN(threshold, &thresholds), ROW_IN(top, &top)},
                                    .folded = 1u << last,
                                    .folds = 1});
}

gpu_status gpu_sparsemax(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                         int axis)
{
    op_call call;
    GPU_TRY(begin(&call, __func__, stream, out, input, &axis));
    gpu_tensor out_rows = with_axis_last(out, axis), rows = with_axis_last(input, axis);
    return tensor_count(input) ? OP_RUN(&call, project_rows(&call, &out_rows, &rows)) : GPU_OK;
}

static gpu_status forward(const char *function, const char *kernel, gpu_stream *stream,
                          const gpu_tensor *out, const gpu_tensor *input, int axis)
{
    op_call call;
    GPU_TRY(begin(&call, function, stream, out, input, &axis));
    op_job job = {.sources = {softmax_text},
                  .kernel = kernel,
                  .operands = {OUT(y, out), IN(x, input)},
                  .folded = 1u << axis,
                  .folds = 1};
    return OP_RUN(&call, run_rows(&call, &job));
}

static gpu_status backward(const char *function, const char *kernel, gpu_stream *stream,
                           const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                           const gpu_tensor *output, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(output, FLOATS),
                     READS(grad_output, type_of(output) | MAY_BE_OUTPUT),
                     WRITES(grad_input, type_of(output))));
    GPU_TRY(expect_like(&call, grad_output, output));
    GPU_TRY(expect_like(&call, grad_input, output));
    GPU_TRY(op_resolve_axis(&call, output, &axis));
    op_job job = {.sources = {softmax_text},
                  .kernel = kernel,
                  .operands = {OUT(dx, grad_input), IN(dy, grad_output), IN(y, output)},
                  .folded = 1u << axis,
                  .folds = 1};
    return OP_RUN(&call, run_rows(&call, &job));
}

#define FORWARD(name)                                                                              \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,      \
                          int axis)                                                                \
    {                                                                                              \
        return forward(__func__, #name, stream, out, input, axis);                                 \
    }
#define BACKWARD(name)                                                                             \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *grad_input,                        \
                          const gpu_tensor *grad_output, const gpu_tensor *output, int axis)       \
    {                                                                                              \
        return backward(__func__, #name, stream, grad_input, grad_output, output, axis);           \
    }

FORWARD(softmax)
FORWARD(log_softmax)
BACKWARD(softmax_backward)
BACKWARD(log_softmax_backward)
BACKWARD(sparsemax_backward)
