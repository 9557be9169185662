/* The kernels behind copies, casts, shifts and scaling. The views have been checked, and the stream
 * is locked. */
#ifndef TANDEM_OPS_LAYOUT_H
#define TANDEM_OPS_LAYOUT_H

#include "core/tensor.h"

gpu_status layout_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in);

/* To f32, f64, c64 or c128. */
gpu_status layout_cast(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in);

/* Copies 32-bit words with a kernel, never with the backend's copy command. */
gpu_status layout_copy_words(gpu_stream *stream, gpu_location target, gpu_location source,
                             size_t count);

/* Rolls each axis of the mask by half its length: forward and rounded down, as fftshift does, or
 * back again. */
gpu_status layout_roll(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in,
                       unsigned axis_mask, bool back);

gpu_status layout_scale(gpu_stream *stream, const gpu_tensor *tensor, double factor);

#endif
