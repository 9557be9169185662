/* A distributed transform as the caller states it, checked. Nothing here calls MPI. */
#ifndef TANDEM_MPI_PROBLEM_H
#define TANDEM_MPI_PROBLEM_H

#include "core/error.h"
#include "mpi/box.h"

#include <tandem/mpi.h>

typedef enum side {
    SIGNAL,
    SPECTRUM,
    SIDES
} side;

/* What every process states alike. It has no padding, so it is sent and compared as bytes. */
typedef struct transform {
    box whole[SIDES];
    int64_t rank;
    gpu_dtype dtypes[SIDES];
    fft_norm norm;
    unsigned directions; /* fft_direction bits. */
} transform;

/* What every process learns of each. */
typedef struct holding {
    box boxes[SIDES];
    uint64_t workspace_limit; /* With its default filled in. */
} holding;

typedef struct problem {
    transform task;
    fft_mpi_params params; /* This process's. */
    holding mine;
    int orders[SIDES][AXES];
    bool padded;
    int me, processes;
    holding *holdings;
} problem;

static inline bool is_real(const transform *task)
{
    return task->dtypes[SIGNAL] != task->dtypes[SPECTRUM];
}

static inline uint64_t box_bytes(const box *area, gpu_dtype dtype)
{
    return (uint64_t)box_volume(area) * gpu_dtype_size(dtype);
}

/* Twice a process's share of the data, which is the larger of its boxes. */
uint64_t default_workspace_limit(const transform *task, const holding *held);

/* Reads `rank`, `shape`, `dtype`, `norm` and `only`. */
gpu_status read_transform(const fft_mpi_params *params, transform *task);

/* Fills in all but `me`, `processes` and `holdings`. */
gpu_status read_problem(const fft_mpi_params *params, problem *out);

gpu_status check_same_transform(const transform *mine, const transform *of_rank_0);

/* The first checks this process's boxes. The second relies on its having passed on all. */
gpu_status check_no_overlap(const problem *stated);
gpu_status check_no_holes(const problem *stated);

#endif
