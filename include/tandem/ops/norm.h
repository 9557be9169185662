/* Normalisations. tandem/ops.h has the rules that all ops share.
 *
 * Each writes the statistics that its backward pass reads, unless given NULL for them: `mean`, and
 * `rstd`, which is 1 / sqrt(biased variance + eps). They are f32, or f64 for f64. `weight` and
 * `bias` may be NULL. They, their gradients and running statistics have either the input's type or
 * that of the statistics. */
#ifndef TANDEM_OPS_NORM_H
#define TANDEM_OPS_NORM_H

#include <tandem/tensor.h>

/* Over the last `axis_count` axes, whose shape `weight` and `bias` have. The statistics have the
 * input's shape with those axes left out or of length 1. */
GPU_API gpu_status gpu_layer_norm(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *mean,
                                  const gpu_tensor *rstd, const gpu_tensor *input,
                                  const gpu_tensor *weight, const gpu_tensor *bias, int axis_count,
                                  double eps);
GPU_API gpu_status gpu_layer_norm_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                           const gpu_tensor *grad_weight,
                                           const gpu_tensor *grad_bias,
                                           const gpu_tensor *grad_output, const gpu_tensor *input,
                                           const gpu_tensor *mean, const gpu_tensor *rstd,
                                           const gpu_tensor *weight, int axis_count);

/* The same with the mean taken as 0. */
GPU_API gpu_status gpu_rms_norm(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *rstd,
                                const gpu_tensor *input, const gpu_tensor *weight, int axis_count,
                                double eps);
GPU_API gpu_status gpu_rms_norm_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                         const gpu_tensor *grad_weight,
                                         const gpu_tensor *grad_output, const gpu_tensor *input,
                                         const gpu_tensor *rstd, const gpu_tensor *weight,
                                         int axis_count);

/* The input is [N, C, ...] with at most 7 axes, `weight` and `bias` are [C], and the statistics
 * [N, num_groups]. */
GPU_API gpu_status gpu_group_norm(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *mean,
                                  const gpu_tensor *rstd, const gpu_tensor *input,
                                  const gpu_tensor *weight, const gpu_tensor *bias,
                                  int64_t num_groups, double eps);
GPU_API gpu_status gpu_group_norm_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                           const gpu_tensor *grad_weight,
                                           const gpu_tensor *grad_bias,
                                           const gpu_tensor *grad_output, const gpu_tensor *input,
                                           const gpu_tensor *mean, const gpu_tensor *rstd,
                                           const gpu_tensor *weight, int64_t num_groups);

/* The same with a group for each channel. */
GPU_API gpu_status gpu_instance_norm(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *mean, const gpu_tensor *rstd,
                                     const gpu_tensor *input, const gpu_tensor *weight,
                                     const gpu_tensor *bias, double eps);
GPU_API gpu_status gpu_instance_norm_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                              const gpu_tensor *grad_weight,
                                              const gpu_tensor *grad_bias,
                                              const gpu_tensor *grad_output,
                                              const gpu_tensor *input, const gpu_tensor *mean,
                                              const gpu_tensor *rstd, const gpu_tensor *weight);

/* The input is [N, C, ...], and all else but `out` is [C]. In `training` the statistics are the
 * batch's, and the running ones, which may be NULL, move by `momentum` towards its mean and
 * unbiased variance. Otherwise the running ones are the statistics, and are only read. */
GPU_API gpu_status gpu_batch_norm(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *mean,
                                  const gpu_tensor *rstd, const gpu_tensor *running_mean,
                                  const gpu_tensor *running_var, const gpu_tensor *input,
                                  const gpu_tensor *weight, const gpu_tensor *bias, bool training,
                                  double momentum, double eps);
GPU_API gpu_status gpu_batch_norm_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                           const gpu_tensor *grad_weight,
                                           const gpu_tensor *grad_bias,
                                           const gpu_tensor *grad_output, const gpu_tensor *input,
                                           const gpu_tensor *mean, const gpu_tensor *rstd,
                                           const gpu_tensor *weight, bool training);

#endif
