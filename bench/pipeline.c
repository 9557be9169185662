/* Host data through the device and back, with the copies and the transforms overlapping. */
#include "bench.h"

#include <math.h>

#define STREAMS 4
#define PARTS 64
#define LENGTH 1024
#define CHECKED_BINS 256

typedef struct pipeline {
    gpu_buffer *input, *output;
    gpu_stream *streams[STREAMS];
    gpu_buffer *stages[STREAMS];
    fft_plan *plan;
    size_t part_bytes;
} pipeline;

typedef enum work {
    UPLOAD = 1,
    TRANSFORM = 2,
    DOWNLOAD = 4,
} work;

static double time_pass(const pipeline *line, unsigned steps)
{
    double start = seconds_now();
    for (size_t part = 0; part < PARTS; part++) {
        gpu_stream *stream = line->streams[part % STREAMS];
        gpu_buffer *stage = line->stages[part % STREAMS];
        size_t size = line->part_bytes;
        if (steps & UPLOAD)
            must(gpu_buffer_copy(stream, stage, 0, line->input, part * size, size));
        if (steps & TRANSFORM)
            must(fft_execute(stream, line->plan, FFT_FORWARD,
                             &(fft_buffers)FFT_BUFFERS(.input = stage)));
        if (steps & DOWNLOAD)
            must(gpu_buffer_copy(stream, line->output, part * size, stage, 0, size));
    }
    for (size_t i = 0; i < STREAMS; i++)
        must(gpu_stream_wait(line->streams[i]));
    return seconds_now() - start;
}

static void check_output(const pipeline *line, const test_signal *whole)
{
    known_bin bins[CHECKED_BINS];
    compute_bins(whole, bins, CHECKED_BINS);
    const char *output = gpu_buffer_host(line->output);
    for (size_t i = 0; i < CHECKED_BINS; i++)
        if (bin_error(whole, &bins[i], output + bins[i].offset) > error_limit(whole))
            fail("the pipeline's bin at byte %zu is wrong", bins[i].offset);
}

static pipeline open_pipeline(gpu_device *device, const bench_settings *settings,
                              const test_signal *part)
{
    pipeline line = {.part_bytes = signal_bytes(part)};
    gpu_buffer_params pinned =
        GPU_BUFFER_PARAMS(.size = PARTS * line.part_bytes, .memory = GPU_MEMORY_PINNED);
    must(gpu_buffer_create(device, &pinned, &line.input));
    must(gpu_buffer_create(device, &pinned, &line.output));
    fill_samples(gpu_buffer_host(line.input), false, 0, pinned.size / sizeof(float));
    for (size_t i = 0; i < STREAMS; i++) {
        must(gpu_stream_create(device, NULL, &line.streams[i]));
        must(gpu_buffer_alloc(device, line.part_bytes, &line.stages[i]));
    }
    fft_params params = in_place_params(settings, part);
    params.only = FFT_FORWARD;
    must(fft_plan_create(device, &params, &line.plan));
    return line;
}

static void close_pipeline(pipeline *line)
{
    for (size_t i = 0; i < STREAMS; i++) {
        gpu_stream_destroy(line->streams[i]);
        gpu_buffer_destroy(line->stages[i]);
    }
    fft_plan_destroy(line->plan);
    gpu_buffer_destroy(line->input);
    gpu_buffer_destroy(line->output);
}

void bench_pipeline(bench *run)
{
    static const column columns[] = {
        {"gb_per_s", "GB/s", 1}, {"of_upload", "of upload", 3}, PLAN_COLUMNS, {0}};
    static const struct {
        const char *name;
        unsigned steps;
    } passes[] = {{"upload", UPLOAD},
                  {"download", DOWNLOAD},
                  {"upload, download", UPLOAD | DOWNLOAD},
                  {"upload, FFT, download", UPLOAD | TRANSFORM | DOWNLOAD}};

    const bench_settings *settings = run->settings;
    report_section(run->out, "pipeline", "Pinned host data, in 64 parts over 4 streams", columns);
    show_progress("pipeline", "");
    size_t rows = settings->data_bytes / PARTS / (LENGTH * sizeof(float[2]));
    test_signal signal = {1, {LENGTH}, .batch = (int64_t)rows};
    pipeline line = open_pipeline(run->device, settings, &signal);
    fft_cost cost = describe_plan(line.plan).forward;
    signal.batch *= PARTS;
    time_pass(&line, UPLOAD | TRANSFORM | DOWNLOAD);
    check_output(&line, &signal);

    double timings[COUNT_OF(passes)][MAX_ROUNDS];
    for (int round = 0; round < settings->rounds; round++)
        for (size_t i = 0; i < COUNT_OF(passes); i++)
            timings[i][round] = time_pass(&line, passes[i].steps);
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        double seconds = median(timings[i], settings->rounds);
        bool transforms = passes[i].steps & TRANSFORM;
        report_row(run->out, passes[i].name,
                   (double[]){(double)signal_bytes(&signal) / seconds * 1e-9,
                              median(timings[0], settings->rounds) / seconds,
                              transforms ? (double)cost.passes : NAN},
                   transforms ? cost.engine : NULL);
    }
    close_pipeline(&line);
}
