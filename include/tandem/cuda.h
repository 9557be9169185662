/* Tandem within a CUDA program: wrapping the caller's objects, and handing out Tandem's.
 *
 * Tandem never destroys what it wraps, and the caller never destroys what is handed out. Each call
 * gives GPU_ERR_INVALID for a handle of another backend. */
#ifndef TANDEM_CUDA_H
#define TANDEM_CUDA_H

#include <tandem/stream.h>

/* What CUcontext, CUstream and CUevent point to, as do cudaStream_t and cudaEvent_t. */
struct CUctx_st;
struct CUstream_st;
struct CUevent_st;

/* Adds a folder, such as one of NVIDIA's Python wheels, to the end of the search for NVRTC, cuFFT
 * and cuBLAS. A library that has been found already stays as it is. */
GPU_API gpu_status gpu_cuda_add_library_folder(const char *folder);

/* Makes a device of a context, which must outlive every handle made from the device, and both
 * handles of a buffer that it shares. A program on the CUDA runtime needs no wrapping:
 * gpu_device_open() uses the same primary context. */
GPU_API gpu_status gpu_cuda_wrap_context(struct CUctx_st *context, gpu_device **out);
GPU_API gpu_status gpu_cuda_get_context(const gpu_device *device, struct CUctx_st **context);

/* Makes the device's context current on this thread, and then the one before it again: around calls
 * to a library that expects one, such as a CUDA-aware MPI. Popping gives GPU_ERR_STATE unless the
 * device's context is the current one. */
GPU_API gpu_status gpu_cuda_push_context(const gpu_device *device);
GPU_API gpu_status gpu_cuda_pop_context(const gpu_device *device);

/* On a stream that is wrapped or handed out, Tandem's work and the caller's run in the order of
 * their calls, and Tandem's waits cover both. Tandem's calls give GPU_ERR_STATE while the caller
 * captures the stream, since that graph would not keep their buffers and scratch alive. */

/* `handle` belongs to the device's context and must outlive the stream. NULL is the legacy default
 * stream, which cannot record a graph; the per-thread one is refused. `params` may be NULL. */
GPU_API gpu_status gpu_cuda_wrap_stream(gpu_device *device, struct CUstream_st *handle,
                                        const gpu_stream_params *params, gpu_stream **out);
GPU_API gpu_status gpu_cuda_get_stream(gpu_stream *stream, struct CUstream_st **handle);

/* Makes a buffer of device or managed memory at a multiple of 16. It must outlive the buffer and
 * any graph that recorded it; gpu_buffer_destroy() waits for the work that uses it.
 *
 * Errors: GPU_ERR_INVALID for host memory or another context's, GPU_ERR_RANGE past the end of the
 * allocation, GPU_ERR_MISALIGNED. */
GPU_API gpu_status gpu_cuda_wrap_pointer(gpu_device *device, uint64_t pointer, size_t size,
                                         gpu_buffer **out);

/* Tandem does not know of the caller's work: keep the buffer until that is done, and if it is
 * shared, queue that only while its CUDA side owns it. */
GPU_API gpu_status gpu_cuda_get_pointer(const gpu_buffer *buffer, uint64_t *pointer);

/* A recorded event's handle, to wait for and never to record. */
GPU_API gpu_status gpu_cuda_get_event(gpu_event *event, struct CUevent_st **handle);

/* The calls below give GPU_ERR_STATE on a stream that records or is a dry run. */

/* Holds the stream's later work until the event, as it was last recorded, is reached. */
GPU_API gpu_status gpu_cuda_wait_event(gpu_stream *stream, struct CUevent_st *event);

/* Records an event of the device's context after the stream's work so far. */
GPU_API gpu_status gpu_cuda_record_event(gpu_stream *stream, struct CUevent_st *event);

/* Holds the later work of `other`, which may be the legacy or the per-thread stream, until the
 * stream's work so far is done. Nothing is kept of `other`. */
GPU_API gpu_status gpu_cuda_hold_stream(gpu_stream *stream, struct CUstream_st *other);

/* Holds the stream's later work until all that has been queued in its context is done: for memory
 * that other streams have used, which are unknown or may be gone. With a driver older than CUDA
 * 12.5 the host waits. CUDA refuses it while any stream of the context records, and spoils that
 * recording. */
GPU_API gpu_status gpu_cuda_wait_context(gpu_stream *stream);

#endif
