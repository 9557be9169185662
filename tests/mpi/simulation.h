/* Plans and runs for any number of processes within one, with FFTW for the device. */
#ifndef TANDEM_TESTS_MPI_SIMULATION_H
#define TANDEM_TESTS_MPI_SIMULATION_H

#include "mpi/budget.h"
#include "problems.h"

typedef struct job {
    int count;
    holding *holdings;
    problem *problems;
    route way;
} job;

job job_of(const fft_mpi_params *each, int count);
void job_free(job *planned);

/* Over both directions, through pinned memory. */
footprint footprint_of(const job *planned, int process, int chunks);

/* The fewest that suit every `stride`th process. */
int chunks_of(const job *planned, int stride);

/* Fails on a wrong result, an access out of bounds, a race between the lanes, or a deadlock. */
void simulate(const job *planned, fft_direction direction, int chunks);

#endif
