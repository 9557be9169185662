/* `tandem selftest` and `tandem demo`. */
#include "oracle.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECKED_BINS 48
#define WORDS 65536

/* What a check makes, so that it can be freed however the check ends. */
typedef struct trial {
    gpu_device *device;
    gpu_stream *stream, *other_stream;
    gpu_buffer *buffers[2];
    gpu_event *event;
    gpu_graph *graph;
    gpu_kernel *kernel;
    fft_plan *plan;
    gpu_evidence_pipeline *pipeline;
    gpu_evidence *evidence[2]; /* The device's, and the reference's. */
    void *host;
    const test_signal *signal;
    bool wrong;
    char detail[128];
} trial;

static double worst_sample(const test_signal *signal, const void *values)
{
    double worst = 0;
    for (size_t i = 0; i < signal_bytes(signal) / signal_real_size(signal); i++) {
        double value = signal->f64 ? ((const double *)values)[i] : ((const float *)values)[i];
        worst = isnan(value) ? INFINITY : fmax(worst, fabs(value - sample_at(i)));
    }
    return worst;
}

/* Forward against the definition, then inverse against the signal. */
static gpu_status check_fft(trial *run)
{
    const test_signal *signal = run->signal;
    fft_params params = signal_params(signal);
    fft_plan_info info = FFT_PLAN_INFO();
    GPU_TRY(fft_plan_create(run->device, &params, &run->plan));
    GPU_TRY(fft_plan_get_info(run->plan, &info));
    GPU_TRY(gpu_buffer_alloc(run->device, info.signal_bytes, &run->buffers[0]));
    GPU_TRY(gpu_buffer_alloc(run->device, info.spectrum_bytes, &run->buffers[1]));
    gpu_buffer *x = run->buffers[0], *y = run->buffers[1];
    char *host = run->host = must_allocate(info.spectrum_bytes);
    fill_samples(host, signal->f64, 0, info.signal_bytes / signal_real_size(signal));
    GPU_TRY(gpu_buffer_write(run->stream, x, 0, host, info.signal_bytes));
    GPU_TRY(fft_execute(run->stream, run->plan, FFT_FORWARD,
                        &(fft_buffers)FFT_BUFFERS(.input = x, .output = y)));
    GPU_TRY(gpu_buffer_read(run->stream, y, 0, host, info.spectrum_bytes));

    known_bin bins[CHECKED_BINS];
    compute_bins(signal, bins, CHECKED_BINS);
    double forward = 0;
    for (size_t i = 0; i < CHECKED_BINS; i++)
        forward = fmax(forward, bin_error(signal, &bins[i], host + bins[i].offset));

    GPU_TRY(gpu_buffer_fill(run->stream, x, 0, info.signal_bytes, "\xff", 1));
    GPU_TRY(fft_execute(run->stream, run->plan, FFT_INVERSE,
                        &(fft_buffers)FFT_BUFFERS(.input = y, .output = x)));
    GPU_TRY(gpu_buffer_read(run->stream, x, 0, host, info.signal_bytes));
    double back = worst_sample(signal, host);
    run->wrong = fmax(forward, back) > error_limit(signal);
    snprintf(run->detail, sizeof run->detail, "%s: forward off by %.1e, round trip by %.1e",
             info.engine, forward, back);
    return GPU_OK;
}

/* Puts the first `size` bytes of the host's memory in the first buffer. */
static gpu_status upload(trial *run, size_t size)
{
    GPU_TRY(gpu_buffer_alloc(run->device, size, &run->buffers[0]));
    return gpu_buffer_write(run->stream, run->buffers[0], 0, run->host, size);
}

GPU_KERNEL_STRUCT(mix_params, gpu_address words;);
static const char mix_source[] = "shared uint seen[GROUP_THREADS];\n"
                                 "void main() {\n"
                                 "    seen[local_index()] = load_u32(params.words, global_id());\n"
                                 "    barrier();\n"
                                 "    store_u32(params.words, global_id(), seen[GROUP_THREADS - 1u "
                                 "- local_index()] * 3u + 1u);\n"
                                 "}\n";

