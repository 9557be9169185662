/* The cost of one small transform. */
#include "contest.h"

void bench_latency(bench *run)
{
    static const column columns[] = {{"tandem_us", "Tandem us", 2},
                                     {"direct_us", "direct us", 2},
                                     {"ratio", "ratio", 3},
                                     PLAN_COLUMNS,
                                     {0}};
    static const struct {
        const char *name;
        int queued, runs;
    } ways[] = {{"each waited for", 1, 1000}, {"1000 queued", 1000, 1}};
    const workload work = {{1, {1024}, .batch = 1}, .out_of_place = true, .forward_only = true};

    report_section(run->out, "latency", "One c64 transform of 1024 points, out of place", columns);
    contest match = contest_open(run, signal_bytes(&work.signal));
    contest_load(&match, &work.signal);
    lane lanes[LANES] = {[OURS] = {match.tandem, work}, [PEER] = {match.peer, work}};
    lanes[OURS].work.engine = run->settings->engine;
    lanes[OURS].work.tune = run->settings->tune;
    for (lane *entry = lanes; entry < lanes + LANES; entry++) {
        if (!entry->by.ops)
            continue;
        lane_plan(entry);
        if (entry->plan)
            lane_check_forward(&match, entry);
        else
            lane_retire(&match, entry);
    }
    for (size_t i = 0; i < COUNT_OF(ways) && lanes[OURS].plan; i++) {
        show_progress("latency", ways[i].name);
        fft_cost cost = via_tandem.describe(lanes[OURS].plan, FFT_FORWARD).cost;
        double seconds[LANES];
        contest_time(&match, lanes, FFT_FORWARD, ways[i].queued, ways[i].runs, seconds);
        report_row(run->out, ways[i].name,
                   (double[]){seconds[OURS] * 1e6, seconds[PEER] * 1e6,
                              seconds[OURS] / seconds[PEER], cost.passes},
                   cost.engine);
    }
    for (int i = 0; i < LANES; i++)
        lane_drop(&lanes[i]);
    contest_close(&match);
}
