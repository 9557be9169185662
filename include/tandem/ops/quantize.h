/* Floats as small integers. tandem/ops.h has the rules that all ops share.
 *
 *   q = clamp(round(x / scale) + zero_point)        x = (q - zero_point) * scale
 *
 * The quotient is that of a correctly rounded division in the type computed in, and a tie goes to
 * the even integer, as in ONNX. NaN gives the least q.
 *
 * - Integers are i8, u8, i4x2 or u4x2. The last two halve the last axis, whose length must be even.
 * - `scale` is of any float type, but f64 only if the values are.
 * - `zero_point` is NULL for 0, or i32 or i64 in the shape of `scale`. Past 1000 in size, it may
 *   move a tie on a device that does not fuse fma.
 * - No backward pass gives the gradient of `scale` or `zero_point`. `grad_input` may be
 *   `grad_output` itself.
 *
 * The shape of `scale`, for values of shape [..., n]:
 *   per_tensor   one element
 *   per_channel  a vector as long as `axis`
 *   per_token    [...] or [..., 1]
 *   per_group    [..., n / group_size], for a `group_size` that divides n */
#ifndef TANDEM_OPS_QUANTIZE_H
#define TANDEM_OPS_QUANTIZE_H

#include <tandem/tensor.h>

/* The types of `out` and `input` say which integers and floats these are. */
typedef gpu_status gpu_quantize_op(gpu_stream *stream, const gpu_tensor *out,
                                   const gpu_tensor *input, const gpu_tensor *scale,
                                   const gpu_tensor *zero_point);
typedef gpu_status gpu_quantize_channels_op(gpu_stream *stream, const gpu_tensor *out,
                                            const gpu_tensor *input, const gpu_tensor *scale,
                                            const gpu_tensor *zero_point, int axis);
typedef gpu_status gpu_quantize_groups_op(gpu_stream *stream, const gpu_tensor *out,
                                          const gpu_tensor *input, const gpu_tensor *scale,
                                          const gpu_tensor *zero_point, int64_t group_size);

GPU_API gpu_quantize_op gpu_quantize_per_tensor, gpu_dequantize_per_tensor;
GPU_API gpu_quantize_channels_op gpu_quantize_per_channel, gpu_dequantize_per_channel;
GPU_API gpu_quantize_op gpu_quantize_per_token, gpu_dequantize_per_token;
GPU_API gpu_quantize_groups_op gpu_quantize_per_group, gpu_dequantize_per_group;

/* grad_output / scale, and 0 where q was clamped to the range of `dtype`. The gradients are floats,
 * in the shape of `input`. */
typedef gpu_status gpu_quantize_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                            const gpu_tensor *grad_output, const gpu_tensor *input,
                                            const gpu_tensor *scale, const gpu_tensor *zero_point,
                                            gpu_dtype dtype);

GPU_API gpu_quantize_backward_op gpu_quantize_per_tensor_backward, gpu_quantize_per_token_backward;
GPU_API gpu_status gpu_quantize_per_channel_backward(
    gpu_stream *stream, const gpu_tensor *grad_input, const gpu_tensor *grad_output,
    const gpu_tensor *input, const gpu_tensor *scale, const gpu_tensor *zero_point, gpu_dtype dtype,
    int axis);
GPU_API gpu_status gpu_quantize_per_group_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                                   const gpu_tensor *grad_output,
                                                   const gpu_tensor *input, const gpu_tensor *scale,
                                                   const gpu_tensor *zero_point, gpu_dtype dtype,
                                                   int64_t group_size);

/* grad_output * scale. */
typedef gpu_status gpu_dequantize_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                              const gpu_tensor *grad_output,
                                              const gpu_tensor *scale);

GPU_API gpu_dequantize_backward_op gpu_dequantize_per_tensor_backward,
    gpu_dequantize_per_token_backward;
GPU_API gpu_status gpu_dequantize_per_channel_backward(gpu_stream *stream,
                                                       const gpu_tensor *grad_input,
                                                       const gpu_tensor *grad_output,
                                                       const gpu_tensor *scale, int axis);
GPU_API gpu_status gpu_dequantize_per_group_backward(gpu_stream *stream,
                                                     const gpu_tensor *grad_input,
                                                     const gpu_tensor *grad_output,
                                                     const gpu_tensor *scale, int64_t group_size);

/* There and back, through the integers from `quant_min` to `quant_max`. `scale` and `zero_point`
 * broadcast, and `out` may be `input` itself. The gradient passes where q was not clamped. */
GPU_API gpu_status gpu_fake_quantize(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *input, const gpu_tensor *scale,
                                     const gpu_tensor *zero_point, int quant_min, int quant_max);
GPU_API gpu_status gpu_fake_quantize_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                              const gpu_tensor *grad_output,
                                              const gpu_tensor *input, const gpu_tensor *scale,
                                              const gpu_tensor *zero_point, int quant_min,
                                              int quant_max);

/* Quantizes per token, and writes each row's scale in the type computed in: its greatest |x| over
 * the greatest q. A row of zeros gets the scale 0, and one with NaN the scale NaN. */
GPU_API gpu_status gpu_dynamic_range_quantize(gpu_stream *stream, const gpu_tensor *out,
                                              const gpu_tensor *scale, const gpu_tensor *input);

/* Quantizes `input` [..., K] to i8 as above, and multiplies it exactly by the transpose of the i8
 * `weight` [N, K]. `out` [..., N] is that product times the row's scale and `weight_scale` [N],
 * plus `bias`, which is [N] or NULL. */
GPU_API gpu_status gpu_quantized_linear(gpu_stream *stream, const gpu_tensor *out,
                                        const gpu_tensor *input, const gpu_tensor *weight,
                                        const gpu_tensor *weight_scale, const gpu_tensor *bias);

#endif
