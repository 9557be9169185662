/* `tandem bench`. */
#include "bench.h"

#include <string.h>

#define ALL_PARTS "suite,latency,planning,pipeline,sharing"

static const struct {
    const char *name;
    void (*run)(gpu_device *device, const bench_settings *settings, report *out);
} parts[] = {
    {"suite", bench_suite},       {"latency", bench_latency}, {"planning", bench_planning},
    {"pipeline", bench_pipeline}, {"sharing", bench_sharing},
};

static unsigned parse_parts(const char *list)
{
    unsigned mask = 0;
    for (const char *item = list; *item || !mask; item += *item == ',') {
        size_t length = strcspn(item, ","), part = 0;
        while (part < COUNT_OF(parts) &&
               (strncmp(item, parts[part].name, length) != 0 || parts[part].name[length]))
            part++;
        if (part == COUNT_OF(parts))
            fail_usage("--parts: \"%.*s\" is not among " ALL_PARTS, (int)length, item);
        mask |= 1u << part;
        item += length;
    }
    return mask;
}

static void run_parts(gpu_device **devices, size_t count, const bench_settings *settings,
                      unsigned mask, const char *json_path)
{
    report out;
    report_open(&out, json_path);
    fprintf(out.json, "{\"version\": \"%s\", \"data_bytes\": %zu, \"rounds\": %d, \"devices\": [",
            gpu_version(), settings->data_bytes, settings->rounds);
    for (size_t i = 0; i < count; i++) {
        gpu_device_info info = info_of(devices[i]);
        report_device(&out, &info);
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            if (mask >> part & 1)
                parts[part].run(devices[i], settings, &out);
    }
    report_finish(&out);
}

int run_bench(int argc, char **argv)
{
    const char *selector = NULL, *size = NULL, *rounds = "9", *json = NULL, *one_plan = NULL;
    const char *chosen = ALL_PARTS;
    bench_settings settings = {0};
    const cli_option options[] = {
        {"device", "SELECTOR", "time this device alone; by default every GPU", &selector},
        {"filter", "LIST", "cases by shape, type or both, such as \"1024,c64 64x64\"",
         &settings.filter},
        {"parts", "LIST", "by default " ALL_PARTS, &chosen},
        {"size", "MIB", "data per case: 1024, or 8 without a GPU; larger cases are left out",
         &size},
        {"rounds", "N", "timings of which the median is kept; by default 9", &rounds},
        {"json", "FILE", "also write the results here", &json},
        {"time-plan", "CASE", "only print the seconds taken to plan this case", &one_plan},
        {0},
    };
    parse_arguments(argc, argv,
                    &(cli_syntax){"tandem bench [OPTIONS]",
                                  "Times FFTs through Tandem and through cuFFT or VkFFT called\n"
                                  "directly, after checking each result.",
                                  options});
    unsigned mask = parse_parts(chosen);
    settings.rounds = (int)parse_integer(rounds, "--rounds", 1, MAX_ROUNDS);
    uint64_t mebibytes = size ? (uint64_t)parse_integer(size, "--size", 1, 2048) : 0;

    gpu_device *devices[MAX_DEVICES];
    size_t count = open_devices(selector, devices);
    if (!size)
        mebibytes = info_of(devices[0]).kind == GPU_DEVICE_SOFTWARE ? 8 : 1024;
    settings.data_bytes = mebibytes * MIB;
    if (one_plan)
        time_one_plan(devices[0], &settings, one_plan);
    else
        run_parts(devices, count, &settings, mask, json);
    for (size_t i = 0; i < count; i++)
        gpu_device_close(devices[i]);
    return 0;
}
