/* What the sides of a shared buffer have in common within a process. */
#ifndef TANDEM_SHARE_SHARING_H
#define TANDEM_SHARE_SHARING_H

#include "share/ops.h"

#define MAX_SIDES 2

typedef struct sharing {
    gpu_object object;            /* One reference for each handle that the caller holds. */
    gpu_buffer *sides[MAX_SIDES]; /* The second is NULL without a twin. */
    gpu_buffer *exporter;         /* The side that allocated the memory; NULL after an import. */
    bool has_semaphore;
    atomic_bool outside; /* It is with another process, or between two. */

    /* Only the call that has taken the buffer from its owner touches these. */
    uint64_t ticket;          /* The semaphore's latest value that this process knows of. */
    const gpu_stream *waiter; /* The stream that awaited it. Only compared: it may be gone. */
} sharing;

static inline sharing *sharing_of(const gpu_buffer *buffer)
{
    return (sharing *)buffer->sharing;
}

/* GPU_ERR_INVALID for a buffer that is not shared. */
gpu_status check_shared(const gpu_buffer *buffer);

#endif
