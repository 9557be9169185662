/* A buffer. */
#ifndef TANDEM_CORE_BUFFER_H
#define TANDEM_CORE_BUFFER_H

#include "core/device.h"

/* Every buffer's address is a multiple of this, the widest load. */
#define BUFFER_ALIGNMENT 16

struct gpu_buffer {
    gpu_object object;
    void *impl;
    size_t size;
    gpu_memory memory;
    void *host;
    bool borrowed; /* The memory is the caller's. */
    gpu_buffer *next_pinned;
    uint64_t address; /* As kernels see it. */

    bool shared;      /* It is one side of a shared buffer. */
    atomic_bool away; /* Another side owns it. */
    /* What the caller's handle to a side refers to. It holds both sides until both handles go. */
    gpu_object *sharing;
};

/* Makes a buffer of device memory, which may be the caller's, in another way than `buffer_create`.
 */
gpu_status buffer_create_from(gpu_device *device, size_t size, bool borrowed, buffer_maker make,
                              const void *source, gpu_buffer **out);

/* GPU_ERR_STATE for a side of a shared buffer that does not own it. */
gpu_status buffer_check_owned(const gpu_buffer *buffer);

/* What a backend allocates: no API has empty buffers. */
static inline size_t buffer_allocation_size(const gpu_buffer *buffer)
{
    return MAX(buffer->size, BUFFER_ALIGNMENT);
}

/* Overlap is told by address, since wrapped buffers may cover the same bytes. */
static inline uint64_t location_address(gpu_location location)
{
    return location.buffer ? location.buffer->address + location.offset : 0;
}

/* Whether two buffers, or NULLs, have any byte in common. */
static inline bool may_alias(const gpu_buffer *a, const gpu_buffer *b)
{
    return a && b && a->address < b->address + b->size && b->address < a->address + a->size;
}

static inline bool same_location(gpu_location a, gpu_location b)
{
    if (a.buffer == b.buffer)
        return a.offset == b.offset;
    return may_alias(a.buffer, b.buffer) && a.buffer->object.device == b.buffer->object.device &&
           location_address(a) == location_address(b);
}

static inline gpu_location location_plus(gpu_location location, size_t offset)
{
    return (gpu_location){location.buffer, location.offset + offset};
}

#endif
