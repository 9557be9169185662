#include "summary.h"

#include <math.h>

static const struct {
    const char *name;
    bool is_cost; /* So that the highest is the worst. */
} figures[FIGURE_COUNT] = {
    [FIGURE_FORWARD] = {"forward"},
    [FIGURE_PAIR] = {"forward and inverse"},
    [FIGURE_NATIVE] = {"native forward"},
    [FIGURE_PRIMES] = {"primes"},
    [FIGURE_LENGTHS] = {"lengths, in copies", true},
    [FIGURE_R2C] = {"R2C"},
    [FIGURE_C2R] = {"C2R"},
    [FIGURE_REAL] = {"R2C and C2R"},
    [FIGURE_SHORT_CONVOLUTION] = {"convolution to " GPU_TEXT(SHORT_CONVOLUTION)},
    [FIGURE_LONG_CONVOLUTION] = {"convolution past " GPU_TEXT(SHORT_CONVOLUTION)},
    [FIGURE_RANDOM] = {"random problems"},
    [FIGURE_BESIDE_CUFFT] = {"forward, beside cuFFT"},
    [FIGURE_WORKSPACE] = {"workspace", true},
    [FIGURE_COLD_PLAN] = {"cold plan, in ms", true},
    [FIGURE_WARM_PLAN] = {"warm plan, in ms", true},
};

void summary_add(summary *totals, figure which, const char *name, double value)
{
    tally *sum = &totals->tallies[which];
    if (isnan(value)) {
        sum->left_out++;
        return;
    }
    if (!sum->cases || (figures[which].is_cost ? value > sum->worst : value < sum->worst)) {
        sum->worst = value;
        snprintf(sum->worst_case, sizeof sum->worst_case, "%s", name);
    }
    sum->cases++;
    sum->logarithms += log(value);
}

void summary_report(const summary *totals, report *out)
{
    static const column columns[] = {
        {"mean", "geometric mean", 3}, {"worst", "    worst", 3},           {"cases", "cases", 0},
        {"left_out", "left out", 0},   {"worst_case", "worst case", LABEL}, {0}};
    bool started = false;
    for (int i = 0; i < FIGURE_COUNT; i++) {
        const tally *sum = &totals->tallies[i];
        if (!sum->cases)
            continue;
        if (!started)
            report_section(out, "summary",
                           "Summary: speed-ups unless marked; workspace over the larger of the "
                           "data and the peer's",
                           columns);
        started = true;
        /* Many workspaces are zero, so their mean would say nothing. */
        double mean = i == FIGURE_WORKSPACE ? NAN : exp(sum->logarithms / sum->cases);
        report_row(out, figures[i].name, (double[]){mean, sum->worst, sum->cases, sum->left_out},
                   sum->worst_case);
    }
}
