#include "filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* exp(i pi n (n + offset) / length). It has the period `length` if `offset` has its parity. */
static double complex chirp(int64_t n, int64_t offset, int64_t length)
{
    return cexp(M_PI * I * ((double)(n * (n + offset) % (2 * length)) / (double)length));
}

/* Multiplies in one axis's factor. Completing the square shows that a chirp's spectrum is its sum
 * times another chirp. */
static void apply_axis(const filter *made, int64_t points, int64_t length, int64_t stride)
{
    /* An offset makes it asymmetric, so that a correlation does not pass for a convolution. */
    int64_t offset = 2 + length % 2;
    double scale = 1 / sqrt((double)length);
    double complex sum = 0;
    for (int64_t n = 0; n < length; n++)
        sum += scale * chirp(n, offset, length);
    for (int64_t i = 0; i < points; i++) {
        int64_t n = i / stride % length;
        made->taps[i] *= (float complex)(scale * chirp(n, offset, length));
        made->spectrum[i] *= (float complex)(sum * conj(chirp(n, -offset, length)));
    }
}

filter filter_make(const test_signal *signal)
{
    int64_t points = (int64_t)signal_points(signal), stride = points;
    size_t size = (size_t)points * sizeof(float complex), repeated = points % 2 ? size : 0;
    filter made = {must_allocate(size), size, must_allocate(size + repeated), size + repeated};
    for (int64_t i = 0; i < points; i++)
        made.taps[i] = made.spectrum[i] = 1;
    for (int axis = 0; axis < signal->rank; axis++) {
        stride /= signal->lengths[axis];
        apply_axis(&made, points, signal->lengths[axis], stride);
    }
    memcpy(made.spectrum + points, made.spectrum, repeated);
    return made;
}

void filter_free(const filter *made)
{
    free(made->taps);
    free(made->spectrum);
}

multiply_sizes multiply_sizes_of(const filter *made, const test_signal *signal)
{
    return (multiply_sizes){(uint32_t)ceil_div(signal_bytes(signal), sizeof(float[4])),
                            (uint32_t)(made->spectrum_bytes / sizeof(float[4])),
                            (float)(1 / (double)signal_points(signal))};
}

double complex filter_output(const filter *made, const test_signal *signal, uint64_t index)
{
    uint64_t points = signal_points(signal);
    double complex sum = 0;
    for (uint64_t tap = 0; tap < points; tap++) {
        uint64_t source = index - index % points, stride = 1;
        for (int axis = signal->rank - 1; axis >= 0; axis--) {
            uint64_t length = (uint64_t)signal->lengths[axis];
            source += (index / stride + length - tap / stride % length) % length * stride;
            stride *= length;
        }
        sum += made->taps[tap] * (sample_at(2 * source) + I * sample_at(2 * source + 1));
    }
    return sum;
}
