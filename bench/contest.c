/* Checking and timing Tandem beside its peer. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHECKED_BINS 4

static const struct {
    const char *backend;
    const contender_ops *ops;
} peers[] = {
#if TANDEM_CUDA
    {"cuda", &direct_cufft},
#endif
#if TANDEM_VKFFT
    {"vulkan", &direct_vkfft},
#endif
    {"", NULL},
};

contest contest_open(gpu_device *device, const bench_settings *settings, size_t buffer_bytes)
{
    contest match = {device, settings, buffer_bytes, 1, {&via_tandem}};
    gpu_device_info info = info_of(device);
    for (size_t i = 0; peers[i].ops; i++)
        if (strcmp(peers[i].backend, info.backend) == 0)
            match.ops[match.count++] = peers[i].ops;
    for (int i = 0; i < match.count; i++)
        match.selves[i] = match.ops[i]->open(device, buffer_bytes);
    return match;
}

void contest_close(contest *match)
{
    for (int i = 0; i < match->count; i++)
        match->ops[i]->close(match->selves[i]);
}

static void upload_samples(contest *match, const test_signal *signal)
{
    size_t real_size = match->sample_size = signal_real_size(signal);
    void *block = must_allocate(UPLOAD_BYTES);
    for (size_t offset = 0; offset < match->buffer_bytes; offset += UPLOAD_BYTES) {
        size_t size = MIN(match->buffer_bytes - offset, UPLOAD_BYTES);
        fill_samples(block, signal->f64, offset / real_size, size / real_size);
        for (int i = 0; i < match->count; i++)
            match->ops[i]->write_source(match->selves[i], offset, block, size);
    }
    free(block);
}

void contest_plan(contest *match, const test_signal *signal, bool in_place)
{
    if (match->sample_size != signal_real_size(signal))
        upload_samples(match, signal);
    for (int i = 0; i < match->count; i++)
        match->ops[i]->plan(match->selves[i], signal, in_place);
}

static void prepare(contest *match, int queued)
{
    for (int i = 0; i < match->count; i++)
        if (match->ops[i]->prepare)
            match->ops[i]->prepare(match->selves[i], queued);
}

void contest_check(contest *match, const test_signal *signal)
{
    known_bin bins[CHECKED_BINS];
    compute_bins(signal, bins, CHECKED_BINS);
    prepare(match, 1);
    for (int i = 0; i < match->count; i++) {
        const contender_ops *ops = match->ops[i];
        ops->refill(match->selves[i], signal_bytes(signal), 1);
        ops->run(match->selves[i], 1);
        for (size_t bin = 0; bin < CHECKED_BINS; bin++) {
            double value[2];
            ops->read_work(match->selves[i], bins[bin].offset, value, 2 * signal_real_size(signal));
            double error = bin_error(signal, &bins[bin], value);
            char name[SIGNAL_NAME_CAPACITY];
            signal_name(signal, name);
            if (error > error_limit(signal))
                fail("%s is wrong for %s: the bin at byte %zu is off by %.1e", ops->name, name,
                     bins[bin].offset, error);
        }
    }
}

void contest_time(contest *match, const test_signal *signal, int queued, int runs,
                  double seconds[2])
{
    double timings[2][MAX_ROUNDS + 1];
    prepare(match, queued);
    /* Round 0 warms up. The order alternates, so that neither always follows the other. */
    for (int round = 0; round <= match->settings->rounds; round++) {
        for (int turn = 0; turn < match->count; turn++) {
            int i = (turn + round) % match->count;
            match->ops[i]->refill(match->selves[i], signal_bytes(signal), 1);
            double start = seconds_now();
            for (int run = 0; run < runs; run++)
                match->ops[i]->run(match->selves[i], queued);
            timings[i][round] = (seconds_now() - start) / (runs * queued);
        }
    }
    for (int i = 0; i < 2; i++)
        seconds[i] = i < match->count ? median(timings[i] + 1, match->settings->rounds) : NAN;
}

static int ascending(const void *a, const void *b)
{
    double one = *(const double *)a, other = *(const double *)b;
    return (one > other) - (one < other);
}

double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
