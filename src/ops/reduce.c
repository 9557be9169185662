/* Reductions over a set of axes. */
#include "ops/moments.h"

#include <tandem/ops/reduce.h>

#include <math.h>

extern const char reduce_text[];

typedef struct reduction {
    const char *kernel, *backward_kernel;
    int backward_folds;
    bool needs_elements;
    bool least;
    bool pivots; /* Its kernels see a row's ends, and `freedom`. */
    bool takes_complex;
    bool gives_place;
} reduction;

static const reduction of_sum = {"sum", .takes_complex = true};
static const reduction of_mean = {"mean"};
static const reduction of_prod = {"prod", "prod_backward", 1};
static const reduction of_norm2 = {"norm2", "norm2_backward", 1};
static const reduction of_logsumexp = {"logsumexp", "logsumexp_backward", 1};
static const reduction of_max = {"extreme", "extreme_backward", 2, .needs_elements = true};
static const reduction of_min = {"extreme", "extreme_backward", 2, true, .least = true};
static const reduction of_argmax = {"place_of_extreme", NULL, 0, true, .gives_place = true};
static const reduction of_argmin = {"place_of_extreme", NULL, 0, true, true, .gives_place = true};
static const reduction of_var = {"var", "var_backward", 1, .pivots = true};
static const reduction of_std = {"std", "std_backward", 1, .pivots = true};

typedef struct reduce_options {
    const int *axes;
    int axis_count;
    double correction;
} reduce_options;

static gpu_status resolve(const op_call *call, const gpu_tensor *reduced, const gpu_tensor *whole,
                          reduce_options options, unsigned *mask)
{
    GPU_TRY(op_resolve_axes(call, whole, options.axes, options.axis_count, mask));
    return expect_reduced(call, reduced, whole, *mask);
}

/* Completes a job that has its outputs. */
static gpu_status run(op_call *call, const reduction *kind, op_job job, const gpu_tensor *input,
                      double correction)
{
    int64_t count = view_count(input, job.folded);
    if (kind->needs_elements && count == 0)
        return op_refuse(call, "input is empty along the reduced axes, and so has no extreme");
    if (isnan(correction))
        return op_refuse(call, "correction is NaN");
    gpu_tensor places = view_positions(input, job.folded);
    row_ends ends = ends_of_rows(input, job.folded);
    job.sources[0] = reduce_text;
    job.defines = kind->least ? "LEAST=1" : "LEAST=0";
    job.space = input;
    job_add(&job, (job_operand)IN(x, input));
    if (kind->gives_place)
        job_add(&job, (job_operand)POSITION(place, &places));
    if (kind->pivots) {
        job_add_ends(&job, &ends);
        job.scalars[0] = (job_scalar)REAL_SCALAR(freedom, fmax((double)count - correction, 0));
    }
    return OP_RUN(call, run_rows(call, &job));
}

static gpu_status forward(const char *function, const reduction *kind, gpu_stream *stream,
                          const gpu_tensor *out, const gpu_tensor *input, reduce_options options)
{
    op_call call;
    unsigned mask;
    GPU_TRY(OP_BEGIN(&call, stream, function,
                     READS(input, FLOATS | (kind->takes_complex ? COMPLEXES : 0)),
                     WRITES(out, kind->gives_place ? INTEGERS : type_of(input))));
    GPU_TRY(resolve(&call, out, input, options, &mask));
    GPU_TRY(expect_room_for(&call, out, view_count(input, mask) - 1));
    op_job job = {.kernel = dtype_is_complex(input->dtype) ? "complex_sum" : kind->kernel,
                  .operands = {ROW_OUT(y, VIEW(view_unreduced(out, input->rank, mask)))},
                  .folded = mask,
                  .folds = 1};
    return run(&call, kind, job, input, options.correction);
}

static gpu_status backward(const char *function, const reduction *kind, gpu_stream *stream,
                           const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                           const gpu_tensor *input, reduce_options options)
{
    op_call call;
    unsigned mask;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS),
                     READS(grad_output, type_of(input)), WRITES(grad_input, type_of(input))));
    GPU_TRY(expect_like(&call, grad_input, input));
    GPU_TRY(resolve(&call, grad_output, input, options, &mask));
    op_job job = {.kernel = kind->backward_kernel,
                  .operands = {OUT(dx, grad_input),
                               ROW_IN(dy, VIEW(view_unreduced(grad_output, input->rank, mask)))},
                  .folded = mask,
                  .folds = kind->backward_folds};
    return run(&call, kind, job, input, options.correction);
}

