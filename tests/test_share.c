/* Shared buffers: their contents, their owners and their lifetimes. */
#include "fft_check.h"
#include "pair.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

static void twins(size_t row)
{
    pair both = open_pair(VULKAN_FIRST);
    for (int side = 0; side < 2; side++) {
        gpu_device *twin;
        OK(gpu_device_open_twin(both.devices[side], &twin));
        own(OWNED_DEVICE, twin);
        assert_string_equal(twin->info.selector, both.devices[!side]->info.selector);
        assert_memory_equal(twin->info.uuid, device_info.uuid, sizeof device_info.uuid);
    }
}

static void no_twin(size_t row)
{
    gpu_device *twin = device;
    reopen_device();
    memset(device->info.uuid, 0x5A, sizeof device->info.uuid);
    /* The fake driver reads its UUID once, and must first be told it by a pair. */
    skip_unless(!fake_driver(), "a real driver or none");
    REFUSED(gpu_device_open_twin(device, &twin), GPU_ERR_UNAVAILABLE, "5a5a5a5a-5a5a-");
    assert_null(twin);
}

/* Buffers that were pooled would share one memory object, and each import would show the first. */
static void each_holds_its_own_pattern(size_t row)
{
    static const size_t sizes[] = {12, 4100, 12, 1, 0, 2 * MIB + 4};
    pair both = open_pair(row);
    shared buffers[COUNT_OF(sizes)];
    gpu_buffer *all[COUNT_OF(sizes)];
    void *patterns[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        buffers[i] = new_shared(&both, sizes[i]);
        all[i] = buffers[i].sides[i % 2];
        assert_int_equal(gpu_buffer_size(all[i]), sizes[i]);
    }
    for (int turn = 0, side = 0; turn < 4; turn++, side = !side) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            patterns[i] = random_bytes(sizes[i]);
            OK(gpu_buffer_write(both.streams[side], buffers[i].sides[side], 0, patterns[i],
                                sizes[i]));
        }
        OK(gpu_hand_off(both.streams[side], both.streams[!side], all, COUNT_OF(all)));
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            assert_memory_equal(read_all(both.streams[!side], buffers[i].sides[!side]), patterns[i],
                                sizes[i]);
    }
}

/* 1024 values in each shape. */
static const fft_params crossings[] = {
    FFT_PARAMS(.rank = 1, .shape = {1024}, .signal = {GPU_F32}),
    FFT_PARAMS(.rank = 2, .shape = {16, 64}, .signal = {GPU_F32}),
    FFT_PARAMS(.rank = 3, .shape = {4, 8, 32}, .signal = {GPU_F32}),
    FFT_PARAMS(.rank = 1, .shape = {512}),
    FFT_PARAMS(.rank = 2, .shape = {16, 32}),
    FFT_PARAMS(.rank = 3, .shape = {4, 8, 16}),
};

static void check_spectrum(const fft_params *params, const float *signal, const float *spectrum)
{
    bool real = params->signal.dtype == GPU_F32;
    int64_t count = count_of_shape(params->rank, params->shape);
    int64_t length = params->shape[params->rank - 1], kept = real ? length / 2 + 1 : length;
    exact *wanted = new_memory((size_t)count * sizeof *wanted);
    for (int64_t i = 0; i < count; i++)
        wanted[i] = real ? signal[i] : signal[2 * i] + I * signal[2 * i + 1];
    reference_transform(wanted, params->rank, params->shape, (1u << params->rank) - 1, FFT_FORWARD);
    for (int64_t i = 0; i < count / length * kept; i++) {
        exact got = spectrum[2 * i] + I * spectrum[2 * i + 1];
        CHECK(cabsl(got - wanted[i / kept * length + i % kept]) < 2e-6 * sqrt((double)count),
              "bin %d is wrong", (int)i);
    }
}

