/* The random family, and gumbel_softmax. */
#include "ops/engine/job.h"

#include <tandem/ops/random.h>

#include <float.h>
#include <math.h>

extern const char philox_text[], distributions_text[], gumbel_softmax_text[];

#define READS_STATE(state) READS(state, TYPE(GPU_I64) | MAY_BE_NULL)
/* For the ops that only choose, whose draws have 32 bits in every type. */
#define CHOOSING "CHOOSES=1"

/* Runs a map of distributions.glsl, with the operands and scalars of the stream added to its own.
 */
static gpu_status run_drawing(op_call *call, op_job job, const gpu_tensor *state, gpu_philox philox)
{
    GPU_TRY(EXPECT_SHAPE(call, state, 2));
    const gpu_tensor *space = job.operands[0].view;
    gpu_tensor places = view_positions(space, every_axis(space)), parts[2];
    for (int i = 0; state && i < 2; i++)
        parts[i] = view_remove(VIEW(view_slice(state, 0, i, 1, 1)), 0);

    job_add(&job, (job_operand)POSITION(place, &places));
    job_add(&job, (job_operand)IN(more_key, state ? &parts[0] : NULL));
    job_add(&job, (job_operand)IN(more_offset, state ? &parts[1] : NULL));
    job_add_scalar(&job, (job_scalar)U64_SCALAR(key, philox.key));
    job_add_scalar(&job, (job_scalar)U64_SCALAR(offset, philox.offset));

    job.sources[0] = philox_text;
    job.sources[1] = distributions_text;
    job.per_pack = "draw_blocks";
    return run_map(call, &job);
}

static gpu_status expect_within(const op_call *call, const char *name, double value, double least,
                                double most)
{
    return value >= least && value <= most
               ? GPU_OK
               : op_refuse(call, "%s is %g; it must be from %g to %g", name, value, least, most);
}

typedef struct float_format {
    int fraction_bits, least_exponent;
    double largest;
} float_format;

static const float_format formats[] = {
    [GPU_F16] = {10, -14, 0x1.ffcp15},
    [GPU_BF16] = {7, -126, 0x1.fep127},
    [GPU_F32] = {23, -126, FLT_MAX},
    [GPU_F64] = {52, -1022, DBL_MAX},
};

/* To a value of the type that no device flushes to zero. Subnormals of f16 are normal in f32. */
static double round_down(double value, gpu_dtype dtype)
{
    const float_format *format = &formats[dtype];
    double step = ldexp(1, format->least_exponent);
    if (fabs(value) >= step)
        step = ldexp(1, ilogb(value) - format->fraction_bits);
    else if (dtype == GPU_F16)
        step = ldexp(step, -format->fraction_bits);
    return floor(value / step) * step;
}

gpu_status gpu_random_uniform(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *state,
                              double lo, double hi, gpu_philox philox)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, WRITES(out, FLOATS), READS_STATE(state)));
    double largest = formats[out->dtype].largest;
    GPU_TRY(expect_within(&call, "lo", lo, -largest, largest));
    GPU_TRY(expect_within(&call, "hi", hi, lo, largest));
    GPU_TRY(
        expect_within(&call, "hi - lo", hi - lo, 0, formats[compute_dtype(out->dtype)].largest));
    /* Rounding cannot take a number past a value of the type. */
    double least = lo < hi ? -round_down(-lo, out->dtype) : lo;
    double most = lo < hi ? round_down(nextafter(hi, lo), out->dtype) : lo;
    if (least > most)
        return op_refuse(&call, "out is %s, which has no value from lo, %.17g, up to hi, %.17g",
                         gpu_dtype_name(out->dtype), lo, hi);
    op_job job = {.kernel = "random_uniform",
                  .operands = {OUT(y, out)},
                  .scalars = {REAL_SCALAR(lo, lo), REAL_SCALAR(span, hi - lo),
                              REAL_SCALAR(least, least), REAL_SCALAR(most, most)}};
    return run_drawing(&call, job, state, philox);
}

gpu_status gpu_random_normal(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *state,
                             double mean, double std, gpu_philox philox)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, WRITES(out, FLOATS), READS_STATE(state)));
    double largest = formats[compute_dtype(out->dtype)].largest;
    GPU_TRY(expect_within(&call, "mean", mean, -largest, largest));
    GPU_TRY(expect_within(&call, "std", std, 0, largest));
    op_job job = {.kernel = "random_normal",
                  .operands = {OUT(y, out)},
                  .scalars = {REAL_SCALAR(mean, mean), REAL_SCALAR(deviation, std)}};
    return run_drawing(&call, job, state, philox);
}

/* The words below it have the probability p. */
static job_scalar threshold_of(double p)
{
    return (job_scalar)U64_SCALAR(threshold, ldexp(p, 32));
}

gpu_status gpu_bernoulli(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                         const gpu_tensor *state, double p, gpu_philox philox)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS | MAY_BE_NULL),
                     WRITES(out, BOOLEANS), READS_STATE(state)));
    GPU_TRY(expect_broadcast(&call, input, out));
    p = input ? 0 : p;
    GPU_TRY(expect_within(&call, "p", p, 0, 1));
    op_job job = {.kernel = "bernoulli",
                  .defines = CHOOSING,
                  .operands = {OUT(y, out), IN(p, input)},
                  .scalars = {threshold_of(p)}};
    return run_drawing(&call, job, state, philox);
}

