/* The constants that a plan's kernels look up, worked out on the host. */
#ifndef TANDEM_FFT_NATIVE_TABLES_H
#define TANDEM_FFT_NATIVE_TABLES_H

#include "fft/native/writer.h"

/* Starts as all zero. Each table is kept once, however many kernels use it. */
typedef struct table_store {
    bytes contents;
    bytes entries;
} table_store;

void tables_free(table_store *tables);

typedef struct complex_value {
    double real, imag;
} complex_value;

/* exp(-2 pi i power / order), correctly rounded where long double is wider than double. */
complex_value unit_root(int64_t order, int64_t power);

/* A table of the roots of that order, to the power (row + 1) * step * column. Returns the index of
 * its first entry. */
int64_t root_table(writer *out, int64_t order, int step, int rows, int64_t columns);

/* An expression for the entry of a root table. */
const char *table_entry(writer *out, int64_t table, const char *index);

/* The same for a line that the setup computes, at that offset of PLACE_COMPUTED. */
const char *computed_entry(writer *out, size_t offset, const char *index);

/* An expression for the root of that order, to a `power` that is below `count`. */
const char *root_of_unity(writer *out, int64_t order, int64_t count, const char *power);

/* Fills the `count` entries of a table of integers. */
typedef void (*integer_filler)(int32_t *entries, int64_t count);

/* An expression for an entry of such a table. */
const char *integer_entry(writer *out, integer_filler fill, int64_t count, const char *index);

#endif
