/* One pass of shaders/attention/flash.glsl, which says what its matrices are. */
#ifndef TANDEM_OPS_ATTENTION_FLASH_PASS_H
#define TANDEM_OPS_ATTENTION_FLASH_PASS_H

#include "ops/attention/heads.h"
#include "tiles/engine.h"

#define MAX_FLASH_WIDTH 256
/* Of a row of sums and its log-sum-exp, with room to spare. */
#define MOST_ROW_BYTES (sizeof(double) * MAX_FLASH_WIDTH * 5 / 4)
/* No tile has more rows. The statistics of a backward pass are padded to a multiple. */
#define MAX_FLASH_ROWS 256

typedef struct flash_pass {
    bool is_backward, owns_keys, is_causal;
    double scale;
    /* Of rank 4, with rows of whole chunks. Without slopes own[1] is NULL, and other[1] is applied.
     */
    const gpu_tensor *own[2], *other[2];
    int64_t heads, result_columns;
    const gemm_preference *preference;

    /* What choose_flash_pass() adds. */
    tile_units units;
    flash_shape shape;
    int slice_steps, slices[2], applied_steps, result_frags, piece_frags;
    int panel_chunks, own_slice_start, own_starts[2], weights_start, fold_start, pool_chunks;
    int64_t parts, part_rows; /* Of the other rows. */
} flash_pass;

gpu_status choose_flash_pass(const op_call *call, flash_pass *pass);

/* `result` is [B, heads, parts * own rows, columns]. With `as_sums` it has their type, and padded
 * rows. Forward, `statistics` gets the log-sum-exp of each of its rows, and may be NULL. Backward
 * it is [B, heads, padded Lq, 2]. */
gpu_status launch_flash_pass(op_call *call, const flash_pass *pass, const gpu_tensor *result,
                             bool as_sums, const gpu_tensor *statistics);

#endif
