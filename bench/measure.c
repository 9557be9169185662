#include "measure.h"

#include "parallel.h"

#include <math.h>
#include <string.h>

/* A peer's plan may hold a work area of up to so many times the data. */
#define PLAN_FOOTPRINT 5

/* Long enough for the cost of a wait to be under 1% of a timing. */
#define TIMING_SECONDS 0.008
#define LEAST_QUEUED 2

static uint64_t free_bytes(const contest *match)
{
    gpu_device_usage usage = GPU_DEVICE_USAGE();
    must(gpu_device_get_usage(match->run->device, &usage));
    return usage.free_bytes;
}

static bool wants(const trial *next, timing which)
{
    return next->wanted >> which & 1;
}

static void set_up(const contest *match, family kind, trial *next)
{
    workload work = {.signal = next->of.signal,
                     .scaled = kind == FAMILY_COMPLEX || kind == FAMILY_RANDOM};
    work.forward_only = !wants(next, TIMING_INVERSE) && !wants(next, TIMING_BOTH);
    if (kind == FAMILY_CONVOLUTION) {
        next->filter = filter_make(&work.signal);
        work.filter = &next->filter;
    }
    next->lanes[PEER] = (lane){match->peer, work};
    if (!work.filter) {
        work.engine = match->run->settings->engine;
        work.tune = match->run->settings->tune;
    }
    if (next->wanted != 1u << TIMING_NATIVE)
        next->lanes[OURS] = (lane){match->tandem, work};
    work.engine = "native";
    work.forward_only = true;
    if (wants(next, TIMING_NATIVE))
        next->lanes[NATIVE] = (lane){match->tandem, work};
}

static bool uses_engine(const lane *entry, unsigned directions, const char *engine)
{
    return entry->plan && strstr(via_tandem.describe(entry->plan, directions).cost.engine, engine);
}

static bool is_needed(const trial *next, int index)
{
    return next->lanes[index].by.ops &&
           (index != NATIVE || !uses_engine(&next->lanes[OURS], FFT_FORWARD, "native"));
}

/* A trial has two jobs: the peer's plan, and Tandem's, of which the second depends on the first. */
static void plan_ahead(void *trials, size_t job)
{
    trial *next = (trial *)trials + job / 2;
    for (int i = 0; i < LANES; i++) {
        lane *entry = &next->lanes[i];
        /* Tuning times its candidates, so it needs the device to itself. */
        if ((i == PEER) == job % 2 && is_needed(next, i) && entry->by.ops->plans_ahead &&
            !entry->work.tune)
            lane_plan(entry);
    }
}

size_t plan_trials(contest *match, family kind, trial *trials, size_t count)
{
    /* One share is left for Tandem's workspace. */
    uint64_t room = free_bytes(match) / PLAN_FOOTPRINT, used = match->buffer_bytes;
    size_t taken = 0;
    for (; taken < count; taken++) {
        used += signal_bytes(&trials[taken].of.signal);
        if (taken > 0 && used > room)
            break;
        set_up(match, kind, &trials[taken]);
    }
    run_in_parallel(plan_ahead, trials, 2 * taken);
    contest_warm_up(match);
    return taken;
}

static void finish_plans(contest *match, trial *next)
{
    for (int i = 0; i < LANES; i++) {
        lane *entry = &next->lanes[i];
        /* The cufft engine counts as its tables all the memory that goes while it plans. */
        bool miscounted = i == OURS && uses_engine(entry, BOTH_WAYS, "cufft");
        if (!is_needed(next, i) || (entry->plan && !miscounted))
            continue;
        lane_plan(entry);
        if (!entry->plan)
            lane_retire(match, entry);
    }
}

static double memory_taken(const contest *match, const lane *entry)
{
    unsigned directions = entry->work.filter ? BOTH_WAYS : FFT_FORWARD;
    via_tandem.prepare(entry->plan, directions, 2);
    must(gpu_stream_trim(gpu_device_stream(match->run->device)));
    double before = (double)free_bytes(match);
    via_tandem.run(entry->plan, directions, 2);
    return before - (double)free_bytes(match);
}

