/* Order within and between streams, events, and threads. */
#include "harness.h"

#include "core/os.h"

#include <pthread.h>

/* Long enough to wrap the ring of batches. */
static void long_chain_keeps_its_order(size_t row)
{
    gpu_stream *own_stream = new_stream(NULL);
    gpu_kernel *step = new_step_kernel();
    gpu_buffer *words = new_zeros(device_info.kind == GPU_DEVICE_SOFTWARE ? 1024 : MIB);
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < 10000; i++) {
        OK(launch_step(own_stream, step, words, i));
        wanted = 3 * wanted + i;
    }
    /* It was sent off in parts, none so long as to wake a driver's watchdog. */
    assert_true(info_of_stream(own_stream).submissions > STREAM_BATCHES);
    check_words(own_stream, words, wanted);
}

/* Every kind of command, flush and hand-over follows every other, on three streams. */
static void random_commands_keep_their_order(size_t row)
{
    seed_random(row);
    const size_t size = row % 2 ? MIB : 4096;
    gpu_stream *streams[] = {stream, new_stream(NULL), new_stream(NULL)}, *on = stream;
    gpu_buffer *places[] = {new_zeros(size), new_buffer(size, NULL), new_pinned(size)};
    gpu_kernel *step = new_step_kernel();
    gpu_event *events[] = {new_event(false), new_event(has(GPU_CAP_TIMING))};
    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(launch_step(stream, step, places[0], 5));
    OK(gpu_graph_end(stream, &graph));
    own(OWNED_GRAPH, graph);

    size_t at = 0;
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < 400; i++) {
        uint64_t choice = random_below(8);
        size_t next = (at + 1 + random_below(2)) % COUNT_OF(places);
        gpu_event *event = events[random_below(2)];
        if (choice < 2) {
            OK(launch_step(on, step, places[at], i));
            wanted = 3 * wanted + i;
        } else if (choice < 4) {
            OK(gpu_buffer_copy(on, places[next], 0, places[at], 0, size));
            OK(gpu_buffer_fill(on, places[at], 0, size * (choice % 2), "x", 1));
            at = next;
        } else if (choice == 4) {
            OK(gpu_stream_flush(on));
        } else if (choice == 5) {
            OK(gpu_event_record(on, event));
            on = streams[random_below(COUNT_OF(streams))];
            OK(gpu_stream_wait_event(on, event));
        } else if (at == 0) {
            OK(gpu_graph_launch(on, graph));
            wanted = 3 * wanted + 5;
        }
    }
    check_words(on, places[at], wanted);
}

static void many_waits_at_once(size_t row)
{
    enum {
        PRODUCERS = 2 * BATCH_WAITS + 1
    };
    gpu_buffer *words = new_zeros(PRODUCERS * MIB);
    for (size_t i = 0; i < PRODUCERS; i++) {
        gpu_stream *producer = new_stream(NULL);
        gpu_event *event = new_event(false);
        OK(gpu_buffer_fill(producer, words, i * MIB, MIB, &(uint32_t){9}, 4));
        OK(gpu_event_record(producer, event));
        OK(gpu_stream_wait_event(stream, event));
        /* The wait keeps what it needs. */
        drop(event);
    }
    check_words(stream, words, 9);
}

static void queue_steps(gpu_kernel *step, gpu_buffer *words, int count)
{
    for (int i = 0; i < count; i++)
        OK(launch_step(stream, step, words, 1));
}

/* Finds how many steps take 200 ms, and leaves that many queued. */
static void queue_slow_work(gpu_kernel *step, gpu_buffer *words)
{
    int count = 1;
    for (uint64_t taken = 0; taken < 200000000; count *= 2) {
        uint64_t start = os_now_ns();
        queue_steps(step, words, count);
        OK(gpu_stream_wait(stream));
        taken = os_now_ns() - start;
    }
    queue_steps(step, words, count / 2);
}

static void events_poll_time_out_and_time(size_t row)
{
    skip_unless(has(GPU_CAP_TIMING), "timing");
    gpu_event *start = new_event(true), *end = new_event(true);
    gpu_kernel *step = new_step_kernel();
    gpu_buffer *words = new_zeros(device_info.kind == GPU_DEVICE_SOFTWARE ? 16 * MIB : 256 * MIB);
    OK(launch_step(stream, step, words, 1));
    OK(gpu_stream_wait(stream));

    uint64_t began = os_now_ns();
    OK(gpu_event_record(stream, start));
    queue_slow_work(step, words);
    OK(gpu_event_record(stream, end));
    bool reached;
    OK(gpu_event_poll(end, &reached));
    assert_false(reached);
    REFUSED(gpu_event_wait(end, 1000), GPU_ERR_TIMEOUT, "1000 ns");
    OK(gpu_event_wait(end, UINT64_C(600000000000)));
    double on_host = (double)(os_now_ns() - began) * 1e-9, on_device, backward;
    OK(gpu_event_poll(end, &reached));
    assert_true(reached);
    OK(gpu_event_elapsed(start, end, &on_device));
    OK(gpu_event_elapsed(end, start, &backward));
    CHECK(on_device > on_host / 4 && on_device < on_host * 1.05 && backward == -on_device,
          "the device took %g s and %g s back, the host %g s", on_device, backward, on_host);
}

