/* What plans cost, and sharing them. */
#include "fft_check.h"

#include <locale.h>
#include <pthread.h>

static gpu_status forward(gpu_stream *on, const fft_plan *plan, gpu_buffer *input,
                          gpu_buffer *output)
{
    return fft_execute(on, plan, FFT_FORWARD,
                       &(fft_buffers)FFT_BUFFERS(.input = input, .output = output));
}

static gpu_buffer *new_noise(size_t size)
{
    float *values = new_memory(size);
    for (size_t i = 0; i < size / sizeof *values; i++)
        values[i] = (float)random_signed();
    return new_buffer(size, values);
}

#define BUFFERS_PER_USER 4

typedef struct user {
    pthread_t thread;
    const fft_plan *plan;
    gpu_stream *on;
    gpu_buffer *inputs[BUFFERS_PER_USER], *outputs[BUFFERS_PER_USER];
    int failures;
} user;

static void *use_plan(void *argument)
{
    user *self = argument;
    int rounds = device_info.kind == GPU_DEVICE_SOFTWARE ? 1 : 50;
    for (int i = 0; i < rounds * BUFFERS_PER_USER; i++)
        self->failures += forward(self->on, self->plan, self->inputs[i % BUFFERS_PER_USER],
                                  self->outputs[i % BUFFERS_PER_USER]) != GPU_OK;
    return NULL;
}

/* Both lengths need a workspace, and the second also tables and scaling. */
static void one_plan_serves_two_threads(size_t row)
{
    fft_plan *plan = new_plan(
        &(fft_params)FFT_PARAMS(.rank = 1, .shape = {row ? 100003 : 1 << 20}, .only = FFT_FORWARD,
                                .norm = row ? FFT_NORM_ORTHO : FFT_NORM_NONE));
    size_t size = info_of_plan(plan).signal_bytes;
    user users[2];
    for (int i = 0; i < 2; i++) {
        users[i] = (user){.plan = plan, .on = new_stream(NULL)};
        for (int j = 0; j < BUFFERS_PER_USER; j++) {
            users[i].inputs[j] = new_noise(size);
            users[i].outputs[j] = new_zeros(size);
        }
    }
    for (int i = 0; i < 2; i++)
        pthread_create(&users[i].thread, NULL, use_plan, &users[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(users[i].thread, NULL);
    OK(gpu_device_wait(device));

    gpu_buffer *serial = new_buffer(size, NULL);
    for (int i = 0; i < 2 * BUFFERS_PER_USER; i++) {
        const user *one = &users[i % 2];
        assert_int_equal(one->failures, 0);
        OK(forward(stream, plan, one->inputs[i / 2], serial));
        assert_true(memcmp(read_all(stream, serial), read_all(stream, one->outputs[i / 2]), size) ==
                    0);
    }
}

static void *plan_lengths(void *failures)
{
    for (int64_t length = 20; length < 24; length++) {
        fft_plan *plan;
        fft_params params = FFT_PARAMS(.rank = 1, .shape = {length}, .signal = {.dtype = GPU_F32},
                                       .only = FFT_INVERSE);
        *(int *)failures += fft_plan_create(device, &params, &plan) != GPU_OK;
        fft_plan_destroy(plan);
    }
    return NULL;
}

static void threads_plan_at_once(size_t row)
{
    set_variable("TANDEM_CACHE_DIR", "/dev/null/cache");
    reopen_device();
    pthread_t other;
    int failures[2] = {0};
    pthread_create(&other, NULL, plan_lengths, &failures[0]);
    plan_lengths(&failures[1]);
    pthread_join(other, NULL);
    assert_int_equal(failures[0] + failures[1], 0);
}

static void plain_problems_are_not_staged(size_t row)
{
    const int64_t transposed[] = {1, 6, 48};
    fft_params params =
        FFT_PARAMS(.rank = 3, .shape = {6, 8, 2}, .axis_count = 2, .axes = {-2, -1},
                   .norm = FFT_NORM_NONE, .signal = {.dtype = row % 2 ? GPU_F32 : GPU_C64},
                   .in_place = row / 2 == 1, .engine = "vendor");
    if (row == 4) {
        params.axes[0] = 0;
        params.axes[1] = 1;
        params.signal.strides = params.spectrum.strides = transposed;
    }
    fft_plan_info info = info_of_plan(new_plan(&params));
    assert_string_equal(info.engine, backend_is("cuda") ? "cufft" : "vkfft");
    assert_int_equal(info.forward.staging_copies, 0);
    assert_in_range(info.forward.passes, 1, 4);
    /* Out of place, a real inverse copies its input to keep it. */
    assert_int_equal(info.inverse.staging_copies, row == 1);
    assert_int_equal(info.spectrum_bytes, 768);
    assert_int_equal(info.signal_bytes, row == 1 ? 384 : 768);
    params.may_overwrite_input = true;
    assert_int_equal(info_of_plan(new_plan(&params)).inverse.staging_copies, 0);
}

static const fft_params needing_workspace[] = {
    FFT_PARAMS(SHAPE(64, 40), AXES(0), FORWARD, .engine = "vendor"),
    FFT_PARAMS(SHAPE(20011), FORWARD, .engine = "native"),
};

static void takes_only_what_it_reports(size_t row)
{
    fft_plan *plan = new_plan(&needing_workspace[row]);
    fft_plan_info info = info_of_plan(plan);
    size_t workspace = info.forward.workspace_bytes;
    assert_true(workspace >= info.signal_bytes);
    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    OK(forward(dry, plan, NULL, NULL));
    assert_int_equal(info_of_stream(dry).scratch_needed, workspace);

    gpu_buffer *in = new_noise(info.signal_bytes), *out = new_zeros(info.signal_bytes);
    uint64_t before = usage_now().device_bytes;
    for (int i = 0; i < (row ? 20 : 300); i++)
        OK(forward(stream, plan, in, out));
    assert_int_equal(usage_now().device_bytes, before + workspace);
    OK(gpu_stream_trim(stream));
    assert_int_equal(usage_now().device_bytes, before);
}

static void scratch_is_capped_or_supplied(size_t row)
{
    fft_plan *plan = new_plan(&needing_workspace[row]);
    fft_plan_info info = info_of_plan(plan);
    size_t workspace = info.forward.workspace_bytes;
    gpu_buffer *in = new_noise(info.signal_bytes), *out = new_zeros(info.signal_bytes);
    gpu_stream *capped =
        new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.scratch_limit = workspace - 1));
    REFUSED(forward(capped, plan, in, out), GPU_ERR_SCRATCH_LIMIT, "raise its limit");
    check_words(capped, out, 0);

    gpu_stream *supplied =
        new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.scratch = new_buffer(workspace, NULL)));
    uint64_t before = usage_now().device_bytes;
    OK(forward(supplied, plan, in, out));
    assert_int_equal(usage_now().device_bytes, before);
    const void *got = read_all(supplied, out);
    OK(forward(stream, plan, in, out));
    assert_memory_equal(got, read_all(stream, out), info.signal_bytes);
    gpu_stream *refused;
    REFUSED(gpu_stream_create(
                device, &(gpu_stream_params)GPU_STREAM_PARAMS(.scratch = new_pinned(64)), &refused),
            GPU_ERR_INVALID, "pinned");
}

