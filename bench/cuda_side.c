#include "cuda_side.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MULTIPLY_THREADS 256

nvidia_functions nvidia;

typedef struct function_entry {
    const char *symbol;
    void *slot;
} function_entry;

#define ENTRY(name) {GPU_TEXT(name), &nvidia.name},

void check_nvidia(int result, const char *call)
{
    if (result != 0)
        fail("direct cuFFT: %.*s gave error %d", (int)strcspn(call, "("), call, result);
}

static void *open_beside_cufft(const char *file)
{
    void *function;
    memcpy(&function, &nvidia.cufftDestroy, sizeof function);
    Dl_info found;
    const char *slash = function && dladdr(function, &found) ? strrchr(found.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    char path[4096];
    snprintf(path, sizeof path, "%.*s/%s", (int)(slash - found.dli_fname), found.dli_fname, file);
    return dlopen(path, RTLD_NOW);
}

/* Prefers the library that Tandem has loaded, so that both call the very same one. */
static void load(const char *file, const char *older_file, const function_entry *functions)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    library = library ? library : dlopen(older_file, RTLD_NOW | RTLD_NOLOAD);
    library = library ? library : open_beside_cufft(file);
    library = library ? library : open_beside_cufft(older_file);
    for (; functions->symbol; functions++) {
        void *function = library ? dlsym(library, functions->symbol) : NULL;
        if (!function)
            fail("direct cuFFT: %s was not found in %s", functions->symbol, file);
        memcpy(functions->slot, &function, sizeof function);
    }
}

void *cuda_side_open(gpu_device *device, size_t buffer_bytes)
{
    /* Has Tandem find cuFFT, which its other engine would never load. */
    fft_plan *plan;
    must(fft_plan_create(
        device,
        &(fft_params)FFT_PARAMS(.rank = 1, .shape = {16}, .engine = "cufft", .only = FFT_FORWARD),
        &plan));
    load("libcuda.so.1", "libcuda.so", (function_entry[]){DRIVER_FUNCTIONS(ENTRY){0}});
    load("libcufft.so.12", "libcufft.so.11", (function_entry[]){CUFFT_FUNCTIONS(ENTRY){0}});
    fft_plan_destroy(plan);

    cuda_side *self = must_allocate(sizeof *self);
    self->buffer_bytes = buffer_bytes;
    gpu_device_info info = info_of(device);
    CUcontext context;
    CALL(cuDeviceGet(&self->device, (int)strtol(strchr(info.selector, ':') + 1, NULL, 10)));
    CALL(cuDevicePrimaryCtxRetain(&context, self->device));
    CALL(cuCtxSetCurrent(context));
    CALL(cuStreamCreate(&self->stream, CU_STREAM_NON_BLOCKING));
    CALL(cuMemAlloc(&self->source, buffer_bytes));
    CALL(cuMemAlloc(&self->work, buffer_bytes));
    return self;
}

void cuda_side_close(void *opened)
{
    cuda_side *self = opened;
    if (self->blas)
        CALL(cublasDestroy(self->blas));
    if (self->module)
        CALL(cuModuleUnload(self->module));
    CALL(cuMemFree(self->source));
    CALL(cuMemFree(self->work));
    CALL(cuStreamDestroy(self->stream));
    CALL(cuCtxSetCurrent(NULL));
    CALL(cuDevicePrimaryCtxRelease(self->device));
    free(self);
}

static void copy(const cuda_side *self, CUdeviceptr target, CUdeviceptr source, size_t size,
                 int count)
{
    for (int i = 0; i < count; i++)
        CALL(cuMemcpyAsync(target, source, size, self->stream));
    CALL(cuStreamSynchronize(self->stream));
}

void cuda_side_write(void *opened, size_t offset, const void *data, size_t size)
{
    const cuda_side *self = opened;
    copy(self, self->source + offset, (uintptr_t)data, size, 1);
}

void cuda_side_read(void *opened, size_t offset, void *data, size_t size)
{
    const cuda_side *self = opened;
    copy(self, (uintptr_t)data, self->work + offset, size, 1);
}

void cuda_side_refill(void *opened, size_t size, int count)
{
    const cuda_side *self = opened;
    copy(self, self->work, self->source, size, count);
}

