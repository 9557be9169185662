/* Running a plan on this process's device, between guards, and checking all that it did. */
#ifndef TANDEM_TESTS_MPI_CHECKED_H
#define TANDEM_TESTS_MPI_CHECKED_H

#include "problems.h"

/* All of these are collective. */

fft_mpi_plan *new_plan(MPI_Comm comm, const fft_mpi_params *params);
fft_mpi_plan_info plan_info(const fft_mpi_plan *plan);

void check_direction(MPI_Comm comm, fft_mpi_plan *plan, const fft_mpi_params *params,
                     fft_direction direction);

/* Plans, checks each direction, and returns what the plan said of itself. */
fft_mpi_plan_info check_problem(MPI_Comm comm, const fft_mpi_params *params);

/* A small problem on slabs. The tests that share it share its kernels too. */
fft_mpi_params small_problem(void);

gpu_buffer *new_buffer(size_t size);

#endif