static void forward_here_and_inverse_there(size_t row)
{
    const fft_params *params = &crossings[row / PAIRING_COUNT];
    pair both = open_pair(row % PAIRING_COUNT);
    fft_plan *plans[2];
    for (int side = 0; side < 2; side++) {
        need_arithmetic(both.devices[side]);
        work_on(both.devices[side]);
        plans[side] = new_plan(params);
    }
    float signal[1024];
    for (size_t i = 0; i < COUNT_OF(signal); i++)
        signal[i] = (float)random_signed();
    shared x = new_shared(&both, sizeof signal), y = new_shared(&both, 2 * sizeof signal);
    OK(gpu_buffer_write(both.streams[0], x.sides[0], 0, signal, sizeof signal));
    OK(fft_execute(both.streams[0], plans[0], FFT_FORWARD,
                   &(fft_buffers)FFT_BUFFERS(.input = x.sides[0], .output = y.sides[0])));
    OK(gpu_buffer_fill(both.streams[0], x.sides[0], 0, sizeof signal, "\xFF", 1));
    OK(gpu_hand_off(both.streams[0], both.streams[1], (gpu_buffer *[]){x.sides[0], y.sides[0]}, 2));
    OK(fft_execute(both.streams[1], plans[1], FFT_INVERSE,
                   &(fft_buffers)FFT_BUFFERS(.input = y.sides[1], .output = x.sides[1])));

    const float *back = read_all(both.streams[1], x.sides[1]);
    double worst = 0;
    for (size_t i = 0; i < COUNT_OF(signal); i++) {
        CHECK(fabsf(back[i] - signal[i]) <= 1e-6, "value %zu is %.9g, not %.9g", i, back[i],
              signal[i]);
        worst = fmax(worst, fabsf(back[i] - signal[i]));
    }
    print_message("the largest error is %.1e\n", worst);
    check_spectrum(params, signal, read_all(both.streams[1], y.sides[1]));
}

#define NOT_OWNED(call) REFUSED(call, GPU_ERR_STATE, "does not own")

static void the_other_side_cannot_move_bytes(size_t row)
{
    pair both = open_pair(row);
    shared buffer = new_shared(&both, 512);
    uint32_t word = 7;
    OK(gpu_buffer_fill(both.streams[0], buffer.sides[0], 0, 512, &word, sizeof word));
    for (int owner = 0; owner < 2; owner++) {
        gpu_buffer *away = buffer.sides[!owner];
        work_on(both.devices[!owner]);
        gpu_buffer *plain = new_zeros(512);
        assert_true(gpu_buffer_is_owned(buffer.sides[owner]) && gpu_buffer_is_owned(plain));
        assert_false(gpu_buffer_is_owned(away));
        NOT_OWNED(gpu_buffer_write(stream, away, 0, "text", 4));
        NOT_OWNED(gpu_buffer_read(stream, away, 0, &word, 4));
        NOT_OWNED(gpu_buffer_copy(stream, plain, 0, away, 0, 4));
        NOT_OWNED(gpu_buffer_copy(stream, away, 0, plain, 0, 4));
        NOT_OWNED(gpu_buffer_fill(stream, away, 0, 4, "", 1));
        NOT_OWNED(gpu_hand_off(stream, both.streams[owner], &away, 1));
        NOT_OWNED(gpu_shared_release(stream, away, &(uint64_t){0}));
        REFUSED(gpu_buffer_fill(stream, buffer.sides[owner], 0, 4, "", 1), GPU_ERR_INVALID,
                "another device");
        pass_from(&both, owner, away);
        check_words(stream, away, 7);
    }
}

