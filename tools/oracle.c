#include "oracle.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A root of unity is multiplied up this many times before it is computed afresh. */
#define ROOT_RUN 32

uint64_t signal_points(const test_signal *signal)
{
    uint64_t points = 1;
    for (int axis = 0; axis < signal->rank; axis++)
        points *= (uint64_t)signal->lengths[axis];
    return points;
}

size_t signal_real_size(const test_signal *signal)
{
    return signal->f64 ? sizeof(double) : sizeof(float);
}

static uint64_t row_length(const test_signal *signal)
{
    return (uint64_t)signal->lengths[signal->rank - 1];
}

static uint64_t spectrum_columns(const test_signal *signal)
{
    return signal->real ? row_length(signal) / 2 + 1 : row_length(signal);
}

uint64_t signal_row_pitch(const test_signal *signal)
{
    return signal->real && !signal->padded ? row_length(signal) : 2 * spectrum_columns(signal);
}

size_t signal_bytes(const test_signal *signal)
{
    return (size_t)signal->batch * (signal_points(signal) / row_length(signal)) *
           signal_row_pitch(signal) * signal_real_size(signal);
}

static gpu_dtype signal_type(const test_signal *signal)
{
    static const gpu_dtype types[2][2] = {{GPU_C64, GPU_F32}, {GPU_C128, GPU_F64}};
    return types[signal->f64][signal->real];
}

fft_params signal_params(const test_signal *signal)
{
    fft_params params =
        FFT_PARAMS(.rank = signal->rank + 1, .shape = {signal->batch}, .axis_count = signal->rank,
                   .axes = {1, 2, 3}, .signal = {.dtype = signal_type(signal)});
    memcpy(params.shape + 1, signal->lengths, sizeof signal->lengths);
    return params;
}

void signal_name(const test_signal *signal, char name[SIGNAL_NAME_CAPACITY])
{
    int used = snprintf(name, SIGNAL_NAME_CAPACITY, "%s", gpu_dtype_name(signal_type(signal)));
    for (int axis = 0; axis < signal->rank; axis++)
        used += snprintf(name + used, (size_t)(SIGNAL_NAME_CAPACITY - used), "%c%" PRId64,
                         axis ? 'x' : ' ', signal->lengths[axis]);
}

static uint64_t scramble(uint64_t value)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15u;
    value = (value + 1) * golden_ratio;
    value = (value ^ value >> 31) * golden_ratio;
    return (value ^ value >> 29) * golden_ratio;
}

double sample_at(uint64_t index)
{
    return (double)(int64_t)(scramble(index) >> 40) * 0x1p-23 - 1;
}

void fill_samples(void *values, bool f64, uint64_t first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (f64)
            ((double *)values)[i] = sample_at(first + i);
        else
            ((float *)values)[i] = (float)sample_at(first + i);
    }
}

static double complex root(uint64_t power, uint64_t length)
{
    return cexp(-2 * M_PI * I * ((double)(power % length) / (double)length));
}

static double complex sum_row(const test_signal *signal, uint64_t row, uint64_t from, uint64_t to,
                              uint64_t frequency)
{
    uint64_t length = row_length(signal), first = row * signal_row_pitch(signal);
    double complex sum = 0, step = root(frequency, length), weight = 1;
    for (uint64_t i = from; i < to; i++) {
        weight = (i - from) % ROOT_RUN ? weight * step : root(i * frequency, length);
        sum +=
            weight * (signal->real ? sample_at(first + i)
                                   : sample_at(first + 2 * i) + I * sample_at(first + 2 * i + 1));
    }
    return sum;
}

uint64_t checked_position(size_t turn, uint64_t total)
{
    return turn ? (scramble(~turn) >> 8) % total : total - 1;
}

known_bin compute_bin_share(const test_signal *signal, size_t bin, uint64_t share, uint64_t shares)
{
    uint64_t length = row_length(signal), columns = spectrum_columns(signal);
    uint64_t points = signal_points(signal), rows = points / length;
    uint64_t index = checked_position(bin, (uint64_t)signal->batch * rows * columns);
    uint64_t bin_row = index / columns % rows, first_row = index / columns - bin_row;
    uint64_t from = points * share / shares, to = points * (share + 1) / shares;
    double complex sum = 0;
    for (uint64_t row = from / length; row * length < to; row++) {
        uint64_t start = row * length, position = row, frequency = bin_row;
        double complex term = sum_row(signal, first_row + row, MAX(from, start) - start,
                                      MIN(to - start, length), index % columns);
        for (int axis = signal->rank - 2; axis >= 0; axis--) {
            uint64_t size = (uint64_t)signal->lengths[axis];
            term *= root(position % size * (frequency % size), size);
            position /= size;
            frequency /= size;
        }
        sum += term;
    }
    return (known_bin){index * 2 * signal_real_size(signal), creal(sum), cimag(sum)};
}

void compute_bins(const test_signal *signal, known_bin *bins, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bins[i] = compute_bin_share(signal, i, 0, 1);
}

double bin_error(const test_signal *signal, const known_bin *bin, const void *value)
{
    const double *wide = value;
    const float *narrow = value;
    double distance = signal->f64 ? hypot(wide[0] - bin->real, wide[1] - bin->imag)
                                  : hypot(narrow[0] - bin->real, narrow[1] - bin->imag);
    double variance = (signal->real ? 1.0 : 2.0) / 3;
    return isnan(distance) ? INFINITY : distance / sqrt(variance * (double)signal_points(signal));
}

double error_limit(const test_signal *signal)
{
    return signal->f64 ? 1e-12 : 2e-5;
}
