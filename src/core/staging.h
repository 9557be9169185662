/* Pinned memory through which pageable bytes reach the device and come back. */
#ifndef TANDEM_CORE_STAGING_H
#define TANDEM_CORE_STAGING_H

#include "core/stream.h"

/* Large enough to run the bus at its full rate, small enough to stay in the host's cache. */
#define STAGING_BLOCK_BYTES (4 * MIB)

/* Room for up to STAGING_BLOCK_BYTES. It may wait for earlier copies to free a block. The room is
 * not handed out again before the batch named to staging_used_by() has finished. */
gpu_status staging_take(gpu_stream *stream, size_t size, gpu_location *room);

/* Names the batch, or a later one, in which the room taken last is copied. */
void staging_used_by(gpu_stream *stream, uint64_t batch);

/* Bytes that the device makes and the host takes, a piece at a time. */
typedef struct staged_read {
    size_t size, piece_bytes;
    /* Queues the work that writes the piece at `offset` to `room`, and names its batch. */
    gpu_status (*make)(void *context, size_t offset, size_t size, gpu_location room,
                       uint64_t *batch);
    void (*take)(void *context, const void *piece, size_t size);
    void *context;
} staged_read;

/* The device makes each piece while the host takes the one before. It finishes the stream. */
gpu_status staging_read(gpu_stream *stream, const staged_read *read);

void staging_release(staging_pool *pool);

static inline char *staging_host(gpu_location room)
{
    return (char *)room.buffer->host + room.offset;
}

#endif
