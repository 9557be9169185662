/* FFTW-MPI, as the peer of the distributed transforms. */
#ifndef TANDEM_BENCH_MPI_FFTW_H
#define TANDEM_BENCH_MPI_FFTW_H

#include "oracle.h"

/* Collective. The median seconds of a forward transform in place, on one core of each process. */
double time_fftw_mpi(const test_signal *signal, bool transposed, double planning_seconds);

#endif
