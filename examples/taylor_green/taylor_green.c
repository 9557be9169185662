/* A pseudo-spectral Navier-Stokes solver: the Taylor-Green vortex at Re 1600, with RK4 and the 2/3
 * rule. The flow stays on the device, and each step is one replay of a graph.
 *
 * Usage: example-taylor_green [POINTS [END_TIME [DEVICE]]]
 *
 * It checks itself against the 512^3 run of van Rees, Leonard, Pullin and Koumoutsakos (2011). */
#include "../check.h"

#include <math.h>

#define VISCOSITY (1.0 / 1600)
#define MOST_POINTS 1024
#define GROUP_THREADS 128

GPU_KERNEL_STRUCT(flow_params, gpu_address spectra, grid, state, stage, next_stage, sum, next_sum;
                  double viscosity, stage_step, sum_step; int32_t n;);
extern const char flow_text[];

/* A velocity is three spectra. `spectra` and `grid` hold the velocity and the vorticity. */
typedef struct solver {
    int n;
    gpu_stream *stream;
    gpu_buffer *state, *stage, *sum, *spectra, *grid, *totals;
    gpu_kernel *curl, *cross, *advance, *measure;
    fft_plan *to_grid, *to_spectra;
} solver;

static gpu_kernel *compile(gpu_device *device, const char *defines)
{
    gpu_kernel *kernel;
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.name = defines, .source = flow_text, .fields = flow_params_fields,
                          .defines = defines, .group_size = {GROUP_THREADS});
    check(gpu_kernel_create(device, &params, &kernel));
    return kernel;
}

static fft_plan *plan(gpu_device *device, int n, int fields, fft_direction only)
{
    fft_plan *made;
    fft_params params = FFT_PARAMS(.rank = 4, .shape = {fields, n, n, n}, .axis_count = 3,
                                   .axes = {1, 2, 3}, .signal = {.dtype = GPU_F64}, .only = only,
                                   .norm = FFT_NORM_FORWARD, .may_overwrite_input = true);
    check(fft_plan_create(device, &params, &made));
    return made;
}

static size_t modes(int n)
{
    return (size_t)n * n * (n / 2 + 1);
}

static gpu_buffer *zeros(gpu_device *device, size_t size)
{
    gpu_buffer *buffer;
    check(gpu_buffer_alloc(device, size, &buffer));
    check(gpu_buffer_fill(gpu_device_stream(device), buffer, 0, size, "", 1));
    return buffer;
}

/* u = sin x cos y cos z and v = -cos x sin y cos z have four stored modes each. */
static solver start(gpu_device *device, int n)
{
    size_t spectrum = modes(n) * sizeof(double[2]);
    solver flow = {n,
                   gpu_device_stream(device),
                   .to_grid = plan(device, n, 6, FFT_INVERSE),
                   .to_spectra = plan(device, n, 3, FFT_FORWARD),
                   .state = zeros(device, 3 * spectrum),
                   .stage = zeros(device, 3 * spectrum),
                   .sum = zeros(device, 3 * spectrum),
                   .spectra = zeros(device, 6 * spectrum),
                   .grid = zeros(device, 6 * sizeof(double) * n * n * n),
                   .totals = zeros(device, n * sizeof(double[2])),
                   .curl = compile(device, "CURL=1"),
                   .cross = compile(device, "CROSS=1"),
                   .advance = compile(device, "ADVANCE=1"),
                   .measure = compile(device, "MEASURE=1")};
    for (int kx = -1; kx <= 1; kx += 2) {
        for (int ky = -1; ky <= 1; ky += 2) {
            size_t mode = ((size_t)((kx + n) % n) * n + (ky + n) % n) * (n / 2 + 1) + 1;
            const double u[2] = {0, -kx / 8.0}, v[2] = {0, ky / 8.0};
            size_t at = mode * sizeof u;
            check(gpu_buffer_write(flow.stream, flow.state, at, u, sizeof u));
            check(gpu_buffer_write(flow.stream, flow.state, spectrum + at, v, sizeof v));
        }
    }
    return flow;
}

static void run(const solver *flow, gpu_kernel *kernel, size_t threads, const flow_params *params,
                const gpu_location buffers[7])
{
    gpu_launch launch =
        GPU_LAUNCH(.groups = {(threads + GROUP_THREADS - 1) / GROUP_THREADS}, .params = params,
                   .params_size = sizeof *params, .buffers = buffers, .buffer_count = 7);
    check(gpu_kernel_launch(flow->stream, kernel, &launch));
}

