/* The device's side of a schedule's steps: compiling and queueing them. */
#ifndef TANDEM_MPI_KERNELS_H
#define TANDEM_MPI_KERNELS_H

#include "mpi/schedule.h"

/* Steps of one shape and layout share a plan. */
typedef struct local_plans {
    bytes list;
    size_t scratch_bytes, table_bytes;
} local_plans;

/* Gives each transform a plan, within `scratch_limit` if it can be, and compiles the copies. */
gpu_status compile_schedule(gpu_device *device, const problem *stated, fft_direction direction,
                            size_t scratch_limit, schedule *list, local_plans *plans);
void local_plans_free(local_plans *plans);

gpu_status queue_step(gpu_stream *stream, const step *one, fft_direction direction,
                      const gpu_location memories[MEMORIES]);

#endif
