/* An event is a point on its stream's timeline, and for timing also a timestamp query. */
#include "vulkan/state.h"

#include <stdlib.h>

typedef struct vk_query {
    gpu_object object;
    VkQueryPool pool;
} vk_query;

typedef struct vk_event {
    vk_point point;
    vk_query *query;
} vk_event;

gpu_status vk_event_create(gpu_event *event)
{
    event->impl = calloc(1, sizeof(vk_event));
    return event->impl ? GPU_OK : fail_host_memory();
}

void vk_event_destroy(gpu_event *event)
{
    vk_event *impl = event->impl;
    object_release(impl->query);
    object_release(impl->point.timeline);
    free(impl);
}

static void destroy_query(gpu_object *object)
{
    vk_device *device = vk_device_of(object);
    device->api.vkDestroyQueryPool(device->handle, ((vk_query *)object)->pool, NULL);
}

static gpu_status write_timestamp(gpu_stream *stream, vk_query *query)
{
    vk_device *device = vk_device_of(stream);
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = 1};
    if (!query->pool)
        VK_TRY_MAKING(query->pool,
                      device->api.vkCreateQueryPool(device->handle, &info, NULL, &query->pool));
    vk_recorder *recorder;
    GPU_TRY(stream_use(stream, &query->object));
    GPU_TRY(vk_stream_recorder(stream, &recorder));
    device->api.vkCmdResetQueryPool(recorder->commands, query->pool, 0, 1);
    device->api.vkCmdWriteTimestamp(recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                    query->pool, 0);
    return GPU_OK;
}

/* Nothing orders a write to a query after one from another stream, so that takes a new query. */
static gpu_status record_time(gpu_stream *stream, vk_event *impl)
{
    if (impl->point.timeline == vk_stream_point(stream).timeline)
        return write_timestamp(stream, impl->query);
    vk_query *query = object_create(stream->object.device, sizeof *query, destroy_query);
    gpu_status status = query ? write_timestamp(stream, query) : fail_host_memory();
    object_release(status == GPU_OK ? impl->query : query);
    if (status == GPU_OK)
        impl->query = query;
    return status;
}

gpu_status vk_event_record(gpu_stream *stream, gpu_event *event)
{
    vk_event *impl = event->impl;
    if (event->timing)
        GPU_TRY(record_time(stream, impl));
    object_release(impl->point.timeline);
    impl->point = vk_stream_point(stream);
    object_retain(&impl->point.timeline->object);
    return GPU_OK;
}

gpu_status vk_event_enqueue_wait(gpu_stream *stream, gpu_event *event)
{
    return vk_stream_await(stream, ((vk_event *)event->impl)->point);
}

vk_point vk_event_point(gpu_event *event)
{
    os_lock(&event->lock);
    vk_point point = ((vk_event *)event->impl)->point;
    object_retain(&point.timeline->object);
    os_unlock(&event->lock);
    return point;
}

gpu_status vk_event_wait(gpu_event *event, uint64_t timeout_ns, bool *reached)
{
    vk_point point = vk_event_point(event);
    gpu_status status = vk_wait_point(point, timeout_ns, true, reached);
    object_release(point.timeline);
    return status;
}

static gpu_status read_timestamp(gpu_event *event, uint64_t *ticks)
{
    vk_device *device = vk_device_of(event);
    os_lock(&event->lock);
    VkResult result = device->api.vkGetQueryPoolResults(
        device->handle, ((vk_event *)event->impl)->query->pool, 0, 1, sizeof *ticks, ticks,
        sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    os_unlock(&event->lock);
    gpu_status status = result < VK_SUCCESS ? vk_failure(result, "vkGetQueryPoolResults") : GPU_OK;
    return result == VK_ERROR_DEVICE_LOST ? device_note(event->object.device, status) : status;
}

gpu_status vk_event_elapsed(gpu_event *start, gpu_event *end, double *seconds)
{
    const vk_adapter *adapter = &vk_device_of(start)->adapter;
    uint64_t first, last;
    GPU_TRY(read_timestamp(start, &first));
    GPU_TRY(read_timestamp(end, &last));
    /* The counter wraps at its width, and `end` may be the earlier. */
    uint64_t mask = UINT64_MAX >> (64 - adapter->timestamp_bits);
    uint64_t forward = (last - first) & mask, backward = (first - last) & mask;
    double ticks = forward <= backward ? (double)forward : -(double)backward;
    *seconds = ticks * adapter->properties.limits.timestampPeriod * 1e-9;
    return GPU_OK;
}
