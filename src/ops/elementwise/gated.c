/* Activations that have an axis: the gated ones, and prelu. */
#include "ops/elementwise/formulas.h"

#include <inttypes.h>

/* Gives the two halves of `input`, whose shape `result` must have. */
static gpu_status halve(const op_call *call, const gpu_tensor *input, int *axis,
                        const gpu_tensor *result, gpu_tensor halves[2])
{
    GPU_TRY(expect_rank(call, input, 1, GPU_MAX_RANK));
    GPU_TRY(op_resolve_axis(call, input, axis));
    int64_t length = input->shape[*axis];
    if (length % 2)
        return op_refuse(call, "axis %d of input has the odd length %" PRId64, *axis, length);
    for (int i = 0; i < 2; i++)
        halves[i] = view_slice(input, *axis, i * length / 2, length / 2, 1);
    return expect_like(call, result, &halves[0]);
}

static gpu_status forward(const char *function, const char *body, gpu_stream *stream,
                          const gpu_tensor *out, const gpu_tensor *input, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS), WRITES(out, type_of(input))));
    gpu_tensor halves[2];
    GPU_TRY(halve(&call, input, &axis, out, halves));
    return run_map(&call,
                   &(op_job){FORMULA(body),
                             .operands = {OUT(y, out), IN(a, &halves[0]), IN(x, &halves[1])}});
}

static gpu_status backward(const char *function, const char *body, gpu_stream *stream,
                           const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                           const gpu_tensor *input, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS),
                     READS(grad_output, type_of(input)), WRITES(grad_input, type_of(input))));
    GPU_TRY(expect_like(&call, grad_input, input));
    gpu_tensor halves[2], grads[2];
    GPU_TRY(halve(&call, input, &axis, grad_output, halves));
    GPU_TRY(halve(&call, grad_input, &axis, grad_output, grads));
    return run_map(
        &call, &(op_job){FORMULA(body),
                         .operands = {OUT(da, &grads[0]), OUT(dx, &grads[1]), IN(dy, grad_output),
                                      IN(a, &halves[0]), IN(x, &halves[1])}});
}

#define GATED(name, gate, slope)                                                                   \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,      \
                          int axis)                                                                \
    {                                                                                              \
        return forward(__func__, "y = a * (" gate ");", stream, out, input, axis);                 \
    }                                                                                              \
    gpu_status gpu_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_input,             \
                                     const gpu_tensor *grad_output, const gpu_tensor *input,       \
                                     int axis)                                                     \
    {                                                                                              \
        return backward(__func__, "da = dy * (" gate "); dy *= a; dx = " slope ";", stream,        \
                        grad_input, grad_output, input, axis);                                     \
    }

GATED(glu, "real_sigmoid(x)", "dy * real_sigmoid_slope(x)")
GATED(reglu, "x <= ZERO ? ZERO : x", "x <= ZERO ? ZERO : dy")
GATED(geglu, "x * real_normal_cdf(x)", "dy * real_gelu_slope(x)")
GATED(swiglu, "x * real_sigmoid(x)", "dy * real_silu_slope(x)")

static gpu_status check_slopes(const op_call *call, const gpu_tensor *weight,
                               const gpu_tensor *input)
{
    if (weight->rank == 0 || (weight->rank == 1 && weight->shape[0] == 1))
        return GPU_OK;
    return EXPECT_SHAPE(call, weight, input->rank > 1 ? input->shape[1] : 1);
}

static gpu_tensor spread_slopes(const gpu_tensor *weight, const gpu_tensor *input)
{
    if (weight->rank == 0)
        return *weight;
    return weight->shape[0] == 1 ? view_remove(weight, 0) : view_along(weight, input->rank, 1);
}

gpu_status gpu_prelu(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                     const gpu_tensor *weight)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS | MAY_BE_OUTPUT),
                     READS(weight, type_of(input)), WRITES(out, type_of(input))));
    GPU_TRY(expect_like(&call, out, input));
    GPU_TRY(check_slopes(&call, weight, input));
    gpu_tensor slopes = spread_slopes(weight, input);
    return run_map(&call, &(op_job){.body = "y = x > ZERO ? x : x * slope;",
                                    .operands = {OUT(y, out), IN(x, input), IN(slope, &slopes)}});
}

gpu_status gpu_prelu_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                              const gpu_tensor *grad_weight, const gpu_tensor *grad_output,
                              const gpu_tensor *input, const gpu_tensor *weight)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS), READS(weight, type_of(input)),
                     READS(grad_output, type_of(input)),
                     WRITES(grad_input, type_of(input) | MAY_BE_NULL),
                     WRITES(grad_weight, type_of(input) | MAY_BE_NULL)));
    GPU_TRY(expect_like(&call, grad_output, input));
    GPU_TRY(expect_like(&call, grad_input, input));
    GPU_TRY(check_slopes(&call, weight, input));
    GPU_TRY(expect_like(&call, grad_weight, weight));
    gpu_tensor slopes = spread_slopes(weight, input);
    op_job job = {.operands = {IN(dy, grad_output), IN(x, input), IN(slope, &slopes)},
                  .space = input};
    const summed_output gradients[] = {
        {grad_input, "x > ZERO ? dy : dy * slope"},
        {VIEW_IF(grad_weight, spread_slopes(grad_weight, input)), "x > ZERO ? ZERO : dy * x"}};
    return OP_RUN(&call, run_summed(&call, &job, gradients, COUNT_OF(gradients)));
}