static job_scalar gain_of(double p)
{
    return (job_scalar)REAL_SCALAR(gain, p < 1 ? 1 / (1 - p) : 0);
}

gpu_status gpu_dropout(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *mask,
                       const gpu_tensor *input, const gpu_tensor *state, double p,
                       gpu_philox philox)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input)), WRITES(mask, BOOLEANS | MAY_BE_NULL),
                     READS_STATE(state)));
    GPU_TRY(expect_like(&call, out, input));
    GPU_TRY(expect_like(&call, mask, input));
    GPU_TRY(expect_within(&call, "p", p, 0, 1));
    op_job job = {.kernel = "dropout",
                  .defines = CHOOSING,
                  .operands = {OUT(y, out), OUT(kept, mask), IN(x, input)},
                  .scalars = {threshold_of(p), gain_of(p)}};
    return run_drawing(&call, job, state, philox);
}

gpu_status gpu_dropout_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                const gpu_tensor *grad_output, const gpu_tensor *mask, double p)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS | MAY_BE_OUTPUT),
                     READS(mask, BOOLEANS), WRITES(grad_input, type_of(grad_output))));
    GPU_TRY(expect_like(&call, mask, grad_output));
    GPU_TRY(expect_like(&call, grad_input, grad_output));
    GPU_TRY(expect_within(&call, "p", p, 0, 1));
    op_job job = {.body = "dx = dy * (kept ? gain : ZERO);",
                  .operands = {OUT(dx, grad_input), IN(dy, grad_output), IN(kept, mask)},
                  .scalars = {gain_of(p)}};
    return run_map(&call, &job);
}

/* 1 / tau, which must be a normal number of the type computed in. */
static gpu_status coldness_of(const op_call *call, double tau, gpu_dtype dtype, job_scalar *out)
{
    double smallest = ldexp(1, formats[compute_dtype(dtype)].least_exponent);
    GPU_TRY(expect_within(call, "tau", tau, smallest, 1 / smallest));
    *out = (job_scalar)REAL_SCALAR(coldness, 1 / tau);
    return GPU_OK;
}

/* The noise is drawn once, into scratch, since a long row is read three times. */
static gpu_status run_with_noise(op_call *call, op_job rows, const gpu_tensor *logits,
                                 const gpu_tensor *state, gpu_philox philox)
{
    gpu_tensor noisy = scratch_like(call, compute_dtype(logits->dtype), logits);
    op_job adding = {.kernel = "add_gumbel_noise", .operands = {OUT(y, &noisy), IN(x, logits)}};
    GPU_TRY(run_drawing(call, adding, state, philox));
    rows.operands[0].view = &noisy;
    return run_rows(call, &rows);
}

gpu_status gpu_gumbel_softmax(gpu_stream *stream, const gpu_tensor *soft, const gpu_tensor *hard,
                              const gpu_tensor *logits, const gpu_tensor *state, double tau,
                              int axis, gpu_philox philox)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(logits, FLOATS | MAY_BE_OUTPUT),
                     WRITES(soft, type_of(logits) | MAY_BE_NULL),
                     WRITES(hard, type_of(logits) | MAY_BE_NULL), READS_STATE(state)));
    if (!soft && !hard)
        return op_refuse(&call, "soft and hard are both NULL");
    GPU_TRY(expect_like(&call, soft, logits));
    GPU_TRY(expect_like(&call, hard, logits));
    GPU_TRY(op_resolve_axis(&call, logits, &axis));
    gpu_tensor places = view_positions(logits, 1u << axis);
    op_job job = {
        .sources = {gumbel_softmax_text},
        .kernel = "gumbel_softmax",
        .operands = {IN(x, logits), OUT(soft, soft), OUT(hard, hard), POSITION(place, &places)},
        .folded = 1u << axis,
        .folds = 2};
    GPU_TRY(coldness_of(&call, tau, logits->dtype, &job.scalars[0]));
    return OP_RUN(&call, run_with_noise(&call, job, logits, state, philox));
}

gpu_status gpu_gumbel_softmax_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                       const gpu_tensor *grad_output, const gpu_tensor *soft,
                                       double tau, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(soft, FLOATS),
                     READS(grad_output, type_of(soft) | MAY_BE_OUTPUT),
                     WRITES(grad_input, type_of(soft))));
    GPU_TRY(expect_like(&call, grad_output, soft));
    GPU_TRY(expect_like(&call, grad_input, soft));
    GPU_TRY(op_resolve_axis(&call, soft, &axis));
    op_job job = {.sources = {gumbel_softmax_text},
                  .kernel = "gumbel_softmax_backward",
                  .operands = {OUT(dx, grad_input), IN(dy, grad_output), IN(y, soft)},
                  .folded = 1u << axis,
                  .folds = 1};
    GPU_TRY(coldness_of(&call, tau, soft->dtype, &job.scalars[0]));
    return OP_RUN(&call, run_rows(&call, &job));
}