static gpu_graph *record_step(const solver *flow, double dt)
{
    static const double stage_steps[] = {0.5, 0.5, 1, 0}, weights[] = {1, 2, 2, 1};
    size_t n = (size_t)flow->n;
    flow_params params = {.viscosity = VISCOSITY, .n = flow->n};
    check(gpu_graph_begin(flow->stream));
    for (int i = 0; i < 4; i++) {
        params.stage_step = dt * stage_steps[i];
        params.sum_step = dt * weights[i] / 6;
        const gpu_location buffers[] = {{flow->spectra},
                                        {flow->grid},
                                        {flow->state},
                                        {i == 0 ? flow->state : flow->stage},
                                        {flow->stage},
                                        {i == 0 ? flow->state : flow->sum},
                                        {i == 3 ? flow->state : flow->sum}};
        run(flow, flow->curl, modes(flow->n), &params, buffers);
        check(fft_execute(flow->stream, flow->to_grid, FFT_INVERSE,
                          &(fft_buffers)FFT_BUFFERS(.input = flow->spectra, .output = flow->grid)));
        run(flow, flow->cross, n * n * n, &params, buffers);
        check(fft_execute(flow->stream, flow->to_spectra, FFT_FORWARD,
                          &(fft_buffers)FFT_BUFFERS(.input = flow->grid, .output = flow->spectra)));
        run(flow, flow->advance, modes(flow->n), &params, buffers);
    }
    run(flow, flow->measure, n * GROUP_THREADS, &params,
        (gpu_location[7]){{NULL}, {flow->totals}, {flow->state}});
    gpu_graph *step;
    check(gpu_graph_end(flow->stream, &step));
    return step;
}

static void stop(solver *flow)
{
    gpu_buffer *buffers[] = {flow->state,   flow->stage, flow->sum,
                             flow->spectra, flow->grid,  flow->totals};
    gpu_kernel *kernels[] = {flow->curl, flow->cross, flow->advance, flow->measure};
    for (int i = 0; i < 6; i++)
        gpu_buffer_destroy(buffers[i]);
    for (int i = 0; i < 4; i++)
        gpu_kernel_destroy(kernels[i]);
    fft_plan_destroy(flow->to_grid);
    fft_plan_destroy(flow->to_spectra);
}

static bool agrees(const char *what, double got, double published, double tolerance)
{
    bool close = fabs(got - published) <= tolerance;
    printf("%s: %.12g, which is %.2g from the published %.12g%s\n", what, got, got - published,
           published, close ? "" : ": TOO FAR");
    return close;
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? strtol(argv[1], NULL, 10) : 32;
    double end = argc > 2 ? strtod(argv[2], NULL) : 1;
    if (n < 32 || n > MOST_POINTS || !(end >= 1 && end <= 1000) || argc > 4) {
        fprintf(stderr,
                "Usage: %s [POINTS [END_TIME [DEVICE]]], with 32 to %d points a side and a "
                "time from 1 to 1000\n",
                argv[0], MOST_POINTS);
        return 2;
    }
    gpu_device *device;
    check(gpu_device_open(argc > 3 ? argv[3] : NULL, &device));
    solver flow = start(device, (int)n);
    /* The step shrinks with the grid, to stay stable. */
    int steps_per_unit = 50 * (int)((n + 127) / 128);
    gpu_graph *step = record_step(&flow, 1.0 / steps_per_unit);

    bool right = true;
    double peak = 0, peak_time = 0;
    for (int count = 1; count <= lround(end * steps_per_unit); count++) {
        double planes[MOST_POINTS][2], energy = 0, dissipation = 0;
        check(gpu_graph_launch(flow.stream, step));
        check(gpu_buffer_read(flow.stream, flow.totals, 0, planes, n * sizeof planes[0]));
        for (int plane = 0; plane < n; plane++) {
            energy += planes[plane][0];
            dissipation += planes[plane][1];
        }
        if (dissipation > peak) {
            peak = dissipation;
            peak_time = (double)count / steps_per_unit;
        }
        if (count % steps_per_unit == 0)
            printf("t = %2d: energy %.12f, dissipation %.6f\n", count / steps_per_unit, energy,
                   dissipation);
        if (count == steps_per_unit)
            right = agrees("Energy at t = 1", energy, 0.124515267367, 1e-10);
    }
    /* A coarser grid does not resolve the peak. */
    if (n >= 256 && end >= 9.5) {
        right &= agrees("Peak dissipation", peak, 0.012858, 0.02 * 0.012858);
        right &= agrees("Its time", peak_time, 8.97, 0.02 * 8.97);
    }
    gpu_graph_destroy(step);
    stop(&flow);
    gpu_device_close(device);
    return !right;
}
