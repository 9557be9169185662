/* Functions of three tensors, which their lines call a, b and c. */
#include "ops/elementwise/formulas.h"

typedef struct ternary_call {
    const char *function;
    gpu_stream *stream;
    op_argument inputs[3];
    const char *formulas[3]; /* Forward, the lines; backward, each input's gradient. */
    double value;
} ternary_call;

/* The rules are set later, from the output. */
#define INPUT(tensor) READS(tensor, 0)
#define OPTIONAL(tensor) READS(tensor, MAY_BE_NULL)

/* An absent bound of clamp is no bound. */
#define TERNARY_INPUTS(inputs)                                                                     \
    IN(a, (inputs)[0].tensor), IN(b, (inputs)[1].tensor, .otherwise = "-INFINITE"),                \
        IN(c, (inputs)[2].tensor, .otherwise = "INFINITE")

static gpu_status forward(ternary_call given, const gpu_tensor *out)
{
    op_argument *inputs = given.inputs;
    for (int i = 0; i < 3; i++)
        inputs[i].rule |= operand_type(inputs[i].tensor, out) | MAY_BE_OUTPUT;
    op_call call;
    GPU_TRY(OP_BEGIN(&call, given.stream, given.function, WRITES(out, FLOATS), inputs[0], inputs[1],
                     inputs[2]));
    for (int i = 0; i < 3; i++)
        GPU_TRY(expect_broadcast(&call, inputs[i].tensor, out));
    return run_map(&call, &(op_job){FORMULA(given.formulas[0]),
                                    .operands = {OUT(y, out), TERNARY_INPUTS(inputs)},
                                    .scalars = {REAL_SCALAR(value, given.value)}});
}

static gpu_status backward(ternary_call given, const gpu_tensor *grad_output, op_argument grads[3])
{
    op_argument *inputs = given.inputs;
    for (int i = 0; i < 3; i++) {
        inputs[i].rule |= operand_type(inputs[i].tensor, grad_output);
        grads[i].rule = type_of(inputs[i].tensor) | MAY_BE_NULL | WRITTEN;
    }
    op_call call;
    GPU_TRY(OP_BEGIN(&call, given.stream, given.function, READS(grad_output, FLOATS), inputs[0],
                     inputs[1], inputs[2], grads[0], grads[1], grads[2]));
    summed_output gradients[3];
    for (int i = 0; i < 3; i++) {
        if (grads[i].tensor && !inputs[i].tensor)
            return op_refuse(&call, "%s was given without %s", grads[i].name, inputs[i].name);
        GPU_TRY(expect_broadcast(&call, inputs[i].tensor, grad_output));
        if (grads[i].tensor)
            GPU_TRY(expect_like(&call, grads[i].tensor, inputs[i].tensor));
        gradients[i] = (summed_output){grads[i].tensor, given.formulas[i]};
    }
    op_job job = {.sources = {MATH_SOURCES, formulas_text},
                  .operands = {IN(dy, grad_output), TERNARY_INPUTS(inputs)},
                  .scalars = {REAL_SCALAR(value, given.value)},
                  .space = grad_output};
    return OP_RUN(&call, run_summed(&call, &job, gradients, COUNT_OF(gradients)));
}

/* The second and third inputs' names, how they are taken, the op's number, and four formulas. */
#define SPREAD(...) __VA_ARGS__
#define TERNARY(name, second, third, TAKEN, declared, number, value, of_a, of_b, of_c)             \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,      \
                          const gpu_tensor *(second), const gpu_tensor *(third)SPREAD declared)    \
    {                                                                                              \
        ternary_call given = {__func__,                                                            \
                              stream,                                                              \
                              {INPUT(input), TAKEN(second), TAKEN(third)},                         \
                              {"y = " value ";"},                                                  \
                              number};                                                             \
        return forward(given, out);                                                                \
    }                                                                                              \
    gpu_status gpu_##name##_backward(                                                              \
        gpu_stream *stream, const gpu_tensor *grad_input, const gpu_tensor *grad_##second,         \
        const gpu_tensor *grad_##third, const gpu_tensor *grad_output, const gpu_tensor *input,    \
        const gpu_tensor *(second), const gpu_tensor *(third)SPREAD declared)                      \
    {                                                                                              \
        ternary_call given = {__func__,                                                            \
                              stream,                                                              \
                              {INPUT(input), TAKEN(second), TAKEN(third)},                         \
                              {of_a, of_b, of_c},                                                  \
                              number};                                                             \
        op_argument grads[] = {INPUT(grad_input), INPUT(grad_##second), INPUT(grad_##third)};      \
        return backward(given, grad_output, grads);                                                \
    }

/* clang-format off */
TERNARY(clamp, min, max, OPTIONAL, (), 0, "min_nan(max_nan(a, b), c)",
        "a >= b && a <= c ? dy : ZERO", "a < b && (HAS_c == 0 || b < c) ? dy : ZERO", "a > c || c < b ? dy : ZERO")
/* From the nearer end, so that a weight of 1 gives `end` itself. */
TERNARY(lerp, end, weight, INPUT, (), 0, "abs(c) < HALF ? fma(c, b - a, a) : fma(c - ONE, b - a, b)",
        "dy * (ONE - c)", "dy * c", "dy * (b - a)")
TERNARY(fma, other, addend, INPUT, (), 0, "fma(a, b, c)", "dy * b", "dy * a", "dy")
TERNARY(addcmul, tensor1, tensor2, INPUT, (, double value), value, "a + value * b * c",
        "dy", "dy * value * c", "dy * value * b")
TERNARY(addcdiv, tensor1, tensor2, INPUT, (, double value), value, "a + value * real_div(b, c)",
        "dy", "dy * real_div(value, c)", "-dy * value * real_div(real_div(b, c), c)")
/* clang-format on */

gpu_status gpu_where(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *condition,
                     const gpu_tensor *input, const gpu_tensor *other)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, WRITES(out, ANY_TYPE | ONLY_MOVED),
                     READS(condition, BOOLEANS | MAY_BE_OUTPUT),
                     READS(input, type_of(out) | ONLY_MOVED | MAY_BE_OUTPUT),
                     READS(other, type_of(out) | ONLY_MOVED | MAY_BE_OUTPUT)));
    GPU_TRY(expect_broadcast(&call, condition, out));
    GPU_TRY(expect_broadcast(&call, input, out));
    GPU_TRY(expect_broadcast(&call, other, out));
    return run_map(&call,
                   &(op_job){.body = "if (holds) y = a; else y = b;",
                             .operands = {OUT(y, out, .raw = true), IN(holds, condition),
                                          IN(a, input, .raw = true), IN(b, other, .raw = true)}});
}

gpu_status gpu_where_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                              const gpu_tensor *grad_other, const gpu_tensor *grad_output,
                              const gpu_tensor *condition)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS),
                     READS(condition, BOOLEANS),
                     WRITES(grad_input, type_of(grad_output) | MAY_BE_NULL),
                     WRITES(grad_other, type_of(grad_output) | MAY_BE_NULL)));
    GPU_TRY(expect_broadcast(&call, condition, grad_output));
    GPU_TRY(expect_broadcast(&call, grad_input, grad_output));
    GPU_TRY(expect_broadcast(&call, grad_other, grad_output));
    op_job job = {.operands = {IN(dy, grad_output), IN(holds, condition)}, .space = grad_output};
    const summed_output gradients[] = {{grad_input, "holds ? dy : ZERO"},
                                       {grad_other, "holds ? ZERO : dy"}};
    return OP_RUN(&call, run_summed(&call, &job, gradients, COUNT_OF(gradients)));
}
