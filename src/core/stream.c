#include "core/stream.h"

#include "core/graph.h"
#include "core/staging.h"

/* A submission stays short enough for a driver's watchdog, even on a slow GPU, and yet is long
 * enough that the gap before the next one does not show on a fast GPU. */
#define BATCH_COMMANDS 128
#define BATCH_TRAFFIC (4 * GIB)

static object_set *batch_objects(gpu_stream *stream, uint64_t batch)
{
    return &stream->in_use[batch % STREAM_BATCHES];
}

gpu_status stream_enter(gpu_stream *stream)
{
    GPU_TRY(device_check(stream->object.device));
    os_lock(&stream->lock);
    stream->callers++;
    return GPU_OK;
}

gpu_status stream_leave(gpu_stream *stream, gpu_status status)
{
    stream->callers--;
    os_unlock(&stream->lock);
    return status;
}

gpu_status stream_require_live(const gpu_stream *stream, const char *what)
{
    if (stream->recording)
        return gpu_fail(GPU_ERR_STATE,
                        "%s is not allowed while the stream records a graph; end the graph first",
                        what);
    if (stream->dry_run)
        return gpu_fail(GPU_ERR_STATE, "%s is not allowed on a dry-run stream", what);
    return GPU_OK;
}

gpu_status stream_use(gpu_stream *stream, gpu_object *object)
{
    if (stream->recording)
        return object_set_add(&stream->recording->in_use, object);
    return object_set_add(batch_objects(stream, stream->open_batch), object);
}

gpu_status stream_use_buffer(gpu_stream *stream, gpu_buffer *buffer)
{
    stream->load.touches_host |= buffer->memory == GPU_MEMORY_PINNED;
    if (stream->recording)
        stream->recording->uses_callers_memory |= buffer->borrowed;
    return stream_use(stream, &buffer->object);
}

static void retire_through(gpu_stream *stream, uint64_t batch)
{
    while (stream->finished_batch < batch)
        object_set_clear(batch_objects(stream, ++stream->finished_batch));
}

static gpu_status retire_if_done(gpu_stream *stream, uint64_t batch, bool wait, bool *done)
{
    GPU_TRY(device_note(stream->object.device,
                        stream_backend(stream)->batch_done(stream, batch, wait, done)));
    if (*done)
        retire_through(stream, batch);
    return GPU_OK;
}

static bool has_work(const gpu_stream *stream)
{
    return !stream->recording && (stream->load.commands || stream->load.waits);
}

static gpu_status close_batch(gpu_stream *stream, gpu_status (*send)(gpu_stream *stream))
{
    GPU_TRY(device_note(stream->object.device, send(stream)));
    stream->open_batch++;
    stream->load = (batch_load){0};
    return GPU_OK;
}

gpu_status stream_submit(gpu_stream *stream)
{
    if (!has_work(stream))
        return GPU_OK;
    GPU_TRY(close_batch(stream, stream_backend(stream)->submit));
    for (bool done = true; done && stream->finished_batch + 2 < stream->open_batch;) {
        uint64_t oldest = stream->finished_batch + 1;
        bool slot_is_needed = stream->open_batch - oldest >= STREAM_BATCHES;
        GPU_TRY(retire_if_done(stream, oldest, slot_is_needed, &done));
    }
    return GPU_OK;
}

gpu_status stream_count(gpu_stream *stream, uint64_t traffic)
{
    stream->load.commands++;
    stream->load.traffic += MIN(traffic, BATCH_TRAFFIC);
    if (stream->load.commands < BATCH_COMMANDS && stream->load.traffic < BATCH_TRAFFIC)
        return GPU_OK;
    if (!stream->recording)
        return stream_submit(stream);
    stream->load = (batch_load){0};
    const gpu_backend *backend = stream_backend(stream);
    return backend->graph_split ? backend->graph_split(stream) : GPU_OK;
}

