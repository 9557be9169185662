/* The state that the CUDA backend's files share, and the slots that each of them fills. */
#ifndef TANDEM_CUDA_STATE_H
#define TANDEM_CUDA_STATE_H

#include "cuda/libraries.h"

#include "core/event.h"
#include "core/graph.h"
#include "kernel/kernel.h"
#include "share/ops.h"

typedef struct cuda_device {
    gpu_device *owner;
    CUdevice handle;
    int ordinal;
    CUcontext
        context; /* The primary one, which the CUDA runtime uses too, unless it is borrowed. */
    bool borrowed;
    int architecture; /* Such as 90. */
    os_mutex blas_lock;
    cublasHandle_t blas; /* NULL until a plan needs it. */
    cublasLtHandle_t blas_lt;
    char blas_lt_failure[512]; /* Why it could not start. */
} cuda_device;

static inline cuda_device *cuda_device_of(const void *handle)
{
    return ((const gpu_object *)handle)->device->impl;
}

static inline void *cuda_pointer(gpu_location location)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a device address is never dereferenced here. */
    return (void *)(uintptr_t)location_address(location);
}

gpu_status cuda_status(CUresult result, const char *call);

/* The context is current only for the length of a call, so the caller's own stays as it was. */
gpu_status cuda_enter(const cuda_device *device);
gpu_status cuda_leave(gpu_status status);

/* Passes a status on, within the context. If that has been lost, the device fails from then on. */
gpu_status cuda_note_loss(const cuda_device *device, gpu_status status);

/* cuFFT's "internal error" and cuBLAS's "not initialized" often stand for a want of memory, which
 * may pass. Gives the status of one that has just set the message, within the context. */
gpu_status cuda_vague_failure(void);

/* Evaluates `call`, a status, within the device's context. */
#define IN_CONTEXT(device, call)                                                                   \
    (cuda_enter(device) == GPU_OK ? cuda_leave(cuda_note_loss(device, call)) : GPU_ERR_DEVICE)

/* Makes a driver call for the device of `handle`, and gives its status. */
#define CUDA_CALL(handle, call) IN_CONTEXT(cuda_device_of(handle), cuda_status(cuda.call, #call))

/* The same for a call that destroys. It leaves this thread's message alone, which may tell of the
 * failure that is being cleaned up after. */
#define CUDA_RELEASE(handle, call)                                                                 \
    (void)(cuda.cuCtxPushCurrent(cuda_device_of(handle)->context) == CUDA_SUCCESS &&               \
           (cuda.call, cuda_leave(GPU_OK)))

extern const gpu_backend cuda_backend;
extern const share_ops cuda_share_ops;

/* Fills in all but `backend` and `selector`. */
gpu_status cuda_describe(int ordinal, gpu_device_info *info);
/* On the caller's context, or for NULL on the primary one. */
gpu_status cuda_device_start(gpu_device *owner, int ordinal, CUcontext borrowed);
gpu_status cuda_stream_borrow(gpu_stream *stream, CUstream handle);
CUstream cuda_stream_handle(const gpu_stream *stream);
void cuda_free_import(gpu_buffer *buffer);

/* Gives a cubin, or PTX for a device that is newer than the compiler. Needs no driver. */
gpu_status cuda_compile(const gpu_kernel *kernel, const kernel_code *code, bytes *image);

gpu_status cuda_probe(gpu_device_info devices[MAX_BACKEND_DEVICES], size_t *count);
gpu_status cuda_device_create(gpu_device *owner, size_t index);
void cuda_device_destroy(gpu_device *owner);
gpu_status cuda_device_free_bytes(gpu_device *owner, uint64_t *free_bytes);
gpu_status cuda_buffer_create(gpu_buffer *buffer);
void cuda_buffer_destroy(gpu_buffer *buffer);
gpu_status cuda_stream_create(gpu_stream *stream);
void cuda_stream_destroy(gpu_stream *stream);
gpu_status cuda_stream_check_exposed(gpu_stream *stream);
gpu_status cuda_copy(gpu_stream *stream, gpu_location target, gpu_location source, size_t size,
                     bool bulk);
gpu_status cuda_fill(gpu_stream *stream, gpu_location target, size_t size, uint32_t word);
gpu_status cuda_dispatch(gpu_stream *stream, gpu_kernel *kernel, const kernel_dispatch *dispatch);
gpu_status cuda_submit(gpu_stream *stream);
gpu_status cuda_batch_done(gpu_stream *stream, uint64_t batch, bool wait, bool *done);
gpu_status cuda_finish(gpu_stream *stream);
gpu_status cuda_event_create(gpu_event *event);
void cuda_event_destroy(gpu_event *event);
gpu_status cuda_event_record(gpu_stream *stream, gpu_event *event);
gpu_status cuda_event_enqueue_wait(gpu_stream *stream, gpu_event *event);
gpu_status cuda_event_wait(gpu_event *event, uint64_t timeout_ns, bool *reached);
gpu_status cuda_event_elapsed(gpu_event *start, gpu_event *end, double *seconds);
gpu_status cuda_graph_begin(gpu_stream *stream, gpu_graph *graph);
gpu_status cuda_graph_end(gpu_stream *stream, gpu_graph *graph);
gpu_status cuda_graph_launch(gpu_stream *stream, gpu_graph *graph);
void cuda_graph_destroy(gpu_graph *graph);
gpu_status cuda_kernel_create(gpu_kernel *kernel, const kernel_code *code);
void cuda_kernel_destroy(gpu_kernel *kernel);
int cuda_list_matrix_units(const gpu_device *device, int type, struct tile_units *units);

/* Whether the event is reached; with `wait`, blocks until it is. */
gpu_status cuda_query_event(const void *handle, CUevent event, bool wait, bool *reached);

#endif
