/* What the choice of a provider and the choice of tiles share. */
#ifndef TANDEM_GEMM_CHOICE_H
#define TANDEM_GEMM_CHOICE_H

#include "gemm/problem.h"

/* With so many lines in the other operand, one that is decoded or read by value is worth repacking.
 */
#define REPACKING_LINES 256

/* Adds room for batches of lines to the workspace, and gives where it starts. */
uint64_t take_workspace(gemm_choice *choice, int64_t batches, int64_t lines, int64_t pitch);

/* GPU_ERR_SCRATCH_LIMIT, or GPU_ERR_INVALID if the size has overflowed. */
gpu_status refuse_workspace(uint64_t needed, size_t most);

/* The bytes of a row of plain sums. */
int64_t sums_pitch(const gemm_problem *problem);

bool has_aligned_runs(const gemm_problem *problem);

/* gemm_choose() among Tandem's own providers. */
gpu_status choose_tiles(const gpu_device *device, const gemm_problem *problem,
                        const gemm_preference *preference, gemm_choice *choice);

#endif
