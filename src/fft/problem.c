#include "fft/problem.h"

#include "kernel/lexer.h"
#include "kernel/lint.h"

#include <inttypes.h>
#include <string.h>

#define MOST_POINT_BITS 38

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
        if (params->kinds[i] == FFT_DCT1 && params->shape[axes[i]] < 2)
            return gpu_fail(GPU_ERR_INVALID, "fft: axis %d has length 1; a DCT-I needs 2 or more",
                            axes[i]);
        problem->axis_mask |= 1u << axes[i];
        problem->kinds[axes[i]] = params->kinds[i];
        if (params->kinds[i] == FFT_DFT)
            *last_axis = axes[i];
    }
    return GPU_OK;
}

static bool is_integer(gpu_dtype dtype)
{
    return dtype_part(dtype) < GPU_F16;
}

static gpu_status check_type(gpu_dtype dtype, const char *what)
{
    if (dtype_complex(dtype_part(dtype)))
        return GPU_OK;
    return gpu_fail(gpu_dtype_size(dtype) ? GPU_ERR_UNSUPPORTED : GPU_ERR_INVALID,
                    "fft: the %s's type is %s; it must be f16, bf16, f32, f64, u8, i8 or i16, or "
                    "complex with such parts",
                    what, gpu_dtype_name(dtype));
}

static gpu_status read_types(const gpu_device *device, const fft_params *params, int last_axis,
                             fft_problem *problem)
{
    gpu_dtype signal = params->signal.dtype ? params->signal.dtype : GPU_C64;
    GPU_TRY(check_type(signal, "signal"));
    problem->half_axis = dtype_is_complex(signal) ? -1 : last_axis;
    bool is_complex = dtype_is_complex(signal) || last_axis >= 0;
    gpu_dtype part = is_integer(signal) ? GPU_F32 : dtype_part(signal);
    gpu_dtype spectrum = params->spectrum.dtype ? params->spectrum.dtype
                         : is_complex           ? dtype_complex(part)
                                                : part;
    GPU_TRY(check_type(spectrum, "spectrum"));
    if (dtype_is_complex(spectrum) != is_complex)
        return gpu_fail(
            GPU_ERR_INVALID, "fft: the spectrum's type is %s; this transform of %s is %s",
            gpu_dtype_name(spectrum), gpu_dtype_name(signal), is_complex ? "complex" : "real");
    problem->sides[SIGNAL].dtype = signal;
    problem->sides[SPECTRUM].dtype = spectrum;
    bool f64 = dtype_part(signal) == GPU_F64 || dtype_part(spectrum) == GPU_F64;
    problem->complex_type = f64 ? GPU_C128 : GPU_C64;
    if (f64 || dtype_part(params->signal.multiplier) == GPU_F64 ||
        dtype_part(params->spectrum.multiplier) == GPU_F64)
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

static gpu_status read_multiplier(const fft_problem *problem, const fft_side *given,
                                  problem_side *side)
{
    if (!given->multiplier)
        return GPU_OK;
    GPU_TRY(check_type(given->multiplier, "multiplier"));
    if (dtype_is_complex(given->multiplier) && !dtype_is_complex(side->dtype))
        return gpu_fail(GPU_ERR_INVALID, "%s: it is real, so its multiplier cannot be %s",
                        side->name, gpu_dtype_name(given->multiplier));
    side->multiplier = side->stored;
    side->multiplier.dtype = given->multiplier;
    int64_t stride = 1;
    for (int axis = problem->rank - 1; axis >= 0; axis--) {
        bool transformed = problem->axis_mask >> axis & 1;
        side->multiplier.strides[axis] = side->stored.shape[axis] < 2 ? 0
                                         : given->multiplier_strides
                                             ? given->multiplier_strides[axis]
                                         : transformed ? stride
                                                       : 0;
        stride *= transformed ? side->stored.shape[axis] : 1;
    }
    return tensor_measure(&side->multiplier, "fft multiplier", &side->multiplier_span);
}

static gpu_status check_function_name(const fft_problem *problem, const problem_side *side,
                                      const char *name)
{
    if (!name)
        return GPU_OK;
    token word = first_token(name);
    if (word.kind != TOKEN_NAME || (size_t)word.length != strlen(name))
        return gpu_fail(GPU_ERR_INVALID, "%s: \"%s\" is not the name of a function", side->name,
                        name);
    if (!problem->functions)
        return gpu_fail(GPU_ERR_INVALID, "%s: it names the function %s, but `functions` is NULL",
                        side->name, name);
    return GPU_OK;
}

static gpu_status read_side(const fft_problem *problem, const fft_side *given, problem_side *side)
{
    gpu_dtype dtype = side->dtype;
    if (given->split && !dtype_is_complex(dtype))
        return gpu_fail(GPU_ERR_INVALID, "%s: a real side cannot be split", side->name);
    GPU_TRY(check_function_name(problem, side, side->load = given->load));
    GPU_TRY(check_function_name(problem, side, side->store = given->store));
    int64_t stored[GPU_MAX_RANK] = {0}, padded[GPU_MAX_RANK];
    GPU_TRY(read_extents(problem, given->extents, side, stored));
    memcpy(padded, stored, sizeof padded);
    if (problem->in_place && !dtype_is_complex(dtype) && problem->half_axis >= 0)
        padded[problem->half_axis] = 2 * problem->sides[SPECTRUM].shape[problem->half_axis];
    side->split = given->split;
    GPU_TRY(gpu_tensor_init(&side->stored, NULL, given->split ? dtype_part(dtype) : dtype,
                            problem->rank, padded));
    memcpy(side->stored.shape, stored, sizeof stored);
    if (given->strides)
        memcpy(side->stored.strides, given->strides, (size_t)problem->rank * sizeof(int64_t));
    GPU_TRY(tensor_measure(&side->stored, side->name, &side->span));
    side->distinct = tensor_check_distinct(&side->stored, side->name) == GPU_OK;
    return read_multiplier(problem, given, side);
}

/* Extents, broadcasts and functions let a problem outgrow every buffer. The bound keeps its tables
 * to tens of MiB, its groups within one launch, and its sizes in bytes far from overflowing. */
static gpu_status check_points(const gpu_tensor *whole)
{
    int64_t points = 1;
    for (int axis = 0; axis < whole->rank; axis++)
        points *= MAX(whole->shape[axis], 1);
    if (points <= INT64_C(1) << MOST_POINT_BITS)
        return GPU_OK;
    return gpu_fail(GPU_ERR_UNSUPPORTED,
                    "fft: its shape has %" PRId64
                    " points, batch included, and a plan takes at most "
                    "2^%d points; split it",
                    points, MOST_POINT_BITS);
}

static gpu_status read_sides(const fft_params *params, fft_problem *problem)
{
    gpu_tensor largest = {.dtype = problem->complex_type, .rank = problem->rank};
    memcpy(largest.shape, params->shape, sizeof largest.shape);
    tensor_span unused;
    GPU_TRY(tensor_measure(&largest, "fft", &unused));
    GPU_TRY(check_points(&largest));

    problem_side *signal = &problem->sides[SIGNAL], *spectrum = &problem->sides[SPECTRUM];
    signal->name = "fft signal";
    spectrum->name = "fft spectrum";
    memcpy(signal->shape, params->shape, sizeof signal->shape);
    memcpy(spectrum->shape, params->shape, sizeof spectrum->shape);
    if (problem->half_axis >= 0)
        spectrum->shape[problem->half_axis] = params->shape[problem->half_axis] / 2 + 1;
    GPU_TRY(read_side(problem, &params->signal, signal));
    return read_side(problem, &params->spectrum, spectrum);
}

gpu_status check_writable(const problem_side *side)
{
    if (side->store)
        return GPU_OK;
    if (is_integer(side->dtype))
        return gpu_fail(GPU_ERR_INVALID, "%s: a side of %s can only be read", side->name,
                        gpu_dtype_name(side->dtype));
    return tensor_check_distinct(&side->stored, side->name);
}

/* A side that cannot be written, as a broadcast cannot, rules out the direction that would. */
static gpu_status read_directions(const fft_params *params, fft_problem *problem)
{
    if (params->only && params->only != FFT_FORWARD && params->only != FFT_INVERSE)
        return gpu_fail(GPU_ERR_INVALID, "fft: `only` is %d, which is not a direction",
                        params->only);
    gpu_status status = GPU_OK;
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (params->only && params->only != direction)
            continue;
        status = check_writable(output_side(problem, direction));
        if (status == GPU_OK)
            problem->directions |= direction;
    }
    return problem->directions ? GPU_OK : status;
}

