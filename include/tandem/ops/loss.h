/* Losses. tandem/ops.h has the rules that all ops share.
 *
 * `out` and `grad_output` have no axes, unless the reduction is GPU_LOSS_NONE. Any `weight` may be
 * NULL, and gets no gradient. A backward pass takes the arguments of its forward pass. */
#ifndef TANDEM_OPS_LOSS_H
#define TANDEM_OPS_LOSS_H

#include <tandem/tensor.h>

typedef enum gpu_loss_reduction {
    GPU_LOSS_MEAN = 0,
    GPU_LOSS_SUM = 1,
    GPU_LOSS_NONE = 2,
    GPU_LOSS_BATCHMEAN = 3, /* For kl_div: the sum, over the length of the input's first axis. */
} gpu_loss_reduction;

/* For the losses with more than two options. Each reads only its own, and takes NULL for all the
 * defaults. */
typedef struct gpu_loss_params {
    size_t struct_size; /* Set by GPU_LOSS_PARAMS(). */
    gpu_loss_reduction reduction;
    bool keeps_zeros;       /* No number below takes a default, so that one can be 0. */
    bool full;              /* poisson_nll_loss, gaussian_nll_loss. */
    bool plain_input;       /* poisson_nll_loss: the opposite of PyTorch's log_input. */
    bool swap;              /* triplet_margin_loss. */
    bool zero_infinity;     /* ctc_loss. */
    int64_t blank;          /* ctc_loss. */
    double label_smoothing; /* cross_entropy. */
    double margin;          /* multi_margin_loss, triplet_margin_loss. 0 means 1. */
    double p;               /* 0 means 1 in multi_margin_loss, and 2 in triplet_margin_loss. */
    double eps; /* 0 means 1e-8 in poisson_nll_loss, and 1e-6 in the Gaussian and triplet losses. */
} gpu_loss_params;

#define GPU_LOSS_PARAMS(...) GPU_SIZED(gpu_loss_params, __VA_ARGS__)

/* Losses of each element. `input` and `target` broadcast against each other, but in the two binary
 * cross entropies and multilabel_soft_margin_loss, where they have one shape. Weights and `var`
 * broadcast to that of the result. The mean of mse_loss and l1_loss is over the sum of the weights.
 * A negative `var`, or a binary_cross_entropy input outside [0, 1], gives NaN. */
typedef gpu_status gpu_weighted_loss_op(gpu_stream *stream, const gpu_tensor *out,
                                        const gpu_tensor *input, const gpu_tensor *target,
                                        const gpu_tensor *weight, gpu_loss_reduction reduction);
typedef gpu_status gpu_weighted_loss_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                                 const gpu_tensor *grad_target,
                                                 const gpu_tensor *grad_output,
                                                 const gpu_tensor *input, const gpu_tensor *target,
                                                 const gpu_tensor *weight,
                                                 gpu_loss_reduction reduction);

GPU_API gpu_weighted_loss_op gpu_mse_loss, gpu_l1_loss, gpu_binary_cross_entropy,
    gpu_multilabel_soft_margin_loss;
GPU_API gpu_weighted_loss_backward_op gpu_mse_loss_backward, gpu_l1_loss_backward,
    gpu_binary_cross_entropy_backward, gpu_multilabel_soft_margin_loss_backward;

GPU_API gpu_status gpu_smooth_l1_loss(gpu_stream *stream, const gpu_tensor *out,
                                      const gpu_tensor *input, const gpu_tensor *target,
                                      gpu_loss_reduction reduction, double beta);
GPU_API gpu_status gpu_smooth_l1_loss_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                               const gpu_tensor *grad_target,
                                               const gpu_tensor *grad_output,
                                               const gpu_tensor *input, const gpu_tensor *target,
                                               gpu_loss_reduction reduction, double beta);

GPU_API gpu_status gpu_huber_loss(gpu_stream *stream, const gpu_tensor *out,
                                  const gpu_tensor *input, const gpu_tensor *target,
                                  const gpu_tensor *weight, gpu_loss_reduction reduction,
                                  double delta);
GPU_API gpu_status gpu_huber_loss_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                           const gpu_tensor *grad_target,
                                           const gpu_tensor *grad_output, const gpu_tensor *input,
                                           const gpu_tensor *target, const gpu_tensor *weight,
                                           gpu_loss_reduction reduction, double delta);

