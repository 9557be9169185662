/* Planning, checking and timing the large cases. */
#ifndef TANDEM_BENCH_MEASURE_H
#define TANDEM_BENCH_MEASURE_H

#include "contest.h"

/* The cases of a family share their plans among its tables. */
typedef enum family {
    FAMILY_CONVOLUTION, /* First, since it has the same samples as the first complex cases. */
    FAMILY_COMPLEX,
    FAMILY_REAL,
    FAMILY_RANDOM,
    FAMILY_COUNT
} family;

/* In seconds and bytes; NaN for what was not measured. */
typedef struct measurement {
    double copy, ours, peer;
    plan_facts facts; /* Without an engine if Tandem was not measured. */
    double peer_workspace;
    double taken; /* By the first executions, as the driver counts it. */
} measurement;

typedef enum timing {
    TIMING_FORWARD,
    TIMING_INVERSE,
    TIMING_BOTH,
    TIMING_NATIVE, /* Forward. */
    TIMING_COUNT
} timing;

typedef struct trial {
    bench_case of;
    unsigned wanted; /* A bit for each timing. */
    filter filter;
    lane lanes[LANES];
    measurement results[TIMING_COUNT];
} trial;

/* Plans the first trials on every core, as many as the device has room for, and returns how many.
 * Each must then be measured. */
size_t plan_trials(contest *match, family kind, trial *trials, size_t count);

/* Fills in the results that are wanted, and drops the plans. */
void measure_trial(contest *match, trial *next);

#endif
