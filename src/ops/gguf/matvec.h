/* Rows of blocks times vectors, on their own or for a mixture of experts. */
#ifndef TANDEM_OPS_GGUF_MATVEC_H
#define TANDEM_OPS_GGUF_MATVEC_H

#include "ops/gguf/blocks.h"

/* Values, or the bytes of Q8_1 blocks. */
#define VECTOR_TYPES (GGUF_VALUES | TYPE(GPU_U8))

/* That a row of `input` holds as many values as one of `weights`, and that the kernels can count
 * those and the rows of `weights`. `format` is NULL if they are no blocks. */
gpu_status expect_factors(const op_call *call, const gpu_tensor *weights, const gpu_tensor *input,
                          const block_format *format, int64_t *depth);

typedef struct block_product {
    const block_format *format;
    int64_t depth;
    const gpu_tensor *out, *input; /* Matrices, of a row for each vector. */
    const gpu_tensor *weights;     /* A matrix, or with `routes` one for each expert. */
    const gpu_tensor *routes;      /* As shaders/moe/moe_routes.glsl reads them, or NULL. */
} block_product;

/* Needs OP_RUN(), and an `out` that is not empty. */
gpu_status multiply_blocks(op_call *call, const block_product *product);

#endif
