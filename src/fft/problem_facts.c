/* What follows from a problem, once it has been read. */
#include "fft/problem.h"

#include <inttypes.h>
#include <math.h>

static bool lies_behind(const fft_problem *problem, int outer, int inner)
{
    bool behind = outer != inner && !(problem->axis_mask & (1u << outer | 1u << inner));
    for (side_index index = SIGNAL; index <= SPECTRUM && behind; index++) {
        const problem_side *side = &problem->sides[index];
        const gpu_tensor *views[] = {&side->stored, &side->multiplier};
        int64_t length = side->shape[inner];
        /* The caller's functions are told each index. */
        behind = !side->load && !side->store && length > 1 && side->shape[outer] > 1;
        for (size_t i = 0; i < COUNT_OF(views); i++)
            behind = behind && views[i]->strides[outer] % length == 0 &&
                     views[i]->strides[outer] / length == views[i]->strides[inner];
    }
    return behind;
}

fft_problem merge_batch_axes(const fft_problem *problem)
{
    fft_problem merged = *problem;
    for (int pair = 0; pair < merged.rank * merged.rank; pair++) {
        int outer = pair / merged.rank, inner = pair % merged.rank;
        if (!lies_behind(&merged, outer, inner))
            continue;
        for (side_index index = SIGNAL; index <= SPECTRUM; index++) {
            problem_side *side = &merged.sides[index];
            side->stored.shape[inner] = side->shape[inner] *= side->shape[outer];
            side->stored.shape[outer] = side->shape[outer] = 1;
        }
        pair = -1;
    }
    return merged;
}

bool sides_coincide(const fft_problem *problem)
{
    const gpu_tensor *signal = &problem->sides[SIGNAL].stored;
    const gpu_tensor *spectrum = &problem->sides[SPECTRUM].stored;
    int64_t signal_size = (int64_t)gpu_dtype_size(signal->dtype);
    int64_t spectrum_size = (int64_t)gpu_dtype_size(spectrum->dtype);
    /* What each index covers on either side must keep apart from what the others do. */
    gpu_tensor joint = signal_size > spectrum_size ? *signal : *spectrum;
    for (int axis = 0; axis < problem->rank; axis++) {
        joint.shape[axis] = MAX(signal->shape[axis], spectrum->shape[axis]);
        if (joint.shape[axis] == 1)
            continue;
        if (axis == problem->half_axis && signal->strides[axis] == 1 &&
            spectrum->strides[axis] == 1 && spectrum_size == 2 * signal_size)
            joint.shape[axis] = MAX((signal->shape[axis] + 1) / 2, spectrum->shape[axis]);
        else if (signal->shape[axis] == 1 || spectrum->shape[axis] == 1
                     ? signal->strides[axis] != spectrum->strides[axis] ||
                           signal_size != spectrum_size
                     : signal->strides[axis] * signal_size !=
                           spectrum->strides[axis] * spectrum_size)
            return false;
    }
    tensor_span unused;
    return tensor_measure(&joint, "", &unused) == GPU_OK &&
           tensor_check_distinct(&joint, "") == GPU_OK;
}

gpu_status check_fits_buffer(const gpu_device *device, uint64_t size, const char *what)
{
    if (size <= device->info.max_buffer_bytes)
        return GPU_OK;
    return gpu_fail(GPU_ERR_UNSUPPORTED,
                    "%s: its %" PRIu64 " bytes are past the largest buffer of %s, %" PRIu64
                    " bytes",
                    what, size, device->info.name, device->info.max_buffer_bytes);
}

tensor_span problem_joint_span(const fft_problem *problem)
{
    const problem_side *signal = &problem->sides[SIGNAL], *spectrum = &problem->sides[SPECTRUM];
    /* The shared offset must suit both types. */
    uint64_t element =
        MAX(gpu_dtype_size(signal->stored.dtype), gpu_dtype_size(spectrum->stored.dtype));
    return (tensor_span){round_up(MAX(signal->span.before, spectrum->span.before), element),
                         MAX(signal->span.after, spectrum->span.after)};
}

double problem_scale(const fft_problem *problem, fft_direction direction)
{
    double points = 1;
    for (int axis = 0; axis < problem->rank; axis++) {
        fft_kind kind = problem->kinds[axis];
        double length = (double)problem->sides[SIGNAL].shape[axis];
        if (problem->axis_mask >> axis & 1)
            points *=
                kind == FFT_DFT ? length : 2 * (length - (kind == FFT_DCT1) + (kind == FFT_DST1));
    }
    if (problem->norm == FFT_NORM_ORTHO)
        return 1 / sqrt(points);
    fft_norm scaled = direction == FFT_FORWARD ? FFT_NORM_FORWARD : FFT_NORM_BACKWARD;
    return problem->norm == scaled ? 1 / points : 1;
}
