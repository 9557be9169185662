/* What the planner promises: few passes, bounded workspace, and no work done twice. */
#include "cache_folder.h"
#include "fft_check.h"

#include "fft/native/chain.h"
#include "fft/native/filter.h"
#include "fft/native/lanes.h"
#include "fft/tuning.h"

#include <time.h>

#define LENGTHS_TRIED 40

static const fft_params single_passes[] = {
    FFT_PARAMS(SHAPE(1024), FORWARD),
    FFT_PARAMS(SHAPE(1009), FORWARD),
    FFT_PARAMS(SHAPE(32, 32), FORWARD),
    FFT_PARAMS(ROWS(7, 1024), INVERSE),
};

static void takes_one_pass(size_t row)
{
    const fft_params *params = &single_passes[row];
    fft_plan *plan = new_plan(params);
    fft_cost cost = cost_of_plan(plan, params->only);
    assert_string_equal(cost.engine, "native");
    assert_int_equal(cost.passes, 1);
    assert_int_equal(cost.staging_copies, 0);
    assert_int_equal(cost.workspace_bytes, 0);
    fft_cost unplanned = cost_of_plan(plan, FFT_FORWARD + FFT_INVERSE - params->only);
    assert_int_equal(unplanned.passes, 0);
    assert_string_equal(unplanned.engine, "");
    check_fft_plan(plan, params, 0, NULL);
}

/* Returns the workspace that the plan reports, which a dry run must confirm. */
static size_t checked_workspace(const fft_plan *plan, fft_direction direction)
{
    size_t workspace = cost_of_plan(plan, direction).workspace_bytes;
    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    OK(fft_execute(dry, plan, direction, &(fft_buffers)FFT_BUFFERS()));
    assert_int_equal(info_of_stream(dry).scratch_needed, workspace);
    return workspace;
}

/* On the weak device, none of them can do without workspace. */
static const fft_params hungry_batches[] = {
    FFT_PARAMS(ROWS(23, 2087), FORWARD),
    FFT_PARAMS(ROWS(23, 80, 128), REAL, INVERSE),
    FFT_PARAMS(SHAPE(5, 2087, 7), AXES(1), .in_place = true, INVERSE),
    FFT_PARAMS(ROWS(23, 8192),
               .signal = {GPU_C32, .multiplier = GPU_F32, .multiplier_strides = LIST(8192, 1)},
               FORWARD),
};

static void workspace_is_within_the_data(size_t row)
{
    /* So many that the data is past what a padded transform may take in any case. */
    fft_params params = hungry_batches[row];
    params.shape[0] *= 128;
    fft_plan *plan = new_plan(&params);
    fft_plan_info info = info_of_plan(plan);
    assert_in_range(checked_workspace(plan, params.only), 1,
                    MAX(info.signal_bytes, info.spectrum_bytes));
}

/* At the least that a refusal names, and at a limit that parts the batch unevenly. */
static void workspace_limit_is_honoured(size_t row)
{
    fft_params params = hungry_batches[row / 2];
    params.workspace_limit = 1;
    fft_plan *plan;
    REFUSED(fft_plan_create(device, &params, &plan), GPU_ERR_SCRATCH_LIMIT, "workspace");
    assert_null(plan);
    size_t least = bytes_named_by_error();
    params.workspace_limit = row % 2 ? 3 * least + 100 : least;
    plan = new_plan(&params);
    size_t workspace = checked_workspace(plan, params.only);
    assert_in_range(workspace, 1, params.workspace_limit);
    check_fft_plan(plan, &params, 0, NULL);
    assert_int_equal(info_of_stream(stream).scratch_needed, workspace);
}

static void batch_axes_are_parted_as_one(size_t row)
{
    fft_params params = FFT_PARAMS(SHAPE(3, 4, 8192), AXES(2), .in_place = true, FORWARD,
                                   .workspace_limit = sizeof(float[8192][2]));
    check_fft(&params, 0);
}

static const gpu_device hopper = {.cores = 132,
                                  .info = {.kind = GPU_DEVICE_DISCRETE,
                                           .max_buffer_bytes = 80 * GIB,
                                           .max_group_threads = 1024,
                                           .max_group_size = {1024},
                                           .max_large_shared_bytes = 227 * KIB}};

/* The forward passes that a large GPU would get. */
static sequence passes_on_a_gpu(fft_params params)
{
    fft_problem problem;
    OK(problem_from_params(&hopper, &params, &problem));
    machine model = describe_machine(&hopper, false, &(native_style){0});
    builder build = start_builder(&model);
    sequence steps = {0};
    OK(build_transform(&build, &problem, FFT_FORWARD, &steps));
    builder_free(&build);
    own(OWNED_MEMORY, steps.passes.data);
    return steps;
}

