/* Ops on each element by itself. tandem/ops.h has the rules that all ops share.
 *
 * Inputs broadcast to the output's shape, and a backward pass sums over the axes where they did. A
 * forward pass may write to the very view of an input. Where an op of f16 or bf16 has several
 * inputs, one of rank 0 may be f32, so that a constant keeps its digits. */
#ifndef TANDEM_OPS_ELEMENTWISE_H
#define TANDEM_OPS_ELEMENTWISE_H

#include <tandem/tensor.h>

/* ---- One input ---- */

typedef gpu_status gpu_unary_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input);
/* `grad_input` may be `grad_output` itself. */
typedef gpu_status gpu_unary_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                         const gpu_tensor *grad_output, const gpu_tensor *input);

/* Declares gpu_NAME() and gpu_NAME_backward(). */
#define GPU_UNARY_PAIR(name)                                                                       \
    GPU_API gpu_unary_op gpu_##name;                                                               \
    GPU_API gpu_unary_backward_op gpu_##name##_backward

GPU_UNARY_PAIR(reciprocal);
GPU_UNARY_PAIR(square);
GPU_UNARY_PAIR(cube);
GPU_UNARY_PAIR(sqrt);
GPU_UNARY_PAIR(rsqrt);
GPU_UNARY_PAIR(exp); /* Forward, also c64 and c128. */
GPU_UNARY_PAIR(exp2);
GPU_UNARY_PAIR(expm1);
GPU_UNARY_PAIR(log);
GPU_UNARY_PAIR(log2);
GPU_UNARY_PAIR(log10);
GPU_UNARY_PAIR(log1p);
GPU_UNARY_PAIR(sin);
GPU_UNARY_PAIR(cos);
GPU_UNARY_PAIR(tan);
GPU_UNARY_PAIR(asin);
GPU_UNARY_PAIR(acos);
GPU_UNARY_PAIR(atan);
GPU_UNARY_PAIR(sinh);
GPU_UNARY_PAIR(cosh);
GPU_UNARY_PAIR(tanh);
GPU_UNARY_PAIR(asinh);
GPU_UNARY_PAIR(acosh);
GPU_UNARY_PAIR(atanh);
GPU_UNARY_PAIR(erf);
GPU_UNARY_PAIR(erfc);

GPU_UNARY_PAIR(relu);
GPU_UNARY_PAIR(relu6);
GPU_UNARY_PAIR(selu);
GPU_UNARY_PAIR(gelu);      /* With erf. */
GPU_UNARY_PAIR(gelu_tanh); /* Its approximation. */
GPU_UNARY_PAIR(silu);
GPU_UNARY_PAIR(mish);
GPU_UNARY_PAIR(sigmoid);
GPU_UNARY_PAIR(tanhshrink);
GPU_UNARY_PAIR(hardswish);
GPU_UNARY_PAIR(hardsigmoid);

/* round() takes a half to the even neighbour, and step() is 1 above 0 and else 0. */
GPU_API gpu_unary_op gpu_sign, gpu_cbrt, gpu_floor, gpu_ceil, gpu_round, gpu_trunc, gpu_frac,
    gpu_lgamma, gpu_step, gpu_softsign;
/* Also i32, i64, c64 and c128. The magnitude of a complex type has the type of its parts. */
GPU_API gpu_unary_op gpu_neg, gpu_abs;
/* c64 and c128 alone. All but the first give the type of the parts. */
GPU_API gpu_unary_op gpu_conj, gpu_real, gpu_imag, gpu_angle;

/* ---- One input, and numbers ---- */

typedef gpu_status gpu_shaped_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 double parameter);
typedef gpu_status gpu_shaped_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                          const gpu_tensor *grad_output, const gpu_tensor *input,
                                          double parameter);
typedef gpu_status gpu_twice_shaped_op(gpu_stream *stream, const gpu_tensor *out,
                                       const gpu_tensor *input, double first, double second);
typedef gpu_status gpu_twice_shaped_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                                const gpu_tensor *grad_output,
                                                const gpu_tensor *input, double first,
                                                double second);

/* The parameter is the slope, alpha, lambda twice, and the exponent. */
GPU_API gpu_shaped_op gpu_leaky_relu, gpu_elu, gpu_hardshrink, gpu_softshrink, gpu_powf;
GPU_API gpu_shaped_backward_op gpu_leaky_relu_backward, gpu_elu_backward, gpu_hardshrink_backward,
    gpu_softshrink_backward;
/* Its parameter is eps: the input is first clamped to [eps, 1 - eps], unless that is negative. */
GPU_API gpu_shaped_op gpu_logit;
GPU_API gpu_shaped_backward_op gpu_logit_backward;
/* Theirs are (min_val, max_val), (threshold, value) and (beta, threshold), usually (1, 20). */
GPU_API gpu_twice_shaped_op gpu_hardtanh, gpu_threshold, gpu_softplus;
GPU_API gpu_twice_shaped_backward_op gpu_hardtanh_backward, gpu_threshold_backward,
    gpu_softplus_backward;

GPU_API gpu_status gpu_powi(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                            int exponent);
GPU_API gpu_status gpu_powi_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                     const gpu_tensor *grad_output, const gpu_tensor *input,
                                     int exponent);

/* `weight` holds one slope, or one for each index of axis 1. */
GPU_API gpu_status gpu_prelu(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                             const gpu_tensor *weight);
GPU_API gpu_status gpu_prelu_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                      const gpu_tensor *grad_weight, const gpu_tensor *grad_output,
                                      const gpu_tensor *input, const gpu_tensor *weight);

