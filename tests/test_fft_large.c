/* Sizes past 32 bits and past a driver's limits. Most need a real GPU. */
#include "fft_check.h"

#include <inttypes.h>
#include <math.h>

#define WINDOW 1024

static void need_memory(uint64_t size)
{
    skip_unless(size < 256 * MIB ||
                    (device_info.kind == GPU_DEVICE_DISCRETE && size < usage_now().free_bytes),
                "a GPU with more memory");
}

static void add_impulse(gpu_buffer *data, size_t byte)
{
    OK(gpu_buffer_write(stream, data, byte, &(float){1}, sizeof(float)));
}

static void check_bin(const float *got, exact wanted, uint64_t at)
{
    CHECK(cabsl(got[0] + I * got[1] - wanted) <= 1e-5 * cabsl(wanted),
          "element %" PRIu64 " is %g%+gi", at, got[0], got[1]);
}

/* Just past lavapipe's binding range, a part of the vkfft engine, 32-bit bytes and 32-bit counts.
 */
static const int64_t large_batches[] = {16385, 131073, 524289, 2097153};

static void last_row_of_a_large_batch(size_t row)
{
    float bins[WINDOW][2];
    size_t size = (size_t)large_batches[row] * sizeof bins;
    gpu_buffer *data;
    if (size > device_info.max_buffer_bytes) {
        REFUSED(gpu_buffer_alloc(device, size, &data), GPU_ERR_UNSUPPORTED, "largest buffer");
        return;
    }
    need_memory(size + size / 2);
    data = new_zeros(size);
    /* An index that wraps would transform the first row twice, and the last not at all. */
    const size_t ends[] = {0, size - sizeof bins};
    for (int end = 0; end < 2; end++)
        add_impulse(data, ends[end]);
    fft_params params = FFT_PARAMS(ROWS(large_batches[row], WINDOW), .in_place = true, FORWARD,
                                   .norm = FFT_NORM_ORTHO);
    OK(fft_execute(stream, new_plan(&params), FFT_FORWARD,
                   &(fft_buffers)FFT_BUFFERS(.input = data)));
    for (int end = 0; end < 2; end++) {
        OK(gpu_buffer_read(stream, data, ends[end], bins, sizeof bins));
        for (size_t i = 0; i < WINDOW; i++)
            check_bin(bins[i], 1 / sqrtl(WINDOW), ends[end] / sizeof *bins + i);
    }
}

/* The first is small, so that the test itself is tried on every device. */
static const fft_params long_transforms[] = {
    FFT_PARAMS(SHAPE(INT64_C(9) << 13), .in_place = true, FORWARD),
    FFT_PARAMS(SHAPE(INT64_C(9) << 28), .in_place = true, FORWARD),
    FFT_PARAMS(SHAPE(INT64_C(9) << 28), .in_place = true, FORWARD, REAL),
};

/* An impulse near the end gives a tone, in which every twiddle and every index shows. */
static void one_long_transform(size_t row)
{
    const fft_params *params = &long_transforms[row];
    reference_problem problem = reference_problem_of(params);
    uint64_t length = (uint64_t)params->shape[0], count = (uint64_t)problem.shapes[1][0];
    uint64_t place = length - length / 23 / 6 * 6 - 1;
    float bins[WINDOW][2];
    size_t size = count * sizeof *bins;
    skip_unless(size <= device_info.max_buffer_bytes, "larger buffers");
    need_memory(2 * size + size / 4);
    if (row && vendor_declines(params))
        return;
    fft_plan *plan = new_plan(params);
    need_memory(size + cost_of_plan(plan, FFT_FORWARD).workspace_bytes);
    gpu_buffer *data = new_zeros(size);
    add_impulse(data, place * gpu_dtype_size(problem.dtypes[0]));
    OK(fft_execute(stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = data)));
    for (uint64_t step = 0, steps = 61; step <= steps; step++) {
        uint64_t first = (count - WINDOW) * step / steps;
        OK(gpu_buffer_read(stream, data, first * sizeof *bins, bins, sizeof bins));
        for (uint64_t i = 0; i < WINDOW; i++) {
            long double turns = (long double)((first + i) * place % length) / length;
            check_bin(bins[i], cexpl(-2 * M_PI * turns * I), first + i);
        }
    }
}

const test_case fft_large_tests[] = {
    TEST(last_row_of_a_large_batch, COUNT_OF(large_batches), ON_AUTO | ON_VENDOR | ALONE),
    TEST(one_long_transform, COUNT_OF(long_transforms), ON_AUTO | ON_VENDOR | ALONE),
    {0},
};
