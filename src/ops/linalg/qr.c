/* The QR ops: their checks, and which steps of reflectors.h each takes. */
#include "ops/batches.h"
#include "ops/linalg/reflectors.h"
#include "ops/moves.h"

#include <tandem/ops/linalg.h>

#define QR_TYPES (TYPE(GPU_F32) | TYPE(GPU_F64) | COMPLEXES)

/* Counts from the last axis, which is 1. Of a tensor with too few axes, whose shape will be
 * refused, it is 1. */
static int64_t length_back(const gpu_tensor *tensor, int back)
{
    return tensor && tensor->rank >= back ? tensor->shape[tensor->rank - back] : 1;
}

static int64_t diagonal_length(const gpu_tensor *input)
{
    return MIN(length_back(input, 2), length_back(input, 1));
}

static gpu_status expect_matrices(const op_call *call, const gpu_tensor *tensor,
                                  const gpu_tensor *input, int64_t rows, int64_t columns)
{
    gpu_tensor model = *input;
    model.shape[model.rank - 2] = rows;
    model.shape[model.rank - 1] = columns;
    return expect_like(call, tensor, &model);
}

/* That `input` is matrices, and `tau` has up to so many values for each as its diagonal. */
static gpu_status expect_packed(const op_call *call, const gpu_tensor *input, const gpu_tensor *tau,
                                bool may_be_fewer)
{
    GPU_TRY(expect_rank(call, input, 2, GPU_MAX_RANK));
    gpu_tensor model = view_remove(input, input->rank - 1);
    int64_t most = diagonal_length(input);
    model.shape[model.rank - 1] = may_be_fewer ? MIN(length_back(tau, 1), most) : most;
    return expect_like(call, tau, &model);
}

/* `body` sets y from `row_at`, `column_at` and, if there is a source, x. */
static gpu_status fill_by_place(op_call *call, const gpu_tensor *result, const gpu_tensor *source,
                                const char *body)
{
    const gpu_tensor row_at = view_positions(result, 1u << (result->rank - 2));
    const gpu_tensor column_at = view_positions(result, 1u << (result->rank - 1));
    const op_job job = {.sources = {reflectors_text},
                        .body = body,
                        .defines = complex_define(result),
                        .operands = {OUT(y, result), IN(x, source), POSITION(row_at, &row_at),
                                     POSITION(column_at, &column_at)}};
    return run_map(call, &job);
}

/* Before and after steps that work in place. A NULL source is the identity. */
static gpu_status bring(op_call *call, const gpu_tensor *result, const gpu_tensor *source)
{
    if (!source)
        return fill_by_place(call, result, NULL, "y = row_at == column_at ? UNITY : NOTHING;");
    /* A dry run's tensors may have no buffers. */
    bool is_there = result == source ||
                    (result->buffer && same_location(view_location(result), view_location(source)));
    return is_there ? GPU_OK : copy_tensor(call, result, source);
}

/* Factors the first columns, as many as it gives in `width`, and reflects the others. `source` is
 * `corner` unless its columns can be held. */
static gpu_status factor_panel(op_call *call, const gpu_tensor *corner, const gpu_tensor *all_tau,
                               const gpu_tensor *source, int64_t *width)
{
    int64_t held = held_columns(call, corner), columns = corner->shape[ACROSS_AXIS];
    *width = MIN(held ? held : BLOCK_REFLECTORS, columns);
    int64_t count = MIN(*width, all_tau->shape[1]);
    const gpu_tensor panel = some_columns(corner, 0, *width), rest = columns_from(corner, *width);
    const reflectors made = {some_columns(corner, 0, count), view_slice(all_tau, 1, 0, count, 1),
                             .ascends = true, .conjugates_tau = true};
    GPU_TRY(held ? factor_held(call, &panel, &made.tau, VIEW(some_columns(source, 0, *width)))
                 : factor_streamed(call, &panel, &made.tau));
    if (*width == columns)
        return GPU_OK;
    return held ? reflect_held(call, &rest, VIEW(columns_from(source, *width)), &made)
                : reflect_by_blocks(call, &rest, &made);
}

static gpu_status factor(op_call *call, const gpu_tensor *views, const void *options)
{
    (void)options;
    const gpu_tensor *out = &views[0], *tau = &views[1], *source = &views[2], *work = out;
    gpu_tensor spare;
    if (!held_columns(call, out)) {
        work = place_for_blocks(call, out, &spare);
        GPU_TRY(bring(call, work, source));
        source = work;
    }
    int64_t count = tau->shape[1], width = 0;
    for (int64_t first = 0; first < count; first += width) {
        const gpu_tensor corner = rows_from(VIEW(columns_from(work, first)), first);
        GPU_TRY(factor_panel(call, &corner, VIEW(view_slice(tau, 1, first, count - first, 1)),
                             first ? &corner : source, &width));
    }
    return bring(call, out, work);
}

gpu_status gpu_geqrf_batched(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *tau,
                             const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, QR_TYPES | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input)), WRITES(tau, type_of(input))));
    GPU_TRY(expect_packed(&call, input, tau, false));
    GPU_TRY(expect_like(&call, out, input));
    const gpu_tensor *const tensors[MAX_BATCHED_TENSORS] = {out, tau, input};
    return OP_RUN(&call, for_each_batch(&call, tensors, input->rank - 2, factor, NULL));
}

