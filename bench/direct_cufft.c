/* cuFFT as its users call it: plans with their own work areas, on a stream of its own. */
#include "cuda_side.h"

#include <stdlib.h>

typedef struct cufft_plan {
    cuda_side *side;
    workload work;
    /* Forward first and inverse last. A complex plan's one handle serves both. */
    cufftHandle handles[2];
    int handle_count;
    CUdeviceptr spectrum;
} cufft_plan;

static cufftHandle handle_for(const cufft_plan *plan, unsigned direction)
{
    return plan->handles[direction == FFT_FORWARD ? 0 : plan->handle_count - 1];
}

static void drop(void *made)
{
    cufft_plan *plan = made;
    for (int i = 0; i < plan->handle_count; i++)
        CALL(cufftDestroy(plan->handles[i]));
    if (plan->spectrum)
        CALL(cuMemFree(plan->spectrum));
    free(plan);
}

static void *make_plan(void *side, const workload *work, refusal *why)
{
    static const cufftType types[2][3] = {{CUFFT_C2C, CUFFT_R2C, CUFFT_C2R},
                                          {CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D}};
    const test_signal *signal = &work->signal;
    cufft_plan *plan = must_allocate(sizeof *plan);
    *plan = (cufft_plan){side, *work};
    int lengths[3];
    for (int axis = 0; axis < signal->rank; axis++)
        lengths[axis] = (int)signal->lengths[axis];
    for (int i = 0; i < (signal->real && !work->forward_only ? 2 : 1); i++) {
        /* In this basic layout, real rows are padded when the transform runs in place. */
        cufftResult result =
            nvidia.cufftPlanMany(&plan->handles[i], signal->rank, lengths, NULL, 1, 0, NULL, 1, 0,
                                 types[signal->f64][signal->real + i], (int)signal->batch);
        if (result != CUFFT_SUCCESS) {
            snprintf(why->reason, sizeof why->reason, "cufftPlanMany gave error %d", result);
            drop(plan);
            return NULL;
        }
        plan->handle_count++;
        CALL(cufftSetStream(plan->handles[i], plan->side->stream));
    }
    if (work->scaled && !work->forward_only)
        cuda_side_start_scaling(side);
    if (work->filter)
        plan->spectrum = cuda_side_start_multiplying(side, work->filter);
    return plan;
}

static plan_facts describe(void *plan, unsigned directions)
{
    plan_facts facts = {0};
    CALL(cufftGetSize(handle_for(plan, directions), &facts.cost.workspace_bytes));
    return facts;
}

static void prepare(void *plan, unsigned directions, int count)
{
    (void)plan, (void)directions, (void)count;
}

static void transform(const cufft_plan *plan, fft_direction direction)
{
    const test_signal *signal = &plan->work.signal;
    cufftHandle handle = handle_for(plan, direction);
    void *out = device_pointer(plan->side->work);
    void *in = plan->work.out_of_place ? device_pointer(plan->side->source) : out;
    int sign = direction == FFT_FORWARD ? CUFFT_FORWARD : CUFFT_INVERSE;
    cufftResult result;
    if (!signal->real)
        result = signal->f64 ? nvidia.cufftExecZ2Z(handle, in, out, sign)
                             : nvidia.cufftExecC2C(handle, in, out, sign);
    else if (direction == FFT_FORWARD)
        result = signal->f64 ? nvidia.cufftExecD2Z(handle, in, out)
                             : nvidia.cufftExecR2C(handle, in, out);
    else
        result = signal->f64 ? nvidia.cufftExecZ2D(handle, in, out)
                             : nvidia.cufftExecC2R(handle, in, out);
    check_nvidia((int)result, "cufftExec");
}

static void run(void *made, unsigned directions, int count)
{
    const cufft_plan *plan = made;
    for (int i = 0; i < count; i++) {
        if (directions & FFT_FORWARD)
            transform(plan, FFT_FORWARD);
        if (plan->work.filter)
            cuda_side_multiply(plan->side, &plan->work, plan->spectrum);
        if (directions & FFT_INVERSE)
            transform(plan, FFT_INVERSE);
        if (directions & FFT_INVERSE && plan->work.scaled)
            cuda_side_scale(plan->side, &plan->work.signal);
    }
    CALL(cuStreamSynchronize(plan->side->stream));
}

/* Its plans are quick to make and hold much memory, so each is made in its turn. */
const contender_ops direct_cufft = {
    "cuFFT",          false,     cuda_side_open, cuda_side_close, cuda_side_write, cuda_side_read,
    cuda_side_refill, make_plan, drop,           describe,        prepare,         run};