/* Every lane queues the same number, which is set by the quickest. */
static int runs_to_queue(const lane lanes[LANES], unsigned directions)
{
    double quickest = INFINITY;
    int most = MOST_QUEUED;
    for (int i = 0; i < LANES; i++) {
        if (lanes[i].plan) {
            most = lanes[i].work.scaled && directions == BOTH_WAYS ? MOST_QUEUED_SCALED : most;
            lane_refill(&lanes[i]);
            quickest = fmin(quickest, lane_run_once(&lanes[i], directions));
        }
    }
    return (int)fmax(LEAST_QUEUED, fmin(ceil(TIMING_SECONDS / quickest), most));
}

static measurement result_of(const lane lanes[LANES], int index, unsigned directions,
                             const double seconds[LANES])
{
    measurement result = {NAN, seconds[index], seconds[PEER], .peer_workspace = NAN, .taken = NAN};
    const lane *peer = &lanes[PEER];
    if (lanes[index].plan)
        result.facts = via_tandem.describe(lanes[index].plan, directions);
    if (peer->plan)
        result.peer_workspace =
            (double)peer->by.ops->describe(peer->plan, directions).cost.workspace_bytes;
    return result;
}

static void time_lanes(contest *match, lane lanes[LANES], unsigned directions,
                       double seconds[LANES])
{
    contest_time(match, lanes, directions, runs_to_queue(lanes, directions), 1, seconds);
}

/* Forward comes first, so that a lane whose inverse is wrong still has that figure. */
static void time_trial(contest *match, trial *next)
{
    static const unsigned directions[] = {
        [TIMING_INVERSE] = FFT_INVERSE, [TIMING_BOTH] = BOTH_WAYS};
    lane *lanes = next->lanes;
    double seconds[LANES];
    if (wants(next, TIMING_FORWARD) || wants(next, TIMING_NATIVE)) {
        int native = is_needed(next, NATIVE) ? NATIVE : OURS;
        time_lanes(match, lanes, FFT_FORWARD, seconds);
        next->results[TIMING_FORWARD] = result_of(lanes, OURS, FFT_FORWARD, seconds);
        next->results[TIMING_NATIVE] = result_of(lanes, native, FFT_FORWARD, seconds);
        lane_drop(&lanes[NATIVE]);
    }
    for (int i = 0; i < LANES; i++)
        if (lanes[i].plan && !lanes[i].work.forward_only && !lanes[i].work.filter)
            lane_check_inverse(match, &lanes[i]);
    for (timing which = TIMING_INVERSE; which <= TIMING_BOTH; which++) {
        if (wants(next, which)) {
            time_lanes(match, lanes, directions[which], seconds);
            next->results[which] = result_of(lanes, OURS, directions[which], seconds);
        }
    }
}

void measure_trial(contest *match, trial *next)
{
    contest_load(match, &next->of.signal);
    finish_plans(match, next);
    bool convolves = next->filter.taps, same_plan = !is_needed(next, NATIVE);
    double taken[LANES] = {NAN, NAN, NAN};
    for (int i = 0; i < LANES; i++) {
        if (next->lanes[i].plan && i != PEER)
            taken[i] = memory_taken(match, &next->lanes[i]);
        if (next->lanes[i].plan)
            lane_check_forward(match, &next->lanes[i]);
    }
    double copy = contest_time_copy(match, signal_bytes(&next->of.signal));
    time_trial(match, next);
    for (int i = 0; i < TIMING_COUNT; i++)
        next->results[i].copy = copy;
    next->results[convolves ? TIMING_BOTH : TIMING_FORWARD].taken = taken[OURS];
    next->results[TIMING_NATIVE].taken = taken[same_plan ? OURS : NATIVE];

    for (int i = 0; i < LANES; i++)
        lane_drop(&next->lanes[i]);
    filter_free(&next->filter);
    must(gpu_stream_trim(gpu_device_stream(match->run->device)));
}
