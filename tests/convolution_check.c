#include "convolution_check.h"

/* Two transforms forward and one back. */
#define TRANSFORMS 3

static gpu_dtype dtype_of(const fft_convolution_params *params)
{
    return params->dtype ? params->dtype : GPU_C64;
}

static void destroy_plan(void *plan)
{
    fft_convolution_destroy(plan);
}

fft_convolution *new_convolution(const fft_convolution_params *params)
{
    skip_unless(dtype_part(dtype_of(params)) != GPU_F64 || has(GPU_CAP_F64), "f64");
    fft_convolution *plan;
    OK(fft_convolution_create(device, params, &plan));
    after_test(destroy_plan, plan);
    return plan;
}

static void name_trial(convolution_trial *trial, size_t offset)
{
    static const char *const modes[] = {"circular", "full", "same", "valid"};
    const fft_convolution_params *params = trial->problem.params;
    bytes text = {0};
    bytes_print(&text, "%s %s, axes %#x, offset %zu%s", modes[params->mode],
                params->correlate ? "correlation" : "convolution", trial->problem.axis_mask, offset,
                params->in_place ? ", in place" : "");
    print_layout(&text, "input", &trial->input);
    print_layout(&text, "filter", &trial->filter);
    print_layout(&text, "output", &trial->output);
    snprintf(trial->name, sizeof trial->name, "%s", text.data);
    bytes_free(&text);
}

static void check_reported(const gpu_tensor *its, size_t size, const guarded *ours,
                           const char *name)
{
    size_t before, after;
    reach_of(&ours->view, &before, &after);
    CHECK(its->dtype == ours->view.dtype && its->offset == before && size == before + after &&
              memcmp(its->shape, ours->view.shape, (size_t)ours->view.rank * sizeof(int64_t)) == 0,
          "the plan reports another layout: %s", name);
}

convolution_trial new_convolution_trial(const fft_convolution_params *params, size_t offset)
{
    convolution_trial trial = {new_convolution(params), FFT_CONVOLUTION_INFO(),
                               reference_convolution_of(params)};
    gpu_dtype dtype = dtype_of(params);
    int rank = params->rank;
    trial.input = guarded_layout(dtype, false, rank, params->shape, params->input_strides);
    trial.filter =
        guarded_layout(dtype, false, rank, trial.problem.filter_shape, params->filter_strides);
    trial.output =
        guarded_layout(dtype, false, rank, trial.problem.output_shape, params->output_strides);
    name_trial(&trial, offset);

    const fft_convolution_info *info = &trial.info;
    OK(fft_convolution_get_info(trial.plan, &trial.info));
    check_reported(&info->input, info->input_bytes, &trial.input, trial.name);
    check_reported(&info->filter, info->filter_bytes, &trial.filter, trial.name);
    check_reported(&info->output, info->output_bytes, &trial.output, trial.name);

    guarded_allocate(&trial.input, params->in_place ? &trial.output : NULL, offset);
    guarded_allocate(&trial.filter, NULL, offset);
    if (!params->in_place)
        guarded_allocate(&trial.output, NULL, offset);
    trial.buffers =
        (fft_convolution_buffers)FFT_CONVOLUTION_BUFFERS(.input = guarded_location(&trial.input),
                                                         .filter = guarded_location(&trial.filter));
    /* In place, the output may be named or left out. */
    if (!params->in_place || offset % 2)
        trial.buffers.output = guarded_location(&trial.output);
    return trial;
}

void refill_convolution(convolution_trial *trial, bool filter_too)
{
    if (filter_too)
        trial->filter_values = guarded_fill(&trial->filter);
    guarded_clear(&trial->output);
    trial->wanted = reference_convolve(&trial->problem, guarded_fill(&trial->input),
                                       trial->filter_values, &trial->mean_power);
}

static void collect_errors(convolution_trial *trial)
{
    CHECK(guarded_fetch(&trial->output, &trial->output, NULL),
          "bytes around the output changed: %s", trial->name);
    CHECK(guarded_fetch(&trial->input, NULL, NULL), "the input changed: %s", trial->name);
    CHECK(guarded_fetch(&trial->filter, NULL, NULL), "the filter changed: %s", trial->name);
    add_errors(&trial->errors, &trial->output, trial->wanted, trial->mean_power);
}

void check_convolved(convolution_trial *trial)
{
    collect_errors(trial);
    const fft_convolution_params *params = trial->problem.params;
    /* A linear mode is free to pad to a smooth length. */
    bool smooth = true;
    for (int axis = 0; axis < params->rank && params->mode == FFT_CIRCULAR; axis++)
        smooth &= !(trial->problem.axis_mask >> axis & 1) || is_smooth_length(params->shape[axis]);
    gpu_dtype part = dtype_part(dtype_of(params));
    check_errors(&trial->errors, TRANSFORMS * native_tolerance(part == GPU_F64, smooth),
                 gpu_dtype_size(part) < sizeof(float), trial->name);
    trial->errors = (error_sum){0};
}

void check_convolution(const fft_convolution_params *params, size_t offset)
{
    convolution_trial trial = new_convolution_trial(params, offset);
    uint64_t compiles = usage_now().compiles;
    for (size_t runs = runs_needed(trial.output.count); runs; runs--) {
        refill_convolution(&trial, true);
        OK(fft_convolve(stream, trial.plan, &trial.buffers));
        (runs > 1 ? collect_errors : check_convolved)(&trial);
    }
    CHECK(usage_now().compiles == compiles, "executing compiled a kernel: %s", trial.name);
}
