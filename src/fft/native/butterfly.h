/* Short DFTs, as straight-line code on a thread's registers. */
#ifndef TANDEM_FFT_NATIVE_BUTTERFLY_H
#define TANDEM_FFT_NATIVE_BUTTERFLY_H

#include "fft/factors.h"
#include "fft/native/writer.h"

/* The largest radix that is chosen, where a larger prime does not force one. */
#define MAX_RADIX 32

/* Defines fft_dft<radix>(), which transforms an array of that length forward, in natural order. */
void write_butterfly(writer *out, int radix);

/* About how many instructions that takes for each point. */
double butterfly_work(int radix);

/* Whether short butterflies alone can transform this length. */
static inline bool is_smooth(int64_t length)
{
    return largest_factor(length) <= MAX_RADIX;
}

/* `value` times exp(-2 pi i power / order). Multiples of an eighth of a turn cost less. */
const char *times_root(writer *out, const char *value, int power, int order);

#endif
