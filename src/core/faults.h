/* How a kernel tells the host, without a wait, that it met an index out of range. */
#ifndef TANDEM_CORE_FAULTS_H
#define TANDEM_CORE_FAULTS_H

#include "core/stream.h"

/* Where a kernel on the locked stream notes a fault: `token` in the first 32-bit word unless that
 * is set, and the index in the second 64-bit word. `op` must be static text. */
gpu_status faults_place(gpu_stream *stream, const char *op, gpu_location *place, uint32_t *token);

/* Makes the stream's next wait look at the faults of a graph that it launches. */
gpu_status faults_watch(gpu_stream *stream, const gpu_graph *graph);

/* After a wait: GPU_ERR_INDEX if the stream's work met a fault, which is then forgotten. */
gpu_status faults_report(gpu_stream *stream);

#endif
