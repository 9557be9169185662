/* Ordered, asynchronous work.
 *
 * A call on a stream checks its arguments, queues its work and returns. The work is sure to have
 * reached the device after a flush, a wait or an event; a long run is also sent off as it grows.
 * Different streams are ordered only by events.
 *
 * After GPU_ERR_NO_MEMORY the stream stays usable. A part of the call's work may have been queued,
 * as the message then says: write the data anew before repeating a call that works in place. */
#ifndef TANDEM_STREAM_H
#define TANDEM_STREAM_H

#include <tandem/base.h>

typedef struct gpu_stream_params {
    size_t struct_size; /* Set by GPU_STREAM_PARAMS(). */
    /* The most scratch that a call may take; 0 for no limit. All calls on a stream share one
     * arena, which grows to the largest need. */
    size_t scratch_limit;
    /* Device memory to use as the arena, which then never grows. Nothing else may use it while the
     * stream has work. Graphs own their scratch: for them this only sets the limit. */
    gpu_buffer *scratch;
    /* Calls validate, compile their kernels and note their scratch, but launch nothing. Ops and
     * FFTs then also take NULL for a buffer. Reads, events and recording are refused. */
    bool dry_run;
} gpu_stream_params;
#define GPU_STREAM_PARAMS(...) GPU_SIZED(gpu_stream_params, __VA_ARGS__)

/* `params` may be NULL. */
GPU_API gpu_status gpu_stream_create(gpu_device *device, const gpu_stream_params *params,
                                     gpu_stream **out);

/* Finishes the stream's work, and drops a recording in progress. Leaves a default stream alone. */
GPU_API void gpu_stream_destroy(gpu_stream *stream);

/* Sends queued work to the device without waiting for it. */
GPU_API gpu_status gpu_stream_flush(gpu_stream *stream);

/* Returns when all queued work is done. GPU_ERR_STATE while recording.
 *
 * GPU_ERR_INDEX names the first op since the last report that met an index out of range. So do
 * gpu_buffer_read(), whose bytes still arrive, and gpu_device_wait(). */
GPU_API gpu_status gpu_stream_wait(gpu_stream *stream);

/* Waits, then frees the arena and staging memory that the stream allocated. */
GPU_API gpu_status gpu_stream_trim(gpu_stream *stream);

typedef struct gpu_stream_info {
    size_t struct_size;    /* Set by GPU_STREAM_INFO(). */
    size_t scratch_bytes;  /* The arena's size now. */
    size_t scratch_needed; /* The size that serves every call since creation or the last trim. */
    uint64_t submissions;  /* Batches of work sent to the device. */
} gpu_stream_info;
#define GPU_STREAM_INFO() GPU_SIZED(gpu_stream_info, )

GPU_API gpu_status gpu_stream_get_info(gpu_stream *stream, gpu_stream_info *info);

#endif
