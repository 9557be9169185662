/* Runs the tests of libtandem_mpi, under mpirun. Exits with 77, CTest's skip, if none could run. */
#include "../groups.h"
#include "suite.h"

#include <fnmatch.h>
#include <stdarg.h>

#define GROUPS(X) X(schedules) X(splits) X(devices) X(results) X(refusals) X(faults)
DEFINE_GROUPS(GROUPS);

int me, processes;
gpu_device *device;
gpu_stream *stream;
bool on_software;

static char running[96];

void fail_at(const char *file, int line, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fail("FAILED %s on rank %d of %d, at %s:%d: %s", running, me, processes, file, line, message);
}

void check_status(gpu_status got, gpu_status wanted, const char *words, const char *file, int line)
{
    if (got != wanted || !strstr(gpu_last_error(), words))
        fail_at(file, line, "wanted %s with \"%s\", and got %s: %s", gpu_status_name(wanted), words,
                gpu_status_name(got), gpu_last_error());
}

void check_shared(gpu_status got, gpu_status wanted, const char *words, const char *file, int line)
{
    check_status(got, wanted, words, file, line);
    char of_rank_0[4096];
    snprintf(of_rank_0, sizeof of_rank_0, "%s", gpu_last_error());
    MPI_Bcast(of_rank_0, sizeof of_rank_0, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (strcmp(of_rank_0, gpu_last_error()) != 0)
        fail_at(file, line, "it says \"%s\", and rank 0 \"%s\"", gpu_last_error(), of_rank_0);
}

bool true_of_all(bool mine)
{
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    return mine;
}

static void fail_on_report(void *user, gpu_log_level level, const char *message)
{
    fail_at(__FILE__, __LINE__, "%s", message);
}

/* The selectors of a comma list are dealt to the processes in turn. */
static gpu_status open_dealt_device(const char *list)
{
    char selector[256] = "";
    const char *next = list;
    for (int turn = 0; list && turn <= me; turn++) {
        size_t length = strcspn(next, ",");
        snprintf(selector, sizeof selector, "%.*s", (int)length, next);
        next = next[length] ? next + length + 1 : list;
    }
    GPU_TRY(gpu_mpi_open_device(MPI_COMM_WORLD, selector, &device));
    stream = gpu_device_stream(device);
    on_software = !true_of_all(info_of(device).kind != GPU_DEVICE_SOFTWARE);
    return GPU_OK;
}

static uint64_t bytes_in_use(void)
{
    gpu_device_usage usage = GPU_DEVICE_USAGE();
    if (device) {
        OK(gpu_stream_trim(stream));
        OK(gpu_device_get_usage(device, &usage));
    }
    return usage.device_bytes;
}

static int run_tests(const char *filter, unsigned flags, double deadline)
{
    size_t passed = 0, skipped = 0;
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        for (const test_case *test = groups[group].tests; test->name; test++) {
            for (size_t row = 0; row < MAX(test->rows, 1); row++) {
                snprintf(running, sizeof running, "%s/%s/%zu", groups[group].name, test->name, row);
                if (test->flags != flags || fnmatch(filter, running, FNM_EXTMATCH) != 0)
                    continue;
                /* Alike on every process. */
                seed_random((uint64_t)row << 32 | (uint64_t)processes);
                bool ran = true_of_all(seconds_now() < deadline) && test->run(row);
                CHECK(bytes_in_use() == 0, "the device's memory leaked");
                *(ran ? &passed : &skipped) += 1;
            }
        }
    }
    /* Another rank may yet fail the last test. */
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 0)
        printf("%d ranks: %zu passed, %zu skipped\n", processes, passed, skipped);
    return passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}

int main(int argc, char **argv)
{
    const char *selectors = NULL, *filter = "*", *slow = NULL, *limit = "1000000";
    const cli_option options[] = {
        {"devices", "SELECTORS", "dealt to the ranks, such as cuda,vulkan; or none", &selectors},
        {"filter", "PATTERN", "the tests whose names match, such as 'results/*'", &filter},
        {"slow", NULL, "run the long sweeps in place of the other tests", &slow},
        {"time-limit", "SECONDS", "start no test after this long", &limit},
        {0},
    };
    parse_arguments(
        argc, argv,
        &(cli_syntax){"mpirun -n N tandem-mpi-tests [OPTIONS]", "Tests libtandem_mpi.", options});
    double deadline = seconds_now() + (double)parse_integer(limit, "--time-limit", 1, INT32_MAX);
    fft_mpi_plan *plan;
    REFUSED(fft_mpi_plan_create(NULL, MPI_COMM_WORLD, NULL, &plan), GPU_ERR_STATE, "MPI_Init");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    gpu_set_log_callback(fail_on_report, NULL, GPU_LOG_ERROR);

    bool no_device = selectors && strcmp(selectors, "none") == 0;
    gpu_status status = no_device ? GPU_OK : open_dealt_device(selectors);
    int result = status == GPU_ERR_UNAVAILABLE ? EXIT_SKIPPED : EXIT_FAILURE;
    if (status == GPU_OK)
        result = run_tests(filter, (slow ? SLOW : 0) | (no_device ? NO_DEVICE : 0), deadline);
    else if (me == 0)
        printf("%s\n", gpu_last_error());
    gpu_device_close(device);
    MPI_Finalize();
    return result;
}
