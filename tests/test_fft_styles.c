/* Whatever tuning may choose must give right results. These are also the shapes of kernel that a
 * GPU gets by rule and a software device does not: long butterflies, whole exchanges and wide
 * tiles. */
#include "fft_random.h"

#include "fft/plan.h"

static void check_in_style(fft_params params, const char *style, size_t offset)
{
    gpu_dtype part = dtype_part(params.signal.dtype);
    skip_unless(has(GPU_CAP_F64) || part != GPU_F64, "f64");
    plan_choice choice = {0};
    style_read(style, &choice.style);
    params.workspace_limit = 0;
    fft_problem problem;
    fft_plan *plan;
    OK(problem_from_params(device, &params, &problem));
    OK(create_plan(device, &problem, &choice, &plan));
    check_fft_plan(own(OWNED_PLAN, plan), &params, offset, NULL);
}

static const struct {
    const char *style;
    fft_params params;
} styled[] = {
    {"points=32", FFT_PARAMS(ROWS(3, 32 * 27), FORWARD)},
    {"points=32 twiddles=2", FFT_PARAMS(ROWS(3, 30 * 25), FORWARD)},
    {"points=16 exchange=1 twiddles=1", FFT_PARAMS(ROWS(3, 16 * 15 * 14), INVERSE)},
    {"points=8", FFT_PARAMS(ROWS(3, 37 * 6), FORWARD)},
    {"points=12 prime=1 exchange=1", FFT_PARAMS(ROWS(3, 73), FORWARD)},
    {"prime=2", FFT_PARAMS(ROWS(3, 73), FORWARD)},
    {"staging=1024 exchange=1", FFT_PARAMS(ROWS(3, 6, 40), REAL)},
    {"staging=1 fill=4096", FFT_PARAMS(ROWS(70, 12), REAL)},
    {"tile=256 run=16", FFT_PARAMS(ROWS(2, 9000), FORWARD)},
    /* A nested prime alone, first, last and between stages, by each algorithm. */
    {"prime=3", FFT_PARAMS(ROWS(5, 73), INVERSE)},
    {"prime=1", FFT_PARAMS(ROWS(3, 6 * 67), FORWARD)},
    {"prime=1 exchange=1", FFT_PARAMS(ROWS(3, 4, 83), FORWARD)},
    {"prime=1", FFT_PARAMS(ROWS(3, 10, 3 * 41), INVERSE)},
    /* In a packed axis, where it may be the only stage, beside one, and in an odd one. */
    {"prime=1", FFT_PARAMS(ROWS(3, 2 * 37), REAL)},
    {"prime=3", FFT_PARAMS(ROWS(3, 6 * 43), REAL)},
    {"prime=1", FFT_PARAMS(ROWS(2, 41, 8), REAL)},
    {"prime=1", FFT_PARAMS(ROWS(3, 3 * 67), REAL)},
    /* In an axis that is cut, with the twiddles before it and after. */
    {"prime=1 tile=256", FFT_PARAMS(ROWS(2, 67 * 71), .in_place = true, FORWARD)},
    {"prime=1 tile=256", FFT_PARAMS(ROWS(2, 67 * 71 * 2), INVERSE)},
    {"prime=3 tile=512", FFT_PARAMS(ROWS(2, 4 * 37 * 83), REAL)},
    /* In exchanges that are larger than any shared memory. */
    {"prime=1 points=16", FFT_PARAMS(ROWS(1, 120 * 127), FORWARD)},
    {"prime=3 points=16", FFT_PARAMS(ROWS(1, 120 * 101), REAL)},
    {"exchange=3", FFT_PARAMS(ROWS(3, 12, 40), REAL)},
    {"exchange=3 prime=1", FFT_PARAMS(ROWS(3, 6 * 67), FORWARD)},
    /* As for lengths past 2^28. */
    {"wide=1 tile=256", FFT_PARAMS(ROWS(3, 1200), REAL)},
    {"wide=1 tile=256", FFT_PARAMS(ROWS(3, 167), FORWARD)},
    {"wide=1", FFT_PARAMS(ROWS(3, 11), REAL, .kinds = {FFT_DST1}, FORWARD)},
};

static void listed(size_t row)
{
    check_in_style(styled[row].params, styled[row].style, row % 2);
}

/* A GPU cuts so few transforms into small tiles, to keep its cores busy. */
static const fft_params in_large_tiles[] = {
    FFT_PARAMS(ROWS(3, 8192), FORWARD),
    FFT_PARAMS(ROWS(3, 16384), INVERSE),
    FFT_PARAMS(ROWS(3, 10000), FORWARD),
    FFT_PARAMS(ROWS(3, 8191), FORWARD),
    FFT_PARAMS(ROWS(3, 10007), INVERSE),
    FFT_PARAMS(ROWS(3, 15 * 757), FORWARD),
    FFT_PARAMS(ROWS(3, 4099), .signal = {GPU_C128}, FORWARD),
    FFT_PARAMS(ROWS(3, 32768), REAL),
    FFT_PARAMS(ROWS(3, 83 * 797), REAL, .in_place = true),
    FFT_PARAMS(ROWS(3, 128, 128), FORWARD),
    FFT_PARAMS(ROWS(3, 32, 32, 32), REAL),
    FFT_PARAMS(ROWS(2, 1080, 1920), .in_place = true, FORWARD),
};

static void as_in_a_large_batch(size_t row)
{
    skip_unless(device_info.kind != GPU_DEVICE_SOFTWARE, "a GPU");
    check_in_style(in_large_tiles[row], "cores=1", 0);
}

static void at_random(size_t row)
{
    static const struct {
        const char *name;
        int values[4];
    } settings[] = {
        {"points", {4, 12, 16, 32}}, {"tile", {256, 1024, 4096}},
        {"fill", {1, 512, 8192}},    {"run", {8, 32, 128}},
        {"exchange", {1, 2, 3}},     {"twiddles", {1, 2}},
        {"prime", {1, 2, 3}},        {"staging", {1, 1024}},
        {"registers", {1, 2}},       {"wide", {1}},
        {"cores", {1, 1, 1000}},
    };
    seed_random(row);
    bytes style = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        bytes_print(&style, " %s=%d", settings[i].name,
                    ONE_IN(3) ? 0 : settings[i].values[random_below(4)]);
    check_in_style(random_fft_problem(30000), own(OWNED_MEMORY, style.data), random_below(4));
}

static void unknown_settings_are_skipped(size_t row)
{
    native_style style = {0};
    style_read(" later=3 points=16  tile=-5 run=99999999999 fill= prime=2", &style);
    bytes text = {0};
    style_print(&style, &text);
    assert_string_equal(own(OWNED_MEMORY, text.data), " points=16 prime=2");
}

const test_case fft_styles_tests[] = {
    TEST(listed, COUNT_OF(styled)),
    TEST(as_in_a_large_batch, COUNT_OF(in_large_tiles)),
    TEST(at_random, 600, SLOW),
    TEST(unknown_settings_are_skipped, 0, NO_DEVICE),
    {0},
};
