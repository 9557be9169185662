/* Finds the frequency of a tone with a real FFT. Usage: example-spectrum [SELECTOR] */
#include "check.h"

#include <math.h>

#define LENGTH 4096
#define BINS (LENGTH / 2 + 1)
#define TONE 440

int main(int argc, char **argv)
{
    float signal[LENGTH], spectrum[BINS][2];
    for (int i = 0; i < LENGTH; i++)
        signal[i] = (float)cos(2 * acos(-1) * TONE * i / LENGTH);

    gpu_device *device;
    gpu_buffer *x, *y;
    fft_plan *plan;
    check(gpu_device_open(argc > 1 ? argv[1] : NULL, &device));
    check(gpu_buffer_alloc(device, sizeof signal, &x));
    check(gpu_buffer_alloc(device, sizeof spectrum, &y));
    fft_params params = FFT_PARAMS(.rank = 1, .shape = {LENGTH}, .signal = {.dtype = GPU_F32});
    check(fft_plan_create(device, &params, &plan));

    gpu_stream *stream = gpu_device_stream(device);
    check(gpu_buffer_write(stream, x, 0, signal, sizeof signal));
    check(
        fft_execute(stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = x, .output = y)));
    check(gpu_buffer_read(stream, y, 0, spectrum, sizeof spectrum));

    int peak = 0;
    for (int i = 1; i < BINS; i++)
        if (hypotf(spectrum[i][0], spectrum[i][1]) > hypotf(spectrum[peak][0], spectrum[peak][1]))
            peak = i;
    printf("The peak is in bin %d.\n", peak);

    fft_plan_destroy(plan);
    gpu_buffer_destroy(x);
    gpu_buffer_destroy(y);
    gpu_device_close(device);
    return peak != TONE;
}
