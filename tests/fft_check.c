#include "fft_check.h"

#include "core/bytes.h"

#include <fftw3.h>

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define MARGIN 64
/* The relative L2 error allowed, in machine epsilons. Smooth lengths come to 2, and primes to 10.
 */
#define TOLERANCE 25

/* One side of the problem, worked out here rather than taken from the plan. */
typedef struct side {
    int64_t shape[GPU_MAX_RANK];
    gpu_tensor view; /* Of one plane. */
    int planes;
    bool real;
    size_t before, after;
    gpu_buffer *buffers[2];
    char *host[2];
} side;

typedef struct trial {
    const fft_params *params;
    bool f64;
    unsigned axis_mask;
    int half_axis;
    side signal, spectrum;
    char name[512];
} trial;

static void describe_axes(int rank, const int64_t *in_shape, const int64_t *out_shape,
                          unsigned axis_mask, fftwl_iodim64 *dims, fftwl_iodim64 *loops)
{
    ptrdiff_t in_stride = 1, out_stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        *(axis_mask >> axis & 1 ? dims++ : loops++) =
            (fftwl_iodim64){out_shape[axis], in_stride, out_stride};
        in_stride *= in_shape[axis];
        out_stride *= out_shape[axis];
    }
}

void reference_transform(exact *values, int rank, const int64_t *shape, unsigned axis_mask,
                         fft_direction direction)
{
    fftwl_iodim64 dims[GPU_MAX_RANK], loops[GPU_MAX_RANK];
    describe_axes(rank, shape, shape, axis_mask, dims, loops);
    int count = __builtin_popcount(axis_mask);
    fftwl_plan plan = fftwl_plan_guru64_dft(count, dims, rank - count, loops, values, values,
                                            direction == FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD,
                                            FFTW_ESTIMATE);
    fftwl_execute(plan);
    fftwl_destroy_plan(plan);
}

/* numpy.fft.irfftn: complex inverses along the other axes, then a real one. */
static exact *reference_real_inverse(const trial *run, exact *spectrum)
{
    int rank = run->params->rank;
    unsigned half = 1u << run->half_axis;
    reference_transform(spectrum, rank, run->spectrum.shape, run->axis_mask & ~half, FFT_INVERSE);
    exact *signal = new_memory((size_t)count_of_shape(rank, run->signal.shape) * sizeof *signal);
    fftwl_iodim64 dim = {0}, loops[GPU_MAX_RANK] = {{0}};
    describe_axes(rank, run->spectrum.shape, run->signal.shape, half, &dim, loops);
    dim.os *= 2;
    for (int i = 0; i < rank - 1; i++)
        loops[i].os *= 2;
    fftwl_plan plan = fftwl_plan_guru64_dft_c2r(1, &dim, rank - 1, loops, spectrum,
                                                (long double *)signal, FFTW_ESTIMATE);
    fftwl_execute(plan);
    fftwl_destroy_plan(plan);
    return signal;
}

static void lay_out(const trial *run, const fft_side *given, bool is_signal, side *out)
{
    const fft_params *params = run->params;
    *out = (side){.planes = 1 + given->split, .real = is_signal && run->half_axis >= 0};
    gpu_dtype part = run->f64 ? GPU_F64 : GPU_F32, whole = run->f64 ? GPU_C128 : GPU_C64;
    out->view =
        (gpu_tensor){.dtype = out->real || given->split ? part : whole, .rank = params->rank};
    int64_t stride = 1;
    for (int axis = params->rank - 1; axis >= 0; axis--) {
        int64_t length = params->shape[axis], bins = length / 2 + 1;
        bool halved = axis == run->half_axis;
        out->shape[axis] = halved && !is_signal ? bins : length;
        out->view.shape[axis] = given->extents ? given->extents[axis] : out->shape[axis];
        out->view.strides[axis] = given->strides ? given->strides[axis] : stride;
        stride *= halved && is_signal && params->in_place ? 2 * bins : out->view.shape[axis];
    }
    reach_of(&out->view, &out->before, &out->after);
}

static void name_trial(trial *run, size_t offset)
{
    const fft_params *params = run->params;
    bytes text = {0};
    bytes_print(&text,
                "%s, axes %#x, halved %d, in place %d, norm %d, offset %zu, planes %d/%d, shape",
                run->f64 ? "f64" : "f32", run->axis_mask, run->half_axis, params->in_place,
                params->norm, offset, run->signal.planes, run->spectrum.planes);
    for (int axis = 0; axis < params->rank; axis++)
        bytes_print(&text, " %" PRId64 " (%" PRId64 " by %" PRId64 ", %" PRId64 " by %" PRId64 ")",
                    params->shape[axis], run->signal.view.shape[axis],
                    run->signal.view.strides[axis], run->spectrum.view.shape[axis],
                    run->spectrum.view.strides[axis]);
    snprintf(run->name, sizeof run->name, "%s", text.data);
    bytes_free(&text);
}

