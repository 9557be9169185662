#include "fft/problem.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static gpu_status read_axes(const fft_params *params, fft_problem *problem, int *last_axis)
{
    if (params->rank < 1 || params->rank > GPU_MAX_RANK)
        return gpu_fail(GPU_ERR_INVALID, "fft: rank %d is not within 1 to %d", params->rank,
                        GPU_MAX_RANK);
    problem->rank = params->rank;
    int axes[GPU_MAX_RANK], count;
    GPU_TRY(resolve_axes(params->rank, params->axes, params->axis_count, "fft", axes, &count));
    for (int i = 0; i < count; i++) {
        if (params->shape[axes[i]] < 1)
            return gpu_fail(GPU_ERR_INVALID,
                            "fft: axis %d has length %" PRId64 "; a transform needs 1 or more",
                            axes[i], params->shape[axes[i]]);
        if ((unsigned)params->kinds[i] > FFT_DST4)
            return gpu_fail(GPU_ERR_INVALID, "fft: %d is not a kind of transform",
                            params->kinds[i]);
        if (params->kinds[i] != FFT_DFT)
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "fft: axis %d asks for a cosine or sine transform, which the vkfft and "
                            "cufft engines decline",
                            axes[i]);
        problem->axis_mask |= 1u << axes[i];
        *last_axis = axes[i];
    }
    return GPU_OK;
}

static gpu_status read_types(const gpu_device *device, const fft_params *params,
                             fft_problem *problem, gpu_dtype *signal)
{
    *signal = params->signal.dtype ? params->signal.dtype : GPU_C64;
    gpu_dtype precision = dtype_part(*signal), spectrum = params->spectrum.dtype;
    if (precision != GPU_F32 && precision != GPU_F64)
        return gpu_fail(gpu_dtype_size(*signal) ? GPU_ERR_UNSUPPORTED : GPU_ERR_INVALID,
                        "fft: the signal's type is %s; it must be f32, f64, c64 or c128",
                        gpu_dtype_name(*signal));
    problem->complex_type = precision == GPU_F32 ? GPU_C64 : GPU_C128;
    if (spectrum && spectrum != problem->complex_type)
        return gpu_fail(dtype_is_complex(spectrum) ? GPU_ERR_UNSUPPORTED : GPU_ERR_INVALID,
                        "fft: the spectrum's type is %s; for a signal of %s it must be %s",
                        gpu_dtype_name(spectrum), gpu_dtype_name(*signal),
                        gpu_dtype_name(problem->complex_type));
    if (params->signal.split && !dtype_is_complex(*signal))
        return gpu_fail(GPU_ERR_INVALID, "fft: a real signal cannot be split");
    if (precision == GPU_F64)
        return device_require(device, GPU_CAP_F64, "an FFT in double precision");
    return GPU_OK;
}

static gpu_status read_extents(const fft_problem *problem, const int64_t *extents,
                               const problem_side *side, int64_t stored[GPU_MAX_RANK])
{
    for (int axis = 0; axis < problem->rank; axis++) {
        int64_t full = side->shape[axis];
        stored[axis] = extents && extents[axis] ? extents[axis] : full;
        if (stored[axis] == full)
            continue;
        if (!(problem->axis_mask >> axis & 1))
            return gpu_fail(GPU_ERR_INVALID,
                            "%s: axis %d is not transformed, so its extent must be its length, "
                            "%" PRId64 ", not %" PRId64,
                            side->name, axis, full, stored[axis]);
        if (stored[axis] < 1 || stored[axis] > full)
            return gpu_fail(GPU_ERR_INVALID,
                            "%s: extent %" PRId64 " of axis %d is not within 1 to %" PRId64,
                            side->name, stored[axis], axis, full);
    }
    return GPU_OK;
}

static gpu_status read_side(const fft_problem *problem, const fft_side *given, gpu_dtype dtype,
                            problem_side *side)
{
    int64_t stored[GPU_MAX_RANK] = {0}, padded[GPU_MAX_RANK];
    GPU_TRY(read_extents(problem, given->extents, side, stored));
    memcpy(padded, stored, sizeof padded);
    if (problem->in_place && !dtype_is_complex(dtype))
        padded[problem->half_axis] = 2 * problem->sides[SPECTRUM].shape[problem->half_axis];
    side->split = given->split;
    GPU_TRY(gpu_tensor_init(&side->stored, NULL, given->split ? dtype_part(dtype) : dtype,
                            problem->rank, padded));
    memcpy(side->stored.shape, stored, sizeof stored);
    if (given->strides)
        memcpy(side->stored.strides, given->strides, (size_t)problem->rank * sizeof(int64_t));
    return tensor_measure(&side->stored, side->name, &side->span);
}

