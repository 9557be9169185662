/* Times single transforms with FFTW on one core and with Tandem, to show where the GPU overtakes.
 */
#include "bench.h"

#include <fftw3.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 9
#define ROUND_SECONDS 0.005
#define CHECKED_BINS 8

typedef struct race {
    fftwf_plan cpu_plan;
    fft_plan *plan;
    gpu_stream *stream;
    gpu_buffer *host_in, *host_out, *in, *out;
    size_t size;
} race;

static void run_on_cpu(const race *lane)
{
    fftwf_execute(lane->cpu_plan);
}

static void transform(const race *lane)
{
    must(fft_execute(lane->stream, lane->plan, FFT_FORWARD,
                     &(fft_buffers)FFT_BUFFERS(.input = lane->in, .output = lane->out)));
}

static void run_resident(const race *lane)
{
    transform(lane);
    must(gpu_stream_wait(lane->stream));
}

static void run_from_host(const race *lane)
{
    must(gpu_buffer_copy(lane->stream, lane->in, 0, lane->host_in, 0, lane->size));
    transform(lane);
    must(gpu_buffer_copy(lane->stream, lane->host_out, 0, lane->out, 0, lane->size));
    must(gpu_stream_wait(lane->stream));
}

static double microseconds(const race *lane, void (*run)(const race *lane))
{
    double timings[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int runs = 0;
        double start = seconds_now(), elapsed;
        do {
            run(lane);
            runs++;
        } while ((elapsed = seconds_now() - start) < ROUND_SECONDS);
        timings[round] = elapsed / runs * 1e6;
    }
    return median(timings, ROUNDS);
}

static void check(const test_signal *signal, const void *spectrum, const char *whose)
{
    known_bin bins[CHECKED_BINS];
    compute_bins(signal, bins, CHECKED_BINS);
    for (size_t i = 0; i < CHECKED_BINS; i++)
        if (bin_error(signal, &bins[i], (const char *)spectrum + bins[i].offset) >
            error_limit(signal))
            fail("%s is wrong for length %d", whose, (int)signal->lengths[0]);
}

static void measure(gpu_device *device, int length, report *out)
{
    const test_signal signal = {1, {length}, .batch = 1};
    race lane = {.stream = gpu_device_stream(device), .size = signal_bytes(&signal)};
    fftwf_complex *x = fftwf_alloc_complex((size_t)length),
                  *y = fftwf_alloc_complex((size_t)length);
    if (!x || !y)
        fail("out of memory");
    lane.cpu_plan = fftwf_plan_dft_1d(length, x, y, FFTW_FORWARD, FFTW_MEASURE);
    fill_samples(x, false, 0, 2 * (size_t)length);

    fft_params params = signal_params(&signal);
    params.only = FFT_FORWARD;
    gpu_buffer_params pinned = GPU_BUFFER_PARAMS(.size = lane.size, .memory = GPU_MEMORY_PINNED);
    must(fft_plan_create(device, &params, &lane.plan));
    must(gpu_buffer_create(device, &pinned, &lane.host_in));
    must(gpu_buffer_create(device, &pinned, &lane.host_out));
    must(gpu_buffer_alloc(device, lane.size, &lane.in));
    must(gpu_buffer_alloc(device, lane.size, &lane.out));
    memcpy(gpu_buffer_host(lane.host_in), x, lane.size);

    run_on_cpu(&lane);
    run_from_host(&lane);
    check(&signal, y, "FFTW");
    check(&signal, gpu_buffer_host(lane.host_out), "Tandem");
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(&signal, name);
    report_row(out, name,
               (double[]){microseconds(&lane, run_on_cpu), microseconds(&lane, run_resident),
                          microseconds(&lane, run_from_host)},
               NULL);

    gpu_buffer *buffers[] = {lane.host_in, lane.host_out, lane.in, lane.out};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        gpu_buffer_destroy(buffers[i]);
    fft_plan_destroy(lane.plan);
    fftwf_destroy_plan(lane.cpu_plan);
    fftwf_free(x);
    fftwf_free(y);
}

int main(int argc, char **argv)
{
    static const column columns[] = {{"fftw_us", "FFTW us", 1},
                                     {"resident_us", "resident us", 1},
                                     {"from_host_us", "from host us", 1},
                                     {0}};
    const char *selector = NULL, *longest = "262144", *json = NULL;
    const cli_option options[] = {
        {"device", "SELECTOR", "time this device alone; by default every GPU", &selector},
        {"longest", "N", "the greatest length; by default 262144", &longest},
        {"json", "FILE", "also write the results here", &json},
        {0},
    };
    parse_arguments(
        argc, argv,
        &(cli_syntax){"tandem-crossover [OPTIONS]",
                      "Times one transform with FFTW on one core, and with Tandem on data\n"
                      "that is on the device or comes from pinned memory and goes back.",
                      options});
    int64_t limit = parse_integer(longest, "--longest", 256, 1 << 24);
    print_warnings();
    report out;
    report_open(&out, json);
    fputs("{\"devices\": [", out.json);
    gpu_device *devices[MAX_DEVICES];
    size_t count = open_devices(selector, devices);
    for (size_t i = 0; i < count; i++) {
        gpu_device_info info = info_of(devices[i]);
        report_device(&out, &info);
        report_section(&out, "crossover", "One forward transform, waited for", columns);
        for (int length = 256; length <= limit; length *= 2)
            measure(devices[i], length, &out);
        gpu_device_close(devices[i]);
    }
    report_finish(&out);
    fftwf_cleanup();
    return 0;
}