typedef enum reflecting {
    ONE_AT_A_TIME,
    BY_BLOCKS,
    HELD_OR_BY_BLOCKS
} reflecting;

typedef struct product_options {
    reflecting method;
    bool left, transpose;
    bool is_of_identity;
} product_options;

static gpu_status reflect(op_call *call, const gpu_tensor *result, const gpu_tensor *source,
                          const reflectors *given, reflecting method)
{
    if (reflector_count(given) == 0)
        return bring(call, result, source);
    if (method != BY_BLOCKS && held_columns(call, result))
        return reflect_held(call, result, source, given);
    if (method == ONE_AT_A_TIME) {
        GPU_TRY(bring(call, result, source));
        return reflect_streamed(call, result, given);
    }
    gpu_tensor spare;
    const gpu_tensor *work = place_for_blocks(call, result, &spare);
    GPU_TRY(bring(call, work, source));
    GPU_TRY(reflect_by_blocks(call, work, given));
    return bring(call, result, work);
}

/* A product from the right is one from the left of the transposes. That reverses the order, and the
 * transpose of a reflector is the one with the conjugate vector. */
static gpu_status multiply_by_q(op_call *call, const gpu_tensor *views, const void *options)
{
    const product_options *wanted = options;
    const gpu_tensor *out = &views[0], *input = &views[1], *tau = &views[2], *other = &views[3];
    const reflectors given = {
        some_columns(input, 0, tau->shape[1]), *tau, .ascends = wanted->left == wanted->transpose,
        .conjugates_vectors = !wanted->left, .conjugates_tau = wanted->transpose};
    if (!wanted->left)
        return reflect(call, VIEW(transposes(out)), VIEW(transposes(other)), &given,
                       wanted->method);
    return reflect(call, out, wanted->is_of_identity ? NULL : other, &given, wanted->method);
}

static gpu_status ormqr(gpu_stream *stream, const char *function, const gpu_tensor *out,
                        const gpu_tensor *input, const gpu_tensor *tau, const gpu_tensor *other,
                        const product_options *options)
{
    op_call call;
    op_rule type = type_of(input);
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, QR_TYPES), READS(tau, type),
                     READS(other, type | MAY_BE_OUTPUT), WRITES(out, type)));
    GPU_TRY(expect_packed(&call, input, tau, true));
    int64_t order = length_back(input, 2);
    GPU_TRY(expect_matrices(&call, other, input, options->left ? order : length_back(other, 2),
                            options->left ? length_back(other, 1) : order));
    GPU_TRY(expect_like(&call, out, other));
    const gpu_tensor *const tensors[] = {out, input, tau, other};
    return OP_RUN(&call, for_each_batch(&call, tensors, input->rank - 2, multiply_by_q, options));
}

gpu_status gpu_ormqr_batched(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                             const gpu_tensor *tau, const gpu_tensor *other, bool left,
                             bool transpose)
{
    return ormqr(stream, __func__, out, input, tau, other,
                 &(product_options){ONE_AT_A_TIME, left, transpose});
}

gpu_status gpu_ormqr_batched_wy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                const gpu_tensor *tau, const gpu_tensor *other, bool left,
                                bool transpose)
{
    return ormqr(stream, __func__, out, input, tau, other,
                 &(product_options){BY_BLOCKS, left, transpose});
}

static gpu_status materialize(op_call *call, const gpu_tensor *q, const gpu_tensor *r,
                              const gpu_tensor *input, const gpu_tensor *tau)
{
    int batch_rank = input->rank - 2;
    if (r) {
        const gpu_tensor top = view_slice(input, batch_rank, 0, diagonal_length(input), 1);
        GPU_TRY(fill_by_place(call, r, &top, "y = row_at <= column_at ? x : NOTHING;"));
    }
    const gpu_tensor *const tensors[MAX_BATCHED_TENSORS] = {q, input, tau};
    const product_options options = {HELD_OR_BY_BLOCKS, .left = true, .is_of_identity = true};
    return q ? for_each_batch(call, tensors, batch_rank, multiply_by_q, &options) : GPU_OK;
}

gpu_status gpu_qr_materialize_batched(gpu_stream *stream, const gpu_tensor *q, const gpu_tensor *r,
                                      const gpu_tensor *input, const gpu_tensor *tau)
{
    op_call call;
    op_rule type = type_of(input);
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, QR_TYPES), READS(tau, type),
                     WRITES(q, type | MAY_BE_NULL), WRITES(r, type | MAY_BE_NULL)));
    GPU_TRY(expect_packed(&call, input, tau, true));
    int64_t order = length_back(input, 2);
    GPU_TRY(expect_matrices(&call, q, input, order, MIN(length_back(q, 1), order)));
    GPU_TRY(expect_matrices(&call, r, input, diagonal_length(input), length_back(input, 1)));
    return OP_RUN(&call, materialize(&call, q, r, input, tau));
}
