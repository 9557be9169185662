/* The contender that goes through Tandem's public API. */
#include "bench.h"
#include "contender.h"

#include <stdlib.h>
#include <string.h>

typedef struct state {
    gpu_device *device;
    gpu_stream *stream;
    gpu_buffer *source, *work;
} state;

typedef struct tandem_plan {
    const state *owner;
    workload work;
    fft_plan *transform;
    fft_convolution *convolution;
    gpu_buffer *prepared;
} tandem_plan;

fft_params in_place_params(const bench_settings *settings, const test_signal *signal)
{
    fft_params params = signal_params(signal);
    params.in_place = true;
    params.engine = settings->engine;
    params.tune = settings->tune;
    return params;
}

fft_plan_info describe_plan(const fft_plan *plan)
{
    fft_plan_info info = FFT_PLAN_INFO();
    must(fft_plan_get_info(plan, &info));
    return info;
}

static fft_convolution_info describe_convolution(const fft_convolution *plan)
{
    fft_convolution_info info = FFT_CONVOLUTION_INFO();
    must(fft_convolution_get_info(plan, &info));
    return info;
}

static void *open_tandem(gpu_device *device, size_t buffer_bytes)
{
    state *self = must_allocate(sizeof *self);
    self->device = device;
    self->stream = gpu_device_stream(device);
    must(gpu_buffer_alloc(device, buffer_bytes, &self->source));
    must(gpu_buffer_alloc(device, buffer_bytes, &self->work));
    return self;
}

static void close_tandem(void *opened)
{
    state *self = opened;
    gpu_buffer_destroy(self->source);
    gpu_buffer_destroy(self->work);
    must(gpu_stream_trim(self->stream));
    free(self);
}

static void write_source(void *opened, size_t offset, const void *data, size_t size)
{
    state *self = opened;
    must(gpu_buffer_write(self->stream, self->source, offset, data, size));
    must(gpu_stream_wait(self->stream));
}

static void read_work(void *opened, size_t offset, void *data, size_t size)
{
    state *self = opened;
    must(gpu_buffer_read(self->stream, self->work, offset, data, size));
}

static void refill(void *opened, size_t size, int count)
{
    state *self = opened;
    for (int i = 0; i < count; i++)
        must(gpu_buffer_copy(self->stream, self->work, 0, self->source, 0, size));
    must(gpu_stream_wait(self->stream));
}

static gpu_status plan_transform(gpu_device *device, const workload *work, fft_plan **out)
{
    fft_params params = signal_params(&work->signal);
    params.in_place = !work->out_of_place;
    params.only = work->forward_only ? FFT_FORWARD : 0;
    params.norm = work->scaled ? FFT_NORM_BACKWARD : FFT_NORM_NONE;
    params.engine = work->engine;
    params.tune = work->tune;
    return fft_plan_create(device, &params, out);
}

static gpu_status plan_convolution(gpu_device *device, const workload *work, fft_convolution **out)
{
    const test_signal *signal = &work->signal;
    fft_convolution_params params =
        FFT_CONVOLUTION_PARAMS(.rank = signal->rank + 1, .shape = {signal->batch},
                               .axis_count = signal->rank, .axes = {1, 2, 3}, .in_place = true);
    memcpy(params.shape + 1, signal->lengths, sizeof signal->lengths);
    return fft_convolution_create(device, &params, out);
}

static void *make_plan(void *opened, const workload *work, refusal *why)
{
    const state *self = opened;
    tandem_plan *plan = must_allocate(sizeof *plan);
    *plan = (tandem_plan){self, *work};
    gpu_status status = work->filter ? plan_convolution(self->device, work, &plan->convolution)
                                     : plan_transform(self->device, work, &plan->transform);
    if (status == GPU_OK)
        return plan;
    why->unsupported = status == GPU_ERR_UNSUPPORTED;
    snprintf(why->reason, sizeof why->reason, "%s: %s", gpu_status_name(status), gpu_last_error());
    free(plan);
    return NULL;
}

static void drop(void *made)
{
    tandem_plan *plan = made;
    fft_plan_destroy(plan->transform);
    fft_convolution_destroy(plan->convolution);
    gpu_buffer_destroy(plan->prepared);
    free(plan);
}

static plan_facts describe(void *made, unsigned directions)
{
    const tandem_plan *plan = made;
    if (plan->convolution) {
        fft_convolution_info info = describe_convolution(plan->convolution);
        return (plan_facts){
            {.workspace_bytes = info.workspace_bytes, .passes = info.passes, .engine = "native"},
            info.table_bytes};
    }
    fft_plan_info info = describe_plan(plan->transform);
    fft_cost cost = directions & FFT_FORWARD ? info.forward : info.inverse;
    if (directions == BOTH_WAYS) {
        cost.workspace_bytes = MAX(cost.workspace_bytes, info.inverse.workspace_bytes);
        cost.passes += info.inverse.passes;
        cost.staging_copies += info.inverse.staging_copies;
        memcpy(cost.engine, info.engine, sizeof cost.engine);
    }
    return (plan_facts){cost, info.table_bytes};
}

/* `taps` is NULL once the filter has been prepared. */
static void convolve(const tandem_plan *plan, gpu_buffer *taps)
{
    fft_convolution_buffers buffers =
        FFT_CONVOLUTION_BUFFERS(.input = {plan->owner->work}, .filter = {taps},
                                .prepared = {plan->prepared});
    must(fft_convolve(plan->owner->stream, plan->convolution, &buffers));
}

static void prepare(void *made, unsigned directions, int count)
{
    (void)directions, (void)count;
    tandem_plan *plan = made;
    if (!plan->convolution || plan->prepared)
        return;
    const state *self = plan->owner;
    const filter *chirp = plan->work.filter;
    gpu_buffer *taps;
    must(gpu_buffer_alloc(self->device, describe_convolution(plan->convolution).prepared_bytes,
                          &plan->prepared));
    must(gpu_buffer_alloc(self->device, chirp->taps_bytes, &taps));
    must(gpu_buffer_write(self->stream, taps, 0, chirp->taps, chirp->taps_bytes));
    convolve(plan, taps);
    gpu_buffer_destroy(taps);
    must(gpu_stream_wait(self->stream));
}

static void run(void *made, unsigned directions, int count)
{
    const tandem_plan *plan = made;
    const state *self = plan->owner;
    fft_buffers buffers = FFT_BUFFERS(.input = plan->work.out_of_place ? self->source : self->work,
                                      .output = self->work);
    for (int i = 0; i < count; i++) {
        if (plan->convolution)
            convolve(plan, NULL);
        for (fft_direction way = FFT_FORWARD; plan->transform && way <= FFT_INVERSE; way++)
            if (directions & way)
                must(fft_execute(self->stream, plan->transform, way, &buffers));
    }
    must(gpu_stream_wait(self->stream));
}

const contender_ops via_tandem = {"Tandem",     true,      open_tandem, close_tandem,
                                  write_source, read_work, refill,      make_plan,
                                  drop,         describe,  prepare,     run};
