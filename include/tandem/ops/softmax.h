/* Turning each row along an axis into probabilities. tandem/ops.h has the rules that all ops share.
 * A row of only -infinity gives NaN. Each backward pass reads its forward's output. */
#ifndef TANDEM_OPS_SOFTMAX_H
#define TANDEM_OPS_SOFTMAX_H

#include <tandem/tensor.h>

/* `out` may be `input` itself, and `grad_input` may be `grad_output`. */
typedef gpu_status gpu_softmax_op(gpu_stream *stream, const gpu_tensor *out,
                                  const gpu_tensor *input, int axis);
typedef gpu_status gpu_softmax_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                           const gpu_tensor *grad_output, const gpu_tensor *output,
                                           int axis);

GPU_API gpu_softmax_op gpu_softmax, gpu_log_softmax;
GPU_API gpu_softmax_backward_op gpu_softmax_backward, gpu_log_softmax_backward;

/* The nearest point of the simplex (Martins and Astudillo, 2016), which has exact zeros. */
GPU_API gpu_softmax_op gpu_sparsemax;
GPU_API gpu_softmax_backward_op gpu_sparsemax_backward;

#endif
