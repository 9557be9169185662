/* The code of docs/migrating.md, beside the calls to FFTW that it stands for. */
#include <fftw3.h>

#include "migrating.inc"

#include "../random.h"
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROWS 3
#define COLUMNS 5
#define BINS (COLUMNS / 2 + 1)
#define CAPACITY 256

/* Two arrays of noise on the host, for FFTW, and the same on the device. */
static float input[CAPACITY], output[CAPACITY];
static gpu_buffer *x, *y;

static void refill(void)
{
    randomise(input, CAPACITY);
    randomise(output, CAPACITY);
    must(gpu_buffer_write(stream, x, 0, input, sizeof input));
    must(gpu_buffer_write(stream, y, 0, output, sizeof output));
}

static void run_once(fftwf_plan plan)
{
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
}

/* The whole output is compared, so its gaps must be left alone. */
static void compare(const char *what, const fft_plan *ours, fft_direction direction,
                    fftwf_plan theirs)
{
    refill();
    must(fft_execute(stream, ours, direction, &(fft_buffers)FFT_BUFFERS(.input = x, .output = y)));
    run_once(theirs);
    expect_floats(what, y, output, CAPACITY);
}

static void check_first_step(void)
{
    double data[ROWS * COLUMNS][2];
    fftwl_complex wanted[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        for (int part = 0; part < 2; part++)
            wanted[i][part] = data[i][part] = random_signed();
    must(backward_2d(device, ROWS, COLUMNS, data));
    fftwl_plan plan =
        fftwl_plan_dft_2d(ROWS, COLUMNS, wanted, wanted, FFTW_BACKWARD, FFTW_ESTIMATE);
    fftwl_execute(plan);
    fftwl_destroy_plan(plan);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        if (!(hypotl(data[i][0] - wanted[i][0], data[i][1] - wanted[i][1]) < 1e-14))
            fail("the first step is wrong at element %d", i);
}

static void check_layouts(void)
{
    const int n[] = {ROWS, COLUMNS}, batch = 2;
    const layout signal = {(int[]){4, 7}, 2, 60}, spectrum = {(int[]){3, 6}, 3, 1};
    fftwf_complex *in = (fftwf_complex *)input, *out = (fftwf_complex *)output;
#define SIDE(array, side) array, (side).embed, (side).stride, (side).dist
    fft_plan *plan;
    must(plan_many(device, GPU_C64, 2, n, batch, signal, spectrum, &plan));
    compare("many, forward", plan, FFT_FORWARD,
            fftwf_plan_many_dft(2, n, batch, SIDE(in, signal), SIDE(out, spectrum), FFTW_FORWARD,
                                FFTW_ESTIMATE));
    compare("many, inverse", plan, FFT_INVERSE,
            fftwf_plan_many_dft(2, n, batch, SIDE(in, spectrum), SIDE(out, signal), FFTW_BACKWARD,
                                FFTW_ESTIMATE));
    fft_plan_destroy(plan);
    must(plan_many(device, GPU_F32, 2, n, batch, signal, spectrum, &plan));
    compare("many, real", plan, FFT_FORWARD,
            fftwf_plan_many_dft_r2c(2, n, batch, SIDE(input, signal), SIDE(out, spectrum),
                                    FFTW_ESTIMATE));
    fft_plan_destroy(plan);
}

static void check_real_in_place(void)
{
    fft_plan *plan;
    int64_t pitch;
    size_t size;
    must(plan_real_in_place(device, ROWS, COLUMNS, &plan, &pitch, &size));
    if (pitch != 2 * BINS || size != ROWS * BINS * sizeof(fftwf_complex))
        fail("a real row in place has %d floats, of %zu bytes in all", (int)pitch, size);
    refill();
    must(fft_execute(stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = x)));
    run_once(fftwf_plan_dft_r2c_2d(ROWS, COLUMNS, input, (fftwf_complex *)input, FFTW_ESTIMATE));
    expect_floats("real, in place", x, input, CAPACITY);
    fft_plan_destroy(plan);
}

