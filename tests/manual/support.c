#include "support.h"

#include "../groups.h"
#include "../random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Both sides round in f32. */
#define TOLERANCE 1e-6

gpu_device *device;
gpu_stream *stream;

void open_or_skip(int argc, char **argv)
{
    gpu_status status = gpu_device_open(argc > 1 ? argv[1] : NULL, &device);
    if (status == GPU_ERR_UNAVAILABLE) {
        puts(gpu_last_error());
        exit(EXIT_SKIPPED);
    }
    must(status);
    stream = gpu_device_stream(device);
    seed_random(1);
}

void randomise(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_signed();
}

gpu_buffer *upload(const void *values, size_t size)
{
    gpu_buffer *buffer;
    must(gpu_buffer_alloc(device, size, &buffer));
    must(gpu_buffer_write(stream, buffer, 0, values, size));
    return buffer;
}

void expect_floats(const char *what, gpu_buffer *buffer, const float *wanted, size_t count)
{
    float *got = must_allocate(count * sizeof *got);
    must(gpu_buffer_read(stream, buffer, 0, got, count * sizeof *got));
    double error = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        error = hypot(error, got[i] - wanted[i]);
        size = hypot(size, wanted[i]);
    }
    free(got);
    if (!(error < TOLERANCE * size))
        fail("%s is off by %.1e", what, error / size);
    printf("ok  %s\n", what);
}
