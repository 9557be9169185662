/* Sorting and selecting as steps of other ops, within OP_RUN(). All go along the last axis of views
 * that have been checked, whose strides may be any and whose rank is at least 1. Values have 2, 4
 * or 8 bytes, and indices are i32 or i64. */
#ifndef TANDEM_OPS_SORT_SORTING_H
#define TANDEM_OPS_SORT_SORTING_H

#include "ops/engine/job.h"

/* A stable sort. Either output may be NULL, and they may be shorter than the input, to keep only
 * the start of each row. `key_bits`, unless 0, promises integers in [0, 2^key_bits), for fewer
 * passes. */
gpu_status sort_rows(op_call *call, const gpu_tensor *values, const gpu_tensor *indices,
                     const gpu_tensor *input, bool descending, int key_bits);

#endif
