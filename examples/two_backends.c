/* Transforms with VkFFT on Vulkan, and back with cuFFT on CUDA, in the same bytes of one card. */
#include "check.h"

#include <math.h>

#define LENGTH 1024

static fft_plan *plan_on(gpu_device *device, const char *engine)
{
    fft_plan *plan;
    fft_params params = FFT_PARAMS(.rank = 1, .shape = {LENGTH}, .signal = {.dtype = GPU_F32},
                                   .in_place = true, .engine = engine);
    check(fft_plan_create(device, &params, &plan));
    return plan;
}

int main(void)
{
    float signal[LENGTH], back[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        signal[i] = sinf((float)(i * i));

    gpu_device *cuda, *vulkan;
    check(gpu_device_open("cuda", &cuda));
    check(gpu_device_open_twin(cuda, &vulkan));
    fft_plan *forward = plan_on(vulkan, "vkfft"), *inverse = plan_on(cuda, "cufft");

    /* In place, the spectrum takes two values more than the signal. */
    gpu_buffer *on_vulkan, *on_cuda;
    gpu_shared_params params = GPU_SHARED_PARAMS(.size = (LENGTH + 2) * sizeof(float));
    check(gpu_shared_create(vulkan, cuda, &params, &on_vulkan, &on_cuda));

    gpu_stream *first = gpu_device_stream(vulkan), *second = gpu_device_stream(cuda);
    check(gpu_buffer_write(first, on_vulkan, 0, signal, sizeof signal));
    check(fft_execute(first, forward, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = on_vulkan)));
    check(gpu_hand_off(first, second, &on_vulkan, 1));
    check(fft_execute(second, inverse, FFT_INVERSE, &(fft_buffers)FFT_BUFFERS(.input = on_cuda)));
    check(gpu_buffer_read(second, on_cuda, 0, back, sizeof back));

    int right = 0;
    for (int i = 0; i < LENGTH; i++)
        right += fabsf(back[i] - signal[i]) <= 1e-6f;
    printf("%d of %d values came back within 1e-6.\n", right, LENGTH);

    gpu_buffer_destroy(on_vulkan);
    gpu_buffer_destroy(on_cuda);
    fft_plan_destroy(forward);
    fft_plan_destroy(inverse);
    gpu_device_close(vulkan);
    gpu_device_close(cuda);
    return right != LENGTH;
}
