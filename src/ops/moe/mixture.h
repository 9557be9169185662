/* One product of a mixture of experts, as its kernels share it. */
#ifndef TANDEM_OPS_MOE_MIXTURE_H
#define TANDEM_OPS_MOE_MIXTURE_H

#include "ops/gguf/blocks.h"

/* The arguments are those of tandem/ops/moe.h. */
typedef struct mixture {
    const gpu_tensor *out, *weights, *input, *pairs, *experts, *routing;
    const block_format *format; /* NULL for dense weights. */
    int64_t depth;
} mixture;

extern const char moe_plan_text[];

/* Checks the indices, and makes the routes of shaders/moe/moe_routes.glsl. `starts`, which may be
 * NULL, gets the place in the list at which each expert starts, and then its length. */
gpu_status find_routes(op_call *call, const mixture *mix, const gpu_tensor *starts,
                       gpu_tensor *routes);

/* Needs OP_RUN(), and a product that has results and a depth. */
gpu_status mix_on_tiles(op_call *call, const mixture *given, const gemm_preference *preference);

#endif
