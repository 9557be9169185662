/* Recording and replaying. */
#include "harness.h"

static gpu_graph *end_graph(void)
{
    gpu_graph *graph;
    OK(gpu_graph_end(stream, &graph));
    return own(OWNED_GRAPH, graph);
}

/* The longer ones take several submissions. */
static const uint32_t lengths[] = {0, 1, 128, 1000};

static void replays_on_any_stream(size_t row)
{
    gpu_stream *streams[] = {stream, new_stream(NULL), new_stream(NULL)};
    gpu_kernel *step = new_step_kernel();
    gpu_buffer *words = new_zeros(4096);
    OK(gpu_graph_begin(stream));
    for (uint32_t i = 0; i < lengths[row]; i++)
        OK(launch_step(stream, step, words, i));
    gpu_graph *graph = end_graph();
    check_words(stream, words, 0);

    uint32_t wanted = 0;
    for (size_t replay = 0; replay < 6; replay++) {
        OK(gpu_graph_launch(streams[replay / 2], graph));
        for (uint32_t i = 0; i < lengths[row]; i++)
            wanted = 3 * wanted + i;
    }
    check_words(streams[2], words, wanted);
}

/* A staged, scaled transform, so that the graph also needs scratch, tables and written bytes. */
static void keeps_all_that_it_recorded(size_t row)
{
    enum {
        LENGTH = 127
    };
    float impulse[2 * LENGTH][2] = {{LENGTH}};
    gpu_buffer *input = new_buffer(sizeof impulse, NULL),
               *middle = new_buffer(sizeof impulse, NULL);
    gpu_buffer *result = new_pinned(sizeof impulse);
    fft_plan *plan = new_plan(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {LENGTH},
                                                      .signal = {.strides = (int64_t[]){2}}));
    OK(gpu_graph_begin(stream));
    OK(gpu_buffer_write(stream, input, 0, impulse, sizeof impulse));
    OK(gpu_buffer_fill(stream, middle, 0, sizeof impulse, "", 1));
    OK(fft_execute(stream, plan, FFT_INVERSE,
                   &(fft_buffers)FFT_BUFFERS(.input = input, .output = middle)));
    OK(gpu_buffer_copy(stream, result, 0, middle, 0, sizeof impulse));
    gpu_graph *graph = end_graph();
    impulse[0][0] = 0;
    drop(input);
    drop(middle);
    drop(plan);
    OK(gpu_stream_trim(stream));

    float(*got)[2] = gpu_buffer_host(result);
    for (int replay = 0; replay < 3; replay++) {
        new_buffer(sizeof impulse, random_bytes(sizeof impulse));
        memset(got, 0xff, sizeof impulse);
        OK(gpu_graph_launch(stream, graph));
        if (replay == 2)
            drop(graph);
        OK(gpu_stream_wait(stream));
        for (int i = 0; i < 2 * LENGTH; i++)
            CHECK(got[i][0] > 0.9999f - (float)(i % 2) && got[i][0] < 1.0001f - (float)(i % 2),
                  "element %d is %g", i, got[i][0]);
    }
}

static void refusals_leave_the_recording_whole(size_t row)
{
    gpu_kernel *step = new_step_kernel();
    gpu_buffer *words = new_zeros(4096);
    gpu_event *event = new_event(false);
    gpu_graph *none;
    uint32_t word;
    REFUSED(gpu_graph_end(stream, &none), GPU_ERR_STATE, "not recording");
    OK(gpu_event_record(stream, event));
    OK(gpu_graph_begin(stream));
    gpu_graph *empty = end_graph();

    OK(launch_step(stream, step, words, 1));
    OK(gpu_graph_begin(stream));
    OK(launch_step(stream, step, words, 2));
    REFUSED(gpu_graph_begin(stream), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_stream_wait(stream), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_stream_trim(stream), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_buffer_read(stream, words, 0, &word, 4), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_event_record(stream, event), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_stream_wait_event(stream, event), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_graph_launch(stream, empty), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_buffer_fill(stream, words, 1, 4096, "", 1), GPU_ERR_RANGE, "4096");
    /* What is not on the stream goes on as ever. */
    OK(gpu_device_wait(device));
    drop(new_buffer(MIB, NULL));
    drop(new_plan(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {8})));
    OK(launch_step(stream, step, words, 3));
    OK(gpu_graph_launch(stream, end_graph()));
    check_words(stream, words, (1 * 3 + 2) * 3 + 3);
}

static void dropped_recordings_never_run(size_t row)
{
    gpu_kernel *step = new_step_kernel();
    gpu_buffer *words = new_zeros(4096);
    gpu_stream *other = new_stream(NULL);
    OK(gpu_graph_begin(other));
    OK(launch_step(other, step, words, 1));
    drop(other);
    OK(gpu_graph_begin(stream));
    OK(launch_step(stream, step, words, 1));
    OK(gpu_graph_end(stream, NULL));
    check_words(stream, words, 0);
}

const test_case graph_tests[] = {
    TEST(replays_on_any_stream, COUNT_OF(lengths)),
    TEST(keeps_all_that_it_recorded, 0),
    TEST(refusals_leave_the_recording_whole, 0),
    TEST(dropped_recordings_never_run, 0),
    {0},
};
