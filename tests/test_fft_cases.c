/* Inputs on which other GPU libraries have failed. Most results are known in closed form. */
#include "convolution_check.h"

#include <math.h>

static void check_near(double got, double wanted, double scale, size_t at)
{
    CHECK(fabs(got - wanted) <= 1e-5 * scale, "value %zu is %g, not %g", at, got, wanted);
}

/* Out of place, on buffers of exactly the plan's sizes. */
static void *execute(const fft_plan *plan, fft_direction direction, const void *input)
{
    fft_plan_info info = info_of_plan(plan);
    bool forward = direction == FFT_FORWARD;
    gpu_buffer *in = new_buffer(forward ? info.signal_bytes : info.spectrum_bytes, input);
    gpu_buffer *out = new_buffer(forward ? info.spectrum_bytes : info.signal_bytes, NULL);
    OK(fft_execute(stream, plan, direction, &(fft_buffers)FFT_BUFFERS(.input = in, .output = out)));
    return read_all(stream, out);
}

static void *transform(const fft_params *params, fft_direction direction, const void *input)
{
    return execute(new_plan(params), direction, input);
}

/* Their inverses are given spectra that are not Hermitian. */
static const fft_params awkward_problems[] = {
    FFT_PARAMS(ROWS(2, 3, 5)),
    FFT_PARAMS(ROWS(2, 2, 3, 5)),
    FFT_PARAMS(ROWS(3, 1)),
    FFT_PARAMS(ROWS(5, 17), .in_place = true),
    FFT_PARAMS(ROWS(2, 6140)),
    FFT_PARAMS(SHAPE(85054)),
    FFT_PARAMS(SHAPE(5489), REAL),
    FFT_PARAMS(ROWS(3, 19683), REAL),
    FFT_PARAMS(SHAPE(2, 131072), REAL),
    FFT_PARAMS(SHAPE(243, 256), REAL),
    FFT_PARAMS(SHAPE(135, 256), REAL, .in_place = true),
    FFT_PARAMS(SHAPE(263, 263), REAL),
    FFT_PARAMS(SHAPE(284, 284), .signal = {GPU_F64}),
    FFT_PARAMS(SHAPE(3, 1, 6, 5), AXES(1, 2, 3), .signal = {.strides = LIST(0, 7, -1, 6)},
               .spectrum = {.strides = LIST(-31, 0, 5, -1)}, FORWARD),
};

static void awkward(size_t row)
{
    check_fft(&awkward_problems[row], row % 2);
}

static void real_rows_are_not_padded(size_t row)
{
    fft_params params = FFT_PARAMS(.rank = 2, .shape = {3, 16}, .axis_count = 1, .axes = {-1},
                                   .signal = {.dtype = GPU_F32});
    float signal[3][16];
    for (int batch = 0; batch < 3; batch++)
        for (int i = 0; i < 16; i++)
            signal[batch][i] = (float)batch + 1;
    fft_plan *plan = new_plan(&params);
    float(*spectrum)[9 * 2] = execute(plan, FFT_FORWARD, signal);
    for (int batch = 0; batch < 3; batch++)
        for (size_t i = 0; i < COUNT_OF(*spectrum); i++)
            check_near(spectrum[batch][i], i ? 0 : 16 * (batch + 1), 16, i);
    check_fft_plan(plan, &params, 0, NULL);
}

static void batch_innermost(size_t row)
{
    fft_params params = FFT_PARAMS(.rank = 3, .shape = {4, 6, 2}, .axis_count = 2, .axes = {0, 1},
                                   .signal = {.dtype = GPU_F32}, .only = FFT_FORWARD);
    float signal[4 * 6 * 2];
    for (size_t i = 0; i < COUNT_OF(signal); i++)
        signal[i] = (float)(i % 2) + 1;
    float *spectrum = transform(&params, FFT_FORWARD, signal);
    for (size_t i = 0; i < sizeof(float[4][4][2][2]) / sizeof(float); i++)
        check_near(spectrum[i], i == 0 ? 24 : i == 2 ? 48 : 0, 48, i);
}

static void split_complex(size_t row)
{
    fft_plan *plan =
        new_plan(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {4}, .in_place = true,
                                         .signal = {.split = true}, .spectrum = {.split = true}));
    float planes[] = {1, 2, 3, 4, 0, 0, 0, 0};
    const float wanted[] = {10, -2, -2, -2, 0, 2, 0, -2};
    gpu_buffer *data = new_buffer(sizeof planes, planes);
    OK(fft_execute(stream, plan, FFT_FORWARD,
                   &(fft_buffers)FFT_BUFFERS(.input = data, .input_imag = data,
                                             .input_imag_offset = sizeof planes / 2)));
    OK(gpu_buffer_read(stream, data, 0, planes, sizeof planes));
    for (size_t i = 0; i < COUNT_OF(planes); i++)
        check_near(planes[i], wanted[i], 10, i);
}

