#include "ops/gguf/matvec.h"

#include "gemm/problem.h"

#include <inttypes.h>

/* These are explained in shaders/gguf/gguf_matvec.glsl. */
#define LINE_PIECES 8
#define TEAM_ROWS 4
#define MOST_VECTORS 4
#define EACH_HALF 0x10001u
/* Larger teams make more groups, but each thread then has fewer turns to repay its set-up. */
#define USUAL_TEAM_BITS 5
#define TURNS_THAT_REPAY 2
#define GROUPS_A_CORE 8

GPU_KERNEL_STRUCT(matvec_params, gpu_address results, weights, vectors, routes;
                  int64_t result_steps[2], row_step, expert_step; uint64_t vector_step;
                  uint32_t rows, pieces, vector_count, team_bits, each_half;);

extern const char results_text[], moe_routes_text[], gguf_matvec_text[];

gpu_status expect_factors(const op_call *call, const gpu_tensor *weights, const gpu_tensor *input,
                          const block_format *format, int64_t *depth)
{
    int64_t rows = weights->shape[weights->rank - 2], length = row_length(input);
    *depth = row_length(weights);
    if (format)
        GPU_TRY(expect_blocks(call, weights, format, depth));
    if (input->dtype == GPU_U8)
        GPU_TRY(expect_blocks(call, input, &block_formats[GPU_GGUF_Q8_1], &length));
    if (length != *depth)
        return op_refuse(call,
                         "a row of weights holds %" PRId64 " values and one of input %" PRId64
                         ", which must be the same",
                         *depth, length);
    int64_t vectors = view_count(input, every_axis(input) >> 1);
    if (MAX(MAX(rows, length), vectors) > MAX_GEMM_SIZE)
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "there are %" PRId64 " vectors and %" PRId64 " rows of %" PRId64
                       " weights, and each may be at most %d; split the product",
                       vectors, rows, length, MAX_GEMM_SIZE);
    return GPU_OK;
}

static int64_t pieces_of(const block_product *product)
{
    return product->depth / RUN_VALUES / product->format->runs;
}

static gpu_status arrange_vectors(op_call *call, const block_product *product, gpu_tensor *arranged)
{
    const block_format *format = product->format;
    gpu_tensor values = *product->input;
    int64_t count = values.shape[0];
    if (values.dtype == GPU_U8) {
        values = SCRATCH(call, GPU_F32, count, product->depth);
        GPU_TRY(dequantize_blocks(call, &values, product->input, &block_formats[GPU_GGUF_Q8_1]));
    }
    int64_t lines = (int64_t)ceil_div((uint64_t)pieces_of(product), LINE_PIECES);
    *arranged = SCRATCH(call, GPU_F32, count, lines, 4 * (int64_t)format->runs + 1, LINE_PIECES, 4);
    const gpu_tensor runs = {.rank = 2, .shape = {count, product->depth / RUN_VALUES}};
    char defines[64];
    snprintf(defines, sizeof defines, "RUNS=%d ALTERNATES=%d LINE_PIECES=%d", format->runs,
             format->alternates, LINE_PIECES);
    return run_map(call, &(op_job){.sources = {gguf_runs_text, gguf_vectors_text},
                                   .kernel = "arrange_run",
                                   .defines = defines,
                                   .operands = {POSITION(vector, VIEW(view_positions(&runs, 1))),
                                                POSITION(run, VIEW(view_positions(&runs, 2))),
                                                TABLE(x, &values), TABLE(arranged, arranged)},
                                   .space = &runs,
                                   .heavy = true});
}

static uint64_t group_rows(int team_bits)
{
    return (uint64_t)TEAM_ROWS * BUILTIN_GROUP_THREADS >> team_bits;
}

static gpu_status choose_team(const op_call *call, const block_product *product, uint64_t batches,
                              int *team_bits)
{
    const gpu_device *device = op_device(call);
    int64_t pieces = pieces_of(product), turns = most_turns(device, product->format->runs + 1);
    uint64_t rows = (uint64_t)product->out->shape[1];
    uint64_t enough_groups = (uint64_t)device->cores * GROUPS_A_CORE;
    int most = bits_to_count(MIN(MAX(pieces, LINE_PIECES), BUILTIN_GROUP_THREADS));
    bool repays_twice_as_many = pieces >= TURNS_THAT_REPAY << (USUAL_TEAM_BITS + 1);
    int bits = MIN(most, USUAL_TEAM_BITS + repays_twice_as_many);
    while (bits < most &&
           (pieces > turns << bits || ceil_div(rows, group_rows(bits)) * batches < enough_groups))
        bits++;
    if (pieces > turns << bits)
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "a row of %" PRId64 " weights is more than %s sums in one launch; split it",
                       product->depth, device->info.name);
    *team_bits = bits;
    return GPU_OK;
}

