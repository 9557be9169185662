/* An open device. */
#ifndef TANDEM_CORE_DEVICE_H
#define TANDEM_CORE_DEVICE_H

#include "core/backend.h"
#include "core/error.h"
#include "core/object.h"
#include "core/os.h"

struct gpu_device {
    gpu_object object;
    const gpu_backend *backend;
    void *impl;
    gpu_device_info info;
    uint64_t hidden_capabilities; /* Those that $TANDEM_DISABLE took away. */

    /* Set by a backend whose copy command is slower than a kernel within device memory. */
    bool copies_by_kernel;
    /* Those that run a group each, such as multiprocessors. A guess unless the backend sets it. */
    uint32_t cores;
    /* $TANDEM_WIDE_INDICES: ops index every tensor as they do the largest, for testing. */
    bool wide_indices;

    gpu_stream *default_stream;
    gpu_stream *setup_stream; /* For planning, which must not wait for the caller's work. */

    os_mutex streams_lock; /* Taken before any stream's lock. */
    gpu_stream *streams;

    os_mutex pinned_lock;
    gpu_buffer *pinned;

    os_mutex variants_lock;
    struct kernel_variant *variants[256]; /* A hash table. */

    os_mutex tuning_lock;
    struct tuning_table *tuning; /* NULL until it has a choice. */

    os_mutex failure_lock;
    atomic_bool failed;
    char failure[512];

    _Atomic uint64_t device_bytes;
    _Atomic uint64_t pinned_bytes;
    _Atomic uint64_t compiles;
};

/* Opens the device that `info` describes. */
gpu_status device_create(const gpu_backend *backend, const gpu_device_info *info, device_maker make,
                         const void *source, gpu_device **out);

/* Applies $TANDEM_DISABLE and $TANDEM_LIMITS. */
gpu_status restrict_device_info(gpu_device_info *info);

static inline bool device_has(const gpu_device *device, gpu_capability capability)
{
    return (device->info.capabilities & capability) != 0;
}

/* GPU_ERR_UNSUPPORTED, in the name of `what`, if the device lacks the capability. */
gpu_status device_require(const gpu_device *device, gpu_capability capability, const char *what);

/* Passes on the status of a call that submits or awaits work. If that failed, work is lost, and
 * nothing that depends on it can be trusted: the device fails from then on. */
gpu_status device_note(gpu_device *device, gpu_status status);

/* GPU_ERR_DEVICE once the device has failed. */
gpu_status device_check(gpu_device *device);

/* gpu_device_wait() for the library's own ends, which leaves the streams' faults to be reported. */
void device_finish(gpu_device *device);

/* Frees what only finished work still holds, on each stream that is not in use. With `wait`, all
 * their work is finished first. */
void device_reclaim(gpu_device *device, bool wait);

/* GPU_ERR_INVALID unless the object, named `what`, was made from this device. */
gpu_status check_same_device(const gpu_device *device, const gpu_object *object, const char *what);

/* GPU_ERR_INVALID unless the device, or the one that made `what`, is on the backend of that name.
 */
gpu_status check_backend(const gpu_device *device, const char *backend, const char *what);

#endif
