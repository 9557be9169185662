/* Threads that plan, run and free at once. scripts/test-threads runs these under ThreadSanitizer.
 */
#include "../cache_folder.h"
#include "fft/tuning.h"
#include "transform.h"

#include <pthread.h>

#define THREADS 8
#define ROUNDS 3
#define SHARED_LENGTH 16
#define COUNT 64

/* What all the threads use. */
static struct {
    pthread_barrier_t start;
    fft_plan *plan;
    gpu_event *event;
    gpu_graph *graph;
    /* A plan that one thread makes, and whichever comes next runs and destroys. */
    _Atomic(fft_plan *) passed_on;
    bool computes;
} common;

typedef struct worker {
    pthread_t thread;
    int index, round;
    gpu_stream *stream;
    gpu_buffer *buffer;
    gpu_status (*job)(struct worker *self);
    char failure[ERROR_CAPACITY];
} worker;

/* Each length is planned by two threads, and half of the plans are the vendor's. */
static gpu_status plan_alone(worker *self)
{
    static const int64_t lengths[] = {8, 17};
    return plan_and_run_transform(device, self->stream, lengths[self->index % 2],
                                  self->index / 2 % 2 ? other_engine(device) : "native");
}

static gpu_status pass_a_plan_on(worker *self)
{
    fft_params params = transform_params(SHARED_LENGTH, "auto");
    fft_plan *plan;
    GPU_TRY(fft_plan_create(device, &params, &plan));
    plan = atomic_exchange(&common.passed_on, plan);
    gpu_status status = plan ? run_transform(device, self->stream, plan, SHARED_LENGTH) : GPU_OK;
    fft_plan_destroy(plan);
    return status;
}

static gpu_status share_handles(worker *self)
{
    GPU_TRY(run_transform(device, stream, common.plan, SHARED_LENGTH));
    GPU_TRY(run_transform(device, self->stream, common.plan, SHARED_LENGTH));
    GPU_TRY(gpu_graph_launch(self->stream, common.graph));
    GPU_TRY(gpu_event_record(self->stream, common.event));
    GPU_TRY(gpu_stream_wait_event(stream, common.event));
    GPU_TRY(gpu_event_wait(common.event, GPU_WAIT_FOREVER));
    GPU_TRY(gpu_stream_get_info(stream, &(gpu_stream_info)GPU_STREAM_INFO()));
    GPU_TRY(gpu_device_get_usage(device, &(gpu_device_usage)GPU_DEVICE_USAGE()));
    return self->index % 2 ? gpu_device_wait(device) : gpu_stream_trim(stream);
}

/* All threads meet the op's first use together, and one in two records it. */
static gpu_status run_ops(worker *self)
{
    int32_t values[COUNT];
    gpu_tensor view = {self->buffer, 0, GPU_I32, 1, {COUNT}, {1}};
    GPU_TRY(gpu_buffer_fill(self->stream, self->buffer, 0, sizeof values, &self->index, 4));
    bool records = self->index % 2;
    if (records)
        GPU_TRY(gpu_graph_begin(self->stream));
    GPU_TRY(gpu_add(self->stream, &view, &view, &view));
    if (records) {
        gpu_graph *graph;
        GPU_TRY(gpu_graph_end(self->stream, &graph));
        gpu_status status = gpu_graph_launch(self->stream, graph);
        gpu_graph_destroy(graph);
        GPU_TRY(status);
    }
    GPU_TRY(gpu_buffer_read(self->stream, self->buffer, 0, values, sizeof values));
    for (int i = 0; i < COUNT && common.computes; i++)
        if (values[i] != 2 * self->index)
            return gpu_fail(GPU_ERR_MISMATCH, "twice %d is not %d", self->index, values[i]);
    return GPU_OK;
}

static gpu_status change_settings(worker *self)
{
    char problem[32];
    snprintf(problem, sizeof problem, "problem %d", self->index);
    GPU_TRY(tuning_remember(device, problem, "a choice"));
    gpu_set_log_callback(note_log_message, NULL, self->round % 2 ? GPU_LOG_ERROR : GPU_LOG_DEBUG);
    return gpu_cache_get_info(&(gpu_cache_info)GPU_CACHE_INFO());
}

static gpu_status do_everything(worker *self)
{
    gpu_status (*const jobs[])(worker *) = {plan_alone, run_ops, pass_a_plan_on, share_handles,
                                            change_settings};
    /* At first all do the same at once, and later each does something else. */
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        GPU_TRY(jobs[(i + (size_t)(self->round * self->index)) % COUNT_OF(jobs)](self));
    return GPU_OK;
}

static gpu_status work_on_one_device(worker *self)
{
    gpu_status status = GPU_OK;
    for (; self->round < ROUNDS && status == GPU_OK; self->round++) {
        gpu_buffer_params params =
            GPU_BUFFER_PARAMS(.size = COUNT * sizeof(int32_t),
                              .memory = self->round % 2 ? GPU_MEMORY_PINNED : GPU_MEMORY_DEVICE);
        GPU_TRY(gpu_stream_create(device, NULL, &self->stream));
        status = gpu_buffer_create(device, &params, &self->buffer);
        if (status == GPU_OK)
            status = do_everything(self);
        gpu_buffer_destroy(self->buffer);
        gpu_stream_destroy(self->stream);
    }
    return status;
}

static gpu_status work_on_own_device(worker *self)
{
    gpu_device *own_device;
    GPU_TRY(gpu_device_open(device_info.selector, &own_device));
    gpu_status status =
        plan_and_run_transform(own_device, gpu_device_stream(own_device), SHARED_LENGTH, "native");
    gpu_device_close(own_device);
    return status;
}

static void *run_worker(void *argument)
{
    worker *self = argument;
    pthread_barrier_wait(&common.start);
    if (self->job(self) != GPU_OK)
        snprintf(self->failure, sizeof self->failure, "%s", gpu_last_error());
    return NULL;
}

static void run_workers(gpu_status (*job)(worker *self))
{
    worker *workers = new_memory(THREADS * sizeof *workers);
    pthread_barrier_init(&common.start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.index = i, .job = job};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&common.start);
    fft_plan_destroy(atomic_exchange(&common.passed_on, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(!workers[i].failure[0], "thread %d: %s", i, workers[i].failure);
}

static void on_one_device(size_t row)
{
    use_empty_cache();
    reopen_device();
    common.computes = device_computes(device);
    fft_params params = transform_params(SHARED_LENGTH, other_engine(device));
    common.plan = new_plan(&params);
    common.event = new_event(has(GPU_CAP_TIMING));
    gpu_buffer *words = new_zeros(512);
    OK(gpu_graph_begin(stream));
    OK(launch_step(stream, new_step_kernel(), words, 1));
    OK(gpu_graph_end(stream, &common.graph));
    own(OWNED_GRAPH, common.graph);

    run_workers(work_on_one_device);
    /* Replays never overlap, so none of them is lost. */
    uint32_t wanted = 0;
    for (int i = 0; i < THREADS * ROUNDS; i++)
        wanted = 3 * wanted + 1;
    if (common.computes)
        check_words(stream, words, wanted);
}

static void on_a_device_each(size_t row)
{
    device_computes(device);
    run_workers(work_on_own_device);
}

const test_case threads_tests[] = {TEST(on_one_device, 0), TEST(on_a_device_each, 0), {0}};
