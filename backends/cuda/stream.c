/* Streams and graphs. Commands reach the driver at once, and an event marks each batch's end. */
#include "cuda/state.h"

#include <stdlib.h>

typedef struct cuda_stream {
    CUstream handle;
    bool borrowed;
    CUevent batch_ends[STREAM_BATCHES];
} cuda_stream;

CUstream cuda_stream_handle(const gpu_stream *stream)
{
    return ((const cuda_stream *)stream->impl)->handle;
}

gpu_status cuda_stream_create(gpu_stream *stream)
{
    cuda_stream *impl = stream->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    return CUDA_CALL(stream, cuStreamCreate(&impl->handle, CU_STREAM_NON_BLOCKING));
}

gpu_status cuda_stream_borrow(gpu_stream *stream, CUstream handle)
{
    cuda_stream *impl = stream->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    impl->handle = handle;
    impl->borrowed = stream->exposed = true;
    return GPU_OK;
}

static gpu_status check_not_captured(CUstream handle)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = cuda.cuStreamIsCapturing(handle, &capture);
    /* The legacy stream is tied to the capture of any stream that blocks on it. */
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE || result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return gpu_fail(GPU_ERR_STATE,
                        "the caller is capturing this CUstream, and that graph would "
                        "not keep Tandem's memory alive; use gpu_graph_begin()");
    return cuda_status(result, "cuStreamIsCapturing");
}

gpu_status cuda_stream_check_exposed(gpu_stream *stream)
{
    return IN_CONTEXT(cuda_device_of(stream), check_not_captured(cuda_stream_handle(stream)));
}

void cuda_stream_destroy(gpu_stream *stream)
{
    cuda_stream *impl = stream->impl;
    if (stream->object.device->failed && (impl->handle || impl->borrowed))
        CUDA_RELEASE(stream, cuStreamSynchronize(impl->handle));
    if (impl->handle && !impl->borrowed)
        CUDA_RELEASE(stream, cuStreamDestroy(impl->handle));
    for (size_t i = 0; i < STREAM_BATCHES; i++)
        if (impl->batch_ends[i])
            CUDA_RELEASE(stream, cuEventDestroy(impl->batch_ends[i]));
    free(impl);
}

gpu_status cuda_copy(gpu_stream *stream, gpu_location target, gpu_location source, size_t size,
                     bool bulk)
{
    (void)bulk; /* The driver picks the engine. */
    return CUDA_CALL(stream, cuMemcpyAsync(location_address(target), location_address(source), size,
                                           cuda_stream_handle(stream)));
}

gpu_status cuda_fill(gpu_stream *stream, gpu_location target, size_t size, uint32_t word)
{
    return CUDA_CALL(stream, cuMemsetD32Async(location_address(target), word, size / sizeof word,
                                              cuda_stream_handle(stream)));
}

gpu_status cuda_submit(gpu_stream *stream)
{
    cuda_stream *impl = stream->impl;
    CUevent *end = &impl->batch_ends[stream->open_batch % STREAM_BATCHES];
    CUevent made = *end;
    gpu_status status =
        made ? GPU_OK : CUDA_CALL(stream, cuEventCreate(&made, CU_EVENT_DISABLE_TIMING));
    /* No work is lost for want of an event: a batch that has been awaited needs none. */
    if (status != GPU_OK)
        return status == GPU_ERR_NO_MEMORY ? cuda_finish(stream) : status;
    *end = made;
    return CUDA_CALL(stream, cuEventRecord(*end, impl->handle));
}

gpu_status cuda_batch_done(gpu_stream *stream, uint64_t batch, bool wait, bool *done)
{
    const cuda_stream *impl = stream->impl;
    CUevent end = impl->batch_ends[batch % STREAM_BATCHES];
    *done = !end;
    return end ? cuda_query_event(stream, end, wait, done) : GPU_OK;
}

gpu_status cuda_finish(gpu_stream *stream)
{
    return CUDA_CALL(stream, cuStreamSynchronize(cuda_stream_handle(stream)));
}

/* Relaxed, because scratch is allocated and kernels are loaded while recording. */
gpu_status cuda_graph_begin(gpu_stream *stream, gpu_graph *graph)
{
    (void)graph;
    CUstream handle = cuda_stream_handle(stream);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's special streams are numbers. */
    if (!handle || handle == CU_STREAM_LEGACY)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "CUDA's default stream cannot record a graph; record "
                                             "it on another stream, and launch it on this one");
    return CUDA_CALL(stream, cuStreamBeginCapture(handle, CU_STREAM_CAPTURE_MODE_RELAXED));
}

gpu_status cuda_graph_end(gpu_stream *stream, gpu_graph *graph)
{
    CUgraph captured = NULL;
    CUgraphExec executable = NULL;
    GPU_TRY(CUDA_CALL(stream, cuStreamEndCapture(cuda_stream_handle(stream), &captured)));
    gpu_status status = CUDA_CALL(stream, cuGraphInstantiateWithFlags(&executable, captured, 0));
    CUDA_RELEASE(stream, cuGraphDestroy(captured));
    graph->impl = executable;
    return status;
}

gpu_status cuda_graph_launch(gpu_stream *stream, gpu_graph *graph)
{
    return CUDA_CALL(stream, cuGraphLaunch(graph->impl, cuda_stream_handle(stream)));
}

void cuda_graph_destroy(gpu_graph *graph)
{
    CUDA_RELEASE(graph, cuGraphExecDestroy(graph->impl));
}
