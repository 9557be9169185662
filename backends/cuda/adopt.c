/* tandem/cuda.h: the caller's contexts, streams, memory and events, and Tandem's own for the
 * caller. */
#include "cuda/state.h"

#include <tandem/cuda.h>

#include <stdio.h>

static gpu_status check_cuda(const void *handle, const char *what)
{
    return check_backend(((const gpu_object *)handle)->device, "cuda", what);
}

/* Where the driver turns down the caller's handle, the device has not failed. */
static gpu_status blame_caller(gpu_status status)
{
    return status == GPU_ERR_DEVICE ? GPU_ERR_INVALID : status;
}

static gpu_status find_ordinal(CUcontext context, int *ordinal)
{
    CUdevice handle = 0, other;
    cuda_device asked = {.context = context};
    GPU_TRY(blame_caller(
        IN_CONTEXT(&asked, cuda_status(cuda.cuCtxGetDevice(&handle), "cuCtxGetDevice"))));
    for (*ordinal = 0;; ++*ordinal) {
        GPU_TRY(cuda_status(cuda.cuDeviceGet(&other, *ordinal), "cuDeviceGet"));
        if (other == handle)
            return GPU_OK;
    }
}

typedef struct context_source {
    CUcontext context;
    int ordinal;
} context_source;

static gpu_status borrow_context(gpu_device *device, const void *source)
{
    const context_source *given = source;
    return cuda_device_start(device, given->ordinal, given->context);
}

gpu_status gpu_cuda_wrap_context(CUcontext context, gpu_device **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(context);
    GPU_TRY(cuda_load(LIBRARY_DRIVER));
    context_source source = {context};
    gpu_device_info info;
    GPU_TRY(find_ordinal(context, &source.ordinal));
    GPU_TRY(cuda_describe(source.ordinal, &info));
    snprintf(info.backend, sizeof info.backend, "cuda");
    snprintf(info.selector, sizeof info.selector, "cuda:%d", source.ordinal);
    return device_create(&cuda_backend, &info, borrow_context, &source, out);
}

gpu_status gpu_cuda_get_context(const gpu_device *device, CUcontext *context)
{
    REQUIRE(device);
    REQUIRE(context);
    GPU_TRY(check_backend(device, "cuda", "device"));
    *context = ((const cuda_device *)device->impl)->context;
    return GPU_OK;
}

gpu_status gpu_cuda_push_context(const gpu_device *device)
{
    REQUIRE(device);
    GPU_TRY(check_backend(device, "cuda", "device"));
    return cuda_enter(device->impl);
}

gpu_status gpu_cuda_pop_context(const gpu_device *device)
{
    CUcontext ours, current;
    GPU_TRY(gpu_cuda_get_context(device, &ours));
    GPU_TRY(cuda_status(cuda.cuCtxGetCurrent(&current), "cuCtxGetCurrent"));
    if (current != ours)
        return gpu_fail(GPU_ERR_STATE, "the context of %s is not current, so it cannot be popped",
                        device->info.selector);
    return cuda_leave(GPU_OK);
}

static gpu_status borrow_stream(gpu_stream *stream, const void *source)
{
    CUstream handle = *(const CUstream *)source;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's special streams are numbers. */
    if (handle == CU_STREAM_PER_THREAD)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "the per-thread stream is another one in each thread "
                                             "that calls; wrap a stream that you created");
    CUcontext context = NULL;
    GPU_TRY(blame_caller(CUDA_CALL(stream, cuStreamGetCtx(handle, &context))));
    if (context != cuda_device_of(stream)->context)
        return gpu_fail(GPU_ERR_INVALID, "the stream is of another context than the device; wrap "
                                         "that with gpu_cuda_wrap_context()");
    return cuda_stream_borrow(stream, handle);
}

gpu_status gpu_cuda_wrap_stream(gpu_device *device, CUstream handle,
                                const gpu_stream_params *params, gpu_stream **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    GPU_TRY(check_backend(device, "cuda", "device"));
    return stream_create_from(device, params, borrow_stream, &handle, out);
}

gpu_status gpu_cuda_get_stream(gpu_stream *stream, CUstream *handle)
{
    REQUIRE(stream);
    REQUIRE(handle);
    GPU_TRY(check_cuda(stream, "stream"));
    if (stream->dry_run)
        return gpu_fail(GPU_ERR_STATE, "a dry-run stream has no CUstream");
    os_lock(&stream->lock);
    stream->exposed = true;
    os_unlock(&stream->lock);
    *handle = cuda_stream_handle(stream);
    return GPU_OK;
}

