/* Runs the tests on one device. Exits with 77, CTest's skip, if they could not all be tried. */
/* First, since cmocka has a macro named like its fail(). */
#include "cli.h"

#include "core/bytes.h"
#include "groups.h"
#include "pair.h"

#include <fftw3.h>

#include <fnmatch.h>

/* Another suite may bring its own. */
#ifndef GROUPS
/* clang-format off */
#define GROUPS(X)                                                                                  \
    X(device) X(buffer) X(stream) X(graph) X(lint) X(kernel) X(subset) X(math) X(cache) X(nvrtc)   \
    X(ops) X(gemm_plan) X(exact) X(evidence) X(case_file)                                          \
    X(fft_shapes) X(fft_lengths) X(fft_layouts) X(fft_kinds) X(fft_storage) X(fft_random)          \
    X(fft_cases) X(fft_large) X(fft_functions) X(fft_convolution) X(fft_convolution_plans)         \
    X(fft_plans) X(fft_planner) X(fft_styles) X(fft_refusals)                                      \
    X(share) X(share_order) X(share_export) X(share_faults) X(adopt_vulkan) X(adopt_cuda)          \
    X(tuning) X(sparse) X(glslang) X(adapters) X(limits)
/* clang-format on */
#endif

DEFINE_GROUPS(GROUPS);

typedef struct variant {
    test_flags flag;
    const char *suffix, *engine, *limits;
} variant;

#define VARIANT_FLAGS (ON_AUTO | ON_NATIVE | ON_VENDOR | ON_LIMITED)
static const variant variants[] = {
    {0, ""},
    {ON_AUTO, "/auto", "auto"},
    {ON_NATIVE, "/native", "native"},
    {ON_VENDOR, "/vendor", "vendor"},
    {ON_LIMITED, "/limited", "native", WEAK_DEVICE_LIMITS},
};

typedef struct chosen_test {
    char name[96];
    const test_case *test;
    const variant *variant;
    size_t row;
} chosen_test;

typedef struct selection {
    const char *filter;
    unsigned flags;
    int64_t shard, shards;
    int64_t thinning, phase;
    int64_t matches, dealt, thinned; /* So far. */
} selection;

static double deadline;
static size_t completed, out_of_time;

static void run_chosen(void **state)
{
    const chosen_test *chosen = *state;
    bool in_time = seconds_now() < deadline;
    out_of_time += !in_time;
    skip_unless(in_time, "more time");
    if (chosen->variant->engine)
        set_variable("TANDEM_FFT_ENGINE", chosen->variant->engine);
    if (chosen->variant->limits) {
        set_variable("TANDEM_LIMITS", chosen->variant->limits);
        reopen_device();
    }
    chosen->test->run(chosen->row);
    completed++;
}

static int clean_up(void **state)
{
    (void)state;
    finish_test();
    return 0;
}

static void choose_rows(selection *wanted, const char *group, const test_case *test,
                        const variant *how, bytes *list)
{
    for (size_t row = 0; row < MAX(test->rows, 1); row++) {
        chosen_test chosen = {.test = test, .variant = how, .row = row};
        snprintf(chosen.name, sizeof chosen.name, test->rows ? "%s/%s%s/%zu" : "%s/%s%s", group,
                 test->name, how->suffix, row);
        if (fnmatch(wanted->filter, chosen.name, FNM_EXTMATCH) != 0)
            continue;
        wanted->matches++;
        bool may_thin = device_info.kind == GPU_DEVICE_SOFTWARE;
        if ((test->flags & ~VARIANT_FLAGS) == wanted->flags &&
            (!may_thin || wanted->thinned++ % wanted->thinning == wanted->phase) &&
            wanted->dealt++ % wanted->shards == wanted->shard - 1)
            bytes_add(list, &chosen, sizeof chosen);
    }
}

static void choose(selection *wanted, bytes *list)
{
    for (size_t group = 0; group < COUNT_OF(groups); group++)
        for (const test_case *test = groups[group].tests; test->name; test++)
            for (const variant *how = variants; how < variants + COUNT_OF(variants); how++)
                if (how->flag ? test->flags & how->flag : !(test->flags & VARIANT_FLAGS))
                    choose_rows(wanted, groups[group].name, test, how, list);
    if (wanted->matches == 0)
        fail_usage("no test matches \"%s\"", wanted->filter);
}

