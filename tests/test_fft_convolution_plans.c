/* Using a convolution plan: prepared filters, workspace, graphs and refusals. */
#include "convolution_check.h"

#define PROBLEM FFT_CONVOLUTION_PARAMS

/* On the weak device the first takes one pass, and the others several. */
static const fft_convolution_params problems[] = {
    PROBLEM(ROWS(5, 200), .filter_shape = {5, 17}, .mode = FFT_SAME, .dtype = GPU_F32),
    PROBLEM(ROWS(13, 5000), .filter_shape = {1, 99}, .mode = FFT_VALID, .correlate = true),
    PROBLEM(ROWS(7, 70, 90), .filter_shape = {7, 4, 5}, .mode = FFT_SAME, .dtype = GPU_F32),
};

static void convolve_and_check(convolution_trial *trial, bool with_new_filter)
{
    refill_convolution(trial, with_new_filter);
    OK(fft_convolve(stream, trial->plan, &trial->buffers));
    check_convolved(trial);
}

static size_t scratch_of_a_dry_run(const convolution_trial *trial,
                                   const fft_convolution_buffers *buffers)
{
    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    OK(fft_convolve(dry, trial->plan, buffers));
    return info_of_stream(dry).scratch_needed;
}

static void prepared_stands_in_for_the_filter(size_t row)
{
    convolution_trial trial = new_convolution_trial(&problems[row], row % 2);
    uint64_t compiles = usage_now().compiles;
    guarded prepared =
        guarded_layout(GPU_U8, false, 1, LIST((int64_t)trial.info.prepared_bytes), NULL);
    guarded_allocate(&prepared, NULL, 16);
    guarded_clear(&prepared);
    trial.buffers.prepared = guarded_location(&prepared);
    /* The second turn replaces what the first prepared. */
    for (int turn = 0; turn < 2; turn++) {
        trial.buffers.filter = guarded_location(&trial.filter);
        convolve_and_check(&trial, true);
        assert_true(guarded_fetch(&prepared, &prepared, NULL));
        guarded_clear(&trial.filter);
        trial.buffers.filter = (gpu_location){0};
        convolve_and_check(&trial, false);
        assert_true(guarded_fetch(&prepared, NULL, NULL));
    }
    assert_true(scratch_of_a_dry_run(&trial, &trial.buffers) < trial.info.workspace_bytes);
    assert_int_equal(usage_now().compiles, compiles);
}

static void workspace_limit_is_honoured(size_t row)
{
    fft_convolution_params params = problems[1 + row];
    params.workspace_limit = 1;
    fft_convolution *plan;
    REFUSED(fft_convolution_create(device, &params, &plan), GPU_ERR_SCRATCH_LIMIT, "workspace");
    assert_null(plan);
    params.workspace_limit = bytes_named_by_error() * (row ? 2 : 3) / 2;
    convolution_trial trial = new_convolution_trial(&params, 0);
    assert_in_range(trial.info.workspace_bytes, 1, params.workspace_limit);
    convolve_and_check(&trial, true);
    assert_int_equal(info_of_stream(stream).scratch_needed, trial.info.workspace_bytes);
}

static void dry_run_and_graph(size_t row)
{
    convolution_trial trial = new_convolution_trial(&problems[row], 0);
    refill_convolution(&trial, true);
    size_t workspace = trial.info.workspace_bytes;
    assert_int_equal(scratch_of_a_dry_run(&trial, &trial.buffers), workspace);
    assert_int_equal(
        scratch_of_a_dry_run(&trial, &(fft_convolution_buffers)FFT_CONVOLUTION_BUFFERS()),
        workspace);
    gpu_stream *capped =
        new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.scratch_limit = workspace - 1));
    OK(gpu_stream_wait(stream));
    REFUSED(fft_convolve(capped, trial.plan, &trial.buffers), GPU_ERR_SCRATCH_LIMIT, "limit");
    OK(gpu_stream_wait(capped));

    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(fft_convolve(stream, trial.plan, &trial.buffers));
    OK(gpu_graph_end(stream, &graph));
    own(OWNED_GRAPH, graph);
    assert_true(guarded_fetch(&trial.output, NULL, NULL));
    /* The graph keeps what it needs of the plan. */
    drop(trial.plan);
    for (int replay = 0; replay < 2; replay++) {
        refill_convolution(&trial, true);
        OK(gpu_graph_launch(stream, graph));
        check_convolved(&trial);
    }
}