static void cosine_along_each_axis(size_t axis)
{
    skip_unless(has(GPU_CAP_F64), "f64");
    fft_params params = FFT_PARAMS(SHAPE(4, 4, 4), AXES((int)axis), .kinds = {FFT_DCT2},
                                   .signal = {GPU_F64}, FORWARD);
    if (vendor_declines(&params))
        return;
    const double wanted[] = {20, -6.308644, 0, -0.448342};
    size_t stride = (size_t)16 >> 2 * axis;
    double signal[64];
    for (size_t i = 0; i < COUNT_OF(signal); i++)
        signal[i] = (double)(i / stride % 4 + 1);
    double *spectrum = transform(&params, FFT_FORWARD, signal);
    for (size_t i = 0; i < COUNT_OF(signal); i++)
        check_near(spectrum[i], wanted[i / stride % 4], 0.1, i);
}

static const struct {
    fft_params params;
    double value, sum;
} constant_halves[] = {
    {FFT_PARAMS(SHAPE(64, 64, 64), .signal = {GPU_F16}, .norm = FFT_NORM_FORWARD, FORWARD), .5, .5},
    {FFT_PARAMS(SHAPE(64, 64, 64), .signal = {GPU_C32}, .norm = FFT_NORM_FORWARD, FORWARD), .5, .5},
    {FFT_PARAMS(SHAPE(48), .signal = {GPU_F16}, FORWARD), 1, 48},
};

/* Before it is scaled, the sum is past the largest f16. */
static void half_does_not_overflow(size_t row)
{
    const fft_params *params = &constant_halves[row].params;
    if (vendor_declines(params))
        return;
    fft_plan *plan = new_plan(params);
    fft_plan_info info = info_of_plan(plan);
    char *signal = new_memory(info.signal_bytes);
    for (size_t byte = 0; byte < info.signal_bytes; byte += gpu_dtype_size(params->signal.dtype))
        write_number(GPU_F16, signal + byte, constant_halves[row].value);
    const uint16_t *spectrum = execute(plan, FFT_FORWARD, signal);
    double sum = constant_halves[row].sum;
    for (size_t i = 0; i < info.spectrum_bytes / sizeof *spectrum; i++)
        check_near((double)read_number(GPU_F16, &spectrum[i]), i ? 0 : sum, sum, i);
}

static void fused_multiplier(size_t row)
{
    fft_params params = FFT_PARAMS(SHAPE(8), .signal = {.multiplier = GPU_F32}, FORWARD);
    if (vendor_declines(&params))
        return;
    const float signs[] = {1, -1, 1, -1, 1, -1, 1, -1};
    const float ones[][2] = {{1}, {1}, {1}, {1}, {1}, {1}, {1}, {1}};
    fft_buffers buffers =
        FFT_BUFFERS(.input = new_buffer(sizeof ones, ones), .output = new_buffer(sizeof ones, NULL),
                    .input_multiplier = {new_buffer(sizeof signs, signs)});
    OK(fft_execute(stream, new_plan(&params), FFT_FORWARD, &buffers));
    const float *spectrum = read_all(stream, buffers.output);
    for (size_t i = 0; i < 16; i++)
        check_near(spectrum[i], i == 2 * 4 ? 8 : 0, 1, i);
    assert_memory_equal(read_all(stream, buffers.input), ones, sizeof ones);
}

static const fft_convolution_params rolls[] = {
    FFT_CONVOLUTION_PARAMS(ROWS(3, 449), .dtype = GPU_C128),
    FFT_CONVOLUTION_PARAMS(ROWS(3, 2048), .dtype = GPU_C128),
    FFT_CONVOLUTION_PARAMS(ROWS(3, 4096), .dtype = GPU_C128),
    FFT_CONVOLUTION_PARAMS(ROWS(3, 8, 8, 8), .dtype = GPU_C128),
};

static void shifted_impulse_rolls_the_input(size_t row)
{
    const fft_convolution_params *params = &rolls[row];
    fft_convolution *plan = new_convolution(params);
    size_t count = 2 * (size_t)count_of_shape(params->rank, params->shape);
    size_t line = 2 * (size_t)params->shape[params->rank - 1], size = count * sizeof(double);
    double *input = new_memory(size), *impulse = new_memory(size / 3);
    for (size_t i = 0; i < count; i++)
        input[i] = random_signed();
    impulse[2] = 1;
    fft_convolution_buffers buffers =
        FFT_CONVOLUTION_BUFFERS(.input = {new_buffer(size, input)},
                                .output = {new_buffer(size, NULL)},
                                .filter = {new_buffer(size / 3, impulse)});
    OK(fft_convolve(stream, plan, &buffers));
    const double *output = read_all(stream, buffers.output.buffer);
    for (size_t i = 0; i < count; i++)
        check_near(output[i], input[i - i % line + (i + line - 2) % line], 1e-9, i);
}

