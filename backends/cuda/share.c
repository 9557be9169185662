/* The CUDA side of a shared buffer: imported memory, mapped once, and an imported semaphore. */
#include "cuda/state.h"

#include <stdlib.h>

typedef struct cuda_import {
    CUexternalMemory memory;
    CUexternalSemaphore semaphore;
} cuda_import;

static gpu_status import_memory(gpu_buffer *buffer, gpu_shared_export *exported)
{
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC handle = {
        .type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
        .handle.fd = exported->memory_fd,
        .size = exported->allocation_size,
        .flags = exported->dedicated ? CUDA_EXTERNAL_MEMORY_DEDICATED : 0,
    };
    CUexternalMemory memory = NULL;
    GPU_TRY(CUDA_CALL(buffer, cuImportExternalMemory(&memory, &handle)));
    exported->memory_fd = -1;
    ((cuda_import *)buffer->impl)->memory = memory;

    CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole = {.size = exported->allocation_size};
    CUdeviceptr address = 0;
    GPU_TRY(CUDA_CALL(buffer, cuExternalMemoryGetMappedBuffer(&address, memory, &whole)));
    buffer->address = address;
    return GPU_OK;
}

static gpu_status import_semaphore(gpu_buffer *buffer, gpu_shared_export *exported)
{
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC handle = {
        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
        .handle.fd = exported->semaphore_fd,
    };
    CUexternalSemaphore semaphore = NULL;
    GPU_TRY(CUDA_CALL(buffer, cuImportExternalSemaphore(&semaphore, &handle)));
    exported->semaphore_fd = -1;
    ((cuda_import *)buffer->impl)->semaphore = semaphore;
    return GPU_OK;
}

static gpu_status import(gpu_buffer *buffer, gpu_shared_export *exported)
{
    buffer->impl = calloc(1, sizeof(cuda_import));
    if (!buffer->impl)
        return fail_host_memory();
    gpu_status status = import_memory(buffer, exported);
    if (status == GPU_OK && exported->semaphore_fd >= 0)
        status = import_semaphore(buffer, exported);
    /* The driver refuses the descriptor, and the device is none the worse. */
    return status == GPU_ERR_DEVICE ? GPU_ERR_UNSUPPORTED : status;
}

void cuda_free_import(gpu_buffer *buffer)
{
    cuda_import *impl = buffer->impl;
    if (impl->semaphore)
        CUDA_RELEASE(buffer, cuDestroyExternalSemaphore(impl->semaphore));
    /* Destroying the memory leaves its mapping. */
    if (buffer->address)
        CUDA_RELEASE(buffer, cuMemFree(buffer->address));
    if (impl->memory)
        CUDA_RELEASE(buffer, cuDestroyExternalMemory(impl->memory));
    free(impl);
}

static gpu_status await_value(gpu_stream *stream, gpu_buffer *buffer, uint64_t value)
{
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS params = {.params.fence.value = value};
    return CUDA_CALL(stream,
                     cuWaitExternalSemaphoresAsync(&((cuda_import *)buffer->impl)->semaphore,
                                                   &params, 1, cuda_stream_handle(stream)));
}

static gpu_status signal_value(gpu_stream *stream, gpu_buffer *buffer, uint64_t value)
{
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS params = {.params.fence.value = value};
    return CUDA_CALL(stream,
                     cuSignalExternalSemaphoresAsync(&((cuda_import *)buffer->impl)->semaphore,
                                                     &params, 1, cuda_stream_handle(stream)));
}

const share_ops cuda_share_ops = {.import = import, .wait = await_value, .signal = signal_value};
