/* Weights in the block formats of GGUF files. tandem/ops.h has the rules that all ops share.
 *
 * Blocks are a u8 tensor whose rows are whole blocks, as the file has them, so a tensor within a
 * larger buffer is a view with an offset. They are read in place if a row's bytes are side by side
 * and every row starts at an even offset, and otherwise from a copy in scratch. Values are f32, f16
 * or bf16, and are computed in f32. */
#ifndef TANDEM_OPS_GGUF_H
#define TANDEM_OPS_GGUF_H

#include <tandem/tensor.h>

/* The numbers are those of the file. */
typedef enum gpu_gguf_format {
    GPU_GGUF_Q4_0 = 2,
    GPU_GGUF_Q4_1 = 3,
    GPU_GGUF_Q5_0 = 6,
    GPU_GGUF_Q5_1 = 7,
    GPU_GGUF_Q8_0 = 8,
    GPU_GGUF_Q8_1 = 9,
    GPU_GGUF_Q2_K = 10,
    GPU_GGUF_Q3_K = 11,
    GPU_GGUF_Q4_K = 12,
    GPU_GGUF_Q5_K = 13,
    GPU_GGUF_Q6_K = 14,
    GPU_GGUF_Q8_K = 15,
} gpu_gguf_format;

/* The values and the bytes of one block, or 0 for a number that is none of these formats. */
GPU_API size_t gpu_gguf_block_values(gpu_gguf_format format);
GPU_API size_t gpu_gguf_block_bytes(gpu_gguf_format format);

/* From [..., bytes] to [..., values]. In f32 the result has the bits of ggml's. */
GPU_API gpu_status gpu_gguf_dequantize(gpu_stream *stream, const gpu_tensor *out,
                                       const gpu_tensor *blocks, gpu_gguf_format format);

/* From [..., values] to Q8_1 blocks, as ggml's reference does it: the scale is the greatest size
 * over 127, and halves round away from zero. A value is then off by up to 1/225 of the greatest
 * size in its block, if that is from 0.008 to 8e6, where the scale is a normal f16. A block that
 * holds NaN or an infinity decodes to NaN. */
GPU_API gpu_status gpu_gguf_quantize_q8_1(gpu_stream *stream, const gpu_tensor *blocks,
                                          const gpu_tensor *input);

/* out[..., n] = the sum over k of weights[n][k] * input[..., k], where `weights` is [N, bytes].
 * `input` is used as it is, and never quantized. If it is u8, it holds Q8_1 blocks. `out` need not
 * have its type. The weights are read once for every four vectors. */
GPU_API gpu_status gpu_gguf_mmvq(gpu_stream *stream, const gpu_tensor *out,
                                 const gpu_tensor *weights, const gpu_tensor *input,
                                 gpu_gguf_format format);

#endif
