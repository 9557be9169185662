/* The tables of large cases, beside the backend's library and in units of a device copy. */
#include "measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct table {
    bench_part part;
    const char *key, *title;
    family kind;
    timing timed;
    figure sums_up_in;
} table;

static const table tables[] = {
    {PART_SUITE, "suite", "Forward", FAMILY_COMPLEX, TIMING_FORWARD, FIGURE_FORWARD},
    {PART_PAIR, "pair", "Forward and scaled inverse", FAMILY_COMPLEX, TIMING_BOTH, FIGURE_PAIR},
    {PART_NATIVE, "native", "Forward on the native engine", FAMILY_COMPLEX, TIMING_NATIVE,
     FIGURE_NATIVE},
    {PART_PRIMES, "primes", "Prime lengths, forward", FAMILY_COMPLEX, TIMING_FORWARD,
     FIGURE_PRIMES},
    {PART_LENGTHS, "lengths", "Short powers of two, forward", FAMILY_COMPLEX, TIMING_FORWARD,
     FIGURE_LENGTHS},
    {PART_CONVOLUTION, "convolution", "Circular convolution with a prepared filter",
     FAMILY_CONVOLUTION, TIMING_BOTH, FIGURE_SHORT_CONVOLUTION},
    {PART_R2C, "r2c", "Real to complex, unscaled", FAMILY_REAL, TIMING_FORWARD, FIGURE_R2C},
    {PART_C2R, "c2r", "Complex to real, unscaled", FAMILY_REAL, TIMING_INVERSE, FIGURE_C2R},
    {PART_RANDOM, "random", "Random problems, forward and scaled inverse", FAMILY_RANDOM,
     TIMING_BOTH, FIGURE_RANDOM},
};

enum {
    DATA,
    COPY,
    OUR_TIME,
    PEER_TIME,
    OUR_COPIES,
    PEER_COPIES,
    SPEEDUP,
    TABLES,
    WORKSPACE,
    PEER_WORKSPACE,
    TAKEN,
    STAGING,
    PASSES,
    NUMBERS
};

static const column columns[] = {
    [DATA] = {"data_mib", "data", 1},
    [COPY] = {"copy_ms", "copy ms", 3},
    [OUR_TIME] = {"tandem_ms", "Tandem ms", 3},
    [PEER_TIME] = {"direct_ms", "direct ms", 3},
    [OUR_COPIES] = {"tandem_copies", "Tandem/copy", 2},
    [PEER_COPIES] = {"direct_copies", "direct/copy", 2},
    [SPEEDUP] = {"speedup", "speed-up", 3},
    [TABLES] = {"table_mib", "tables", 1},
    [WORKSPACE] = {"workspace_mib", "workspace", 1},
    [PEER_WORKSPACE] = {"direct_workspace_mib", "direct's", 1},
    [TAKEN] = {"taken_mib", "taken", 1},
    [STAGING] = {"staging_copies", "staged", 0},
    [PASSES] = PLAN_COLUMNS,
    {0},
};

static void fill_row(const trial *done, timing which, double row[NUMBERS])
{
    const measurement *result = &done->results[which];
    const fft_cost *cost = &result->facts.cost;
    bool planned = cost->engine[0];
    row[DATA] = (double)signal_bytes(&done->of.signal) / MIB;
    row[COPY] = result->copy * 1e3;
    row[OUR_TIME] = result->ours * 1e3;
    row[PEER_TIME] = result->peer * 1e3;
    row[OUR_COPIES] = result->ours / result->copy;
    row[PEER_COPIES] = result->peer / result->copy;
    row[SPEEDUP] = result->peer / result->ours;
    row[TABLES] = planned ? (double)result->facts.table_bytes / MIB : NAN;
    row[WORKSPACE] = planned ? (double)cost->workspace_bytes / MIB : NAN;
    row[PEER_WORKSPACE] = result->peer_workspace / MIB;
    row[TAKEN] = result->taken / MIB;
    row[STAGING] = planned ? (double)cost->staging_copies : NAN;
    row[PASSES] = planned ? (double)cost->passes : NAN;
}

static void add_to_summary(summary *totals, const table *sheet, const test_signal *signal,
                           const char *name, const double row[NUMBERS])
{
    char place[sizeof totals->tallies[0].worst_case];
    snprintf(place, sizeof place, "%s (%s)", name, sheet->key);
    figure which = sheet->sums_up_in;
    if (sheet->kind == FAMILY_CONVOLUTION && signal_points(signal) > SHORT_CONVOLUTION)
        which = FIGURE_LONG_CONVOLUTION;
    summary_add(totals, which, name, row[which == FIGURE_LENGTHS ? OUR_COPIES : SPEEDUP]);
    if (sheet->kind == FAMILY_REAL)
        summary_add(totals, FIGURE_REAL, place, row[SPEEDUP]);
    /* The forced engine is not what a user gets. Without a peer, the data is the measure. */
    if (sheet->timed != TIMING_NATIVE)
        summary_add(totals, FIGURE_WORKSPACE, place,
                    row[WORKSPACE] / fmax((double)signal_bytes(signal) / MIB, row[PEER_WORKSPACE]));
}

