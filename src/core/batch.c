/* What every command does with its stream: gathering, submitting and retiring batches. */
#include "core/stream.h"

#include "core/graph.h"

/* A submission stays short enough for a driver's watchdog, even on a slow GPU, and yet is long
 * enough that the gap before the next one does not show on a fast GPU. */
#define BATCH_COMMANDS 128
/* An idle device should not wait for a whole batch to be written, so the first ones are smaller. */
#define FIRST_BATCH_COMMANDS 16u
#define BATCH_TRAFFIC (4 * GIB)
/* Falling asleep costs the host more than a batch does, so a full stream frees several at once. */
#define SLOTS_PER_WAIT (STREAM_BATCHES / 4)

static object_set *batch_objects(gpu_stream *stream, uint64_t batch)
{
    return &stream->in_use[batch % STREAM_BATCHES];
}

static bool takes_callers_work(const gpu_stream *stream)
{
    return stream->exposed && !stream->recording;
}

gpu_status stream_enter(gpu_stream *stream)
{
    GPU_TRY(device_check(stream->object.device));
    os_lock(&stream->lock);
    stream->has_queued &= stream->callers > 0;
    gpu_status status = stream->callers++ == 0 && takes_callers_work(stream)
                            ? stream_backend(stream)->stream_check_exposed(stream)
                            : GPU_OK;
    return status == GPU_OK ? GPU_OK : stream_leave(stream, status);
}

/* Making such a call again would be wrong where it works in place. */
static void note_partial_call(gpu_stream *stream, gpu_status status)
{
    if (stream->recording)
        stream->recording->failure = status;
    else if (status == GPU_ERR_NO_MEMORY)
        set_error("%s; a part of the call's work was queued, so what it writes is undefined",
                  gpu_last_error());
}

gpu_status stream_leave(gpu_stream *stream, gpu_status status)
{
    if (--stream->callers == 0 && status != GPU_OK && stream->has_queued)
        note_partial_call(stream, status);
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

gpu_status stream_check_buffer(const gpu_stream *stream, const gpu_buffer *buffer)
{
    GPU_TRY(check_same_device(stream->object.device, &buffer->object, "buffer"));
    return stream->dry_run || stream->recording ? GPU_OK : buffer_check_owned(buffer);
}

gpu_status stream_use(gpu_stream *stream, gpu_object *object)
{
    if (stream->recording)
        return object_set_add(&stream->recording->in_use, object);
    return object_set_add(batch_objects(stream, stream->open_batch), object);
}

gpu_status stream_use_buffer(gpu_stream *stream, gpu_buffer *buffer)
{
    /* Once more, as another thread may have handed it off since the call's own check. */
    GPU_TRY(stream->recording ? graph_note_buffer(stream->recording, buffer)
                              : buffer_check_owned(buffer));
    stream->load.touches_host |= buffer->memory == GPU_MEMORY_PINNED || buffer->borrowed;
    return stream_use(stream, &buffer->object);
}

static void retire_through(gpu_stream *stream, uint64_t batch)
{
    while (stream->finished_batch < batch)
        object_set_clear(batch_objects(stream, ++stream->finished_batch));
    if (stream->finished_batch + 1 == stream->open_batch)
        stream->batch_growth = 0;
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
    stream->batch_growth += FIRST_BATCH_COMMANDS << stream->batch_growth < BATCH_COMMANDS;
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
        bool is_full = stream->open_batch - oldest >= STREAM_BATCHES;
        GPU_TRY(
            retire_if_done(stream, oldest + (is_full ? SLOTS_PER_WAIT - 1 : 0), is_full, &done));
    }
    return GPU_OK;
}

gpu_status stream_submit_signal(gpu_stream *stream)
{
    stream->load.commands++;
    return stream_submit(stream);
}

gpu_status stream_prepare_wait(gpu_stream *stream)
{
    /* A batch's waits come before its commands, and must not hold up earlier ones. */
    bool is_full = stream->load.commands || stream->load.waits == BATCH_WAITS;
    return is_full && !stream_backend(stream)->queues_at_once ? stream_submit(stream) : GPU_OK;
}

gpu_status stream_count(gpu_stream *stream, uint64_t traffic)
{
    stream->has_queued = true;
    stream->load.commands++;
    stream->load.traffic += MIN(traffic, BATCH_TRAFFIC);
    const gpu_backend *backend = stream_backend(stream);
    unsigned most = stream->recording || backend->queues_at_once
                        ? BATCH_COMMANDS
                        : FIRST_BATCH_COMMANDS << stream->batch_growth;
    if (stream->load.commands < most && stream->load.traffic < BATCH_TRAFFIC)
        return GPU_OK;
    if (!stream->recording)
        return stream_submit(stream);
    stream->load = (batch_load){0};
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
    if (takes_callers_work(stream) && backend->stream_check_exposed(stream) == GPU_OK)
        stream->load.commands++;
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
    return stream_check_buffer(stream, *arena);
}
