/* Scans along an axis. */
#include "ops/engine/job.h"

#include <tandem/ops/reduce.h>

extern const char scan_text[];

static op_job scan_job(const char *kernel, int axis, bool reverse)
{
    return (op_job){
        .sources = {scan_text}, .kernel = kernel, .folded = 1u << axis, .reversed = reverse};
}

static gpu_status scan(op_call *call, const char *kernel, const gpu_tensor *out,
                       const gpu_tensor *input, int axis, bool reverse)
{
    op_job job = scan_job(kernel, axis, reverse);
    job_add(&job, (job_operand)OUT(y, out));
    job_add(&job, (job_operand)IN(x, input));
    return run_scan(call, &job);
}

static gpu_status forward(const char *function, const char *kernel, gpu_stream *stream,
                          const gpu_tensor *out, const gpu_tensor *input, int axis, bool reverse)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input))));
    GPU_TRY(expect_like(&call, out, input));
    GPU_TRY(op_resolve_axis(&call, input, &axis));
    return OP_RUN(&call, scan(&call, kernel, out, input, axis, reverse));
}

gpu_status gpu_cumsum_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                               const gpu_tensor *grad_output, int axis, bool reverse)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS | MAY_BE_OUTPUT),
                     WRITES(grad_input, type_of(grad_output))));
    GPU_TRY(expect_like(&call, grad_input, grad_output));
    GPU_TRY(op_resolve_axis(&call, grad_output, &axis));
    return OP_RUN(&call, scan(&call, "cumsum", grad_input, grad_output, axis, !reverse));
}

/* A scan of the input, kept unrounded, and then one of the gradient against it. */
static gpu_status there_and_back(op_call *call, const char *there, op_job back,
                                 const gpu_tensor *input, int axis)
{
    gpu_tensor ahead = scratch_like(call, compute_dtype(input->dtype), input);
    GPU_TRY(scan(call, there, &ahead, input, axis, !back.reversed));
    job_add(&back, (job_operand)IN(ahead, &ahead));
    return run_scan(call, &back);
}

static gpu_status backward(const char *function, const char *there, const char *back,
                           gpu_stream *stream, const gpu_tensor *grad_input,
                           const gpu_tensor *grad_output, const gpu_tensor *input, int axis,
                           bool reverse)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS),
                     READS(grad_output, type_of(input)), WRITES(grad_input, type_of(input))));
    GPU_TRY(expect_like(&call, grad_output, input));
    GPU_TRY(expect_like(&call, grad_input, input));
    GPU_TRY(op_resolve_axis(&call, input, &axis));
    op_job job = scan_job(back, axis, !reverse);
    job_add(&job, (job_operand)OUT(dx, grad_input));
    job_add(&job, (job_operand)IN(dy, grad_output));
    job_add(&job, (job_operand)IN(x, input));
    return OP_RUN(&call, there_and_back(&call, there, job, input, axis));
}

static gpu_status running_extreme(const char *function, double sense, gpu_stream *stream,
                                  const gpu_tensor *values, const gpu_tensor *indices,
                                  const gpu_tensor *input, int axis, bool reverse)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS), WRITES(values, type_of(input)),
                     WRITES(indices, INTEGERS | MAY_BE_NULL)));
    GPU_TRY(expect_like(&call, values, input));
    GPU_TRY(expect_like(&call, indices, input));
    GPU_TRY(op_resolve_axis(&call, input, &axis));
    GPU_TRY(expect_room_for(&call, indices, view_length(input, axis) - 1));
    op_job job = {.sources = {scan_text},
                  .kernel = "running_extreme",
                  .operands = {OUT(y, values), OUT(found, indices), IN(x, input),
                               POSITION(place, VIEW(view_positions(input, 1u << axis)))},
                  .scalars = {REAL_SCALAR(sense, sense)},
                  .folded = 1u << axis,
                  .reversed = reverse};
    return OP_RUN(&call, run_scan(&call, &job));
}

static gpu_status running_extreme_backward(const char *function, gpu_stream *stream,
                                           const gpu_tensor *grad_input,
                                           const gpu_tensor *grad_output, const gpu_tensor *indices,
                                           int axis, bool reverse)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(grad_output, FLOATS), READS(indices, INTEGERS),
                     WRITES(grad_input, type_of(grad_output))));
    GPU_TRY(expect_like(&call, indices, grad_output));
    GPU_TRY(expect_like(&call, grad_input, grad_output));
    GPU_TRY(op_resolve_axis(&call, grad_output, &axis));
    op_job job = {.sources = {scan_text},
                  .kernel = "running_extreme_backward",
                  .operands = {OUT(dx, grad_input), IN(dy, grad_output), IN(found, indices),
                               POSITION(place, VIEW(view_positions(indices, 1u << axis)))},
                  .folded = 1u << axis,
                  .reversed = !reverse};
    return OP_RUN(&call, run_scan(&call, &job));
}

#define FORWARD(name)                                                                              \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,      \
                          int axis, bool reverse)                                                  \
    {                                                                                              \
        return forward(__func__, #name, stream, out, input, axis, reverse);                        \
    }
#define BACKWARD(name, there)                                                                      \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *grad_input,                        \
                          const gpu_tensor *grad_output, const gpu_tensor *input, int axis,        \
                          bool reverse)                                                            \
    {                                                                                              \
        return backward(__func__, there, #name, stream, grad_input, grad_output, input, axis,      \
                        reverse);                                                                  \
    }
#define RUNNING_EXTREME(name, sense)                                                               \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *values, const gpu_tensor *indices, \
                          const gpu_tensor *input, int axis, bool reverse)                         \
    {                                                                                              \
        return running_extreme(__func__, sense, stream, values, indices, input, axis, reverse);    \
    }                                                                                              \
    gpu_status gpu_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_input,             \
                                     const gpu_tensor *grad_output, const gpu_tensor *indices,     \
                                     int axis, bool reverse)                                       \
    {                                                                                              \
        return running_extreme_backward(__func__, stream, grad_input, grad_output, indices, axis,  \
                                        reverse);                                                  \
    }

FORWARD(cumsum)
FORWARD(cumprod)
FORWARD(logcumsumexp)
BACKWARD(cumprod_backward, "product_before")
BACKWARD(logcumsumexp_backward, "logcumsumexp")
RUNNING_EXTREME(cummax, 1)
RUNNING_EXTREME(cummin, -1)
