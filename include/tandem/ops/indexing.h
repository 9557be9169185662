/* Moving values by strides, indices and masks. tandem/ops.h has the rules that all ops share. */
#ifndef TANDEM_OPS_INDEXING_H
#define TANDEM_OPS_INDEXING_H

#include <tandem/tensor.h>

/* Copies bit for bit between views of one shape and of any one type. */
GPU_API gpu_status gpu_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input);

/* These two move elements of any one type. The `index` of a gather has the shape of `out`, and is no
 * longer than `input` on any other axis. That of index_select is a vector or a scalar. */
typedef gpu_status gpu_gather_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const gpu_tensor *index, int axis);
typedef gpu_status gpu_gather_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                          const gpu_tensor *grad_output, const gpu_tensor *index,
                                          int axis);

GPU_API gpu_gather_op gpu_gather, gpu_index_select;
GPU_API gpu_gather_backward_op gpu_gather_backward, gpu_index_select_backward;

/* Adds floats, i32 or i64 to what is in `out`. `index` is no longer than `src` on any axis, nor than
 * `out` on any other than `axis`. Where it stands for whole rows, a stride of 0 is the fastest. */
GPU_API gpu_status gpu_scatter_add(gpu_stream *stream, const gpu_tensor *out,
                                   const gpu_tensor *index, const gpu_tensor *src, int axis);

/* `input` and the bool `mask` broadcast to `out`, which may be `input` itself. */
GPU_API gpu_status gpu_masked_fill(gpu_stream *stream, const gpu_tensor *out,
                                   const gpu_tensor *input, const gpu_tensor *mask,
                                   gpu_scalar value);
GPU_API gpu_status gpu_masked_fill_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                            const gpu_tensor *grad_output, const gpu_tensor *mask);

/* `out`, of any real type, has one more axis than `input`: the last, which counts the classes. */
GPU_API gpu_status gpu_one_hot(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input);

#endif
