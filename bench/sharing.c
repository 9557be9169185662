/* What it costs to pass a buffer to the device's twin and back, and to compute on shared memory. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Few enough that no stream's queue fills, which would make the host wait. */
#define TRIPS_IN_A_BURST 48
#define BURSTS 4
#define TRANSFORMS_PER_WAIT 6
#define MANY_BUFFERS 64
#define CHECKED_BINS 4

GPU_KERNEL_STRUCT(count_params, gpu_address word;);

typedef struct side {
    gpu_device *device;
    gpu_stream *stream;
    gpu_event *done;
    gpu_kernel *count; /* Adds one to a buffer's last word. */
    gpu_buffer *shared[MANY_BUFFERS];
    gpu_buffer *unshared, *pinned;
} side;

static side open_side(gpu_device *device)
{
    static const char source[] = "void main() { if (global_id() == 0ul) "
                                 "store_u32(params.word, 0, load_u32(params.word, 0) + 1u); }";
    side made = {device, gpu_device_stream(device)};
    gpu_kernel_params kernel =
        GPU_KERNEL_PARAMS(.name = "count", .source = source, .fields = count_params_fields);
    must(gpu_kernel_create(device, &kernel, &made.count));
    must(gpu_event_create(device, NULL, &made.done));
    return made;
}

static void close_side(const side *opened)
{
    gpu_event_destroy(opened->done);
    gpu_kernel_destroy(opened->count);
}

static size_t last_word(const gpu_buffer *buffer)
{
    return gpu_buffer_size(buffer) - sizeof(uint32_t);
}

static void count_in(const side *on, gpu_buffer *buffer)
{
    gpu_launch launch =
        GPU_LAUNCH(.groups = {1}, .params = &(count_params){0}, .params_size = sizeof(count_params),
                   .buffers = &(gpu_location){buffer, last_word(buffer)}, .buffer_count = 1);
    must(gpu_kernel_launch(on->stream, on->count, &launch));
}

static void check_count(const side *on, gpu_buffer *buffer, int trips)
{
    uint32_t counted;
    must(gpu_buffer_read(on->stream, buffer, last_word(buffer), &counted, sizeof counted));
    if (counted != 2 * (uint32_t)trips)
        fail("sharing: %d round trips counted to %u", trips, counted);
}

static void create_shared(side sides[2], size_t size, size_t count)
{
    for (size_t i = 0; i < count; i++)
        must(gpu_shared_create(sides[0].device, sides[1].device,
                               &(gpu_shared_params)GPU_SHARED_PARAMS(.size = size),
                               &sides[0].shared[i], &sides[1].shared[i]));
    must(gpu_buffer_fill(sides[0].stream, sides[0].shared[0], 0, size, "", 1));
}

static void destroy_shared(side sides[2], size_t count)
{
    for (size_t i = 0; i < 2 * count; i++)
        gpu_buffer_destroy(sides[i % 2].shared[i / 2]);
}

/* Keeps the thread awake, which gpu_stream_wait() does on CUDA but not for long on Vulkan. */
static void poll_until_done(const side *on)
{
    must(gpu_event_record(on->stream, on->done));
    for (bool reached = false; !reached;)
        must(gpu_event_poll(on->done, &reached));
}

typedef struct trip_seconds {
    double whole, host; /* Until a round trip is done, and within the host's calls for it. */
} trip_seconds;

static trip_seconds time_hand_offs(side sides[2], size_t size, size_t count, bool polls, int rounds)
{
    double whole[MAX_ROUNDS + 1] = {0}, host[MAX_ROUNDS + 1] = {0};
    create_shared(sides, size, count);
    for (int burst = 0; burst < (rounds + 1) * BURSTS; burst++) {
        double start = seconds_now();
        for (int turn = 0; turn < 2 * TRIPS_IN_A_BURST; turn++) {
            const side *from = &sides[turn % 2], *to = &sides[1 - turn % 2];
            count_in(from, from->shared[0]);
            must(gpu_hand_off(from->stream, to->stream, from->shared, count));
        }
        host[burst / BURSTS] += seconds_now() - start;
        if (polls)
            poll_until_done(&sides[0]);
        must(gpu_stream_wait(sides[0].stream));
        whole[burst / BURSTS] += seconds_now() - start;
    }
    int trips = BURSTS * TRIPS_IN_A_BURST;
    check_count(&sides[0], sides[0].shared[0], (rounds + 1) * trips);
    destroy_shared(sides, count);
    return (trip_seconds){median(whole + 1, rounds) / trips, median(host + 1, rounds) / trips};
}

