/* The cufft engine, and the cuBLAS scaling that goes with it.
 *
 * A cuFFT plan has one stream and one work area, and reads both while it queues its kernels.
 * Setting them and queueing under a lock thus lets one plan run on many streams at once. */
#include "cuda/state.h"

#include "fft/factors.h"
#include "fft/library.h"

#include <stdlib.h>

typedef struct cufft_plan {
    dense_plan base;
    dense_problem problem;
    os_mutex lock;
    int handle_count;
    cufftHandle handles[2];
    int handle_for[2]; /* By direction. A complex plan's one handle serves both. */
} cufft_plan;

static gpu_status cufft_status(cufftResult result, const char *call)
{
    switch (result) {
    case CUFFT_SUCCESS:
        return GPU_OK;
    case CUFFT_ALLOC_FAILED:
        return gpu_fail(GPU_ERR_NO_MEMORY, "cufft: out of memory (%s)", call);
    case CUFFT_INVALID_SIZE:
    case CUFFT_NOT_SUPPORTED:
        return gpu_fail(GPU_ERR_UNSUPPORTED, "cufft: it declines this size (%s)", call);
    default:
        set_error("cufft: %s gave cufftResult %d", call, result);
        return result == CUFFT_INTERNAL_ERROR ? cuda_vague_failure() : GPU_ERR_DEVICE;
    }
}

#define CUFFT_TRY(name, ...) GPU_TRY(cufft_status(cuda.name(__VA_ARGS__), #name))

static gpu_status blas_status(cublasStatus_t result)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return GPU_OK;
    if (result == CUBLAS_STATUS_ALLOC_FAILED)
        return gpu_fail(GPU_ERR_NO_MEMORY, "cuBLAS: out of memory");
    set_error("cuBLAS: %s", cuda.cublasGetStatusString(result));
    return result == CUBLAS_STATUS_NOT_INITIALIZED ? cuda_vague_failure() : GPU_ERR_DEVICE;
}

static gpu_status queue_transform(gpu_stream *stream, const cufft_plan *plan,
                                  fft_direction direction, const dense_places *places)
{
    cufftHandle handle = plan->handles[plan->handle_for[direction_index(direction)]];
    CUFFT_TRY(cufftSetStream, handle, cuda_stream_handle(stream));
    if (plan->base.workspace_bytes[direction_index(direction)])
        CUFFT_TRY(cufftSetWorkArea, handle, cuda_pointer(places->workspace));
    void *in = cuda_pointer(places->input), *out = cuda_pointer(places->output);
    bool f64 = plan->problem.f64, forward = direction == FFT_FORWARD;
    int sign = forward ? CUFFT_FORWARD : CUFFT_INVERSE;
    cufftResult result;
    if (!plan->problem.real)
        result = f64 ? cuda.cufftExecZ2Z(handle, in, out, sign)
                     : cuda.cufftExecC2C(handle, in, out, sign);
    else if (forward)
        result = f64 ? cuda.cufftExecD2Z(handle, in, out) : cuda.cufftExecR2C(handle, in, out);
    else
        result = f64 ? cuda.cufftExecZ2D(handle, in, out) : cuda.cufftExecC2R(handle, in, out);
    return cufft_status(result, "executing");
}

static gpu_status execute(gpu_stream *stream, dense_plan *base, fft_direction direction,
                          const dense_places *places)
{
    cufft_plan *plan = (cufft_plan *)base;
    GPU_TRY(stream_use(stream, &base->object));
    GPU_TRY(stream_use_buffer(stream, places->input.buffer));
    GPU_TRY(stream_use_buffer(stream, places->output.buffer));
    if (places->workspace.buffer)
        GPU_TRY(stream_use_buffer(stream, places->workspace.buffer));
    os_lock(&plan->lock);
    gpu_status status =
        IN_CONTEXT(cuda_device_of(stream), queue_transform(stream, plan, direction, places));
    os_unlock(&plan->lock);
    /* It may have queued some of its kernels, which must be waited for either way. */
    gpu_status counted =
        stream_count(stream, 2 * (uint64_t)plan->problem.batch * dense_bytes(&plan->problem, true));
    return status == GPU_OK ? counted : status;
}