gpu_status stream_wait_batch(gpu_stream *stream, uint64_t batch)
{
    if (batch == stream->open_batch)
        GPU_TRY(stream_submit(stream));
    batch = MIN(batch, stream->open_batch - 1);
    bool done;
    return batch > stream->finished_batch ? retire_if_done(stream, batch, true, &done) : GPU_OK;
}

gpu_status stream_finish(gpu_stream *stream)
{
    GPU_TRY(device_check(stream->object.device));
    const gpu_backend *backend = stream_backend(stream);
    if (!backend->finish || !has_work(stream))
        return stream_wait_batch(stream, stream->open_batch);
    GPU_TRY(close_batch(stream, backend->finish));
    retire_through(stream, stream->open_batch - 1);
    return GPU_OK;
}

gpu_status stream_retire(gpu_stream *stream)
{
    GPU_TRY(device_check(stream->object.device));
    for (bool done = true; done && stream->finished_batch + 1 < stream->open_batch;)
        GPU_TRY(retire_if_done(stream, stream->finished_batch + 1, false, &done));
    return GPU_OK;
}

void stream_drain(gpu_stream *stream)
{
    const gpu_backend *backend = stream_backend(stream);
    bool done;
    if (backend->finish && !stream->recording)
        backend->finish(stream);
    else if (stream->finished_batch + 1 < stream->open_batch)
        backend->batch_done(stream, stream->open_batch - 1, true, &done);
}

gpu_status stream_scratch(gpu_stream *stream, size_t size, gpu_buffer **out)
{
    *out = NULL;
    if (size > stream->scratch_limit)
        return gpu_fail(GPU_ERR_SCRATCH_LIMIT,
                        "this call needs %zu bytes of scratch and the stream allows %zu; "
                        "raise its limit",
                        size, stream->scratch_limit);
    stream->scratch_needed = MAX(stream->scratch_needed, size);
    if (size == 0 || stream->dry_run)
        return GPU_OK;

    gpu_buffer **arena = stream->recording ? &stream->recording->scratch : &stream->scratch;
    if (gpu_buffer_size(*arena) < size) {
        /* Queued work holds the old arena for as long as it needs it. */
        object_release(*arena);
        gpu_status status = gpu_buffer_alloc(stream->object.device, size, arena);
        if (status == GPU_ERR_NO_MEMORY && stream_finish(stream) == GPU_OK)
            status = gpu_buffer_alloc(stream->object.device, size, arena);
        if (status != GPU_OK)
            return gpu_fail(status, "scratch %s", gpu_last_error());
    }
    *out = *arena;
    return GPU_OK;
}

static void destroy_stream(gpu_object *object)
{
    gpu_stream *stream = (gpu_stream *)object;
    if (stream->impl)
        stream_backend(stream)->stream_destroy(stream);
    for (size_t i = 0; i < STREAM_BATCHES; i++)
        object_set_free(&stream->in_use[i]);
    staging_release(&stream->staging);
    object_release(stream->scratch);
    os_mutex_destroy(&stream->lock);
}

static gpu_status configure(gpu_stream *stream, const gpu_stream_params *params)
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
    GPU_TRY(device->backend->stream_create(stream));
    os_lock(&device->streams_lock);
    stream->next = device->streams;
    device->streams = stream;
    os_unlock(&device->streams_lock);
    return GPU_OK;
}

gpu_status gpu_stream_create(gpu_device *device, const gpu_stream_params *params, gpu_stream **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    gpu_stream_params wanted;
    GPU_TRY(READ_SIZED(gpu_stream_params, &wanted, params));
    GPU_TRY(device_check(device));

    gpu_stream *stream = object_create(device, sizeof *stream, destroy_stream);
    if (!stream)
        return fail_host_memory();
    os_mutex_init(&stream->lock);
    gpu_status status = configure(stream, &wanted);
    if (status != GPU_OK) {
        object_release(stream);
        return status;
    }
    *out = stream;
    return GPU_OK;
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

gpu_status gpu_stream_wait(gpu_stream *stream)
{
    REQUIRE(stream);
    RETURN_LOCKED(stream, wait_for_all(stream));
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