static void the_other_side_cannot_compute(size_t row)
{
    pair both = open_pair(row);
    need_arithmetic(device);
    gpu_buffer *away = new_shared(&both, 512).sides[0], *sevens = new_buffer(512, NULL);
    gpu_kernel *step = new_step_kernel();
    OK(gpu_buffer_fill(stream, away, 0, 512, "", 1));
    OK(gpu_buffer_fill(stream, sevens, 0, 512, &(uint32_t){7}, 4));
    pass_from(&both, 0, away);

    /* This plan starts by zeroing its padding, and needs scratch. */
    fft_plan *plan = new_plan(
        &(fft_params)FFT_PARAMS(.rank = 1, .shape = {64}, .signal = {.extents = (int64_t[]){30}},
                                .spectrum = {.strides = (int64_t[]){-1}}, .engine = "vendor"));
    fft_buffers places = FFT_BUFFERS(.input = away, .output = sevens, .output_offset = 504);
    NOT_OWNED(fft_execute(stream, plan, FFT_FORWARD, &places));
    OK(fft_execute(new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true)), plan,
                   FFT_FORWARD, &places));
    places.input = new_zeros(512);
    NOT_OWNED(fft_execute(new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.scratch = away)), plan,
                          FFT_FORWARD, &places));
    gpu_tensor view;
    OK(gpu_tensor_init(&view, away, GPU_F32, 1, (int64_t[]){128}));
    NOT_OWNED(gpu_copy(stream, &view, &view));
    NOT_OWNED(launch_step(stream, step, away, 1));
    check_words(stream, sevens, 7);

    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(launch_step(stream, step, away, 5));
    OK(gpu_graph_end(stream, &graph));
    NOT_OWNED(gpu_graph_launch(stream, own(OWNED_GRAPH, graph)));
    pass_from(&both, 1, away);
    OK(gpu_graph_launch(stream, graph));
    pass_from(&both, 0, away);
    NOT_OWNED(gpu_graph_launch(stream, graph));
    pass_from(&both, 1, away);
    check_words(stream, away, 5);
}

static void refusals_to_create(size_t row)
{
    pair both = open_pair(row);
    gpu_device *one = both.devices[0], *other = both.devices[1];
    gpu_shared_params params = GPU_SHARED_PARAMS(.size = 64);
    gpu_buffer *plain = new_buffer(64, NULL), *first = plain, *second = plain;
    REFUSED(gpu_shared_create(one, one, &params, &first, &second), GPU_ERR_INVALID, "same device");
    assert_true(!first && !second);
    REFUSED(gpu_shared_create(NULL, other, &params, &first, &second), GPU_ERR_INVALID, "device is");
    REFUSED(gpu_shared_create(one, other, &params, &first, NULL), GPU_ERR_INVALID, "on_twin is");
    REFUSED(gpu_shared_create(one, other, &params, &first, &first), GPU_ERR_INVALID, "same result");
    REFUSED(gpu_shared_create(one, other, NULL, &first, &second), GPU_ERR_INVALID, "params is");
    if (backend_is("cuda"))
        REFUSED(gpu_shared_create(one, NULL, &params, &first, NULL), GPU_ERR_INVALID, "Vulkan");
    params.vulkan_usage = 1u << 20;
    REFUSED(gpu_shared_create(one, other, &params, &first, &second), GPU_ERR_UNSUPPORTED,
            "0x100000");
    params = (gpu_shared_params)GPU_SHARED_PARAMS(.size = SIZE_MAX);
    REFUSED(gpu_shared_create(one, other, &params, &first, &second), GPU_ERR_UNSUPPORTED,
            "largest buffer");
    set_variable("TANDEM_DISABLE", "share");
    reopen_device();
    assert_false(has(GPU_CAP_SHARE_SEMAPHORES));
    REFUSED(gpu_shared_create(other, device, &params, &first, &second), GPU_ERR_UNSUPPORTED,
            "\"share\"");
}

