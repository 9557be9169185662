/* The layers of real transforms. */
#ifndef TANDEM_FFT_NATIVE_REAL_H
#define TANDEM_FFT_NATIVE_REAL_H

#include "fft/native/access.h"

/* Doubles the frequencies that stand for a conjugate pair. The index is the frequency times
 * `weight`, plus less than that. */
layer doubling_layer(int axis, int64_t length, int64_t weight);

/* When a real axis is cut, the first pass keeps half of its own factor's frequencies, so the last
 * has some from each half of the spectrum. This takes the upper ones to their opposites. */
layer folding_layer(int axis, int64_t length, int64_t first_factor);

#endif
