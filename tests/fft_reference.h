/* The right results, from FFTW in long double. Arrays are dense and row-major. */
#ifndef TANDEM_TESTS_FFT_REFERENCE_H
#define TANDEM_TESTS_FFT_REFERENCE_H

#include "numbers.h"

/* What fft_params states, worked out here rather than taken from a plan. Of each pair, the first is
 * the signal's and the second the spectrum's. */
typedef struct reference_problem {
    int rank;
    int64_t shapes[2][GPU_MAX_RANK];
    gpu_dtype dtypes[2];
    fft_kind kinds[GPU_MAX_RANK]; /* By axis. */
    unsigned axis_mask;
    int half_axis; /* -1 for none. */
    fft_norm norm;
    bool f64;
} reference_problem;

reference_problem reference_problem_of(const fft_params *params);

/* The length of the DFT that the axis stands for; 1 for a batch axis. */
int64_t reference_period(const reference_problem *problem, int axis);

/* Transforms in place, unscaled, along the axes of the mask. */
void reference_transform(exact *values, int rank, const int64_t *shape, unsigned axis_mask,
                         fft_direction direction);

/* Takes the whole of one side, which it spoils, and returns the whole of the other. */
exact *reference_fft(const reference_problem *problem, fft_direction direction, exact *values);

/* Cuts each axis short, or pads it with zeros. For equal shapes it returns `values` itself. */
exact *reference_resize(exact *values, int rank, const int64_t *from, const int64_t *to);

long double reference_mean_power(const exact *values, size_t count);

/* What fft_convolution_params states. */
typedef struct reference_convolution {
    const fft_convolution_params *params;
    unsigned axis_mask;
    int64_t filter_shape[GPU_MAX_RANK];
    int64_t output_shape[GPU_MAX_RANK];
} reference_convolution;

reference_convolution reference_convolution_of(const fft_convolution_params *params);

/* Spoils `input`. Gives the mean power of the result before the mode cut it short. */
exact *reference_convolve(const reference_convolution *problem, exact *input, const exact *filter,
                          long double *mean_power);

#endif
