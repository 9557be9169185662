/* Problems and executions that must be refused, with the data left alone. */
#include "fft_check.h"

#define EIGHT .rank = 1, .shape = {8}
#define VENDOR .engine = "vendor"

static const int64_t nine[] = {9}, two_by_eight[] = {2, 8}, zero[] = {0}, huge[] = {INT64_MAX};

static const struct {
    fft_params params;
    gpu_status wanted;
    const char *words;
} bad_plans[] = {
    {FFT_PARAMS(.rank = 0), GPU_ERR_INVALID, "rank 0"},
    {FFT_PARAMS(.rank = 9), GPU_ERR_INVALID, "rank 9"},
    {FFT_PARAMS(.rank = 2, .shape = {8, 0}), GPU_ERR_INVALID, "axis 1 has length 0"},
    {FFT_PARAMS(.rank = 2, .shape = {-1, 8}, .axis_count = 1, .axes = {1}), GPU_ERR_INVALID, "-1"},
    {FFT_PARAMS(.rank = 2, .shape = {INT64_C(1) << 32, INT64_C(1) << 32}), GPU_ERR_INVALID,
     "overflows"},
    {FFT_PARAMS(.rank = 1, .shape = {INT64_C(1) << 59}), GPU_ERR_UNSUPPORTED, "2^38 points"},
    {FFT_PARAMS(.rank = 1, .shape = {INT64_C(1) << 37}), GPU_ERR_UNSUPPORTED, "largest buffer"},
    {FFT_PARAMS(EIGHT, .axis_count = 1, .axes = {1}), GPU_ERR_INVALID, "no axis 1"},
    {FFT_PARAMS(EIGHT, .axis_count = 2), GPU_ERR_INVALID, "2 axes"},
    {FFT_PARAMS(.rank = 2, .shape = {8, 8}, .axis_count = 2, .axes = {1, -1}), GPU_ERR_INVALID,
     "twice"},
    {FFT_PARAMS(EIGHT, .norm = (fft_norm)4), GPU_ERR_INVALID, "normalisation"},
    {FFT_PARAMS(EIGHT, .orthogonal = (fft_orthogonal)3), GPU_ERR_INVALID, "fft_orthogonal"},
    {FFT_PARAMS(EIGHT, .only = (fft_direction)3), GPU_ERR_INVALID, "direction"},
    {FFT_PARAMS(EIGHT, .kinds = {(fft_kind)9}), GPU_ERR_INVALID, "kind"},
    {FFT_PARAMS(SHAPE(1), .kinds = {FFT_DCT1}), GPU_ERR_INVALID, "DCT-I"},
    {FFT_PARAMS(EIGHT, .signal = {.dtype = (gpu_dtype)99}), GPU_ERR_INVALID, "type"},
    {FFT_PARAMS(EIGHT, .spectrum = {.dtype = GPU_F32}), GPU_ERR_INVALID, "complex"},
    {FFT_PARAMS(EIGHT, REAL, .spectrum = {GPU_F32}), GPU_ERR_INVALID, "complex"},
    {FFT_PARAMS(EIGHT, REAL, .kinds = {FFT_DCT2}, .spectrum = {GPU_C64}), GPU_ERR_INVALID, "real"},
    {FFT_PARAMS(EIGHT, .signal = {GPU_CI8}, INVERSE), GPU_ERR_INVALID, "read"},
    {FFT_PARAMS(EIGHT, .spectrum = {GPU_CI16}, FORWARD), GPU_ERR_INVALID, "read"},
    {FFT_PARAMS(EIGHT, .signal = {GPU_F32, .multiplier = GPU_C64}), GPU_ERR_INVALID, "multiplier"},
    {FFT_PARAMS(EIGHT, .signal = {.multiplier = (gpu_dtype)99}), GPU_ERR_INVALID, "multiplier"},
    {FFT_PARAMS(EIGHT, .signal = {.load = "fetch"}), GPU_ERR_INVALID, "functions"},
    {FFT_PARAMS(EIGHT, .spectrum = {.store = "keep"}), GPU_ERR_INVALID, "functions"},
    {FFT_PARAMS(EIGHT, .signal = {.load = "fetch"},
                .functions = "vec2 fetch(fft_site site) { return undeclared; }"),
     GPU_ERR_COMPILE, "undeclared"},
    {FFT_PARAMS(EIGHT, .signal = {.load = "misspelt"},
                .functions = "vec2 fetch(fft_site site) { return vec2(1.0f, 0.0f); }"),
     GPU_ERR_COMPILE, "misspelt"},
    {FFT_PARAMS(EIGHT, VENDOR, .kinds = {FFT_DCT2}), GPU_ERR_UNSUPPORTED, "cosine"},
    {FFT_PARAMS(EIGHT, VENDOR, .signal = {GPU_F16}), GPU_ERR_UNSUPPORTED, "f16"},
    {FFT_PARAMS(EIGHT, VENDOR, .spectrum = {GPU_C128}), GPU_ERR_UNSUPPORTED},
    {FFT_PARAMS(EIGHT, VENDOR, .signal = {.multiplier = GPU_F32}), GPU_ERR_UNSUPPORTED},
    {FFT_PARAMS(EIGHT, VENDOR, .signal = {.load = "fetch"},
                .functions = "vec2 fetch(fft_site site) { return vec2(1.0f, 0.0f); }"),
     GPU_ERR_UNSUPPORTED},
    {FFT_PARAMS(EIGHT, .signal = {.dtype = GPU_F32, .split = true}), GPU_ERR_INVALID, "split"},
    {FFT_PARAMS(EIGHT, .in_place = true, .signal = {.split = true}), GPU_ERR_INVALID, "split"},
    {FFT_PARAMS(EIGHT, .signal = {.extents = nine}), GPU_ERR_INVALID, "extent 9"},
    {FFT_PARAMS(.rank = 2, .shape = {3, 8}, .axis_count = 1, .axes = {1},
                .signal = {.extents = two_by_eight}),
     GPU_ERR_INVALID, "not transformed"},
    {FFT_PARAMS(EIGHT, .signal = {.strides = huge}), GPU_ERR_INVALID, "overflows"},
    {FFT_PARAMS(EIGHT, .spectrum = {.strides = zero}, .only = FFT_FORWARD), GPU_ERR_INVALID,
     "cannot be written"},
    {FFT_PARAMS(EIGHT, .engine = "fftw"), GPU_ERR_INVALID, "\"fftw\" is not an engine"},
};

