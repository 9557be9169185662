#include "core/faults.h"

#include "core/graph.h"

#include <inttypes.h>
#include <string.h>

typedef struct fault_note {
    uint32_t token; /* 0, or one more than the op's place in `ops`. */
    int64_t index;
} fault_note;

/* A graph has one of its own, since any stream may launch it. */
struct fault_book {
    gpu_object object;
    gpu_buffer *note; /* Pinned. */
    bytes ops;        /* Of const char *. */
};

static void destroy_book(gpu_object *object)
{
    fault_book *book = (fault_book *)object;
    object_release(book->note);
    bytes_free(&book->ops);
}

static gpu_status open_book(gpu_device *device, fault_book **out)
{
    fault_book *book = object_create(device, sizeof *book, destroy_book);
    if (!book)
        return fail_host_memory();
    gpu_buffer_params params =
        GPU_BUFFER_PARAMS(.size = sizeof(fault_note), .memory = GPU_MEMORY_PINNED);
    gpu_status status = gpu_buffer_create(device, &params, &book->note);
    if (status != GPU_OK) {
        object_release(book);
        return status;
    }
    memset(book->note->host, 0, sizeof(fault_note));
    *out = book;
    return GPU_OK;
}

static const char *op_of(const fault_book *book, uint32_t token)
{
    bool is_known = token > 0 && token <= book->ops.size / sizeof(const char *);
    return is_known ? ((const char **)book->ops.data)[token - 1] : NULL;
}

gpu_status faults_place(gpu_stream *stream, const char *op, gpu_location *place, uint32_t *token)
{
    *place = (gpu_location){0};
    *token = 1;
    if (stream->dry_run)
        return GPU_OK;
    fault_book **book = stream->recording ? &stream->recording->faults : &stream->faults;
    if (!*book)
        GPU_TRY(open_book(stream->object.device, book));
    while (op_of(*book, *token) && op_of(*book, *token) != op)
        ++*token;
    if (!op_of(*book, *token))
        GPU_TRY(bytes_try_add(&(*book)->ops, &op, sizeof op));
    place->buffer = (*book)->note;
    return GPU_OK;
}

gpu_status faults_watch(gpu_stream *stream, const gpu_graph *graph)
{
    /* The set would take it again whenever another stream has launched the graph in between. */
    for (size_t i = 0; graph->faults && i < stream->graph_faults.count; i++)
        if (stream->graph_faults.items[i] == &graph->faults->object)
            return GPU_OK;
    return graph->faults ? object_set_add(&stream->graph_faults, &graph->faults->object) : GPU_OK;
}

static gpu_status take_note(fault_book *book, gpu_status earlier)
{
    fault_note *note = book ? book->note->host : NULL;
    if (!note || !note->token)
        return earlier;
    const char *op = op_of(book, note->token);
    note->token = 0;
    if (earlier != GPU_OK)
        return earlier;
    return gpu_fail(GPU_ERR_INDEX,
                    "%s met the index %" PRId64 ", which is out of range: what it would have read "
                    "became 0, and what it would have written was dropped",
                    op ? op : "an op", note->index);
}

gpu_status faults_report(gpu_stream *stream)
{
    gpu_status status = take_note(stream->faults, GPU_OK);
    for (size_t i = 0; i < stream->graph_faults.count; i++)
        status = take_note((fault_book *)stream->graph_faults.items[i], status);
    object_set_clear(&stream->graph_faults);
    return status;
}