static void check_kinds(void)
{
    static const struct {
        const char *name;
        fftw_r2r_kind kind, inverse;
    } rows[] = {
        {"REDFT00", FFTW_REDFT00, FFTW_REDFT00}, {"RODFT00", FFTW_RODFT00, FFTW_RODFT00},
        {"REDFT10", FFTW_REDFT10, FFTW_REDFT01}, {"RODFT10", FFTW_RODFT10, FFTW_RODFT01},
        {"REDFT01", FFTW_REDFT01, FFTW_REDFT10}, {"RODFT01", FFTW_RODFT01, FFTW_RODFT10},
        {"REDFT11", FFTW_REDFT11, FFTW_REDFT11}, {"RODFT11", FFTW_RODFT11, FFTW_RODFT11},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        fft_params params =
            FFT_PARAMS(.rank = 1, .shape = {3}, .axis_count = 1, .kinds = {kind_for[rows[i].kind]},
                       .signal.dtype = GPU_F32, .norm = FFT_NORM_NONE);
        fft_plan *plan;
        must(fft_plan_create(device, &params, &plan));
        compare(rows[i].name, plan, FFT_FORWARD,
                fftwf_plan_r2r_1d(3, input, output, rows[i].kind, FFTW_ESTIMATE));
        compare("its inverse", plan, FFT_INVERSE,
                fftwf_plan_r2r_1d(3, input, output, rows[i].inverse, FFTW_ESTIMATE));
        fft_plan_destroy(plan);
    }
}

static void check_callbacks(void)
{
    float window[COLUMNS], frame[COLUMNS];
    fftwf_complex bins[BINS];
    randomise(window, COLUMNS);
    gpu_buffer *on_device = upload(window, sizeof window);
    fft_plan *plan;
    must(plan_spectrogram(device, ROWS, COLUMNS, &plan));
    refill();
    must(fft_execute(stream, plan, FFT_FORWARD,
                     &(fft_buffers)FFT_BUFFERS(.input = x, .user = {{on_device}, {y}})));
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < COLUMNS; i++)
            frame[i] = input[row * COLUMNS + i] * window[i];
        run_once(fftwf_plan_dft_r2c_1d(COLUMNS, frame, bins, FFTW_ESTIMATE));
        for (int i = 0; i < BINS; i++)
            output[row * BINS + i] = bins[i][0] * bins[i][0] + bins[i][1] * bins[i][1];
    }
    expect_floats("callbacks", y, output, CAPACITY);
    fft_plan_destroy(plan);
    gpu_buffer_destroy(on_device);
}

/* First with no file, and then with the one that it wrote. */
static void check_wisdom(void)
{
    char path[64];
    snprintf(path, sizeof path, "manual-%ld.tuning", (long)getpid());
    for (int run = 0; run < 2; run++) {
        fft_plan *plan = NULL;
        must(
            plan_with_wisdom(device, (fft_params)FFT_PARAMS(.rank = 1, .shape = {4}), path, &plan));
        compare("wisdom", plan, FFT_FORWARD,
                fftwf_plan_dft_1d(4, (fftwf_complex *)input, (fftwf_complex *)output, FFTW_FORWARD,
                                  FFTW_ESTIMATE));
        fft_plan_destroy(plan);
    }
    size_t choices;
    must(fft_tuning_import(device, path, &choices));
    remove(path);
    if (choices == 0)
        fail("the file of wisdom holds no choice");
}

int main(int argc, char **argv)
{
    open_or_skip(argc, argv);
    x = upload(input, sizeof input);
    y = upload(output, sizeof output);
    if (info_of(device).capabilities & GPU_CAP_F64)
        check_first_step();
    check_layouts();
    check_real_in_place();
    check_kinds();
    check_callbacks();
    check_wisdom();
    gpu_buffer_destroy(x);
    gpu_buffer_destroy(y);
    gpu_device_close(device);
    fftwf_cleanup();
    fftwl_cleanup();
    return 0;
}
