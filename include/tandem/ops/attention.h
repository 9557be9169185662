/* Attention. tandem/ops.h has the rules that all ops share.
 *
 * `query` is [B, H, Lq, Dk], `key` [B, Hk, Lk, Dk], `value` [B, Hk, Lk, Dv] and `out`
 * [B, H, Lq, Dv]. Hk divides H, and each head of keys serves H / Hk neighbouring heads of queries.
 * Scores are multiplied by `scale`, which is usually 1 / sqrt(Dk). `is_causal` lets query i see the
 * keys up to i, whatever Lq and Lk are. A query that sees no key has zeros for its output and its
 * gradients. In f16 and bf16, probabilities and the scores' gradients may be rounded to that type,
 * the latter before they are scaled, so that in f16 they can overflow. `preference`, which may be
 * NULL, chooses the kernels as it does for a GEMM. Only the forward pass of gpu_flash_sdpa(), on
 * aligned rows and with no `logsumexp`, can do with no workspace. */
#ifndef TANDEM_OPS_ATTENTION_H
#define TANDEM_OPS_ATTENTION_H

#include <tandem/gemm.h>

/* By way of the whole matrix of scores, so that its scratch grows with Lq * Lk. `attn_mask` may be
 * NULL, and broadcasts to [B, H, Lq, Lk]. It is added to the scaled scores, or as bool keeps those
 * where it is true. `probabilities` has that shape, and may be NULL. */
GPU_API gpu_status gpu_sdpa(gpu_stream *stream, const gpu_tensor *out,
                            const gpu_tensor *probabilities, const gpu_tensor *query,
                            const gpu_tensor *key, const gpu_tensor *value,
                            const gpu_tensor *attn_mask, double scale, bool is_causal,
                            const gemm_preference *preference);
GPU_API gpu_status gpu_sdpa_backward(gpu_stream *stream, const gpu_tensor *grad_query,
                                     const gpu_tensor *grad_key, const gpu_tensor *grad_value,
                                     const gpu_tensor *grad_mask, const gpu_tensor *grad_output,
                                     const gpu_tensor *query, const gpu_tensor *key,
                                     const gpu_tensor *value, const gpu_tensor *probabilities,
                                     double scale, const gemm_preference *preference);

/* The same without ever storing the scores, for Dk and Dv up to 256. `logsumexp` is [B, H, Lq], of
 * f32 or for f64 of f64, and may be NULL. It is -inf for a query that sees no key. */
GPU_API gpu_status gpu_flash_sdpa(gpu_stream *stream, const gpu_tensor *out,
                                  const gpu_tensor *logsumexp, const gpu_tensor *query,
                                  const gpu_tensor *key, const gpu_tensor *value, double scale,
                                  bool is_causal, const gemm_preference *preference);
GPU_API gpu_status gpu_flash_sdpa_backward(gpu_stream *stream, const gpu_tensor *grad_query,
                                           const gpu_tensor *grad_key, const gpu_tensor *grad_value,
                                           const gpu_tensor *grad_output, const gpu_tensor *query,
                                           const gpu_tensor *key, const gpu_tensor *value,
                                           const gpu_tensor *output, const gpu_tensor *logsumexp,
                                           double scale, bool is_causal,
                                           const gemm_preference *preference);

/* Turns pair i of each row of [..., L, D] by position * base^(-2i / D) radians. D is even, and
 * `base` is 1 or more, usually 10000. The pair is the elements 2i and 2i + 1, or with `half_split`
 * i and i + D / 2. `positions` is [L], of indices, or NULL for 0 to L - 1. Angles are reduced in 64
 * bits, so far positions lose no accuracy. `out` may be `input`. */
GPU_API gpu_status gpu_rope(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                            const gpu_tensor *positions, double base, bool half_split);
GPU_API gpu_status gpu_rope_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                     const gpu_tensor *grad_output, const gpu_tensor *positions,
                                     double base, bool half_split);

/* out[b][h][i][j] = scores[b][h][i][j] + slopes[h] * (j - i). `slopes` has the type of the scores
 * or of their statistics. `out` may be `scores`. */
GPU_API gpu_status gpu_alibi(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *scores,
                             const gpu_tensor *slopes);
GPU_API gpu_status gpu_alibi_backward(gpu_stream *stream, const gpu_tensor *grad_scores,
                                      const gpu_tensor *grad_slopes, const gpu_tensor *grad_output);

/* Copies the bits of `key` and `value`, [B, H, Ln, D] of any one type, to the rows from offsets[b]
 * on of the caches [B, H, Lmax, D]. Rows past Lmax are dropped, with no report. A negative offset
 * is an index out of range. */
GPU_API gpu_status gpu_kv_cache_append(gpu_stream *stream, const gpu_tensor *key_cache,
                                       const gpu_tensor *value_cache, const gpu_tensor *key,
                                       const gpu_tensor *value, const gpu_tensor *offsets);

#endif
