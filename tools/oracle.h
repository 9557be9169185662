/* Pseudo-random signals, and bins of their spectra summed straight from the DFT's definition. */
#ifndef TANDEM_TOOLS_ORACLE_H
#define TANDEM_TOOLS_ORACLE_H

#include "cli.h"

/* A batch of dense transforms, whose real numbers are the samples from 0 on. */
typedef struct test_signal {
    int rank;
    int64_t lengths[3];
    bool f64;
    bool real;
    int64_t batch;
    bool padded; /* Real rows are as long as the spectrum's, and their last samples unused. */
} test_signal;

uint64_t signal_points(const test_signal *signal); /* Of one transform. */
size_t signal_real_size(const test_signal *signal);
size_t signal_bytes(const test_signal *signal);
/* Real numbers from the start of one row to the next. */
uint64_t signal_row_pitch(const test_signal *signal);
fft_params signal_params(const test_signal *signal);

#define SIGNAL_NAME_CAPACITY 80
/* Such as "c64 1080x1920". */
void signal_name(const test_signal *signal, char name[SIGNAL_NAME_CAPACITY]);

/* Uniform within -1 to 1, and exact in either precision. */
double sample_at(uint64_t index);
void fill_samples(void *values, bool f64, uint64_t first, size_t count);

typedef struct known_bin {
    size_t offset; /* Bytes into the dense spectrum. */
    double real, imag;
} known_bin;

/* The first bin is the spectrum's very last; the others are scattered. */
void compute_bins(const test_signal *signal, known_bin *bins, size_t count);

/* One of `shares` parts of the sum for that bin, so that threads can split a long one. */
known_bin compute_bin_share(const test_signal *signal, size_t bin, uint64_t share, uint64_t shares);

/* Which of `total` values is checked at each turn: first the last, then scattered ones. */
uint64_t checked_position(size_t turn, uint64_t total);

/* The distance of `value`, a complex number, from the bin, over the spectrum's RMS. NaN is
 * infinitely far. */
double bin_error(const test_signal *signal, const known_bin *bin, const void *value);

/* The most that a correct transform is off by. */
double error_limit(const test_signal *signal);

#endif
