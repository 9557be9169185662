/* Checking a plan against FFTW in long double. */
#ifndef TANDEM_TESTS_FFT_CHECK_H
#define TANDEM_TESTS_FFT_CHECK_H

#include "views.h"

#include <complex.h>

typedef long double complex exact;

/* Transforms a dense row-major array in place, unscaled, along the axes of the mask. */
void reference_transform(exact *values, int rank, const int64_t *shape, unsigned axis_mask,
                         fft_direction direction);

/* Runs each planned direction on random data, `offset` elements into buffers with margins. Fails
 * unless the result is NumPy's and every other byte is as it was. */
void check_fft(const fft_params *params, size_t offset);

#endif
