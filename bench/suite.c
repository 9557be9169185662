/* The 37 large cases, in units of a device copy. */
#include "bench.h"

#include <math.h>
#include <string.h>

/* So many unscaled transforms of the largest case stay within single precision. */
#define QUEUED 6

static const test_signal cases[] = {
    {1, {64}},
    {1, {256}},
    {1, {1024}},
    {1, {4096}},
    {1, {8192}},
    {1, {16384}},
    {1, {32768}},
    {1, {65536}},
    {1, {1048576}},
    {1, {16777216}},
    {1, {1000}},
    {1, {2187}},
    {1, {4913}},
    {1, {10000}},
    {1, {1000000}},
    {1, {17}},
    {1, {127}},
    {1, {1009}},
    {1, {4099}},
    {1, {10007}},
    {1, {1000003}},
    {2, {64, 64}},
    {2, {128, 128}},
    {2, {1024, 1024}},
    {2, {4096, 4096}},
    {2, {1080, 1920}},
    {3, {32, 32, 32}},
    {3, {128, 128, 128}},
    {3, {256, 256, 256}},
    {3, {512, 512, 512}},
    {3, {300, 300, 300}},
    {1, {1024}, true},
    {1, {4096}, true},
    {1, {1009}, true},
    {1, {1048576}, true},
    {2, {1024, 1024}, true},
    {3, {256, 256, 256}, true},
};

bool suite_case(const bench_settings *settings, size_t index, test_signal *signal)
{
    if (index >= COUNT_OF(cases))
        return false;
    *signal = cases[index];
    signal->batch = 1;
    signal->batch = (int64_t)(settings->data_bytes / signal_bytes(signal));
    return true;
}

/* An item of the filter is a whole name, a type or a shape. */
static bool filter_takes(const char *filter, const char *name)
{
    const char *shape = strchr(name, ' ') + 1;
    for (const char *item = filter; *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if ((strncmp(item, name, length) == 0 && (!name[length] || name[length] == ' ')) ||
            (strncmp(item, shape, length) == 0 && !shape[length]))
            return true;
        item += length;
    }
    return false;
}

bool case_is_wanted(const bench_settings *settings, const gpu_device *device,
                    const test_signal *signal)
{
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(signal, name);
    return signal->batch > 0 && (!settings->filter || filter_takes(settings->filter, name)) &&
           (!signal->f64 || info_of(device).capabilities & GPU_CAP_F64);
}

static double time_copy(contest *match, size_t size)
{
    double timings[MAX_ROUNDS];
    for (int round = 0; round < match->settings->rounds; round++) {
        via_tandem.refill(match->selves[0], size, 1);
        double start = seconds_now();
        via_tandem.refill(match->selves[0], size, QUEUED);
        timings[round] = (seconds_now() - start) / QUEUED;
    }
    return median(timings, match->settings->rounds);
}

/* What the plan's first executions take, by the driver's own count. */
static double memory_taken(contest *match)
{
    gpu_device_usage before = GPU_DEVICE_USAGE(), after = GPU_DEVICE_USAGE();
    must(gpu_device_get_usage(match->device, &before));
    via_tandem.run(match->selves[0], 2);
    must(gpu_device_get_usage(match->device, &after));
    return (double)before.free_bytes - (double)after.free_bytes;
}

enum {
    COPY,
    OURS,
    PEER,
    OUR_COPIES,
    PEER_COPIES,
    SPEEDUP,
    PASSES,
    STAGING,
    TABLES,
    WORKSPACE,
    TAKEN,
    COLUMNS
};

static const column columns[COLUMNS + 1] = {
    [COPY] = {"copy_ms", "copy ms", 3},
    [OURS] = {"tandem_ms", "Tandem ms", 3},
    [PEER] = {"direct_ms", "direct ms", 3},
    [OUR_COPIES] = {"tandem_copies", "Tandem/copy", 2},
    [PEER_COPIES] = {"direct_copies", "direct/copy", 2},
    [SPEEDUP] = {"speedup", "speed-up", 3},
    [PASSES] = {"passes", "passes", 0},
    [STAGING] = {"staging_copies", "staged", 0},
    [TABLES] = {"table_mib", "tables", 1},
    [WORKSPACE] = {"workspace_mib", "workspace", 1},
    [TAKEN] = {"taken_mib", "taken", 1},
};

static void measure_case(contest *match, const test_signal *signal, double row[COLUMNS])
{
    contest_plan(match, signal, true);
    row[TAKEN] = memory_taken(match) / MIB;
    contest_check(match, signal);
    double seconds[2], copy = time_copy(match, signal_bytes(signal));
    contest_time(match, signal, QUEUED, 1, seconds);
    fft_plan_info info = tandem_plan_info(match->selves[0]);
    row[COPY] = copy * 1e3;
    row[OURS] = seconds[0] * 1e3;
    row[PEER] = seconds[1] * 1e3;
    row[OUR_COPIES] = seconds[0] / copy;
    row[PEER_COPIES] = seconds[1] / copy;
    row[SPEEDUP] = seconds[1] / seconds[0];
    row[PASSES] = info.forward.passes;
    row[STAGING] = info.forward.staging_copies;
    row[TABLES] = (double)info.table_bytes / MIB;
    row[WORKSPACE] = (double)info.forward.workspace_bytes / MIB;
}

void bench_suite(gpu_device *device, const bench_settings *settings, report *out)
{
    contest match = contest_open(device, settings, settings->data_bytes);
    char title[160];
    snprintf(title, sizeof title,
             "Forward in place on %zu MiB, beside %s called directly (memory in MiB)",
             (size_t)(settings->data_bytes / MIB),
             match.count > 1 ? match.ops[1]->name : "nothing");
    report_section(out, "suite", title, columns);
    double logarithms[COLUMNS] = {0};
    int measured = 0;
    test_signal signal;
    for (size_t index = 0; suite_case(settings, index, &signal); index++) {
        if (!case_is_wanted(settings, device, &signal))
            continue;
        char name[SIGNAL_NAME_CAPACITY], step[32];
        signal_name(&signal, name);
        snprintf(step, sizeof step, "case %zu of %zu", index + 1, COUNT_OF(cases));
        show_progress(step, name);
        double row[COLUMNS];
        measure_case(&match, &signal, row);
        report_row(out, name, row);
        for (int i = OUR_COPIES; i <= SPEEDUP; i++)
            logarithms[i] += log(row[i]);
        measured++;
    }
    contest_close(&match);
    if (!measured)
        fail("no case matches the filter and fits the size");
    double means[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        means[i] = i >= OUR_COPIES && i <= SPEEDUP ? exp(logarithms[i] / measured) : NAN;
    report_row(out, "geometric mean", means);
}