static void made_and_freed_2000_times(size_t row)
{
    pair both = open_pair(row);
    uint64_t free_before = 0;
    int descriptors_before = 0;
    /* The first turns let the streams and drivers make what they keep. */
    for (int turn = -100; turn < 2000; turn++) {
        if (turn == 0) {
            descriptors_before = open_descriptors();
            free_before = usage_now().free_bytes;
        }
        shared buffer = new_shared(&both, 4096);
        if (turn < 0 || turn % 16 == 0)
            pass_from(&both, 0, buffer.sides[0]);
        OK(gpu_device_wait(both.devices[0]));
        OK(gpu_device_wait(both.devices[1]));
        /* It takes the number of a descriptor that was just given away. */
        int file = open("/dev/null", O_RDONLY);
        drop(buffer.sides[turn & 1]);
        drop(buffer.sides[!(turn & 1)]);
        CHECK(close(file) == 0, "the file was closed with buffer %d", turn);
    }
    assert_int_equal(open_descriptors(), descriptors_before);
    assert_int_equal(both.devices[0]->device_bytes + both.devices[1]->device_bytes, 0);
    /* A leak would take 8 MiB or more. A software device reports the busy host's memory. */
    int64_t lost = (int64_t)(free_before - usage_now().free_bytes);
    CHECK(device_info.kind == GPU_DEVICE_SOFTWARE || lost <= (int64_t)(2 * MIB),
          "the card has %zu KiB less free", (size_t)lost / 1024);
}

static void one_handle_is_enough(size_t row)
{
    pair both = open_pair(row);
    for (int kept = 0; kept < 2; kept++) {
        shared buffer = new_shared(&both, 512);
        OK(gpu_buffer_fill(stream, buffer.sides[0], 0, 512, &(uint32_t){9}, 4));
        if (kept == 0)
            pass_from(&both, 0, buffer.sides[0]);
        drop(buffer.sides[!kept]);
        pass_from(&both, !kept, buffer.sides[kept]);
        check_words(both.streams[kept], buffer.sides[kept], 9);
    }
}

static void destroy_in_order(size_t how, unsigned order)
{
    pair both = open_pair(how);
    shared buffer = new_shared(&both, 512);
    work_on(both.devices[1]);
    gpu_stream *receiver = new_stream(NULL);
    OK(gpu_buffer_fill(both.streams[0], buffer.sides[0], 0, 512, "a", 1));
    OK(gpu_hand_off(both.streams[0], receiver, buffer.sides, 1));
    OK(gpu_buffer_fill(receiver, buffer.sides[1], 0, 512, "b", 1));
    work_on(NULL);

    void *left[] = {both.devices[0], both.devices[1], buffer.sides[0], buffer.sides[1], receiver};
    for (unsigned count = COUNT_OF(left); count > 0; order /= count--) {
        drop(left[order % count]);
        left[order % count] = left[count - 1];
    }
}

static void any_order_of_destruction(size_t row)
{
    const unsigned orders = 5 * 4 * 3 * 2;
    bool opens_quickly = device_info.kind == GPU_DEVICE_SOFTWARE;
    destroy_in_order(row, 0);
    int descriptors = open_descriptors();
    for (unsigned i = 1; i < (opens_quickly ? orders : 5); i++)
        destroy_in_order(row, opens_quickly ? i : (unsigned)random_below(orders));
    assert_int_equal(open_descriptors(), descriptors);
}

const test_case share_tests[] = {
    TEST(twins, 0),
    TEST(no_twin, 0),
    TEST(each_holds_its_own_pattern, PAIRING_COUNT),
    TEST(forward_here_and_inverse_there, PAIRING_COUNT *COUNT_OF(crossings)),
    TEST(the_other_side_cannot_move_bytes, PAIRING_COUNT),
    TEST(the_other_side_cannot_compute, PAIRING_COUNT),
    TEST(refusals_to_create, PAIRING_COUNT),
    TEST(made_and_freed_2000_times, PAIRING_COUNT, ALONE),
    TEST(one_handle_is_enough, PAIRING_COUNT),
    TEST(any_order_of_destruction, PAIRING_COUNT),
    {0},
};
