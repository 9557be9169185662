/* Functions and activations of one tensor. A row gives y from x, and dx from x and dy. */
#include "ops/elementwise/formulas.h"

#include <float.h>
#include <math.h>

typedef struct unary_row {
    const char *function;
    formula lines;
    bool gives_parts;      /* A complex input gives a real output. */
    double p, q;           /* The op's numbers, by the names that its lines use. */
    const char *complaint; /* What is wrong with them, if anything. */
} unary_row;

static gpu_status forward(const unary_row *row, gpu_stream *stream, const gpu_tensor *out,
                          const gpu_tensor *input)
{
    bool to_real = row->gives_parts && type_of(input) & COMPLEXES;
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, row->function,
                     READS(input, formula_types(&row->lines) | MAY_BE_OUTPUT),
                     WRITES(out, to_real ? compute_type_of(input) : type_of(input))));
    GPU_TRY(expect_broadcast(&call, input, out));
    if (row->complaint)
        return op_refuse(&call, "%s", row->complaint);
    const char *body = formula_for(&row->lines, input->dtype);
    return run_map(&call, &(op_job){FORMULA(body), .defines = range_of(input, input),
                                    .operands = {OUT(y, out), IN(x, input)},
                                    .scalars = {REAL_SCALAR(p, row->p), REAL_SCALAR(q, row->q)}});
}

static gpu_status backward(const unary_row *row, gpu_stream *stream, const gpu_tensor *grad_input,
                           const gpu_tensor *grad_output, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, row->function, READS(input, FLOATS),
                     READS(grad_output, type_of(input) | MAY_BE_OUTPUT),
                     WRITES(grad_input, type_of(input))));
    GPU_TRY(expect_like(&call, grad_output, input));
    GPU_TRY(expect_like(&call, grad_input, input));
    return run_map(&call,
                   &(op_job){FORMULA(row->lines.real), .defines = range_of(input, input),
                             .operands = {OUT(dx, grad_input), IN(dy, grad_output), IN(x, input)},
                             .scalars = {REAL_SCALAR(p, row->p), REAL_SCALAR(q, row->q)}});
}

#define Y(value) "y = " value ";"
#define DX(value) "dx = " value ";"

/* The host tells an exponent's parity, which spares each element that, and which a float would lose
 * past 2^24. Up to the fourth power, products are off by less than 3 units. */
static const char *power_lines(double exponent)
{
    static const char *const products[] = {Y("ONE"), Y("x"), Y("square(x)"), Y("real_cube(x)"),
                                           Y("square(square(x))")};
    bool is_whole = exponent == trunc(exponent);
    if (is_whole && exponent >= 0 && exponent < (int)COUNT_OF(products))
        return products[(int)exponent];
    if (!(fabs(exponent) >= FLT_MIN && fabs(exponent) <= FLT_MAX))
        return Y("real_pow(x, p)");
    return !is_whole                      ? Y("real_plain_pow(x, p, false, false)")
           : fabs(fmod(exponent, 2)) == 1 ? Y("real_plain_pow(x, p, true, true)")
                                          : Y("real_plain_pow(x, p, true, false)");
}

static const char *power_slope_lines(int exponent)
{
    static const char *const products[] = {DX("ZERO"), DX("dy"), DX("dy * p * x"),
                                           DX("dy * p * square(x)"), DX("dy * p * real_cube(x)")};
    if (exponent >= 0 && exponent < (int)COUNT_OF(products))
        return products[exponent];
    return exponent % 2 ? DX("dy * p * real_plain_pow(x, p - ONE, true, false)")
                        : DX("dy * p * real_plain_pow(x, p - ONE, true, true)");
}

/* Each function is its name, its numbers in parentheses, and the fields of its row. */
#define SPREAD(...) __VA_ARGS__
#define FORWARD_OF(name, numbers, ...)                                                             \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out,                               \
                          const gpu_tensor *input SPREAD numbers)                                  \
    {                                                                                              \
        return forward(&(unary_row){__func__, __VA_ARGS__}, stream, out, input);                   \
    }
