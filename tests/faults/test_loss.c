/* A lost device is reported by every later call, and closes with no hang or leak. */
#include "sweep.h"
#include "transform.h"

#include <tandem/cuda.h>

static void at_each_call(size_t row)
{
    sweep(&scenarios[row], DEVICE_IS_LOST, false);
}

static void at_each_call_at_length(size_t row)
{
    sweep(&scenarios[row], DEVICE_IS_LOST, true);
}

typedef struct handles {
    gpu_stream *idle, *recording, *dry;
    gpu_buffer *words, *other;
    gpu_kernel *kernel;
    gpu_event *reached, *pending;
    gpu_graph *graph;
    fft_plan *plan;
} handles;

static handles make_handles(void)
{
    fft_params params = transform_params(16, "native");
    handles made = {new_stream(NULL),
                    new_stream(NULL),
                    new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true)),
                    new_zeros(512),
                    new_zeros(512),
                    new_step_kernel(),
                    new_event(has(GPU_CAP_TIMING)),
                    new_event(has(GPU_CAP_TIMING)),
                    .plan = new_plan(&params)};
    OK(gpu_event_record(stream, made.reached));
    OK(gpu_event_wait(made.reached, GPU_WAIT_FOREVER));
    OK(gpu_graph_begin(stream));
    OK(launch_step(stream, made.kernel, made.words, 1));
    OK(gpu_graph_end(stream, &made.graph));
    own(OWNED_GRAPH, made.graph);

    /* The loss finds work in flight, work not yet submitted, and a recording. */
    OK(gpu_graph_launch(stream, made.graph));
    OK(gpu_event_record(stream, made.pending));
    OK(launch_step(stream, made.kernel, made.words, 1));
    OK(gpu_graph_begin(made.recording));
    OK(launch_step(made.recording, made.kernel, made.other, 1));
    return made;
}

static void check_creations(void)
{
    void *out;
    fft_params plan = transform_params(16, NULL);
    REPORTS_LOSS(gpu_buffer_alloc(device, 16, (gpu_buffer **)&out));
    REPORTS_LOSS(gpu_stream_create(device, NULL, (gpu_stream **)&out));
    REPORTS_LOSS(gpu_event_create(device, NULL, (gpu_event **)&out));
    REPORTS_LOSS(
        gpu_kernel_create(device, &(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = "void main() {}"),
                          (gpu_kernel **)&out));
    REPORTS_LOSS(fft_plan_create(device, &plan, (fft_plan **)&out));
    REPORTS_LOSS(fft_convolution_create(
        device, &(fft_convolution_params)FFT_CONVOLUTION_PARAMS(.rank = 1, .shape = {16}),
        (fft_convolution **)&out));
    REPORTS_LOSS(gpu_gemm_select(
        device, &(gemm_descriptor)GEMM_DESCRIPTOR(.dtype = GPU_F32, .m = 8, .n = 8, .k = 8), NULL,
        (gemm_plan **)&out));
    REPORTS_LOSS(gpu_evidence_pipeline_create(
        device, &(gpu_evidence_params)GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 8),
        (gpu_evidence_pipeline **)&out));
    if (has(GPU_CAP_SHARE) && backend_is("vulkan"))
        REPORTS_LOSS(gpu_shared_create(device, NULL,
                                       &(gpu_shared_params)GPU_SHARED_PARAMS(.size = 16),
                                       (gpu_buffer **)&out, NULL));
    REPORTS_LOSS(gpu_device_get_usage(device, &(gpu_device_usage)GPU_DEVICE_USAGE()));
    REPORTS_LOSS(gpu_device_wait(device));
}

static void check_stream(gpu_stream *on, const handles *with)
{
    uint8_t host[GPU_DIGEST_BYTES] = {0};
    gpu_tensor some = {with->words, 0, GPU_F32, 1, {8}, {1}};
    gpu_graph *graph;
    REPORTS_LOSS(gpu_buffer_write(on, with->words, 0, host, sizeof host));
    REPORTS_LOSS(gpu_buffer_read(on, with->words, 0, host, sizeof host));
    REPORTS_LOSS(gpu_buffer_read(on, with->words, 0, host, 0));
    REPORTS_LOSS(gpu_buffer_copy(on, with->words, 0, with->other, 0, 16));
    REPORTS_LOSS(gpu_buffer_fill(on, with->words, 0, 16, host, 1));
    REPORTS_LOSS(launch_step(on, with->kernel, with->words, 1));
    REPORTS_LOSS(
        fft_execute(on, with->plan, FFT_FORWARD,
                    &(fft_buffers)FFT_BUFFERS(.input = with->words, .output = with->other)));
    REPORTS_LOSS(gpu_add(on, &some, &some, &some));
    some.shape[0] = 0;
    REPORTS_LOSS(gpu_add(on, &some, &some, &some));
    REPORTS_LOSS(gpu_digest(on, host, (gpu_location){with->words}, 16));
    REPORTS_LOSS(gpu_event_record(on, with->pending));
    REPORTS_LOSS(gpu_stream_wait_event(on, with->reached));
    REPORTS_LOSS(gpu_graph_begin(on));
    REPORTS_LOSS(gpu_graph_end(on, &graph));
    REPORTS_LOSS(gpu_graph_launch(on, with->graph));
    REPORTS_LOSS(gpu_stream_flush(on));
    REPORTS_LOSS(gpu_stream_wait(on));
    REPORTS_LOSS(gpu_stream_trim(on));
}

static void check_event(gpu_event *event)
{
    REPORTS_LOSS(gpu_event_poll(event, &(bool){0}));
    REPORTS_LOSS(gpu_event_wait(event, GPU_WAIT_FOREVER));
    if (has(GPU_CAP_TIMING))
        REPORTS_LOSS(gpu_event_elapsed(event, event, &(double){0}));
}

/* Row 1 closes the device before its handles. */
static void every_later_call(size_t row)
{
    device_computes(device);
    begin_injecting();
    holdings before = holdings_now();
    size_t mark = owned_mark();
    watch_library(true);
    reopen_device();
    handles made = make_handles();
    plan_fault(DEVICE_IS_LOST, 0);
    REPORTS_LOSS(gpu_event_poll(made.pending, &(bool){0}));

    check_creations();
    gpu_stream *streams[] = {stream, made.idle, made.recording, made.dry};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        check_stream(streams[i], &made);
    check_event(made.reached);
    check_event(made.pending);
    watch_library(false);
    if (row)
        drop(device);
    drop_since(mark);
    plan_fault(NO_FAULT, 0);
    work_on(NULL);
    check_nothing_leaked(before);

    reopen_device();
    OK(plan_and_run_transform(device, stream, 16, "native"));
}

/* Only the caller's own work is on it, so nothing of the library's is there to fail. */
static void on_a_stream_that_the_caller_uses(size_t row)
{
    skip_unless(backend_is("cuda"), "CUDA");
    begin_injecting();
    reopen_device();
    OK(gpu_cuda_get_stream(stream, &(struct CUstream_st *){0}));
    OK(gpu_device_wait(device));
    watch_library(true);
    plan_fault(DEVICE_IS_LOST, 0);
    REPORTS_LOSS(row ? gpu_stream_flush(stream) : gpu_device_wait(device));
    plan_fault(NO_FAULT, 0);
    REPORTS_LOSS(gpu_device_wait(device));
}

const test_case loss_tests[] = {
    TEST(every_later_call, 2),
    TEST(on_a_stream_that_the_caller_uses, 2),
    TEST(at_each_call, SCENARIO_COUNT),
    TEST(at_each_call_at_length, SCENARIO_COUNT, SLOW),
    {0},
};
