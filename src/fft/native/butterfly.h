/* Short DFTs, as straight-line code on a thread's registers. */
#ifndef TANDEM_FFT_NATIVE_BUTTERFLY_H
#define TANDEM_FFT_NATIVE_BUTTERFLY_H

#include "fft/native/writer.h"

#define MAX_RADIX 32

/* Defines fft_dft<radix>(), which transforms an array of that length forward, in natural order. */
void write_butterfly(writer *out, int radix);

/* About how many instructions that takes for each point. */
double butterfly_work(int radix);

int64_t smallest_factor(int64_t number);

/* The largest prime factor; 1 for 1. Past MAX_RADIX it may be a product of such primes. */
int64_t largest_factor(int64_t number);

/* Whether butterflies alone can transform this length. */
static inline bool is_smooth(int64_t length)
{
    return largest_factor(length) <= MAX_RADIX;
}

#endif
