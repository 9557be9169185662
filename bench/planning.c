/* The time to make a plan in a fresh process, with the cache empty and with it warm. */
#include "bench.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WARM_RUNS 3

void time_one_plan(gpu_device *device, const bench_settings *settings, const char *shape, bool wait)
{
    test_signal signals[MAX_CASES];
    if (parse_shapes(shape, "--time-plan", signals) != 1)
        fail_usage("--time-plan takes one shape");
    fill_data(signals, settings->data_bytes);
    if (!signals->batch)
        fail_usage("--time-plan: %s does not fit --size", shape);
    fft_params params = in_place_params(settings, signals);
    if (wait && (puts("") == EOF || fflush(stdout) != 0 || getchar() == EOF))
        return;
    fft_plan *plan;
    double start = seconds_now();
    must(fft_plan_create(device, &params, &plan));
    double seconds = seconds_now() - start;
    fft_plan_info info = describe_plan(plan);
    printf("%.9f %d %s\n", seconds, info.forward.passes, info.engine);
    fflush(stdout);
    if (wait)
        (void)getchar();
    fft_plan_destroy(plan);
}

typedef struct child {
    pid_t id;
    FILE *replies; /* Over a socket that is both its stdin and its stdout. */
    char line[96];
} child;

static child start_child(const bench *run, const char *name)
{
    const bench_settings *settings = run->settings;
    gpu_device_info info = info_of(run->device);
    char size[32];
    snprintf(size, sizeof size, "%zu", (size_t)(settings->data_bytes / MIB));
    const char *arguments[16] = {"tandem", "bench",       "--device", info.selector, "--size",
                                 size,     "--time-plan", name,       "--wait"};
    size_t count = 0;
    while (arguments[count])
        count++;
    if (settings->tune)
        arguments[count++] = "--tune";
    arguments[count++] = settings->engine ? "--engine" : NULL;
    arguments[count] = settings->engine;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        fail("cannot start a process: %s", strerror(errno));
    child made = {.replies = fdopen(ends[0], "r")};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error =
        posix_spawn(&made.id, "/proc/self/exe", &actions, NULL, (char *const *)arguments, environ);
    if (error || !made.replies)
        fail("cannot start a process: %s", strerror(error ? error : ENOMEM));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return made;
}

static bool read_line(child *from)
{
    return fgets(from->line, sizeof from->line, from->replies);
}

/* Opening a device takes longer than a plan, so the processes start and end together. Between the
 * two they plan in turn, while the others sleep. The first finds the cache empty. */
static bool plan_in_children(const bench *run, const char *name, child children[1 + WARM_RUNS])
{
    bool done = true;
    for (int i = 0; i <= WARM_RUNS; i++)
        children[i] = start_child(run, name);
    for (int i = 0; i <= WARM_RUNS; i++)
        done = read_line(&children[i]) && done;
    for (int i = 0; i <= WARM_RUNS && done; i++)
        done = send(fileno(children[i].replies), "\n", 1, MSG_NOSIGNAL) == 1 &&
               read_line(&children[i]);
    for (int i = 0; i <= WARM_RUNS; i++)
        fclose(children[i].replies);
    for (int i = 0, status; i <= WARM_RUNS; i++)
        done = waitpid(children[i].id, &status, 0) == children[i].id && status == 0 && done;
    return done;
}

static void measure_plan(bench *run, const test_signal *signal)
{
    char name[SIGNAL_NAME_CAPACITY], *engine = NULL;
    signal_name(signal, name);
    show_progress("planning", name);
    child children[1 + WARM_RUNS];
    double cold = NAN, warm = NAN, passes = NAN, timings[WARM_RUNS];
    if (plan_in_children(run, name, children)) {
        cold = strtod(children[0].line, &engine) * 1e3;
        passes = strtod(engine, &engine);
        engine += strspn(engine, " ");
        engine[strcspn(engine, "\n")] = '\0';
        for (int i = 0; i < WARM_RUNS; i++)
            timings[i] = strtod(children[i + 1].line, NULL) * 1e3;
        warm = median(timings, WARM_RUNS);
    } else {
        show_problem("planning %s in another process failed", name);
        run->failures++;
    }
    must(gpu_cache_clear());
    report_row(run->out, name, (double[]){cold, warm, cold / warm, passes}, engine);
    summary_add(&run->totals, FIGURE_COLD_PLAN, name, cold);
    summary_add(&run->totals, FIGURE_WARM_PLAN, name, warm);
}

void bench_planning(bench *run)
{
    static const column columns[] = {{"cold_ms", "cold ms", 1},
                                     {"warm_ms", "warm ms", 1},
                                     {"ratio", "ratio", 1},
                                     PLAN_COLUMNS,
                                     {0}};
    report_section(run->out, "planning", "A process's first plan, for both directions", columns);
    char folder[4096];
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/tandem-bench-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        fail("cannot make %s: %s", folder, strerror(errno));

    /* The drivers' own caches are turned off, or no plan would be cold twice. */
    const char *const changes[][2] = {{"TANDEM_CACHE_DIR", folder},
                                      {"CUDA_CACHE_DISABLE", "1"},
                                      {"__GL_SHADER_DISK_CACHE", "0"},
                                      {"MESA_SHADER_CACHE_DISABLE", "true"}};
    char *saved[COUNT_OF(changes)];
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        const char *value = getenv(changes[i][0]);
        saved[i] = value ? strdup(value) : NULL;
        setenv(changes[i][0], changes[i][1], true);
    }
    bench_case cases[MAX_CASES];
    size_t count = list_cases(run, PART_PLANNING, false, cases);
    for (size_t i = 0; i < count; i++)
        measure_plan(run, &cases[i].signal);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        (void)(saved[i] ? setenv(changes[i][0], saved[i], true) : unsetenv(changes[i][0]));
        free(saved[i]);
    }
    rmdir(folder);
}
