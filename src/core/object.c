#include "core/object.h"

#include "core/device.h"

#include <stdlib.h>

void *object_create(gpu_device *device, size_t size, void (*destroy)(gpu_object *object))
{
    gpu_object *object = calloc(1, size);
    if (!object)
        return NULL;
    atomic_init(&object->references, 1);
    object->device = device;
    object->holds_device = device != NULL;
    object->destroy = destroy;
    if (device)
        object_retain(&device->object);
    return object;
}

void object_give_to_device(gpu_object *object)
{
    object->holds_device = false;
    object_release(object->device);
}

void object_retain(gpu_object *object)
{
    atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
}

void object_release(void *handle)
{
    gpu_object *object = handle;
    while (object && atomic_fetch_sub(&object->references, 1) == 1) {
        gpu_object *device = object->holds_device ? &object->device->object : NULL;
        object->destroy(object);
        free(object);
        object = device;
    }
}

bool object_is_shared(const gpu_object *object)
{
    return atomic_load(&object->references) > 1;
}

void *object_list_add(bytes *handles)
{
    void **slot = bytes_extend(handles, sizeof *slot);
    if (slot)
        *slot = NULL;
    return slot;
}

void object_list_free(bytes *handles)
{
    for (size_t at = 0; at < handles->size; at += sizeof(void *))
        object_release(*(void **)(handles->data + at));
    bytes_free(handles);
}

gpu_status object_set_add(object_set *set, gpu_object *object)
{
    static _Atomic uint64_t stamps;
    if (!set->stamp)
        set->stamp = atomic_fetch_add_explicit(&stamps, 1, memory_order_relaxed) + 1;
    if (atomic_load_explicit(&object->last_set, memory_order_relaxed) == set->stamp)
        return GPU_OK;
    if (set->count == set->capacity) {
        size_t capacity = MAX(16, 2 * set->capacity);
        gpu_object **items = realloc(set->items, capacity * sizeof(gpu_object *));
        if (!items)
            return fail_host_memory();
        set->items = items;
        set->capacity = capacity;
    }
    object_retain(object);
    set->items[set->count++] = object;
    atomic_store_explicit(&object->last_set, set->stamp, memory_order_relaxed);
    return GPU_OK;
}

void object_set_clear(object_set *set)
{
    while (set->count > 0)
        object_release(set->items[--set->count]);
    set->stamp = 0;
}

void object_set_free(object_set *set)
{
    object_set_clear(set);
    free(set->items);
    *set = (object_set){0};
}
