/* Resizing images. In the backward pass each pixel gathers from a window of the result. */
#include "ops/image/pixels.h"

#include <inttypes.h>
#include <math.h>

/* A larger window is too much work for one thread. */
#define LARGEST_WINDOW 1024
/* Rounding to f32 moves a window's edges by less than the result's side over this. */
#define SLACK_DIVISOR (1 << 20)

extern const char interpolate_text[];

typedef struct resized_axis {
    double ratio, inverse; /* The input's pixels for each of the result's, and the reverse. */
    int64_t window;        /* Holds all of the result's that read one of the input's. */
} resized_axis;

typedef struct resizing {
    resized_axis y, x;
    bool bilinear;
    char defines[64];
} resizing;

static double ratio_of(double from, double to, double factor, bool align_corners)
{
    if (from == to)
        return 1;
    if (align_corners)
        return to > 1 ? (from - 1) / (to - 1) : 0;
    return factor != 0 ? 1 / factor : from / MAX(to, 1);
}

static gpu_status plan_side(const op_call *call, const gpu_tensor *result, const gpu_tensor *source,
                            const gpu_interpolate_params *params, int axis, resized_axis *side)
{
    double from = (double)source->shape[axis], to = (double)result->shape[axis];
    double factor = params->scale_factor[axis - AXIS_HEIGHT];
    if (factor != 0 && (factor < 0 || floor(from * factor) != to))
        return op_refuse(call,
                         "scale_factor[%d] is %g, which does not take the side %" PRId64
                         " of %s to the side %" PRId64 " of %s",
                         axis - AXIS_HEIGHT, factor, source->shape[axis], op_name_of(call, source),
                         result->shape[axis], op_name_of(call, result));
    side->ratio = ratio_of(from, to, factor, params->align_corners);
    side->inverse = side->ratio > 0 ? 1 / side->ratio : 0;
    int taps = params->mode == GPU_SAMPLE_BILINEAR ? 2 : 1;
    double window = floor(taps * side->inverse + 2 * (to + 1) / SLACK_DIVISOR) + 1;
    side->window = (int64_t)(side->ratio > 0 ? MIN(window, to) : to);
    return GPU_OK;
}

static gpu_status plan_resizing(const op_call *call, const gpu_tensor *result,
                                const gpu_tensor *source, const gpu_interpolate_params *given,
                                resizing *plan)
{
    gpu_interpolate_params params;
    GPU_TRY(READ_SIZED(gpu_interpolate_params, &params, given));
    GPU_TRY(resolve_sample_mode(call, &params.mode, GPU_SAMPLE_NEAREST));
    plan->bilinear = params.mode == GPU_SAMPLE_BILINEAR;
    if (params.align_corners && !plan->bilinear)
        return op_refuse(call, "align_corners is true, and so mode must be bilinear");
    GPU_TRY(expect_image(call, result, false));
    GPU_TRY(expect_image(call, source, tensor_count(result) > 0));
    GPU_TRY(EXPECT_SHAPE(call, result, source->shape[AXIS_BATCH], source->shape[AXIS_CHANNEL],
                         result->shape[AXIS_HEIGHT], result->shape[AXIS_WIDTH]));
    GPU_TRY(plan_side(call, result, source, &params, AXIS_HEIGHT, &plan->y));
    GPU_TRY(plan_side(call, result, source, &params, AXIS_WIDTH, &plan->x));
    snprintf(plan->defines, sizeof plan->defines, "BILINEAR=%d ALIGNED=%d SLACK_DIVISOR=%d",
             plan->bilinear, params.align_corners, SLACK_DIVISOR);
    return GPU_OK;
}

static bool have_same_sides(const gpu_tensor *a, const gpu_tensor *b)
{
    return a->shape[AXIS_HEIGHT] == b->shape[AXIS_HEIGHT] &&
           a->shape[AXIS_WIDTH] == b->shape[AXIS_WIDTH];
}

/* Images share their coordinates just as channels do, so those of one channel pose as channels. */
static gpu_tensor with_many_channels(const gpu_tensor *image)
{
    return image->shape[AXIS_CHANNEL] == 1 ? view_move(image, AXIS_BATCH, AXIS_CHANNEL) : *image;
}

