#include "problems.h"

#include "mpi/splits.h"
#include "oracle.h"

#include <fftw3.h>

#include <math.h>

bool signal_is_real(const fft_mpi_params *params)
{
    return params->dtype == GPU_F32 || params->dtype == GPU_F64;
}

bool is_double(const fft_mpi_params *params)
{
    return params->dtype == GPU_F64 || params->dtype == GPU_C128;
}

static fft_mpi_box whole_box(const fft_mpi_params *params, bool spectrum)
{
    fft_mpi_box whole = {0};
    memcpy(whole.shape, params->shape, sizeof whole.shape);
    if (spectrum && signal_is_real(params))
        whole.shape[params->rank - 1] = whole.shape[params->rank - 1] / 2 + 1;
    return whole;
}

static void cut_at_random(int rank, fft_mpi_box area, int count, fft_mpi_box *boxes)
{
    if (count == 1) {
        random_order(rank, area.order);
        *boxes = area;
        return;
    }
    int axis = (int)random_below(rank), first = 1 + (int)random_below(count - 1);
    fft_mpi_box rest = area;
    area.shape[axis] =
        ONE_IN(2) ? area.shape[axis] * first / count : (int64_t)random_below(area.shape[axis] + 1);
    rest.start[axis] += area.shape[axis];
    rest.shape[axis] -= area.shape[axis];
    bool swapped = ONE_IN(2);
    cut_at_random(rank, area, first, swapped ? boxes + count - first : boxes);
    cut_at_random(rank, rest, count - first, swapped ? boxes : boxes + first);
}

static fft_mpi_box brick_of(int rank, fft_mpi_box area, int index, int count)
{
    int grid[FFT_MPI_MAX_RANK] = {1, 1, 1};
    for (int factor = 2, axis = rank - 1; count > 1; factor++) {
        for (; count % factor == 0; count /= factor) {
            grid[axis] *= factor;
            axis = (axis + 1) % rank;
        }
    }
    for (int axis = 0; axis < rank; index /= grid[axis++]) {
        int64_t length = area.shape[axis], place = index % grid[axis];
        area.start[axis] = length * place / grid[axis];
        area.shape[axis] = length * (place + 1) / grid[axis] - area.start[axis];
    }
    return area;
}

static void split_side(const fft_mpi_params *common, side which, split how, int count,
                       fft_mpi_box *boxes)
{
    transform task;
    OK(read_transform(common, &task));
    fft_mpi_box whole = whole_box(common, which == SPECTRUM), both[SIDES];
    if (how == IRREGULAR)
        cut_at_random(common->rank, whole, count, boxes);
    for (int i = 0; i < count && how != IRREGULAR; i++) {
        if (how < BRICKS) {
            (how < PENCILS ? split_slabs : split_pencils)(&task, i, count, how % 2, both);
            boxes[i] = both[which];
        } else if (how == BRICKS) {
            boxes[i] = brick_of(common->rank, whole, i, count);
        } else {
            boxes[i] = i == (how == ON_FIRST ? 0 : count - 1) ? whole : (fft_mpi_box){0};
        }
    }
}

fft_mpi_params *split_among(const fft_mpi_params *common, split signal, split spectrum, int count)
{
    fft_mpi_params *each = must_allocate((size_t)count * sizeof *each);
    fft_mpi_box *boxes = must_allocate(2 * (size_t)count * sizeof *boxes);
    split_side(common, SIGNAL, signal, count, boxes);
    split_side(common, SPECTRUM, spectrum, count, boxes + count);
    for (int i = 0; i < count; i++) {
        each[i] = *common;
        each[i].signal = boxes[i];
        each[i].spectrum = boxes[count + i];
    }
    free(boxes);
    return each;
}

