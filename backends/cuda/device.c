/* Listing devices, and their contexts. */
#include "cuda/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER_TRY(call) GPU_TRY(cuda_status(cuda.call, #call))

gpu_status cuda_status(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return GPU_OK;
    const char *name = NULL, *meaning = NULL;
    cuda.cuGetErrorName(result, &name);
    cuda.cuGetErrorString(result, &meaning);
    return gpu_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? GPU_ERR_NO_MEMORY : GPU_ERR_DEVICE,
                    "%s (%.*s gave %s)", meaning ? meaning : "the driver failed",
                    (int)strcspn(call, "("), call, name ? name : "an unknown error");
}

gpu_status cuda_enter(const cuda_device *device)
{
    return cuda_status(cuda.cuCtxPushCurrent(device->context), "cuCtxPushCurrent");
}

gpu_status cuda_leave(gpu_status status)
{
    CUcontext ours;
    cuda.cuCtxPopCurrent(&ours);
    return status;
}

static uint32_t attribute(CUdevice handle, CUdevice_attribute which)
{
    int value = 0;
    cuda.cuDeviceGetAttribute(&value, which, handle);
    return (uint32_t)value;
}

static int architecture_of(CUdevice handle)
{
    return (int)(10 * attribute(handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                 attribute(handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

static uint64_t capabilities_of(CUdevice handle)
{
    int architecture = architecture_of(handle);
    bool pins = attribute(handle, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED);
    bool timelines = attribute(handle, CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED);
    /* The 64-bit atomics include one on doubles, which came with 6.0. */
    return GPU_CAP_F64 | GPU_CAP_SUBGROUPS | GPU_CAP_TIMING | GPU_CAP_FLOAT_ATOMICS |
           (architecture >= 60 ? GPU_CAP_ATOMIC64 : 0) | (architecture >= 80 ? GPU_CAP_MATRIX : 0) |
           (architecture >= 53 ? GPU_CAP_F16 : 0) | (pins ? GPU_CAP_PIN_HOST : 0) |
           (OS_SHARES_DESCRIPTORS ? GPU_CAP_SHARE | (timelines ? GPU_CAP_SHARE_SEMAPHORES : 0) : 0);
}

gpu_status cuda_describe(int ordinal, gpu_device_info *info)
{
    CUdevice handle;
    size_t memory;
    int version;
    CUuuid uuid;
    DRIVER_TRY(cuDeviceGet(&handle, ordinal));
    DRIVER_TRY(cuDeviceTotalMem(&memory, handle));
    DRIVER_TRY(cuDriverGetVersion(&version));
    DRIVER_TRY(cuDeviceGetUuid(&uuid, handle));
    int architecture = architecture_of(handle);
    *info = (gpu_device_info){
        .kind = attribute(handle, CU_DEVICE_ATTRIBUTE_INTEGRATED) ? GPU_DEVICE_INTEGRATED
                                                                  : GPU_DEVICE_DISCRETE,
        .subgroup_size = attribute(handle, CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .capabilities = capabilities_of(handle),
        .memory_bytes = memory,
        .max_buffer_bytes = memory,
        .max_shared_bytes = attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        .max_large_shared_bytes =
            attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .max_group_threads = attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
    };
    for (int axis = 0; axis < 3; axis++) {
        info->max_group_size[axis] = attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
        info->max_group_count[axis] = attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
    }
    memcpy(info->uuid, uuid.bytes, sizeof info->uuid);
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d, compute capability %d.%d",
             version / 1000, version % 1000 / 10, architecture / 10, architecture % 10);
    DRIVER_TRY(cuDeviceGetName(info->name, sizeof info->name, handle));
    return GPU_OK;
}

static gpu_status list_devices(gpu_device_info devices[MAX_BACKEND_DEVICES], size_t *count)
{
    DRIVER_TRY(cuInit(0));
    int listed;
    DRIVER_TRY(cuDeviceGetCount(&listed));
    for (*count = 0; *count < (size_t)MIN(listed, MAX_BACKEND_DEVICES); ++*count)
        GPU_TRY(cuda_describe((int)*count, &devices[*count]));
    return *count ? GPU_OK : gpu_fail(GPU_ERR_UNAVAILABLE, "the NVIDIA driver found no device");
}

/* The driver is out of memory for good where it cannot reserve its addresses, as under ASan. */
gpu_status cuda_probe(gpu_device_info devices[MAX_BACKEND_DEVICES], size_t *count)
{
    GPU_TRY(cuda_load(LIBRARY_DRIVER));
    return list_devices(devices, count) == GPU_OK ? GPU_OK : GPU_ERR_UNAVAILABLE;
}

gpu_status cuda_device_start(gpu_device *owner, int ordinal, CUcontext borrowed)
{
    cuda_device *device = owner->impl = calloc(1, sizeof *device);
    if (!device)
        return fail_host_memory();
    os_mutex_init(&device->blas_lock);
    DRIVER_TRY(cuDeviceGet(&device->handle, ordinal));
    device->owner = owner;
    device->ordinal = ordinal;
    device->architecture = architecture_of(device->handle);
    owner->cores = MAX(attribute(device->handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 1);
    device->context = borrowed;
    device->borrowed = borrowed != NULL;
    if (!borrowed)
        DRIVER_TRY(cuDevicePrimaryCtxRetain(&device->context, device->handle));
    /* Even a cached kernel needs NVRTC's version, and loading it would be most of a first plan's
     * time. If it is missing, the first kernel says so. */
    (void)cuda_load(LIBRARY_NVRTC);
    return GPU_OK;
}

gpu_status cuda_device_create(gpu_device *owner, size_t index)
{
    return cuda_device_start(owner, (int)index, NULL);
}

void cuda_device_destroy(gpu_device *owner)
{
    cuda_device *device = owner->impl;
    if ((device->blas || device->blas_lt) && cuda_enter(device) == GPU_OK) {
        if (device->blas)
            cuda.cublasDestroy(device->blas);
        if (device->blas_lt)
            cuda.cublasLtDestroy(device->blas_lt);
        cuda_leave(GPU_OK);
    }
    if (device->context && !device->borrowed)
        cuda.cuDevicePrimaryCtxRelease(device->handle);
    os_mutex_destroy(&device->blas_lock);
    free(device);
}

gpu_status cuda_device_free_bytes(gpu_device *owner, uint64_t *free_bytes)
{
    size_t left = 0, total;
    gpu_status status =
        IN_CONTEXT(owner->impl, cuda_status(cuda.cuMemGetInfo(&left, &total), "cuMemGetInfo"));
    *free_bytes = left;
    return status;
}
