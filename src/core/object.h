/* Reference counting, which lets handles be destroyed in any order and while work uses them. */
#ifndef TANDEM_CORE_OBJECT_H
#define TANDEM_CORE_OBJECT_H

#include "core/bytes.h"

#include <stdatomic.h>

/* The first member of every handle. */
typedef struct gpu_object gpu_object;
struct gpu_object {
    atomic_size_t references;
    _Atomic uint64_t last_set; /* The stamp of the object_set that took it last. */
    gpu_device *device;
    bool holds_device;
    void (*destroy)(gpu_object *object); /* Releases what it holds, but not its own memory. */
};

/* A zeroed struct of `size` bytes with one reference, which keeps `device` alive; or NULL. */
void *object_create(gpu_device *device, size_t size, void (*destroy)(gpu_object *object));

/* For an object that the device itself keeps, which must not keep the device alive in turn. */
void object_give_to_device(gpu_object *object);

void object_retain(gpu_object *object);

/* Takes any handle, or NULL. */
void object_release(void *handle);

/* Whether anything but the caller holds the object, such as queued work. */
bool object_is_shared(const gpu_object *object);

/* A list of handles, each with one reference. Adding gives a slot that holds NULL, or no slot. */
void *object_list_add(bytes *handles);
void object_list_free(bytes *handles);

/* The objects that a batch or graph uses. Starts as all zero. */
typedef struct object_set {
    gpu_object **items;
    size_t count;
    size_t capacity;
    uint64_t stamp;
} object_set;

/* Takes a reference. An object that sets take in turn may be held more than once. */
gpu_status object_set_add(object_set *set, gpu_object *object);
void object_set_clear(object_set *set);
void object_set_free(object_set *set);

#endif
