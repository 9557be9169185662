/* Quantizing and back. Per tensor, channel, token and group differ only in their view of scales. */
#include "ops/quantize/codes.h"

#include <tandem/ops/quantize.h>

#include <inttypes.h>

/* With levels and a zero point up to this size, quantize.glsl needs no division. */
#define NARROW_LEVELS 1000

#define READS_SCALES(values)                                                                       \
    READS(scale, scale_types_of(values)), READS(zero_point, INTEGERS | MAY_BE_NULL)

/* Which values share a scale. */
typedef struct sharing {
    enum {
        PER_TENSOR,
        PER_CHANNEL,
        PER_TOKEN,
        PER_GROUP
    } kind;
    int axis;
    int64_t group_size;
} sharing;

/* With the rank of the values, whose last axis they cut into `groups`. */
typedef struct scale_views {
    gpu_tensor scale, zero_point;
    int64_t groups;
} scale_views;

#define SCALE_OPERANDS(views)                                                                      \
    IN(scale, &(views).scale), IN(zero_point, zero_point ? &(views).zero_point : NULL)

static unsigned last_axis(const gpu_tensor *tensor)
{
    return every_axis(tensor) & ~(every_axis(tensor) >> 1);
}

static gpu_status expect_groups(const op_call *call, const gpu_tensor *scale,
                                const gpu_tensor *values, int64_t group_size)
{
    GPU_TRY(expect_rank(call, values, 1, GPU_MAX_RANK));
    int64_t length = values->shape[values->rank - 1];
    if (group_size < 1 || length % group_size)
        return op_refuse(call,
                         "group_size is %" PRId64
                         "; it must be positive and divide the rows of %s, "
                         "of %" PRId64,
                         group_size, op_name_of(call, values), length);
    return expect_like(call, scale,
                       VIEW(view_slice(values, values->rank - 1, 0, length / group_size, 1)));
}

/* Gives the mask of the axes of `values` that `scale` may lack. */
static gpu_status check_scale(const op_call *call, const gpu_tensor *scale,
                              const gpu_tensor *values, sharing shared, unsigned *lacking)
{
    switch (shared.kind) {
    case PER_TENSOR:
        *lacking = every_axis(values);
        return tensor_count(scale) == 1 ? GPU_OK : expect_shape(call, scale, 0, NULL);
    case PER_CHANNEL:
        GPU_TRY(expect_rank(call, values, 1, GPU_MAX_RANK));
        GPU_TRY(op_resolve_axis(call, values, &shared.axis));
        *lacking = every_axis(values) & ~(1u << shared.axis);
        return EXPECT_SHAPE(call, scale, values->shape[shared.axis]);
    case PER_TOKEN:
        *lacking = last_axis(values);
        return expect_reduced(call, scale, values, *lacking);
    default:
        *lacking = 0;
        return expect_groups(call, scale, values, shared.group_size);
    }
}

static gpu_status view_scales(const op_call *call, const gpu_tensor *values,
                              const gpu_tensor *scale, const gpu_tensor *zero_point, sharing shared,
                              scale_views *views)
{
    unsigned lacking;
    GPU_TRY(check_scale(call, scale, values, shared, &lacking));
    GPU_TRY(expect_like(call, zero_point, scale));
    *views = (scale_views){*scale, zero_point ? *zero_point : *scale};
    if (shared.kind == PER_TENSOR)
        views->scale.rank = views->zero_point.rank = 0;
    views->scale = view_unreduced(&views->scale, values->rank, lacking);
    views->zero_point = view_unreduced(&views->zero_point, values->rank, lacking);
    views->groups = view_length(&views->scale, values->rank - 1);
    return GPU_OK;
}

static gpu_status quantize(const char *function, sharing shared, gpu_stream *stream,
                           const gpu_tensor *out, const gpu_tensor *input, const gpu_tensor *scale,
                           const gpu_tensor *zero_point)
{
    op_call call;
    scale_views views;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS), READS_SCALES(input),
                     WRITES(out, CODES)));
    GPU_TRY(expect_codes_for(&call, out, input));
    GPU_TRY(view_scales(&call, input, scale, zero_point, shared, &views));
    op_job job = {.sources = {quantize_text},
                  .kernel = "quantize",
                  .operands = {IN(x, input), OUT(q, out, .raw = true), SCALE_OPERANDS(views)},
                  .scalars = {CODE_SCALARS(out->dtype)}};
    return OP_RUN(&call, run_coded(&call, job, views.groups));
}

