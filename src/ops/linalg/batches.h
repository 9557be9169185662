/* Tensors with any batch axes, as a few batches of one axis. */
#ifndef TANDEM_OPS_LINALG_BATCHES_H
#define TANDEM_OPS_LINALG_BATCHES_H

#include "ops/engine/call.h"

#define MAX_BATCHED_TENSORS 4

typedef gpu_status batch_steps(op_call *call, const gpu_tensor *views, const void *options);

/* For tensors whose first `batch_rank` axes agree; those at the list's end may be NULL. `steps`
 * gets views of them with one axis in place of those, in one run if their strides allow and in none
 * if the first tensor is empty. Its scratch is freed after each run. */
gpu_status for_each_batch(op_call *call, const gpu_tensor *const tensors[MAX_BATCHED_TENSORS],
                          int batch_rank, batch_steps *steps, const void *options);

#endif
