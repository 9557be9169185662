/* `tandem bench`. */
#include "bench.h"
#include "parallel.h"

#include <string.h>

/* In the order of bench_part. */
#define ALL_PARTS                                                                                  \
    "suite,pair,native,primes,lengths,r2c,c2r,convolution,random,latency,planning,pipeline,"       \
    "sharing"

static const struct {
    const char *name;
    unsigned parts;
    void (*run)(bench *run);
} stages[] = {
    {"tables", PART_LATENCY - 1, bench_tables},  {"latency", PART_LATENCY, bench_latency},
    {"planning", PART_PLANNING, bench_planning}, {"pipeline", PART_PIPELINE, bench_pipeline},
    {"sharing", PART_SHARING, bench_sharing},
};

static unsigned find_part(const char *item, size_t length)
{
    unsigned part = 1;
    for (const char *name = ALL_PARTS; *name; name += *name == ',', part <<= 1) {
        if (strcspn(name, ",") == length && strncmp(name, item, length) == 0)
            return part;
        name += strcspn(name, ",");
    }
    fail_usage("--parts: \"%.*s\" is not among " ALL_PARTS, (int)length, item);
}

static unsigned parse_parts(const char *list)
{
    unsigned mask = 0;
    for (const char *item = list; *item || !mask; item += *item == ',') {
        size_t length = strcspn(item, ",");
        mask |= find_part(item, length);
        item += length;
    }
    return mask;
}

/* An engine that a device lacks is refused once, not at every case. */
static void check_engine(gpu_device *device, const char *engine)
{
    fft_plan *plan;
    must(fft_plan_create(
        device, &(fft_params)FFT_PARAMS(.rank = 1, .shape = {16}, .engine = engine), &plan));
    fft_plan_destroy(plan);
}

/* Its entry, or else the first that is unused. */
static cufft_times *find_card(cufft_times *cards, const uint8_t *uuid)
{
    while (cards->is_used && memcmp(cards->uuid, uuid, sizeof cards->uuid) != 0)
        cards++;
    cards->is_used = true;
    memcpy(cards->uuid, uuid, sizeof cards->uuid);
    return cards;
}

/* Returns the number of Tandem's failures. */
static int run_device(gpu_device *device, const bench_settings *settings, report *out,
                      cufft_times *cards)
{
    gpu_device_info info = info_of(device);
    bench run = {device, settings, out, find_card(cards, info.uuid)};
    report_device(out, &info);
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (!(settings->parts & stages[i].parts))
            continue;
        double start = seconds_now();
        stages[i].run(&run);
        char took[32];
        snprintf(took, sizeof took, "took %.1f s", seconds_now() - start);
        show_progress(stages[i].name, took);
    }
    summary_report(&run.totals, out);
    return run.failures;
}

static void run_devices_in_turn(gpu_device **devices, size_t count, const bench_settings *settings,
                                const char *json_path)
{
    for (size_t i = 0; settings->engine && i < count; i++)
        check_engine(devices[i], settings->engine);
    report out;
    report_open(&out, json_path);
    fprintf(out.json,
            "{\"version\": \"%s\", \"data_bytes\": %zu, \"rounds\": %d, \"engine\": \"%s\", "
            "\"tune\": %s, \"seed\": %u, \"devices\": [",
            gpu_version(), settings->data_bytes, settings->rounds,
            settings->engine ? settings->engine : "default", settings->tune ? "true" : "false",
            settings->seed);
    cufft_times cards[MAX_DEVICES] = {0};
    int failures = 0;
    for (size_t i = 0; i < count; i++)
        failures += run_device(devices[i], settings, &out, cards);
    report_finish(&out);
    if (failures)
        fail("Tandem was wrong or could not plan in %d of the cases, as shown above", failures);
}

int run_bench(int argc, char **argv)
{
    const char *selector = NULL, *size = NULL, *rounds = "9", *json = NULL, *one_plan = NULL;
    const char *chosen = ALL_PARTS, *tune = NULL, *threads = NULL, *wait = NULL, *seed = "1";
    bench_settings settings = {0};
    const cli_option options[] = {
        {"device", "SELECTOR", "time this device alone; by default every GPU", &selector},
        {"filter", "LIST", "cases by shape, type or both, such as \"1024,c64 64x64\"",
         &settings.filter},
        {"shapes", "LIST", "other cases than the suite's, such as \"c64 12345,c128 100x200\"",
         &settings.shapes},
        {"parts", "LIST", "the tables to measure; by default all", &chosen},
        {"seed", "N", "which random problems; by default 1", &seed},
        {"engine", "NAME", "plan Tandem's transforms with this engine", &settings.engine},
        {"tune", NULL, "plan them by timing candidates", &tune},
        {"size", "MIB", "data per case: 1024, or 8 without a GPU; larger cases are left out",
         &size},
        {"rounds", "N", "timings of which the median is kept; by default 9", &rounds},
        {"threads", "N", "for planning and checking; by default one for each core", &threads},
        {"json", "FILE", "also write the results here", &json},
        {"time-plan", "SHAPE", "only print its seconds of planning, passes and engine", &one_plan},
        {"wait", NULL, "with --time-plan, wait for stdin before planning and after", &wait},
        {0},
    };
    parse_arguments(argc, argv,
                    &(cli_syntax){"tandem bench [OPTIONS]",
                                  "Times FFTs through Tandem and through cuFFT or VkFFT called\n"
                                  "directly, after checking each result. The parts are\n" ALL_PARTS,
                                  options});
    settings.parts = parse_parts(chosen);
    settings.rounds = (int)parse_integer(rounds, "--rounds", 1, MAX_ROUNDS);
    settings.tune = tune;
    settings.seed = (uint32_t)parse_integer(seed, "--seed", 0, INT32_MAX);
    uint64_t mebibytes = size ? (uint64_t)parse_integer(size, "--size", 1, 2048) : 0;
    if (threads)
        set_thread_count((size_t)parse_integer(threads, "--threads", 1, MAX_THREADS));
    if (settings.shapes)
        parse_shapes(settings.shapes, "--shapes", (test_signal[MAX_CASES]){0});

    gpu_device *devices[MAX_DEVICES];
    size_t count = open_devices(selector, devices);
    if (!size)
        mebibytes = info_of(devices[0]).kind == GPU_DEVICE_SOFTWARE ? 8 : 1024;
    settings.data_bytes = mebibytes * MIB;
    if (one_plan)
        time_one_plan(devices[0], &settings, one_plan, wait);
    else
        run_devices_in_turn(devices, count, &settings, json);
    for (size_t i = 0; i < count; i++)
        gpu_device_close(devices[i]);
    return 0;
}
