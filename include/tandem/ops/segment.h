/* Reducing the rows of `data` that share an id, as TensorFlow's functions of these names do.
 * tandem/ops.h has the rules that all ops share.
 *
 * The vector `segment_ids` has an id for each row, along the first axis. `out` has a row for each
 * segment, which is 0 if that is empty, or 1 for a product. NaN is both the maximum and the minimum,
 * and the gradient of an extreme goes to its first row alone. */
#ifndef TANDEM_OPS_SEGMENT_H
#define TANDEM_OPS_SEGMENT_H

#include <tandem/tensor.h>

typedef gpu_status gpu_segment_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *data,
                                  const gpu_tensor *segment_ids);
/* That of a sum or a mean does not read `data`, which may then be NULL. */
typedef gpu_status gpu_segment_backward_op(gpu_stream *stream, const gpu_tensor *grad_data,
                                           const gpu_tensor *grad_output, const gpu_tensor *data,
                                           const gpu_tensor *segment_ids);

/* An id that is less than the one before counts as out of range, and leaves the results undefined. */
GPU_API gpu_segment_op gpu_segment_sum, gpu_segment_mean, gpu_segment_max, gpu_segment_min,
    gpu_segment_prod;
GPU_API gpu_segment_backward_op gpu_segment_sum_backward, gpu_segment_mean_backward,
    gpu_segment_max_backward, gpu_segment_min_backward, gpu_segment_prod_backward;

/* These take ids in any order. */
GPU_API gpu_segment_op gpu_unsorted_segment_sum, gpu_unsorted_segment_mean,
    gpu_unsorted_segment_max, gpu_unsorted_segment_min, gpu_unsorted_segment_prod;
GPU_API gpu_segment_backward_op gpu_unsorted_segment_sum_backward,
    gpu_unsorted_segment_mean_backward, gpu_unsorted_segment_max_backward,
    gpu_unsorted_segment_min_backward, gpu_unsorted_segment_prod_backward;

#endif