fft_mpi_params *random_problem(int count, int64_t longest_axis)
{
    static const gpu_dtype dtypes[] = {GPU_F32, GPU_F64, GPU_C64, GPU_C128};
    fft_mpi_params common = FFT_MPI_PARAMS(.rank = ONE_IN(3) ? 2 : 3);
    common.dtype = ANY_OF(dtypes);
    common.norm = (fft_norm)random_below(FFT_NORM_NONE + 1);
    for (int axis = 0; axis < common.rank; axis++)
        common.shape[axis] = 1 + (int64_t)random_below(ONE_IN(8) ? 3 : longest_axis);
    split signal = ONE_IN(3) ? IRREGULAR : (split)random_below(SPLITS);
    fft_mpi_params *each =
        split_among(&common, signal, ONE_IN(3) ? signal : (split)random_below(SPLITS), count);
    for (fft_mpi_params *one = each; one < each + count; one++) {
        one->in_place = ONE_IN(2);
        one->padded = signal_is_real(one) && ONE_IN(2);
        one->may_overwrite_input = ONE_IN(4);
    }
    return each;
}

local_array local_array_of(const fft_mpi_params *params, bool spectrum)
{
    const fft_mpi_box *its = spectrum ? &params->spectrum : &params->signal;
    gpu_dtype complex_type = is_double(params) ? GPU_C128 : GPU_C64;
    bool real = !spectrum && signal_is_real(params), ordered = false;
    local_array made = {{.dtype = real ? params->dtype : complex_type, .rank = params->rank},
                        .count = 1,
                        .whole_count = 1};
    for (int axis = 0; axis < params->rank; axis++) {
        made.start[axis] = its->start[axis];
        made.count *= (size_t)(made.tensor.shape[axis] = its->shape[axis]);
        made.whole_count *= (size_t)(made.whole[axis] = whole_box(params, spectrum).shape[axis]);
        ordered |= its->order[axis] != 0;
    }
    int64_t stride = 1;
    for (int i = params->rank - 1; i >= 0; i--) {
        int axis = ordered ? its->order[i] : i;
        bool padded = real && axis == params->rank - 1 && (params->padded || params->in_place);
        made.tensor.strides[axis] = stride;
        stride *= padded ? 2 * (its->shape[axis] / 2 + 1) : its->shape[axis];
    }
    made.bytes = made.count ? (size_t)stride * gpu_dtype_size(made.tensor.dtype) : 0;
    return made;
}

exact *fftw_transform(const exact *values, int rank, const int64_t *signal_shape, unsigned axes,
                      bool real, fft_direction direction, fft_norm norm)
{
    bool forward = direction == FFT_FORWARD;
    fftwl_iodim64 dims[2][FFT_MPI_MAX_RANK];
    int counts[2] = {0};
    ptrdiff_t strides[2] = {1, 1};
    long double points = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int along = (int)(axes >> axis & 1);
        ptrdiff_t length = signal_shape[axis];
        dims[along][FFT_MPI_MAX_RANK - ++counts[along]] =
            (fftwl_iodim64){length, strides[!forward], strides[forward]};
        points *= along ? (long double)length : 1;
        strides[0] *= length;
        strides[1] *= real && axis == rank - 1 ? length / 2 + 1 : length;
    }
    exact *in = must_allocate((size_t)strides[!forward] * sizeof *in);
    exact *out = must_allocate((size_t)strides[forward] * sizeof *out);
    long double *reals = must_allocate((size_t)strides[0] * sizeof *reals);
    memcpy(in, values, (size_t)strides[!forward] * sizeof *in);
    for (ptrdiff_t i = 0; real && forward && i < strides[0]; i++)
        reals[i] = creall(in[i]);