static gpu_status dequantize(const char *function, sharing shared, gpu_stream *stream,
                             const gpu_tensor *out, const gpu_tensor *input,
                             const gpu_tensor *scale, const gpu_tensor *zero_point)
{
    op_call call;
    scale_views views;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, CODES), WRITES(out, FLOATS),
                     READS_SCALES(out)));
    GPU_TRY(expect_codes_for(&call, input, out));
    GPU_TRY(view_scales(&call, out, scale, zero_point, shared, &views));
    op_job job = {.sources = {quantize_text},
                  .kernel = "dequantize",
                  .operands = {OUT(y, out), IN(q, input, .raw = true), SCALE_OPERANDS(views)},
                  .scalars = {CODE_SCALARS(input->dtype)}};
    return OP_RUN(&call, run_coded(&call, job, views.groups));
}

static gpu_status begin_backward(op_call *call, const char *function, gpu_stream *stream,
                                 const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                                 const gpu_tensor *input, const gpu_tensor *scale,
                                 const gpu_tensor *zero_point)
{
    GPU_TRY(OP_BEGIN(call, stream, function, READS(input, FLOATS),
                     READS(grad_output, type_of(input) | MAY_BE_OUTPUT),
                     WRITES(grad_input, type_of(input)), READS_SCALES(input)));
    GPU_TRY(expect_like(call, grad_output, input));
    return expect_like(call, grad_input, input);
}

static gpu_status quantize_backward(const char *function, sharing shared, gpu_stream *stream,
                                    const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                                    const gpu_tensor *input, const gpu_tensor *scale,
                                    const gpu_tensor *zero_point, gpu_dtype dtype)
{
    op_call call;
    scale_views views;
    GPU_TRY(
        begin_backward(&call, function, stream, grad_input, grad_output, input, scale, zero_point));
    if (!gpu_dtype_size(dtype) || !(TYPE(dtype) & CODES))
        return op_refuse(&call, "dtype is %s; it must be u8, i8, i4x2 or u4x2",
                         gpu_dtype_name(dtype));
    GPU_TRY(view_scales(&call, input, scale, zero_point, shared, &views));
    op_job job = {
        .sources = {quantize_text},
        .kernel = "quantize_backward",
        .operands = {OUT(dx, grad_input), IN(dy, grad_output), IN(x, input), SCALE_OPERANDS(views)},
        .scalars = {CODE_SCALARS(dtype)}};
    return OP_RUN(&call, run_in_groups(&call, &job, views.groups));
}

static gpu_status dequantize_backward(const char *function, sharing shared, gpu_stream *stream,
                                      const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                                      const gpu_tensor *scale)
{
    op_call call;
    scale_views views;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(grad_output, FLOATS | MAY_BE_OUTPUT),
                     WRITES(grad_input, type_of(grad_output)),
                     READS(scale, scale_types_of(grad_output))));
    GPU_TRY(expect_like(&call, grad_input, grad_output));
    GPU_TRY(view_scales(&call, grad_output, scale, NULL, shared, &views));
    op_job job = {.body = "dx = dy * scale;",
                  .operands = {OUT(dx, grad_input), IN(dy, grad_output), IN(scale, &views.scale)}};
    return OP_RUN(&call, run_in_groups(&call, &job, views.groups));
}

/* The four functions of one way of sharing. `option` is their last parameter, if any. */
#define BARE(...) __VA_ARGS__
#define SHARED(per, option, ...)                                                                   \
    gpu_status gpu_quantize_##per(gpu_stream *stream, const gpu_tensor *out,                       \
                                  const gpu_tensor *input, const gpu_tensor *scale,                \
                                  const gpu_tensor *zero_point BARE option)                        \
    {                                                                                              \
        return quantize(__func__, (sharing){__VA_ARGS__}, stream, out, input, scale, zero_point);  \
    }                                                                                              \
    gpu_status gpu_dequantize_##per(gpu_stream *stream, const gpu_tensor *out,                     \
                                    const gpu_tensor *input, const gpu_tensor *scale,              \
                                    const gpu_tensor *zero_point BARE option)                      \
    {                                                                                              \
        return dequantize(__func__, (sharing){__VA_ARGS__}, stream, out, input, scale,             \
                          zero_point);                                                             \
    }                                                                                              \
    gpu_status gpu_quantize_##per##_backward(                                                      \
        gpu_stream *stream, const gpu_tensor *grad_input, const gpu_tensor *grad_output,           \
        const gpu_tensor *input, const gpu_tensor *scale, const gpu_tensor *zero_point,            \
        gpu_dtype dtype BARE option)                                                               \
    {                                                                                              \
        return quantize_backward(__func__, (sharing){__VA_ARGS__}, stream, grad_input,             \
                                 grad_output, input, scale, zero_point, dtype);                    \
    }                                                                                              \
    gpu_status gpu_dequantize_##per##_backward(gpu_stream *stream, const gpu_tensor *grad_input,   \
                                               const gpu_tensor *grad_output,                      \
                                               const gpu_tensor *scale BARE option)                \
    {                                                                                              \
        return dequantize_backward(__func__, (sharing){__VA_ARGS__}, stream, grad_input,           \
                                   grad_output, scale);                                            \
    }