#define BACKWARD_OF(name, numbers, ...)                                                            \
    gpu_status gpu_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_input,             \
                                     const gpu_tensor *grad_output,                                \
                                     const gpu_tensor *input SPREAD numbers)                       \
    {                                                                                              \
        return backward(&(unary_row){__func__, __VA_ARGS__}, stream, grad_input, grad_output,      \
                        input);                                                                    \
    }

#define FORWARD(name, value) FORWARD_OF(name, (), {Y(value)})
#define BACKWARD(name, slope) BACKWARD_OF(name, (), {DX(slope)})
#define PAIR(name, value, slope) FORWARD(name, value) BACKWARD(name, slope)
#define OF_COMPLEX(name, value, to_real) FORWARD_OF(name, (), {.complex = Y(value)}, to_real)
#define SHAPED(name, value, slope, check)                                                          \
    FORWARD_OF(name, (, double parameter), {Y(value)}, .p = parameter, .complaint = (check))       \
    BACKWARD_OF(name, (, double parameter), {DX(slope)}, .p = parameter)
#define TWICE_SHAPED(name, value, slope, check)                                                    \
    FORWARD_OF(name, (, double first, double second), {Y(value)}, .p = first, .q = second,         \
               .complaint = (check))                                                               \
    BACKWARD_OF(name, (, double first, double second), {DX(slope)}, .p = first, .q = second)

/* clang-format off */
PAIR(reciprocal, "real_div(ONE, x)", "-dy * square(real_div(ONE, x))")
PAIR(square, "x * x", "dy * (x + x)")
PAIR(cube, "x * x * x", "dy * (REAL(3) * x * x)")
PAIR(sqrt, "real_sqrt(x)", "dy * HALF * real_rsqrt(x)")
PAIR(rsqrt, "real_rsqrt(x)", "-HALF * dy * real_cube(real_rsqrt(x))")
FORWARD_OF(exp, (), {Y("real_exp(x)"), .complex = Y("complex_exp(x)")})
BACKWARD(exp, "dy * real_exp(x)")
PAIR(exp2, "real_exp2(x)", "dy * real_exp2(x) * REAL_LN_2")
PAIR(expm1, "real_expm1(x)", "dy * real_exp(x)")
PAIR(log, "real_log(x)", "real_div(dy, x)")
PAIR(log2, "real_log2(x)", "real_div(dy * REAL_LOG2_E, x)")
PAIR(log10, "real_log10(x)", "real_div(dy * (ONE / LN_10), x)")
PAIR(log1p, "real_log1p(x)", "real_div(dy, ONE + x)")
PAIR(sin, "real_sin(x)", "dy * real_cos(x)")
PAIR(cos, "real_cos(x)", "-dy * real_sin(x)")
PAIR(tan, "real_tan(x)", "dy * (ONE + square(real_tan(x)))")
PAIR(asin, "real_asin(x)", "dy * real_rsqrt((ONE - x) * (ONE + x))")
PAIR(acos, "real_acos(x)", "-dy * real_rsqrt((ONE - x) * (ONE + x))")
PAIR(atan, "real_atan(x)", "real_div(dy, ONE + x * x)")
PAIR(sinh, "real_sinh(x)", "dy * real_cosh(x)")
PAIR(cosh, "real_cosh(x)", "dy * real_sinh(x)")
PAIR(tanh, "real_tanh(x)", "dy * REAL(4) * real_sigmoid_slope(x + x)")
PAIR(asinh, "real_asinh(x)", "real_div(dy, real_hypot(x, ONE))")
PAIR(acosh, "real_acosh(x)", "dy * real_rsqrt(abs(x) - ONE) * real_rsqrt(abs(x) + ONE)")
PAIR(atanh, "real_atanh(x)", "real_div(dy, (ONE - x) * (ONE + x))")
PAIR(erf, "real_erf(x)", "dy * TWO_OVER_ROOT_PI * real_exp(-x * x)")
PAIR(erfc, "real_erfc(x)", "-dy * TWO_OVER_ROOT_PI * real_exp(-x * x)")
SHAPED(logit, "real_logit(p < ZERO ? x : real_within(x, p, ONE - p))",
       "x < max(p, ZERO) || x > ONE - max(p, ZERO) ? (p < ZERO ? NOT_A_NUMBER : ZERO) : real_div(dy, x * (ONE - x))", NULL)

