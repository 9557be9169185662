/* The ops that go with an FFT. tandem/ops.h has the rules that all ops share. */
#ifndef TANDEM_OPS_FFT_HELPERS_H
#define TANDEM_OPS_FFT_HELPERS_H

#include <tandem/tensor.h>

/* numpy.fft.fftshift and ifftshift, out of place, for any type. With an `axis_count` of 0, every
 * axis is shifted. */
GPU_API gpu_status gpu_fftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                const int *axes, int axis_count);
GPU_API gpu_status gpu_ifftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const int *axes, int axis_count);

/* Multiplies an f32, f64, c64 or c128 tensor in place by `factor`, rounded to its precision. */
GPU_API gpu_status gpu_fft_scale(gpu_stream *stream, const gpu_tensor *tensor, double factor);

#endif
