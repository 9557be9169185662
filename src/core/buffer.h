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
    bool borrowed; /* `host` is the caller's memory. */
    gpu_buffer *next_pinned;
    uint64_t address; /* As kernels see it. */
};

/* What a backend allocates: no API has empty buffers. */
static inline size_t buffer_allocation_size(const gpu_buffer *buffer)
{
    return MAX(buffer->size, BUFFER_ALIGNMENT);
}

static inline uint64_t location_address(gpu_location location)
{
    return location.buffer ? location.buffer->address + location.offset : 0;
}

static inline gpu_location location_plus(gpu_location location, size_t offset)
{
    return (gpu_location){location.buffer, location.offset + offset};
}

#endif