FORWARD_OF(neg, (), {Y("-x"), Y("TYPE_x(0ul - uint64_t(x))"), Y("-x")})
FORWARD_OF(abs, (), {Y("abs(x)"), Y("x < 0 ? TYPE_x(0ul - uint64_t(x)) : x"), Y("real_hypot(x.x, x.y)")}, true)
FORWARD(sign, "REAL(x > ZERO) - REAL(x < ZERO)")
FORWARD(cbrt, "real_cbrt(x)")
FORWARD(floor, "floor(x)")
FORWARD(ceil, "ceil(x)")
FORWARD(round, "round_even(x)")
FORWARD(trunc, "trunc(x)")
FORWARD(frac, "isinf(x) ? NOT_A_NUMBER : x - trunc(x)")
FORWARD(lgamma, "real_lgamma(x)")
FORWARD(step, "REAL(x > ZERO)")
FORWARD_OF(powf, (, double parameter), {power_lines(parameter)}, .p = parameter)
OF_COMPLEX(conj, "REAL2(x.x, -x.y)", false)
OF_COMPLEX(real, "x.x", true)
OF_COMPLEX(imag, "x.y", true)
OF_COMPLEX(angle, "real_atan2(x.y, x.x)", true)

PAIR(relu, "x <= ZERO ? ZERO : x", "x <= ZERO ? ZERO : dy")
PAIR(relu6, "real_within(x, ZERO, REAL(6))", "x <= ZERO || x >= REAL(6) ? ZERO : dy")
PAIR(selu, "SELU_SCALE * real_elu(x, SELU_ALPHA)", "dy * SELU_SCALE * real_elu_slope(x, SELU_ALPHA)")
PAIR(gelu, "x * real_normal_cdf(x)", "dy * real_gelu_slope(x)")
PAIR(gelu_tanh, "x * real_sigmoid(gelu_tanh_logit(x))", "dy * real_gelu_tanh_slope(x)")
PAIR(silu, "x * real_sigmoid(x)", "dy * real_silu_slope(x)")
PAIR(mish, "x * real_mish_gate(x)", "dy * real_mish_slope(x)")
PAIR(sigmoid, "real_sigmoid(x)", "dy * real_sigmoid_slope(x)")
PAIR(tanhshrink, "real_tanhshrink(x)", "dy * square(real_tanh(x))")
PAIR(hardswish, "x * hard_sigmoid(x)", "x <= REAL(-3) ? ZERO : x < REAL(3) ? dy * (x * (ONE / REAL(3)) + HALF) : dy")
PAIR(hardsigmoid, "hard_sigmoid(x)", "abs(x) < REAL(3) ? dy * (ONE / REAL(6)) : ZERO")
FORWARD(softsign, "real_div(x, ONE + abs(x))")
SHAPED(leaky_relu, "x > ZERO ? x : x * p", "x > ZERO ? dy : dy * p", NULL)
SHAPED(elu, "real_elu(x, p)", "dy * real_elu_slope(x, p)", NULL)
SHAPED(hardshrink, "abs(x) <= p ? ZERO : x", "abs(x) <= p ? ZERO : dy", NULL)
SHAPED(softshrink, "abs(x) <= p ? ZERO : x > ZERO ? x - p : x + p", "abs(x) <= p ? ZERO : dy",
       parameter < 0 ? "lambda is negative" : NULL)
TWICE_SHAPED(hardtanh, "real_within(x, p, q)", "x <= p || x >= q ? ZERO : dy",
             first > second ? "min_val is above max_val" : NULL)
TWICE_SHAPED(threshold, "x <= p ? q : x", "x <= p ? ZERO : dy", NULL)
TWICE_SHAPED(softplus, "x * p > q ? x : real_softplus(x * p) * (ONE / p)", "x * p > q ? dy : dy * real_sigmoid(x * p)", NULL)

FORWARD_OF(powi, (, int exponent), {power_lines(exponent)}, .p = exponent)
BACKWARD_OF(powi, (, int exponent), {power_slope_lines(exponent)}, .p = exponent)
/* clang-format on */
