/* cuFFT as its users call it: a plan with its own work area, on a stream of its own. */
#include "contender.h"

#include <cuda.h>
#include <cufft.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxSetCurrent)     \
    X(cuMemAlloc) X(cuMemFree) X(cuMemcpyAsync) X(cuStreamCreate) X(cuStreamDestroy)               \
    X(cuStreamSynchronize)
#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftPlanMany) X(cufftDestroy) X(cufftSetStream) X(cufftExecC2C) X(cufftExecZ2Z)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the name is a declarator. */
#define DECLARE(name) __typeof__(name) *name;
static struct {
    DRIVER_FUNCTIONS(DECLARE) CUFFT_FUNCTIONS(DECLARE)
} api;

typedef struct state {
    CUdevice device;
    CUstream stream;
    CUdeviceptr source, work;
    bool planned, f64, in_place;
    cufftHandle plan;
} state;

static void check(int result, const char *call)
{
    if (result != 0)
        fail("direct cuFFT: %.*s gave error %d", (int)strcspn(call, "("), call, result);
}
#define CALL(call) check((int)api.call, #call)

/* Takes the library that Tandem has loaded, so that both call the very same one. */
static void find_function(const char *file, const char *other_file, const char *name, void *slot)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    library = library ? library : dlopen(other_file, RTLD_NOW | RTLD_NOLOAD);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        fail("direct cuFFT: %s was not found in %s", name, file);
    memcpy(slot, &function, sizeof function);
}
#define FIND_IN_DRIVER(name) find_function("libcuda.so.1", "libcuda.so", GPU_TEXT(name), &api.name);
#define FIND_IN_CUFFT(name) find_function("libcufft.so.12", "libcufft.so.11", #name, &api.name);

static void *open_cufft(gpu_device *device, size_t buffer_bytes)
{
    DRIVER_FUNCTIONS(FIND_IN_DRIVER)
    state *self = must_allocate(sizeof *self);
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

static void close_cufft(void *opened)
{
    state *self = opened;
    if (self->planned)
        CALL(cufftDestroy(self->plan));
    CALL(cuMemFree(self->source));
    CALL(cuMemFree(self->work));
    CALL(cuStreamDestroy(self->stream));
    CALL(cuCtxSetCurrent(NULL));
    CALL(cuDevicePrimaryCtxRelease(self->device));
    free(self);
}

static void copy(const state *self, CUdeviceptr target, CUdeviceptr source, size_t size, int count)
{
    for (int i = 0; i < count; i++)
        CALL(cuMemcpyAsync(target, source, size, self->stream));
    CALL(cuStreamSynchronize(self->stream));
}

static void write_source(void *self, size_t offset, const void *data, size_t size)
{
    copy(self, ((state *)self)->source + offset, (uintptr_t)data, size, 1);
}

static void read_work(void *self, size_t offset, void *data, size_t size)
{
    copy(self, (uintptr_t)data, ((state *)self)->work + offset, size, 1);
}

static void refill(void *self, size_t size, int count)
{
    copy(self, ((state *)self)->work, ((state *)self)->source, size, count);
}

static void plan(void *opened, const test_signal *signal, bool in_place)
{
    CUFFT_FUNCTIONS(FIND_IN_CUFFT)
    state *self = opened;
    if (self->planned)
        CALL(cufftDestroy(self->plan));
    int lengths[3];
    for (int axis = 0; axis < signal->rank; axis++)
        lengths[axis] = (int)signal->lengths[axis];
    CALL(cufftPlanMany(&self->plan, signal->rank, lengths, NULL, 1, 0, NULL, 1, 0,
                       signal->f64 ? CUFFT_Z2Z : CUFFT_C2C, (int)signal->batch));
    CALL(cufftSetStream(self->plan, self->stream));
    self->planned = true;
    self->f64 = signal->f64;
    self->in_place = in_place;
}

static void run(void *opened, int count)
{
    const state *self = opened;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): device addresses. */
    void *out = (void *)self->work, *in = self->in_place ? out : (void *)self->source;
    for (int i = 0; i < count; i++) {
        if (self->f64)
            CALL(cufftExecZ2Z(self->plan, in, out, CUFFT_FORWARD));
        else
            CALL(cufftExecC2C(self->plan, in, out, CUFFT_FORWARD));
    }
    CALL(cuStreamSynchronize(self->stream));
}

const contender_ops direct_cufft = {"cuFFT", open_cufft, close_cufft, write_source, read_work,
                                    refill,  plan,       NULL,        run};
