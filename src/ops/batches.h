/* Tensors with any batch axes, as a few batches of one axis. */
#ifndef TANDEM_OPS_BATCHES_H
#define TANDEM_OPS_BATCHES_H

#include "ops/engine/call.h"

#define MAX_BATCHED_TENSORS 4

/* An axis that the tensors share. Steps are unsigned, since one past the last element may wrap. */
typedef struct joint_axis {
    int64_t length;
    uint64_t steps[MAX_BATCHED_TENSORS];
} joint_axis;

/* The longest axis comes first and is one batch. Each index of the others is a run of that. */
typedef struct batch_axes {
    joint_axis axes[GPU_MAX_RANK];
    int count;
    int64_t runs;
} batch_axes;

/* From axes that are not empty, with the innermost first. It merges those that continue one another
 * in every tensor. */
batch_axes join_axes(const joint_axis *listed, int count);

/* Where a run starts in one of the tensors, in the unit of the steps. */
uint64_t start_of_run(const batch_axes *joined, int64_t run, int tensor);

typedef gpu_status batch_steps(op_call *call, const gpu_tensor *views, const void *options);

/* For tensors whose first `batch_rank` axes agree; those at the list's end may be NULL. `steps`
 * gets views of them with one axis in place of those, in one run if their strides allow and in none
 * if the first tensor is empty. Its scratch is freed after each run. */
gpu_status for_each_batch(op_call *call, const gpu_tensor *const tensors[MAX_BATCHED_TENSORS],
                          int batch_rank, batch_steps *steps, const void *options);

#endif
