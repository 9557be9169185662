/* The softmax family. */
#include "ops/engine/job.h"

#include <tandem/ops/softmax.h>

extern const char softmax_text[];

static gpu_status forward(const char *function, const char *kernel, gpu_stream *stream,
                          const gpu_tensor *out, const gpu_tensor *input, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input))));
    GPU_TRY(expect_like(&call, out, input));
    GPU_TRY(op_resolve_axis(&call, input, &axis));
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
