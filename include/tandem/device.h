/* Finding, opening and describing devices. */
#ifndef TANDEM_DEVICE_H
#define TANDEM_DEVICE_H

#include <tandem/base.h>

typedef enum gpu_device_kind {
    GPU_DEVICE_DISCRETE = 1,
    GPU_DEVICE_INTEGRATED = 2, /* Virtual GPUs too. */
    GPU_DEVICE_SOFTWARE = 3,
} gpu_device_kind;

/* Bits of gpu_device_info.capabilities. The quoted names are those that $TANDEM_DISABLE takes. */
typedef enum gpu_capability {
    GPU_CAP_F64 = 1 << 0,       /* "f64": double precision. */
    GPU_CAP_SUBGROUPS = 1 << 1, /* "subgroups": without it a kernel's subgroup is one lane. */
    GPU_CAP_MATRIX = 1 << 2,    /* "matrix": matrix units that Tandem can use. */
    GPU_CAP_ATOMIC64 = 1 << 3,  /* "atomic64": 64-bit atomics. */
    GPU_CAP_PIN_HOST = 1 << 4,  /* "pin-host": the caller's memory can be pinned in place. */
    GPU_CAP_TIMING = 1 << 5,    /* "timing": events can time the device. */
    GPU_CAP_SHARE = 1 << 6,     /* "share": shared buffers. */
    GPU_CAP_SHARE_SEMAPHORES = 1 << 7, /* "share-semaphores": hand-offs with no wait on the host. */
    GPU_CAP_FLOAT_ATOMICS = 1 << 8,    /* "float-atomics": atomic_add_f32() is not a retry loop. */
    GPU_CAP_F16 = 1 << 9, /* "f16": arithmetic in halves. Every device can store them. */
} gpu_capability;

typedef struct gpu_device_info {
    size_t struct_size; /* Set by GPU_DEVICE_INFO(). */
    char backend[16];   /* "vulkan" or "cuda". */
    char selector[32];  /* Opens this device, such as "cuda:1"; not so a wrapped VkDevice. */
    char name[256];
    char driver[256];
    uint8_t uuid[16]; /* The same on both backends for one card. */
    gpu_device_kind kind;
    uint32_t subgroup_size;
    uint64_t capabilities; /* gpu_capability bits. */
    uint64_t memory_bytes;
    uint64_t max_buffer_bytes;
    uint32_t max_shared_bytes;  /* Shared memory of one kernel group. */
    uint32_t max_group_threads; /* Threads of one group, in all. */
    uint32_t max_group_size[3];
    uint32_t max_group_count[3]; /* Of one dispatch. Portable kernels may launch more. */
    /* Shared memory of a group that has a LARGE_SHARED array; no less than max_shared_bytes. */
    uint32_t max_large_shared_bytes;
} gpu_device_info;
#define GPU_DEVICE_INFO() GPU_SIZED(gpu_device_info, )

/* The backend at `index`, or NULL past the last. Those left out of the build are named too. */
GPU_API const char *gpu_backend_name(size_t index);

/* GPU_OK if the backend has a usable device, else GPU_ERR_UNAVAILABLE with the reason. */
GPU_API gpu_status gpu_backend_check(const char *backend);

/* The number of usable devices on all backends. Each backend is probed once per process, or
 * again if Tandem ran out of memory meanwhile. */
GPU_API size_t gpu_device_count(void);

/* Describes a device without opening it. Devices are listed best first: discrete, integrated,
 * software, and CUDA before Vulkan within each kind. */
GPU_API gpu_status gpu_device_describe(size_t index, gpu_device_info *info);

/* Opens a device. Release it with gpu_device_close().
 *
 *   "vulkan", "cuda"   the backend's best device
 *   "cuda:1"           the backend's device of that number
 *   "vulkan:radeon"    its best device whose name holds that text, in any case
 *   NULL or ""         what $TANDEM_DEVICE selects, else the best device of all
 *
 * Ending up on a software device without having named it logs a warning. $TANDEM_DISABLE and
 * $TANDEM_LIMITS, read here, make the device pose as a weaker one.
 *
 * Errors: GPU_ERR_UNAVAILABLE, with the reason, if nothing matches; GPU_ERR_INVALID for a malformed
 * selector or variable. */
GPU_API gpu_status gpu_device_open(const char *selector, gpu_device **out);

/* Describes, best first, the devices that a selector matches; gpu_device_open() takes the first.
 *
 * Errors: those of gpu_device_open(), and GPU_ERR_RANGE past the last match. */
GPU_API gpu_status gpu_device_find(const char *selector, size_t index, gpu_device_info *info);

/* Finishes and destroys the default stream, and ends the use of this handle. Other handles made
 * from the device keep working until they are destroyed. */
GPU_API void gpu_device_close(gpu_device *device);

/* What the open device offers, after $TANDEM_DISABLE and $TANDEM_LIMITS. */
GPU_API gpu_status gpu_device_get_info(const gpu_device *device, gpu_device_info *info);

/* The default stream, which belongs to the device. NULL for a NULL device. */
GPU_API gpu_stream *gpu_device_stream(gpu_device *device);

/* Waits for the work queued so far on every stream of the device. */
GPU_API gpu_status gpu_device_wait(gpu_device *device);

typedef struct gpu_device_usage {
    size_t struct_size;    /* Set by GPU_DEVICE_USAGE(). */
    uint64_t device_bytes; /* In live buffers, scratch and Tandem's own tables. */
    uint64_t pinned_bytes; /* In live pinned buffers and staging. */
    uint64_t free_bytes;   /* The driver's estimate of the device memory left. */
    uint64_t compiles;     /* Kernels compiled from source, as the cache did not have them. */
} gpu_device_usage;
#define GPU_DEVICE_USAGE() GPU_SIZED(gpu_device_usage, )

GPU_API gpu_status gpu_device_get_usage(gpu_device *device, gpu_device_usage *usage);

/* The name of one capability bit, or NULL if there is no such bit. */
GPU_API const char *gpu_capability_name(uint64_t capability);

#endif
