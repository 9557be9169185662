/* The products of a mixture of experts. tandem/ops.h has the rules that all ops share.
 *
 * Each of T tokens goes to top_k of the E experts, and pair p = token * top_k + slot is one such
 * visit. `pairs` lists each of the P pairs once, and `experts` has the expert of each entry, in
 * rising order: they are the indices and the values that sorting the chosen experts gives.
 *
 *     out[p] = routing[p] * weights[e] @ input[p / (P / rows of input)]
 *
 * `weights` is [E, N, K] and `out` [P, N]. `input` is [T, K] for an up projection, or [P, K] for a
 * down projection. `routing` is [P], of f32, f16 or bf16, or NULL for ones. The caller sums the
 * slots. Sums are f32, and each row is written once.
 *
 * An expert out of range gives a row of zeros, and a pair out of range writes nothing. On tiles, an
 * expert that is less than the one before counts as out of range, and leaves the results undefined.
 * E is from 1 to 16384. */
#ifndef TANDEM_OPS_MOE_H
#define TANDEM_OPS_MOE_H

#include <tandem/gemm.h>
#include <tandem/ops/gguf.h>

/* gpu_gguf_mmvq() for each pair, with its types, and so for a few tokens. `weights` is
 * [E, N, bytes]. The pairs may come in any order. */
GPU_API gpu_status gpu_moe_gguf(gpu_stream *stream, const gpu_tensor *out,
                                const gpu_tensor *weights, const gpu_tensor *input,
                                const gpu_tensor *pairs, const gpu_tensor *experts,
                                const gpu_tensor *routing, gpu_gguf_format format);

/* On the tiles of a GEMM, for many tokens. `weights` and `input` are f16 or bf16, and `out` is the
 * same or f32. `preference`, which may be NULL, chooses among Tandem's own providers. */
GPU_API gpu_status gpu_moe_wmma(gpu_stream *stream, const gpu_tensor *out,
                                const gpu_tensor *weights, const gpu_tensor *input,
                                const gpu_tensor *pairs, const gpu_tensor *experts,
                                const gpu_tensor *routing, const gemm_preference *preference);

/* The same for blocks, which are decoded on their way to the tiles. Each weight is thus rounded to
 * the type of `input`, and in f16 can overflow. */
GPU_API gpu_status gpu_moe_wmma_gguf(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *weights, const gpu_tensor *input,
                                     const gpu_tensor *pairs, const gpu_tensor *experts,
                                     const gpu_tensor *routing, gpu_gguf_format format,
                                     const gemm_preference *preference);

#endif