static gpu_status queue_scale(gpu_stream *stream, bool f64, void *values, int64_t count,
                              double factor)
{
    cuda_device *device = cuda_device_of(stream);
    if (!device->blas)
        GPU_TRY(blas_status(cuda.cublasCreate(&device->blas)));
    GPU_TRY(blas_status(cuda.cublasSetStream(device->blas, cuda_stream_handle(stream))));
    float rounded = (float)factor;
    return blas_status(f64 ? cuda.cublasDscal_64(device->blas, count, &factor, values, 1)
                           : cuda.cublasSscal_64(device->blas, count, &rounded, values, 1));
}

static gpu_status scale(gpu_stream *stream, dense_plan *base, gpu_location values, uint64_t count,
                        double factor)
{
    cuda_device *device = cuda_device_of(stream);
    bool f64 = ((const cufft_plan *)base)->problem.f64;
    GPU_TRY(stream_use_buffer(stream, values.buffer));
    os_lock(&device->blas_lock);
    gpu_status status =
        IN_CONTEXT(device, queue_scale(stream, f64, cuda_pointer(values), (int64_t)count, factor));
    os_unlock(&device->blas_lock);
    GPU_TRY(status);
    return stream_count(stream, 2 * count * (f64 ? sizeof(double) : sizeof(float)));
}

static void destroy_plan(gpu_object *object)
{
    cufft_plan *plan = (cufft_plan *)object;
    for (int i = 0; i < plan->handle_count; i++)
        CUDA_RELEASE(plan, cufftDestroy(plan->handles[i]));
    os_mutex_destroy(&plan->lock);
}

static gpu_status add_handle(cufft_plan *plan, fft_direction direction)
{
    static const cufftType types[2][3] = {{CUFFT_C2C, CUFFT_R2C, CUFFT_C2R},
                                          {CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D}};
    const dense_problem *problem = &plan->problem;
    int index = direction_index(direction);
    if (!problem->real && plan->handle_count) {
        plan->base.workspace_bytes[index] = plan->base.workspace_bytes[0];
        return GPU_OK;
    }
    cufftHandle *handle = &plan->handles[plan->handle_count];
    CUFFT_TRY(cufftCreate, handle);
    plan->handle_for[index] = plan->handle_count++;
    CUFFT_TRY(cufftSetAutoAllocation, *handle, 0);
    long long lengths[DENSE_MAX_RANK];
    for (int axis = 0; axis < problem->rank; axis++)
        lengths[axis] = problem->lengths[axis];
    CUFFT_TRY(cufftMakePlanMany64, *handle, problem->rank, lengths, NULL, 1, 0, NULL, 1, 0,
              types[problem->f64][problem->real ? direction : 0], problem->batch,
              &plan->base.workspace_bytes[index]);
    return GPU_OK;
}

static gpu_status count_kernels_and_copies(CUgraph graph, int *passes)
{
    size_t count = 0;
    cuda.cuGraphGetNodes(graph, NULL, &count);
    CUgraphNode *nodes = calloc(count + 1, sizeof(CUgraphNode));
    if (!nodes)
        return fail_host_memory();
    if (cuda.cuGraphGetNodes(graph, nodes, &count) != CUDA_SUCCESS)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        cuda.cuGraphNodeGetType(nodes[i], &type);
        *passes += type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY;
    }
    free(nodes);
    return GPU_OK;
}

/* cuFFT does not report its passes, so a transform is captured and never run. That also loads its
 * kernels, which leaves the first execution nothing to allocate. `token` only lends addresses,
 * which must differ, since cuFFT tells by them what is in place. */
