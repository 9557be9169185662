/* The parameters and variants of the kernels in shaders/gemm. */
#ifndef TANDEM_GEMM_KERNELS_H
#define TANDEM_GEMM_KERNELS_H

#include "gemm/problem.h"
#include "tiles/form.h"

/* The places in `numbers`, after the three steps of each of A, B, C and D. */
enum {
    BIAS_STEP = 3 * OF_BIAS,
    SIZE_M,
    SIZE_N,
    SIZE_K,
    FLAGS,
    FIRST_TILE,
    NUMBER_COUNT
};

/* One problem of a grouped launch. */
typedef struct gemm_entry {
    uint64_t places[GEMM_PLACES];
    int64_t numbers[NUMBER_COUNT];
} gemm_entry;

void gemm_fill_numbers(const gemm_problem *problem, int64_t numbers[NUMBER_COUNT]);

uint64_t gemm_tile_count(const gemm_problem *problem, const gemm_choice *choice);

/* Gives a form whose `stored` is set the text and the settings of shaders/tiles/sweep.glsl. */
void gemm_add_sweep(tile_form *form, const gemm_choice *choice);

/* Launches the tiles of all `count` entries of a table. `model` has their type and scalars. */
gpu_status gemm_launch_groups(op_call *call, const gemm_problem *model, const gemm_choice *choice,
                              gpu_buffer *table, size_t count, uint64_t tiles);

#endif
