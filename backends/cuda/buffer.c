/* Buffers. The address says all, so unless one is shared, `impl` only marks that there is memory to
 * give back. */
#include "cuda/state.h"

static gpu_status pin(gpu_buffer *buffer)
{
    if (!buffer->borrowed)
        return CUDA_CALL(buffer, cuMemHostAlloc(&buffer->host, buffer_allocation_size(buffer),
                                                CU_MEMHOSTALLOC_DEVICEMAP));
    gpu_status status = CUDA_CALL(
        buffer, cuMemHostRegister(buffer->host, buffer->size, CU_MEMHOSTREGISTER_DEVICEMAP));
    /* Such as memory that is read-only, or pinned already. */
    return status == GPU_ERR_DEVICE ? GPU_ERR_UNSUPPORTED : status;
}

gpu_status cuda_buffer_create(gpu_buffer *buffer)
{
    CUdeviceptr address = 0;
    if (buffer->memory == GPU_MEMORY_DEVICE) {
        GPU_TRY(CUDA_CALL(buffer, cuMemAlloc(&address, buffer_allocation_size(buffer))));
        buffer->impl = buffer;
    } else {
        GPU_TRY(pin(buffer));
        buffer->impl = buffer;
        GPU_TRY(CUDA_CALL(buffer, cuMemHostGetDevicePointer(&address, buffer->host, 0)));
    }
    buffer->address = address;
    return GPU_OK;
}

void cuda_buffer_destroy(gpu_buffer *buffer)
{
    if (buffer->shared)
        cuda_free_import(buffer);
    else if (buffer->memory == GPU_MEMORY_DEVICE)
        CUDA_RELEASE(buffer, cuMemFree(buffer->address));
    else if (buffer->borrowed)
        CUDA_RELEASE(buffer, cuMemHostUnregister(buffer->host));
    else
        CUDA_RELEASE(buffer, cuMemFreeHost(buffer->host));
}