gpu_status gpu_interpolate(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                           const gpu_interpolate_params *params)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS), WRITES(out, type_of(input))));
    resizing plan;
    GPU_TRY(plan_resizing(&call, out, input, params, &plan));
    if (have_same_sides(out, input))
        return copy_tensor(&call, out, input);
    gpu_tensor y = with_many_channels(out), x = with_many_channels(input);
    op_job job = {
        .sources = {interpolate_text},
        .kernel = "interpolate",
        .defines = plan.defines,
        .operands = {TABLE(y, &y, .raw = !plan.bilinear), TABLE(x, &x, .raw = !plan.bilinear)},
        .scalars = {REAL_SCALAR(ratio_y, plan.y.ratio), REAL_SCALAR(ratio_x, plan.x.ratio)}};
    return run_pixels(&call, &job, &y);
}

static gpu_status gather_by_rows(op_call *call, const op_job *by_pixels, const gpu_tensor *dx,
                                 const gpu_tensor *dy, const resizing *plan)
{
    gpu_tensor space = view_insert(dx, IMAGE_RANK, plan->y.window);
    space = view_insert(&space, IMAGE_RANK + 1, plan->x.window);
    unsigned windows = every_axis(&space) & ~every_axis(dx);
    op_job job = {
        .sources = {pixels_text, interpolate_text},
        .kernel = "interpolate_backward_by_rows",
        .defines = plan->defines,
        .operands = {POSITION(along, VIEW(view_positions(&space, 1u << (IMAGE_RANK + 1)))),
                     POSITION(down, VIEW(view_positions(&space, 1u << IMAGE_RANK))),
                     ROW_POSITION(n, VIEW(view_positions(&space, 1u << AXIS_BATCH))),
                     ROW_POSITION(channel, VIEW(view_positions(&space, 1u << AXIS_CHANNEL))),
                     ROW_POSITION(source_y, VIEW(view_positions(&space, 1u << AXIS_HEIGHT))),
                     ROW_POSITION(source_x, VIEW(view_positions(&space, 1u << AXIS_WIDTH))),
                     ROW_OUT(dx, VIEW(view_unreduced(dx, space.rank, windows))), TABLE(dy, dy)},
        .space = &space,
        .folded = windows,
        .folds = 1};
    for (int i = 0; i < MAX_SCALARS; i++)
        job.scalars[i] = by_pixels->scalars[i];
    return run_rows(call, &job);
}

gpu_status gpu_interpolate_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                    const gpu_tensor *grad_output,
                                    const gpu_interpolate_params *params)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS),
                     WRITES(grad_input, type_of(grad_output))));
    resizing plan;
    GPU_TRY(plan_resizing(&call, grad_output, grad_input, params, &plan));
    if (tensor_count(grad_output) == 0)
        return zero_tensor(&call, grad_input);
    if (have_same_sides(grad_input, grad_output))
        return copy_tensor(&call, grad_input, grad_output);
    gpu_tensor dx = with_many_channels(grad_input), dy = with_many_channels(grad_output);
    op_job job = {
        .sources = {interpolate_text},
        .kernel = "interpolate_backward",
        .defines = plan.defines,
        .operands = {TABLE(dx, &dx), TABLE(dy, &dy)},
        .scalars = {REAL_SCALAR(ratio_y, plan.y.ratio), REAL_SCALAR(ratio_x, plan.x.ratio),
                    REAL_SCALAR(inverse_y, plan.y.inverse), REAL_SCALAR(inverse_x, plan.x.inverse),
                    INDEX_SCALAR(window_y, plan.y.window), INDEX_SCALAR(window_x, plan.x.window),
                    INDEX_SCALAR(height, dx.shape[AXIS_HEIGHT]),
                    INDEX_SCALAR(width, dx.shape[AXIS_WIDTH])}};
    if (plan.y.window * plan.x.window <= LARGEST_WINDOW)
        return run_pixels(&call, &job, &dx);
    return OP_RUN(&call, gather_by_rows(&call, &job, &dx, &dy, &plan));
}
