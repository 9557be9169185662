/* What a backend provides for shared buffers. Two backends meet only through descriptors.
 *
 * A side's `impl` holds its memory and its timeline semaphore, so a batch that uses the buffer
 * keeps both alive. `buffer_destroy` frees them. */
#ifndef TANDEM_SHARE_OPS_H
#define TANDEM_SHARE_OPS_H

#include "core/stream.h"

#include <tandem/share.h>

typedef struct share_ops {
    /* Optional, together: allocates a buffer, and describes it. `describe` makes the descriptors,
     * which its caller closes even after a failure. */
    gpu_status (*create)(gpu_buffer *buffer, uint32_t extra_usage, bool with_semaphore);
    gpu_status (*describe)(gpu_buffer *buffer, gpu_shared_export *out);
    /* Sets to -1 each descriptor that the driver has taken over, even if a later step fails. */
    gpu_status (*import)(gpu_buffer *buffer, gpu_shared_export *exported);

    /* On the buffer's semaphore. `signal` ends the batch, unless it is queued at once. */
    gpu_status (*wait)(gpu_stream *stream, gpu_buffer *buffer, uint64_t value);
    gpu_status (*signal)(gpu_stream *stream, gpu_buffer *buffer, uint64_t value);
    /* Optional: a command that releases buffers to the outside, or acquires them from it. */
    gpu_status (*transfer)(gpu_stream *stream, gpu_buffer *const *buffers, size_t count,
                           bool release);
} share_ops;

static inline const share_ops *share_ops_of(const void *handle)
{
    return ((const gpu_object *)handle)->device->backend->share;
}

#endif