/* So that a time limit leaves a share of every sweep, and not the whole of the first. */
static void shuffle(bytes *list)
{
    chosen_test *chosen = (chosen_test *)list->data;
    for (size_t left = list->size / sizeof *chosen; left > 1; left--) {
        chosen_test *other = &chosen[random_below(left)], last = chosen[left - 1];
        chosen[left - 1] = *other;
        *other = last;
    }
    seed_random(0);
}

static int run_list(bytes *list)
{
    size_t count = list->size / sizeof(chosen_test);
    chosen_test *chosen = (chosen_test *)list->data;
    struct CMUnitTest *tests = must_allocate(count * sizeof *tests);
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){chosen[i].name, run_chosen, NULL, clean_up, &chosen[i]};
    int failed = _cmocka_run_group_tests("tandem", tests, count, NULL, NULL);
    free(tests);
    if (out_of_time)
        printf("The time limit left %zu tests untried.\n", out_of_time);
    return failed ? EXIT_FAILURE : out_of_time || !completed ? EXIT_SKIPPED : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *selector = NULL, *shard = "1", *shards = "1", *limit = "1000000", *slow = NULL;
    const char *alone = NULL, *thin = "1", *phase = "0";
    selection wanted = {.filter = "*"};
    const cli_option options[] = {
        {"device", "SELECTOR", "the device; none for the tests that need no device", &selector},
        {"filter", "PATTERN", "the tests whose names match, such as 'fft_*'", &wanted.filter},
        {"slow", NULL, "run the long sweeps in place of the other tests", &slow},
        {"alone", NULL, "run only the tests that need the card to themselves", &alone},
        {"shards", "N", "deal the tests into so many shares", &shards},
        {"shard", "I", "run this share, counted from 1", &shard},
        {"thin", "N", "on a software device, run one test in N", &thin},
        {"phase", "I", "which one of each N, counted from 0", &phase},
        {"time-limit", "SECONDS", "start no test after this long", &limit},
        {0},
    };
    parse_arguments(argc, argv, &(cli_syntax){"tandem-tests [OPTIONS]", "Tests Tandem.", options});
    wanted.shards = parse_integer(shards, "--shards", 1, 1000);
    wanted.shard = parse_integer(shard, "--shard", 1, wanted.shards);
    wanted.thinning = parse_integer(thin, "--thin", 1, 1000);
    wanted.phase = parse_integer(phase, "--phase", 0, wanted.thinning - 1);
    deadline = seconds_now() + (double)parse_integer(limit, "--time-limit", 1, INT32_MAX);
    bool no_device = selector && strcmp(selector, "none") == 0;
    wanted.flags = (slow ? SLOW : 0) | (alone ? ALONE : 0) | (no_device ? NO_DEVICE : 0);

    setvbuf(stdout, NULL, _IOLBF, 0);
    gpu_set_log_callback(note_log_message, NULL, GPU_LOG_ERROR);
    gpu_status status = no_device ? GPU_OK : gpu_device_open(selector, &device);
    if (status != GPU_OK) {
        printf("%s\n", gpu_last_error());
        return status == GPU_ERR_UNAVAILABLE ? EXIT_SKIPPED : EXIT_FAILURE;
    }
    if (device) {
        stream = gpu_device_stream(device);
        device_info = info_of(device);
        printf("%s: %s (%s)\n", device_info.selector, device_info.name, device_info.driver);
    }
    bytes list = {0};
    choose(&wanted, &list);
    if (slow)
        shuffle(&list);
    int result = run_list(&list);
    bytes_free(&list);
    gpu_device_close(device);
    device = NULL;
    finish_test();
    fftwl_cleanup();
    const fake_books *books = fake_driver();
    if (books && (books->live || books->misuses)) {
        printf("The fake driver saw %d leaks and %d misuses.\n", books->live, books->misuses);
        return EXIT_FAILURE;
    }
    return result;
}
