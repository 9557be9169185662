#include "core/graph.h"

#include "core/event.h"
#include "core/faults.h"

static void destroy_graph(gpu_object *object)
{
    gpu_graph *graph = (gpu_graph *)object;
    if (graph->impl)
        object->device->backend->graph_destroy(graph);
    object_set_free(&graph->in_use);
    bytes_free(&graph->shared_buffers);
    object_release(graph->scratch);
    object_release(graph->staging);
    object_release(graph->faults);
    object_release(graph->replayed);
    os_mutex_destroy(&graph->launch_lock);
}

static gpu_status begin(gpu_stream *stream)
{
    GPU_TRY(stream_require_live(stream, "beginning a graph"));
    GPU_TRY(stream_submit(stream));
    gpu_graph *graph = object_create(stream->object.device, sizeof *graph, destroy_graph);
    if (!graph)
        return fail_host_memory();
    os_mutex_init(&graph->launch_lock);

    gpu_status status = gpu_event_create(stream->object.device, NULL, &graph->replayed);
    if (status == GPU_OK)
        status = stream_backend(stream)->graph_begin(stream, graph);
    if (status != GPU_OK) {
        object_release(graph);
        return status;
    }
    stream->recording = graph;
    return GPU_OK;
}

gpu_status gpu_graph_begin(gpu_stream *stream)
{
    REQUIRE(stream);
    RETURN_LOCKED(stream, begin(stream));
}

static gpu_buffer *shared_buffer_at(const gpu_graph *graph, size_t index)
{
    const bytes *list = &graph->shared_buffers;
    return index < list->size / sizeof(gpu_buffer *) ? ((gpu_buffer **)list->data)[index] : NULL;
}

gpu_status graph_note_buffer(gpu_graph *graph, gpu_buffer *buffer)
{
    graph->uses_callers_memory |= buffer->borrowed;
    if (!buffer->shared)
        return GPU_OK;
    for (size_t i = 0; shared_buffer_at(graph, i); i++)
        if (shared_buffer_at(graph, i) == buffer)
            return GPU_OK;
    GPU_TRY(object_set_add(&graph->in_use, &buffer->object));
    return bytes_try_add(&graph->shared_buffers, &buffer, sizeof(gpu_buffer *));
}

gpu_status graph_stop_recording(gpu_stream *stream, gpu_graph **out)
{
    gpu_graph *graph = stream->recording;
    if (!graph)
        return gpu_fail(GPU_ERR_STATE, "the stream is not recording; call gpu_graph_begin() first");
    gpu_status status = stream_backend(stream)->graph_end(stream, graph);
    stream->recording = NULL;
    stream->load = (batch_load){0};
    if (status == GPU_OK && out && graph->failure != GPU_OK)
        status = gpu_fail(graph->failure,
                          "the graph holds only a part of a call that failed (%s); record it again",
                          gpu_status_name(graph->failure));
    if (status == GPU_OK && out)
        *out = graph;
    else
        object_release(graph);
    return status;
}

gpu_status gpu_graph_end(gpu_stream *stream, gpu_graph **out)
{
    if (out)
        *out = NULL;
    REQUIRE(stream);
    RETURN_LOCKED(stream, graph_stop_recording(stream, out));
}

static gpu_status replay(gpu_stream *stream, gpu_graph *graph)
{
    if (graph->last_stream && graph->last_stream != stream)
        GPU_TRY(gpu_stream_wait_event(stream, graph->replayed));
    if (stream->load.commands)
        GPU_TRY(stream_submit(stream));
    GPU_TRY(faults_watch(stream, graph));
    /* With these held, nothing can fail between the launch and its submission. */
    GPU_TRY(stream_use(stream, &graph->object));
    GPU_TRY(stream_use(stream, &graph->replayed->object));
    GPU_TRY(stream_backend(stream)->graph_launch(stream, graph));
    stream->load.commands++;
    GPU_TRY(gpu_event_record(stream, graph->replayed));
    graph->last_stream = stream;
    return GPU_OK;
}

static gpu_status launch(gpu_stream *stream, gpu_graph *graph)
{
    if (stream->dry_run)
        return GPU_OK;
    GPU_TRY(stream_require_live(stream, "launching a graph"));
    for (size_t i = 0; shared_buffer_at(graph, i); i++)
        GPU_TRY(buffer_check_owned(shared_buffer_at(graph, i)));
    os_lock(&graph->launch_lock);
    gpu_status status = replay(stream, graph);
    os_unlock(&graph->launch_lock);
    return status;
}

gpu_status gpu_graph_launch(gpu_stream *stream, gpu_graph *graph)
{
    REQUIRE(stream);
    REQUIRE(graph);
    GPU_TRY(check_same_device(stream->object.device, &graph->object, "graph"));
    RETURN_LOCKED(stream, launch(stream, graph));
}

void gpu_graph_destroy(gpu_graph *graph)
{
    if (graph && graph->uses_callers_memory && object_is_shared(&graph->object))
        device_finish(graph->object.device);
    object_release(graph);
}