/* A chain of dependent launches, replayed as a graph and handed to a second stream. */
static gpu_status check_runtime(trial *run)
{
    const uint32_t group = 128, launches = 150, replays = 2;
    uint32_t *words = run->host = must_allocate(WORDS * sizeof *words);
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = i;
    GPU_TRY(gpu_kernel_create(
        run->device,
        &(gpu_kernel_params)GPU_KERNEL_PARAMS(.name = "mix", .source = mix_source,
                                              .fields = mix_params_fields, .group_size = {group}),
        &run->kernel));
    GPU_TRY(upload(run, WORDS * sizeof *words));
    gpu_launch launch =
        GPU_LAUNCH(.groups = {WORDS / group}, .params = &(mix_params){0},
                   .params_size = sizeof(mix_params),
                   .buffers = &(gpu_location){run->buffers[0], 0}, .buffer_count = 1);
    GPU_TRY(gpu_graph_begin(run->stream));
    for (uint32_t i = 0; i < launches; i++)
        GPU_TRY(gpu_kernel_launch(run->stream, run->kernel, &launch));
    GPU_TRY(gpu_graph_end(run->stream, &run->graph));
    for (uint32_t i = 0; i < replays; i++)
        GPU_TRY(gpu_graph_launch(run->stream, run->graph));
    GPU_TRY(gpu_event_create(run->device, NULL, &run->event));
    GPU_TRY(gpu_event_record(run->stream, run->event));
    GPU_TRY(gpu_stream_create(run->device, NULL, &run->other_stream));
    GPU_TRY(gpu_stream_wait_event(run->other_stream, run->event));
    GPU_TRY(gpu_buffer_read(run->other_stream, run->buffers[0], 0, words, WORDS * sizeof *words));

    for (uint32_t i = 0; i < WORDS; i++) {
        uint32_t expected = i;
        for (uint32_t step = 0; step < launches * replays; step++)
            expected = expected * 3 + 1;
        run->wrong |= words[i] != expected;
    }
    snprintf(run->detail, sizeof run->detail, "%u dependent launches", launches * replays);
    return GPU_OK;
}

/* The device's digest of its own AES blocks, beside the same from the references. */
static gpu_status check_bytes(trial *run)
{
    /* The first block is the key. The rest end within a leaf. */
    const size_t total = WORDS * sizeof(float), size = total - GPU_AES_BYTES;
    char *key = run->host = must_allocate(total), *blocks = key + GPU_AES_BYTES;
    fill_samples(key, false, 0, WORDS);
    GPU_TRY(upload(run, total));
    const gpu_location key_at = {run->buffers[0], 0}, blocks_at = {run->buffers[0], GPU_AES_BYTES};
    uint8_t got[GPU_DIGEST_BYTES], wanted[GPU_DIGEST_BYTES];
    GPU_TRY(gpu_aes128_mmo(run->stream, blocks_at, blocks_at, size, key_at, GPU_AES_BYTES));
    GPU_TRY(gpu_digest(run->stream, got, blocks_at, size));
    GPU_TRY(gpu_aes128_mmo_reference(blocks, blocks, size, key, GPU_AES_BYTES));
    GPU_TRY(gpu_digest_reference(wanted, blocks, size));
    run->wrong = memcmp(got, wanted, sizeof got) != 0;
    snprintf(run->detail, sizeof run->detail, "%zu blocks", size / GPU_AES_BYTES);
    return GPU_OK;
}

static gpu_status check_evidence(trial *run)
{
    const gpu_evidence_params contract = GPU_EVIDENCE_PARAMS(.entities = 5, .windows = 1000);
    const size_t count = (size_t)(contract.entities * contract.windows);
    gpu_evidence_cell *cells = run->host = must_allocate(count * sizeof *cells);
    /* Calm stretches and wild ones, by turns. */
    for (size_t i = 0; i < count; i++) {
        double unit = i % 48 < 32 ? 0 : GPU_EVIDENCE_UNIT;
        cells[i] = (gpu_evidence_cell){(int32_t)(40 * unit * sample_at(2 * i)),
                                       (int32_t)(unit * sample_at(2 * i + 1))};
    }
    GPU_TRY(upload(run, count * sizeof *cells));
    GPU_TRY(gpu_evidence_pipeline_create(run->device, &contract, &run->pipeline));
    GPU_TRY(gpu_evidence_measure(run->stream, run->pipeline, (gpu_location){run->buffers[0], 0}));
    GPU_TRY(gpu_evidence_admit(run->stream, run->pipeline, &run->evidence[0]));
    GPU_TRY(gpu_evidence_reference(&contract, cells, &run->evidence[1]));
    gpu_evidence_info got = GPU_EVIDENCE_INFO(), wanted = GPU_EVIDENCE_INFO();
    GPU_TRY(gpu_evidence_get_info(run->evidence[0], &got));
    GPU_TRY(gpu_evidence_get_info(run->evidence[1], &wanted));
    run->wrong = memcmp(got.digest, wanted.digest, sizeof got.digest) != 0;
    snprintf(run->detail, sizeof run->detail, "%zu candidates in %zu cells", got.count, count);
    return GPU_OK;
}