static void padding(size_t row)
{
    enum {
        LENGTH = 12288
    };
    check_fft(&(fft_params)FFT_PARAMS(.rank = 2, .shape = {8, 8},
                                      .signal = {.extents = (int64_t[]){4, 4}}),
              0);
    skip_unless(has(GPU_CAP_F64), "f64");
    fft_params params = FFT_PARAMS(.rank = 1, .shape = {LENGTH}, .signal = {.dtype = GPU_F64},
                                   .spectrum = {.extents = (int64_t[]){2}}, .only = FFT_INVERSE);
    double *signal = transform(&params, FFT_INVERSE, (double[]){0, 0, LENGTH / 2.0, 0});
    for (size_t i = 0; i < LENGTH; i++)
        check_near(signal[i], cos(2 * M_PI * (double)i / LENGTH), 1e-9, i);
}

static const int64_t long_lengths[] = {12288, 16384, 55296};

static void little_shared_memory(size_t row)
{
    set_variable("TANDEM_LIMITS", "shared=16384");
    reopen_device();
    size_t length = (size_t)long_lengths[row];
    float *impulse = new_memory(length * sizeof(float[2]));
    impulse[0] = 1;
    fft_params params = FFT_PARAMS(.rank = 1, .shape = {long_lengths[row]}, .only = FFT_FORWARD);
    float *spectrum = transform(&params, FFT_FORWARD, impulse);
    for (size_t i = 0; i < 2 * length; i++)
        check_near(spectrum[i], i % 2 == 0, 1, i);
}

static const fft_params limited_problems[] = {
    FFT_PARAMS(.rank = 2, .shape = {301, 256}, .axis_count = 1, .axes = {1}),
    FFT_PARAMS(.rank = 3, .shape = {11, 36, 60}, .axis_count = 2, .axes = {1, 2},
               .signal = {.dtype = GPU_F32}),
    FFT_PARAMS(.rank = 2, .shape = {9, 8192}, .axis_count = 1, .axes = {1}, .in_place = true),
};

static void few_and_small_groups(size_t row)
{
    set_variable("TANDEM_LIMITS", WEAK_DEVICE_LIMITS);
    reopen_device();
    check_fft(&limited_problems[row], 0);
}

static const fft_params isolated_problems[] = {
    FFT_PARAMS(ROWS(4, 16), REAL),
    FFT_PARAMS(ROWS(4, 15), REAL),
    FFT_PARAMS(ROWS(4, 127), REAL),
    FFT_PARAMS(ROWS(4, 1000), REAL),
    FFT_PARAMS(ROWS(4, 2187), REAL),
    FFT_PARAMS(ROWS(4, 3, 16), REAL),
    FFT_PARAMS(ROWS(4, 5, 9), REAL),
    FFT_PARAMS(ROWS(4, 19683), REAL, FORWARD),
    FFT_PARAMS(ROWS(4, 12), FORWARD),
    FFT_PARAMS(ROWS(4, 47), INVERSE),
    FFT_PARAMS(ROWS(4, 15), REAL, .kinds = {FFT_DCT2}),
};

/* Libraries that pack two real rows into one complex transform let each spoil the other. */
static void nan_stays_in_its_own_transform(size_t row)
{
    const fft_params *params = &isolated_problems[row];
    if (params->kinds[0] != FFT_DFT && vendor_declines(params))
        return;
    fft_plan *plan = new_plan(params);
    fft_plan_info info = info_of_plan(plan);
    skip_unless(strcmp(info.engine, "cufft") != 0 || params->shape[1] != 19683,
                "an engine that does not pack long odd rows in pairs");
    size_t counts[] = {info.signal_bytes / sizeof(float[4]),
                       info.spectrum_bytes / sizeof(float[4])};
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (params->only && params->only != direction)
            continue;
        size_t in = counts[direction == FFT_INVERSE], out = counts[direction == FFT_FORWARD];
        float *input = new_memory(4 * in * sizeof *input);
        for (size_t i = 0; i < 4 * in; i++)
            input[i] = (float)random_signed();
        const float *clean = execute(plan, direction, input);
        for (size_t i = in; i < 2 * in; i++)
            input[i] = NAN;
        const float *output = execute(plan, direction, input);
        assert_true(isnan(output[out]));
        for (size_t i = 0; i < 4 * out; i++)
            if (i / out != 1)
                check_near(output[i], clean[i], 0, i);
    }
}

const test_case fft_cases_tests[] = {
    CASE(awkward, COUNT_OF(awkward_problems)),
    CASE(real_rows_are_not_padded, 0),
    CASE(batch_innermost, 0),
    CASE(split_complex, 0),
    CASE(cosine_along_each_axis, 3),
    CASE(half_does_not_overflow, COUNT_OF(constant_halves)),
    CASE(fused_multiplier, 0),
    TEST(shifted_impulse_rolls_the_input, COUNT_OF(rolls)),
    CASE(padding, 0),
    CASE(little_shared_memory, COUNT_OF(long_lengths)),
    CASE(few_and_small_groups, COUNT_OF(limited_problems)),
    CASE(nan_stays_in_its_own_transform, COUNT_OF(isolated_problems)),
    {0},
};
