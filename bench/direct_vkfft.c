/* VkFFT as its users call it: default settings, a device of its own, and a command buffer that is
 * recorded beforehand, then submitted with a fence. */
#include "vulkan_side.h"

#include <pthread.h>

/* VkFFT uploads its tables while it plans, and a queue serves one thread at a time. */
static VkResult submit_in_turn(VkQueue queue, uint32_t count, const VkSubmitInfo *work,
                               VkFence fence)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    VkResult result = vkQueueSubmit(queue, count, work, fence);
    pthread_mutex_unlock(&lock);
    return result;
}
#define vkQueueSubmit submit_in_turn

#include <vkFFT.h>

typedef struct vkfft_plan {
    vulkan_side *side;
    workload work;
    recorder transforms;
    pfUINT data_bytes;
    VkFFTApplication application;
    multiplier *multiply;
} vkfft_plan;

static void *open_vkfft(gpu_device *device, size_t buffer_bytes)
{
    if (!glslang_initialize_process())
        fail("direct VkFFT: glslang could not start");
    return vulkan_side_open(device, buffer_bytes);
}

static void close_vkfft(void *side)
{
    vulkan_side_close(side);
    glslang_finalize_process();
}

static VkFFTConfiguration configure(vkfft_plan *plan)
{
    const test_signal *signal = &plan->work.signal;
    vulkan_side *side = plan->side;
    VkFFTConfiguration settings = {
        .FFTdim = (pfUINT)signal->rank,
        .numberBatches = (pfUINT)signal->batch,
        .doublePrecision = signal->f64,
        .performR2C = signal->real,
        .normalize = plan->work.scaled,
        .makeForwardPlanOnly = plan->work.forward_only,
        .bufferSize = &plan->data_bytes,
        .isInputFormatted = plan->work.out_of_place,
        .inputBufferSize = &plan->data_bytes,
        .isCompilerInitialized = 1,
        .physicalDevice = &side->physical,
        .device = &side->device,
        .queue = &side->queue,
        .commandPool = &plan->transforms.pool,
        .fence = &plan->transforms.fence,
    };
    for (int axis = 0; axis < signal->rank; axis++)
        settings.size[axis] = (pfUINT)signal->lengths[signal->rank - 1 - axis];
    return settings;
}

static size_t workspace_bytes(const vkfft_plan *plan)
{
    const VkFFTConfiguration *settings = &plan->application.configuration;
    return settings->allocateTempBuffer ? settings->tempBufferSize[0] : 0;
}

static void drop(void *made)
{
    vkfft_plan *plan = made;
    if (plan->multiply)
        multiplier_destroy(plan->side, plan->multiply);
    deleteVkFFT(&plan->application);
    recorder_destroy(plan->side, &plan->transforms);
    free(plan);
}

static void *make_plan(void *side, const workload *work, refusal *why)
{
    vkfft_plan *plan = must_allocate(sizeof *plan);
    plan->side = side;
    plan->work = *work;
    plan->transforms = recorder_create(side);
    plan->data_bytes = signal_bytes(&work->signal);
    VkFFTResult result = initializeVkFFT(&plan->application, configure(plan));
    if (result != VKFFT_SUCCESS) {
        /* It has deleted what it had made. */
        snprintf(why->reason, sizeof why->reason, "planning gave %s", getVkFFTErrorString(result));
        recorder_destroy(side, &plan->transforms);
        free(plan);
        return NULL;
    }
    /* It never checks this limit, past which the device might be lost. */
    size_t bound = MAX(workspace_bytes(plan), plan->data_bytes);
    if (bound <= plan->side->largest_binding)
        return plan;
    snprintf(why->reason, sizeof why->reason, "it would bind %zu bytes, past the device's limit",
             bound);
    drop(plan);
    return NULL;
}

static plan_facts describe(void *plan, unsigned directions)
{
    (void)directions;
    return (plan_facts){{.workspace_bytes = workspace_bytes(plan)}};
}

static void prepare(void *made, unsigned directions, int count)
{
    vkfft_plan *plan = made;
    if (plan->work.filter && !plan->multiply)
        plan->multiply = multiplier_create(plan->side, &plan->work);
    /* Given the buffers as it plans, VkFFT binds Bluestein's tables before it has made them. */
    VkFFTLaunchParams launch = {.commandBuffer = &plan->transforms.commands,
                                .buffer = &plan->side->work.handle,
                                .inputBuffer = &plan->side->source.handle};
    recorder_begin(&plan->transforms);
    for (int i = 0; i < count; i++) {
        if (directions & FFT_FORWARD)
            CALL(VkFFTAppend(&plan->application, -1, &launch));
        if (plan->multiply)
            multiplier_record(plan->multiply, plan->transforms.commands);
        if (directions & FFT_INVERSE)
            CALL(VkFFTAppend(&plan->application, 1, &launch));
    }
    CALL(vkEndCommandBuffer(plan->transforms.commands));
}

static void run(void *made, unsigned directions, int count)
{
    (void)directions, (void)count;
    const vkfft_plan *plan = made;
    recorder_run(plan->side, &plan->transforms);
}

const contender_ops direct_vkfft = {"VkFFT",
                                    true,
                                    open_vkfft,
                                    close_vkfft,
                                    vulkan_side_write,
                                    vulkan_side_read,
                                    vulkan_side_refill,
                                    make_plan,
                                    drop,
                                    describe,
                                    prepare,
                                    run};
