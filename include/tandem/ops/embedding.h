/* Looking up rows of the matrix `weight` by the indices in `input`. tandem/ops.h has the rules that
 * all ops share. `padding_idx` is a row of `weight`, or GPU_NO_PADDING. */
#ifndef TANDEM_OPS_EMBEDDING_H
#define TANDEM_OPS_EMBEDDING_H

#include <tandem/tensor.h>

#define GPU_NO_PADDING (-1)

/* `out` has the axes of `input`, and then the columns of `weight`. The padding row is read like any
 * other, and only gets no gradient. */
GPU_API gpu_status gpu_embedding(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const gpu_tensor *weight);
GPU_API gpu_status gpu_embedding_backward(gpu_stream *stream, const gpu_tensor *grad_weight,
                                          const gpu_tensor *grad_output, const gpu_tensor *input,
                                          int64_t padding_idx);

typedef enum gpu_bag_mode {
    GPU_BAG_MEAN = 0,
    GPU_BAG_SUM = 1,
    GPU_BAG_MAX = 2,
} gpu_bag_mode;

/* Reduces each bag of rows, less its padding, to a row of `out`; an empty one gives 0.
 *
 * Without `offsets`, each row of the matrix `input` is a bag. With them `input` is a vector, and they
 * give the start of each bag; one more may give the end of the last, which is otherwise that of
 * `input`. Offsets that do not begin at 0, decrease or pass the end count as indices out of range,
 * and leave the results undefined.
 *
 * `max_indices`, like `out`, holds the row of `weight` that each maximum came from, or -1. It is only
 * for GPU_BAG_MAX, whose backward pass needs it, and may otherwise be NULL. */
GPU_API gpu_status gpu_embedding_bag(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *max_indices, const gpu_tensor *input,
                                     const gpu_tensor *weight, const gpu_tensor *offsets,
                                     gpu_bag_mode mode, int64_t padding_idx);
GPU_API gpu_status gpu_embedding_bag_backward(gpu_stream *stream, const gpu_tensor *grad_weight,
                                              const gpu_tensor *grad_output,
                                              const gpu_tensor *max_indices,
                                              const gpu_tensor *input, const gpu_tensor *offsets,
                                              gpu_bag_mode mode, int64_t padding_idx);

#endif