static void check_plans_share_scratch(int count)
{
    gpu_buffer *data = new_zeros((100003 + 2 * (size_t)count) * sizeof(float[2]));
    size_t largest = 0, tables = 0;
    for (int i = 0; i < count; i++) {
        fft_plan *plan = new_plan(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {100003 + 2 * i},
                                                          .in_place = true, .only = FFT_FORWARD));
        largest = MAX(largest, info_of_plan(plan).forward.workspace_bytes);
        tables += info_of_plan(plan).table_bytes;
        OK(forward(stream, plan, data, NULL));
    }
    OK(gpu_stream_wait(stream));
    assert_int_equal(info_of_stream(stream).scratch_bytes, largest);
    assert_true(usage_now().device_bytes <= gpu_buffer_size(data) + largest + tables);
}

static void plans_share_scratch(size_t row)
{
    check_plans_share_scratch(2);
}

static void many_plans_share_scratch(size_t row)
{
    check_plans_share_scratch(200);
}

static void under_a_decimal_comma(size_t row)
{
    locale_t comma = newlocale(LC_ALL_MASK, "de_DE.UTF-8", NULL);
    skip_unless(comma, "the locale de_DE.UTF-8");
    set_variable("TANDEM_CACHE_DIR", "/dev/null/cache");
    locale_t previous = uselocale(comma);
    check_fft(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {60}, .norm = FFT_NORM_ORTHO), 0);
    assert_ptr_equal(uselocale(previous), comma);
    freelocale(comma);
}

static void empty_batch(size_t row)
{
    fft_plan *plan =
        new_plan(&(fft_params)FFT_PARAMS(.rank = 2, .shape = {0, 8}, .axis_count = 1, .axes = {1}));
    OK(forward(stream, plan, NULL, NULL));
    assert_int_equal(info_of_plan(plan).spectrum_bytes, 0);
}

const test_case fft_plans_tests[] = {
    CASE(one_plan_serves_two_threads, 2),
    TEST(threads_plan_at_once, 0, ON_NATIVE | ON_VENDOR),
    TEST(plain_problems_are_not_staged, 5),
    TEST(takes_only_what_it_reports, COUNT_OF(needing_workspace)),
    TEST(scratch_is_capped_or_supplied, COUNT_OF(needing_workspace)),
    TEST(plans_share_scratch, 0, ON_AUTO | ON_VENDOR),
    TEST(many_plans_share_scratch, 0, ON_AUTO | ON_VENDOR | SLOW),
    TEST(under_a_decimal_comma, 0, ON_NATIVE | ON_VENDOR),
    TEST(empty_batch, 0, ON_NATIVE | ON_VENDOR),
    {0},
};
