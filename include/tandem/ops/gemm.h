/* Matrix products: d = activation(alpha * a * b + beta * c + bias). tandem/ops.h has the rules that
 * all ops share, and tandem/gemm.h the options.
 *
 * `a` is [M, K], `b` [K, N] and `d` [M, N], and their strides say how each is laid out. `c` may be
 * NULL or `d` itself, and broadcasts to `d`. It is not read if beta is 0, nor are `a` and `b` if
 * alpha is. `bias` is [N], and is given exactly when the epilogue takes it. `preference` may be
 * NULL. Sums are f32, f64 for f64, and exact for integers. The rest is worked out from left to
 * right in f32, or f64 for f64, and rounded once. */
#ifndef TANDEM_OPS_GEMM_H
#define TANDEM_OPS_GEMM_H

#include <tandem/gemm.h>

typedef gpu_status gpu_gemm_op(gpu_stream *stream, const gpu_tensor *d, const gpu_tensor *a,
                               const gpu_tensor *b, const gpu_tensor *c, const gpu_tensor *bias,
                               double alpha, double beta, gemm_epilogue epilogue,
                               const gemm_preference *preference);

/* Of f16, bf16, f32 or f64. */
GPU_API gpu_gemm_op gpu_gemm;

/* The same with up to six leading axes on `d`, to which those of `a` and `b` broadcast. */
GPU_API gpu_gemm_op gpu_gemm_batched;

/* Of i8 or u8, with a bias of f32 or i32. Results round ties to even, and saturate. */
GPU_API gpu_gemm_op gpu_gemm_int8;

/* Of f8_e4m3 or f8_e5m2, with a bias of f32. Results saturate, at 448 or 57344. */
GPU_API gpu_gemm_op gpu_gemm_fp8;

/* As gpu_gemm_int8(), of i4x2 or u4x2, whose last axis counts pairs. So `a` is [M, K / 2], `c` and
 * `d` are [M, N / 2], and `b` is [N, K / 2] for GEMM_RCR or [K, N / 2] for GEMM_RRR. */
GPU_API gpu_status gpu_gemm_int4(gpu_stream *stream, const gpu_tensor *d, const gpu_tensor *a,
                                 const gpu_tensor *b, const gpu_tensor *c, const gpu_tensor *bias,
                                 double alpha, double beta, gemm_epilogue epilogue,
                                 gemm_layout layout, const gemm_preference *preference);

/* d [M, N], of i32, counts the bits in which a row of `a` and a column of `b` differ; as 1 and -1
 * their dot product is K - 2 * d. Each u8 holds 8 of its last axis, from the lowest bit. So `a` is
 * [M, K / 8], and `b` is [N, K / 8] for GEMM_RCR or [K, N / 8] for GEMM_RRR. */
GPU_API gpu_status gpu_gemm_bin(gpu_stream *stream, const gpu_tensor *d, const gpu_tensor *a,
                                const gpu_tensor *b, gemm_layout layout,
                                const gemm_preference *preference);

/* Products of one float type, each with its own sizes and buffers, that run as one launch. */
typedef struct gemm_groups gemm_groups;
#define GPU_MAX_GEMM_GROUPS 8192

/* Checks the arrays of `count` tensors, of which `c` may be NULL, as gpu_gemm() would, and that no
 * `d` overlaps another group's tensors. Then it compiles the kernel and puts the groups' table on
 * the device. The groups keep their buffers alive, as a graph that records them keeps the groups.
 * cuBLAS is no provider of these. A software device refuses a K of more than some tens of
 * thousands. */
GPU_API gpu_status gpu_gemm_groups_prepare(gpu_device *device, const gpu_tensor *d,
                                           const gpu_tensor *a, const gpu_tensor *b,
                                           const gpu_tensor *c, size_t count,
                                           const gemm_preference *preference, gemm_groups **out);
GPU_API void gpu_gemm_groups_destroy(gemm_groups *groups);

/* Takes no scratch. */
GPU_API gpu_status gpu_gemm_grouped(gpu_stream *stream, gemm_groups *groups, double alpha,
                                    double beta);

#endif
