/* What a program that calls cuFFT has around it: NVIDIA's libraries, a stream, two buffers, and the
 * steps that go between transforms. */
#ifndef TANDEM_BENCH_CUDA_SIDE_H
#define TANDEM_BENCH_CUDA_SIDE_H

#include "contender.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#include <nvrtc.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain)                             \
    X(cuDevicePrimaryCtxRelease) X(cuCtxSetCurrent) X(cuMemAlloc) X(cuMemFree) X(cuMemcpyAsync)    \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuModuleLoadData)                \
    X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)
#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftPlanMany) X(cufftDestroy) X(cufftSetStream) X(cufftGetSize) X(cufftExecC2C)             \
    X(cufftExecZ2Z) X(cufftExecR2C) X(cufftExecD2Z) X(cufftExecC2R) X(cufftExecZ2D)
#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasCreate) X(cublasDestroy) X(cublasSetStream) X(cublasSscal) X(cublasDscal)              \
    X(cublasCsscal) X(cublasZdscal)
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)             \
    X(nvrtcDestroyProgram)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the name is a declarator. */
#define DECLARE(name) __typeof__(name) *name;
typedef struct nvidia_functions {
    DRIVER_FUNCTIONS(DECLARE)
    CUFFT_FUNCTIONS(DECLARE)
    CUBLAS_FUNCTIONS(DECLARE)
    NVRTC_FUNCTIONS(DECLARE)
} nvidia_functions;

/* The driver's and cuFFT's are set by cuda_side_open(), the others when first needed. */
extern nvidia_functions nvidia;

void check_nvidia(int result, const char *call);
#define CALL(call) check_nvidia((int)nvidia.call, #call)

typedef struct cuda_side {
    CUdevice device;
    CUstream stream;
    CUdeviceptr source, work;
    size_t buffer_bytes;
    cublasHandle_t blas;
    bool scales_as_reals[2]; /* In single precision and in double. */
    CUmodule module;
    CUfunction multiply;
} cuda_side;

static inline void *device_pointer(CUdeviceptr address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the host never follows it. */
    return (void *)(uintptr_t)address;
}

/* The first members of contender_ops. */
void *cuda_side_open(gpu_device *device, size_t buffer_bytes);
void cuda_side_close(void *opened);
void cuda_side_write(void *opened, size_t offset, const void *data, size_t size);
void cuda_side_read(void *opened, size_t offset, void *data, size_t size);
void cuda_side_refill(void *opened, size_t size, int count);

/* Starts cuBLAS, which spoils work, and queues its division of work by N. */
void cuda_side_start_scaling(cuda_side *self);
void cuda_side_scale(const cuda_side *self, const test_signal *signal);

/* Returns the filter's spectrum in new memory, and queues the product of work with it over N. */
CUdeviceptr cuda_side_start_multiplying(cuda_side *self, const filter *chirp);
void cuda_side_multiply(const cuda_side *self, const workload *work, CUdeviceptr spectrum);

#endif
