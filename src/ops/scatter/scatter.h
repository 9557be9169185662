/* Reading and adding through an index, as steps of ops. The views have been checked. */
#ifndef TANDEM_OPS_SCATTER_SCATTER_H
#define TANDEM_OPS_SCATTER_SCATTER_H

#include "ops/moves.h"

/* Each element of `out` from `input`, with its coordinate on `axis` of that replaced by `index`.
 * Both broadcast to `out`, but for that axis. */
gpu_status gather_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                         const gpu_tensor *index, int axis);

/* The reverse, which sums the elements that meet. All three have the same rank, `index` has the
 * shape of `source`, and `out` is no shorter on any other axis. */
typedef struct scatter_job {
    gpu_tensor out, index, source;
    int axis;
    bool adds;         /* To what is in `out`. */
    bool skips_no_row; /* An index of -1 is no fault. */
} scatter_job;

/* Gives the same bits on every run. Needs OP_RUN(). */
gpu_status scatter_sums(op_call *call, scatter_job job);

#endif
