/* Transforms a delayed impulse. This is C, and C++ too. */
#include <tandem/tandem.h>

#include <stdio.h>

int main(void)
{
    float values[8] = {0, 0, 1};
    gpu_device *device = NULL;
    gpu_buffer *buffer = NULL;
    fft_plan *plan = NULL;
    fft_params params = FFT_PARAMS(.rank = 1, .shape = {4}, .in_place = true);
    bool failed = gpu_device_open(NULL, &device) || fft_plan_create(device, &params, &plan) ||
                  gpu_buffer_alloc(device, sizeof values, &buffer);
    gpu_stream *stream = gpu_device_stream(device);
    fft_buffers buffers = FFT_BUFFERS(.input = buffer);
    failed = failed || gpu_buffer_write(stream, buffer, 0, values, sizeof values) ||
             fft_execute(stream, plan, FFT_FORWARD, &buffers) ||
             gpu_buffer_read(stream, buffer, 0, values, sizeof values);
    if (failed)
        fprintf(stderr, "%s\n", gpu_last_error());
    for (int i = 0; i < 8; i++)
        printf("%g ", values[i]);
    fft_plan_destroy(plan);
    gpu_buffer_destroy(buffer);
    gpu_device_close(device);
    return failed;
}
