/* Scatters that add integers, whose sum does not depend on their order. Each takes a job that is not
 * empty, and whose `out` has the shape of `source` but for the axis. */
#ifndef TANDEM_OPS_SCATTER_FIXED_SUMS_H
#define TANDEM_OPS_SCATTER_FIXED_SUMS_H

#include "ops/scatter/scatter.h"

/* For an integer job that adds. */
gpu_status scatter_integers(op_call *call, const scatter_job *job);

/* Whether its floats can be summed in fixed point, and that. */
bool fits_fixed_point(const scatter_job *job);
gpu_status scatter_in_fixed_point(op_call *call, const scatter_job *job);

/* A POSITION: the offset in `target`, a tensor like `out`, that an index of 0 would lead to. */
gpu_tensor view_line_offsets(const scatter_job *job, const gpu_tensor *target);

/* What the kernels of a job need for IS_IN_RANGE() and CHECK_INDEX() in fixed_sums_text. */
#define RANGE_SCALARS(job)                                                                         \
    INDEX_SCALAR(limit, (job)->out.shape[(job)->axis]), INDEX_SCALAR(lowest, -(job)->skips_no_row)
extern const char fixed_sums_text[];

#endif
