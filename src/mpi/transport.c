#include "mpi/transport.h"

#include <tandem/cuda.h>

#include <stdlib.h>
#include <string.h>

#if TANDEM_MPI_HAS_CUDA_QUERY
/* Open MPI and MPICH have it, but not in the same header. */
int MPIX_Query_cuda_support(void);
#endif

static bool variable_is(const char *name, const char *value)
{
    const char *set = getenv(name);
    return strcmp(set ? set : "", value) == 0;
}

static bool mpi_is_cuda_aware(void)
{
#if TANDEM_MPI_HAS_CUDA_QUERY
    return MPIX_Query_cuda_support() == 1;
#else
    return false;
#endif
}

gpu_status choose_transport(const gpu_device *device, fft_mpi_transport wish, bool *pinned)
{
    static const char variable[] = "TANDEM_MPI_TRANSPORT";
    bool is_cuda = gpu_cuda_get_context(device, &(struct CUctx_st *){0}) == GPU_OK;
    if ((unsigned)wish > FFT_MPI_DEVICE)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not an fft_mpi_transport", wish);
    if (wish == FFT_MPI_DEVICE && !is_cuda)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "fft: only a CUDA device's memory can be handed to MPI; leave `transport` "
                        "at FFT_MPI_AUTO");
    if (wish != FFT_MPI_AUTO)
        *pinned = wish == FFT_MPI_PINNED;
    else if (variable_is(variable, "pinned") || variable_is(variable, "device"))
        *pinned = !is_cuda || variable_is(variable, "pinned");
    else if (variable_is(variable, ""))
        *pinned = !is_cuda || !mpi_is_cuda_aware();
    else
        return gpu_fail(GPU_ERR_INVALID, "$%s is \"%s\"; it must be pinned or device", variable,
                        getenv(variable));
    return GPU_OK;
}

gpu_status transport_pointer(const gpu_buffer *buffer, char **pointer)
{
    *pointer = gpu_buffer_host(buffer);
    if (*pointer)
        return GPU_OK;
    uint64_t address;
    GPU_TRY(gpu_cuda_get_pointer(buffer, &address));
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's addresses are numbers. */
    *pointer = (char *)(uintptr_t)address;
    return GPU_OK;
}

gpu_status transport_enter(const gpu_device *device)
{
    return gpu_cuda_push_context(device);
}

void transport_leave(const gpu_device *device)
{
    gpu_cuda_pop_context(device);
}
