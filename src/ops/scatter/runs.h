/* Reducing the rows of a tensor that share a key, in a fixed order. All of it needs OP_RUN(). */
#ifndef TANDEM_OPS_SCATTER_RUNS_H
#define TANDEM_OPS_SCATTER_RUNS_H

#include "ops/moves.h"

#define NO_ROW (-1)

/* Has FIND_FIRST(), a binary search. */
extern const char runs_text[];

/* A list of rows in which those of one key, a run, are neighbours. Its tensors are vectors. */
typedef struct run_list {
    gpu_tensor keys;   /* Of each place in the list. */
    gpu_tensor starts; /* The first place of each run, and then the end of the last. */
    gpu_tensor rows;   /* Of each place; if it has no type, the place itself. */
    int64_t skipped;   /* A row that counts for nothing, or NO_ROW. */
} run_list;

/* The runs of a vector of keys below `count`. Reports a key that is out of range or decreases. */
gpu_status find_runs(op_call *call, run_list *runs, const gpu_tensor *keys, int64_t count);

/* The same for keys of any order and shape. Those equal to `ignored`, unless that is NO_ROW, join
 * no run. */
gpu_status sort_into_runs(op_call *call, run_list *runs, const gpu_tensor *keys, int64_t count,
                          int64_t ignored);

typedef enum run_fold {
    FOLD_SUM,
    FOLD_MEAN,
    FOLD_MAX,
    FOLD_MIN,
    FOLD_PROD,
    FOLD_NONZERO_PROD,
} run_fold;

/* The first axis of each tensor counts its rows. A run of no rows gives 0, or 1 for a product. */
typedef struct run_reduction {
    run_fold fold;
    const gpu_tensor *out;     /* May be NULL if there are notes. */
    const gpu_tensor *source;  /* NULL for rows of ones. */
    const gpu_tensor *factors; /* If given, a vector that scales the rows of the source. */
    /* If given, dense or a matrix, and like `out`: the row of the first extreme, or else NO_ROW; of
     * FOLD_NONZERO_PROD, the number of zeros. */
    const gpu_tensor *notes;
    bool adds; /* To what is in `out`, which is then a matrix. */
} run_reduction;

gpu_status reduce_runs(op_call *call, const run_list *runs, run_reduction reduction);

/* The narrowest type of index that holds `largest`. */
static inline gpu_dtype index_dtype(int64_t largest)
{
    return largest > INT32_MAX ? GPU_I64 : GPU_I32;
}

#endif
