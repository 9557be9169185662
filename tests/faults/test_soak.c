/* Memory and file descriptors stay flat over a long run. */
#include "../pair.h"
#include "inject.h"
#include "transform.h"

#include <malloc.h>
#include <unistd.h>

#define LENGTH 16
#define CALLS_PER_ROUND 10
/* Until every slot of a stream's ring has been used. */
#define WARMING_ROUNDS (2 * STREAM_BATCHES)

typedef struct footprint {
    holdings held;
    int64_t descriptors, buffer_bytes;
    int64_t heap_bytes, resident_bytes; /* The drivers' included. */
} footprint;

static footprint measure(void)
{
    OK(gpu_device_wait(device));
    char text[128] = "";
    FILE *pages = fopen("/proc/self/statm", "r");
    assert_true(pages && fgets(text, sizeof text, pages));
    fclose(pages);
    struct mallinfo2 heap = mallinfo2();
    gpu_device_usage usage = usage_now();
    return (footprint){holdings_now(), open_descriptors(),
                       (int64_t)(usage.device_bytes + usage.pinned_bytes),
                       (int64_t)(heap.uordblks + heap.hblkhd),
                       strtoll(text + strcspn(text, " "), NULL, 10) * sysconf(_SC_PAGESIZE)};
}

/* The library's own books must not move at all. A driver's pools and the heap's pages may, by an
 * amount that does not depend on the length of the run: Mesa's heap wavers by 2 MiB either way. */
static void check_flat(void (*work)(size_t round), size_t warming, size_t rounds)
{
    for (size_t round = 0; round < warming; round++)
        work(round);
    footprint before = measure();
    for (size_t round = 0; round < rounds; round++)
        work(round);
    footprint after = measure();
    long long heap = after.heap_bytes - before.heap_bytes;
    long long resident = after.resident_bytes - before.resident_bytes;
    print_message("over %zu rounds the heap grew by %lld bytes, and resident memory by %lld\n",
                  rounds, heap, resident);
    check_nothing_leaked(before.held);
    assert_int_equal(after.descriptors, before.descriptors);
    assert_int_equal(after.buffer_bytes, before.buffer_bytes);
    CHECK(heap < (long long)(8 * MIB) && resident < (long long)(32 * MIB), "memory has grown");
}

static void begin_soak(void)
{
    begin_injecting();
    watch_library(true);
    reopen_device();
}

static struct {
    gpu_stream *other;
    fft_plan *plan;
    fft_buffers buffers;
    gpu_graph *graph;
    signal_values signal;
} kept;

/* The host follows by events alone, as a program may that never waits for a stream. */
static void make_calls(size_t round)
{
    gpu_buffer *passing;
    gpu_event *event;
    gpu_stream *on = round % 2 ? stream : kept.other;
    OK(gpu_buffer_alloc(device, 1024 + round % 64 * 16, &passing));
    OK(gpu_event_create(device, &(gpu_event_params)GPU_EVENT_PARAMS(.timing = has(GPU_CAP_TIMING)),
                        &event));
    gpu_tensor view = {passing, 0, GPU_F32, 1, {2 * LENGTH}, {1}};
    OK(gpu_buffer_copy(on, passing, 0, kept.buffers.input, 0, sizeof(float[LENGTH][2])));
    OK(gpu_add(on, &view, &view, &view));
    OK(fft_execute(on, kept.plan, FFT_FORWARD, &kept.buffers));
    OK(gpu_graph_launch(on, kept.graph));
    OK(gpu_event_record(on, event));
    gpu_buffer_destroy(passing);
    OK(gpu_event_wait(event, GPU_WAIT_FOREVER));
    gpu_event_destroy(event);
    CHECK(on->graph_faults.count <= 1, "the stream holds the graph's notes many times over");
}

static void soak_with_calls(size_t calls)
{
    begin_soak();
    bool computes = device_computes(device);
    fft_params params = transform_params(LENGTH, "auto");
    kept.plan = new_plan(&params);
    kept.other = new_stream(NULL);
    kept.signal = known_signal();
    kept.buffers = (fft_buffers)FFT_BUFFERS(.input = new_buffer(sizeof kept.signal, &kept.signal),
                                            .output = new_zeros(sizeof kept.signal));
    gpu_tensor in = {kept.buffers.input, 0, GPU_F32, 1, {LENGTH}, {1}}, out = in, index = in;
    out.buffer = new_zeros(KIB);
    index.buffer = new_zeros(KIB);
    index.dtype = GPU_I32;
    OK(gpu_graph_begin(stream));
    OK(gpu_gather(stream, &out, &in, &index, 0));
    OK(gpu_graph_end(stream, &kept.graph));
    own(OWNED_GRAPH, kept.graph);

    check_flat(make_calls, WARMING_ROUNDS, calls / CALLS_PER_ROUND);
    if (computes)
        OK(check_spectrum(read_all(stream, kept.buffers.output), LENGTH));
}

static const int64_t lengths[] = {4, 6, 16, 17};

/* Each plan has a stream of its own. */
static void make_plan(size_t round)
{
    int64_t length = lengths[round / 2 % COUNT_OF(lengths)];
    gpu_stream *on;
    OK(gpu_stream_create(device, NULL, &on));
    OK(plan_and_run_transform(device, on, length, round % 2 ? other_engine(device) : "native"));
    gpu_stream_destroy(on);
}

static void soak_with_plans(size_t plans)
{
    begin_soak();
    /* The stream that uploads tables fills its ring and its staging blocks only over many plans. */
    gpu_buffer *filler = new_buffer(64 * KIB, NULL);
    for (int i = 0; i < WARMING_ROUNDS; i++) {
        OK(gpu_buffer_write(device->setup_stream, filler, 0, &kept.signal, sizeof kept.signal));
        OK(gpu_stream_flush(device->setup_stream));
    }
    check_flat(make_plan, 4 * COUNT_OF(lengths), plans);
}

static bool is_gpu(void)
{
    return device_info.kind != GPU_DEVICE_SOFTWARE;
}

static void calls(size_t row)
{
    soak_with_calls(is_gpu() ? 50000 : 10000);
}

static void plans(size_t row)
{
    soak_with_plans(is_gpu() ? 200 : 16);
}

static void a_million_calls(size_t row)
{
    soak_with_calls(1000000);
}

static void ten_thousand_plans(size_t row)
{
    soak_with_plans(10000);
}

const test_case soak_tests[] = {
    TEST(calls, 0),
    TEST(plans, 0),
    TEST(a_million_calls, 0, SLOW),
    TEST(ten_thousand_plans, 0, SLOW),
    {0},
};
