/* Points in a stream that the host or another stream can wait for.
 *
 * Using an event that was never recorded gives GPU_ERR_STATE, as does recording or awaiting one on
 * a stream that is recording a graph. */
#ifndef TANDEM_EVENT_H
#define TANDEM_EVENT_H

#include <tandem/base.h>

#define GPU_WAIT_FOREVER UINT64_MAX

typedef struct gpu_event_params {
    size_t struct_size; /* Set by GPU_EVENT_PARAMS(). */
    bool timing;        /* Allows gpu_event_elapsed(). Needs GPU_CAP_TIMING. */
} gpu_event_params;
#define GPU_EVENT_PARAMS(...) GPU_SIZED(gpu_event_params, __VA_ARGS__)

/* `params` may be NULL. */
GPU_API gpu_status gpu_event_create(gpu_device *device, const gpu_event_params *params,
                                    gpu_event **out);

GPU_API void gpu_event_destroy(gpu_event *event);

/* Moves the event to the end of the stream's work so far, and flushes the stream. Waits that were
 * already queued keep the point that they were given. */
GPU_API gpu_status gpu_event_record(gpu_stream *stream, gpu_event *event);

/* Holds the stream's later work until the event is reached. The host does not wait. */
GPU_API gpu_status gpu_stream_wait_event(gpu_stream *stream, gpu_event *event);

GPU_API gpu_status gpu_event_poll(gpu_event *event, bool *reached);

/* Blocks until the event is reached. GPU_ERR_TIMEOUT if that takes longer than `timeout_ns`. */
GPU_API gpu_status gpu_event_wait(gpu_event *event, uint64_t timeout_ns);

/* Waits for two timing events, and gives the device's time from `start` to `end`. */
GPU_API gpu_status gpu_event_elapsed(gpu_event *start, gpu_event *end, double *seconds);

#endif
