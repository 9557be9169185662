/* Hooks in the backend's one table of NVIDIA's functions. */
#include "../pair.h"
#include "inject.h"

#if TANDEM_CUDA
#include "cuda/libraries.h"

/* A context that has faulted says so at every call. */
#define CREATES (MAY_RUN_OUT | MAY_LOSE | MAKES)
#define ALLOCATES (MAY_RUN_OUT | MAY_LOSE)

/* clang-format off */
#define DRIVER_CALLS(X)                                                                            \
    X(cuDevicePrimaryCtxRetain, MAY_RUN_OUT | MAKES, 2, CUcontext *, CUdevice)                     \
    X(cuDevicePrimaryCtxRelease, DESTROYS, 1, CUdevice)                                            \
    X(cuMemAlloc, CREATES, 2, CUdeviceptr *, size_t)                                               \
    X(cuExternalMemoryGetMappedBuffer, MAKES, 3, CUdeviceptr *, CUexternalMemory,                  \
      const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *)                                                    \
    X(cuMemFree, DESTROYS, 1, CUdeviceptr)                                                         \
    X(cuMemHostAlloc, CREATES, 3, void **, size_t, unsigned)                                       \
    X(cuMemFreeHost, DESTROYS, 1, void *)                                                          \
    X(cuMemHostRegister, CREATES, 3, void *, size_t, unsigned)                                     \
    X(cuMemHostUnregister, DESTROYS, 1, void *)                                                    \
    X(cuStreamCreate, CREATES, 2, CUstream *, unsigned)                                            \
    X(cuStreamDestroy, DESTROYS, 1, CUstream)                                                      \
    X(cuEventCreate, CREATES, 2, CUevent *, unsigned)                                              \
    X(cuEventDestroy, DESTROYS, 1, CUevent)                                                        \
    X(cuModuleLoadDataEx, CREATES, 5, CUmodule *, const void *, unsigned, CUjit_option *, void **) \
    X(cuModuleUnload, DESTROYS, 1, CUmodule)                                                       \
    X(cuGraphInstantiateWithFlags, CREATES, 3, CUgraphExec *, CUgraph, unsigned long long)         \
    X(cuGraphExecDestroy, DESTROYS, 1, CUgraphExec)                                                \
    X(cuModuleGetFunction, ALLOCATES, 3, CUfunction *, CUmodule, const char *)                     \
    X(cuStreamBeginCapture, ALLOCATES, 2, CUstream, CUstreamCaptureMode)                           \
    X(cuGraphLaunch, ALLOCATES, 2, CUgraphExec, CUstream)                                          \
    X(cuLaunchKernel, ALLOCATES, 11, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, CUstream, void **, void **)                                              \
    X(cuMemcpyAsync, MAY_LOSE, 4, CUdeviceptr, CUdeviceptr, size_t, CUstream)                      \
    X(cuMemsetD32Async, MAY_LOSE, 4, CUdeviceptr, unsigned, size_t, CUstream)                      \
    X(cuMemGetInfo, MAY_LOSE, 2, size_t *, size_t *)                                               \
    X(cuStreamIsCapturing, MAY_LOSE, 2, CUstream, CUstreamCaptureStatus *)                         \
    X(cuStreamWaitEvent, MAY_LOSE, 3, CUstream, CUevent, unsigned)                                 \
    X(cuEventRecord, MAY_LOSE, 2, CUevent, CUstream)                                               \
    X(cuEventQuery, MAY_LOSE, 1, CUevent)                                                          \
    X(cuEventSynchronize, MAY_LOSE, 1, CUevent)                                                    \
    X(cuEventElapsedTime, MAY_LOSE, 3, float *, CUevent, CUevent)

#define CUFFT_CALLS(X)                                                                             \
    X(cufftCreate, MAY_RUN_OUT | MAKES, 1, cufftHandle *)                                          \
    X(cufftDestroy, DESTROYS, 1, cufftHandle)                                                      \
    X(cufftMakePlanMany64, MAY_RUN_OUT, 12, cufftHandle, int, long long *, long long *, long long, \
      long long, long long *, long long, long long, cufftType, long long, size_t *)

