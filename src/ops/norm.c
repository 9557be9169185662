/* Normalisations. They differ in which axes make up a row, and along which the weights lie. */
#include "ops/moments.h"

#include <tandem/ops/norm.h>

#include <inttypes.h>

extern const char norm_text[];

typedef enum norm_kind {
    NORM_RMS,
    NORM_LAYER,
    NORM_GROUP,
    NORM_INSTANCE,
    NORM_BATCH
} norm_kind;

typedef struct norm_options {
    norm_kind kind;
    int64_t count; /* Of axes, or of groups. */
    double eps, momentum;
    bool training;
} norm_options;

/* Axes are those of the space: the input, with its channels split in two if they form groups. */
typedef struct norm_layout {
    gpu_tensor space;
    int64_t group_size; /* 0 if there is no split. */
    unsigned folded, weighted;
    bool keeps_axes; /* The statistics may have the folded ones, at length 1. */
} norm_layout;

static gpu_status lay_out(const op_call *call, const gpu_tensor *input, norm_options options,
                          norm_layout *layout)
{
    *layout = (norm_layout){*input};
    if (!(options.eps >= 0))
        return op_refuse(call, "eps is %g; it must be 0 or more", options.eps);
    if (options.kind == NORM_RMS || options.kind == NORM_LAYER) {
        if (options.count < 1 || options.count > input->rank)
            return op_refuse(call, "axis_count is %" PRId64 ", and input has %d axes",
                             options.count, input->rank);
        layout->folded = every_axis(input) & ~0u << (input->rank - options.count);
        layout->weighted = layout->folded;
        layout->keeps_axes = true;
        return GPU_OK;
    }
    GPU_TRY(expect_rank(call, input, 2, GPU_MAX_RANK - (options.kind == NORM_GROUP)));
    layout->weighted = 2;
    if (options.kind == NORM_GROUP) {
        if (options.count < 1 || input->shape[1] < 1 || input->shape[1] % options.count)
            return op_refuse(
                call, "num_groups is %" PRId64 "; it must divide the %" PRId64 " channels of input",
                options.count, input->shape[1]);
        layout->group_size = input->shape[1] / options.count;
        layout->space = view_split(input, 1, layout->group_size);
        layout->weighted = 6;
    }
    layout->folded = every_axis(&layout->space) & ~(options.kind == NORM_BATCH ? 2u : 3u);
    return GPU_OK;
}

static gpu_status expect_statistic(const op_call *call, const gpu_tensor *tensor,
                                   const norm_layout *layout)
{
    if (!layout->keeps_axes)
        GPU_TRY(expect_rank(call, tensor, 0, layout->folded & 1 ? 1 : 2));
    return expect_reduced(call, tensor, &layout->space, layout->folded);
}

static gpu_status expect_weights(const op_call *call, const gpu_tensor *tensor,
                                 const gpu_tensor *input, const norm_layout *layout)
{
    int first = 0;
    while (!(layout->weighted >> first & 1))
        first++;
    return expect_shape(call, tensor, layout->keeps_axes ? input->rank - first : 1,
                        input->shape + first);
}

static gpu_tensor split_at(const gpu_tensor *tensor, int axis, const norm_layout *layout)
{
    return layout->group_size ? view_split(tensor, axis, layout->group_size) : *tensor;
}

static gpu_tensor weights_in_space(const gpu_tensor *tensor, const norm_layout *layout)
{
    return view_unreduced(VIEW(split_at(tensor, 0, layout)), layout->space.rank, ~layout->weighted);
}

/* An optional tensor's view in the space of `layout`. */
#define ELEMENTS(tensor) VIEW_IF(tensor, split_at(tensor, 1, &layout))
#define WEIGHTS(tensor) VIEW_IF(tensor, weights_in_space(tensor, &layout))
#define STATISTIC(tensor) VIEW_IF(tensor, view_unreduced(tensor, layout.space.rank, layout.folded))

static op_rule parameter_of(const gpu_tensor *input)
{
    return type_of(input) | compute_type_of(input) | MAY_BE_NULL;
}

static gpu_status check_running(const op_call *call, const gpu_tensor *running_mean,
                                const gpu_tensor *running_var, const norm_layout *layout,
                                norm_options options)
{
    if (!running_mean != !running_var || (!running_mean && !options.training))
        return op_refuse(call, "%s is NULL; give both running statistics, or in training neither",
                         running_mean ? "running_var" : "running_mean");
    if (options.training && view_count(&layout->space, layout->folded) == 1)
        return op_refuse(call, "input has one value for each channel, and training needs more");
    GPU_TRY(expect_statistic(call, running_mean, layout));
    return expect_statistic(call, running_var, layout);
}

