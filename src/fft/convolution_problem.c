#include "fft/convolution_problem.h"

#include "fft/problem.h"

#include <inttypes.h>
#include <string.h>

/* Padding makes a convolved axis up to so many times the longer of input and filter. */
#define MOST_PADDING 4

static gpu_status read_axis(const fft_convolution_params *params, int axis, bool convolved,
                            int64_t *filter, int64_t *output)
{
    int64_t n = *output = params->shape[axis], m = params->filter_shape[axis];
    *filter = m = m ? m : convolved ? n : 1;
    if (!convolved && m != 1 && m != n)
        return gpu_fail(GPU_ERR_INVALID,
                        "convolution: on batch axis %d the filter's length must be 1 or %" PRId64
                        ", not %" PRId64,
                        axis, n, m);
    if (!convolved)
        return GPU_OK;
    if (n < 1 || m < 1)
        return gpu_fail(GPU_ERR_INVALID,
                        "convolution: axis %d has length %" PRId64 " and a filter of %" PRId64
                        "; each needs 1 or more",
                        axis, n, m);
    if (m > n && (params->mode == FFT_CIRCULAR || params->mode == FFT_VALID))
        return gpu_fail(GPU_ERR_INVALID,
                        "convolution: on axis %d the filter, of %" PRId64
                        ", is longer than the input, of %" PRId64
                        ", which this mode does not allow",
                        axis, m, n);
    if (MAX(n, m) > INT64_MAX / MOST_PADDING)
        return gpu_fail(GPU_ERR_INVALID, "convolution: the length of axis %d overflows", axis);
    *output = params->mode == FFT_FULL ? n + m - 1 : params->mode == FFT_VALID ? n - m + 1 : n;
    return GPU_OK;
}

static gpu_status read_view(const fft_convolution_params *params, const int64_t *shape,
                            const int64_t *strides, const char *what, gpu_tensor *view,
                            tensor_span *span)
{
    GPU_TRY(
        gpu_tensor_init(view, NULL, params->dtype ? params->dtype : GPU_C64, params->rank, shape));
    if (strides)
        memcpy(view->strides, strides, (size_t)params->rank * sizeof *strides);
    return tensor_measure(view, what, span);
}

static gpu_status read_views(const fft_convolution_params *params, convolution_problem *problem)
{
    int64_t filter[GPU_MAX_RANK], output[GPU_MAX_RANK];
    uint64_t padded = 4 * sizeof(double[2]);
    for (int axis = 0; axis < params->rank; axis++) {
        bool convolved = problem->axis_mask >> axis & 1;
        GPU_TRY(read_axis(params, axis, convolved, &filter[axis], &output[axis]));
        int64_t longer = MAX(MAX(params->shape[axis], filter[axis]), 1);
        if (!multiply_within_int64(&padded, (uint64_t)longer * (convolved ? MOST_PADDING : 1)))
            return gpu_fail(GPU_ERR_INVALID, "convolution: the size in bytes overflows");
    }
    GPU_TRY(read_view(params, params->shape, params->input_strides, "convolution input",
                      &problem->input, &problem->input_span));
    GPU_TRY(read_view(params, filter, params->filter_strides, "convolution filter",
                      &problem->filter, &problem->filter_span));
    const int64_t *strides = params->in_place && !params->output_strides ? params->input_strides
                                                                         : params->output_strides;
    GPU_TRY(read_view(params, output, strides, "convolution output", &problem->output,
                      &problem->output_span));
    if (params->in_place && !tensors_same_layout(&problem->input, &problem->output))
        return gpu_fail(
            GPU_ERR_INVALID,
            "convolution: in place, the output must have the input's shape and strides");
    return tensor_check_distinct(&problem->output, "convolution output");
}

gpu_status convolution_from_params(const gpu_device *device, const fft_convolution_params *params,
                                   convolution_problem *problem)
{
    *problem = (convolution_problem){
        .mode = params->mode,
        .correlate = params->correlate,
        .in_place = params->in_place,
        .workspace_limit = params->workspace_limit ? params->workspace_limit : SIZE_MAX};
    if (params->rank < 1 || params->rank > GPU_MAX_RANK)
        return gpu_fail(GPU_ERR_INVALID, "convolution: rank %d is not within 1 to %d", params->rank,
                        GPU_MAX_RANK);
    if ((unsigned)params->mode > FFT_VALID)
        return gpu_fail(GPU_ERR_INVALID, "convolution: %d is not a mode", params->mode);
    gpu_dtype part = params->dtype ? dtype_part(params->dtype) : GPU_F32;
    if (part < GPU_F16 || part > GPU_F64)
        return gpu_fail(GPU_ERR_INVALID, "convolution: the type is %s; it must be floating-point",
                        gpu_dtype_name(params->dtype));
    if (part == GPU_F64)
        GPU_TRY(device_require(device, GPU_CAP_F64, "a convolution in double precision"));
    int axes[GPU_MAX_RANK], count;
    GPU_TRY(
        resolve_axes(params->rank, params->axes, params->axis_count, "convolution", axes, &count));
    for (int i = 0; i < count; i++)
        problem->axis_mask |= 1u << axes[i];
    GPU_TRY(read_views(params, problem));
    const tensor_span *spans[] = {&problem->input_span, &problem->filter_span,
                                  &problem->output_span};
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        GPU_TRY(check_fits_buffer(device, spans[i]->before + spans[i]->after, "convolution"));
    return GPU_OK;
}