static void bad_plan(size_t row)
{
    fft_plan *plan;
    REFUSED(fft_plan_create(device, &bad_plans[row].params, &plan), bad_plans[row].wanted,
            bad_plans[row].words);
    assert_null(plan);
}

static bool runs_on(const char *asked, const char *engine)
{
    fft_plan *plan = new_plan(&(fft_params)FFT_PARAMS(EIGHT, .engine = asked, FORWARD));
    fft_plan_info info = info_of_plan(plan);
    return strcmp(info.engine, engine) == 0 && strcmp(info.forward.engine, engine) == 0;
}

static void engines(size_t row)
{
    const char *ours = backend_is("cuda") ? "cufft" : "vkfft",
               *theirs = backend_is("cuda") ? "vkfft" : "cufft";
    fft_plan *plan;
    set_variable("TANDEM_FFT_ENGINE", theirs);
    REFUSED(fft_plan_create(device, &(fft_params)FFT_PARAMS(EIGHT), &plan), GPU_ERR_UNSUPPORTED,
            theirs);
    assert_true(runs_on(ours, ours));
    assert_true(runs_on("native", "native"));
    new_plan(&(fft_params)FFT_PARAMS(EIGHT, .engine = "auto", FORWARD));
    set_variable("TANDEM_FFT_ENGINE", "vendor");
    assert_true(runs_on(NULL, ours));
}

