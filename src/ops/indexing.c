/* The indexing family. */
#include "ops/scatter/scatter.h"

#include <tandem/ops/indexing.h>

#include <inttypes.h>

#define MOVED (ANY_TYPE | ONLY_MOVED)
#define NO_AXIS (-1)

extern const char indexing_text[];

gpu_status gpu_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, MOVED | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input) | ONLY_MOVED)));
    GPU_TRY(expect_like(&call, out, input));
    /* Past the checks, views that overlap are one and the same. */
    return tensors_may_overlap(out, input) ? GPU_OK : copy_tensor_directly(&call, out, input);
}

/* That `index` has the rank of `tensor`, and is no longer but on `free_axis`. */
static gpu_status expect_within(const op_call *call, const gpu_tensor *index,
                                const gpu_tensor *tensor, int free_axis)
{
    const char *name = op_name_of(call, tensor);
    if (index->rank != tensor->rank)
        return op_refuse(call, "index has %d axes and %s has %d; they must have as many",
                         index->rank, name, tensor->rank);
    for (int axis = 0; axis < index->rank; axis++)
        if (axis != free_axis && index->shape[axis] > tensor->shape[axis])
            return op_refuse(call, "on axis %d index has the length %" PRId64 ", and %s only %" PRId64,
                             axis, index->shape[axis], name, tensor->shape[axis]);
    return GPU_OK;
}

/* The corner of a tensor that `index` covers on every axis but one. */
static gpu_tensor view_within(const gpu_tensor *tensor, const gpu_tensor *index, int free_axis)
{
    gpu_tensor corner = *tensor;
    for (int axis = 0; axis < index->rank; axis++)
        corner.shape[axis] = axis == free_axis ? tensor->shape[axis] : index->shape[axis];
    return corner;
}

/* Checks the shapes of a forward or backward pass, and gives an index like `picked`. */
typedef gpu_status index_check(const op_call *call, const gpu_tensor *picked,
                               const gpu_tensor *whole, const gpu_tensor *index, int axis,
                               gpu_tensor *spread);

static gpu_status check_gather(const op_call *call, const gpu_tensor *picked,
                               const gpu_tensor *whole, const gpu_tensor *index, int axis,
                               gpu_tensor *spread)
{
    *spread = *index;
    GPU_TRY(expect_within(call, index, whole, axis));
    return expect_like(call, picked, index);
}

static gpu_status check_index_select(const op_call *call, const gpu_tensor *picked,
                                     const gpu_tensor *whole, const gpu_tensor *index, int axis,
                                     gpu_tensor *spread)
{
    GPU_TRY(expect_rank(call, index, 0, 1));
    if (whole->rank == 0 && index->rank > 0)
        GPU_TRY(EXPECT_SHAPE(call, index, 1));
    gpu_tensor model = *whole;
    model.shape[axis] = view_length(index, 0);
    GPU_TRY(expect_like(call, picked, &model));
    *spread = view_broadcast(VIEW(view_along(index, whole->rank, axis)), picked);
    spread->rank = whole->rank;
    return GPU_OK;
}

static gpu_status pick(const char *function, index_check *check, gpu_stream *stream,
                       const gpu_tensor *out, const gpu_tensor *input, const gpu_tensor *index,
                       int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, MOVED), READS(index, INTEGERS),
                     WRITES(out, type_of(input) | ONLY_MOVED)));
    GPU_TRY(op_resolve_axis(&call, input, &axis));
    gpu_tensor spread;
    GPU_TRY(check(&call, out, input, index, axis, &spread));
    return gather_tensor(&call, out, VIEW(view_within(input, &spread, axis)), &spread, axis);
}

static gpu_status pick_backward(const char *function, index_check *check, gpu_stream *stream,
                                const gpu_tensor *grad_input, const gpu_tensor *grad_output,
                                const gpu_tensor *index, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(grad_output, FLOATS), READS(index, INTEGERS),
                     WRITES(grad_input, type_of(grad_output))));
    GPU_TRY(op_resolve_axis(&call, grad_input, &axis));
    scatter_job job = {.out = *grad_input, .source = *grad_output, .axis = axis};
    GPU_TRY(check(&call, grad_output, grad_input, index, axis, &job.index));
    return OP_RUN(&call, scatter_sums(&call, job));
}

