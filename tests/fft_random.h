/* Random FFT problems, from the test's own sequence of numbers. */
#ifndef TANDEM_TESTS_FFT_RANDOM_H
#define TANDEM_TESTS_FFT_RANDOM_H

#include "fft_check.h"

/* Up to `most`, and as likely to be awkward in each of the ways that engines know as to be plain.
 */
int64_t random_fft_length(int64_t most);

/* A small problem that a vendor's engine takes: any axes, strides, extents and planes. */
fft_params random_layout_problem(void);

/* Anything that fft_params can state but functions, of up to about `most` elements. Its workspace
 * limit may be too small. */
fft_params random_fft_problem(int64_t most);

#endif
