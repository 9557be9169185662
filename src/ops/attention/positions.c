/* What gives attention a sense of place: RoPE, ALiBi, and the rows of a KV cache. */
#include "ops/attention/heads.h"

#include <tandem/ops/attention.h>

#include <inttypes.h>
#include <math.h>

extern const char attention_text[], rope_text[];

/* Of a number from 0 to 1. */
static uint64_t as_fraction(long double value)
{
    return value < 1 ? (uint64_t)ldexpl(value, 64) : UINT64_MAX;
}

static gpu_status run_rope(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                           const gpu_tensor *positions, double base, bool half_split,
                           double direction)
{
    int last = input->rank - 1;
    int64_t length = input->shape[last - 1], pairs = input->shape[last] / 2;
    gpu_tensor cosines = SCRATCH(call, compute_dtype(input->dtype), length, pairs);
    gpu_tensor sines = scratch_like(call, cosines.dtype, &cosines);
    gpu_tensor places = positions ? view_insert(positions, 1, 1) : view_positions(&cosines, 1);
    GPU_TRY(run_map(
        call,
        &(op_job){.sources = {rope_text},
                  .kernel = "rope_angles",
                  .operands = {OUT(cosine, &cosines),
                               OUT(sine, &sines),
                               POSITION(pair, VIEW(view_positions(&cosines, 2))),
                               {"position", positions ? ROLE_READ : ROLE_POSITION, &places}},
                  .scalars = {U64_SCALAR(ratio, as_fraction(powl(base, -1 / (long double)pairs))),
                              REAL_SCALAR(direction, direction)},
                  .heavy = true}));
    int64_t step = half_split ? 1 : 2, second = half_split ? pairs : 1;
    return run_map(
        call, &(op_job){.body = "y0 = x0 * cosine - x1 * sine; y1 = x0 * sine + x1 * cosine;",
                        .operands = {OUT(y0, VIEW(view_slice(out, last, 0, pairs, step))),
                                     OUT(y1, VIEW(view_slice(out, last, second, pairs, step))),
                                     IN(x0, VIEW(view_slice(input, last, 0, pairs, step))),
                                     IN(x1, VIEW(view_slice(input, last, second, pairs, step))),
                                     IN(cosine, &cosines), IN(sine, &sines)}});
}

static gpu_status rope(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                       const gpu_tensor *positions, double base, bool half_split, double direction)
{
    GPU_TRY(expect_rank(call, input, 2, GPU_MAX_RANK));
    GPU_TRY(expect_like(call, out, input));
    GPU_TRY(EXPECT_SHAPE(call, positions, input->shape[input->rank - 2]));
    int64_t width = input->shape[input->rank - 1];
    if (width % 2)
        return op_refuse(call, "a row of %s has %" PRId64 " values, which must be even",
                         op_name_of(call, input), width);
    if (!(base >= 1) || isinf(base))
        return op_refuse(call, "base is %g; it must be finite and at least 1", base);
    if (tensor_count(input) == 0)
        return GPU_OK;
    return OP_RUN(call, run_rope(call, out, input, positions, base, half_split, direction));
}

gpu_status gpu_rope(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                    const gpu_tensor *positions, double base, bool half_split)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS | MAY_BE_OUTPUT),
                     READS(positions, INTEGERS | MAY_BE_NULL), WRITES(out, type_of(input))));
    return rope(&call, out, input, positions, base, half_split, 1);
}

gpu_status gpu_rope_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                             const gpu_tensor *grad_output, const gpu_tensor *positions,
                             double base, bool half_split)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS | MAY_BE_OUTPUT),
                     READS(positions, INTEGERS | MAY_BE_NULL),
                     WRITES(grad_input, type_of(grad_output))));
    return rope(&call, grad_input, grad_output, positions, base, half_split, -1);
}

#define PLACES_OF(scores)                                                                          \
    POSITION(query_at, VIEW(view_positions(scores, 1u << ROW_AXIS))),                              \
        POSITION(key_at, VIEW(view_positions(scores, 1u << WIDTH_AXIS)))

gpu_status gpu_alibi(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *scores,
                     const gpu_tensor *slopes)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(scores, FLOATS | MAY_BE_OUTPUT),
                     READS(slopes, type_of(scores) | compute_type_of(scores)),
                     WRITES(out, type_of(scores))));
    GPU_TRY(expect_rank(&call, scores, 4, 4));
    GPU_TRY(expect_like(&call, out, scores));
    GPU_TRY(EXPECT_SHAPE(&call, slopes, scores->shape[HEAD_AXIS]));
    op_job job = {.body = "y = x + slope * REAL(key_at - query_at);",
                  .operands = {OUT(y, out), IN(x, scores),
                               IN(slope, VIEW(view_along(slopes, 4, HEAD_AXIS))),
                               PLACES_OF(scores)}};
    return OP_RUN(&call, run_map(&call, &job));
}

