/* Splits a radio's 8-bit samples into channels with a polyphase filter bank. The filter runs inside
 * the FFT, as its load function. Usage: example-channeliser [SELECTOR] */
#include "check.h"

#include <math.h>

#define CHANNELS 64
#define TAPS (8 * CHANNELS)
#define HOP (CHANNELS / 2) /* Samples from one frame to the next. */
#define FRAMES 32
#define SAMPLES ((FRAMES - 1) * HOP + TAPS)
#define TONE 23

/* Weighs a frame's samples by the taps, and folds them into one value for each channel. */
static const char fold_format[] =
    "vec2 fold(fft_site site)\n"
    "{\n"
    "    vec2 sum = vec2(0.0f, 0.0f);\n"
    "    for (int64_t lag = 0l; lag < %dl; lag += %dl) {\n"
    "        float tap = load_f32(site.user[0], site.index[1] + lag);\n"
    "        sum.x += tap * float(load_i8(site.data, 2l * (site.element + lag)));\n"
    "        sum.y += tap * float(load_i8(site.data, 2l * (site.element + lag) + 1l));\n"
    "    }\n"
    "    return sum;\n"
    "}\n";

static gpu_buffer *upload(gpu_device *device, const void *contents, size_t size)
{
    gpu_buffer *buffer;
    check(gpu_buffer_alloc(device, size, &buffer));
    check(gpu_buffer_write(gpu_device_stream(device), buffer, 0, contents, size));
    return buffer;
}

int main(int argc, char **argv)
{
    const double pi = acos(-1);
    /* A low-pass filter one channel wide: a sinc under a Hann window. */
    float taps[TAPS];
    for (int i = 0; i < TAPS; i++) {
        double phase = pi * (i + 0.5 - TAPS / 2.0) / CHANNELS;
        taps[i] = (float)(sin(phase) / phase * pow(sin(pi * (i + 0.5) / TAPS), 2) / CHANNELS);
    }
    /* A tone a little off the middle of its channel. */
    int8_t samples[SAMPLES][2];
    for (int i = 0; i < SAMPLES; i++) {
        double phase = 2 * pi * (TONE + 0.2) * i / CHANNELS;
        samples[i][0] = (int8_t)lround(100 * cos(phase));
        samples[i][1] = (int8_t)lround(100 * sin(phase));
    }

    gpu_device *device;
    fft_plan *plan;
    check(gpu_device_open(argc > 1 ? argv[1] : NULL, &device));
    char fold_source[sizeof fold_format + 32];
    snprintf(fold_source, sizeof fold_source, fold_format, TAPS, CHANNELS);
    fft_params params =
        FFT_PARAMS(.rank = 2, .shape = {FRAMES, CHANNELS}, .axis_count = 1, .axes = {1},
                   .only = FFT_FORWARD,
                   .signal = {.dtype = GPU_CI8, .strides = (int64_t[]){HOP, 1}, .load = "fold"},
                   .functions = fold_source);
    check(fft_plan_create(device, &params, &plan));

    float spectra[FRAMES][CHANNELS][2];
    gpu_stream *stream = gpu_device_stream(device);
    fft_buffers buffers = FFT_BUFFERS(.input = upload(device, samples, sizeof samples),
                                      .user = {{upload(device, taps, sizeof taps)}});
    check(gpu_buffer_alloc(device, sizeof spectra, &buffers.output));
    check(fft_execute(stream, plan, FFT_FORWARD, &buffers));
    check(gpu_buffer_read(stream, buffers.output, 0, spectra, sizeof spectra));

    float levels[CHANNELS] = {0};
    int strongest = 0;
    for (int channel = 0; channel < CHANNELS; channel++) {
        for (int frame = 0; frame < FRAMES; frame++)
            levels[channel] += hypotf(spectra[frame][channel][0], spectra[frame][channel][1]);
        if (levels[channel] > levels[strongest])
            strongest = channel;
    }
    printf("The strongest channel is %d, at amplitude %.0f.\n", strongest,
           levels[strongest] / FRAMES);

    fft_plan_destroy(plan);
    gpu_buffer_destroy(buffers.input);
    gpu_buffer_destroy(buffers.output);
    gpu_buffer_destroy(buffers.user[0].buffer);
    gpu_device_close(device);
    return strongest != TONE;
}
