/* Memory that two devices on one card, or two processes, use in turn without a copy. Linux only.
 *
 * A shared buffer has an ordinary gpu_buffer on each side, and one side owns it at a time. Work on
 * the other side gives GPU_ERR_STATE and queues nothing. A graph is checked when it is launched,
 * not when it is recorded, and a dry run not at all. Within a side, streams are ordered by events
 * as ever: those that did not receive the buffer must follow the one that did, and precede the one
 * that gives it up. */
#ifndef TANDEM_SHARE_H
#define TANDEM_SHARE_H

#include <tandem/base.h>

/* Opens the same card, by its UUID, through another backend. Release it with gpu_device_close().
 *
 * Errors: GPU_ERR_UNAVAILABLE, with what the other backends found. */
GPU_API gpu_status gpu_device_open_twin(const gpu_device *device, gpu_device **out);

typedef struct gpu_shared_params {
    size_t struct_size; /* Set by GPU_SHARED_PARAMS(). */
    size_t size;        /* Bytes. */
    /* VkBufferUsageFlags besides storage, transfer and device address. Those of an extension need a
     * wrapped device that has it enabled. */
    uint32_t vulkan_usage;
} gpu_shared_params;
#define GPU_SHARED_PARAMS(...) GPU_SIZED(gpu_shared_params, __VA_ARGS__)

/* Allocates device memory with undefined contents, which `device` owns at first. Of the two
 * devices one is Vulkan's, and the other CUDA's or a second Vulkan device on the same card. `twin`
 * and `on_twin` may be NULL, for a Vulkan buffer that is only exported.
 *
 * Release each handle with gpu_buffer_destroy(). Both sides last until both are released.
 *
 * Errors: GPU_ERR_INVALID if the UUIDs differ; GPU_ERR_UNSUPPORTED without GPU_CAP_SHARE, past
 * either device's largest buffer or Vulkan's largest allocation, or if a driver refuses;
 * GPU_ERR_NO_MEMORY. */
GPU_API gpu_status gpu_shared_create(gpu_device *device, gpu_device *twin,
                                     const gpu_shared_params *params, gpu_buffer **on_device,
                                     gpu_buffer **on_twin);

/* Passes shared buffers, each named by either of its handles, from one side to the other. The later
 * work of `to` starts after the work queued so far on `from`, which is flushed.
 *
 * If both devices have GPU_CAP_SHARE_SEMAPHORES the host does not wait; otherwise it waits for
 * `from`. One call for many buffers costs little more than a call for one.
 *
 * Errors: GPU_ERR_STATE if `from` does not own a buffer, or on a recording or dry-run stream. After
 * any error every buffer is where it was. */
GPU_API gpu_status gpu_hand_off(gpu_stream *from, gpu_stream *to, gpu_buffer *const *buffers,
                                size_t count);

/* Whether this handle's side owns the buffer now. True of any buffer that is not shared. */
GPU_API bool gpu_buffer_is_owned(const gpu_buffer *buffer);

/* What another process needs to import a buffer. Send the struct as bytes, and its descriptors by
 * SCM_RIGHTS or by inheritance. They are Vulkan's opaque ones, of an exclusive VkBuffer of this
 * size (1 for 0) and usage, so the other program need not use Tandem. */
typedef struct gpu_shared_export {
    size_t struct_size; /* Set by GPU_SHARED_EXPORT(). */
    int memory_fd;
    int semaphore_fd; /* Of a timeline semaphore; -1 if the buffer has none. */
    uint64_t size;
    uint64_t allocation_size; /* Of the memory object, at whose start the buffer lies. */
    uint8_t uuid[16];
    uint8_t vulkan_driver_uuid[16];
    uint32_t vulkan_usage;
    uint32_t vulkan_memory_type;
    bool dedicated; /* The memory is a dedicated allocation. */
} gpu_shared_export;
#define GPU_SHARED_EXPORT() GPU_SIZED(gpu_shared_export, .memory_fd = -1, .semaphore_fd = -1)

/* Makes new descriptors, which close on exec, for a buffer from gpu_shared_create(). The caller
 * closes them. Ownership does not change. */
GPU_API gpu_status gpu_shared_get_export(gpu_buffer *buffer, gpu_shared_export *out);

/* Opens an exported buffer on one device, or on two as gpu_shared_create() does. Neither owns it
 * before gpu_shared_acquire(). The descriptors stay the caller's, and may be closed on return. The
 * memory outlives the process that made it.
 *
 * Errors: GPU_ERR_INVALID for another card's UUID or a closed descriptor; GPU_ERR_UNSUPPORTED if a
 * driver refuses, or if there is a semaphore and a device lacks GPU_CAP_SHARE_SEMAPHORES. */
GPU_API gpu_status gpu_shared_import(gpu_device *device, gpu_device *twin,
                                     const gpu_shared_export *exported, gpu_buffer **on_device,
                                     gpu_buffer **on_twin);

/* The two halves of a hand-off between processes. Releasing gives the buffer up after the stream's
 * work so far, and yields a ticket: the value that its semaphore then takes. Without a semaphore
 * the host waits. Send the ticket to one process, which acquires with it, or take the buffer back
 * with it if it was never sent.
 *
 * Errors: GPU_ERR_STATE for releasing what the stream's side does not own, acquiring what this
 * process owns, or a ticket older than the last that this process saw. */
GPU_API gpu_status gpu_shared_release(gpu_stream *stream, gpu_buffer *buffer, uint64_t *ticket);
GPU_API gpu_status gpu_shared_acquire(gpu_stream *stream, gpu_buffer *buffer, uint64_t ticket);

#endif