static gpu_status check_functions(const gpu_device *device, const char *functions)
{
    uint64_t needs = 0;
    gpu_status status = functions ? lint_source(functions, false, &needs) : GPU_OK;
    if (status != GPU_OK)
        return gpu_fail(status, "fft functions: %s", gpu_last_error());
    for (uint64_t bit = 1; bit <= needs; bit <<= 1)
        if (needs & bit)
            GPU_TRY(device_require(device, (gpu_capability)bit, "the FFT's `functions`"));
    return GPU_OK;
}

gpu_status problem_from_params(const gpu_device *device, const fft_params *params,
                               fft_problem *problem)
{
    *problem = (fft_problem){.norm = params->norm,
                             .in_place = params->in_place,
                             .may_overwrite_input = params->may_overwrite_input,
                             .workspace_limit =
                                 params->workspace_limit ? params->workspace_limit : SIZE_MAX,
                             .functions = params->functions};
    if ((unsigned)params->norm > FFT_NORM_NONE)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not a normalisation", params->norm);
    if ((unsigned)params->orthogonal > FFT_ORTHOGONAL_NEVER)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not an fft_orthogonal", params->orthogonal);
    problem->orthogonal = params->orthogonal ? params->orthogonal == FFT_ORTHOGONAL_ALWAYS
                                             : params->norm == FFT_NORM_ORTHO;
    if (params->in_place && params->signal.split != params->spectrum.split)
        return gpu_fail(GPU_ERR_INVALID, "fft: in place, both sides must be split or neither");
    int last_axis = -1;
    GPU_TRY(read_axes(params, problem, &last_axis));
    GPU_TRY(read_types(device, params, last_axis, problem));
    GPU_TRY(read_sides(params, problem));
    GPU_TRY(check_functions(device, params->functions));
    return read_directions(params, problem);
}
