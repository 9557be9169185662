/* Ops on images [N, C, H, W] and on boxes. tandem/ops.h has the rules that all ops share; those on
 * boxes compute what torchvision's do.
 *
 * Coordinates are computed in f32, or in f64 for f64 images. An image that is sampled must have
 * sides from 1 to 2^24, past which f32 cannot tell pixels apart. A grid or a list of boxes has the
 * image's type, or may be f32 if that is f16 or bf16.
 *
 * NOT DETERMINISTIC: `grad_input` of gpu_grid_sample_backward(), gpu_roi_align_backward() and
 * gpu_roi_pool_backward() is summed by atomics, in f32 or f64, so its last bits may differ from run
 * to run. In f64 it needs GPU_CAP_ATOMIC64. Every other result here is deterministic. */
#ifndef TANDEM_OPS_IMAGE_H
#define TANDEM_OPS_IMAGE_H

#include <tandem/tensor.h>

typedef enum gpu_sample_mode {
    GPU_SAMPLE_DEFAULT = 0, /* Nearest for gpu_interpolate(), bilinear for gpu_grid_sample(). */
    GPU_SAMPLE_NEAREST = 1,
    GPU_SAMPLE_BILINEAR = 2,
} gpu_sample_mode;

typedef struct gpu_interpolate_params {
    size_t struct_size; /* Set by GPU_INTERPOLATE_PARAMS(). */
    gpu_sample_mode mode;
    bool align_corners; /* Only if bilinear. */
    /* Of the height and the width. Unless it is 0, the result's side must be the input's times
     * this, rounded down, and this rather than the ratio of the sides places the samples. */
    double scale_factor[2];
} gpu_interpolate_params;
#define GPU_INTERPOLATE_PARAMS(...) GPU_SIZED(gpu_interpolate_params, __VA_ARGS__)

/* Resizes `input` to the height and width of `out`. Here and below, `params` may be NULL. */
GPU_API gpu_status gpu_interpolate(gpu_stream *stream, const gpu_tensor *out,
                                   const gpu_tensor *input, const gpu_interpolate_params *params);
GPU_API gpu_status gpu_interpolate_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                            const gpu_tensor *grad_output,
                                            const gpu_interpolate_params *params);

/* What lies outside an image. */
typedef enum gpu_grid_padding {
    GPU_GRID_ZEROS = 0,
    GPU_GRID_BORDER = 1,
    GPU_GRID_REFLECTION = 2,
} gpu_grid_padding;

typedef struct gpu_grid_sample_params {
    size_t struct_size; /* Set by GPU_GRID_SAMPLE_PARAMS(). */
    gpu_sample_mode mode;
    gpu_grid_padding padding_mode;
    bool align_corners;
} gpu_grid_sample_params;
#define GPU_GRID_SAMPLE_PARAMS(...) GPU_SIZED(gpu_grid_sample_params, __VA_ARGS__)

/* `grid` is [N, h, w, 2], with x before y, and `out` [N, C, h, w]. A NaN coordinate is outside the
 * image with GPU_GRID_ZEROS, and otherwise at its first pixel, as is a reflected infinity. */
GPU_API gpu_status gpu_grid_sample(gpu_stream *stream, const gpu_tensor *out,
                                   const gpu_tensor *input, const gpu_tensor *grid,
                                   const gpu_grid_sample_params *params);
GPU_API gpu_status gpu_grid_sample_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                            const gpu_tensor *grad_grid,
                                            const gpu_tensor *grad_output, const gpu_tensor *input,
                                            const gpu_tensor *grid,
                                            const gpu_grid_sample_params *params);

/* Makes a grid [N, h, w, 2] from `theta` [N, 2, 3]. */
GPU_API gpu_status gpu_affine_grid(gpu_stream *stream, const gpu_tensor *out,
                                   const gpu_tensor *theta, bool align_corners);

/* Between [..., C * factor^2, H, W] and [..., C, H * factor, W * factor], of any type and size.
 * Each is the other's backward pass. */
GPU_API gpu_status gpu_pixel_shuffle(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *input, int upscale_factor);
GPU_API gpu_status gpu_pixel_unshuffle(gpu_stream *stream, const gpu_tensor *out,
                                       const gpu_tensor *input, int downscale_factor);

typedef struct gpu_roi_align_params {
    size_t struct_size;   /* Set by GPU_ROI_ALIGN_PARAMS(). */
    double spatial_scale; /* From a box's units to pixels. 0 means 1. */
    /* A bin's samples along each side, at most 1024. 0 or less means its size, rounded up. */
    int sampling_ratio;
    bool aligned;
} gpu_roi_align_params;
#define GPU_ROI_ALIGN_PARAMS(...) GPU_SIZED(gpu_roi_align_params, __VA_ARGS__)

/* `boxes` is [K, 5], each the number of an image and then x1, y1, x2, y2, and `out` is
 * [K, C, h, w]. The number is an index, which may be out of range. A box with a NaN or infinite
 * corner is empty, and gives zeros. */
GPU_API gpu_status gpu_roi_align(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const gpu_tensor *boxes, const gpu_roi_align_params *params);
GPU_API gpu_status gpu_roi_align_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                          const gpu_tensor *grad_output, const gpu_tensor *boxes,
                                          const gpu_roi_align_params *params);

/* The same for each bin's maximum. `argmax`, which may be NULL, has the shape of `out` and gets its
 * place y * W + x. An empty bin gives 0 and -1. As in torchvision, only pixels above -FLT_MAX
 * count, and so no NaN; a bin of none but others gives -FLT_MAX and -1. */
GPU_API gpu_status gpu_roi_pool(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *argmax,
                                const gpu_tensor *input, const gpu_tensor *boxes,
                                double spatial_scale);
GPU_API gpu_status gpu_roi_pool_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                         const gpu_tensor *grad_output, const gpu_tensor *boxes,
                                         const gpu_tensor *argmax);

/* Goes through `boxes` [K, 4], each x1, y1, x2, y2, by falling `scores` [K], of any floating-point
 * type, and keeps those whose intersection over union with no kept box is above the threshold.
 * The vector `out` gets as many of their indices as it holds, and -1 after them. The scalar `count`
 * gets how many were kept, which may be more. */
GPU_API gpu_status gpu_nms(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *count,
                           const gpu_tensor *boxes, const gpu_tensor *scores, double iou_threshold);

#endif