SHARED(per_tensor, (), PER_TENSOR)
SHARED(per_channel, (, int axis), PER_CHANNEL, .axis = axis)
SHARED(per_token, (), PER_TOKEN)
SHARED(per_group, (, int64_t group_size), PER_GROUP, .group_size = group_size)

/* Takes a job whose first two operands are the scale and the zero point. */
static gpu_status run_fake(op_call *call, op_job job, int quant_min, int quant_max)
{
    GPU_TRY(expect_broadcast(call, job.operands[0].view, job.space));
    GPU_TRY(expect_broadcast(call, job.operands[1].view, job.space));
    if (quant_min > quant_max)
        return op_refuse(call, "quant_min is %d, which is above quant_max, %d", quant_min,
                         quant_max);
    job.sources[0] = quantize_text;
    job.defines = quant_min < -NARROW_LEVELS || quant_max > NARROW_LEVELS ? "WIDE_LEVELS=1" : NULL;
    return run_map(call, &job);
}

gpu_status gpu_fake_quantize(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                             const gpu_tensor *scale, const gpu_tensor *zero_point, int quant_min,
                             int quant_max)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input)), READS_SCALES(input)));
    GPU_TRY(expect_like(&call, out, input));
    op_job job = {
        .kernel = "fake_quantize",
        .operands = {IN(scale, scale), IN(zero_point, zero_point), OUT(y, out), IN(x, input)},
        .scalars = {RANGE_SCALARS(quant_min, quant_max)},
        .space = input};
    return run_fake(&call, job, quant_min, quant_max);
}

gpu_status gpu_fake_quantize_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                      const gpu_tensor *grad_output, const gpu_tensor *input,
                                      const gpu_tensor *scale, const gpu_tensor *zero_point,
                                      int quant_min, int quant_max)
{
    op_call call;
    GPU_TRY(
        begin_backward(&call, __func__, stream, grad_input, grad_output, input, scale, zero_point));
    op_job job = {.kernel = "fake_quantize_backward",
                  .operands = {IN(scale, scale), IN(zero_point, zero_point), OUT(dx, grad_input),
                               IN(dy, grad_output), IN(x, input)},
                  .scalars = {RANGE_SCALARS(quant_min, quant_max)},
                  .space = input};
    return run_fake(&call, job, quant_min, quant_max);
}

gpu_status quantize_dynamically(op_call *call, const gpu_tensor *out, const gpu_tensor *scale,
                                const gpu_tensor *input)
{
    gpu_tensor of_rows = view_unreduced(scale, input->rank, last_axis(input));
    op_job job = {.sources = {quantize_text},
                  .kernel = "dynamic_range_quantize",
                  .operands = {IN(x, input), OUT(q, out, .raw = true), ROW_OUT(scale, &of_rows)},
                  .scalars = {CODE_SCALARS(out->dtype)},
                  .folded = last_axis(input),
                  .folds = 1};
    return run_coded(call, job, 1);
}

gpu_status gpu_dynamic_range_quantize(gpu_stream *stream, const gpu_tensor *out,
                                      const gpu_tensor *scale, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS), WRITES(out, CODES),
                     WRITES(scale, compute_type_of(input))));
    GPU_TRY(expect_codes_for(&call, out, input));
    GPU_TRY(expect_reduced(&call, scale, input, last_axis(input)));
    return OP_RUN(&call, quantize_dynamically(&call, out, scale, input));
}