/* Whole, each would take three passes over twice the data, or one of twice the length. */
static void large_primes_are_nested(size_t row)
{
    static const struct {
        fft_params params;
        size_t passes;
        int prime;
    } cases[] = {
        {FFT_PARAMS(ROWS(100000, 6 * 131), REAL), 1, 131},
        {FFT_PARAMS(ROWS(5000, 98 * 197)), 2, 197},
        {FFT_PARAMS(ROWS(500, 253 * 443), REAL), 2, 443},
    };
    sequence steps = passes_on_a_gpu(cases[row].params);
    const pass *all = (const pass *)steps.passes.data;
    size_t count = steps.passes.size / sizeof *all;
    assert_in_range(count, 1, cases[row].passes);
    assert_int_equal(MAX(all->stages.nested_prime, all[count - 1].stages.nested_prime),
                     cases[row].prime);
}

/* Of the same length, a large batch takes one trip through memory. */
static void a_small_batch_is_spread_over_the_cores(size_t row)
{
    assert_int_equal(passes_on_a_gpu((fft_params)FFT_PARAMS(ROWS(8192, 16384))).passes.size,
                     sizeof(pass));
    sequence few = passes_on_a_gpu((fft_params)FFT_PARAMS(ROWS(8, 16384)));
    assert_true(count_groups((const pass *)few.passes.data, few.part) >= 64);
}

static void a_small_padded_batch_is_not_parted(size_t row)
{
    sequence steps = passes_on_a_gpu((fft_params)FFT_PARAMS(ROWS(7, 36109)));
    assert_int_equal(steps.part, 7);
    assert_in_range(sequence_scratch(&steps), 1, 32 * MIB);
}

static size_t convolution_scratch_on_a_gpu(fft_convolution_params params)
{
    convolution_problem problem;
    OK(convolution_from_params(&hopper, &params, &problem));
    machine model = describe_machine(&hopper, false, &(native_style){0});
    builder build = start_builder(&model);
    sequence filter = {0}, data = {0};
    OK(build_convolution(&build, &problem, &filter, &data, &(size_t){0}));
    builder_free(&build);
    bytes_free(&filter.passes);
    bytes_free(&data.passes);
    return sequence_scratch(&data);
}

/* Bit 0 of `work` makes it real, and bit 1 a convolution, whose filter is not counted. */
static size_t scratch_on_a_gpu(size_t work, int64_t batch, int64_t length, size_t limit)
{
    gpu_dtype dtype = work & 1 ? GPU_F32 : GPU_C64;
    if (work & 2)
        return convolution_scratch_on_a_gpu((fft_convolution_params)FFT_CONVOLUTION_PARAMS(
            ROWS(batch, length), .dtype = dtype, .mode = FFT_CIRCULAR, .workspace_limit = limit));
    sequence steps = passes_on_a_gpu((fft_params)FFT_PARAMS(
        ROWS(batch, length), .signal = {dtype}, .in_place = true, .workspace_limit = limit));
    return sequence_scratch(&steps);
}

/* A lone transform is cut to keep the cores busy, but that must give way to its limit. */
static void a_limit_is_met_if_any_batch_meets_it(size_t row)
{
    static const int64_t known[] = {16384, 32768, 10007, 9973};
    for (size_t turn = 0; turn < LENGTHS_TRIED; turn++) {
        int64_t length = turn < COUNT_OF(known) ? known[turn] : 2 + (int64_t)random_below(45000);
        if (turn >= COUNT_OF(known) && turn % 2)
            length = cheapest_length(length);
        CHECK(scratch_on_a_gpu(row, 10000, length, 0) || !scratch_on_a_gpu(row, 1, length, 1),
              "one of length %lld takes workspace", (long long)length);
    }
}

/* No tile holds two such primes, so the axis is cut whatever the limit. Padded, it would take more.
 */
static void the_least_workspace_may_need_a_cut(size_t row)
{
    const int64_t length = INT64_C(131) * 131;
    assert_in_range(scratch_on_a_gpu(0, 1, length, 1), 1, (size_t)length * sizeof(float[2]));
}

/* A search for cuts would try tens of thousands of tiles in vain. The second prime is past a tile
 * even unpadded. */
static void a_prime_that_no_tile_holds_is_not_searched(size_t row)
{
    static const int64_t primes[] = {10243, 20483};
    double seconds[COUNT_OF(primes)];
    for (size_t i = 0; i < COUNT_OF(primes); i++) {
        clock_t start = clock();
        passes_on_a_gpu((fft_params)FFT_PARAMS(SHAPE(primes[i], 720)));
        seconds[i] = (double)(clock() - start) / CLOCKS_PER_SEC;
    }
    CHECK(seconds[0] < 30 * seconds[1] + 0.05, "planning took %g s, against %g", seconds[0],
          seconds[1]);
}

/* Each has more divisors than a search could try. */
static void highly_composite_lengths_are_cut_quickly(size_t row)
{
    static const int64_t lengths[] = {1396755360, 1470268800, 963761198400};
    machine model = describe_machine(&hopper, false, &(native_style){0});
    job work = empty_job(JOB_TRANSFORM);
    work.axis_mask = 1;
    work.shape[0] = lengths[row];
    for (port_index end = SOURCE; end <= TARGET; end++)
        work.ports[end].memory = dense_array(PLACE_INPUT, GPU_C64, work.shape, &(array){0});
    partition cuts = cut_job(&model, &work, 1, MAX_PASSES);
    assert_in_range(cuts.count, 3, 5);
    int64_t product = 1;
    for (int index = 0; index < cuts.count; index++)
        product *= cuts.factors[index][0];
    assert_int_equal(product, lengths[row]);
}