GPU_API gpu_status gpu_kl_div(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                              const gpu_tensor *target, gpu_loss_reduction reduction,
                              bool log_target);
GPU_API gpu_status gpu_kl_div_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                       const gpu_tensor *grad_target, const gpu_tensor *grad_output,
                                       const gpu_tensor *input, const gpu_tensor *target,
                                       gpu_loss_reduction reduction, bool log_target);

GPU_API gpu_status gpu_poisson_nll_loss(gpu_stream *stream, const gpu_tensor *out,
                                        const gpu_tensor *input, const gpu_tensor *target,
                                        const gpu_loss_params *params);
GPU_API gpu_status gpu_poisson_nll_loss_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                                 const gpu_tensor *grad_target,
                                                 const gpu_tensor *grad_output,
                                                 const gpu_tensor *input, const gpu_tensor *target,
                                                 const gpu_loss_params *params);

/* `var` may also be of the type computed in. */
GPU_API gpu_status gpu_gaussian_nll_loss(gpu_stream *stream, const gpu_tensor *out,
                                         const gpu_tensor *input, const gpu_tensor *target,
                                         const gpu_tensor *var, const gpu_loss_params *params);
GPU_API gpu_status gpu_gaussian_nll_loss_backward(
    gpu_stream *stream, const gpu_tensor *grad_input, const gpu_tensor *grad_target,
    const gpu_tensor *grad_var, const gpu_tensor *grad_output, const gpu_tensor *input,
    const gpu_tensor *target, const gpu_tensor *var, const gpu_loss_params *params);

GPU_API gpu_status gpu_binary_cross_entropy_with_logits(
    gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input, const gpu_tensor *target,
    const gpu_tensor *weight, const gpu_tensor *pos_weight, gpu_loss_reduction reduction);
GPU_API gpu_status gpu_binary_cross_entropy_with_logits_backward(
    gpu_stream *stream, const gpu_tensor *grad_input, const gpu_tensor *grad_target,
    const gpu_tensor *grad_output, const gpu_tensor *input, const gpu_tensor *target,
    const gpu_tensor *weight, const gpu_tensor *pos_weight, gpu_loss_reduction reduction);

GPU_API gpu_status gpu_hinge_embedding_loss(gpu_stream *stream, const gpu_tensor *out,
                                            const gpu_tensor *input, const gpu_tensor *target,
                                            double margin, gpu_loss_reduction reduction);
GPU_API gpu_status gpu_hinge_embedding_loss_backward(
    gpu_stream *stream, const gpu_tensor *grad_input, const gpu_tensor *grad_output,
    const gpu_tensor *input, const gpu_tensor *target, double margin, gpu_loss_reduction reduction);

GPU_API gpu_status gpu_margin_ranking_loss(gpu_stream *stream, const gpu_tensor *out,
                                           const gpu_tensor *input1, const gpu_tensor *input2,
                                           const gpu_tensor *target, double margin,
                                           gpu_loss_reduction reduction);
GPU_API gpu_status gpu_margin_ranking_loss_backward(
    gpu_stream *stream, const gpu_tensor *grad_input1, const gpu_tensor *grad_input2,
    const gpu_tensor *grad_output, const gpu_tensor *input1, const gpu_tensor *input2,
    const gpu_tensor *target, double margin, gpu_loss_reduction reduction);

/* Losses of classes. `input` is [C], [N, C] or [N, C, ...], `target` holds indices and lacks the
 * axis C, and `weight` is [C]. A target that equals `ignore_index`, for which PyTorch's default
 * is -100, is left out. One out of range is reported, and counts as ignored. */
GPU_API gpu_status gpu_nll_loss(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                const gpu_tensor *target, const gpu_tensor *weight,
                                int64_t ignore_index, gpu_loss_reduction reduction);
GPU_API gpu_status gpu_nll_loss_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                         const gpu_tensor *grad_output, const gpu_tensor *input,
                                         const gpu_tensor *target, const gpu_tensor *weight,
                                         int64_t ignore_index, gpu_loss_reduction reduction);

/* `target` may instead hold probabilities, like `input`. Only those have a `grad_target`,
 * and with them `ignore_index` must be negative. */
