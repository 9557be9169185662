/* Arrays on the device, each with a copy on the host. Every byte that is not an element is a guard:
 * NaN, so that reading it shows, and compared afterwards, so that writing it does. */
#ifndef TANDEM_TESTS_GUARDED_H
#define TANDEM_TESTS_GUARDED_H

#include "numbers.h"
#include "views.h"

typedef struct guarded {
    gpu_tensor view; /* Of one plane. */
    int planes;      /* 2 if split. An array that is all zero has none, and is left alone. */
    size_t count;
    size_t *bytes; /* Where each element lies, in row-major order. */
    gpu_buffer *buffers[2];
    char *host[2];
} guarded;

/* Allocates nothing. NULL strides are dense. */
guarded guarded_layout(gpu_dtype dtype, bool split, int rank, const int64_t *shape,
                       const int64_t *strides);

/* Puts it `offset` elements past an aligned place, and `twin`, unless NULL, at the same place. */
void guarded_allocate(guarded *array, guarded *twin, size_t offset);

gpu_location guarded_location(const guarded *array);

/* These set every byte on the device: to guards alone, or with random elements, which are returned.
 */
void guarded_clear(const guarded *array);
exact *guarded_fill(const guarded *array);

/* Brings the elements of `changed` and `spoiled`, where not NULL, to the host. Returns whether
 * every other byte of the array's buffers is as it was. */
bool guarded_fetch(const guarded *array, const guarded *changed, const guarded *spoiled);

/* Sums of squares, over as many runs as it takes for their ratios to mean something. */
typedef struct error_sum {
    long double error;
    long double rounding; /* What storing the right values would lose. */
    long double energy;
} error_sum;

/* How many runs a result of so many values needs. */
size_t runs_needed(size_t count);

/* Compares the host's copy. A result's errors scale with the whole transform, so the energy is
 * taken as at least `mean_power` an element. */
void add_errors(error_sum *sum, const guarded *got, const exact *wanted, long double mean_power);

/* Checks the relative L2 error. An output narrower than the arithmetic may add its own rounding. */
void check_errors(const error_sum *sum, double tolerance, bool narrowed, const char *name);

#endif
