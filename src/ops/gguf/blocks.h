/* The GGUF formats, and tensors of their blocks as kernels read them. */
#ifndef TANDEM_OPS_GGUF_BLOCKS_H
#define TANDEM_OPS_GGUF_BLOCKS_H

#include "ops/matrices.h"
#include "tiles/form.h"

#include <tandem/ops/gguf.h>

#define GGUF_VALUES (TYPE(GPU_F32) | TYPE(GPU_F16) | TYPE(GPU_BF16))
#define RUN_VALUES 16

/* shaders/gguf/gguf_runs.glsl says what runs and pieces are. */
typedef struct block_format {
    const char *name, *macro;
    int values, bytes;
    int code_bits;
    int runs; /* Of a piece. */
    bool alternates;
} block_format;

extern const block_format block_formats[];
extern const char gguf_runs_text[], gguf_vectors_text[];

/* Refuses a number that is no format. */
gpu_status read_format(const op_call *call, gpu_gguf_format number, const block_format **format);

/* That a row of the tensor is whole blocks; and how many values they hold. */
gpu_status expect_blocks(const op_call *call, const gpu_tensor *blocks, const block_format *format,
                         int64_t *values);

/* That `tensor` has the shape of `model`, but for rows of that length. */
gpu_status expect_rows_like(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model,
                            int64_t length);

/* The blocks themselves if the decoder can read them, and otherwise a copy. */
gpu_status readable_blocks(op_call *call, const gpu_tensor *blocks, gpu_tensor *readable);

/* Gives a form the decoder of readable blocks, which reads `span` values at once. */
void form_add_decoder(tile_form *form, const block_format *format, const gpu_tensor *blocks,
                      int span);

/* Needs OP_RUN(). */
gpu_status dequantize_blocks(op_call *call, const gpu_tensor *out, const gpu_tensor *blocks,
                             const block_format *format);

#endif