static gpu_status forward(const char *function, gpu_stream *stream, const gpu_tensor *out,
                          const gpu_tensor *mean, const gpu_tensor *rstd,
                          const gpu_tensor *running_mean, const gpu_tensor *running_var,
                          const gpu_tensor *input, const gpu_tensor *weight, const gpu_tensor *bias,
                          norm_options options)
{
    op_call call;
    norm_layout layout;
    op_rule statistic = compute_type_of(input) | MAY_BE_NULL;
    op_rule running = parameter_of(input) | (options.training ? WRITTEN : 0);
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, FLOATS), WRITES(out, type_of(input)),
                     WRITES(mean, statistic), WRITES(rstd, statistic),
                     READS(weight, parameter_of(input)), READS(bias, parameter_of(input)),
                     READS(running_mean, running), READS(running_var, running)));
    GPU_TRY(expect_like(&call, out, input));
    GPU_TRY(lay_out(&call, input, options, &layout));
    GPU_TRY(expect_statistic(&call, mean, &layout));
    GPU_TRY(expect_statistic(&call, rstd, &layout));
    GPU_TRY(expect_weights(&call, weight, input, &layout));
    GPU_TRY(expect_weights(&call, bias, input, &layout));
    if (options.kind == NORM_BATCH)
        GPU_TRY(check_running(&call, running_mean, running_var, &layout, options));

    bool measures = options.kind != NORM_BATCH || options.training;
    row_ends ends = ends_of_rows(&layout.space, layout.folded);
    if (measures && !ends.exist)
        running_mean = running_var = NULL;
    unsigned running_role = ROLE_ROW | ROLE_READ | (measures ? ROLE_WRITE : 0);
    op_job job = {
        .sources = {norm_text},
        .kernel = options.kind == NORM_RMS ? "rms"
                  : measures               ? "standardise"
                                           : "standardise_as_running",
        .operands = {OUT(y, ELEMENTS(out)), IN(x, &layout.space),
                     IN(weight, WEIGHTS(weight), .otherwise = "1"), IN(bias, WEIGHTS(bias)),
                     ROW_OUT(mean, STATISTIC(mean)), ROW_OUT(rstd, STATISTIC(rstd)),
                     OPERAND(running_mean, running_role, STATISTIC(running_mean)),
                     OPERAND(running_var, running_role, STATISTIC(running_var))},
        .scalars = {REAL_SCALAR(eps, options.eps), REAL_SCALAR(momentum, options.momentum)},
        .folded = layout.folded,
        .folds = measures};
    if (measures && options.kind != NORM_RMS)
        job_add_ends(&job, &ends);
    return OP_RUN(&call, run_rows(&call, &job));
}

static gpu_status run_either(op_call *call, const op_job *one, const op_job *other)
{
    GPU_TRY(one ? run_rows(call, one) : GPU_OK);
    return other ? run_rows(call, other) : GPU_OK;
}

static gpu_status backward(const char *function, gpu_stream *stream, const gpu_tensor *grad_input,
                           const gpu_tensor *grad_weight, const gpu_tensor *grad_bias,
                           const gpu_tensor *grad_output, const gpu_tensor *input,
                           const gpu_tensor *mean, const gpu_tensor *rstd, const gpu_tensor *weight,
                           norm_options options)
{
    op_call call;
    norm_layout layout;
    GPU_TRY(
        OP_BEGIN(&call, stream, function, READS(input, FLOATS), READS(grad_output, type_of(input)),
                 READS(mean, compute_type_of(input) | (options.kind == NORM_RMS ? MAY_BE_NULL : 0)),
                 READS(rstd, compute_type_of(input)), READS(weight, parameter_of(input)),
                 WRITES(grad_input, type_of(input) | MAY_BE_NULL),
                 WRITES(grad_weight, parameter_of(input)), WRITES(grad_bias, parameter_of(input))));
    GPU_TRY(expect_like(&call, grad_output, input));
    GPU_TRY(expect_like(&call, grad_input, input));
    GPU_TRY(lay_out(&call, input, options, &layout));
    GPU_TRY(expect_statistic(&call, mean, &layout));
    GPU_TRY(expect_statistic(&call, rstd, &layout));
    GPU_TRY(expect_weights(&call, weight, input, &layout));
    GPU_TRY(expect_weights(&call, grad_weight, input, &layout));
    GPU_TRY(expect_weights(&call, grad_bias, input, &layout));

    bool is_fused = options.kind == NORM_BATCH;
    op_job by_rows = {.sources = {norm_text},
                      .kernel = is_fused ? "batch_gradients" : "input_gradient",
                      .operands = {IN(x, &layout.space), IN(dy, ELEMENTS(grad_output)),
                                   OUT(dx, ELEMENTS(grad_input)), ROW_IN(mean, STATISTIC(mean)),
                                   ROW_IN(rstd, STATISTIC(rstd)),
                                   OPERAND(weight, ROLE_READ | (is_fused ? ROLE_ROW : 0),
                                           WEIGHTS(weight), .otherwise = "1"),
                                   ROW_OUT(dweight, is_fused ? WEIGHTS(grad_weight) : NULL),
                                   ROW_OUT(dbias, is_fused ? WEIGHTS(grad_bias) : NULL)},
                      .scalars = {INDEX_SCALAR(training, options.training)},
                      .folded = layout.folded,
                      .folds = 1};
    op_job by_weights = {.sources = {norm_text},
                         .kernel = "affine_gradients",
                         .operands = {IN(x, &layout.space), IN(dy, ELEMENTS(grad_output)),
                                      IN(mean, STATISTIC(mean)), IN(rstd, STATISTIC(rstd)),
                                      ROW_OUT(dweight, WEIGHTS(grad_weight)),
                                      ROW_OUT(dbias, WEIGHTS(grad_bias))},
                         .folded = every_axis(&layout.space) & ~layout.weighted,
                         .folds = 1};
    return OP_RUN(&call, run_either(&call, grad_input || is_fused ? &by_rows : NULL,
                                    (grad_weight || grad_bias) && !is_fused ? &by_weights : NULL));
}

