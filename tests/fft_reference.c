#include "fft_reference.h"

#include "views.h"

#include <fftw3.h>

#include <math.h>

enum {
    FIRST = 1,
    LAST = 2
};

/* To be orthogonal, a transform scales some ends of its input up by sqrt(2), and of its output
 * down. Its period is 2 (n + extra). */
static const struct {
    fftwl_r2r_kind fftw;
    fft_kind inverse;
    int extra;
    unsigned input_ends, output_ends;
} kinds[] = {
    [FFT_DCT1] = {FFTW_REDFT00, FFT_DCT1, -1, FIRST | LAST, FIRST | LAST},
    [FFT_DCT2] = {FFTW_REDFT10, FFT_DCT3, 0, 0, FIRST},
    [FFT_DCT3] = {FFTW_REDFT01, FFT_DCT2, 0, FIRST, 0},
    [FFT_DCT4] = {FFTW_REDFT11, FFT_DCT4},
    [FFT_DST1] = {FFTW_RODFT00, FFT_DST1, 1},
    [FFT_DST2] = {FFTW_RODFT10, FFT_DST3, 0, 0, LAST},
    [FFT_DST3] = {FFTW_RODFT01, FFT_DST2, 0, LAST, 0},
    [FFT_DST4] = {FFTW_RODFT11, FFT_DST4},
};

static int named_axis(int rank, int axis_count, const int *axes, int entry)
{
    return axis_count ? (axes[entry] + rank) % rank : entry;
}

reference_problem reference_problem_of(const fft_params *params)
{
    reference_problem problem = {.rank = params->rank, .half_axis = -1, .norm = params->norm};
    gpu_dtype signal = params->signal.dtype ? params->signal.dtype : GPU_C64;
    bool real = !dtype_is_complex(signal);
    for (int i = 0; i < (params->axis_count ? params->axis_count : params->rank); i++) {
        int axis = named_axis(params->rank, params->axis_count, params->axes, i);
        problem.axis_mask |= 1u << axis;
        problem.kinds[axis] = params->kinds[i];
        if (real && params->kinds[i] == FFT_DFT)
            problem.half_axis = axis;
    }
    for (int axis = 0; axis < params->rank; axis++) {
        int64_t length = problem.shapes[0][axis] = params->shape[axis];
        problem.shapes[1][axis] = axis == problem.half_axis ? length / 2 + 1 : length;
    }
    gpu_dtype part = holds_integers(signal) ? GPU_F32 : dtype_part(signal);
    gpu_dtype usual = real && problem.half_axis < 0 ? part : dtype_complex(part);
    problem.dtypes[0] = signal;
    problem.dtypes[1] = params->spectrum.dtype ? params->spectrum.dtype : usual;
    problem.f64 = part == GPU_F64 || dtype_part(problem.dtypes[1]) == GPU_F64;
    return problem;
}

int64_t reference_period(const reference_problem *problem, int axis)
{
    if (!(problem->axis_mask >> axis & 1))
        return 1;
    fft_kind kind = problem->kinds[axis];
    int64_t length = problem->shapes[0][axis];
    return kind == FFT_DFT ? length : 2 * (length + kinds[kind].extra);
}

static exact *new_values(int rank, const int64_t *shape)
{
    return new_memory((size_t)count_of_shape(rank, shape) * sizeof(exact));
}

static void run_once(fftwl_plan plan)
{
    CHECK(plan, "FFTW made no plan");
    fftwl_execute(plan);
    fftwl_destroy_plan(plan);
}

void reference_transform(exact *values, int rank, const int64_t *shape, unsigned axis_mask,
                         fft_direction direction)
{
    fftwl_iodim64 dims[GPU_MAX_RANK], loops[GPU_MAX_RANK];
    int dim_count = 0, loop_count = 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t stride = count_of_shape(rank - axis - 1, shape + axis + 1);
        *(axis_mask >> axis & 1 ? &dims[dim_count++] : &loops[loop_count++]) =
            (fftwl_iodim64){shape[axis], stride, stride};
    }
    run_once(fftwl_plan_guru64_dft(dim_count, dims, loop_count, loops, values, values,
                                   direction == FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD,
                                   FFTW_ESTIMATE));
}