static gpu_status read_sides(const fft_params *params, gpu_dtype signal_type, fft_problem *problem)
{
    /* No staged copy is larger than this one, and twice its size leaves room for their sums. */
    gpu_tensor largest = {.dtype = problem->complex_type, .rank = problem->rank};
    memcpy(largest.shape, params->shape, sizeof largest.shape);
    tensor_span unused;
    GPU_TRY(tensor_measure(&largest, "fft", &unused));
    if (tensor_count(&largest) * gpu_dtype_size(largest.dtype) > INT64_MAX / 4)
        return gpu_fail(GPU_ERR_INVALID, "fft: the size in bytes of its workspace overflows");

    problem_side *signal = &problem->sides[SIGNAL], *spectrum = &problem->sides[SPECTRUM];
    signal->name = "fft signal";
    spectrum->name = "fft spectrum";
    memcpy(signal->shape, params->shape, sizeof signal->shape);
    memcpy(spectrum->shape, params->shape, sizeof spectrum->shape);
    if (problem->half_axis >= 0)
        spectrum->shape[problem->half_axis] = params->shape[problem->half_axis] / 2 + 1;
    GPU_TRY(read_side(problem, &params->signal, signal_type, signal));
    return read_side(problem, &params->spectrum, problem->complex_type, spectrum);
}

/* A side that overlaps itself, as a broadcast does, rules out the direction that writes it. */
static gpu_status read_directions(const fft_params *params, fft_problem *problem)
{
    if (params->only && params->only != FFT_FORWARD && params->only != FFT_INVERSE)
        return gpu_fail(GPU_ERR_INVALID, "fft: `only` is %d, which is not a direction",
                        params->only);
    gpu_status status = GPU_OK;
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (params->only && params->only != direction)
            continue;
        const problem_side *written = output_side(problem, direction);
        status = tensor_check_distinct(&written->stored, written->name);
        if (status == GPU_OK)
            problem->directions |= direction;
    }
    return problem->directions ? GPU_OK : status;
}

gpu_status problem_from_params(const gpu_device *device, const fft_params *params,
                               fft_problem *problem)
{
    *problem = (fft_problem){.norm = params->norm,
                             .in_place = params->in_place,
                             .may_overwrite_input = params->may_overwrite_input};
    if ((unsigned)params->norm > FFT_NORM_NONE)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not a normalisation", params->norm);
    if (params->in_place && params->signal.split != params->spectrum.split)
        return gpu_fail(GPU_ERR_INVALID, "fft: in place, both sides must be split or neither");
    int last_axis = 0;
    gpu_dtype signal_type;
    GPU_TRY(read_axes(params, problem, &last_axis));
    GPU_TRY(read_types(device, params, problem, &signal_type));
    problem->half_axis = dtype_is_complex(signal_type) ? -1 : last_axis;
    GPU_TRY(read_sides(params, signal_type, problem));
    return read_directions(params, problem);
}

tensor_span problem_joint_span(const fft_problem *problem)
{
    tensor_span signal = problem->sides[SIGNAL].span, spectrum = problem->sides[SPECTRUM].span;
    /* The shared offset must suit the spectrum's type. */
    uint64_t element = gpu_dtype_size(problem->sides[SPECTRUM].stored.dtype);
    return (tensor_span){round_up(MAX(signal.before, spectrum.before), element),
                         MAX(signal.after, spectrum.after)};
}

double problem_scale(const fft_problem *problem, fft_direction direction)
{
    double points = 1;
    for (int axis = 0; axis < problem->rank; axis++)
        if (problem->axis_mask >> axis & 1)
            points *= (double)problem->sides[SIGNAL].shape[axis];
    if (problem->norm == FFT_NORM_ORTHO)
        return 1 / sqrt(points);
    fft_norm scaled = direction == FFT_FORWARD ? FFT_NORM_FORWARD : FFT_NORM_BACKWARD;
    return problem->norm == scaled ? 1 / points : 1;
}
