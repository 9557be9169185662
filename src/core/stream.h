/* A stream, and what every command does with one.
 *
 * Commands gather in numbered batches. A batch holds a reference to all that its commands use,
 * until it is known to have finished. A command is thus: stream_use() for each object, the
 * backend's call, then stream_count(). */
#ifndef TANDEM_CORE_STREAM_H
#define TANDEM_CORE_STREAM_H

#include "core/buffer.h"

#include <tandem/stream.h>

/* A host that runs this far ahead of the device waits for it. */
#define STREAM_BATCHES 64
/* The most event waits in one batch. */
#define BATCH_WAITS 8
#define STAGING_BLOCKS 4

/* Pinned memory through which pageable bytes travel. */
typedef struct staging_pool {
    gpu_buffer *blocks[STAGING_BLOCKS];
    uint64_t last_batch[STAGING_BLOCKS]; /* The last batch to use each block. */
    size_t current;
    size_t used; /* Bytes of the current block. */
} staging_pool;

/* What has gathered since the last submission. */
typedef struct batch_load {
    unsigned commands;
    unsigned waits;
    uint64_t traffic;  /* An estimate, in bytes. */
    bool touches_host; /* It uses pinned memory, which the host may read once it is done. */
} batch_load;

typedef struct fault_book fault_book;

struct gpu_stream {
    gpu_object object;
    void *impl; /* NULL in a dry run. */
    gpu_stream *next;
    bool dry_run;
    bool belongs_to_device;
    bool is_for_setup; /* The device's own, which is waited for after every few commands. */

    os_mutex lock;   /* Guards all below. */
    int callers;     /* Calls now inside the stream; they nest. */
    bool has_queued; /* The outermost of them has queued a command. */
    uint64_t open_batch;
    uint64_t finished_batch; /* This batch and all before it are done and released. */
    object_set in_use[STREAM_BATCHES];
    batch_load load;
    unsigned batch_growth;          /* Doublings of its batches since it was last idle. */
    _Atomic(gpu_graph *) recording; /* Checks read it before they take the lock. */
    bool exposed; /* The caller queues work of its own through the backend's handle. */

    gpu_buffer *scratch;
    bool scratch_is_callers;
    size_t scratch_limit;
    size_t scratch_needed;
    staging_pool staging;

    fault_book *faults;      /* NULL until an op takes indices. */
    object_set graph_faults; /* Those of the graphs launched since the last wait. */
};

/* gpu_stream_create(), with `make` in place of the backend's `stream_create`. */
gpu_status stream_create_from(gpu_device *device, const gpu_stream_params *params,
                              stream_maker make, const void *source, gpu_stream **out);

/* Locks the stream, unless its device has failed or the caller has it busy. */
gpu_status stream_enter(gpu_stream *stream);
/* Unlocks it, and passes `status` on. */
gpu_status stream_leave(gpu_stream *stream, gpu_status status);

/* Evaluates `call`, a status, with the stream locked, and returns from the function. */
#define RETURN_LOCKED(stream, call)                                                                \
    do {                                                                                           \
        GPU_TRY(stream_enter(stream));                                                             \
        return stream_leave(stream, call);                                                         \
    } while (0)

static inline const gpu_backend *stream_backend(const gpu_stream *stream)
{
    return stream->object.device->backend;
}

/* Stands in for a stream where views are only checked. With `dry_run` they need no buffers. */
static inline gpu_stream checking_stream(gpu_device *device, bool dry_run)
{
    return (gpu_stream){.object.device = device, .dry_run = dry_run};
}

/* GPU_ERR_STATE, in the name of `what`, while recording or in a dry run. */
gpu_status stream_require_live(const gpu_stream *stream, const char *what);

/* Whether the stream may use the buffer: it is of the same device, which owns it. */
gpu_status stream_check_buffer(const gpu_stream *stream, const gpu_buffer *buffer);

/* Readies the open batch for one more wait, which the caller then counts in `load.waits`. */
gpu_status stream_prepare_wait(gpu_stream *stream);

/* Submits the open batch even if it is empty, since the backend has added a signal to it. */
gpu_status stream_submit_signal(gpu_stream *stream);

/* Keeps an object alive until the next command is done with it. */
gpu_status stream_use(gpu_stream *stream, gpu_object *object);
gpu_status stream_use_buffer(gpu_stream *stream, gpu_buffer *buffer);

/* Notes a command that moves about `traffic` bytes, and submits once enough has gathered. */
gpu_status stream_count(gpu_stream *stream, uint64_t traffic);

/* Submits the open batch, if it holds anything. */
gpu_status stream_submit(gpu_stream *stream);
gpu_status stream_wait_batch(gpu_stream *stream, uint64_t batch);
/* Submits and waits for all but a recording in progress. */
gpu_status stream_finish(gpu_stream *stream);

/* Releases the batches that have finished, without waiting. */
gpu_status stream_retire(gpu_stream *stream);
/* After a failure: waits for whatever still runs. */
void stream_drain(gpu_stream *stream);

/* gpu_stream_destroy(), also for a device's own streams. */
void stream_close(gpu_stream *stream);

/* Scratch for one call, valid until the call's last command. NULL if `size` is 0 or in a dry run.
 */
gpu_status stream_scratch(gpu_stream *stream, size_t size, gpu_buffer **out);

#endif
