/* NVIDIA's libraries, each opened when it is first needed. */
#ifndef TANDEM_CUDA_LIBRARIES_H
#define TANDEM_CUDA_LIBRARIES_H

#include "core/error.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#include <nvrtc.h>

/* The headers' macros turn these names into the versioned symbols, here and wherever they are used.
 */
/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGetCount)      \
    X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetUuid) X(cuDeviceGetAttribute)                   \
    X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                   \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree)              \
    X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemHostRegister) X(cuMemHostUnregister)                 \
    X(cuMemHostGetDevicePointer) X(cuMemcpyAsync) X(cuMemsetD32Async) X(cuStreamCreate)            \
    X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamBeginCapture)         \
    X(cuStreamEndCapture) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery)      \
    X(cuEventSynchronize) X(cuEventElapsedTime) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch)    \
    X(cuGraphGetNodes) X(cuGraphNodeGetType) X(cuGraphDestroy) X(cuGraphExecDestroy)               \
    X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute)           \
    X(cuLaunchKernel) X(cuCtxGetDevice) X(cuStreamGetCtx) X(cuStreamIsCapturing)                   \
    X(cuPointerGetAttributes) X(cuImportExternalMemory) X(cuExternalMemoryGetMappedBuffer)         \
    X(cuDestroyExternalMemory) X(cuImportExternalSemaphore) X(cuDestroyExternalSemaphore)          \
    X(cuWaitExternalSemaphoresAsync) X(cuSignalExternalSemaphoresAsync) X(cuFuncSetAttribute)    \
    X(cuCtxSynchronize) X(cuCtxGetCurrent)

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)  \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize)  \
    X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)

#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftCreate) X(cufftDestroy) X(cufftSetAutoAllocation) X(cufftMakePlanMany64)                \
    X(cufftSetStream) X(cufftSetWorkArea) X(cufftExecC2C) X(cufftExecR2C) X(cufftExecC2R)          \
    X(cufftExecZ2Z) X(cufftExecD2Z) X(cufftExecZ2D)

#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasCreate) X(cublasDestroy) X(cublasSetStream) X(cublasGetStatusString)                   \
    X(cublasSscal_64) X(cublasDscal_64)

#define CUBLASLT_FUNCTIONS(X)                                                                      \
    X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtGetStatusString) X(cublasLtMatmul)              \
    X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescDestroy)     \
    X(cublasLtMatmulDescSetAttribute) X(cublasLtMatrixLayoutCreate)                                \
    X(cublasLtMatrixLayoutDestroy) X(cublasLtMatrixLayoutSetAttribute)                             \
    X(cublasLtMatmulPreferenceCreate) X(cublasLtMatmulPreferenceDestroy)                           \
    X(cublasLtMatmulPreferenceSetAttribute)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the name is a declarator. */
#define DECLARE_FUNCTION(name) __typeof__(name) *name;

/* A library's members are set once cuda_load() has succeeded for it. */
typedef struct cuda_functions {
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
    CUresult (*cuCtxRecordEvent)(CUcontext context, CUevent event); /* NULL before CUDA 12.5. */
    NVRTC_FUNCTIONS(DECLARE_FUNCTION)
    CUFFT_FUNCTIONS(DECLARE_FUNCTION)
    CUBLAS_FUNCTIONS(DECLARE_FUNCTION)
    CUBLASLT_FUNCTIONS(DECLARE_FUNCTION)
} cuda_functions;

extern cuda_functions cuda;

typedef enum cuda_library {
    LIBRARY_DRIVER,
    LIBRARY_NVRTC,
    LIBRARY_CUFFT,
    LIBRARY_CUBLAS,
    LIBRARY_CUBLASLT,
    LIBRARY_COUNT
} cuda_library;

/* GPU_ERR_UNAVAILABLE, with the places tried, if the library is not installed. */
gpu_status cuda_load(cuda_library library);

#endif
