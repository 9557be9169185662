/* Inputs on which other GPU libraries have failed, with results known in closed form. */
#include "fft_check.h"

#include <math.h>

static void check_near(double got, double wanted, double scale, size_t at)
{
    CHECK(fabs(got - wanted) <= 1e-5 * scale, "value %zu is %g, not %g", at, got, wanted);
}

/* Out of place, on buffers of exactly the plan's sizes. */
static void *transform(const fft_params *params, fft_direction direction, const void *input)
{
    fft_plan *plan = new_plan(params);
    fft_plan_info info = FFT_PLAN_INFO();
    OK(fft_plan_get_info(plan, &info));
    bool forward = direction == FFT_FORWARD;
    gpu_buffer *in = new_buffer(forward ? info.signal_bytes : info.spectrum_bytes, input);
    gpu_buffer *out = new_buffer(forward ? info.spectrum_bytes : info.signal_bytes, NULL);
    OK(fft_execute(stream, plan, direction, &(fft_buffers)FFT_BUFFERS(.input = in, .output = out)));
    return read_all(stream, out);
}

static void real_rows_are_not_padded(size_t row)
{
    fft_params params = FFT_PARAMS(.rank = 2, .shape = {3, 16}, .axis_count = 1, .axes = {-1},
                                   .signal = {.dtype = GPU_F32});
    float signal[3][16];
    for (int batch = 0; batch < 3; batch++)
        for (int i = 0; i < 16; i++)
            signal[batch][i] = (float)batch + 1;
    float(*spectrum)[9 * 2] = transform(&params, FFT_FORWARD, signal);
    for (int batch = 0; batch < 3; batch++)
        for (size_t i = 0; i < COUNT_OF(*spectrum); i++)
            check_near(spectrum[batch][i], i ? 0 : 16 * (batch + 1), 16, i);
    check_fft(&params, 0);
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
    set_variable("TANDEM_LIMITS", "shared=16384,threads=128,groups=7");
    reopen_device();
    check_fft(&limited_problems[row], 0);
}

/* Just past lavapipe's binding range, a part of the vkfft engine, 32-bit bytes and 32-bit counts.
 */
static const int64_t large_batches[] = {16385, 131073, 524289, 2097153};

static void last_row_of_a_large_batch(size_t row)
{
    float impulse[1024][2] = {{1}}, first_row[1024][2];
    size_t size = (size_t)large_batches[row] * sizeof impulse;
    gpu_buffer *data;
    if (size > device_info.max_buffer_bytes) {
        REFUSED(gpu_buffer_alloc(device, size, &data), GPU_ERR_UNSUPPORTED, "largest buffer");
        return;
    }
    skip_unless(row == 0 ||
                    (device_info.kind == GPU_DEVICE_DISCRETE && size < usage_now().free_bytes / 2),
                "a GPU with more memory");
    data = new_zeros(size);
    OK(gpu_buffer_write(stream, data, size - sizeof impulse, impulse, sizeof impulse));
    OK(gpu_buffer_write(stream, data, 0, impulse, sizeof impulse));
    fft_params params =
        FFT_PARAMS(.rank = 2, .shape = {large_batches[row], 1024}, .axis_count = 1, .axes = {1},
                   .in_place = true, .only = FFT_FORWARD, .norm = FFT_NORM_ORTHO);
    OK(fft_execute(stream, new_plan(&params), FFT_FORWARD,
                   &(fft_buffers)FFT_BUFFERS(.input = data)));
    OK(gpu_buffer_read(stream, data, size - sizeof impulse, impulse, sizeof impulse));
    OK(gpu_buffer_read(stream, data, 0, first_row, sizeof first_row));
    for (size_t i = 0; i < 1024; i++) {
        check_near(impulse[i][0], 1 / 32.0, 0.1, i);
        check_near(first_row[i][0], 1 / 32.0, 0.1, i);
    }
}

static const int64_t isolated_shapes[][2] = {{1, 16},   {1, 15}, {1, 127}, {1, 1000},
                                             {1, 2187}, {3, 16}, {5, 9}};

/* Libraries that pack two real rows into one complex transform let each spoil the other. */
static void nan_stays_in_its_own_transform(size_t row)
{
    const int64_t *shape = isolated_shapes[row];
    fft_params params = FFT_PARAMS(.rank = 3, .shape = {4, shape[0], shape[1]}, .axis_count = 2,
                                   .axes = {1, 2}, .signal = {.dtype = GPU_F32});
    size_t counts[] = {(size_t)(shape[0] * shape[1]), (size_t)(shape[0] * (shape[1] / 2 + 1) * 2)};
    for (int inverse = 0; inverse < 2; inverse++) {
        float *input = new_memory(4 * counts[inverse] * sizeof *input);
        for (size_t i = counts[inverse]; i < 2 * counts[inverse]; i++)
            input[i] = NAN;
        float *output = transform(&params, FFT_FORWARD + inverse, input);
        assert_true(isnan(output[counts[!inverse]]));
        for (size_t i = 0; i < 4 * counts[!inverse]; i++)
            if (i / counts[!inverse] != 1)
                check_near(output[i], 0, 0, i);
    }
}

const test_case fft_cases_tests[] = {
    TEST(real_rows_are_not_padded, 0),
    TEST(batch_innermost, 0),
    TEST(split_complex, 0),
    TEST(padding, 0),
    TEST(little_shared_memory, COUNT_OF(long_lengths)),
    TEST(few_and_small_groups, COUNT_OF(limited_problems)),
    TEST(last_row_of_a_large_batch, COUNT_OF(large_batches)),
    TEST(nan_stays_in_its_own_transform, COUNT_OF(isolated_shapes)),
    {0},
};
