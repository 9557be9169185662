/* The convolutions' filter, for c64 data: a chirp, whose spectrum has modulus 1 everywhere. Any
 * number of convolutions with it leaves the samples as large and as random as they were. */
#ifndef TANDEM_BENCH_FILTER_H
#define TANDEM_BENCH_FILTER_H

#include "oracle.h"

#include <complex.h>

typedef struct filter {
    float complex *taps;
    size_t taps_bytes;
    /* Held twice if its length is odd, so that it repeats after a whole number of 16-byte words. */
    float complex *spectrum;
    size_t spectrum_bytes;
} filter;

filter filter_make(const test_signal *signal);
void filter_free(const filter *made);

/* For a kernel that multiplies by the spectrum, 16 bytes a thread. */
typedef struct multiply_sizes {
    uint32_t count, period; /* The words of the data, rounded up, and of the spectrum. */
    float scale;
} multiply_sizes;

multiply_sizes multiply_sizes_of(const filter *made, const test_signal *signal);

/* The direct sum for the value at `index` of the samples' convolution. */
double complex filter_output(const filter *made, const test_signal *signal, uint64_t index);

#endif
