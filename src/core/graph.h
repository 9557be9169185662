/* A graph. */
#ifndef TANDEM_CORE_GRAPH_H
#define TANDEM_CORE_GRAPH_H

#include "core/stream.h"

#include <tandem/graph.h>

struct gpu_graph {
    gpu_object object;
    void *impl;
    object_set in_use;
    bool uses_callers_memory;
    gpu_buffer *scratch;
    gpu_buffer *staging; /* The block now being filled with written bytes. */
    size_t staging_used;

    /* Replays share the scratch, so each waits for the one before. */
    os_mutex launch_lock; /* Taken after a stream's lock. */
    gpu_event *replayed;
    const gpu_stream *last_stream; /* Only compared: it may be gone. */
};

/* Ends the locked stream's recording, and drops it if `out` is NULL. */
gpu_status graph_stop_recording(gpu_stream *stream, gpu_graph **out);

#endif
