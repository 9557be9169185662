/* Pooling boxes into bins. shaders/image/roi.glsl tells why a bin's samples come in tiles. */
#include "ops/image/pixels.h"

#include <math.h>

#define MOST_SAMPLING_RATIO 1024
/* A bin's samples that may meet the image number at most its side and so many. */
#define SPARE_SAMPLES 8

/* The side of a tile. A software device may end a thread's loops after 65535 turns in all, and
 * those of an atomic addition that retries count too. */
#define TILE_ON_GPU 512
#define TILE_IN_SOFTWARE 32
#define TILE_WITH_RETRIES 8

extern const char roi_text[];

typedef struct tiling {
    int64_t height, width; /* The most samples that a bin can have. */
    int side;
    char defines[48];
} tiling;

static tiling plan_tiles(const op_call *call, int64_t height, int64_t width, const gpu_tensor *sums)
{
    const gpu_device_info *info = &op_device(call)->info;
    bool retries =
        sums && (sums->dtype == GPU_F64 || !(info->capabilities & GPU_CAP_FLOAT_ATOMICS));
    tiling tiles = {height, width,
                    info->kind != GPU_DEVICE_SOFTWARE ? TILE_ON_GPU
                    : retries                         ? TILE_WITH_RETRIES
                                                      : TILE_IN_SOFTWARE};
    snprintf(tiles.defines, sizeof tiles.defines, "TILE=%d SPARE_SAMPLES=%d", tiles.side,
             SPARE_SAMPLES);
    return tiles;
}

static tiling plan_samples(const op_call *call, const gpu_tensor *image, int ratio,
                           const gpu_tensor *sums)
{
    return plan_tiles(call, ratio > 0 ? ratio : image->shape[AXIS_HEIGHT] + SPARE_SAMPLES,
                      ratio > 0 ? ratio : image->shape[AXIS_WIDTH] + SPARE_SAMPLES, sums);
}

/* The job needs only its kernel and its operands. */
static gpu_status run_tiles(op_call *call, op_job job, const gpu_tensor *bins, const tiling *tiles,
                            const gpu_roi_align_params *params)
{
    job.sources[0] = roi_text;
    job.defines = tiles->defines;
    job.reports_indices = true;
    job.scalars[0] = (job_scalar)REAL_SCALAR(scale, params->spatial_scale);
    job.scalars[1] = (job_scalar)INDEX_SCALAR(sampling_ratio, params->sampling_ratio);
    job.scalars[2] = (job_scalar)INDEX_SCALAR(aligned, params->aligned);
    for (int64_t y = 0; y < tiles->height; y += tiles->side) {
        for (int64_t x = 0; x < tiles->width; x += tiles->side) {
            job.scalars[3] = (job_scalar)INDEX_SCALAR(tile_y, y);
            job.scalars[4] = (job_scalar)INDEX_SCALAR(tile_x, x);
            GPU_TRY(run_pixels(call, &job, bins));
        }
    }
    return GPU_OK;
}

static gpu_status check_shapes(const op_call *call, const gpu_tensor *bins, const gpu_tensor *image,
                               const gpu_tensor *boxes)
{
    GPU_TRY(expect_image(call, image, true));
    GPU_TRY(expect_image(call, bins, false));
    GPU_TRY(expect_rank(call, boxes, 2, 2));
    GPU_TRY(EXPECT_SHAPE(call, boxes, boxes->shape[0], 5));
    return EXPECT_SHAPE(call, bins, boxes->shape[0], image->shape[AXIS_CHANNEL],
                        bins->shape[AXIS_HEIGHT], bins->shape[AXIS_WIDTH]);
}

static gpu_status check_scale(const op_call *call, double scale)
{
    return isfinite(scale) && scale > 0
               ? GPU_OK
               : op_refuse(call, "spatial_scale is %g; it must be positive and finite", scale);
}

static gpu_status read_params(const op_call *call, const gpu_roi_align_params *given,
                              gpu_roi_align_params *params)
{
    GPU_TRY(READ_SIZED(gpu_roi_align_params, params, given));
    params->spatial_scale = params->spatial_scale == 0 ? 1 : params->spatial_scale;
    params->sampling_ratio = MAX(params->sampling_ratio, 0);
    if (params->sampling_ratio > MOST_SAMPLING_RATIO)
        return op_refuse(call, "sampling_ratio is %d; it must be at most %d",
                         params->sampling_ratio, MOST_SAMPLING_RATIO);
    return check_scale(call, params->spatial_scale);
}

