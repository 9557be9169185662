/* Problems drawn at random, so that no rule of the planner can fit only the listed ones. */
#include "bench.h"

#include <math.h>

#define LEAST_BYTES MIB
#define MOST_BYTES GIB
#define LEAST_LENGTH 8

/* Uniform within 0 to 1. */
static double draw(uint64_t *position)
{
    return (sample_at((*position)++) + 1) / 2;
}

static double draw_on_log_scale(uint64_t *position, double least, double most)
{
    return least * pow(most / least, draw(position));
}

static bool has_small_factors(int64_t length)
{
    for (int factor = 2; factor <= 7; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

/* The axes share out the logarithm of the points. Rounding down keeps the problem in its size. */
static void draw_lengths(uint64_t *position, double points, bool smooth, test_signal *signal)
{
    double shares[COUNT_OF(signal->lengths)] = {0}, total = 0;
    for (int axis = 0; axis < signal->rank; axis++)
        total += shares[axis] = draw_on_log_scale(position, 1, 4);
    double spare = points / pow(LEAST_LENGTH, signal->rank);
    for (int axis = 0; axis < signal->rank; axis++) {
        int64_t length = (int64_t)(LEAST_LENGTH * pow(spare, shares[axis] / total));
        while (smooth && !has_small_factors(length))
            length--;
        signal->lengths[axis] = length;
    }
}

test_signal random_signal(uint32_t seed, uint32_t index)
{
    uint64_t position = (uint64_t)seed << 32 | (uint64_t)index << 8;
    test_signal signal = {.rank = 1};
    double ranks = draw(&position);
    signal.rank += (ranks >= 1.0 / 3) + (ranks >= 2.0 / 3);
    signal.real = draw(&position) < 0.5;
    signal.f64 = draw(&position) < 0.2;
    /* Codes that can choose their lengths take smooth ones, which any length seldom is. */
    bool smooth = draw(&position) < 0.5;
    double bytes = draw_on_log_scale(&position, LEAST_BYTES, MOST_BYTES);
    double fitting = bytes / (double)(signal_real_size(&signal) * (signal.real ? 1 : 2));
    draw_lengths(&position, draw_on_log_scale(&position, pow(LEAST_LENGTH, signal.rank), fitting),
                 smooth, &signal);
    fill_data(&signal, (size_t)bytes);
    signal.batch = MAX(signal.batch, 1);
    signal.batch += signal_bytes(&signal) < LEAST_BYTES;
    return signal;
}
