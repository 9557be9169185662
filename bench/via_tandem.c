/* The contender that goes through Tandem's public API. */
#include "contender.h"

#include <stdlib.h>

typedef struct state {
    gpu_device *device;
    gpu_stream *stream;
    gpu_buffer *source, *work;
    fft_plan *plan;
    fft_buffers buffers;
} state;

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
    fft_plan_destroy(self->plan);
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

static void plan(void *opened, const test_signal *signal, bool in_place)
{
    state *self = opened;
    fft_plan_destroy(self->plan);
    must(gpu_stream_trim(self->stream));
    fft_params params = signal_params(signal);
    params.in_place = in_place;
    params.only = FFT_FORWARD;
    must(fft_plan_create(self->device, &params, &self->plan));
    self->buffers = (fft_buffers)FFT_BUFFERS(.input = in_place ? self->work : self->source,
                                             .output = self->work);
}

static void run(void *opened, int count)
{
    state *self = opened;
    for (int i = 0; i < count; i++)
        must(fft_execute(self->stream, self->plan, FFT_FORWARD, &self->buffers));
    must(gpu_stream_wait(self->stream));
}

fft_plan_info tandem_plan_info(void *self)
{
    fft_plan_info info = FFT_PLAN_INFO();
    must(fft_plan_get_info(((state *)self)->plan, &info));
    return info;
}

const contender_ops via_tandem = {"Tandem", open_tandem, close_tandem, write_source, read_work,
                                  refill,   plan,        NULL,         run};