GPU_API gpu_status gpu_cross_entropy(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *input, const gpu_tensor *target,
                                     const gpu_tensor *weight, int64_t ignore_index,
                                     const gpu_loss_params *params);
GPU_API gpu_status gpu_cross_entropy_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                              const gpu_tensor *grad_target,
                                              const gpu_tensor *grad_output,
                                              const gpu_tensor *input, const gpu_tensor *target,
                                              const gpu_tensor *weight, int64_t ignore_index,
                                              const gpu_loss_params *params);

/* `input` is [C] or [N, C]. A target out of range is reported, and its loss is 0. */
GPU_API gpu_status gpu_multi_margin_loss(gpu_stream *stream, const gpu_tensor *out,
                                         const gpu_tensor *input, const gpu_tensor *target,
                                         const gpu_tensor *weight, const gpu_loss_params *params);
GPU_API gpu_status gpu_multi_margin_loss_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                                  const gpu_tensor *grad_output,
                                                  const gpu_tensor *input, const gpu_tensor *target,
                                                  const gpu_tensor *weight,
                                                  const gpu_loss_params *params);

/* `input` and `target` are both [C] or [N, C]. A row of `target` lists classes up to its first -1.
 * One out of range is reported and left out. */
GPU_API gpu_status gpu_multilabel_margin_loss(gpu_stream *stream, const gpu_tensor *out,
                                              const gpu_tensor *input, const gpu_tensor *target,
                                              gpu_loss_reduction reduction);
GPU_API gpu_status gpu_multilabel_margin_loss_backward(
    gpu_stream *stream, const gpu_tensor *grad_input, const gpu_tensor *grad_output,
    const gpu_tensor *input, const gpu_tensor *target, gpu_loss_reduction reduction);

/* The inputs are both [D] or [N, D]. `target` has their type and lacks the axis D. */
GPU_API gpu_status gpu_cosine_embedding_loss(gpu_stream *stream, const gpu_tensor *out,
                                             const gpu_tensor *input1, const gpu_tensor *input2,
                                             const gpu_tensor *target, double margin,
                                             gpu_loss_reduction reduction);
GPU_API gpu_status gpu_cosine_embedding_loss_backward(
    gpu_stream *stream, const gpu_tensor *grad_input1, const gpu_tensor *grad_input2,
    const gpu_tensor *grad_output, const gpu_tensor *input1, const gpu_tensor *input2,
    const gpu_tensor *target, double margin, gpu_loss_reduction reduction);

/* The three have one shape, and distances are along its last axis. `p` may be infinite. */
GPU_API gpu_status gpu_triplet_margin_loss(gpu_stream *stream, const gpu_tensor *out,
                                           const gpu_tensor *anchor, const gpu_tensor *positive,
                                           const gpu_tensor *negative,
                                           const gpu_loss_params *params);
GPU_API gpu_status gpu_triplet_margin_loss_backward(
    gpu_stream *stream, const gpu_tensor *grad_anchor, const gpu_tensor *grad_positive,
    const gpu_tensor *grad_negative, const gpu_tensor *grad_output, const gpu_tensor *anchor,
    const gpu_tensor *positive, const gpu_tensor *negative, const gpu_loss_params *params);

/* `log_probs` is [T, N, C], `targets` is [N, S], and the lengths are [N]. `log_alpha` is
 * [N, T, 2 S + 1], of the type computed in, and may be NULL if no backward pass follows. A sequence
 * with a label or length out of range is reported, and its loss and gradient are 0.
 *
 * As in PyTorch, the gradient is right only once it has gone back through a log_softmax. */
GPU_API gpu_status gpu_ctc_loss(gpu_stream *stream, const gpu_tensor *out,
                                const gpu_tensor *log_alpha, const gpu_tensor *log_probs,
                                const gpu_tensor *targets, const gpu_tensor *input_lengths,
                                const gpu_tensor *target_lengths, const gpu_loss_params *params);
GPU_API gpu_status gpu_ctc_loss_backward(gpu_stream *stream, const gpu_tensor *grad_log_probs,
                                         const gpu_tensor *grad_output, const gpu_tensor *log_probs,
                                         const gpu_tensor *targets, const gpu_tensor *input_lengths,
                                         const gpu_tensor *target_lengths,
                                         const gpu_tensor *log_alpha,
                                         const gpu_loss_params *params);

#endif
