/* A stream's work, recorded once and replayed at little cost to the host.
 *
 * A graph owns its scratch and keeps alive every buffer, kernel and plan that it recorded. Scalars
 * and written bytes are fixed at recording: keep values that change in a buffer. */
#ifndef TANDEM_GRAPH_H
#define TANDEM_GRAPH_H

#include <tandem/base.h>

/* From here to gpu_graph_end(), the stream's calls are recorded and not run. Waits, reads, events
 * and graph launches give GPU_ERR_STATE meanwhile. A refused call leaves the recording intact.
 * One that fails midway, as when memory runs out, makes gpu_graph_end() fail too. */
GPU_API gpu_status gpu_graph_begin(gpu_stream *stream);

/* Ends the recording, also when it fails. With a NULL `out` the recording is dropped. */
GPU_API gpu_status gpu_graph_end(gpu_stream *stream, gpu_graph **out);

/* Queues a replay on any stream of the same device, and flushes it. Replays of one graph never
 * overlap: each starts after the one launched before it. */
GPU_API gpu_status gpu_graph_launch(gpu_stream *stream, gpu_graph *graph);

/* If the graph uses the caller's own memory, this first waits for its replays. */
GPU_API void gpu_graph_destroy(gpu_graph *graph);

#endif
