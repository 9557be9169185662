/* What lies behind a failure. A kernel's fault ends its context, and the driver says so at
 * whichever call comes next. */
#include "cuda/state.h"

/* More than cuFFT or cuBLAS needs to start. */
#define AMPLE_BYTES (256 * MIB)

static bool ends_context(CUresult result)
{
    static const CUresult fatal[] = {
        CUDA_ERROR_ILLEGAL_ADDRESS,      CUDA_ERROR_LAUNCH_FAILED,
        CUDA_ERROR_LAUNCH_TIMEOUT,       CUDA_ERROR_ASSERT,
        CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
        CUDA_ERROR_MISALIGNED_ADDRESS,   CUDA_ERROR_INVALID_ADDRESS_SPACE,
        CUDA_ERROR_INVALID_PC,           CUDA_ERROR_ECC_UNCORRECTABLE,
        CUDA_ERROR_NVLINK_UNCORRECTABLE, CUDA_ERROR_CONTEXT_IS_DESTROYED,
    };
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (result == fatal[i])
            return true;
    return false;
}

/* cuFFT and cuBLAS hide the driver's result, so the driver is asked afresh. */
gpu_status cuda_note_loss(const cuda_device *device, gpu_status status)
{
    size_t left, total;
    bool may_be_lost = status == GPU_ERR_DEVICE || status == GPU_ERR_NO_MEMORY;
    if (!may_be_lost || !ends_context(cuda.cuMemGetInfo(&left, &total)))
        return status;
    return device_note(device->owner, status);
}

gpu_status cuda_vague_failure(void)
{
    size_t left, total;
    if (cuda.cuMemGetInfo(&left, &total) != CUDA_SUCCESS || left >= AMPLE_BYTES)
        return GPU_ERR_DEVICE;
    return gpu_fail(GPU_ERR_NO_MEMORY, "%s, with only %zu bytes of device memory free",
                    gpu_last_error(), left);
}