/* Prints one line, and returns whether the check passed. */
static bool run_check(gpu_device *device, const char *name, gpu_status (*check)(trial *run),
                      const test_signal *signal)
{
    trial run = {.device = device, .signal = signal};
    gpu_status status = gpu_stream_create(device, NULL, &run.stream);
    if (status == GPU_OK)
        status = check(&run);
    bool passed = status == GPU_OK && !run.wrong;
    printf("  %-8s %-24s %s\n", passed ? "ok" : "FAILED", name,
           status == GPU_OK ? run.detail : gpu_last_error());
    fflush(stdout);

    gpu_stream_destroy(run.stream);
    gpu_stream_destroy(run.other_stream);
    gpu_buffer_destroy(run.buffers[0]);
    gpu_buffer_destroy(run.buffers[1]);
    gpu_event_destroy(run.event);
    gpu_graph_destroy(run.graph);
    gpu_kernel_destroy(run.kernel);
    fft_plan_destroy(run.plan);
    gpu_evidence_pipeline_destroy(run.pipeline);
    gpu_evidence_destroy(run.evidence[0]);
    gpu_evidence_destroy(run.evidence[1]);
    free(run.host);
    return passed;
}

/* The same, where a skip is no failure. */
static bool run_fft_check(gpu_device *device, const test_signal *signal)
{
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(signal, name);
    if (!signal->f64 || info_of(device).capabilities & GPU_CAP_F64)
        return run_check(device, name, check_fft, signal);
    printf("  skipped  %-24s the device has no f64\n", name);
    return true;
}

static void print_device(const gpu_device *device)
{
    gpu_device_info info = info_of(device);
    printf("%s: %s (%s)\n", info.selector, info.name, info.driver);
}

int run_selftest(int argc, char **argv)
{
    /* Powers of two, smooth and prime lengths, several passes, and every rank and type. */
    static const test_signal signals[] = {
        {1, {1024}, .batch = 64},
        {1, {1000}, .batch = 3},
        {1, {127}, .batch = 5},
        {1, {10007}, .batch = 2},
        {1, {262144}, .batch = 1},
        {2, {48, 100}, .batch = 2},
        {3, {16, 15, 32}, .batch = 2},
        {1, {4096}, .real = true, .batch = 3},
        {2, {135, 255}, .real = true, .batch = 1},
        {1, {1009}, .f64 = true, .batch = 3},
        {2, {64, 128}, .f64 = true, .batch = 2},
        {3, {12, 20, 30}, .f64 = true, .real = true, .batch = 2},
    };
    const char *selector = NULL;
    const cli_option options[] = {{"device", "SELECTOR", "check this device alone", &selector},
                                  {0}};
    parse_arguments(
        argc, argv,
        &(cli_syntax){"tandem selftest [OPTIONS]",
                      "Checks kernels, graphs, events, FFTs and the byte-exact calls on each GPU\n"
                      "and backend against results computed on the CPU. Exits with 1 if one fails.",
                      options});
    gpu_device *devices[MAX_DEVICES];
    size_t count = open_devices(selector, devices), failures = 0;
    for (size_t i = 0; i < count; i++) {
        print_device(devices[i]);
        failures += !run_check(devices[i], "kernels, graphs, events", check_runtime, NULL);
        for (size_t signal = 0; signal < COUNT_OF(signals); signal++)
            failures += !run_fft_check(devices[i], &signals[signal]);
        failures += !run_check(devices[i], "AES, digests", check_bytes, NULL);
        failures += !run_check(devices[i], "evidence pipeline", check_evidence, NULL);
        gpu_device_close(devices[i]);
    }
    if (failures)
        fail("%zu checks failed", failures);
    printf("All checks passed.\n");
    return 0;
}

int run_demo(int argc, char **argv)
{
    const char *selector = NULL;
    const cli_option options[] = {{"device", "SELECTOR", "run on this device", &selector}, {0}};
    parse_arguments(
        argc, argv,
        &(cli_syntax){"tandem demo [OPTIONS]",
                      "Transforms a real image of 512 by 512 there and back, and checks\n"
                      "it against the definition of the DFT.",
                      options});
    gpu_device *device;
    must(gpu_device_open(selector, &device));
    print_device(device);
    bool passed = run_fft_check(device, &(test_signal){2, {512, 512}, .real = true, .batch = 1});
    gpu_device_close(device);
    printf("`tandem --help` lists the commands.\n");
    return !passed;
}
