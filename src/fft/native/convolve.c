/* A convolution as one round trip.
 *
 * The input is padded with zeros as it is loaded, and only the first outputs are stored. The mode,
 * correlation, and a circular length that is not smooth all come down to where the filter's taps go
 * before it is transformed. */
#include "fft/native/chain.h"

#include "fft/native/butterfly.h"
#include "fft/native/filter.h"

#include <math.h>
#include <string.h>

typedef struct convolution_shape {
    const convolution_problem *problem;
    lag_rule rules[GPU_MAX_RANK];
    int real_axis;
    partition cuts;
    array prepared;
} convolution_shape;

static lag_rule choose_rule(const convolution_problem *problem, int axis)
{
    int64_t n = problem->input.shape[axis], m = problem->filter.shape[axis];
    int64_t outputs = problem->output.shape[axis];
    bool backward = problem->correlate;
    if (problem->mode == FFT_CIRCULAR)
        return (lag_rule){is_smooth(n) ? n : cheapest_length(2 * n - 1), n, n, 0, backward, n};
    /* The output starts this far into the full result, whose lags then run from -skipped. */
    int64_t skipped = (n + m - 1 - outputs) / 2;
    int64_t ahead = MIN(outputs, m - skipped), behind = MIN(n, skipped + 1);
    int64_t least = MAX(MAX(n + ahead - 1, outputs + behind - 1), MAX(n, outputs));
    return (lag_rule){cheapest_length(least), ahead, behind, backward ? m - 1 - skipped : skipped,
                      backward};
}

static job start_job(const convolution_shape *plan, job_kind kind, const array *source)
{
    job work = empty_job(kind);
    work.axis_mask = plan->problem->axis_mask;
    work.real_axis = plan->real_axis;
    work.ports[SOURCE].memory = *source;
    for (int axis = 0; axis < MAX_AXES; axis++)
        work.shape[axis] =
            work.axis_mask >> axis & 1 ? plan->rules[axis].length : source->extents[axis];
    return work;
}

static job data_job(const convolution_shape *plan, const sequence *steps)
{
    const convolution_problem *problem = plan->problem;
    array input = array_of(&problem->input, PLACE_INPUT, steps);
    job work = start_job(plan, JOB_ROUND_TRIP, &input);
    work.ports[TARGET].memory = array_of(&problem->output, PLACE_OUTPUT, steps);
    work.ports[FILTER].memory = plan->prepared;
    work.in_place = problem->in_place;
    if (dtype_is_complex(input.dtype))
        port_add(&work.ports[TARGET], conjugate_layer);
    return work;
}

/* Real data that fits one tile is taken as complex. Otherwise its first pass halves it. */
static void choose_cuts(const machine *device, convolution_shape *plan)
{
    const convolution_problem *problem = plan->problem;
    const sequence whole = {.outer_axis = -1};
    bool real = !dtype_is_complex(problem->input.dtype);
    job work = data_job(plan, &whole);
    plan->cuts = cut_job(device, &work, 1, real ? 1 : MAX_PASSES);
    if (isfinite(plan->cuts.cost) || !real)
        return;
    for (int axis = 0; axis < problem->input.rank; axis++)
        if (problem->axis_mask >> axis & 1 && work.shape[axis] > 1 &&
            (plan->real_axis < 0 || magnitude(problem->input.strides[axis]) <
                                        magnitude(problem->input.strides[plan->real_axis])))
            plan->real_axis = axis;
    work.real_axis = plan->real_axis;
    plan->cuts = cut_job(device, &work, 2, MAX_PASSES);
}

static gpu_status add_filter_job(builder *build, convolution_shape *plan, sequence *steps,
                                 size_t *prepared_bytes)
{
    const convolution_problem *problem = plan->problem;
    array filter = array_of(&problem->filter, PLACE_FILTER, steps);
    array input = array_of(&problem->input, PLACE_INPUT, steps);
    job work = start_job(plan, JOB_UNSORTED, &filter);
    int64_t shape[MAX_AXES];
    middle_shape(&work, &plan->cuts, shape);
    plan->prepared = dense_array(PLACE_PREPARED, complex_type(&build->device), shape, &input);
    *prepared_bytes = dense_array_bytes(&plan->prepared);
    work.ports[TARGET].memory = plan->prepared;
    port_add(&work.ports[TARGET], scale_layer);
    if (problem->correlate)
        port_add(&work.ports[SOURCE], conjugate_layer);
    for (int axis = 0; axis < MAX_AXES; axis++) {
        if (problem->axis_mask >> axis & 1) {
            port_add(&work.ports[SOURCE], lag_layer(axis, &plan->rules[axis]));
            work.scale /= (double)work.shape[axis];
        } else {
            plan->prepared.extents[axis] = UNBOUNDED;
        }
    }
    return add_job(build, steps, &work, &plan->cuts);
}

static gpu_status make_round_trip(builder *build, const void *plan, sequence *steps)
{
    job work = data_job(plan, steps);
    return add_job(build, steps, &work, &((const convolution_shape *)plan)->cuts);
}

static gpu_status build_with_new_cuts(builder *build, const convolution_problem *problem,
                                      sequence *filter, sequence *data, size_t *prepared_bytes)
{
    convolution_shape plan = {problem, .real_axis = -1};
    for (int axis = 0; axis < problem->input.rank; axis++)
        if (problem->axis_mask >> axis & 1)
            plan.rules[axis] = choose_rule(problem, axis);
    choose_cuts(&build->device, &plan);
    if (!isfinite(plan.cuts.cost))
        return gpu_fail(GPU_ERR_UNSUPPORTED, "convolution: it would take more than %d passes",
                        MAX_PASSES);
    bytes_free(&filter->passes);
    *filter = (sequence){.outer_axis = -1, .batch = 1, .part = 1};
    GPU_TRY(add_filter_job(build, &plan, filter, prepared_bytes));
    batch_limits limits = {&problem->input, problem->axis_mask,
                           MAX(tensor_count(&problem->input), tensor_count(&problem->output)) *
                               gpu_dtype_size(problem->input.dtype),
                           problem->workspace_limit, prepared_room(*prepared_bytes)};
    return build_in_parts(build, make_round_trip, &plan, &limits, data);
}

gpu_status build_convolution(builder *build, const convolution_problem *problem, sequence *filter,
                             sequence *data, size_t *prepared_bytes)
{
    if (tensor_count(&problem->input) == 0)
        return GPU_OK;
    GPU_TRY(build_with_new_cuts(build, problem, filter, data, prepared_bytes));
    /* The limit was passed. The filter's order follows from the cuts, so both start over. */
    return build->device.keep_axes
               ? build_with_new_cuts(build, problem, filter, data, prepared_bytes)
               : GPU_OK;
}
