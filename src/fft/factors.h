/* The prime factors of lengths. */
#ifndef TANDEM_FFT_FACTORS_H
#define TANDEM_FFT_FACTORS_H

#include <stdint.h>

/* The largest prime that the native engine has a butterfly for. */
#define MAX_PRIME 61

int64_t smallest_factor(int64_t number);

/* The largest prime factor; 1 for 1. Factors past MAX_PRIME are not told apart: it gives their
 * product. */
int64_t largest_factor(int64_t number);

#endif