static void no_f64(size_t row)
{
    set_variable("TANDEM_DISABLE", "f64");
    reopen_device();
    fft_plan *plan;
    REFUSED(fft_plan_create(device, &(fft_params)FFT_PARAMS(EIGHT, .signal = {.dtype = GPU_C128}),
                            &plan),
            GPU_ERR_UNSUPPORTED, "f64");
    REFUSED(fft_plan_create(device, &(fft_params)FFT_PARAMS(EIGHT, .spectrum = {GPU_C128}), &plan),
            GPU_ERR_UNSUPPORTED, "f64");
    REFUSED(gpu_fft_scale(stream, &(gpu_tensor){new_zeros(8), 0, GPU_F64}, 2), GPU_ERR_UNSUPPORTED,
            "f64");
}

static void bad_executions(size_t row)
{
    const void *contents = random_bytes(256);
    gpu_buffer *data = new_buffer(256, contents);
    fft_plan *apart = new_plan(&(fft_params)FFT_PARAMS(EIGHT, .only = FFT_FORWARD));
    fft_plan *in_place =
        new_plan(&(fft_params)FFT_PARAMS(EIGHT, .in_place = true, .signal = {.dtype = GPU_F32}));
    fft_plan *split = new_plan(&(fft_params)FFT_PARAMS(EIGHT, .spectrum = {.split = true}));
    fft_plan *broadcast = new_plan(&(fft_params)FFT_PARAMS(EIGHT, .signal = {.strides = zero}));
#define AT(offset) .input = data, .output = data, .output_offset = (offset)
    const struct {
        const fft_plan *plan;
        fft_direction direction;
        fft_buffers buffers;
        gpu_status wanted;
        const char *words;
    } cases[] = {
        {apart, 0, FFT_BUFFERS(AT(64)), GPU_ERR_INVALID, "FFT_FORWARD"},
        {apart, FFT_INVERSE, FFT_BUFFERS(AT(64)), GPU_ERR_INVALID, "forward direction only"},
        {apart, FFT_FORWARD, FFT_BUFFERS(.input = data), GPU_ERR_INVALID,
         "output: the buffer is NULL"},
        {apart, FFT_FORWARD, FFT_BUFFERS(AT(0)), GPU_ERR_INVALID, "in_place"},
        {apart, FFT_FORWARD, FFT_BUFFERS(AT(56)), GPU_ERR_INVALID, "overlaps"},
        {apart, FFT_FORWARD, FFT_BUFFERS(AT(68)), GPU_ERR_MISALIGNED, "68"},
        {apart, FFT_FORWARD, FFT_BUFFERS(AT(200)), GPU_ERR_RANGE, "holds 256"},
        {apart, FFT_FORWARD, FFT_BUFFERS(AT(SIZE_MAX - 7)), GPU_ERR_RANGE, "holds 256"},
        {apart, FFT_FORWARD, FFT_BUFFERS(AT(64), .input_imag = data), GPU_ERR_INVALID, "not split"},
        {in_place, FFT_FORWARD, FFT_BUFFERS(AT(64)), GPU_ERR_INVALID, "in place"},
        {in_place, FFT_FORWARD, FFT_BUFFERS(.input = data, .input_offset = 4), GPU_ERR_MISALIGNED,
         "c64"},
        {split, FFT_FORWARD, FFT_BUFFERS(AT(64)), GPU_ERR_INVALID, "output_imag"},
        {split, FFT_FORWARD, FFT_BUFFERS(AT(64), .output_imag = data, .output_imag_offset = 92),
         GPU_ERR_INVALID, "overlaps"},
        {broadcast, FFT_INVERSE, FFT_BUFFERS(AT(64)), GPU_ERR_INVALID, "cannot be written"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        REFUSED(fft_execute(stream, cases[i].plan, cases[i].direction, &cases[i].buffers),
                cases[i].wanted, cases[i].words);
    assert_memory_equal(read_all(stream, data), contents, 256);
    reopen_device();
    REFUSED(fft_execute(stream, apart, FFT_FORWARD, &cases[0].buffers), GPU_ERR_INVALID,
            "another device");
}

static void multiplier_in_an_input_that_may_be_spoiled(size_t row)
{
    fft_plan *plan =
        new_plan(&(fft_params)FFT_PARAMS(EIGHT, .spectrum = {.multiplier = GPU_C64},
                                         .only = FFT_FORWARD, .may_overwrite_input = true));
    gpu_buffer *data = new_zeros(128);
    fft_buffers buffers = FFT_BUFFERS(AT(64), .output_multiplier = {data});
    REFUSED(fft_execute(stream, plan, FFT_FORWARD, &buffers), GPU_ERR_INVALID, "overlaps");
}

static void bad_fused_executions(size_t row)
{
    const void *contents = random_bytes(256);
    gpu_buffer *data = new_buffer(256, contents);
    /* The input takes bytes 0 to 16, the output 64 to 128, and the multipliers 32 and 64 bytes. */
    fft_plan *plan = new_plan(&(fft_params)FFT_PARAMS(
        EIGHT, .signal = {GPU_CI8, .multiplier = GPU_F32}, .spectrum = {.multiplier = GPU_C64}));
    const struct {
        gpu_location on_input, on_output;
        gpu_status wanted;
        const char *words;
    } cases[] = {
        {{NULL}, {data, 192}, GPU_ERR_INVALID, "input_multiplier"},
        {{data, 128}, {NULL}, GPU_ERR_INVALID, "output_multiplier"},
        {{data, 228}, {data, 128}, GPU_ERR_RANGE, "input_multiplier"},
        {{data, 128}, {data, 200}, GPU_ERR_RANGE, "output_multiplier"},
        {{data, 128}, {data, 164}, GPU_ERR_MISALIGNED, "output_multiplier"},
        {{data, 36}, {data, 192}, GPU_ERR_INVALID, "overlaps"},
        {{data, 32}, {data, 120}, GPU_ERR_INVALID, "overlaps"},
    };
    fft_buffers buffers = FFT_BUFFERS(AT(64));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffers.input_multiplier = cases[i].on_input;
        buffers.output_multiplier = cases[i].on_output;
        REFUSED(fft_execute(stream, plan, FFT_FORWARD, &buffers), cases[i].wanted, cases[i].words);
    }
    buffers.input_multiplier.offset = buffers.output_multiplier.offset = 192;
    REFUSED(fft_execute(stream, plan, FFT_INVERSE, &buffers), GPU_ERR_INVALID, "read");
    assert_memory_equal(read_all(stream, data), contents, 256);
    /* What is only read may overlap. */
    OK(fft_execute(stream, plan, FFT_FORWARD, &buffers));
}

static void in_place_real_needs_its_padding(size_t row)
{
    fft_plan *plan =
        new_plan(&(fft_params)FFT_PARAMS(.rank = 2, .shape = {52, 52}, .in_place = true,
                                         .only = FFT_FORWARD, .signal = {.dtype = GPU_F32}));
    fft_buffers buffers = FFT_BUFFERS(.input = new_buffer(sizeof(float[52][52]), NULL));
    REFUSED(fft_execute(stream, plan, FFT_FORWARD, &buffers), GPU_ERR_RANGE, "2808");
}

const test_case fft_refusals_tests[] = {
    TEST(multiplier_in_an_input_that_may_be_spoiled, 0),
    TEST(bad_plan, COUNT_OF(bad_plans)),
    TEST(engines, 0),
    CASE(no_f64, 0),
    TEST(bad_executions, 0, ON_NATIVE | ON_VENDOR),
    TEST(bad_fused_executions, 0, ON_NATIVE),
    CASE(in_place_real_needs_its_padding, 0),
    {0},
};
