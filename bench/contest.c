#include "contest.h"

#include "parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define UPLOAD_BYTES (64 * MIB)
#define WARM_UP_SECONDS 0.6
#define SAMPLES_PER_JOB (256 * KIB)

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

contest contest_open(bench *run, size_t buffer_bytes)
{
    contest match = {run, buffer_bytes, {&via_tandem, via_tandem.open(run->device, buffer_bytes)}};
    gpu_device_info info = info_of(run->device);
    for (size_t i = 0; peers[i].ops; i++)
        if (strcmp(peers[i].backend, info.backend) == 0)
            match.peer = (contender){peers[i].ops, peers[i].ops->open(run->device, buffer_bytes)};
    return match;
}

void contest_close(contest *match)
{
    via_tandem.close(match->tandem.self);
    if (match->peer.ops)
        match->peer.ops->close(match->peer.self);
}

typedef struct sample_block {
    const test_signal *signal;
    char *values;
    size_t first, count;
} sample_block;

static void fill_part(void *context, size_t index)
{
    const sample_block *block = context;
    size_t start = index * SAMPLES_PER_JOB;
    fill_samples(block->values + start * signal_real_size(block->signal), block->signal->f64,
                 block->first + start, MIN(block->count - start, SAMPLES_PER_JOB));
}

void contest_load(contest *match, const test_signal *signal)
{
    size_t real_size = signal_real_size(signal);
    if (match->sample_size == real_size)
        return;
    match->sample_size = real_size;
    char *values = must_allocate(MIN(match->buffer_bytes, UPLOAD_BYTES));
    for (size_t offset = 0; offset < match->buffer_bytes; offset += UPLOAD_BYTES) {
        size_t size = MIN(match->buffer_bytes - offset, UPLOAD_BYTES);
        sample_block block = {signal, values, offset / real_size, size / real_size};
        run_in_parallel(fill_part, &block, ceil_div(block.count, SAMPLES_PER_JOB));
        via_tandem.write_source(match->tandem.self, offset, values, size);
        if (match->peer.ops)
            match->peer.ops->write_source(match->peer.self, offset, values, size);
    }
    free(values);
    contest_warm_up(match);
}

void contest_warm_up(contest *match)
{
    bool is_software = info_of(match->run->device).kind == GPU_DEVICE_SOFTWARE;
    for (double start = seconds_now(); !is_software && seconds_now() - start < WARM_UP_SECONDS;)
        via_tandem.refill(match->tandem.self, match->buffer_bytes, MOST_QUEUED);
}

double contest_time_copy(contest *match, size_t size)
{
    if (size == match->copy_bytes)
        return match->copy_seconds;
    double timings[MAX_ROUNDS];
    int queued = (int)MIN(MOST_QUEUED * (match->buffer_bytes / size), MOST_QUEUED_SCALED);
    via_tandem.refill(match->tandem.self, size, 1);
    for (int round = 0; round < match->run->settings->rounds; round++) {
        double start = seconds_now();
        via_tandem.refill(match->tandem.self, size, queued);
        timings[round] = (seconds_now() - start) / queued;
    }
    match->copy_bytes = size;
    return match->copy_seconds = median(timings, match->run->settings->rounds);
}

void lane_drop(lane *entry)
{
    if (entry->plan)
        entry->by.ops->drop(entry->plan);
    entry->plan = NULL;
}

void lane_plan(lane *entry)
{
    lane_drop(entry);
    entry->why = (refusal){0};
    entry->plan = entry->by.ops->plan(entry->by.self, &entry->work, &entry->why);
}

void lane_retire(contest *match, lane *entry)
{
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(&entry->work.signal, name);
    const char *engine = entry->work.engine, *asked = match->run->settings->engine;
    show_problem("%s%s is not measured through %s%s%s: %s",
                 entry->work.filter ? "the convolution of " : "", name, entry->by.ops->name,
                 engine ? " with the engine " : "", engine ? engine : "", entry->why.reason);
    bool declined = entry->why.unsupported && asked && engine == asked;
    match->run->failures += entry->by.ops == &via_tandem && !declined;
    lane_drop(entry);
}

void lane_refill(const lane *entry)
{
    entry->by.ops->refill(entry->by.self, signal_bytes(&entry->work.signal), 1);
}

double lane_run_once(const lane *entry, unsigned directions)
{
    entry->by.ops->prepare(entry->plan, directions, 1);
    double start = seconds_now();
    entry->by.ops->run(entry->plan, directions, 1);
    return seconds_now() - start;
}

void contest_time(contest *match, lane lanes[LANES], unsigned directions, int queued, int runs,
                  double seconds[LANES])
{
    int rounds = match->run->settings->rounds, order[LANES], count = 0;
    for (int i = 0; i < LANES; i++) {
        seconds[i] = NAN;
        if (lanes[i].plan) {
            lanes[i].by.ops->prepare(lanes[i].plan, directions, queued);
            order[count++] = i;
        }
    }
    double timings[LANES][MAX_ROUNDS + 1];
    /* Round 0 warms up. The order rotates, so that none always comes first. */
    for (int round = 0; round <= rounds; round++) {
        for (int turn = 0; turn < count; turn++) {
            int i = order[(turn + round) % count];
            lane_refill(&lanes[i]);
            double start = seconds_now();
            for (int run = 0; run < runs; run++)
                lanes[i].by.ops->run(lanes[i].plan, directions, queued);
            timings[i][round] = (seconds_now() - start) / (runs * queued);
            if (round == rounds)
                lane_check_remains(match, &lanes[i]);
        }
    }
    for (int i = 0; i < LANES; i++)
        if (lanes[i].plan)
            seconds[i] = median(timings[i] + 1, rounds);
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
