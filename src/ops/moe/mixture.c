/* The ops of a mixture of experts: their checks, and the routes of their pairs. */
#include "ops/moe/mixture.h"

#include "gemm/problem.h"
#include "ops/gguf/matvec.h"

#include <tandem/ops/moe.h>

#include <inttypes.h>

/* A thread may loop over all of them. */
#define MOST_EXPERTS 16384
#define HALVES (TYPE(GPU_F16) | TYPE(GPU_BF16))

gpu_status find_routes(op_call *call, const mixture *mix, const gpu_tensor *starts,
                       gpu_tensor *routes)
{
    int64_t count = mix->pairs->shape[0];
    *routes = SCRATCH(call, GPU_I32, count, 4);
    return run_map(
        call, &(op_job){.sources = {moe_plan_text},
                        .kernel = "find_routes",
                        .operands = {POSITION(place, VIEW(view_range(count))),
                                     IN(listed, mix->pairs), TABLE(experts, mix->experts),
                                     IN(factor, mix->routing, .otherwise = "1.0f",
                                        .picked_by = mix->routing ? "listed" : NULL, .quiet = true),
                                     TABLE(routes, routes), TABLE(starts, starts)},
                        .scalars = {I64_SCALAR(expert_count, mix->weights->shape[0]),
                                    I64_SCALAR(top_k, count / mix->input->shape[0])},
                        .reports_indices = true,
                        .heavy = true});
}

static gpu_status begin(op_call *call, gpu_stream *stream, const char *function, const mixture *mix,
                        op_rule input_types, op_rule weight_types, op_rule out_types)
{
    const gpu_tensor *out = mix->out, *weights = mix->weights, *input = mix->input;
    const gpu_tensor *pairs = mix->pairs, *experts = mix->experts, *routing = mix->routing;
    return OP_BEGIN(call, stream, function, READS(input, input_types), READS(weights, weight_types),
                    READS(pairs, INTEGERS), READS(experts, INTEGERS),
                    READS(routing, GGUF_VALUES | MAY_BE_NULL), WRITES(out, out_types));
}

static gpu_status check_shapes(const op_call *call, mixture *mix)
{
    GPU_TRY(expect_rank(call, mix->weights, 3, 3));
    GPU_TRY(expect_rank(call, mix->input, 2, 2));
    GPU_TRY(expect_rank(call, mix->pairs, 1, 1));
    GPU_TRY(expect_factors(call, mix->weights, mix->input, mix->format, &mix->depth));
    int64_t count = mix->pairs->shape[0], rows = mix->input->shape[0];
    int64_t experts = mix->weights->shape[0];
    if (rows ? count % rows : count)
        return op_refuse(call,
                         "input has %" PRId64 " rows, and pairs %" PRId64
                         " entries, which must be a multiple of that",
                         rows, count);
    GPU_TRY(EXPECT_SHAPE(call, mix->experts, count));
    GPU_TRY(EXPECT_SHAPE(call, mix->routing, count));
    GPU_TRY(EXPECT_SHAPE(call, mix->out, count, mix->weights->shape[1]));
    if (experts == 0)
        return op_refuse(call, "weights has no experts");
    if (experts > MOST_EXPERTS || count > MAX_GEMM_SIZE)
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "there are %" PRId64 " experts and %" PRId64
                       " pairs, and there may be %d and %d; split the product",
                       experts, count, MOST_EXPERTS, MAX_GEMM_SIZE);
    return GPU_OK;
}

/* With no preference, it is by vectors. */
static gpu_status multiply(op_call *call, const mixture *mix, const gemm_preference *preference)
{
    if (preference && mix->depth)
        return mix_on_tiles(call, mix, preference);
    gpu_tensor routes;
    GPU_TRY(find_routes(call, mix, NULL, &routes));
    if (mix->depth == 0)
        return zero_tensor(call, mix->out);
    return multiply_blocks(call, &(block_product){mix->format, mix->depth, mix->out, mix->input,
                                                  mix->weights, &routes});
}

static gpu_status run(op_call *call, mixture *mix, const gemm_preference *preference)
{
    GPU_TRY(check_shapes(call, mix));
    return tensor_count(mix->out) ? OP_RUN(call, multiply(call, mix, preference)) : GPU_OK;
}

gpu_status gpu_moe_gguf(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *weights,
                        const gpu_tensor *input, const gpu_tensor *pairs, const gpu_tensor *experts,
                        const gpu_tensor *routing, gpu_gguf_format format)
{
    op_call call;
    mixture mix = {out, weights, input, pairs, experts, routing};
    GPU_TRY(begin(&call, stream, __func__, &mix, VECTOR_TYPES, TYPE(GPU_U8), GGUF_VALUES));
    GPU_TRY(read_format(&call, format, &mix.format));
    return run(&call, &mix, NULL);
}

gpu_status gpu_moe_wmma(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *weights,
                        const gpu_tensor *input, const gpu_tensor *pairs, const gpu_tensor *experts,
                        const gpu_tensor *routing, const gemm_preference *preference)
{
    op_call call;
    gemm_preference preferred;
    mixture mix = {out, weights, input, pairs, experts, routing};
    op_rule type = type_of(input);
    GPU_TRY(begin(&call, stream, __func__, &mix, HALVES, type, type | TYPE(GPU_F32)));
    GPU_TRY(read_preference(preference, &preferred));
    return run(&call, &mix, &preferred);
}

gpu_status gpu_moe_wmma_gguf(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *weights,
                             const gpu_tensor *input, const gpu_tensor *pairs,
                             const gpu_tensor *experts, const gpu_tensor *routing,
                             gpu_gguf_format format, const gemm_preference *preference)
{
    op_call call;
    gemm_preference preferred;
    mixture mix = {out, weights, input, pairs, experts, routing};
    op_rule type = type_of(input);
    GPU_TRY(begin(&call, stream, __func__, &mix, HALVES, TYPE(GPU_U8), type | TYPE(GPU_F32)));
    GPU_TRY(read_format(&call, format, &mix.format));
    GPU_TRY(read_preference(preference, &preferred));
    return run(&call, &mix, &preferred);
}