static gpu_status linear_backward(const char *function, bool averages, gpu_stream *stream,
                                  const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                                  reduce_options options)
{
    op_call call;
    unsigned mask;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(grad_output, FLOATS),
                     WRITES(grad_input, type_of(grad_output))));
    GPU_TRY(resolve(&call, grad_output, grad_input, options, &mask));
    int64_t count = averages ? MAX(view_count(grad_input, mask), 1) : 1;
    op_job job = {.body = "dx = dy * share;",
                  .operands = {OUT(dx, grad_input),
                               IN(dy, VIEW(view_unreduced(grad_output, grad_input->rank, mask)))},
                  .scalars = {REAL_SCALAR(share, 1 / (double)count)}};
    return run_map(&call, &job);
}

/* `result` is a formula of `count`. The bits are tested, since a device may flush subnormals. */
static gpu_status count_nonzero(const char *function, op_rule result_types, const char *result,
                                gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                reduce_options options)
{
    op_call call;
    unsigned mask;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, ALL_REALS | ONLY_MOVED),
                     WRITES(out, result_types)));
    GPU_TRY(resolve(&call, out, input, options, &mask));
    GPU_TRY(expect_room_for(&call, out, view_count(input, mask)));
    char body[128];
    snprintf(body, sizeof body, "COUNT(count, %s) y = TYPE_y(%s);", nonzero_test(input->dtype),
             result);
    op_job job = {.body = body,
                  .operands = {IN(x, input, .raw = true),
                               ROW_OUT(y, VIEW(view_unreduced(out, input->rank, mask)))},
                  .folded = mask,
                  .folds = 1};
    return OP_RUN(&call, run_rows(&call, &job));
}

gpu_status gpu_trace(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS), WRITES(out, type_of(input))));
    GPU_TRY(expect_rank(&call, input, 2, 2));
    GPU_TRY(expect_rank(&call, out, 0, 0));
    gpu_tensor diagonal = view_remove(input, 1);
    diagonal.shape[0] = MIN(input->shape[0], input->shape[1]);
    diagonal.strides[0] = diagonal.shape[0] > 1 ? input->strides[0] + input->strides[1] : 1;
    op_job job = {.kernel = of_sum.kernel, .operands = {ROW_OUT(y, out)}, .folded = 1, .folds = 1};
    return run(&call, &of_sum, job, &diagonal, 0);
}

#define AXES const int *axes, int axis_count
#define FORWARD(name, ...)                                                                         \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,      \
                          __VA_ARGS__)
#define BACKWARD(name, ...)                                                                        \
    gpu_status gpu_reduce_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_input,      \
                                            const gpu_tensor *grad_output, __VA_ARGS__)
#define OPTIONS(correction) ((reduce_options){axes, axis_count, correction})

#define PLAIN(name, kind)                                                                          \
    FORWARD(name, AXES)                                                                            \
    {                                                                                              \
        return forward(__func__, &of_##kind, stream, out, input, OPTIONS(0));                      \
    }
#define LINEAR(kind, averages)                                                                     \
    PLAIN(reduce_##kind, kind)                                                                     \
    BACKWARD(kind, AXES)                                                                           \
    {                                                                                              \
        return linear_backward(__func__, averages, stream, grad_input, grad_output, OPTIONS(0));   \
    }
#define NONLINEAR(kind, correction, ...)                                                           \
    FORWARD(reduce_##kind, __VA_ARGS__)                                                            \
    {                                                                                              \
        return forward(__func__, &of_##kind, stream, out, input, OPTIONS(correction));             \
    }                                                                                              \
    BACKWARD(kind, const gpu_tensor *input, __VA_ARGS__)                                           \
    {                                                                                              \
        return backward(__func__, &of_##kind, stream, grad_input, grad_output, input,              \
                        OPTIONS(correction));                                                      \
    }
#define COUNTING(name, result_types, result)                                                       \
    FORWARD(name, AXES)                                                                            \
    {                                                                                              \
        return count_nonzero(__func__, result_types, result, stream, out, input, OPTIONS(0));      \
    }

LINEAR(sum, false)
LINEAR(mean, true)
NONLINEAR(prod, 0, AXES)
NONLINEAR(norm2, 0, AXES)
NONLINEAR(logsumexp, 0, AXES)
NONLINEAR(max, 0, AXES)
NONLINEAR(min, 0, AXES)
NONLINEAR(var, correction, AXES, double correction)
NONLINEAR(std, correction, AXES, double correction)
PLAIN(argmax, argmax)
PLAIN(argmin, argmin)
COUNTING(any, BOOLEANS, "count > 0")
COUNTING(all, BOOLEANS, "count == row_length")
COUNTING(count_nonzero, INTEGERS, "count")
