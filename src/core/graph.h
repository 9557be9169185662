/* A graph. */
#ifndef TANDEM_CORE_GRAPH_H
#define TANDEM_CORE_GRAPH_H

#include "core/bytes.h"
#include "core/stream.h"

#include <tandem/graph.h>

struct gpu_graph {
    gpu_object object;
    void *impl;
    object_set in_use;
    bool uses_callers_memory;
    gpu_status failure;   /* Of a call that had recorded a part of its work. */
    bytes shared_buffers; /* Of gpu_buffer *, which `in_use` holds. A launch must own them. */
    gpu_buffer *scratch;
    gpu_buffer *staging; /* The block now being filled with written bytes. */
    size_t staging_used;
    fault_book *faults; /* NULL unless it has an op that takes indices. */

    /* Replays share the scratch, so each waits for the one before. */
    os_mutex launch_lock; /* Taken after a stream's lock. */
    gpu_event *replayed;
    const gpu_stream *last_stream; /* Only compared: it may be gone. */
};

/* Notes what a recorded buffer asks of the graph's launches and of its end. */
gpu_status graph_note_buffer(gpu_graph *graph, gpu_buffer *buffer);

/* Ends the locked stream's recording, and drops it if `out` is NULL. */
gpu_status graph_stop_recording(gpu_stream *stream, gpu_graph **out);

#endif