/* Whatever is not data is NaN, so that reading it shows. */
static void allocate(side *one, const side *sharing, size_t offset)
{
    one->view.offset = round_up(MAX(one->before, sharing->before), 16) + MARGIN +
                       offset * gpu_dtype_size(one->view.dtype);
    size_t size = one->view.offset + MAX(one->after, sharing->after) + MARGIN;
    for (int plane = 0; plane < one->planes; plane++) {
        one->host[plane] = memset(new_memory(size), 0xff, size);
        one->buffers[plane] = new_buffer(size, NULL);
    }
}

static char *part_at(const trial *run, const side *of, char *const *planes, const int64_t *index,
                     int part)
{
    size_t byte = byte_of(&of->view, index);
    return of->planes == 2 ? planes[part] + byte
                           : planes[0] + byte + (size_t)part * (run->f64 ? 8 : 4);
}

static exact value_at(const trial *run, const side *of, char *const *planes, const int64_t *index)
{
    double parts[2] = {0};
    for (int part = 0; part < 2 - of->real; part++) {
        const char *at = part_at(run, of, planes, index, part);
        parts[part] = run->f64 ? *(const double *)at : *(const float *)at;
    }
    return parts[0] + I * parts[1];
}

static int64_t position_of(int rank, const int64_t *shape, const int64_t *index)
{
    int64_t position = 0;
    for (int axis = 0; axis < rank; axis++)
        position = position * shape[axis] + index[axis];
    return position;
}

/* Fills the side at random, and returns it as a dense array of its full shape. */
static exact *fill_input(const trial *run, const side *input)
{
    int rank = run->params->rank;
    int64_t count = count_of_shape(rank, input->view.shape), index[GPU_MAX_RANK];
    for (int64_t position = 0; position < count; position++) {
        index_at(rank, input->view.shape, position, index);
        for (int part = 0; part < 2 - input->real; part++) {
            void *at = part_at(run, input, input->host, index, part);
            (void)(run->f64 ? (*(double *)at = random_signed())
                            : (*(float *)at = (float)random_signed()));
        }
    }
    exact *values = new_memory((size_t)count_of_shape(rank, input->shape) * sizeof *values);
    for (int64_t position = 0; position < count; position++) {
        index_at(rank, input->view.shape, position, index);
        values[position_of(rank, input->shape, index)] = value_at(run, input, input->host, index);
    }
    return values;
}

static long double scale_of(const trial *run, fft_direction direction)
{
    long double points = 1;
    for (int axis = 0; axis < run->params->rank; axis++)
        points *= run->axis_mask >> axis & 1 ? run->params->shape[axis] : 1;
    const long double scales[][2] = {[FFT_NORM_BACKWARD] = {1, 1 / points},
                                     [FFT_NORM_ORTHO] = {1 / sqrtl(points), 1 / sqrtl(points)},
                                     [FFT_NORM_FORWARD] = {1 / points, 1},
                                     [FFT_NORM_NONE] = {1, 1}};
    return scales[run->params->norm][direction == FFT_INVERSE];
}

static long double squared(exact value)
{
    return creall(value) * creall(value) + cimagl(value) * cimagl(value);
}

/* `wanted` has the signal's shape. The error is relative to all of it, stored or not. */
static void compare(const trial *run, const side *output, char *const *got, const exact *wanted,
                    fft_direction direction)
{
    int rank = run->params->rank;
    int64_t count = count_of_shape(rank, output->view.shape), index[GPU_MAX_RANK];
    int64_t full_count = count_of_shape(rank, run->signal.shape);
    long double scale = scale_of(run, direction), error = 0, energy = 0;
    for (int64_t position = 0; position < full_count; position++)
        energy += squared(scale * wanted[position]);
    for (int64_t position = 0; position < count; position++) {
        index_at(rank, output->view.shape, position, index);
        error += squared(value_at(run, output, got, index) -
                         scale * wanted[position_of(rank, run->signal.shape, index)]);
    }
    double relative = (double)sqrtl(error / count / (energy / full_count));
    CHECK(relative <= TOLERANCE * (run->f64 ? DBL_EPSILON : FLT_EPSILON), "%s is off by %.2e: %s",
          direction == FFT_FORWARD ? "forward" : "inverse", relative, run->name);
}

