#include "transform.h"

#include "oracle.h"

#include "../pair.h"

bool device_computes(const gpu_device *on)
{
    fake_books *fake = strcmp(on->info.backend, "cuda") == 0 ? fake_driver() : NULL;
    if (fake && !fake->takes_launches)
        fake->takes_launches = true;
    return !fake;
}

const char *other_engine(const gpu_device *on)
{
    return on->backend->fft_library && device_computes(on) ? "vendor" : "native";
}

fft_params transform_params(int64_t length, const char *engine)
{
    return (fft_params)FFT_PARAMS(.rank = 1, .shape = {length}, .engine = engine,
                                  .only = FFT_FORWARD);
}

signal_values known_signal(void)
{
    signal_values made;
    fill_samples(made.values, false, 0, 2 * LONGEST_TRANSFORM);
    return made;
}

gpu_status check_spectrum(const signal_values *spectrum, int64_t length)
{
    const test_signal signal = {1, {length}, .batch = 1};
    known_bin bins[16];
    compute_bins(&signal, bins, COUNT_OF(bins));
    for (const known_bin *bin = bins; bin < bins + COUNT_OF(bins); bin++) {
        double error = bin_error(&signal, bin, (const char *)spectrum + bin->offset);
        if (error > error_limit(&signal))
            return gpu_fail(GPU_ERR_MISMATCH, "a bin of %d is off by %g", (int)length, error);
    }
    return GPU_OK;
}

static gpu_status run_between(gpu_stream *queue, const fft_plan *plan, const fft_buffers *buffers,
                              signal_values *data)
{
    GPU_TRY(gpu_buffer_write(queue, buffers->input, 0, data, sizeof *data));
    GPU_TRY(fft_execute(queue, plan, FFT_FORWARD, buffers));
    return gpu_buffer_read(queue, buffers->output, 0, data, sizeof *data);
}

gpu_status run_transform(gpu_device *on, gpu_stream *queue, const fft_plan *plan, int64_t length)
{
    bool computes = device_computes(on);
    signal_values data = known_signal();
    fft_buffers buffers = FFT_BUFFERS();
    gpu_status status = gpu_buffer_alloc(on, sizeof data, &buffers.input);
    if (status == GPU_OK)
        status = gpu_buffer_alloc(on, sizeof data, &buffers.output);
    if (status == GPU_OK)
        status = run_between(queue, plan, &buffers, &data);
    gpu_buffer_destroy(buffers.input);
    gpu_buffer_destroy(buffers.output);
    return status == GPU_OK && computes ? check_spectrum(&data, length) : status;
}

gpu_status plan_and_run_transform(gpu_device *on, gpu_stream *queue, int64_t length,
                                  const char *engine)
{
    fft_params params = transform_params(length, engine);
    fft_plan *plan;
    GPU_TRY(fft_plan_create(on, &params, &plan));
    gpu_status status = run_transform(on, queue, plan, length);
    fft_plan_destroy(plan);
    return status;
}
