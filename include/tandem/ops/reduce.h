/* Reductions over axes, and scans along one. tandem/ops.h has the rules that all ops share.
 *
 * A reduction takes a list of axes, where an `axis_count` of 0 means all. Its result, and the
 * gradient of that, has those axes either left out or of length 1. */
#ifndef TANDEM_OPS_REDUCE_H
#define TANDEM_OPS_REDUCE_H

#include <tandem/tensor.h>

typedef gpu_status gpu_reduce_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const int *axes, int axis_count);
typedef gpu_status gpu_reduce_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                          const gpu_tensor *grad_output, const gpu_tensor *input,
                                          const int *axes, int axis_count);
/* For gradients that do not depend on the input. */
typedef gpu_status gpu_reduce_linear_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                                 const gpu_tensor *grad_output, const int *axes,
                                                 int axis_count);

/* Of no elements, the sum is 0, the mean NaN and the product 1. The sum may be complex. */
GPU_API gpu_reduce_op gpu_reduce_sum, gpu_reduce_mean, gpu_reduce_prod, gpu_reduce_norm2,
    gpu_reduce_logsumexp;
GPU_API gpu_reduce_linear_backward_op gpu_reduce_sum_backward, gpu_reduce_mean_backward;
GPU_API gpu_reduce_backward_op gpu_reduce_prod_backward, gpu_reduce_norm2_backward,
    gpu_reduce_logsumexp_backward;

/* An empty axis is refused, and a NaN wins. Tied elements share the gradient. */
GPU_API gpu_reduce_op gpu_reduce_max, gpu_reduce_min;
GPU_API gpu_reduce_backward_op gpu_reduce_max_backward, gpu_reduce_min_backward;

/* Their places, i32 or i64, counted in row-major order through the reduced axes. */
GPU_API gpu_reduce_op gpu_argmax, gpu_argmin;

/* Of any real type or bool, where NaN is true and -0 false. `out` is bool, but that of the count
 * i32 or i64. */
GPU_API gpu_reduce_op gpu_any, gpu_all, gpu_count_nonzero;

/* The squares are divided by the count less `correction`, for which PyTorch's default is 1. */
typedef gpu_status gpu_spread_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const int *axes, int axis_count, double correction);
typedef gpu_status gpu_spread_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                          const gpu_tensor *grad_output, const gpu_tensor *input,
                                          const int *axes, int axis_count, double correction);
GPU_API gpu_spread_op gpu_reduce_var, gpu_reduce_std;
GPU_API gpu_spread_backward_op gpu_reduce_var_backward, gpu_reduce_std_backward;

/* The sum of a matrix's diagonal, as a scalar. */
GPU_API gpu_status gpu_trace(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input);

/* Scans include each element itself. With `reverse` they run from the axis's end to its start.
 * `out` may be `input` itself. */
typedef gpu_status gpu_scan_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                               int axis, bool reverse);
typedef gpu_status gpu_scan_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                        const gpu_tensor *grad_output, const gpu_tensor *input,
                                        int axis, bool reverse);
GPU_API gpu_scan_op gpu_cumsum, gpu_cumprod, gpu_logcumsumexp;
GPU_API gpu_scan_backward_op gpu_cumprod_backward, gpu_logcumsumexp_backward;
GPU_API gpu_status gpu_cumsum_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                       const gpu_tensor *grad_output, int axis, bool reverse);

/* As in PyTorch, a tie goes to the element met last. `indices` may be NULL. The backward pass takes
 * those that its forward wrote. */
typedef gpu_status gpu_running_extreme_op(gpu_stream *stream, const gpu_tensor *values,
                                          const gpu_tensor *indices, const gpu_tensor *input,
                                          int axis, bool reverse);
typedef gpu_status gpu_running_extreme_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                                   const gpu_tensor *grad_output,
                                                   const gpu_tensor *indices, int axis,
                                                   bool reverse);
GPU_API gpu_running_extreme_op gpu_cummax, gpu_cummin;
GPU_API gpu_running_extreme_backward_op gpu_cummax_backward, gpu_cummin_backward;

#endif
