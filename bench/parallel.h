/* Host work on every core. Nothing is timed while it runs. */
#ifndef TANDEM_BENCH_PARALLEL_H
#define TANDEM_BENCH_PARALLEL_H

#include <stddef.h>

#define MAX_THREADS 64

/* Zero, as at the start, means one for each core. */
void set_thread_count(size_t count);

/* Calls `job` with each index below `count`, and returns when all are done. */
void run_in_parallel(void (*job)(void *context, size_t index), void *context, size_t count);

#endif