/* The quickest way without sharing: both sides pin one range, so the host copies nothing. */
static double time_staging(side sides[2], size_t size, int rounds)
{
    if (!(info_of(sides[0].device).capabilities & info_of(sides[1].device).capabilities &
          GPU_CAP_PIN_HOST))
        return NAN;
    void *host = aligned_alloc(4 * KIB, size);
    if (!host)
        fail("out of memory");
    memset(host, 0, size);
    for (side *next = sides; next < sides + 2; next++) {
        gpu_buffer_params pinned =
            GPU_BUFFER_PARAMS(.size = size, .memory = GPU_MEMORY_PINNED, .host = host);
        must(gpu_buffer_create(next->device, &pinned, &next->pinned));
        must(gpu_buffer_alloc(next->device, size, &next->unshared));
    }
    double timings[MAX_ROUNDS + 1];
    for (int round = 0; round <= rounds; round++) {
        double start = seconds_now();
        for (const side *next = sides; next < sides + 2; next++) {
            must(gpu_buffer_copy(next->stream, next->unshared, 0, next->pinned, 0, size));
            count_in(next, next->unshared);
            must(gpu_buffer_copy(next->stream, next->pinned, 0, next->unshared, 0, size));
            must(gpu_stream_wait(next->stream));
        }
        timings[round] = seconds_now() - start;
    }
    check_count(&sides[1], sides[1].unshared, rounds + 1);
    for (const side *next = sides; next < sides + 2; next++) {
        gpu_buffer_destroy(next->unshared);
        gpu_buffer_destroy(next->pinned);
    }
    free(host);
    return median(timings + 1, rounds);
}

static void report_hand_offs(side sides[2], const bench_settings *settings, report *out)
{
    static const column columns[] = {{"trip_us", "trip us", 1},
                                     {"host_us", "host us", 1},
                                     {"host_after_wait_us", "after a wait", 1},
                                     {"staged_us", "  staged us", 0},
                                     {"speedup", "speed-up", 1},
                                     {0}};
    static const struct {
        const char *name;
        size_t size, count;
    } cases[] = {{"4 KiB", 4 * KIB, 1},   {"1 MiB", MIB, 1},
                 {"16 MiB", 16 * MIB, 1}, {"256 MiB", 256 * MIB, 1},
                 {"1 GiB", GIB, 1},       {"64 buffers of 4 KiB", 4 * KIB, MANY_BUFFERS}};
    report_section(out, "hand_off", "A round trip to the twin, with a kernel on each side",
                   columns);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (cases[i].size > settings->data_bytes)
            continue;
        show_progress("sharing", cases[i].name);
        trip_seconds awake =
            time_hand_offs(sides, cases[i].size, cases[i].count, true, settings->rounds);
        trip_seconds waited =
            time_hand_offs(sides, cases[i].size, cases[i].count, false, settings->rounds);
        double staged =
            cases[i].count == 1 ? time_staging(sides, cases[i].size, settings->rounds) : NAN;
        report_row(out, cases[i].name,
                   (double[]){waited.whole * 1e6, awake.host * 1e6, waited.host * 1e6, staged * 1e6,
                              staged / waited.whole},
                   NULL);
    }
}

static double time_transforms(const side *on, const fft_plan *plan, gpu_buffer *buffer, int count)
{
    must(gpu_buffer_copy(on->stream, buffer, 0, on->pinned, 0, gpu_buffer_size(buffer)));
    must(gpu_stream_wait(on->stream));
    double start = seconds_now();
    for (int i = 0; i < count; i++)
        must(
            fft_execute(on->stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = buffer)));
    must(gpu_stream_wait(on->stream));
    return (seconds_now() - start) / count;
}

