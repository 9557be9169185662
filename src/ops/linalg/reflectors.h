/* Making and applying Householder reflectors, on batches [B, rows, columns] that are not empty.
 * Every step multiplies from the left, and needs OP_RUN(). */
#ifndef TANDEM_OPS_LINALG_REFLECTORS_H
#define TANDEM_OPS_LINALG_REFLECTORS_H

#include "ops/engine/job.h"

#define BLOCK_REFLECTORS 32

enum {
    MATRIX_AXIS,
    DOWN_AXIS,
    ACROSS_AXIS
};

extern const char reflectors_text[];

typedef struct reflectors {
    gpu_tensor vectors; /* [B, M, K], below the diagonal. */
    gpu_tensor tau;     /* [B, K] */
    bool ascends;       /* The first is applied first. */
    bool conjugates_vectors, conjugates_tau;
} reflectors;

static inline int64_t reflector_count(const reflectors *given)
{
    return given->tau.shape[1];
}

static inline const char *complex_define(const gpu_tensor *values)
{
    return dtype_is_complex(values->dtype) ? "IS_COMPLEX=1" : "IS_COMPLEX=0";
}

static inline gpu_tensor rows_from(const gpu_tensor *matrices, int64_t first)
{
    return view_slice(matrices, DOWN_AXIS, first, matrices->shape[DOWN_AXIS] - first, 1);
}

static inline gpu_tensor some_columns(const gpu_tensor *matrices, int64_t first, int64_t count)
{
    return view_slice(matrices, ACROSS_AXIS, first, count, 1);
}

static inline gpu_tensor columns_from(const gpu_tensor *matrices, int64_t first)
{
    return some_columns(matrices, first, matrices->shape[ACROSS_AXIS] - first);
}

static inline gpu_tensor transposes(const gpu_tensor *matrices)
{
    return view_move(matrices, DOWN_AXIS, ACROSS_AXIS);
}

static inline bool lies_by_rows(const gpu_tensor *matrices)
{
    return magnitude(matrices->strides[ACROSS_AXIS]) < magnitude(matrices->strides[DOWN_AXIS]);
}

/* Held: columns stay in registers, and a step is one launch. `result` may be `source`. */

/* How many columns of this length and type one group holds; 0 if they are too long. */
int64_t held_columns(const op_call *call, const gpu_tensor *matrices);
/* Takes no more columns than that. */
gpu_status factor_held(op_call *call, const gpu_tensor *result, const gpu_tensor *tau,
                       const gpu_tensor *source);
/* A NULL source is the identity. */
gpu_status reflect_held(op_call *call, const gpu_tensor *result, const gpu_tensor *source,
                        const reflectors *given);

/* Streamed: columns of any length pass through memory for each reflector, in place. */

/* Takes more rows than columns. */
gpu_status factor_streamed(op_call *call, const gpu_tensor *panel, const gpu_tensor *tau);
gpu_status reflect_streamed(op_call *call, const gpu_tensor *matrices, const reflectors *given);

/* By blocks: three matrix products for each BLOCK_REFLECTORS, in place. */

/* The matrices themselves if reflect_by_blocks() takes their layout, and otherwise `spare`, which
 * is then scratch of their shape. */
const gpu_tensor *place_for_blocks(op_call *call, const gpu_tensor *matrices, gpu_tensor *spare);
gpu_status reflect_by_blocks(op_call *call, const gpu_tensor *matrices, const reflectors *given);

#endif