/* Switches to a new handle with an empty cache, and returns that cache's folder. */
static const char *start_afresh(void)
{
    const char *folder = use_empty_cache();
    reopen_device();
    return folder;
}

static uint64_t compiles_on_a_new_handle(const fft_params *params)
{
    reopen_device();
    new_plan(params);
    return usage_now().compiles;
}

static void second_handle_compiles_nothing(size_t row)
{
    const fft_params params = FFT_PARAMS(SHAPE(4096, 4096), FORWARD);
    const char *folder = start_afresh();
    fft_cost cost = cost_of_plan(new_plan(&params), FFT_FORWARD);
    uint64_t cold = usage_now().compiles;
    /* cuFFT brings its kernels with it. */
    assert_true(cold > 0 || strcmp(cost.engine, "cufft") == 0);
    assert_int_equal(compiles_on_a_new_handle(&params), 0);
    halve_files(folder);
    assert_int_equal(compiles_on_a_new_handle(&params), cold);
    assert_int_equal(compiles_on_a_new_handle(&params), 0);
}

static void tuning_is_remembered(size_t row)
{
    const fft_params params = FFT_PARAMS(ROWS(19, 240), FORWARD, .tune = true);
    const char *file = path_in(start_afresh(), "choices.txt");
    check_fft(&params, 0);
    assert_true(usage_now().compiles > 0);
    reopen_device();
    check_fft(&params, 1);
    assert_int_equal(usage_now().compiles, 0);
    OK(fft_tuning_export(device, file));

    start_afresh();
    size_t imported = 0;
    OK(fft_tuning_import(device, file, &imported));
    assert_true(imported >= 1);
    check_fft(&params, 0);
}

#define KEEP_FUNCTION                                                                              \
    "void keep(fft_site site, vec2 x) { store_f32x2(site.user[0], site.element, x); }"

static void unfit_tuning_is_set_aside(size_t row)
{
    start_afresh();
    fft_params params = FFT_PARAMS(ROWS(2, 1024), FORWARD, .spectrum = {.store = "keep"},
                                   .functions = KEEP_FUNCTION);
    OK(tuning_remember(device,
                       "native forward batch:2,dft:1024 side c64 2:1024,1024:1 side c64 "
                       "2:1024,1024:1 store norm 0",
                       "native native tile=256"));
    assert_int_equal(cost_of_plan(new_plan(&params), FFT_FORWARD).passes, 2);
    OK(tuning_remember(device,
                       "native forward batch:2,dft:1024 side c64 2:1024,1024:1 side c64 "
                       "2:1024,1024:1 store norm 0 limit 1",
                       "native native tile=256"));
    params.workspace_limit = 1;
    assert_int_equal(cost_of_plan(new_plan(&params), FFT_FORWARD).passes, 1);
}

/* The function makes its side far larger than any buffer. */
static void what_cannot_be_timed_is_still_planned(size_t row)
{
    fft_params params =
        FFT_PARAMS(ROWS(2, 16), FORWARD, .tune = true, .functions = KEEP_FUNCTION,
                   .spectrum = {.store = "keep", .strides = LIST(INT64_C(1) << 50, 1)});
    assert_int_equal(cost_of_plan(new_plan(&params), FFT_FORWARD).passes, 1);
}

const test_case fft_planner_tests[] = {
    TEST(batch_axes_are_parted_as_one, 0, ON_LIMITED),
    TEST(highly_composite_lengths_are_cut_quickly, 3, NO_DEVICE),
    TEST(large_primes_are_nested, 3, NO_DEVICE),
    TEST(a_small_batch_is_spread_over_the_cores, 0, NO_DEVICE),
    TEST(a_small_padded_batch_is_not_parted, 0, NO_DEVICE),
    TEST(a_limit_is_met_if_any_batch_meets_it, 4, NO_DEVICE),
    TEST(the_least_workspace_may_need_a_cut, 0, NO_DEVICE),
    TEST(a_prime_that_no_tile_holds_is_not_searched, 0, NO_DEVICE),
    TEST(unfit_tuning_is_set_aside, 0, ON_NATIVE),
    TEST(what_cannot_be_timed_is_still_planned, 0, ON_NATIVE),
    TEST(takes_one_pass, COUNT_OF(single_passes), ON_NATIVE),
    TEST(workspace_is_within_the_data, COUNT_OF(hungry_batches), ON_LIMITED),
    TEST(workspace_limit_is_honoured, 2 * COUNT_OF(hungry_batches), ON_LIMITED),
    CASE(second_handle_compiles_nothing, 0),
    TEST(tuning_is_remembered, 0, ON_AUTO),
    {0},
};