gpu_status gpu_alibi_backward(gpu_stream *stream, const gpu_tensor *grad_scores,
                              const gpu_tensor *grad_slopes, const gpu_tensor *grad_output)
{
    op_call call;
    op_rule type = type_of(grad_output);
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(grad_output, FLOATS | MAY_BE_OUTPUT),
                     WRITES(grad_scores, type | MAY_BE_NULL),
                     WRITES(grad_slopes, type | compute_type_of(grad_output) | MAY_BE_NULL)));
    GPU_TRY(expect_rank(&call, grad_output, 4, 4));
    GPU_TRY(expect_like(&call, grad_scores, grad_output));
    GPU_TRY(EXPECT_SHAPE(&call, grad_slopes, grad_output->shape[HEAD_AXIS]));
    op_job job = {.operands = {IN(dy, grad_output), PLACES_OF(grad_output)}, .space = grad_output};
    const summed_output outputs[] = {{VIEW_IF(grad_slopes, view_along(grad_slopes, 4, HEAD_AXIS)),
                                      "dy * REAL(key_at - query_at)"},
                                     {grad_scores, "dy"}};
    return OP_RUN(&call, run_summed(&call, &job, outputs, COUNT_OF(outputs)));
}

static gpu_status run_append(op_call *call, const gpu_tensor *const caches[2],
                             const gpu_tensor *const added[2], const gpu_tensor *offsets)
{
    const int64_t *shape = added[0]->shape;
    gpu_tensor rows = SCRATCH(call, GPU_I64, shape[BATCH_AXIS], 1, shape[ROW_AXIS], 1);
    GPU_TRY(run_map(
        call, &(op_job){.sources = {attention_text},
                        .kernel = "cache_rows",
                        .operands = {OUT(row, &rows),
                                     IN(offset, VIEW(view_along(offsets, 4, BATCH_AXIS))),
                                     POSITION(added, VIEW(view_positions(&rows, 1u << ROW_AXIS)))},
                        .scalars = {I64_SCALAR(room, caches[0]->shape[ROW_AXIS])},
                        .reports_indices = true}));
    for (int i = 0; i < 2; i++) {
        bool in_packs = lies_in_packs(caches[i]) && lies_in_packs(added[i]);
        gpu_tensor to = in_packs ? view_packs(caches[i]) : *caches[i];
        gpu_tensor from = in_packs ? view_packs(added[i]) : *added[i];
        GPU_TRY(run_map(call, &(op_job){.body = "y = x;",
                                        .operands = {IN(x, &from, .raw = true), IN(row, &rows),
                                                     OUT(y, &to, .raw = true, .picked_by = "row",
                                                         .axis = ROW_AXIS, .quiet = true)}}));
    }
    return GPU_OK;
}

gpu_status gpu_kv_cache_append(gpu_stream *stream, const gpu_tensor *key_cache,
                               const gpu_tensor *value_cache, const gpu_tensor *key,
                               const gpu_tensor *value, const gpu_tensor *offsets)
{
    op_call call;
    op_rule type = type_of(key) | ONLY_MOVED;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(key, ANY_TYPE | ONLY_MOVED), READS(value, type),
                     READS(offsets, INTEGERS), WRITES(key_cache, type), WRITES(value_cache, type)));
    const gpu_tensor *const caches[] = {key_cache, value_cache}, *const added[] = {key, value};
    for (int i = 0; i < 2; i++) {
        GPU_TRY(expect_rank(&call, added[i], 4, 4));
        GPU_TRY(expect_rank(&call, caches[i], 4, 4));
        const int64_t *shape = key->shape, width = added[i]->shape[WIDTH_AXIS];
        GPU_TRY(EXPECT_SHAPE(&call, added[i], shape[0], shape[1], shape[2], width));
        GPU_TRY(EXPECT_SHAPE(&call, caches[i], shape[0], shape[1], key_cache->shape[2], width));
    }
    GPU_TRY(EXPECT_SHAPE(&call, offsets, key->shape[BATCH_AXIS]));
    return OP_RUN(&call, run_append(&call, caches, added, offsets));
}