#define DIMS                                                                                       \
    counts[1], dims[1] + FFT_MPI_MAX_RANK - counts[1], counts[0],                                  \
        dims[0] + FFT_MPI_MAX_RANK - counts[0]
    fftwl_plan plan = !real ? fftwl_plan_guru64_dft(DIMS, in, out, forward ? -1 : 1, FFTW_ESTIMATE)
                      : forward ? fftwl_plan_guru64_dft_r2c(DIMS, reals, out, FFTW_ESTIMATE)
                                : fftwl_plan_guru64_dft_c2r(DIMS, in, reals, FFTW_ESTIMATE);
    CHECK(plan, "FFTW has no plan");
    fftwl_execute(plan);
    fftwl_destroy_plan(plan);
    long double divisor = norm == FFT_NORM_ORTHO                                     ? sqrtl(points)
                          : norm == (forward ? FFT_NORM_FORWARD : FFT_NORM_BACKWARD) ? points
                                                                                     : 1;
    for (ptrdiff_t i = 0; i < strides[forward]; i++)
        out[i] = (real && !forward ? reals[i] : out[i]) / divisor;
    free(in);
    free(reals);
    return out;
}

answer answer_of(const fft_mpi_params *params, fft_direction direction)
{
    bool forward = direction == FFT_FORWARD, real = signal_is_real(params);
    size_t inputs = local_array_of(params, !forward).whole_count;
    size_t outputs = local_array_of(params, forward).whole_count;
    answer made = {must_allocate(inputs * sizeof(exact))};
    for (size_t i = 0; i < inputs; i++)
        made.input[i] = sample_at(2 * i) + (real && forward ? 0 : sample_at(2 * i + 1)) * I;
    made.output = fftw_transform(made.input, params->rank, params->shape, (1u << params->rank) - 1,
                                 real, direction, params->norm);
    for (size_t i = 0; i < outputs; i++)
        made.mean_power += creall(made.output[i] * conjl(made.output[i])) / (long double)outputs;
    return made;
}

void answer_free(answer *known)
{
    free(known->input);
    free(known->output);
}

size_t element_offset(const gpu_tensor *tensor, size_t index)
{
    size_t elements = 0;
    for (int axis = tensor->rank - 1; axis >= 0; index /= (size_t)tensor->shape[axis--])
        elements += index % (size_t)tensor->shape[axis] * (size_t)tensor->strides[axis];
    return tensor->offset + elements * gpu_dtype_size(tensor->dtype);
}

exact load_value(const void *from, gpu_dtype dtype)
{
    double doubles[2] = {0};
    float floats[2] = {0};
    bool f64 = dtype == GPU_F64 || dtype == GPU_C128;
    memcpy(f64 ? (void *)doubles : floats, from, gpu_dtype_size(dtype));
    return f64 ? doubles[0] + doubles[1] * I : floats[0] + floats[1] * I;
}

void store_value(void *to, gpu_dtype dtype, exact value)
{
    const double doubles[] = {(double)creall(value), (double)cimagl(value)};
    const float floats[] = {(float)creall(value), (float)cimagl(value)};
    memcpy(to, dtype == GPU_F64 || dtype == GPU_C128 ? (const void *)doubles : floats,
           gpu_dtype_size(dtype));
}

static size_t whole_index(const local_array *array, size_t index)
{
    size_t found = 0, stride = 1;
    for (int axis = array->tensor.rank - 1; axis >= 0; axis--) {
        found += ((size_t)array->start[axis] + index % (size_t)array->tensor.shape[axis]) * stride;
        index /= (size_t)array->tensor.shape[axis];
        stride *= (size_t)array->whole[axis];
    }
    return found;
}

void scatter(const local_array *array, const exact *whole, void *memory)
{
    for (size_t i = 0; i < array->count; i++)
        store_value((char *)memory + element_offset(&array->tensor, i), array->tensor.dtype,
                    whole[whole_index(array, i)]);
}

long double squared_error(const local_array *array, const exact *whole, const void *memory)
{
    long double sum = 0;
    for (size_t i = 0; i < array->count; i++) {
        exact error = whole[whole_index(array, i)] -
                      load_value((const char *)memory + element_offset(&array->tensor, i),
                                 array->tensor.dtype);
        sum += creall(error * conjl(error));
    }
    return sum;
}
