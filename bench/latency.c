/* The cost of one small transform. */
#include "bench.h"

void bench_latency(gpu_device *device, const bench_settings *settings, report *out)
{
    static const column columns[] = {
        {"tandem_us", "Tandem us", 2}, {"direct_us", "direct us", 2}, {"ratio", "ratio", 3}, {0}};
    static const struct {
        const char *name;
        int queued, runs;
    } ways[] = {{"each waited for", 1, 1000}, {"1000 queued", 1000, 1}};
    const test_signal signal = {1, {1024}, .batch = 1};

    report_section(out, "latency", "One c64 transform of 1024 points, out of place", columns);
    contest match = contest_open(device, settings, signal_bytes(&signal));
    contest_plan(&match, &signal, false);
    contest_check(&match, &signal);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        show_progress("latency", ways[i].name);
        double seconds[2];
        contest_time(&match, &signal, ways[i].queued, ways[i].runs, seconds);
        report_row(out, ways[i].name,
                   (double[]){seconds[0] * 1e6, seconds[1] * 1e6, seconds[0] / seconds[1]});
    }
    contest_close(&match);
}
