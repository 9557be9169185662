/* `tandem fft`. */
#include "npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct fft_options {
    const char *inverse, *real, *single, *axes, *length, *norm, *device, *engine;
} fft_options;

/* The plan's parameters, and the arrays that they point to. */
typedef struct file_transform {
    fft_params params;
    gpu_dtype input_type;
    int64_t strides[GPU_MAX_RANK];
    int64_t extents[GPU_MAX_RANK];
} file_transform;

static fft_norm parse_norm(const char *name)
{
    static const char *const names[] = {[FFT_NORM_BACKWARD] = "backward",
                                        [FFT_NORM_ORTHO] = "ortho",
                                        [FFT_NORM_FORWARD] = "forward",
                                        [FFT_NORM_NONE] = "none"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return (fft_norm)i;
    fail_usage("--norm: \"%s\" is not backward, ortho, forward or none", name);
}

static void parse_axes(const char *list, fft_params *params)
{
    for (const char *item = list;; item++) {
        char number[24];
        size_t length = strcspn(item, ",");
        snprintf(number, sizeof number, "%.*s", (int)length, item);
        if (params->axis_count == params->rank)
            fail_usage("--axes: \"%s\" names more than the array's %d axes", list, params->rank);
        params->axes[params->axis_count++] =
            (int)parse_integer(number, "--axes", -params->rank, params->rank - 1);
        item += length;
        if (!*item)
            return;
    }
}

/* As numpy.fft.irfftn does, this crops or pads the spectrum to suit the signal's length. */
static void set_signal_length(const fft_options *options, file_transform *transform)
{
    fft_params *params = &transform->params;
    int last = params->axis_count ? params->axes[params->axis_count - 1] : -1;
    last += last < 0 ? params->rank : 0;
    int64_t bins = params->shape[last];
    if (bins < (options->length ? 1 : 2))
        fail("axis %d has %" PRId64 " bins; a real inverse needs two, or one and --length", last,
             bins);
    params->shape[last] =
        options->length ? parse_integer(options->length, "--length", 1, INT64_MAX) : 2 * (bins - 1);
    transform->extents[last] = MIN(bins, params->shape[last] / 2 + 1);
    params->spectrum.extents = transform->extents;
}

static void describe(const fft_options *options, const npy_file *file, file_transform *transform)
{
    if (file->rank == 0)
        fail("%s holds a scalar, which has no axis to transform", file->path);
    bool real_input = options->real && !options->inverse;
    if (real_input && file->kind == 'c')
        fail("%s is complex, and --real needs real input", file->path);
    /* NumPy's rule: integers are transformed in double precision. */
    bool single = options->single || (file->kind == 'f' && file->item_size <= 4) ||
                  (file->kind == 'c' && file->item_size == 8);
    gpu_dtype real_type = single ? GPU_F32 : GPU_F64, complex_type = single ? GPU_C64 : GPU_C128;
    *transform = (file_transform){
        .params = FFT_PARAMS(.rank = file->rank, .norm = parse_norm(options->norm),
                             .signal = {.dtype = options->real ? real_type : complex_type},
                             .engine = options->engine, .may_overwrite_input = true,
                             .only = options->inverse ? FFT_INVERSE : FFT_FORWARD),
        .input_type = real_input ? real_type : complex_type,
    };
    fft_params *params = &transform->params;
    int64_t stride = 1;
    for (int i = 0; i < file->rank; i++) {
        int axis = file->fortran_order ? i : file->rank - 1 - i;
        params->shape[axis] = file->shape[axis];
        transform->strides[axis] = stride;
        stride *= MAX(file->shape[axis], 1);
    }
    (options->inverse ? &params->spectrum : &params->signal)->strides = transform->strides;
    if (options->axes)
        parse_axes(options->axes, params);
    if (options->real && options->inverse)
        set_signal_length(options, transform);
}

static gpu_buffer *allocate_for(gpu_device *device, const char *path, size_t size)
{
    gpu_buffer *buffer;
    if (gpu_buffer_alloc(device, size, &buffer) != GPU_OK)
        fail("%s is too large for the device: %s", path, gpu_last_error());
    return buffer;
}

static void transform_file(const fft_options *options, const char *in_path, const char *out_path)
{
    npy_file file;
    file_transform transform;
    npy_open(in_path, &file);
    describe(options, &file, &transform);

    gpu_device *device;
    must(gpu_device_open(options->device, &device));
    bool is_double = transform.input_type == GPU_F64 || transform.input_type == GPU_C128;
    if (is_double && !(info_of(device).capabilities & GPU_CAP_F64))
        fail("%s calls for double precision, and %s has no f64; pass --single", in_path,
             info_of(device).selector);
    size_t input_bytes = file.count * gpu_dtype_size(transform.input_type);
    gpu_buffer *input = allocate_for(device, in_path, input_bytes);
    fft_plan *plan;
    fft_plan_info info = FFT_PLAN_INFO();
    must(fft_plan_create(device, &transform.params, &plan));
    must(fft_plan_get_info(plan, &info));
    size_t output_bytes = options->inverse ? info.signal_bytes : info.spectrum_bytes;
    gpu_buffer *output = allocate_for(device, out_path, output_bytes);

    gpu_stream *stream = gpu_device_stream(device);
    void *host = must_allocate(MAX(input_bytes, output_bytes));
    npy_read(&file, transform.input_type, host);
    must(gpu_buffer_write(stream, input, 0, host, input_bytes));
    must(fft_execute(stream, plan, transform.params.only,
                     &(fft_buffers)FFT_BUFFERS(.input = input, .output = output)));
    must(gpu_buffer_read(stream, output, 0, host, output_bytes));
    npy_write(out_path, options->inverse ? &info.signal : &info.spectrum, host, output_bytes);

    free(host);
    fft_plan_destroy(plan);
    gpu_buffer_destroy(input);
    gpu_buffer_destroy(output);
    gpu_device_close(device);
}

int run_fft(int argc, char **argv)
{
    fft_options given = {.norm = "backward"};
    const cli_option options[] = {
        {"inverse", NULL, "transform from spectrum to signal", &given.inverse},
        {"real", NULL, "the signal is real, as for rfftn and irfftn", &given.real},
        {"axes", "LIST", "the axes to transform, such as 0,2 or -1; by default all", &given.axes},
        {"length", "N", "with --inverse --real, the signal's last transformed length",
         &given.length},
        {"norm", "NAME", "backward (the default), ortho, forward or none", &given.norm},
        {"single", NULL, "compute in single precision whatever the input's type", &given.single},
        {"device", "SELECTOR", "such as cuda, vulkan or vulkan:radeon", &given.device},
        {"engine", "NAME", "auto (the default), native, vendor, vkfft or cufft", &given.engine},
        {0},
    };
    char **paths = parse_arguments(
        argc, argv,
        &(cli_syntax){"tandem fft [OPTIONS] IN.npy OUT.npy",
                      "Transforms an array as numpy.fft.fftn does. Half and single precision are\n"
                      "computed in single precision, and all other types in double.",
                      options, 2, 2});
    if (given.length && !(given.inverse && given.real))
        fail_usage("--length goes with --inverse --real");
    transform_file(&given, paths[0], paths[1]);
    return 0;
}
