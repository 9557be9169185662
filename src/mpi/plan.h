#ifndef TANDEM_MPI_PLAN_H
#define TANDEM_MPI_PLAN_H

#include "mpi/kernels.h"
#include "mpi/pipeline.h"

struct fft_mpi_plan {
    team all;
    problem stated; /* Without its holdings, once planned. */
    int exchanges;  /* With none, there is no pipeline, and one step at most. */
    int chunks;
    size_t buffer_bytes[SIDES];
    schedule schedules[2]; /* Forward and inverse. */
    footprint needs;
    local_plans transforms;
    pipeline pipe;
    bool broken; /* MPI failed, and may still hold messages and buffers. */
};

#define SCHEDULE_OF(plan, direction) (&(plan)->schedules[(direction) == FFT_INVERSE])

#endif
