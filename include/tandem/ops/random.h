/* Random numbers, and the ops that use them. tandem/ops.h has the rules that all ops share.
 *
 * Only the distributions are PyTorch's. A call's stream is the 32-bit words of Philox4x32-10 under
 * its key, for the counters {block, offset} with block = 0, 1, 2, ..., each number's low word
 * first. The element of row-major index i takes word i, whatever the strides, device or backend.
 * Noise in f64 has 64 bits: word 2i, and above it word 2i + 1. */
#ifndef TANDEM_OPS_RANDOM_H
#define TANDEM_OPS_RANDOM_H

#include <tandem/tensor.h>

/* The key is a seed. Each offset has a whole stream of its own, so add 1 for each call.
 *
 * A graph fixes these at recording. Each op therefore takes a `state` too, which is NULL or two
 * i64 on the device. They are added to the key and to the offset, modulo 2^64, when the op runs.
 *
 * This struct never grows. */
typedef struct gpu_philox {
    uint64_t key, offset;
} gpu_philox;

/* From `lo` up to but not including `hi`, even after rounding to the type. If the two are equal,
 * that value. */
GPU_API gpu_status gpu_random_uniform(gpu_stream *stream, const gpu_tensor *out,
                                      const gpu_tensor *state, double lo, double hi,
                                      gpu_philox philox);

/* Elements 2i and 2i + 1 are a Box-Muller pair, whose radius comes from the first's bits and whose
 * angle from the second's. */
GPU_API gpu_status gpu_random_normal(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *state, double mean, double std,
                                     gpu_philox philox);

/* `out` is bool, and true where the word is below floor(p * 2^32). If `input` is not NULL it
 * broadcasts, and its values take the place of `p`; one above 1 counts as 1, and one below 0 or NaN
 * as 0. */
GPU_API gpu_status gpu_bernoulli(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const gpu_tensor *state, double p, gpu_philox philox);

/* Multiplies by 0 where gpu_bernoulli() would be true, and elsewhere by 1 / (1 - p). `mask` is NULL
 * or bool, and true for the elements that are kept. `out` may be `input` itself, and `grad_input`
 * may be `grad_output`. */
GPU_API gpu_status gpu_dropout(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *mask,
                               const gpu_tensor *input, const gpu_tensor *state, double p,
                               gpu_philox philox);
GPU_API gpu_status gpu_dropout_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                        const gpu_tensor *grad_output, const gpu_tensor *mask,
                                        double p);

/* `soft` is softmax((logits + noise) / tau), and `hard` is 1 at its greatest and 0 elsewhere.
 * Either may be NULL, or `logits` itself. Both have the gradient of `soft`. A row of only
 * -infinity, or with infinity or NaN, gives NaN. */
GPU_API gpu_status gpu_gumbel_softmax(gpu_stream *stream, const gpu_tensor *soft,
                                      const gpu_tensor *hard, const gpu_tensor *logits,
                                      const gpu_tensor *state, double tau, int axis,
                                      gpu_philox philox);
GPU_API gpu_status gpu_gumbel_softmax_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                               const gpu_tensor *grad_output,
                                               const gpu_tensor *soft, double tau, int axis);

#endif
