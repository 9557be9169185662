#include "ops/gguf/blocks.h"

#include <inttypes.h>

extern const char gguf_blocks_text[];

#define FORMAT(name, ...) [GPU_GGUF_##name] = {#name, "FORMAT_" #name, __VA_ARGS__}
const block_format block_formats[] = {
    FORMAT(Q4_0, 32, 18, 4, 2),         FORMAT(Q4_1, 32, 20, 4, 2),
    FORMAT(Q5_0, 32, 22, 5, 2),         FORMAT(Q5_1, 32, 24, 5, 2),
    FORMAT(Q8_0, 32, 34, 8, 2),         FORMAT(Q8_1, 32, 36, 8, 2),
    FORMAT(Q2_K, 256, 84, 2, 4, true),  FORMAT(Q3_K, 256, 110, 3, 4, true),
    FORMAT(Q4_K, 256, 144, 4, 4),       FORMAT(Q5_K, 256, 176, 5, 4),
    FORMAT(Q6_K, 256, 210, 6, 4, true), FORMAT(Q8_K, 256, 292, 8, 2),
};

size_t gpu_gguf_block_values(gpu_gguf_format format)
{
    return (size_t)format < COUNT_OF(block_formats) ? (size_t)block_formats[format].values : 0;
}

size_t gpu_gguf_block_bytes(gpu_gguf_format format)
{
    return (size_t)format < COUNT_OF(block_formats) ? (size_t)block_formats[format].bytes : 0;
}

gpu_status read_format(const op_call *call, gpu_gguf_format number, const block_format **format)
{
    if (!gpu_gguf_block_bytes(number))
        return op_refuse(call, "format is %d, which is no gpu_gguf_format", number);
    *format = &block_formats[number];
    return GPU_OK;
}

gpu_status expect_blocks(const op_call *call, const gpu_tensor *blocks, const block_format *format,
                         int64_t *values)
{
    GPU_TRY(expect_rank(call, blocks, 1, GPU_MAX_RANK));
    int64_t length = row_length(blocks);
    uint64_t count = (uint64_t)(length / format->bytes);
    if (length % format->bytes || !multiply_within_int64(&count, (uint64_t)format->values))
        return op_refuse(call,
                         "a row of %s has %" PRId64 " bytes, and must be whole %s blocks of %d",
                         op_name_of(call, blocks), length, format->name, format->bytes);
    *values = (int64_t)count;
    return GPU_OK;
}

gpu_status expect_rows_like(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model,
                            int64_t length)
{
    gpu_tensor wanted = *model;
    wanted.shape[wanted.rank - 1] = length;
    return expect_like(call, tensor, &wanted);
}

/* A number whose low bits are zero if they are in the offset of every row. */
static uint64_t row_offsets(const gpu_tensor *blocks)
{
    uint64_t offsets = blocks->offset;
    for (int axis = 0; axis + 1 < blocks->rank; axis++)
        offsets |= blocks->shape[axis] > 1 ? (uint64_t)blocks->strides[axis] : 0;
    return offsets;
}

gpu_status readable_blocks(op_call *call, const gpu_tensor *blocks, gpu_tensor *readable)
{
    *readable = *blocks;
    if (blocks->strides[blocks->rank - 1] == 1 && row_offsets(blocks) % 2 == 0)
        return GPU_OK;
    *readable = scratch_like(call, GPU_U8, blocks);
    return copy_tensor(call, readable, blocks);
}

void form_add_decoder(tile_form *form, const block_format *format, const gpu_tensor *blocks,
                      int span)
{
    uint64_t offsets = row_offsets(blocks) | (uint64_t)format->bytes;
    form_add_source(form, gguf_runs_text);
    form_add_source(form, gguf_blocks_text);
    form_set(form, format->macro, 1);
    form_set(form, "BLOCK_VALUES", format->values);
    form_set(form, "BLOCK_BYTES", format->bytes);
    form_set(form, "CODE_BITS", format->code_bits);
    form_set(form, "RUNS", format->runs);
    form_set(form, "ALTERNATES", format->alternates);
    form_set(form, "ALIGNMENT", offsets % 16 == 0 ? 16 : offsets % 4 == 0 ? 4 : 2);
    form_set(form, "SPAN", span);
}
