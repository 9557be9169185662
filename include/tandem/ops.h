/* Operations on tensors. Each checks its views, queues its work and returns; an empty one succeeds.
 *
 * Errors: GPU_ERR_INVALID if shapes or types disagree, or if an output overlaps itself or an input;
 * GPU_ERR_RANGE for a view that leaves its buffer; GPU_ERR_MISALIGNED; GPU_ERR_UNSUPPORTED for
 * arithmetic in a type that the device lacks. */
#ifndef TANDEM_OPS_H
#define TANDEM_OPS_H

#include <tandem/tensor.h>

/* Copies bit for bit between views of one shape and type, whatever their strides. */
GPU_API gpu_status gpu_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in);

/* Copies by value from any type to f32, f64, c64 or c128, rounding to nearest. Other targets give
 * GPU_ERR_UNSUPPORTED unless both types are the same, and complex to real gives GPU_ERR_INVALID. */
GPU_API gpu_status gpu_cast(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in);

/* numpy.fft.fftshift and ifftshift, out of place, for any type. Negative axes count from the end.
 * With an `axis_count` of 0, every axis is shifted. */
GPU_API gpu_status gpu_fftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in,
                                const int *axes, int axis_count);
GPU_API gpu_status gpu_ifftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in,
                                 const int *axes, int axis_count);

/* Multiplies an f32, f64, c64 or c128 tensor in place by `factor`, rounded to its precision. */
GPU_API gpu_status gpu_fft_scale(gpu_stream *stream, const gpu_tensor *tensor, double factor);

#endif