static void moving_an_event_does_not_wait(size_t row)
{
    skip_unless(has(GPU_CAP_TIMING), "timing");
    gpu_stream *other = new_stream(NULL);
    gpu_event *moved = new_event(true), *left = new_event(false);
    queue_slow_work(new_step_kernel(),
                    new_zeros(device_info.kind == GPU_DEVICE_SOFTWARE ? 16 * MIB : 256 * MIB));
    OK(gpu_event_record(stream, left));
    OK(gpu_event_record(stream, moved));
    OK(gpu_event_record(other, moved));
    REFUSED(gpu_event_wait(left, 0), GPU_ERR_TIMEOUT, "not reached");
}

static void event_refusals(size_t row)
{
    gpu_event *event = new_event(false);
    bool reached;
    double seconds;
    REFUSED(gpu_event_poll(event, &reached), GPU_ERR_STATE, "never recorded");
    REFUSED(gpu_event_wait(event, 0), GPU_ERR_STATE, "never recorded");
    REFUSED(gpu_stream_wait_event(stream, event), GPU_ERR_STATE, "never recorded");
    OK(gpu_event_record(stream, event));
    REFUSED(gpu_event_elapsed(event, event, &seconds), GPU_ERR_INVALID, "timing");
}

static void event_outlives_its_stream(size_t row)
{
    gpu_stream *other = new_stream(NULL);
    gpu_event *event = new_event(false);
    gpu_buffer *words = new_zeros(4096);
    OK(launch_step(other, new_step_kernel(), words, 3));
    OK(gpu_event_record(other, event));
    drop(other);
    OK(gpu_event_wait(event, 0));
    OK(gpu_stream_wait_event(stream, event));
    check_words(stream, words, 3);
}

/* What a wait holds of another stream goes the moment that the wait is over. */
static void streams_come_and_go(size_t row)
{
    gpu_buffer *words = new_zeros(512);
    for (uint32_t i = 0; i <= 3000; i++) {
        gpu_stream *passing = new_stream(NULL);
        gpu_event *event = new_event(false);
        OK(gpu_buffer_fill(passing, words, 0, 512, &i, sizeof i));
        OK(gpu_event_record(passing, event));
        OK(gpu_stream_wait_event(stream, event));
        OK(gpu_stream_flush(stream));
        drop(event);
        drop(passing);
        OK(gpu_stream_wait(stream));
    }
    check_words(stream, words, 3000);
}

static void dry_run_launches_nothing(size_t row)
{
    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    gpu_buffer *words = new_zeros(4096);
    uint32_t word = 1;
    OK(launch_step(dry, new_step_kernel(), words, 3));
    OK(gpu_buffer_write(dry, words, 0, &word, sizeof word));
    OK(gpu_buffer_fill(dry, words, 0, 4096, &word, sizeof word));
    OK(gpu_stream_wait(dry));
    check_words(stream, words, 0);
    REFUSED(gpu_buffer_write(dry, words, 4096, &word, sizeof word), GPU_ERR_RANGE, "4096");
    REFUSED(gpu_buffer_read(dry, words, 0, &word, sizeof word), GPU_ERR_STATE, "dry-run");
    REFUSED(gpu_event_record(dry, new_event(false)), GPU_ERR_STATE, "dry-run");
    REFUSED(gpu_graph_begin(dry), GPU_ERR_STATE, "dry-run");
}

#define THREADS 4
#define STEPS_PER_THREAD 500

typedef struct worker {
    pthread_t thread;
    gpu_stream *on;
    gpu_kernel *step;
    gpu_buffer *words;
    gpu_event *event;
    int failures;
} worker;

static void *work(void *argument)
{
    worker *self = argument;
    for (int i = 0; i < STEPS_PER_THREAD; i++) {
        self->failures += launch_step(self->on, self->step, self->words, 1) != GPU_OK;
        if (i % 50)
            continue;
        gpu_buffer *passing;
        self->failures += gpu_buffer_alloc(device, 4096, &passing) != GPU_OK;
        self->failures += gpu_buffer_copy(self->on, passing, 0, self->words, 0, 4096) != GPU_OK;
        gpu_buffer_destroy(passing);
        self->failures += gpu_event_record(self->on, self->event) != GPU_OK;
        self->failures += gpu_stream_wait_event(self->on, self->event) != GPU_OK;
        self->failures += gpu_device_wait(device) != GPU_OK;
    }
    return NULL;
}

/* Row 0 gives each thread a stream, and row 1 has them share one. All share an event. */
static void threads(size_t row)
{
    worker workers[THREADS];
    worker common = {.on = stream,
                     .step = new_step_kernel(),
                     .words = new_zeros(4096),
                     .event = new_event(false)};
    for (int i = 0; i < THREADS; i++) {
        workers[i] = common;
        workers[i].on = row ? stream : new_stream(NULL);
        workers[i].words = row ? common.words : new_zeros(4096);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    uint32_t wanted = 0;
    for (int i = 0; i < STEPS_PER_THREAD * (row ? THREADS : 1); i++)
        wanted = 3 * wanted + 1;
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(workers[i].failures, 0);
        check_words(workers[i].on, workers[i].words, wanted);
    }
}

const test_case stream_tests[] = {
    TEST(long_chain_keeps_its_order, 0),
    TEST(random_commands_keep_their_order, 6),
    TEST(many_waits_at_once, 0),
    TEST(events_poll_time_out_and_time, 0),
    TEST(moving_an_event_does_not_wait, 0),
    TEST(event_refusals, 0),
    TEST(event_outlives_its_stream, 0),
    TEST(streams_come_and_go, 0),
    TEST(dry_run_launches_nothing, 0),
    TEST(threads, 2),
    {0},
};
