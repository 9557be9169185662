#include "core/buffer.h"

#include <inttypes.h>

static _Atomic uint64_t *usage_counter(const gpu_buffer *buffer)
{
    gpu_device *device = buffer->object.device;
    return buffer->memory == GPU_MEMORY_PINNED ? &device->pinned_bytes : &device->device_bytes;
}

/* Overlap is told by handle everywhere else, so no byte may belong to two buffers. */
static gpu_status list_pinned(gpu_buffer *buffer)
{
    gpu_device *device = buffer->object.device;
    uintptr_t start = (uintptr_t)buffer->host;
    os_lock(&device->pinned_lock);
    const gpu_buffer *other = buffer->borrowed ? device->pinned : NULL;
    while (other && (start >= (uintptr_t)other->host + other->size ||
                     (uintptr_t)other->host >= start + buffer->size))
        other = other->next_pinned;
    if (!other) {
        buffer->next_pinned = device->pinned;
        device->pinned = buffer;
    }
    os_unlock(&device->pinned_lock);
    return other
               ? gpu_fail(GPU_ERR_INVALID,
                          "the memory at %p overlaps a pinned buffer; use that one with an offset",
                          buffer->host)
               : GPU_OK;
}

static void unlist_pinned(gpu_buffer *buffer)
{
    gpu_device *device = buffer->object.device;
    os_lock(&device->pinned_lock);
    gpu_buffer **link = &device->pinned;
    while (*link && *link != buffer)
        link = &(*link)->next_pinned;
    if (*link)
        *link = buffer->next_pinned;
    os_unlock(&device->pinned_lock);
}

static void destroy_buffer(gpu_object *object)
{
    gpu_buffer *buffer = (gpu_buffer *)object;
    if (buffer->memory == GPU_MEMORY_PINNED)
        unlist_pinned(buffer);
    if (buffer->impl)
        object->device->backend->buffer_destroy(buffer);
    *usage_counter(buffer) -= buffer->size;
}

static gpu_status check_params(const gpu_device *device, const gpu_buffer_params *params)
{
    if (params->memory != GPU_MEMORY_DEVICE && params->memory != GPU_MEMORY_PINNED)
        return gpu_fail(GPU_ERR_INVALID, "buffer: %d is not a kind of memory", params->memory);
    if (params->size > device->info.max_buffer_bytes)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "buffer: %zu bytes is past the largest buffer of %s, %" PRIu64
                        " bytes; split the data",
                        params->size, device->info.name, device->info.max_buffer_bytes);
    if (!params->host)
        return GPU_OK;
    if (params->memory != GPU_MEMORY_PINNED)
        return gpu_fail(GPU_ERR_INVALID, "buffer: a host pointer needs GPU_MEMORY_PINNED");
    if (params->size == 0)
        return gpu_fail(GPU_ERR_INVALID, "buffer: 0 bytes of host memory cannot be pinned");
    if ((uintptr_t)params->host % BUFFER_ALIGNMENT)
        return gpu_fail(GPU_ERR_MISALIGNED, "buffer: host pointer %p is not aligned to %d bytes",
                        params->host, BUFFER_ALIGNMENT);
    return device_require(device, GPU_CAP_PIN_HOST, "pinning the caller's memory");
}

static gpu_status allocate(gpu_device *device, const gpu_buffer_params *params, gpu_buffer **out)
{
    gpu_buffer *buffer = object_create(device, sizeof *buffer, destroy_buffer);
    if (!buffer)
        return fail_host_memory();
    buffer->size = params->size;
    buffer->memory = params->memory;
    buffer->host = params->host;
    buffer->borrowed = params->host != NULL;
    *usage_counter(buffer) += buffer->size;

    gpu_status status = buffer->borrowed ? list_pinned(buffer) : GPU_OK;
    if (status == GPU_OK)
        status = device->backend->buffer_create(buffer);
    if (status == GPU_OK && buffer->host && !buffer->borrowed)
        status = list_pinned(buffer);
    if (status != GPU_OK) {
        object_release(buffer);
        return gpu_fail(status, "buffer of %zu bytes: %s", params->size, gpu_last_error());
    }
    *out = buffer;
    return GPU_OK;
}

gpu_status gpu_buffer_create(gpu_device *device, const gpu_buffer_params *params, gpu_buffer **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(params);
    gpu_buffer_params wanted;
    GPU_TRY(READ_SIZED(gpu_buffer_params, &wanted, params));
    GPU_TRY(check_params(device, &wanted));
    GPU_TRY(device_check(device));

    gpu_status status = allocate(device, &wanted, out);
    if (status != GPU_ERR_NO_MEMORY)
        return status;
    device_reclaim(device, true);
    return allocate(device, &wanted, out);
}

gpu_status gpu_buffer_alloc(gpu_device *device, size_t size, gpu_buffer **out)
{
    return gpu_buffer_create(device, &(gpu_buffer_params)GPU_BUFFER_PARAMS(.size = size), out);
}

void gpu_buffer_destroy(gpu_buffer *buffer)
{
    if (buffer && object_is_shared(&buffer->object)) {
        if (buffer->borrowed)
            gpu_device_wait(buffer->object.device);
        else
            device_reclaim(buffer->object.device, false);
    }
    object_release(buffer);
}

size_t gpu_buffer_size(const gpu_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

void *gpu_buffer_host(const gpu_buffer *buffer)
{
    return buffer ? buffer->host : NULL;
}