static gpu_status count_passes(gpu_stream *stream, cufft_plan *plan, fft_direction direction,
                               gpu_buffer *token)
{
    CUstream handle = cuda_stream_handle(stream);
    dense_places places = {{token, plan->problem.in_place ? 0 : KIB}, {token, 0}, {token, 2 * KIB}};
    GPU_TRY(CUDA_CALL(stream, cuStreamBeginCapture(handle, CU_STREAM_CAPTURE_MODE_RELAXED)));
    gpu_status status = queue_transform(stream, plan, direction, &places);
    CUgraph graph = NULL;
    CUresult ended = cuda.cuStreamEndCapture(handle, &graph);
    if (graph && status == GPU_OK)
        status = count_kernels_and_copies(graph, &plan->base.passes[direction_index(direction)]);
    if (graph)
        cuda.cuGraphDestroy(graph);
    return status == GPU_OK ? cuda_status(ended, "cuStreamEndCapture") : status;
}

static gpu_status prepare(gpu_stream *stream, cufft_plan *plan, gpu_buffer *token)
{
    /* Nor does it report its tables, so they are measured by the memory that goes. */
    uint64_t before, after;
    GPU_TRY(cuda_device_free_bytes(stream->object.device, &before));
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (plan->problem.directions & direction) {
            GPU_TRY(add_handle(plan, direction));
            GPU_TRY(count_passes(stream, plan, direction, token));
        }
    }
    GPU_TRY(cuda_device_free_bytes(stream->object.device, &after));
    plan->base.table_bytes = before - MIN(before, after);
    if (!plan->problem.will_scale)
        return GPU_OK;
    /* Starting cuBLAS is slow, and cannot be done while a graph is recorded. */
    GPU_TRY(scale(stream, &plan->base, (gpu_location){token, 0}, token->size / sizeof(double), 2));
    return stream_finish(stream);
}

static gpu_status prepare_locked(cufft_plan *plan, gpu_buffer *token)
{
    gpu_stream *stream = plan->base.object.device->setup_stream;
    RETURN_LOCKED(stream, IN_CONTEXT(cuda_device_of(stream), prepare(stream, plan, token)));
}

static gpu_status make_plan(gpu_device *device, const dense_problem *problem, dense_plan **out)
{
    GPU_TRY(cuda_load(LIBRARY_CUFFT));
    if (problem->will_scale)
        GPU_TRY(cuda_load(LIBRARY_CUBLAS));
    cufft_plan *plan = object_create(device, sizeof *plan, destroy_plan);
    if (!plan)
        return fail_host_memory();
    *out = &plan->base;
    plan->problem = *problem;
    os_mutex_init(&plan->lock);

    gpu_buffer *token;
    GPU_TRY(gpu_buffer_alloc(device, 4 * KIB, &token));
    gpu_status status = prepare_locked(plan, token);
    gpu_buffer_destroy(token);
    return status;
}

/* cuFFT has single kernels for rows that are a little too large for a native tile, and its
 * butterflies of 7 to 17 are quicker where a length is made of nothing else. Real transforms are
 * never left to it, as it packs some in pairs, where each can spoil the other. */
static bool outruns_native(const gpu_device *device, const dense_problem *problem)
{
    int64_t prime = largest_factor(problem->lengths[0]), rest = problem->lengths[0];
    uint64_t size = dense_bytes(problem, false);
    if (problem->rank > 1 || problem->real || device->info.max_large_shared_bytes < 128 * KIB)
        return false;
    if (size > 128 * KIB && size <= 256 * KIB)
        return prime <= 5;
    while (rest % prime == 0)
        rest /= prime;
    return rest == 1 && prime >= 7 && prime <= 17 && size > 16 * KIB && size <= 64 * KIB;
}

const fft_library cufft_library = {
    .name = "cufft",
    .outruns_native = outruns_native,
    .plan = make_plan,
    .execute = execute,
    .scale = scale,
};
