/* Whether a lane's results are right, at sampled places. */
#include "contest.h"
#include "parallel.h"

#include <math.h>
#include <string.h>

#define CHECKED 8
#define SHARES 8

/* What a signal's forward transform, or its convolution, holds at the checked places. */
typedef struct expectation {
    char name[SIGNAL_NAME_CAPACITY];
    int64_t batch;
    bool convolved;
    known_bin values[CHECKED];
} expectation;

typedef struct direct_sums {
    const workload *work;
    known_bin shares[CHECKED][SHARES];
} direct_sums;

static void sum_share(void *context, size_t index)
{
    direct_sums *sums = context;
    const test_signal *signal = &sums->work->signal;
    size_t turn = index % CHECKED, share = index / CHECKED;
    if (!sums->work->filter) {
        sums->shares[turn][share] = compute_bin_share(signal, turn, share, SHARES);
    } else if (share == 0) {
        uint64_t at = checked_position(turn, (uint64_t)signal->batch * signal_points(signal));
        double complex sum = filter_output(sums->work->filter, signal, at);
        sums->shares[turn][0] = (known_bin){at * sizeof(float complex), creal(sum), cimag(sum)};
    }
}

/* The sums for a large case take seconds, so they are kept for the other lanes and devices. */
static const known_bin *expected_values(const workload *work)
{
    static expectation kept[4 * MAX_CASES];
    static size_t made;
    expectation next = {.batch = work->signal.batch, .convolved = work->filter};
    signal_name(&work->signal, next.name);
    for (size_t i = 0; i < MIN(made, COUNT_OF(kept)); i++)
        if (strcmp(kept[i].name, next.name) == 0 && kept[i].batch == next.batch &&
            kept[i].convolved == next.convolved)
            return kept[i].values;

    direct_sums sums = {work};
    run_in_parallel(sum_share, &sums, (size_t)CHECKED * SHARES);
    for (size_t turn = 0; turn < CHECKED; turn++) {
        next.values[turn].offset = sums.shares[turn][0].offset;
        for (size_t share = 0; share < SHARES; share++) {
            next.values[turn].real += sums.shares[turn][share].real;
            next.values[turn].imag += sums.shares[turn][share].imag;
        }
    }
    expectation *slot = &kept[made++ % COUNT_OF(kept)];
    *slot = next;
    return slot->values;
}

/* Reads one real number, or two as a complex one. */
static double complex read_value(const lane *entry, size_t offset, size_t reals)
{
    const test_signal *signal = &entry->work.signal;
    double wide[2] = {0};
    float narrow[2] = {0};
    entry->by.ops->read_work(entry->by.self, offset, signal->f64 ? (void *)wide : (void *)narrow,
                             reals * signal_real_size(signal));
    return signal->f64 ? wide[0] + I * wide[1] : narrow[0] + I * narrow[1];
}

/* The index among the samples of a checked value of the signal, which is never in the padding. */
static uint64_t checked_sample(const test_signal *signal, size_t turn)
{
    uint64_t length = (uint64_t)signal->lengths[signal->rank - 1];
    uint64_t at = checked_position(turn, (uint64_t)signal->batch * signal_points(signal));
    return at / length * signal_row_pitch(signal) + at % length * (signal->real ? 1 : 2);
}

static double samples_rms(const test_signal *signal)
{
    return sqrt((signal->real ? 1.0 : 2.0) / 3);
}

/* `error` is relative to the values' RMS, after so many transforms. */
static void judge(contest *match, lane *entry, const char *what, size_t offset, double error,
                  int transforms)
{
    if (error <= transforms * error_limit(&entry->work.signal))
        return;
    snprintf(entry->why.reason, sizeof entry->why.reason,
             "its %s is wrong at byte %zu, by %.1e of the RMS", what, offset, error);
    lane_retire(match, entry);
}

void lane_check_forward(contest *match, lane *entry)
{
    const test_signal *signal = &entry->work.signal;
    bool convolves = entry->work.filter;
    unsigned directions = convolves ? BOTH_WAYS : FFT_FORWARD;
    const known_bin *known = expected_values(&entry->work);
    double rms = samples_rms(signal) * (convolves ? 1 : sqrt((double)signal_points(signal)));
    entry->by.ops->prepare(entry->plan, directions, 1);
    lane_refill(entry);
    entry->by.ops->run(entry->plan, directions, 1);
    for (size_t i = 0; i < CHECKED && entry->plan; i++) {
        double complex value = read_value(entry, known[i].offset, 2);
        judge(match, entry, convolves ? "output" : "spectrum", known[i].offset,
              cabs(value - (known[i].real + I * known[i].imag)) / rms, convolves ? 2 : 1);
    }
}

void lane_check_inverse(contest *match, lane *entry)
{
    const test_signal *signal = &entry->work.signal;
    double gain = entry->work.scaled ? 1 : (double)signal_points(signal);
    lane_refill(entry);
    lane_run_once(entry, BOTH_WAYS);
    for (size_t i = 0; i < CHECKED && entry->plan; i++) {
        uint64_t at = checked_sample(signal, i);
        size_t offset = at * signal_real_size(signal);
        double complex sample = sample_at(at) + I * (signal->real ? 0 : sample_at(at + 1));
        double complex value = read_value(entry, offset, signal->real ? 1 : 2) / gain;
        judge(match, entry, "inverse", offset, cabs(value - sample) / samples_rms(signal), 2);
    }
}

void lane_check_remains(contest *match, lane *entry)
{
    const test_signal *signal = &entry->work.signal;
    double sum = 0;
    for (size_t i = 0; i < CHECKED; i++)
        sum += cabs(read_value(entry, checked_sample(signal, i) * signal_real_size(signal), 1));
    if (isfinite(sum) && sum > 0)
        return;
    snprintf(entry->why.reason, sizeof entry->why.reason, "repeated runs left its data %s",
             sum == 0 ? "zero" : "not finite");
    lane_retire(match, entry);
}