#define CUBLAS_CALLS(X)                                                                            \
    X(cublasCreate, MAY_RUN_OUT | MAKES, 1, cublasHandle_t *)                                      \
    X(cublasDestroy, DESTROYS, 1, cublasHandle_t)                                                  \
    X(cublasLtCreate, MAY_RUN_OUT | MAKES, 1, cublasLtHandle_t *)                                  \
    X(cublasLtDestroy, DESTROYS, 1, cublasLtHandle_t)                                              \
    X(cublasLtMatmulDescCreate, MAY_RUN_OUT | MAKES, 3, cublasLtMatmulDesc_t *,                    \
      cublasComputeType_t, cudaDataType_t)                                                         \
    X(cublasLtMatmulDescDestroy, DESTROYS, 1, cublasLtMatmulDesc_t)                                \
    X(cublasLtMatrixLayoutCreate, MAY_RUN_OUT | MAKES, 5, cublasLtMatrixLayout_t *, cudaDataType,  \
      uint64_t, uint64_t, int64_t)                                                                 \
    X(cublasLtMatrixLayoutDestroy, DESTROYS, 1, cublasLtMatrixLayout_t)                            \
    X(cublasLtMatmulPreferenceCreate, MAY_RUN_OUT | MAKES, 1, cublasLtMatmulPreference_t *)        \
    X(cublasLtMatmulPreferenceDestroy, DESTROYS, 1, cublasLtMatmulPreference_t)
/* clang-format on */

static cuda_functions real;

/* NOLINTBEGIN(bugprone-macro-parentheses): these are types and names. */
#define DEFINE_HOOK(type, refusal, name, role, count, ...)                                         \
    static type hook_##name(PARAMETERS_##count(__VA_ARGS__))                                       \
    {                                                                                              \
        fault_kind fault = fault_at(#name, role);                                                  \
        type result = fault ? (refusal) : real.name(ARGUMENTS_##count);                            \
        enter_in_books(result == 0 ? role : 0);                                                    \
        return result;                                                                             \
    }
#define DEFINE_DRIVER(...)                                                                         \
    DEFINE_HOOK(CUresult,                                                                          \
                fault == DEVICE_IS_LOST ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_OUT_OF_MEMORY,   \
                __VA_ARGS__)
#define DEFINE_CUFFT(...) DEFINE_HOOK(cufftResult, CUFFT_ALLOC_FAILED, __VA_ARGS__)
#define DEFINE_CUBLAS(...) DEFINE_HOOK(cublasStatus_t, CUBLAS_STATUS_ALLOC_FAILED, __VA_ARGS__)
/* Through a second macro, so that the name has its version as it has above. */
#define INSTALL(name, ...) INSTALL_VERSIONED(name)
#define INSTALL_VERSIONED(name) cuda.name = hook_##name;
/* NOLINTEND(bugprone-macro-parentheses) */

DRIVER_CALLS(DEFINE_DRIVER)
CUFFT_CALLS(DEFINE_CUFFT)
CUBLAS_CALLS(DEFINE_CUBLAS)

/* The work of a context that is only said to be lost runs on, and must end before its memory does.
 */
static CUresult finish_stream(CUstream handle)
{
    CUresult result = real.cuStreamSynchronize(handle);
    return fault_at("cuStreamSynchronize", MAY_LOSE) ? CUDA_ERROR_ILLEGAL_ADDRESS : result;
}

void hook_cuda(void)
{
    if (real.cuInit || cuda_load(LIBRARY_DRIVER) != GPU_OK)
        return;
    /* Loading a library later would overwrite its hooks. */
    bool computes = backend_is("cuda") && !fake_driver();
    bool has_cufft = computes && cuda_load(LIBRARY_CUFFT) == GPU_OK;
    bool has_cublas =
        computes && cuda_load(LIBRARY_CUBLAS) == GPU_OK && cuda_load(LIBRARY_CUBLASLT) == GPU_OK;
    real = cuda;
    DRIVER_CALLS(INSTALL)
    cuda.cuStreamSynchronize = finish_stream;
    if (has_cufft) {
        CUFFT_CALLS(INSTALL)
    }
    if (has_cublas) {
        CUBLAS_CALLS(INSTALL)
    }
}
#else
void hook_cuda(void)
{
}
#endif