static const struct {
    fft_convolution_params params;
    const char *words;
} malformed[] = {
    {PROBLEM(.rank = 0), "rank"},
    {PROBLEM(SHAPE(0)), "length"},
    {PROBLEM(SHAPE(8), AXES(1)), "no axis"},
    {PROBLEM(SHAPE(8), .mode = (fft_convolution_mode)4), "mode"},
    {PROBLEM(SHAPE(8), .dtype = GPU_I16), "i16"},
    {PROBLEM(SHAPE(8), .filter_shape = {9}), "filter"},
    {PROBLEM(SHAPE(8), .filter_shape = {9}, .mode = FFT_VALID), "filter"},
    {PROBLEM(SHAPE(8), .filter_shape = {-1}, .mode = FFT_FULL), "filter"},
    {PROBLEM(ROWS(3, 8), .filter_shape = {2, 8}), "filter"},
    {PROBLEM(SHAPE(8), .filter_shape = {3}, .mode = FFT_FULL, .in_place = true), "place"},
    {PROBLEM(SHAPE(8), .output_strides = LIST(2), .in_place = true), "place"},
    {PROBLEM(SHAPE(8), .output_strides = LIST(0)), "cannot be written"},
    {PROBLEM(SHAPE(8), .filter_shape = {INT64_MAX}, .mode = FFT_FULL), "overflows"},
};

static void bad_plan(size_t row)
{
    fft_convolution *plan;
    REFUSED(fft_convolution_create(device, &malformed[row].params, &plan), GPU_ERR_INVALID,
            malformed[row].words);
    assert_null(plan);
}

static void no_f64(size_t row)
{
    set_variable("TANDEM_DISABLE", "f64");
    reopen_device();
    fft_convolution *plan;
    fft_convolution_params params = PROBLEM(SHAPE(8), .dtype = GPU_F64);
    REFUSED(fft_convolution_create(device, &params, &plan), GPU_ERR_UNSUPPORTED, "f64");
}

static void bad_executions(size_t row)
{
    enum {
        SIZE = 4096,
        NONE = -1
    };
    /* The input, the output and the filter take 64 bytes each. */
    static const struct {
        int input, output, filter, prepared;
        gpu_status wanted;
        const char *words;
    } cases[] = {
        {NONE, 64, 128, NONE, GPU_ERR_INVALID, "input"},
        {0, NONE, 128, NONE, GPU_ERR_INVALID, "output"},
        {0, 64, NONE, NONE, GPU_ERR_INVALID, "filter"},
        {0, 56, 128, NONE, GPU_ERR_INVALID, "overlaps"},
        {0, 64, 120, NONE, GPU_ERR_INVALID, "overlaps"},
        {0, 64, 128, 176, GPU_ERR_INVALID, "overlaps"},
        {0, 64, NONE, 112, GPU_ERR_INVALID, "overlaps"},
        {0, 64, 132, NONE, GPU_ERR_MISALIGNED, "filter"},
        {0, 64, 128, 200, GPU_ERR_MISALIGNED, "prepared"},
        {0, SIZE - 56, 128, NONE, GPU_ERR_RANGE, "output"},
        {0, 64, SIZE - 56, NONE, GPU_ERR_RANGE, "filter"},
        {0, 64, 128, SIZE - 16, GPU_ERR_RANGE, "prepared"},
    };
    const void *contents = random_bytes(SIZE);
    gpu_buffer *data = new_buffer(SIZE, contents);
    fft_convolution *plan = new_convolution(&(fft_convolution_params)PROBLEM(SHAPE(8)));
#define AT(offset) ((offset) == NONE ? (gpu_location){0} : (gpu_location){data, (size_t)(offset)})
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fft_convolution_buffers buffers =
            FFT_CONVOLUTION_BUFFERS(.input = AT(cases[i].input), .output = AT(cases[i].output),
                                    .filter = AT(cases[i].filter),
                                    .prepared = AT(cases[i].prepared));
        REFUSED(fft_convolve(stream, plan, &buffers), cases[i].wanted, cases[i].words);
    }
    assert_memory_equal(read_all(stream, data), contents, SIZE);
    reopen_device();
    REFUSED(fft_convolve(stream, plan, &(fft_convolution_buffers)FFT_CONVOLUTION_BUFFERS()),
            GPU_ERR_INVALID, "another device");
}

/* The taps that meet the input are those around 2^31. */
static void filter_past_32_bits(size_t row)
{
    const float ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    fft_convolution *plan = new_convolution(&(fft_convolution_params)FFT_CONVOLUTION_PARAMS(
        SHAPE(8), .filter_shape = {INT64_C(1) << 32}, .filter_strides = LIST(0), .mode = FFT_SAME,
        .dtype = GPU_F32));
    gpu_buffer *input = new_buffer(sizeof ones, ones), *output = new_zeros(sizeof ones);
    OK(fft_convolve(stream, plan,
                    &(fft_convolution_buffers)FFT_CONVOLUTION_BUFFERS(.input = {input},
                                                                      .filter = {input},
                                                                      .output = {output})));
    const float *sums = read_all(stream, output);
    for (int i = 0; i < 8; i++)
        assert_float_equal(sums[i], 8, 1e-5);
}

const test_case fft_convolution_plans_tests[] = {
    TEST(filter_past_32_bits, 0),
    TEST(prepared_stands_in_for_the_filter, COUNT_OF(problems), ON_LIMITED),
    TEST(workspace_limit_is_honoured, 2, ON_LIMITED),
    TEST(dry_run_and_graph, 2, ON_LIMITED),
    TEST(bad_plan, COUNT_OF(malformed)),
    TEST(no_f64, 0),
    TEST(bad_executions, 0),
    {0},
};
