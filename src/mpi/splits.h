/* The usual ways of sharing out an array. */
#ifndef TANDEM_MPI_SPLITS_H
#define TANDEM_MPI_SPLITS_H

#include "mpi/problem.h"

/* What fft_mpi_slabs() and fft_mpi_pencils() give one process. */
typedef void splitter(const transform *task, int me, int processes, bool transposed,
                      fft_mpi_box boxes[SIDES]);
splitter split_slabs, split_pencils;

/* The rows of the grid of pencils, which divide `processes`. */
int pencil_rows(const transform *task, int processes);

#endif