static void start_table(const contest *match, const table *sheet)
{
    char title[160];
    snprintf(title, sizeof title, "%s, in place, beside %s called directly (memory in MiB)",
             sheet->title, match->peer.ops ? match->peer.ops->name : "nothing");
    report_section(match->run->out, sheet->key, title, columns);
}

static void add_row(const contest *match, const table *sheet, const trial *done)
{
    if (!(done->of.parts & sheet->part))
        return;
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(&done->of.signal, name);
    double row[NUMBERS];
    fill_row(done, sheet->timed, row);
    report_row(match->run->out, name, row, done->results[sheet->timed].facts.cost.engine);
    add_to_summary(&match->run->totals, sheet, &done->of.signal, name, row);
}

/* The means are over the rows that have both times, so that they can be compared. */
static void end_table(const contest *match, const table *sheet, const trial *trials, size_t count)
{
    double logarithms[NUMBERS] = {0}, row[NUMBERS], rows = 0;
    for (const trial *done = trials; done < trials + count; done++) {
        fill_row(done, sheet->timed, row);
        if (!(done->of.parts & sheet->part) || isnan(row[match->peer.ops ? SPEEDUP : OUR_TIME]))
            continue;
        for (int i = OUR_COPIES; i <= SPEEDUP; i++)
            logarithms[i] += log(row[i]);
        rows++;
    }
    for (int i = 0; i < NUMBERS; i++)
        row[i] = rows > 0 && i >= OUR_COPIES && i <= SPEEDUP ? exp(logarithms[i] / rows) : NAN;
    report_row(match->run->out, "geometric mean", row, NULL);
}

/* Measures every trial, with the first table's rows shown as they come. */
static void measure_all(contest *match, const table *first, trial *trials, size_t count)
{
    for (size_t i = 0, planned = 0; i < count; i++) {
        char name[SIGNAL_NAME_CAPACITY], step[64];
        signal_name(&trials[i].of.signal, name);
        snprintf(step, sizeof step, "%s, case %zu of %zu", first->key, i + 1, count);
        show_progress(step, name);
        if (i == planned)
            planned += plan_trials(match, first->kind, trials + i, count - i);
        measure_trial(match, &trials[i]);
        add_row(match, first, &trials[i]);
    }
}

/* CUDA comes first among a card's backends, and both have the same cases. */
static void set_beside_cufft(bench *run, const trial *trials, size_t count)
{
    bool is_cuda = strcmp(info_of(run->device).backend, "cuda") == 0;
    for (size_t i = 0; i < count; i++) {
        const measurement *forward = &trials[i].results[TIMING_FORWARD];
        char name[SIGNAL_NAME_CAPACITY];
        signal_name(&trials[i].of.signal, name);
        if (is_cuda && trials[i].of.parts & PART_SUITE)
            run->card->seconds[i] = forward->peer;
        else if (run->card->seconds[i] > 0)
            summary_add(&run->totals, FIGURE_BESIDE_CUFFT, name,
                        run->card->seconds[i] / forward->ours);
    }
}

static void run_family(contest *match, family kind, const bench_case *cases, size_t count)
{
    trial *trials = must_allocate(count * sizeof *trials);
    unsigned shown = 0;
    for (size_t i = 0; i < count; i++) {
        trials[i].of = cases[i];
        shown |= cases[i].parts;
        for (const table *sheet = tables; sheet < tables + COUNT_OF(tables); sheet++)
            trials[i].wanted |= cases[i].parts & sheet->part ? 1u << sheet->timed : 0;
    }
    bool measured = false;
    for (const table *sheet = tables; sheet < tables + COUNT_OF(tables); sheet++) {
        if (sheet->kind != kind || !(shown & sheet->part))
            continue;
        start_table(match, sheet);
        for (size_t i = 0; measured && i < count; i++)
            add_row(match, sheet, &trials[i]);
        if (!measured)
            measure_all(match, sheet, trials, count);
        measured = true;
        end_table(match, sheet, trials, count);
    }
    if (kind == FAMILY_COMPLEX)
        set_beside_cufft(match->run, trials, count);
    free(trials);
}

void bench_tables(bench *run)
{
    bench_case cases[FAMILY_COUNT][MAX_CASES];
    size_t counts[FAMILY_COUNT], total = 0;
    for (family kind = 0; kind < FAMILY_COUNT; kind++) {
        unsigned parts = 0;
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            parts |= tables[i].kind == kind ? tables[i].part & run->settings->parts : 0;
        total += counts[kind] = list_cases(run, parts, kind == FAMILY_REAL, cases[kind]);
    }
    if (!total)
        fail("no case matches the filter and fits the size");
    contest match = contest_open(run, run->settings->data_bytes);
    for (family kind = 0; kind < FAMILY_COUNT; kind++)
        run_family(&match, kind, cases[kind], counts[kind]);
    contest_close(&match);
}
