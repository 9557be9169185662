/* Untyped memory, and moving bytes in and out of it. */
#ifndef TANDEM_BUFFER_H
#define TANDEM_BUFFER_H

#include <tandem/base.h>

typedef enum gpu_memory {
    GPU_MEMORY_DEVICE = 0,
    /* Host memory that the device reaches directly. Copies to and from it run at the bus's full
     * rate while the host goes on. Touch it only while no queued work uses it. */
    GPU_MEMORY_PINNED = 1,
} gpu_memory;

typedef struct gpu_buffer_params {
    size_t struct_size; /* Set by GPU_BUFFER_PARAMS(). */
    size_t size;        /* Bytes. */
    gpu_memory memory;
    /* With GPU_MEMORY_PINNED: the caller's own writable memory, aligned to 16 bytes, to pin in
     * place. It must outlive the buffer and any graph that recorded it, and overlap no other pinned
     * buffer. Needs GPU_CAP_PIN_HOST. */
    void *host;
} gpu_buffer_params;
#define GPU_BUFFER_PARAMS(...) GPU_SIZED(gpu_buffer_params, __VA_ARGS__)

/* A place in a buffer. This struct never grows. */
typedef struct gpu_location {
    gpu_buffer *buffer;
    size_t offset; /* Bytes. */
} gpu_location;

/* Allocates a buffer with undefined contents. Release it with gpu_buffer_destroy().
 *
 * Errors: GPU_ERR_UNSUPPORTED past the device's largest buffer, for a pinned buffer past Vulkan's
 * largest allocation, or for host memory that the driver will not pin; GPU_ERR_NO_MEMORY. */
GPU_API gpu_status gpu_buffer_create(gpu_device *device, const gpu_buffer_params *params,
                                     gpu_buffer **out);

/* gpu_buffer_create() for `size` bytes of device memory. */
GPU_API gpu_status gpu_buffer_alloc(gpu_device *device, size_t size, gpu_buffer **out);

/* The memory is freed once the queued work and the graphs that use it are gone. For the caller's
 * own memory this first waits for that work, so that the memory can be freed on return. */
GPU_API void gpu_buffer_destroy(gpu_buffer *buffer);

/* Whether queued work, a graph or a stream's arena still holds the buffer. It does not wait, and
 * work counts as queued until it has been flushed and has finished. Once this is false,
 * gpu_buffer_destroy() does not wait either. */
GPU_API bool gpu_buffer_is_in_use(const gpu_buffer *buffer);

GPU_API size_t gpu_buffer_size(const gpu_buffer *buffer);

/* The host's pointer to a pinned buffer; NULL for device memory. */
GPU_API void *gpu_buffer_host(const gpu_buffer *buffer);

/* Whether two runs of bytes on one device have any in common, also through buffers that wrap the
 * same memory. */
GPU_API bool gpu_ranges_overlap(gpu_location a, size_t a_size, gpu_location b, size_t b_size);

/* The four calls below take their turn in the stream, at any byte offset. Each gives GPU_ERR_RANGE
 * for bytes outside a buffer, and then does nothing. */

/* Queues an upload. `source` may be reused on return; a graph keeps a copy of it. */
GPU_API gpu_status gpu_buffer_write(gpu_stream *stream, gpu_buffer *buffer, size_t offset,
                                    const void *source, size_t size);

/* Downloads after the stream's earlier work, and returns once the bytes are in `target`. To
 * download without waiting, copy to a pinned buffer. GPU_ERR_STATE while recording. */
GPU_API gpu_status gpu_buffer_read(gpu_stream *stream, gpu_buffer *buffer, size_t offset,
                                   void *target, size_t size);

/* Queues a copy between any two kinds of memory. GPU_ERR_INVALID if the ranges overlap. */
GPU_API gpu_status gpu_buffer_copy(gpu_stream *stream, gpu_buffer *target, size_t target_offset,
                                   gpu_buffer *source, size_t source_offset, size_t size);

/* Queues a fill with a pattern of 1, 2 or 4 bytes, whose size divides `offset` and `size`. */
GPU_API gpu_status gpu_buffer_fill(gpu_stream *stream, gpu_buffer *buffer, size_t offset,
                                   size_t size, const void *pattern, size_t pattern_size);

#endif
