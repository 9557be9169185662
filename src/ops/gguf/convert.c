/* From blocks to values, and from values to Q8_1 blocks. */
#include "ops/gguf/blocks.h"

#include <inttypes.h>

/* shaders/gguf/gguf_blocks.glsl explains siblings, of which a piece has up to 4, and the exponent.
 */
#define CHUNKS_A_THREAD 4
#define TWO_TO_THE_23 0x4b000000u

GPU_KERNEL_STRUCT(dequantize_params, gpu_address results, blocks; int64_t results_step, blocks_step;
                  uint64_t columns; uint32_t exponent;);

extern const char gguf_dequantize_text[];

/* Of matrices, of which `out` lies in packs. */
static gpu_status launch_dequantize(op_call *call, const gpu_tensor *out, const gpu_tensor *blocks,
                                    const block_format *format)
{
    int size = (int)gpu_dtype_size(out->dtype), span = PACK_BYTES / size;
    value_type type = value_type_of(out->dtype);
    tile_form form = {"gguf_dequantize", dequantize_params_fields,
                      .stored = type,    .unit = type,
                      .result = type,    .threads = BUILTIN_GROUP_THREADS};
    form_add_decoder(&form, format, blocks, span);
    form_add_source(&form, gguf_dequantize_text);
    form_set(&form, "ITEMS", CHUNKS_A_THREAD);

    /* Rows with no gaps between them are one row, which leaves no group short. */
    bool are_joined = out->strides[0] == out->shape[1] && blocks->strides[0] == blocks->shape[1];
    uint64_t rows = are_joined ? 1 : (uint64_t)out->shape[0];
    dequantize_params params = {.results_step = view_step(out, 1),
                                .blocks_step = view_step(blocks, 1),
                                .columns = tensor_count(out) / rows,
                                .exponent = TWO_TO_THE_23};
    uint64_t group_values = (uint64_t)span * CHUNKS_A_THREAD * BUILTIN_GROUP_THREADS;
    const gpu_location buffers[] = {view_location(out), view_location(blocks)};
    gpu_launch launch = LAUNCH(params, buffers, ceil_div(params.columns, group_values), rows);
    return form_launch(call, &form, &launch, group_values * (uint64_t)size);
}

gpu_status dequantize_blocks(op_call *call, const gpu_tensor *out, const gpu_tensor *blocks,
                             const block_format *format)
{
    if (tensor_count(out) == 0)
        return GPU_OK;
    int last = out->rank - 1;
    gpu_tensor flat, readable, results;
    GPU_TRY(flatten_to_matrix(call, blocks, last, &flat));
    GPU_TRY(readable_blocks(call, &flat, &readable));
    if (view_matrix(out, last, &results) && lies_in_packs(&results))
        return launch_dequantize(call, &results, &readable, format);
    gpu_tensor dense = scratch_matrix(call, out, last, &results);
    GPU_TRY(launch_dequantize(call, &results, &readable, format));
    return copy_tensor(call, out, &dense);
}

gpu_status gpu_gguf_dequantize(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *blocks,
                               gpu_gguf_format format)
{
    op_call call;
    const block_format *facts;
    int64_t values;
    GPU_TRY(
        OP_BEGIN(&call, stream, __func__, READS(blocks, TYPE(GPU_U8)), WRITES(out, GGUF_VALUES)));
    GPU_TRY(read_format(&call, format, &facts));
    GPU_TRY(expect_blocks(&call, blocks, facts, &values));
    GPU_TRY(expect_rows_like(&call, out, blocks, values));
    return OP_RUN(&call, dequantize_blocks(&call, out, blocks, facts));
}

static gpu_status quantize(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                           const block_format *format)
{
    bool is_new;
    gpu_tensor rows, results, dense = stand_in(call, out, &results, &is_new);
    GPU_TRY(flatten_to_matrix(call, input, input->rank - 1, &rows));
    gpu_tensor values = view_split(&rows, 1, format->values);
    gpu_tensor blocks = view_split(&results, 1, format->bytes);
    gpu_tensor codes = view_slice(&blocks, 2, format->bytes - format->values, format->values, 1);
    codes.dtype = GPU_I8;
#define BYTE_OUT(name, place) ROW_OUT(name, VIEW(view_slice(&blocks, 2, place, 1, 1)))
    GPU_TRY(run_rows(call, &(op_job){.sources = {gguf_vectors_text},
                                     .kernel = "quantize_q8_1",
                                     .operands = {IN(x, &values), OUT(code, &codes),
                                                  BYTE_OUT(scale_low, 0), BYTE_OUT(scale_high, 1),
                                                  BYTE_OUT(sum_low, 2), BYTE_OUT(sum_high, 3)},
                                     .folded = 1u << 2,
                                     .folds = 2}));
    return is_new ? copy_tensor(call, out, &dense) : GPU_OK;
}

gpu_status gpu_gguf_quantize_q8_1(gpu_stream *stream, const gpu_tensor *blocks,
                                  const gpu_tensor *input)
{
    op_call call;
    const block_format *format = &block_formats[GPU_GGUF_Q8_1];
    int64_t values;
    GPU_TRY(
        OP_BEGIN(&call, stream, __func__, READS(input, GGUF_VALUES), WRITES(blocks, TYPE(GPU_U8))));
    GPU_TRY(expect_rank(&call, input, 1, GPU_MAX_RANK));
    if (row_length(input) % format->values)
        return op_refuse(&call,
                         "a row of input has %" PRId64 " values, and must be whole blocks of %d",
                         row_length(input), format->values);
    GPU_TRY(expect_blocks(&call, blocks, format, &values));
    GPU_TRY(expect_rows_like(&call, input, blocks, values));
    return tensor_count(input) ? OP_RUN(&call, quantize(&call, blocks, input, format)) : GPU_OK;
}
