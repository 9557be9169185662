#include "fft/factors.h"

#include "core/util.h"

int64_t smallest_factor(int64_t number)
{
    for (int64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return factor;
    return number;
}

int64_t largest_factor(int64_t number)
{
    int64_t largest = 1;
    for (int64_t factor = 2; factor <= MAX_PRIME && number > 1; factor++)
        for (; number % factor == 0; number /= factor)
            largest = factor;
    return MAX(largest, number);
}
