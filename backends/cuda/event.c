/* Events. */
#include "cuda/state.h"

#define LONGEST_PAUSE_NS 200000

gpu_status cuda_query_event(const void *handle, CUevent event, bool wait, bool *reached)
{
    GPU_TRY(cuda_enter(cuda_device_of(handle)));
    CUresult result = wait ? cuda.cuEventSynchronize(event) : cuda.cuEventQuery(event);
    *reached = result == CUDA_SUCCESS;
    return cuda_leave(result == CUDA_ERROR_NOT_READY ? GPU_OK : cuda_status(result, "a wait"));
}

gpu_status cuda_event_create(gpu_event *event)
{
    CUevent handle = NULL;
    GPU_TRY(CUDA_CALL(
        event, cuEventCreate(&handle, event->timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING)));
    event->impl = handle;
    return GPU_OK;
}

void cuda_event_destroy(gpu_event *event)
{
    CUDA_RELEASE(event, cuEventDestroy(event->impl));
}

gpu_status cuda_event_record(gpu_stream *stream, gpu_event *event)
{
    return CUDA_CALL(stream, cuEventRecord(event->impl, cuda_stream_handle(stream)));
}

gpu_status cuda_event_enqueue_wait(gpu_stream *stream, gpu_event *event)
{
    return CUDA_CALL(stream, cuStreamWaitEvent(cuda_stream_handle(stream), event->impl, 0));
}

/* The driver has no wait with a timeout, so this polls, at intervals that grow with the wait. */
gpu_status cuda_event_wait(gpu_event *event, uint64_t timeout_ns, bool *reached)
{
    uint64_t start = os_now_ns();
    for (;;) {
        GPU_TRY(cuda_query_event(event, event->impl, timeout_ns == GPU_WAIT_FOREVER, reached));
        uint64_t waited = os_now_ns() - start;
        if (*reached || waited >= timeout_ns)
            return GPU_OK;
        os_sleep_ns(MIN(MIN(waited / 8, LONGEST_PAUSE_NS), timeout_ns - waited));
    }
}

gpu_status cuda_event_elapsed(gpu_event *start, gpu_event *end, double *seconds)
{
    float milliseconds = 0;
    GPU_TRY(CUDA_CALL(start, cuEventElapsedTime(&milliseconds, start->impl, end->impl)));
    *seconds = milliseconds * 1e-3;
    return GPU_OK;
}