/* Takes the side's elements as they came back, so that only the other bytes are compared. */
static void excuse(const side *of, char *const *got)
{
    int64_t index[GPU_MAX_RANK];
    for (int64_t position = 0; position < count_of_shape(of->view.rank, of->view.shape);
         position++) {
        index_at(of->view.rank, of->view.shape, position, index);
        size_t byte = byte_of(&of->view, index);
        for (int plane = 0; plane < of->planes; plane++)
            memcpy(of->host[plane] + byte, got[plane] + byte, gpu_dtype_size(of->view.dtype));
    }
}

static void check_direction(trial *run, const fft_plan *plan, fft_direction direction,
                            size_t offset)
{
    bool in_place = run->params->in_place, forward = direction == FFT_FORWARD;
    allocate(&run->spectrum, in_place ? &run->signal : &run->spectrum, offset);
    if (in_place) {
        run->signal.view.offset = run->spectrum.view.offset;
        memcpy(run->signal.host, run->spectrum.host, sizeof run->signal.host);
        memcpy(run->signal.buffers, run->spectrum.buffers, sizeof run->signal.buffers);
    } else {
        allocate(&run->signal, &run->signal, offset);
    }
    const side *sides[] = {forward ? &run->signal : &run->spectrum,
                           forward ? &run->spectrum : &run->signal};
    const side *in = sides[0], *out = sides[1];
    exact *wanted = fill_input(run, in);
    for (int i = 0; i < 2; i++)
        for (int plane = 0; plane < sides[i]->planes; plane++)
            OK(gpu_buffer_write(stream, sides[i]->buffers[plane], 0, sides[i]->host[plane],
                                gpu_buffer_size(sides[i]->buffers[plane])));
    fft_buffers buffers =
        FFT_BUFFERS(.input = in->buffers[0], .input_offset = in->view.offset,
                    .input_imag = in->buffers[1], .input_imag_offset = in->view.offset,
                    .output = out->buffers[0], .output_offset = out->view.offset,
                    .output_imag = out->buffers[1], .output_imag_offset = out->view.offset);
    OK(fft_execute(stream, plan, direction, &buffers));

    if (out->real)
        wanted = reference_real_inverse(run, wanted);
    else
        reference_transform(wanted, run->params->rank, run->signal.shape, run->axis_mask,
                            direction);
    for (int i = 1; i >= in_place; i--) {
        char *got[2] = {0};
        for (int plane = 0; plane < sides[i]->planes; plane++)
            got[plane] = read_all(stream, sides[i]->buffers[plane]);
        if (i == 1) {
            compare(run, out, got, wanted, direction);
            excuse(out, got);
        }
        if (in_place || (i == 0 && run->params->may_overwrite_input))
            excuse(in, got);
        for (int plane = 0; plane < sides[i]->planes; plane++)
            CHECK(memcmp(got[plane], sides[i]->host[plane],
                         gpu_buffer_size(sides[i]->buffers[plane])) == 0,
                  "direction %d changed %s: %s", direction,
                  i ? "bytes around its output" : "its input", run->name);
    }
}

void check_fft(const fft_params *params, size_t offset)
{
    gpu_dtype dtype = params->signal.dtype;
    trial run = {params, .f64 = dtype == GPU_F64 || dtype == GPU_C128, .half_axis = -1};
    skip_unless(!run.f64 || has(GPU_CAP_F64), "f64");
    for (int i = 0; i < (params->axis_count ? params->axis_count : params->rank); i++) {
        int axis = params->axis_count ? (params->axes[i] + params->rank) % params->rank : i;
        run.axis_mask |= 1u << axis;
        run.half_axis = dtype == GPU_F32 || dtype == GPU_F64 ? axis : -1;
    }
    lay_out(&run, &params->signal, true, &run.signal);
    lay_out(&run, &params->spectrum, false, &run.spectrum);
    name_trial(&run, offset);

    fft_plan *plan;
    CHECK(fft_plan_create(device, params, &plan) == GPU_OK, "%s: %s", gpu_last_error(), run.name);
    own(OWNED_PLAN, plan);
    uint64_t compiles = usage_now().compiles;
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++)
        if (!params->only || params->only == direction)
            check_direction(&run, plan, direction, offset);
    CHECK(usage_now().compiles == compiles, "executing compiled a kernel: %s", run.name);
    drop(plan);
}
