/* QR factorisation of batches of matrices, in LAPACK's packed form and with its signs. tandem/ops.h
 * has the rules that all ops share, and docs/linalg.md is the manual.
 *
 * Values are f32, f64, c64 or c128. A matrix is the last two axes, row and then column, and the
 * strides say how it is laid out. Any axes before those are the batch, the same in each argument.
 *
 * Q is H(0) H(1) ... H(K - 1), where H(k) = I - tau[k] v v^H. That v is 0 above row k, 1 there, and
 * below it column k of the packed matrix. A tau of 0 is the identity, whatever its column holds. */
#ifndef TANDEM_OPS_LINALG_H
#define TANDEM_OPS_LINALG_H

#include <tandem/tensor.h>

/* Factors `input` [..., M, N] as Q R. `out`, which may be `input`, gets R on and above its diagonal
 * and the reflectors below; `tau` is [..., min(M, N)]. R's diagonal is real, and may be negative.
 */
GPU_API gpu_status gpu_geqrf_batched(gpu_stream *stream, const gpu_tensor *out,
                                     const gpu_tensor *tau, const gpu_tensor *input);

/* Multiplies `other` by the Q of `input` [..., M, N] and `tau` [..., K], where K <= min(M, N). With
 * `left` that is Q times [..., M, any], and otherwise [..., any, M] times Q. `transpose` takes Q's
 * transpose, conjugated if it is complex. `out` may be `other`. */
typedef gpu_status gpu_ormqr_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                const gpu_tensor *tau, const gpu_tensor *other, bool left,
                                bool transpose);

/* One reflector at a time. */
GPU_API gpu_ormqr_op gpu_ormqr_batched;

/* Each 32 reflectors as I - V T V^H, by matrix products in the full precision of the type. */
GPU_API gpu_ormqr_op gpu_ormqr_batched_wy;

/* Unpacks such an `input` and `tau`. `q` is [..., M, M], or has fewer columns and gets the first of
 * them. `r` is [..., min(M, N), N], with zeros below its diagonal. Either may be NULL. */
GPU_API gpu_status gpu_qr_materialize_batched(gpu_stream *stream, const gpu_tensor *q,
                                              const gpu_tensor *r, const gpu_tensor *input,
                                              const gpu_tensor *tau);

#endif
