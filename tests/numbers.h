/* Numbers of every element type, on the host. */
#ifndef TANDEM_TESTS_NUMBERS_H
#define TANDEM_TESTS_NUMBERS_H

#include "core/tensor.h"
#include "harness.h"

#include <complex.h>

typedef long double complex exact;

/* These take a real type. Writing rounds to nearest, with ties to even. */
long double read_number(gpu_dtype dtype, const void *at);
void write_number(gpu_dtype dtype, void *at, long double value);
/* Within -1 to 1, or anywhere in the range of an integer type. */
void write_random_number(gpu_dtype dtype, void *at);

/* These take any type. */
bool holds_integers(gpu_dtype dtype);
exact rounded_to(gpu_dtype dtype, exact value);

static inline long double power_of(exact value)
{
    return creall(value) * creall(value) + cimagl(value) * cimagl(value);
}

#endif
