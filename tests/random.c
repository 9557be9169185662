#include "random.h"

static uint64_t random_state;

void seed_random(uint64_t seed)
{
    random_state = seed * 0x9E3779B97F4A7C15u;
}

/* The high bits of a linear congruential generator with Knuth's constants. */
static uint64_t random_word(void)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return random_state >> 32;
}

uint64_t random_below(uint64_t bound)
{
    uint64_t high = random_word();
    return (high << 32 | random_word()) % bound;
}

double random_signed(void)
{
    return (double)random_below(UINT64_C(1) << 53) * 0x1p-52 - 1;
}

void *fill_random(void *memory, size_t size)
{
    unsigned char *values = memory;
    for (size_t i = 0; i < size; i++)
        values[i] = (unsigned char)random_word();
    return values;
}

void random_order(int count, int *order)
{
    for (int i = 0; i < count; i++) {
        int at = (int)random_below((uint64_t)i + 1);
        order[i] = at < i ? order[at] : i;
        order[at] = i;
    }
}
