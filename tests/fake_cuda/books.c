/* The fake driver's books, devices, contexts, streams and events. */
#include "books.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICES 2

static fake_books books;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *entries, *primaries[DEVICES];
static int primary_users[DEVICES];
static _Thread_local entry *current[8];
static _Thread_local int depth;

fake_books *fake_cuda_books(void)
{
    return &books;
}

CUresult misuse(const char *what)
{
    fprintf(stderr, "fake CUDA: %s\n", what);
    books.misuses++;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult refusal(const char *function)
{
    if (books.failing && strcmp(books.failing, function) == 0)
        return CUDA_ERROR_UNKNOWN;
    return depth ? CUDA_SUCCESS : misuse("no context is current");
}

entry *add_entry(entry_kind kind)
{
    entry *made = malloc(sizeof *made);
    if (!made)
        abort();
    pthread_mutex_lock(&lock);
    *made = (entry){entries, kind, depth ? current[depth - 1] : NULL};
    entries = made;
    books.live++;
    pthread_mutex_unlock(&lock);
    return made;
}

static entry **link_to(const void *handle, entry_kind kind)
{
    entry **link = &entries;
    while (*link && (*link != handle || (*link)->kind != kind))
        link = &(*link)->next;
    return link;
}

bool is_live(const void *handle, entry_kind kind)
{
    pthread_mutex_lock(&lock);
    bool found = *link_to(handle, kind) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

CUresult remove_entry(void *handle, entry_kind kind)
{
    pthread_mutex_lock(&lock);
    entry **link = link_to(handle, kind), *found = *link;
    if (found) {
        *link = found->next;
        books.live--;
    }
    pthread_mutex_unlock(&lock);
    CUresult result = found ? CUDA_SUCCESS : misuse("a dead handle was destroyed");
    free(found);
    return result;
}

entry *allocation_at(CUdeviceptr address)
{
    pthread_mutex_lock(&lock);
    entry *at = entries;
    while (at && (at->kind != ALLOCATION || address - (uintptr_t)at->data >= at->size))
        at = at->next;
    pthread_mutex_unlock(&lock);
    return at;
}

CUresult cuInit(unsigned flags)
{
    return getenv("FAKE_CUDA_NO_ADDRESSES") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **meaning)
{
    *meaning = result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : NULL;
    return *meaning ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal < DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    snprintf(name, (size_t)length, "Fake %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    const char *hex = getenv("FAKE_CUDA_UUID");
    memset(uuid, 0xA0 + device, sizeof *uuid);
    for (size_t i = 0; device == 1 && hex && i < sizeof *uuid; i++)
        uuid->bytes[i] = (char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    /* A Hopper's, so that the kernels compiled for it are those of a real card. */
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = UINT16_MAX,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = UINT16_MAX,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 * 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 * 1024,
    };
    *value = values[which];
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    *bytes = (size_t)1 << 30;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    if (primary_users[device]++ == 0) {
        primaries[device] = add_entry(CONTEXT);
        primaries[device]->ordinal = device;
    }
    *context = (CUcontext)primaries[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    if (primary_users[device] == 0)
        return misuse("a primary context was released too often");
    return --primary_users[device] ? CUDA_SUCCESS : remove_entry(primaries[device], CONTEXT);
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    if (!is_live(context, CONTEXT))
        return misuse("a dead context was made current");
    current[depth++] = (entry *)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    BEGIN();
    *context = (CUcontext)current[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = depth ? (CUcontext)current[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

/* Drivers keep this form, which the headers of CUDA 13 no longer declare. */
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    entry *made = add_entry(CONTEXT);
    made->ordinal = device;
    *context = (CUcontext)made;
    return cuCtxPushCurrent(*context);
}

CUresult cuCtxDestroy(CUcontext context)
{
    depth -= depth && current[depth - 1] == (entry *)context;
    return remove_entry(context, CONTEXT);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    BEGIN();
    *device = current[depth - 1]->ordinal;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    BEGIN();
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    BEGIN();
    *stream = (CUstream)add_entry(STREAM);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    BEGIN();
    return remove_entry(stream, STREAM);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    BEGIN();
    return !stream || is_live(stream, STREAM) ? CUDA_SUCCESS : misuse("a dead stream was used");
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    BEGIN();
    *context = (CUcontext)(stream ? ((entry *)stream)->context : current[depth - 1]);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ((entry *)stream)->capturing = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ((entry *)stream)->capturing = false;
    *graph = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    bool capturing = stream && ((entry *)stream)->capturing;
    *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return cuStreamSynchronize(stream);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    BEGIN();
    *event = (CUevent)add_entry(EVENT);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    BEGIN();
    return remove_entry(event, EVENT);
}

CUresult cuEventQuery(CUevent event)
{
    BEGIN();
    return is_live(event, EVENT) ? CUDA_SUCCESS : misuse("a dead event was used");
}

CUresult cuEventSynchronize(CUevent event)
{
    return cuEventQuery(event);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return cuStreamSynchronize(stream) | cuEventQuery(event);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    return cuEventRecord(event, stream);
}