/* As many as leave a thread the registers to start all of a turn's loads at once. */
static int resident_groups(const block_format *format, int vectors)
{
    return vectors > 1 ? 3 : format->runs > 2 ? 4 : 5;
}

gpu_status multiply_blocks(op_call *call, const block_product *product)
{
    const gpu_tensor *out = product->out, *routes = product->routes;
    int vectors = routes ? 1 : 1 << bits_to_count(MIN(out->shape[0], MOST_VECTORS)), team_bits;
    uint64_t batches = ceil_div((uint64_t)out->shape[0], (uint64_t)vectors);
    gpu_tensor weights, arranged;
    GPU_TRY(choose_team(call, product, batches, &team_bits));
    GPU_TRY(readable_blocks(call, product->weights, &weights));
    GPU_TRY(arrange_vectors(call, product, &arranged));

    tile_form form = {"gguf_matvec",
                      matvec_params_fields,
                      {results_text, moe_routes_text},
                      .stored = VALUE_F32,
                      .unit = VALUE_F32,
                      .result = value_type_of(out->dtype),
                      .threads = BUILTIN_GROUP_THREADS,
                      .resident = resident_groups(product->format, vectors)};
    form_add_decoder(&form, product->format, &weights, RUN_VALUES);
    form_add_source(&form, gguf_matvec_text);
    form_set(&form, "LINE_PIECES", LINE_PIECES);
    form_set(&form, "ROWS", TEAM_ROWS);
    form_set(&form, "VECTORS", vectors);
    form_set(&form, "ROUTED", routes != NULL);

    matvec_params params = {.result_steps = {view_step(out, 1), view_step(out, 0)},
                            .row_step = view_step(&weights, 1),
                            .expert_step = view_step(&weights, 2),
                            .vector_step = (uint64_t)view_step(&arranged, arranged.rank - 1),
                            .rows = (uint32_t)out->shape[1],
                            .pieces = (uint32_t)pieces_of(product),
                            .vector_count = (uint32_t)arranged.shape[0],
                            .team_bits = (uint32_t)team_bits,
                            .each_half = EACH_HALF};
    const gpu_location buffers[] = {view_location(out), view_location(&weights),
                                    view_location(&arranged), view_location(routes)};
    /* Groups that read the same weights are neighbours, and so find them in the cache. */
    gpu_launch launch =
        LAUNCH(params, buffers, batches, ceil_div(params.rows, group_rows(team_bits)));
    return form_launch(call, &form, &launch, group_rows(team_bits) * (uint64_t)product->depth);
}

static gpu_status multiply_rows(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                                block_product product)
{
    if (product.depth == 0)
        return zero_tensor(call, out);
    int last = out->rank - 1;
    gpu_tensor vectors, results, dense = {0};
    GPU_TRY(flatten_to_matrix(call, input, last, &vectors));
    if (!view_matrix(out, last, &results))
        dense = scratch_matrix(call, out, last, &results);
    product.out = &results;
    product.input = &vectors;
    GPU_TRY(multiply_blocks(call, &product));
    return dense.rank ? copy_tensor(call, out, &dense) : GPU_OK;
}

gpu_status gpu_gguf_mmvq(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *weights,
                         const gpu_tensor *input, gpu_gguf_format format)
{
    op_call call;
    block_product product = {.weights = weights};
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(weights, TYPE(GPU_U8)),
                     READS(input, VECTOR_TYPES), WRITES(out, GGUF_VALUES)));
    GPU_TRY(read_format(&call, format, &product.format));
    GPU_TRY(expect_rank(&call, weights, 2, 2));
    GPU_TRY(expect_rank(&call, input, 1, GPU_MAX_RANK));
    GPU_TRY(expect_factors(&call, weights, input, product.format, &product.depth));
    GPU_TRY(expect_rows_like(&call, out, input, weights->shape[0]));
    return tensor_count(out) ? OP_RUN(&call, multiply_rows(&call, out, input, product)) : GPU_OK;
}