static gpu_status average(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                          const gpu_tensor *boxes, const gpu_roi_align_params *params)
{
    tiling tiles = plan_samples(call, input, params->sampling_ratio, NULL);
    bool has_several = MAX(tiles.height, tiles.width) > tiles.side;
    op_job job = {.kernel = "roi_align",
                  .operands = {TABLE(y, out), TABLE(x, input), TABLE(boxes, boxes),
                               TABLE(so_far, VIEW_IF(has_several, room_for_sums(call, out)))}};
    return run_tiles(call, job, out, &tiles, params);
}

gpu_status gpu_roi_align(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                         const gpu_tensor *boxes, const gpu_roi_align_params *params)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS),
                     READS(boxes, coordinate_types(input)), WRITES(out, type_of(input))));
    gpu_roi_align_params resolved;
    GPU_TRY(read_params(&call, params, &resolved));
    GPU_TRY(check_shapes(&call, out, input, boxes));
    return OP_RUN(&call, average(&call, out, input, boxes, &resolved));
}

static gpu_status spread(op_call *call, const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                         const gpu_tensor *boxes, const gpu_roi_align_params *params)
{
    gpu_tensor sums;
    GPU_TRY(begin_sums(call, grad_input, &sums));
    tiling tiles = plan_samples(call, grad_input, params->sampling_ratio, &sums);
    op_job job = {.kernel = "roi_align_backward",
                  .operands = {TABLE(dx, &sums), TABLE(dy, grad_output), TABLE(boxes, boxes)}};
    GPU_TRY(run_tiles(call, job, grad_output, &tiles, params));
    return end_sums(call, grad_input, &sums);
}

gpu_status gpu_roi_align_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                  const gpu_tensor *grad_output, const gpu_tensor *boxes,
                                  const gpu_roi_align_params *params)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS),
                     READS(boxes, coordinate_types(grad_output)),
                     WRITES(grad_input, type_of(grad_output))));
    gpu_roi_align_params resolved;
    GPU_TRY(read_params(&call, params, &resolved));
    GPU_TRY(check_shapes(&call, grad_output, grad_input, boxes));
    return OP_RUN(&call, spread(&call, grad_input, grad_output, boxes, &resolved));
}

gpu_status gpu_roi_pool(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *argmax,
                        const gpu_tensor *input, const gpu_tensor *boxes, double spatial_scale)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS),
                     READS(boxes, coordinate_types(input)), WRITES(out, type_of(input)),
                     WRITES(argmax, INTEGERS | MAY_BE_NULL)));
    GPU_TRY(check_scale(&call, spatial_scale));
    GPU_TRY(check_shapes(&call, out, input, boxes));
    GPU_TRY(expect_like(&call, argmax, out));
    tiling tiles = plan_tiles(&call, input->shape[AXIS_HEIGHT], input->shape[AXIS_WIDTH], NULL);
    GPU_TRY(expect_room_for(&call, argmax, tiles.height * tiles.width - 1));
    op_job job = {
        .kernel = "roi_pool",
        .operands = {TABLE(y, out), TABLE(argmax, argmax), TABLE(x, input), TABLE(boxes, boxes)}};
    gpu_roi_align_params params = {.spatial_scale = spatial_scale};
    return OP_RUN(&call, run_tiles(&call, job, out, &tiles, &params));
}

static gpu_status route(op_call *call, const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                        const gpu_tensor *boxes, const gpu_tensor *argmax)
{
    gpu_tensor sums, numbers = view_remove(boxes, 1);
    GPU_TRY(begin_sums(call, grad_input, &sums));
    tiling single = plan_tiles(call, 1, 1, &sums);
    op_job job = {
        .sources = {pixels_text, roi_text},
        .kernel = "roi_pool_backward",
        .defines = single.defines,
        .operands = {IN(dy, grad_output), IN(argmax, argmax),
                     IN(number, VIEW(view_along(&numbers, IMAGE_RANK, AXIS_BATCH))),
                     POSITION(channel, VIEW(view_positions(grad_output, 1u << AXIS_CHANNEL))),
                     TABLE(dx, &sums)},
        .reports_indices = true,
        .heavy = true};
    GPU_TRY(run_map(call, &job));
    return end_sums(call, grad_input, &sums);
}

gpu_status gpu_roi_pool_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                 const gpu_tensor *grad_output, const gpu_tensor *boxes,
                                 const gpu_tensor *argmax)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS),
                     READS(boxes, coordinate_types(grad_output)), READS(argmax, INTEGERS),
                     WRITES(grad_input, type_of(grad_output))));
    GPU_TRY(check_shapes(&call, grad_output, grad_input, boxes));
    GPU_TRY(expect_like(&call, argmax, grad_output));
    return OP_RUN(&call, route(&call, grad_input, grad_output, boxes, argmax));
}
