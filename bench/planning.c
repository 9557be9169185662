/* The time to make a plan in a fresh process, with the cache empty and with it warm. */
#include "bench.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WARM_RUNS 3

void time_one_plan(gpu_device *device, const bench_settings *settings, const char *name)
{
    test_signal signal;
    for (size_t index = 0; suite_case(settings, index, &signal); index++) {
        char other[SIGNAL_NAME_CAPACITY];
        signal_name(&signal, other);
        if (strcmp(name, other) != 0)
            continue;
        fft_params params = signal_params(&signal);
        params.in_place = true;
        fft_plan *plan;
        double start = seconds_now();
        must(fft_plan_create(device, &params, &plan));
        printf("%.9f\n", seconds_now() - start);
        fft_plan_destroy(plan);
        return;
    }
    fail_usage("--time-plan: \"%s\" is not a case", name);
}

static double plan_in_child(const char *selector, const bench_settings *settings, const char *name)
{
    char size[32], reply[64] = "";
    snprintf(size, sizeof size, "%zu", (size_t)(settings->data_bytes / MIB));
    char *const arguments[] = {"tandem",         "bench",      "--device",
                               (char *)selector, "--size",     size,
                               "--time-plan",    (char *)name, NULL};
    int ends[2], status;
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execv("/proc/self/exe", arguments);
        _exit(1);
    }
    close(ends[1]);
    ssize_t length = read(ends[0], reply, sizeof reply - 1);
    close(ends[0]);
    if (waitpid(child, &status, 0) != child || status != 0 || length <= 0)
        fail("planning %s in another process failed", name);
    return strtod(reply, NULL);
}

static void measure_plans(gpu_device *device, const bench_settings *settings, report *out)
{
    bench_settings chosen = *settings;
    if (!chosen.filter)
        chosen.filter = "c64 1024,c64 10007,c64 1048576,c64 1000003,c64 4096x4096,c128 256x256x256";
    gpu_device_info info = info_of(device);
    test_signal signal;
    for (size_t index = 0; suite_case(settings, index, &signal); index++) {
        if (!case_is_wanted(&chosen, device, &signal))
            continue;
        char name[SIGNAL_NAME_CAPACITY];
        signal_name(&signal, name);
        show_progress("planning", name);
        double cold = plan_in_child(info.selector, settings, name), timings[WARM_RUNS];
        for (int i = 0; i < WARM_RUNS; i++)
            timings[i] = plan_in_child(info.selector, settings, name);
        double warm = median(timings, WARM_RUNS);
        must(gpu_cache_clear());
        report_row(out, name, (double[]){cold * 1e3, warm * 1e3, cold / warm});
    }
}

void bench_planning(gpu_device *device, const bench_settings *settings, report *out)
{
    static const column columns[] = {
        {"cold_ms", "cold ms", 1}, {"warm_ms", "warm ms", 1}, {"ratio", "ratio", 1}, {0}};
    /* cuFFT plans by itself, and nothing of that is in Tandem's cache. */
    if (strcmp(info_of(device).backend, "vulkan") != 0)
        return;
    report_section(out, "planning", "A process's first plan, for both directions", columns);
    char folder[4096];
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/tandem-bench-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        fail("cannot make %s: %s", folder, strerror(errno));

    /* The drivers' own caches are turned off, or no plan would be cold twice. */
    const char *const changes[][2] = {{"TANDEM_CACHE_DIR", folder},
                                      {"__GL_SHADER_DISK_CACHE", "0"},
                                      {"MESA_SHADER_CACHE_DISABLE", "true"}};
    char *saved[COUNT_OF(changes)];
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        const char *value = getenv(changes[i][0]);
        saved[i] = value ? strdup(value) : NULL;
        setenv(changes[i][0], changes[i][1], true);
    }
    measure_plans(device, settings, out);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        (void)(saved[i] ? setenv(changes[i][0], saved[i], true) : unsetenv(changes[i][0]));
        free(saved[i]);
    }
    rmdir(folder);
}
