/* Functions of two tensors. A row gives y from a and b, and the gradients of both from those and
 * dy.
 */
#include "ops/elementwise/formulas.h"

static gpu_status run_binary(op_call *call, const char *body, const gpu_tensor *out,
                             const gpu_tensor *input, const gpu_tensor *other, bool raw)
{
    GPU_TRY(expect_broadcast(call, input, out));
    GPU_TRY(expect_broadcast(call, other, out));
    return run_map(call, &(op_job){FORMULA(body), .defines = range_of(input, other),
                                   .operands = {OUT(y, out, .raw = raw), IN(a, input, .raw = raw),
                                                IN(b, other, .raw = raw)}});
}

static gpu_status forward(const char *function, formula lines, gpu_stream *stream,
                          const gpu_tensor *out, const gpu_tensor *input, const gpu_tensor *other)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, WRITES(out, formula_types(&lines)),
                     READS(input, operand_type(input, out) | MAY_BE_OUTPUT),
                     READS(other, operand_type(other, out) | MAY_BE_OUTPUT)));
    return run_binary(&call, formula_for(&lines, out->dtype), out, input, other, false);
}

static gpu_status test(const char *function, op_rule types, const char *body,
                       const char *complex_body, gpu_stream *stream, const gpu_tensor *out,
                       const gpu_tensor *input, const gpu_tensor *other)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, WRITES(out, BOOLEANS),
                     READS(input, types | MAY_BE_OUTPUT),
                     READS(other, type_of(input) | MAY_BE_OUTPUT)));
    return run_binary(&call, dtype_is_complex(input->dtype) ? complex_body : body, out, input,
                      other, false);
}

static gpu_status backward(const char *function, const char *of_input, const char *of_other,
                           gpu_stream *stream, const gpu_tensor *grad_input,
                           const gpu_tensor *grad_other, const gpu_tensor *grad_output,
                           const gpu_tensor *input, const gpu_tensor *other)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(grad_output, FLOATS),
                     READS(input, operand_type(input, grad_output)),
                     READS(other, operand_type(other, grad_output)),
                     WRITES(grad_input, type_of(input) | MAY_BE_NULL),
                     WRITES(grad_other, type_of(other) | MAY_BE_NULL)));
    GPU_TRY(expect_broadcast(&call, input, grad_output));
    GPU_TRY(expect_broadcast(&call, other, grad_output));
    GPU_TRY(expect_like(&call, grad_input, input));
    GPU_TRY(expect_like(&call, grad_other, other));
    op_job job = {.sources = {MATH_SOURCES, formulas_text},
                  .defines = range_of(input, other),
                  .operands = {IN(dy, grad_output), IN(a, input), IN(b, other)},
                  .space = grad_output};
    const summed_output gradients[] = {{grad_input, of_input}, {grad_other, of_other}};
    return OP_RUN(&call, run_summed(&call, &job, gradients, COUNT_OF(gradients)));
}

gpu_status gpu_nextafter(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                         const gpu_tensor *other)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, WRITES(out, FLOATS | ONLY_MOVED),
                     READS(input, type_of(out) | ONLY_MOVED | MAY_BE_OUTPUT),
                     READS(other, type_of(out) | ONLY_MOVED | MAY_BE_OUTPUT)));
    /* By bits, which no device flushes. Each type is known by those of its infinity. */
    static const char *const bodies[] = {
        [GPU_F16] = "y = uint(next_bits(a, b, 0x7c00ul));",
        [GPU_BF16] = "y = uint(next_bits(a, b, 0x7f80ul));",
        [GPU_F32] = "y = uint(next_bits(a, b, 0x7f800000ul));",
        [GPU_F64] = ("uint64_t bits = next_bits(JOIN(a.x, a.y), JOIN(b.x, b.y), 0x7fful << 52); "
                     "y = uvec2(uint(bits), uint(bits >> 32));"),
    };
    return run_binary(&call, bodies[out->dtype], out, input, other, true);
}

#define BINARY(name, runner, ...)                                                                  \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,      \
                          const gpu_tensor *other)                                                 \
    {                                                                                              \
        return runner(__func__, __VA_ARGS__, stream, out, input, other);                           \
    }
