/* What a job needs for pivot_of(), which keeps a variance accurate however large the mean. */
#ifndef TANDEM_OPS_MOMENTS_H
#define TANDEM_OPS_MOMENTS_H

#include "ops/moves.h"

typedef struct row_ends {
    gpu_tensor first, last;
    bool exist;
} row_ends;

static inline row_ends ends_of_rows(const gpu_tensor *input, unsigned folded)
{
    row_ends ends = {*input, *input, tensor_count(input) > 0};
    for (int axis = 0; ends.exist && axis < input->rank; axis++) {
        if (folded >> axis & 1) {
            ends.first = view_slice(&ends.first, axis, 0, 1, 1);
            ends.last = view_slice(&ends.last, axis, input->shape[axis] - 1, 1, 1);
        }
    }
    return ends;
}

/* As the operands `first_x` and `last_x`. */
static inline void job_add_ends(op_job *job, const row_ends *ends)
{
    job_add(job, (job_operand)ROW_IN(first_x, ends->exist ? &ends->first : NULL));
    job_add(job, (job_operand)ROW_IN(last_x, ends->exist ? &ends->last : NULL));
}

#endif
