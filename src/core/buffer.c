#include "core/buffer.h"

#include <tandem/share.h>

#include <inttypes.h>

static _Atomic uint64_t *usage_counter(const gpu_buffer *buffer)
{
    gpu_device *device = buffer->object.device;
    return buffer->memory == GPU_MEMORY_PINNED ? &device->pinned_bytes : &device->device_bytes;
}

/* A byte that was pinned twice could have two addresses, which would hide an overlap. */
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

typedef struct buffer_order {
    gpu_buffer_params params;
    bool borrowed;
    buffer_maker make;
    const void *source;
} buffer_order;

static gpu_status make_through_backend(gpu_buffer *buffer, const void *unused)
{
    (void)unused;
    if (buffer->borrowed)
        GPU_TRY(list_pinned(buffer));
    GPU_TRY(buffer->object.device->backend->buffer_create(buffer));
    return buffer->host && !buffer->borrowed ? list_pinned(buffer) : GPU_OK;
}

static gpu_status allocate(gpu_device *device, const buffer_order *order, gpu_buffer **out)
{
    gpu_buffer *buffer = object_create(device, sizeof *buffer, destroy_buffer);
    if (!buffer)
        return fail_host_memory();
    buffer->size = order->params.size;
    buffer->memory = order->params.memory;
    buffer->host = order->params.host;
    buffer->borrowed = order->borrowed;
    *usage_counter(buffer) += buffer->size;

    gpu_status status = order->make(buffer, order->source);
    if (status == GPU_OK && buffer->address % BUFFER_ALIGNMENT)
        status =
            gpu_fail(GPU_ERR_MISALIGNED,
                     "its address 0x%" PRIx64 " is not a multiple of %d; wrap it from one that "
                     "is, and use an offset",
                     buffer->address, BUFFER_ALIGNMENT);
    if (status != GPU_OK) {
        object_release(buffer);
        GPU_TRY(device_check(device));
        return gpu_fail(status, "buffer of %zu bytes: %s", order->params.size, gpu_last_error());
    }
    *out = buffer;
    return GPU_OK;
}

static gpu_status fulfil(gpu_device *device, const buffer_order *order, gpu_buffer **out)
{
    GPU_TRY(check_params(device, &order->params));
    GPU_TRY(device_check(device));
    gpu_status status = allocate(device, order, out);
    if (status != GPU_ERR_NO_MEMORY)
        return status;
    device_reclaim(device, true);
    return allocate(device, order, out);
}

gpu_status buffer_create_from(gpu_device *device, size_t size, bool borrowed, buffer_maker make,
                              const void *source, gpu_buffer **out)
{
    return fulfil(device, &(buffer_order){{.size = size}, borrowed, make, source}, out);
}

gpu_status gpu_buffer_create(gpu_device *device, const gpu_buffer_params *params, gpu_buffer **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(params);
    buffer_order order = {.make = make_through_backend};
    GPU_TRY(READ_SIZED(gpu_buffer_params, &order.params, params));
    order.borrowed = order.params.host != NULL;
    return fulfil(device, &order, out);
}

gpu_status gpu_buffer_alloc(gpu_device *device, size_t size, gpu_buffer **out)
{
    return gpu_buffer_create(device, &(gpu_buffer_params)GPU_BUFFER_PARAMS(.size = size), out);
}

bool gpu_buffer_is_in_use(const gpu_buffer *buffer)
{
    if (!buffer || !object_is_shared(&buffer->object))
        return false;
    device_reclaim(buffer->object.device, false);
    return object_is_shared(&buffer->object);
}

void gpu_buffer_destroy(gpu_buffer *buffer)
{
    if (buffer && buffer->sharing) {
        object_release(buffer->sharing);
        return;
    }
    if (gpu_buffer_is_in_use(buffer) && buffer->borrowed)
        device_finish(buffer->object.device);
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

bool gpu_ranges_overlap(gpu_location a, size_t a_size, gpu_location b, size_t b_size)
{
    if (!a_size || !b_size || !may_alias(a.buffer, b.buffer) ||
        a.buffer->object.device != b.buffer->object.device)
        return false;
    uint64_t first = location_address(a), second = location_address(b);
    return first <= second ? second - first < a_size : first - second < b_size;
}

bool gpu_buffer_is_owned(const gpu_buffer *buffer)
{
    return buffer && !buffer->away;
}

gpu_status buffer_check_owned(const gpu_buffer *buffer)
{
    if (!buffer->away)
        return GPU_OK;
    return gpu_fail(GPU_ERR_STATE,
                    "%s does not own this shared buffer of %zu bytes now; bring it here with "
                    "gpu_hand_off() or gpu_shared_acquire()",
                    buffer->object.device->info.selector, buffer->size);
}
