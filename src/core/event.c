#include "core/event.h"

#include <inttypes.h>

static const gpu_backend *event_backend(const gpu_event *event)
{
    return event->object.device->backend;
}

static void destroy_event(gpu_object *object)
{
    gpu_event *event = (gpu_event *)object;
    if (event->impl)
        event_backend(event)->event_destroy(event);
    os_mutex_destroy(&event->lock);
}

gpu_status gpu_event_create(gpu_device *device, const gpu_event_params *params, gpu_event **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    gpu_event_params wanted;
    GPU_TRY(READ_SIZED(gpu_event_params, &wanted, params));
    GPU_TRY(device_check(device));
    if (wanted.timing)
        GPU_TRY(device_require(device, GPU_CAP_TIMING, "a timing event"));

    gpu_event *event = object_create(device, sizeof *event, destroy_event);
    if (!event)
        return fail_host_memory();
    event->timing = wanted.timing;
    os_mutex_init(&event->lock);
    gpu_status status = device->backend->event_create(event);
    if (status != GPU_OK) {
        object_release(event);
        return status;
    }
    *out = event;
    return GPU_OK;
}

void gpu_event_destroy(gpu_event *event)
{
    object_release(event);
}

gpu_status event_check_recorded(gpu_event *event)
{
    GPU_TRY(device_check(event->object.device));
    if (!event->recorded)
        return gpu_fail(GPU_ERR_STATE,
                        "the event was never recorded; call gpu_event_record() first");
    return GPU_OK;
}

static gpu_status record(gpu_stream *stream, gpu_event *event)
{
    GPU_TRY(stream_require_live(stream, "recording an event"));
    GPU_TRY(stream_use(stream, &event->object));
    os_lock(&event->lock);
    gpu_status status = event_backend(event)->event_record(stream, event);
    if (status == GPU_OK) {
        status = stream_submit_signal(stream);
        event->recorded = true;
    }
    os_unlock(&event->lock);
    return status;
}

gpu_status gpu_event_record(gpu_stream *stream, gpu_event *event)
{
    REQUIRE(stream);
    REQUIRE(event);
    GPU_TRY(check_same_device(stream->object.device, &event->object, "event"));
    RETURN_LOCKED(stream, record(stream, event));
}

static gpu_status enqueue_wait(gpu_stream *stream, gpu_event *event)
{
    GPU_TRY(stream_require_live(stream, "waiting for an event"));
    GPU_TRY(stream_prepare_wait(stream));
    os_lock(&event->lock);
    gpu_status status = event_check_recorded(event);
    if (status == GPU_OK)
        status = event_backend(event)->event_enqueue_wait(stream, event);
    os_unlock(&event->lock);
    stream->load.waits += status == GPU_OK;
    return status;
}

gpu_status gpu_stream_wait_event(gpu_stream *stream, gpu_event *event)
{
    REQUIRE(stream);
    REQUIRE(event);
    GPU_TRY(check_same_device(stream->object.device, &event->object, "event"));
    RETURN_LOCKED(stream, enqueue_wait(stream, event));
}

static gpu_status await(gpu_event *event, uint64_t timeout_ns, bool *reached)
{
    *reached = false;
    GPU_TRY(event_check_recorded(event));
    return device_note(event->object.device,
                       event_backend(event)->event_wait(event, timeout_ns, reached));
}

gpu_status gpu_event_poll(gpu_event *event, bool *reached)
{
    REQUIRE(event);
    REQUIRE(reached);
    return await(event, 0, reached);
}

gpu_status gpu_event_wait(gpu_event *event, uint64_t timeout_ns)
{
    REQUIRE(event);
    bool reached;
    GPU_TRY(await(event, timeout_ns, &reached));
    if (!reached)
        return gpu_fail(GPU_ERR_TIMEOUT, "the event was not reached within %" PRIu64 " ns",
                        timeout_ns);
    return GPU_OK;
}

gpu_status gpu_event_elapsed(gpu_event *start, gpu_event *end, double *seconds)
{
    REQUIRE(start);
    REQUIRE(end);
    REQUIRE(seconds);
    GPU_TRY(check_same_device(start->object.device, &end->object, "end event"));
    if (!start->timing || !end->timing)
        return gpu_fail(GPU_ERR_INVALID, "elapsed: both events must be created with `timing` set");
    GPU_TRY(gpu_event_wait(start, GPU_WAIT_FOREVER));
    GPU_TRY(gpu_event_wait(end, GPU_WAIT_FOREVER));
    return event_backend(start)->event_elapsed(start, end, seconds);
}