/* An array seen as [outer][length][inner]. */
typedef struct lines {
    int64_t outer, length, inner;
} lines;

static lines lines_along(int rank, const int64_t *shape, int axis)
{
    return (lines){count_of_shape(axis, shape), shape[axis],
                   count_of_shape(rank - axis - 1, shape + axis + 1)};
}

static void scale_ends(exact *values, lines at, unsigned ends, long double factor)
{
    for (int64_t i = 0; i < at.outer * at.inner; i++) {
        exact *line = values + i / at.inner * at.length * at.inner + i % at.inner;
        line[0] *= ends & FIRST ? factor : 1;
        line[(at.length - 1) * at.inner] *= ends & LAST ? factor : 1;
    }
}

/* Real and imaginary parts are lines of their own. */
static void cosine_or_sine(exact *values, lines at, fft_kind kind, bool orthogonal)
{
    int64_t reals = 2 * at.inner;
    fftwl_iodim64 dim = {at.length, reals, reals};
    fftwl_iodim64 loops[] = {{at.outer, at.length * reals, at.length * reals}, {reals, 1, 1}};
    if (orthogonal)
        scale_ends(values, at, kinds[kind].input_ends, sqrtl(2));
    run_once(fftwl_plan_guru64_r2r(1, &dim, 2, loops, (long double *)values, (long double *)values,
                                   &kinds[kind].fftw, FFTW_ESTIMATE));
    if (orthogonal)
        scale_ends(values, at, kinds[kind].output_ends, 1 / sqrtl(2));
}

/* Between a signal, whose imaginary parts are zero, and the lower half of its spectrum. */
static exact *real_transform(const reference_problem *problem, fft_direction direction, exact *from)
{
    bool forward = direction == FFT_FORWARD;
    exact *to = new_values(problem->rank, problem->shapes[forward]);
    lines at = lines_along(problem->rank, problem->shapes[0], problem->half_axis);
    int64_t sizes[] = {2 * at.length * at.inner, (at.length / 2 + 1) * at.inner};
    int64_t in = forward ? 2 : 1, out = forward ? 1 : 2;
    fftwl_iodim64 dim = {at.length, in * at.inner, out * at.inner};
    fftwl_iodim64 loops[] = {{at.outer, sizes[!forward], sizes[forward]}, {at.inner, in, out}};
    run_once(
        forward
            ? fftwl_plan_guru64_dft_r2c(1, &dim, 2, loops, (long double *)from, to, FFTW_ESTIMATE)
            : fftwl_plan_guru64_dft_c2r(1, &dim, 2, loops, from, (long double *)to, FFTW_ESTIMATE));
    return to;
}

static long double scale_of(const reference_problem *problem, fft_direction direction)
{
    long double points = 1;
    for (int axis = 0; axis < problem->rank; axis++)
        points *= reference_period(problem, axis);
    const long double scales[][2] = {[FFT_NORM_BACKWARD] = {1, 1 / points},
                                     [FFT_NORM_ORTHO] = {1 / sqrtl(points), 1 / sqrtl(points)},
                                     [FFT_NORM_FORWARD] = {1 / points, 1},
                                     [FFT_NORM_NONE] = {1, 1}};
    return scales[problem->norm][direction == FFT_INVERSE];
}

/* As in NumPy, the halved axis comes first going forward, and last going back. */
exact *reference_fft(const reference_problem *problem, fft_direction direction, exact *values)
{
    bool forward = direction == FFT_FORWARD;
    int rank = problem->rank;
    const int64_t *shape = problem->shapes[1];
    if (problem->half_axis >= 0 && forward)
        values = real_transform(problem, direction, values);
    unsigned complex_axes = 0;
    for (int axis = 0; axis < rank; axis++) {
        fft_kind kind = problem->kinds[axis];
        if (kind != FFT_DFT)
            cosine_or_sine(values, lines_along(rank, shape, axis),
                           forward ? kind : kinds[kind].inverse, problem->norm == FFT_NORM_ORTHO);
        else if (axis != problem->half_axis)
            complex_axes |= problem->axis_mask & 1u << axis;
    }
    reference_transform(values, rank, shape, complex_axes, direction);
    if (problem->half_axis >= 0 && !forward)
        values = real_transform(problem, direction, values);
    long double scale = scale_of(problem, direction);
    for (int64_t i = count_of_shape(rank, problem->shapes[forward]) - 1; i >= 0; i--)
        values[i] *= scale;
    return values;
}