#define PICKING(name)                                                                              \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,      \
                          const gpu_tensor *index, int axis)                                       \
    {                                                                                              \
        return pick(__func__, check_##name, stream, out, input, index, axis);                      \
    }                                                                                              \
    gpu_status gpu_##name##_backward(gpu_stream *stream, const gpu_tensor *grad_input,             \
                                     const gpu_tensor *grad_output, const gpu_tensor *index,       \
                                     int axis)                                                     \
    {                                                                                              \
        return pick_backward(__func__, check_##name, stream, grad_input, grad_output, index, axis); \
    }

PICKING(gather)
PICKING(index_select)

gpu_status gpu_scatter_add(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *index,
                           const gpu_tensor *src, int axis)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, WRITES(out, FLOATS | INTEGERS),
                     READS(index, INTEGERS), READS(src, type_of(out))));
    GPU_TRY(op_resolve_axis(&call, out, &axis));
    GPU_TRY(expect_within(&call, index, out, axis));
    GPU_TRY(expect_within(&call, index, src, NO_AXIS));
    scatter_job job = {*out, *index, view_within(src, index, NO_AXIS), axis, .adds = true};
    return OP_RUN(&call, scatter_sums(&call, job));
}

gpu_status gpu_masked_fill(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                           const gpu_tensor *mask, gpu_scalar value)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__,
                     READS(input, SCALAR_TYPES | ONLY_MOVED | MAY_BE_OUTPUT),
                     READS(mask, BOOLEANS | MAY_BE_OUTPUT), WRITES(out, type_of(input) | ONLY_MOVED)));
    GPU_TRY(expect_broadcast(&call, input, out));
    GPU_TRY(expect_broadcast(&call, mask, out));
    element_bits bits;
    GPU_TRY(scalar_to_bits(&call, "value", value, out->dtype, &bits));
    char body[160];
    snprintf(body, sizeof body, "y = x; if (masked) y = %s;", bits_expression(out->dtype));
    return run_map(&call, &(op_job){.body = body,
                                    .operands = {OUT(y, out, .raw = true),
                                                 IN(x, input, .raw = true), IN(masked, mask)},
                                    .scalars = {BITS_SCALARS(bits)}});
}

gpu_status gpu_masked_fill_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                    const gpu_tensor *grad_output, const gpu_tensor *mask)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS), READS(mask, BOOLEANS),
                     WRITES(grad_input, type_of(grad_output))));
    GPU_TRY(expect_broadcast(&call, mask, grad_output));
    GPU_TRY(expect_broadcast(&call, grad_input, grad_output));
    op_job job = {.operands = {IN(dy, grad_output), IN(masked, mask)}, .space = grad_output};
    const summed_output gradient = {grad_input, "masked ? ZERO : dy"};
    return OP_RUN(&call, run_summed(&call, &job, &gradient, 1));
}

gpu_status gpu_one_hot(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, INTEGERS),
                     WRITES(out, ALL_REALS | ONLY_MOVED)));
    GPU_TRY(expect_rank(&call, input, 0, GPU_MAX_RANK - 1));
    int64_t classes = view_length(out, out->rank - 1);
    gpu_tensor labels = view_insert(input, input->rank, classes);
    GPU_TRY(expect_like(&call, out, &labels));
    if (classes == 0 && tensor_count(input) > 0)
        return op_refuse(&call, "out has no classes on its last axis, and input is not empty");
    element_bits one;
    GPU_TRY(scalar_to_bits(&call, "1", GPU_INTEGER(1), out->dtype, &one));
    char defines[32];
    snprintf(defines, sizeof defines, "ELEMENT_BYTES=%zu", gpu_dtype_size(out->dtype));
    return run_map(
        &call, &(op_job){.sources = {indexing_text},
                         .kernel = "one_hot", .defines = defines,
                         .operands = {OUT(y, out, .raw = true), IN(label, &labels),
                                      POSITION(column, VIEW(view_positions(out, 1u << input->rank)))},
                         .scalars = {U64_SCALAR(one, one.low), I64_SCALAR(classes, classes)},
                         .reports_indices = true});
}