static gpu_status borrow_pointer(gpu_buffer *buffer, const void *source)
{
    CUdeviceptr pointer = buffer->address = *(const uint64_t *)source, start = 0;
    if (buffer->size == 0)
        return GPU_OK;
    /* For a pointer that the driver does not know, these stay zero. */
    unsigned type = 0, managed = 0;
    int ordinal = 0;
    size_t extent = 0;
    CUcontext context = NULL;
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &managed, &ordinal, &context, &start, &extent};
    GPU_TRY(blame_caller(
        CUDA_CALL(buffer, cuPointerGetAttributes(COUNT_OF(names), names, values, pointer))));

    const cuda_device *device = cuda_device_of(buffer);
    if (!managed && type != CU_MEMORYTYPE_DEVICE)
        return gpu_fail(GPU_ERR_INVALID,
                        "0x%llx is not device memory; pin host memory with gpu_buffer_create()",
                        pointer);
    /* Pools and mapped ranges belong to a card, and to no context. */
    if (!managed && (ordinal != device->ordinal || (context && context != device->context)))
        return gpu_fail(GPU_ERR_INVALID, "0x%llx is memory of another context, on cuda:%d", pointer,
                        ordinal);
    if (buffer->size > extent - (pointer - start))
        return gpu_fail(GPU_ERR_RANGE, "the allocation ends %llu bytes after 0x%llx",
                        extent - (pointer - start), pointer);
    return GPU_OK;
}

gpu_status gpu_cuda_wrap_pointer(gpu_device *device, uint64_t pointer, size_t size,
                                 gpu_buffer **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    GPU_TRY(check_backend(device, "cuda", "device"));
    return buffer_create_from(device, size, true, borrow_pointer, &pointer, out);
}

gpu_status gpu_cuda_get_pointer(const gpu_buffer *buffer, uint64_t *pointer)
{
    REQUIRE(buffer);
    REQUIRE(pointer);
    GPU_TRY(check_cuda(buffer, "buffer"));
    *pointer = buffer->address;
    return GPU_OK;
}

gpu_status gpu_cuda_get_event(gpu_event *event, CUevent *handle)
{
    REQUIRE(event);
    REQUIRE(handle);
    GPU_TRY(check_cuda(event, "event"));
    GPU_TRY(event_check_recorded(event));
    *handle = event->impl;
    return GPU_OK;
}

static gpu_status wait_event(gpu_stream *stream, CUevent event)
{
    GPU_TRY(stream_require_live(stream, "waiting for an event"));
    GPU_TRY(stream_prepare_wait(stream));
    GPU_TRY(
        blame_caller(CUDA_CALL(stream, cuStreamWaitEvent(cuda_stream_handle(stream), event, 0))));
    stream->load.waits++;
    return GPU_OK;
}

gpu_status gpu_cuda_wait_event(gpu_stream *stream, CUevent event)
{
    REQUIRE(stream);
    REQUIRE(event);
    GPU_TRY(check_cuda(stream, "stream"));
    RETURN_LOCKED(stream, wait_event(stream, event));
}

static gpu_status record_event(gpu_stream *stream, CUevent event)
{
    GPU_TRY(stream_require_live(stream, "recording an event"));
    GPU_TRY(blame_caller(CUDA_CALL(stream, cuEventRecord(event, cuda_stream_handle(stream)))));
    return stream_submit(stream);
}

gpu_status gpu_cuda_record_event(gpu_stream *stream, CUevent event)
{
    REQUIRE(stream);
    REQUIRE(event);
    GPU_TRY(check_cuda(stream, "stream"));
    RETURN_LOCKED(stream, record_event(stream, event));
}

/* A wait keeps the point that its event had, so the event can go at once. */
static gpu_status through_event(gpu_stream *stream, CUstream other,
                                gpu_status (*link)(gpu_stream *, CUevent, CUstream))
{
    GPU_TRY(stream_require_live(stream, "ordering against the caller's streams"));
    CUevent event = NULL;
    GPU_TRY(CUDA_CALL(stream, cuEventCreate(&event, CU_EVENT_DISABLE_TIMING)));
    gpu_status status = link(stream, event, other);
    CUDA_RELEASE(stream, cuEventDestroy(event));
    return status;
}

static gpu_status hold_stream(gpu_stream *stream, CUevent event, CUstream other)
{
    GPU_TRY(record_event(stream, event));
    return blame_caller(CUDA_CALL(stream, cuStreamWaitEvent(other, event, 0)));
}

gpu_status gpu_cuda_hold_stream(gpu_stream *stream, CUstream other)
{
    REQUIRE(stream);
    GPU_TRY(check_cuda(stream, "stream"));
    RETURN_LOCKED(stream, through_event(stream, other, hold_stream));
}

static gpu_status wait_context(gpu_stream *stream, CUevent event, CUstream unused)
{
    (void)unused;
    if (!cuda.cuCtxRecordEvent)
        return CUDA_CALL(stream, cuCtxSynchronize());
    GPU_TRY(CUDA_CALL(stream, cuCtxRecordEvent(cuda_device_of(stream)->context, event)));
    return wait_event(stream, event);
}

gpu_status gpu_cuda_wait_context(gpu_stream *stream)
{
    REQUIRE(stream);
    GPU_TRY(check_cuda(stream, "stream"));
    RETURN_LOCKED(stream, through_event(stream, NULL, wait_context));
}