/* Element i of the result is element i + start of `values`, wrapped round, or else zero if `wraps`
 * lacks the axis. */
static exact *window(const exact *values, int rank, const int64_t *from, const int64_t *to,
                     const int64_t *start, unsigned wraps)
{
    exact *result = new_values(rank, to);
    int64_t count = count_of_shape(rank, to), index[GPU_MAX_RANK];
    for (int64_t i = 0; i < count; i++) {
        index_at(rank, to, i, index);
        int64_t source = 0;
        bool inside = true;
        for (int axis = 0; axis < rank; axis++) {
            int64_t at = index[axis] + (start ? start[axis] : 0);
            inside &= at < from[axis] || wraps >> axis & 1;
            source = source * from[axis] + (at + from[axis]) % from[axis];
        }
        result[i] = inside ? values[source] : 0;
    }
    return result;
}

exact *reference_resize(exact *values, int rank, const int64_t *from, const int64_t *to)
{
    bool same = memcmp(from, to, (size_t)rank * sizeof *to) == 0;
    return same ? values : window(values, rank, from, to, NULL, 0);
}

long double reference_mean_power(const exact *values, size_t count)
{
    long double energy = 0;
    for (size_t i = 0; i < count; i++)
        energy += power_of(values[i]);
    return energy / count;
}

reference_convolution reference_convolution_of(const fft_convolution_params *params)
{
    reference_convolution problem = {params};
    for (int i = 0; i < (params->axis_count ? params->axis_count : params->rank); i++)
        problem.axis_mask |= 1u << named_axis(params->rank, params->axis_count, params->axes, i);
    for (int axis = 0; axis < params->rank; axis++) {
        bool convolved = problem.axis_mask >> axis & 1;
        int64_t n = params->shape[axis], m = params->filter_shape[axis];
        if (!m)
            m = convolved ? n : 1;
        const int64_t lengths[] = {
            [FFT_CIRCULAR] = n, [FFT_FULL] = n + m - 1, [FFT_SAME] = n, [FFT_VALID] = n - m + 1};
        problem.filter_shape[axis] = m;
        problem.output_shape[axis] = convolved ? lengths[params->mode] : n;
    }
    return problem;
}

exact *reference_convolve(const reference_convolution *problem, exact *input, const exact *filter,
                          long double *mean_power)
{
    const fft_convolution_params *params = problem->params;
    int rank = params->rank;
    int64_t padded[GPU_MAX_RANK] = {0}, start[GPU_MAX_RANK] = {0}, points = 1;
    for (int axis = 0; axis < rank; axis++) {
        bool convolved = problem->axis_mask >> axis & 1;
        int64_t tail = convolved && params->mode ? problem->filter_shape[axis] - 1 : 0;
        const int64_t starts[] = {[FFT_SAME] = tail / 2, [FFT_VALID] = tail};
        padded[axis] = params->shape[axis] + tail;
        /* A full correlation begins with its negative lags. */
        start[axis] = starts[params->mode] - (params->correlate ? tail : 0);
        points *= convolved ? padded[axis] : 1;
    }
    exact *x = reference_resize(input, rank, params->shape, padded);
    exact *h = window(filter, rank, problem->filter_shape, padded, NULL, ~problem->axis_mask);
    reference_transform(x, rank, padded, problem->axis_mask, FFT_FORWARD);
    reference_transform(h, rank, padded, problem->axis_mask, FFT_FORWARD);
    size_t count = (size_t)count_of_shape(rank, padded);
    for (size_t i = 0; i < count; i++)
        x[i] *= (params->correlate ? conjl(h[i]) : h[i]) / points;
    reference_transform(x, rank, padded, problem->axis_mask, FFT_INVERSE);
    *mean_power = reference_mean_power(x, count);
    return window(x, rank, padded, problem->output_shape, start, ~0u);
}
