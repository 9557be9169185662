/* A repeatable sequence, which each test starts afresh. */
#ifndef TANDEM_TESTS_RANDOM_H
#define TANDEM_TESTS_RANDOM_H

#include <stddef.h>
#include <stdint.h>

void seed_random(uint64_t seed);
uint64_t random_below(uint64_t bound);
double random_signed(void);
/* Returns `memory`. */
void *fill_random(void *memory, size_t size);
/* The numbers below `count`, shuffled. */
void random_order(int count, int *order);
#define ONE_IN(chances) (random_below(chances) == 0)
#define ANY_OF(array) ((array)[random_below(sizeof(array) / sizeof *(array))])

#endif