static void scale(const cuda_side *self, size_t size, bool f64, bool as_reals, double factor)
{
    void *values = device_pointer(self->work);
    int reals = (int)(size / (f64 ? sizeof(double) : sizeof(float)));
    float rounded = (float)factor;
    if (as_reals && f64)
        CALL(cublasDscal(self->blas, reals, &factor, values, 1));
    else if (as_reals)
        CALL(cublasSscal(self->blas, reals, &rounded, values, 1));
    else if (f64)
        CALL(cublasZdscal(self->blas, reals / 2, &factor, values, 1));
    else
        CALL(cublasCsscal(self->blas, reals / 2, &rounded, values, 1));
}

static double time_scaling(const cuda_side *self, bool f64, bool as_reals)
{
    double best = INFINITY;
    for (int round = 0; round < 5; round++) {
        double start = seconds_now();
        scale(self, self->buffer_bytes, f64, as_reals, -1);
        CALL(cuStreamSynchronize(self->stream));
        best = fmin(best, seconds_now() - start);
    }
    return best;
}

void cuda_side_start_scaling(cuda_side *self)
{
    if (self->blas)
        return;
    load("libcublas.so.13", "libcublas.so.12", (function_entry[]){CUBLAS_FUNCTIONS(ENTRY){0}});
    CALL(cublasCreate(&self->blas));
    CALL(cublasSetStream(self->blas, self->stream));
    /* Complex data can be scaled as such or as twice as many reals. The peer gets the quicker. */
    cuda_side_refill(self, self->buffer_bytes, 1);
    for (int f64 = 0; f64 < 2; f64++)
        self->scales_as_reals[f64] = time_scaling(self, f64, true) < time_scaling(self, f64, false);
}

void cuda_side_scale(const cuda_side *self, const test_signal *signal)
{
    scale(self, signal_bytes(signal), signal->f64, self->scales_as_reals[signal->f64],
          1 / (double)signal_points(signal));
}

static const char multiply_source[] =
    "extern \"C\" __global__ void multiply(float4 *__restrict__ data,\n"
    "    const float4 *__restrict__ spectrum, unsigned count, unsigned period, float scale)\n"
    "{\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i >= count)\n"
    "        return;\n"
    "    float4 x = data[i], h = spectrum[i % period], y;\n"
    "    y.x = scale * (x.x * h.x - x.y * h.y);\n"
    "    y.y = scale * (x.x * h.y + x.y * h.x);\n"
    "    y.z = scale * (x.z * h.z - x.w * h.w);\n"
    "    y.w = scale * (x.z * h.w + x.w * h.z);\n"
    "    data[i] = y;\n"
    "}\n";

static void compile_multiply(cuda_side *self)
{
    load("libnvrtc.so.13", "libnvrtc.so.12", (function_entry[]){NVRTC_FUNCTIONS(ENTRY){0}});
    int major, minor;
    CALL(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, self->device));
    CALL(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, self->device));
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=sm_%d%d", major, minor);
    nvrtcProgram program;
    size_t size;
    CALL(nvrtcCreateProgram(&program, multiply_source, "multiply.cu", 0, NULL, NULL));
    CALL(nvrtcCompileProgram(program, 1, (const char *[]){target}));
    CALL(nvrtcGetCUBINSize(program, &size));
    char *image = must_allocate(size);
    CALL(nvrtcGetCUBIN(program, image));
    CALL(nvrtcDestroyProgram(&program));
    CALL(cuModuleLoadData(&self->module, image));
    CALL(cuModuleGetFunction(&self->multiply, self->module, "multiply"));
    free(image);
}

CUdeviceptr cuda_side_start_multiplying(cuda_side *self, const filter *chirp)
{
    if (!self->module)
        compile_multiply(self);
    CUdeviceptr spectrum;
    CALL(cuMemAlloc(&spectrum, chirp->spectrum_bytes));
    copy(self, spectrum, (uintptr_t)chirp->spectrum, chirp->spectrum_bytes, 1);
    return spectrum;
}

void cuda_side_multiply(const cuda_side *self, const workload *work, CUdeviceptr spectrum)
{
    CUdeviceptr data = self->work;
    multiply_sizes sizes = multiply_sizes_of(work->filter, &work->signal);
    void *arguments[] = {&data, &spectrum, &sizes.count, &sizes.period, &sizes.scale};
    CALL(cuLaunchKernel(self->multiply, (unsigned)ceil_div(sizes.count, MULTIPLY_THREADS), 1, 1,
                        MULTIPLY_THREADS, 1, 1, 0, self->stream, arguments, NULL));
}