#define BACKWARD(name, of_input, of_other)                                                         \
    gpu_status gpu_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_input,             \
                                     const gpu_tensor *grad_other, const gpu_tensor *grad_output,  \
                                     const gpu_tensor *input, const gpu_tensor *other)             \
    {                                                                                              \
        return backward(__func__, of_input, of_other, stream, grad_input, grad_other, grad_output, \
                        input, other);                                                             \
    }
#define FORWARD(name, ...) BINARY(name, forward, (formula){__VA_ARGS__})
#define Y(value) "y = " value ";"
/* Unsigned, so that overflow wraps. */
#define WRAPPING(sign) Y("TYPE_y(uint64_t(a) " sign " uint64_t(b))")
#define ORDER(name, sign) BINARY(name, test, ALL_REALS & ~BOOLEANS, Y("a " sign " b"), NULL)
#define LOGICAL(name, value) BINARY(name, test, BOOLEANS, Y(value), NULL)

/* clang-format off */
FORWARD(add, Y("a + b"), WRAPPING("+"), Y("a + b"))
FORWARD(sub, Y("a - b"), WRAPPING("-"), Y("a - b"))
FORWARD(mul, Y("a * b"), WRAPPING("*"), Y("complex_mul(a, b)"))
FORWARD(div, Y("real_quotient(a, b)"), NULL, Y("complex_div(a, b)"))
FORWARD(pow, Y("real_pow(a, b)"))
FORWARD(atan2, Y("real_atan2(a, b)"))
FORWARD(hypot, Y("real_hypot(a, b)"))
FORWARD(maximum, Y("max_nan(a, b)"), Y("max(a, b)"))
FORWARD(minimum, Y("min_nan(a, b)"), Y("min(a, b)"))
FORWARD(copysign, Y("real_copysign(a, b)"))
FORWARD(fmin, Y("isnan(a) || b < a ? b : a"))
FORWARD(fmax, Y("isnan(a) || b > a ? b : a"))
FORWARD(floor_divide, Y("real_floor_divide(a, b)"))
FORWARD(fmod, Y("real_fmod(a, b)"))
FORWARD(remainder, Y("real_remainder(a, b)"))
FORWARD(bitwise_and, NULL, Y("a & b"))
FORWARD(bitwise_or, NULL, Y("a | b"))
FORWARD(bitwise_xor, NULL, Y("a ^ b"))
FORWARD(bitwise_left_shift, NULL, Y("uint64_t(b) < 64ul ? TYPE_y(uint64_t(a) << uint(b)) : TYPE_y(0)"))
FORWARD(bitwise_right_shift, NULL, Y("TYPE_y(int64_t(a) >> uint(min(uint64_t(b), 63ul)))"))

BACKWARD(add, "dy", "dy")
BACKWARD(sub, "dy", "-dy")
BACKWARD(mul, "dy * b", "dy * a")
BACKWARD(div, "real_div(dy, b)", "-dy * real_div(real_div(a, b), b)")
BACKWARD(pow, "zero_if(b == ZERO, dy * b * real_lower_pow(a, b))",
              "zero_if(a == ZERO && b >= ZERO, dy * real_pow_log(a, b))")
BACKWARD(atan2, "dy * real_angle_slope(b, a)", "-dy * real_angle_slope(a, b)")
BACKWARD(hypot, "dy * real_div(a, real_hypot(a, b))", "dy * real_div(b, real_hypot(a, b))")
BACKWARD(maximum, "a < b ? ZERO : a == b ? HALF * dy : dy", "a > b ? ZERO : a == b ? HALF * dy : dy")
BACKWARD(minimum, "a > b ? ZERO : a == b ? HALF * dy : dy", "a < b ? ZERO : a == b ? HALF * dy : dy")

BINARY(eq, test, ALL_REALS | COMPLEXES, Y("a == b"), Y("a.x == b.x && a.y == b.y"))
BINARY(ne, test, ALL_REALS | COMPLEXES, Y("!(a == b)"), Y("!(a.x == b.x && a.y == b.y)"))
ORDER(lt, "<")
ORDER(le, "<=")
ORDER(gt, ">")
ORDER(ge, ">=")
LOGICAL(logical_and, "a && b")
LOGICAL(logical_or, "a || b")
LOGICAL(logical_xor, "a != b")
/* clang-format on */
