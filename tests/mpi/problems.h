/* Problems with the boxes of every process, and their right results from FFTW in long double. */
#ifndef TANDEM_TESTS_MPI_PROBLEMS_H
#define TANDEM_TESTS_MPI_PROBLEMS_H

#include "suite.h"

#include <complex.h>

typedef long double complex exact;

typedef enum split {
    SLABS,
    SLABS_TRANSPOSED, /* For the spectrum alone, as is the next but one. */
    PENCILS,
    PENCILS_TRANSPOSED,
    BRICKS,    /* An even grid over all axes. */
    IRREGULAR, /* Cut at random, with some boxes empty, and each in an order of its own. */
    ON_FIRST,  /* One process has everything. */
    ON_LAST,
    SPLITS
} split;

/* Copies `common` for each of `count` processes, with its boxes. To be freed. */
fft_mpi_params *split_among(const fft_mpi_params *common, split signal, split spectrum, int count);

/* Of random type, shape and splits. Each process has its own choice of padding and overwriting. */
fft_mpi_params *random_problem(int count, int64_t longest_axis);

bool signal_is_real(const fft_mpi_params *params);
bool is_double(const fft_mpi_params *params);

/* A process's array of one side, worked out from what the header promises. */
typedef struct local_array {
    gpu_tensor tensor;
    int64_t start[FFT_MPI_MAX_RANK], whole[FFT_MPI_MAX_RANK];
    size_t count, whole_count, bytes;
} local_array;

local_array local_array_of(const fft_mpi_params *params, bool spectrum);

/* The whole input, which any side holds exactly, and the whole output. An inverse gets a spectrum
 * that is not Hermitian. */
typedef struct answer {
    exact *input, *output;
    long double mean_power; /* Of the output. */
} answer;

answer answer_of(const fft_mpi_params *params, fft_direction direction);
void answer_free(answer *known);

/* Of dense row-major values, scaled by `norm`. A real signal is held as complex. To be freed. */
exact *fftw_transform(const exact *values, int rank, const int64_t *signal_shape, unsigned axes,
                      bool real, fft_direction direction, fft_norm norm);

/* Of the element that is at `index` in row-major order. */
size_t element_offset(const gpu_tensor *tensor, size_t index);
exact load_value(const void *from, gpu_dtype dtype);
void store_value(void *to, gpu_dtype dtype, exact value);

void scatter(const local_array *array, const exact *whole, void *memory);
/* The sum of the squared errors of a process's array. */
long double squared_error(const local_array *array, const exact *whole, const void *memory);

#endif