/* Halves an axis into a and b, and gives a * g(b), with g = sigmoid, relu, gelu and silu. */
typedef gpu_status gpu_gated_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                int axis);
typedef gpu_status gpu_gated_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                         const gpu_tensor *grad_output, const gpu_tensor *input,
                                         int axis);
GPU_API gpu_gated_op gpu_glu, gpu_reglu, gpu_geglu, gpu_swiglu;
GPU_API gpu_gated_backward_op gpu_glu_backward, gpu_reglu_backward, gpu_geglu_backward,
    gpu_swiglu_backward;

/* ---- Two inputs ---- */

typedef gpu_status gpu_binary_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                 const gpu_tensor *other);
typedef gpu_status gpu_binary_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                          const gpu_tensor *grad_other,
                                          const gpu_tensor *grad_output, const gpu_tensor *input,
                                          const gpu_tensor *other);

#define GPU_BINARY_PAIR(name)                                                                      \
    GPU_API gpu_binary_op gpu_##name;                                                              \
    GPU_API gpu_binary_backward_op gpu_##name##_backward

/* Forward, these also take c64 and c128, and all but div i32 and i64, which wrap. */
GPU_BINARY_PAIR(add);
GPU_BINARY_PAIR(sub);
GPU_BINARY_PAIR(mul);
GPU_BINARY_PAIR(div);
GPU_BINARY_PAIR(pow);
GPU_BINARY_PAIR(atan2);
GPU_BINARY_PAIR(hypot);
/* NaN wins, and a tie halves the gradient. Forward, also i32 and i64. */
GPU_BINARY_PAIR(maximum);
GPU_BINARY_PAIR(minimum);

/* nextafter() steps in the tensors' own type. fmod() has the sign of `input`, and remainder() that
 * of `other`. */
GPU_API gpu_binary_op gpu_copysign, gpu_nextafter, gpu_fmin, gpu_fmax, gpu_floor_divide, gpu_fmod,
    gpu_remainder;
/* To bool, from floats and integers up to i64; the first two from bool, c64 and c128 as well. */
GPU_API gpu_binary_op gpu_eq, gpu_ne, gpu_lt, gpu_le, gpu_gt, gpu_ge;
/* i32 and i64. A count that is negative or past the width shifts every bit out. */
GPU_API gpu_binary_op gpu_bitwise_and, gpu_bitwise_or, gpu_bitwise_xor, gpu_bitwise_left_shift,
    gpu_bitwise_right_shift;
/* bool. */
GPU_API gpu_binary_op gpu_logical_and, gpu_logical_or, gpu_logical_xor;

/* ---- Three inputs ---- */

/* Either bound may be NULL. Where `min` is above `max`, the result is `max`. */
GPU_API gpu_status gpu_clamp(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                             const gpu_tensor *min, const gpu_tensor *max);
GPU_API gpu_status gpu_clamp_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                      const gpu_tensor *grad_min, const gpu_tensor *grad_max,
                                      const gpu_tensor *grad_output, const gpu_tensor *input,
                                      const gpu_tensor *min, const gpu_tensor *max);

GPU_API gpu_status gpu_lerp(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                            const gpu_tensor *end, const gpu_tensor *weight);
GPU_API gpu_status gpu_lerp_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                     const gpu_tensor *grad_end, const gpu_tensor *grad_weight,
                                     const gpu_tensor *grad_output, const gpu_tensor *input,
                                     const gpu_tensor *end, const gpu_tensor *weight);

/* input * other + addend, rounded once where the device fuses the two. */
GPU_API gpu_status gpu_fma(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                           const gpu_tensor *other, const gpu_tensor *addend);
GPU_API gpu_status gpu_fma_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                    const gpu_tensor *grad_other, const gpu_tensor *grad_addend,
                                    const gpu_tensor *grad_output, const gpu_tensor *input,
                                    const gpu_tensor *other, const gpu_tensor *addend);

/* input + value * tensor1 * tensor2, and the same with a quotient. */
typedef gpu_status gpu_addc_op(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                               const gpu_tensor *tensor1, const gpu_tensor *tensor2, double value);
typedef gpu_status gpu_addc_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                        const gpu_tensor *grad_tensor1,
                                        const gpu_tensor *grad_tensor2,
                                        const gpu_tensor *grad_output, const gpu_tensor *input,
                                        const gpu_tensor *tensor1, const gpu_tensor *tensor2,
                                        double value);
GPU_API gpu_addc_op gpu_addcmul, gpu_addcdiv;
GPU_API gpu_addc_backward_op gpu_addcmul_backward, gpu_addcdiv_backward;

/* `condition` is bool. Forward, the others are of any one type. */
GPU_API gpu_status gpu_where(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *condition,
                             const gpu_tensor *input, const gpu_tensor *other);
GPU_API gpu_status gpu_where_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                      const gpu_tensor *grad_other, const gpu_tensor *grad_output,
                                      const gpu_tensor *condition);

/* ---- Any type ---- */

/* Copies by value between views of one shape, from any type to any other but from complex to real.
 * Floats round to nearest, by way of f32 if the target is narrower, and saturate in fp8. To an
 * integer they truncate and saturate, and NaN gives 0. Integers wrap. With i4x2 or u4x2 on one side
 * alone, the other's last axis is twice as long. */
GPU_API gpu_status gpu_cast(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input);

/* a * input + b, for floats and for integers up to i64. The latter take whole numbers, and wrap. */
GPU_API gpu_status gpu_affine(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                              gpu_scalar a, gpu_scalar b);

/* For any type but fp8 and the 4-bit ones. An integer type must hold the value, once truncated. */
GPU_API gpu_status gpu_fill(gpu_stream *stream, const gpu_tensor *out, gpu_scalar value);

#endif