gpu_status gpu_rms_norm(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *rstd,
                        const gpu_tensor *input, const gpu_tensor *weight, int axis_count,
                        double eps)
{
    return forward(__func__, stream, out, NULL, rstd, NULL, NULL, input, weight, NULL,
                   (norm_options){NORM_RMS, axis_count, eps});
}

gpu_status gpu_rms_norm_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                 const gpu_tensor *grad_weight, const gpu_tensor *grad_output,
                                 const gpu_tensor *input, const gpu_tensor *rstd,
                                 const gpu_tensor *weight, int axis_count)
{
    return backward(__func__, stream, grad_input, grad_weight, NULL, grad_output, input, NULL, rstd,
                    weight, (norm_options){NORM_RMS, axis_count});
}

gpu_status gpu_batch_norm(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *mean,
                          const gpu_tensor *rstd, const gpu_tensor *running_mean,
                          const gpu_tensor *running_var, const gpu_tensor *input,
                          const gpu_tensor *weight, const gpu_tensor *bias, bool training,
                          double momentum, double eps)
{
    return forward(__func__, stream, out, mean, rstd, running_mean, running_var, input, weight,
                   bias, (norm_options){NORM_BATCH, 0, eps, momentum, training});
}

/* Each takes a name, its norm_options, and its last parameters. */
#define FORWARD(name, options, ...)                                                                \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *mean,       \
                          const gpu_tensor *rstd, const gpu_tensor *input,                         \
                          const gpu_tensor *weight, const gpu_tensor *bias, __VA_ARGS__)           \
    {                                                                                              \
        return forward(__func__, stream, out, mean, rstd, NULL, NULL, input, weight, bias,         \
                       options);                                                                   \
    }
#define BACKWARD(name, options, ...)                                                               \
    gpu_status gpu_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_input,             \
                                     const gpu_tensor *grad_weight, const gpu_tensor *grad_bias,   \
                                     const gpu_tensor *grad_output, const gpu_tensor *input,       \
                                     const gpu_tensor *mean, const gpu_tensor *rstd, __VA_ARGS__)  \
    {                                                                                              \
        return backward(__func__, stream, grad_input, grad_weight, grad_bias, grad_output, input,  \
                        mean, rstd, weight, options);                                              \
    }
#define OPTIONS(...) ((norm_options){__VA_ARGS__})

FORWARD(layer_norm, OPTIONS(NORM_LAYER, axis_count, eps), int axis_count, double eps)
FORWARD(group_norm, OPTIONS(NORM_GROUP, num_groups, eps), int64_t num_groups, double eps)
FORWARD(instance_norm, OPTIONS(NORM_INSTANCE, 0, eps), double eps)
BACKWARD(layer_norm, OPTIONS(NORM_LAYER, axis_count), const gpu_tensor *weight, int axis_count)
BACKWARD(group_norm, OPTIONS(NORM_GROUP, num_groups), const gpu_tensor *weight, int64_t num_groups)
BACKWARD(instance_norm, OPTIONS(NORM_INSTANCE), const gpu_tensor *weight)
BACKWARD(batch_norm, OPTIONS(NORM_BATCH, .training = training), const gpu_tensor *weight,
         bool training)
