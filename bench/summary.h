/* The figures that end a device's report. */
#ifndef TANDEM_BENCH_SUMMARY_H
#define TANDEM_BENCH_SUMMARY_H

#include "oracle.h"
#include "report.h"

typedef enum figure {
    FIGURE_FORWARD,
    FIGURE_PAIR,
    FIGURE_NATIVE,
    FIGURE_PRIMES,
    FIGURE_LENGTHS,
    FIGURE_R2C,
    FIGURE_C2R,
    FIGURE_REAL,
    FIGURE_SHORT_CONVOLUTION,
    FIGURE_LONG_CONVOLUTION,
    FIGURE_RANDOM,
    FIGURE_BESIDE_CUFFT,
    FIGURE_WORKSPACE,
    FIGURE_COLD_PLAN,
    FIGURE_WARM_PLAN,
    FIGURE_COUNT
} figure;

/* The most points of a short convolution. */
#define SHORT_CONVOLUTION 4096

typedef struct tally {
    int cases, left_out;
    double logarithms, worst;
    char worst_case[SIGNAL_NAME_CAPACITY + 16];
} tally;

typedef struct summary {
    tally tallies[FIGURE_COUNT];
} summary;

/* NaN counts as a case that was left out. */
void summary_add(summary *totals, figure which, const char *name, double value);
void summary_report(const summary *totals, report *out);

#endif