static void report_transform(const side *on, const test_signal *signal,
                             const bench_settings *settings, report *out)
{
    int rounds = settings->rounds;
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(signal, name);
    show_progress("sharing", name);
    fft_plan *plan;
    fft_params params = in_place_params(settings, signal);
    params.only = FFT_FORWARD;
    must(fft_plan_create(on->device, &params, &plan));

    known_bin bins[CHECKED_BINS];
    compute_bins(signal, bins, CHECKED_BINS);
    time_transforms(on, plan, on->shared[0], 1);
    for (size_t i = 0; i < CHECKED_BINS; i++) {
        float value[2];
        must(gpu_buffer_read(on->stream, on->shared[0], bins[i].offset, value, sizeof value));
        if (bin_error(signal, &bins[i], value) > error_limit(signal))
            fail("%s on shared memory is wrong at byte %zu", name, bins[i].offset);
    }
    gpu_buffer *const buffers[] = {on->shared[0], on->unshared};
    double timings[2][MAX_ROUNDS + 1];
    for (int round = 0; round <= rounds; round++)
        for (int turn = round; turn < round + 2; turn++)
            timings[turn % 2][round] =
                time_transforms(on, plan, buffers[turn % 2], TRANSFORMS_PER_WAIT);
    fft_cost cost = describe_plan(plan).forward;
    fft_plan_destroy(plan);
    double shared = median(timings[0] + 1, rounds), unshared = median(timings[1] + 1, rounds);
    report_row(out, name, (double[]){shared * 1e3, unshared * 1e3, shared / unshared, cost.passes},
               cost.engine);
}

static void report_transforms(side sides[2], const bench_settings *settings, report *out)
{
    static const column columns[] = {{"shared_ms", "shared ms", 3},
                                     {"private_ms", "private ms", 3},
                                     {"ratio", "ratio", 3},
                                     PLAN_COLUMNS,
                                     {0}};
    static const test_signal signals[] = {
        {1, {1024}}, {1, {1048576}}, {2, {4096, 4096}}, {3, {256, 256, 256}}};
    report_section(out, "shared_fft", "Transforms in place, on shared and on private memory",
                   columns);
    side *on = &sides[0];
    size_t size = settings->data_bytes;
    create_shared(sides, size, 1);
    must(gpu_buffer_alloc(on->device, size, &on->unshared));
    gpu_buffer_params pinned = GPU_BUFFER_PARAMS(.size = size, .memory = GPU_MEMORY_PINNED);
    must(gpu_buffer_create(on->device, &pinned, &on->pinned));
    fill_samples(gpu_buffer_host(on->pinned), false, 0, size / sizeof(float));
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        test_signal signal = signals[i];
        signal.batch = (int64_t)(size / (signal_points(&signal) * sizeof(float[2])));
        if (signal.batch)
            report_transform(on, &signal, settings, out);
    }
    gpu_buffer_destroy(on->pinned);
    gpu_buffer_destroy(on->unshared);
    destroy_shared(sides, 1);
    must(gpu_stream_trim(on->stream));
}

void bench_sharing(bench *run)
{
    gpu_device *device = run->device, *twin;
    if (gpu_device_open_twin(device, &twin) != GPU_OK) {
        printf("\nSharing is not timed: %s\n", gpu_last_error());
        return;
    }
    if (info_of(device).capabilities & info_of(twin).capabilities & GPU_CAP_SHARE) {
        side sides[2] = {open_side(device), open_side(twin)};
        report_hand_offs(sides, run->settings, run->out);
        report_transforms(sides, run->settings, run->out);
        close_side(&sides[0]);
        close_side(&sides[1]);
    } else {
        printf("\nSharing is not timed: the device or its twin lacks the capability.\n");
    }
    gpu_device_close(twin);
}
