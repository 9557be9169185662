/* Making, waiting for and destroying streams. */
#include "core/stream.h"

#include "core/faults.h"
#include "core/graph.h"
#include "core/staging.h"

static void destroy_stream(gpu_object *object)
{
    gpu_stream *stream = (gpu_stream *)object;
    if (stream->impl)
        stream_backend(stream)->stream_destroy(stream);
    for (size_t i = 0; i < STREAM_BATCHES; i++)
        object_set_free(&stream->in_use[i]);
    staging_release(&stream->staging);
    object_release(stream->scratch);
    object_release(stream->faults);
    object_set_free(&stream->graph_faults);
    os_mutex_destroy(&stream->lock);
}

static gpu_status configure(gpu_stream *stream, const gpu_stream_params *params, stream_maker make,
                            const void *source)
{
    gpu_device *device = stream->object.device;
    stream->open_batch = 1;
    stream->dry_run = params->dry_run;
    stream->scratch_limit = params->scratch_limit ? params->scratch_limit : SIZE_MAX;
    if (params->scratch) {
        GPU_TRY(check_same_device(device, &params->scratch->object, "scratch buffer"));
        if (params->scratch->memory != GPU_MEMORY_DEVICE)
            return gpu_fail(GPU_ERR_INVALID, "stream: scratch must be device memory, not pinned");
        object_retain(&params->scratch->object);
        stream->scratch = params->scratch;
        stream->scratch_is_callers = true;
        stream->scratch_limit = MIN(stream->scratch_limit, params->scratch->size);
    }
    /* Nothing waits for a dry run, so it stays off the device's list. */
    if (stream->dry_run)
        return GPU_OK;
    GPU_TRY(make(stream, source));
    os_lock(&device->streams_lock);
    stream->next = device->streams;
    device->streams = stream;
    os_unlock(&device->streams_lock);
    return GPU_OK;
}

gpu_status stream_create_from(gpu_device *device, const gpu_stream_params *params,
                              stream_maker make, const void *source, gpu_stream **out)
{
    gpu_stream_params wanted;
    GPU_TRY(READ_SIZED(gpu_stream_params, &wanted, params));
    GPU_TRY(device_check(device));

    gpu_stream *stream = object_create(device, sizeof *stream, destroy_stream);
    if (!stream)
        return fail_host_memory();
    os_mutex_init(&stream->lock);
    gpu_status status = configure(stream, &wanted, make, source);
    if (status != GPU_OK) {
        object_release(stream);
        return status;
    }
    *out = stream;
    return GPU_OK;
}

static gpu_status make_through_backend(gpu_stream *stream, const void *unused)
{
    (void)unused;
    return stream_backend(stream)->stream_create(stream);
}

gpu_status gpu_stream_create(gpu_device *device, const gpu_stream_params *params, gpu_stream **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    return stream_create_from(device, params, make_through_backend, NULL, out);
}

static void unlist(gpu_stream *stream)
{
    gpu_device *device = stream->object.device;
    os_lock(&device->streams_lock);
    gpu_stream **link = &device->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    os_unlock(&device->streams_lock);
}

void stream_close(gpu_stream *stream)
{
    if (stream && !stream->dry_run) {
        os_lock(&stream->lock);
        if (stream->recording)
            graph_stop_recording(stream, NULL);
        stream_finish(stream);
        os_unlock(&stream->lock);
        unlist(stream);
    }
    object_release(stream);
}

void gpu_stream_destroy(gpu_stream *stream)
{
    if (stream && !stream->belongs_to_device)
        stream_close(stream);
}

gpu_status gpu_stream_flush(gpu_stream *stream)
{
    REQUIRE(stream);
    RETURN_LOCKED(stream, stream_submit(stream));
}

static gpu_status wait_for_all(gpu_stream *stream)
{
    if (stream->dry_run)
        return GPU_OK;
    GPU_TRY(stream_require_live(stream, "a wait"));
    return stream_finish(stream);
}

static gpu_status wait_and_report(gpu_stream *stream)
{
    GPU_TRY(wait_for_all(stream));
    return faults_report(stream);
}

gpu_status gpu_stream_wait(gpu_stream *stream)
{
    REQUIRE(stream);
    RETURN_LOCKED(stream, wait_and_report(stream));
}

static gpu_status trim(gpu_stream *stream)
{
    GPU_TRY(wait_for_all(stream));
    staging_release(&stream->staging);
    if (!stream->scratch_is_callers) {
        object_release(stream->scratch);
        stream->scratch = NULL;
    }
    stream->scratch_needed = 0;
    return GPU_OK;
}

gpu_status gpu_stream_trim(gpu_stream *stream)
{
    REQUIRE(stream);
    RETURN_LOCKED(stream, trim(stream));
}

gpu_status gpu_stream_get_info(gpu_stream *stream, gpu_stream_info *info)
{
    REQUIRE(stream);
    REQUIRE(info);
    os_lock(&stream->lock);
    gpu_stream_info now = {
        .scratch_bytes = gpu_buffer_size(stream->scratch),
        .scratch_needed = stream->scratch_needed,
        .submissions = stream->open_batch - 1,
    };
    os_unlock(&stream->lock);
    return WRITE_SIZED(gpu_stream_info, info, &now);
}
