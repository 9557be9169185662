/* From a job and its cuts to passes, and the memory between them. */
#include "fft/native/job.h"

#include "core/tensor.h"
#include "fft/native/filter.h"
#include "fft/native/real.h"

#include <math.h>
#include <string.h>

/* What survives in the cache while data streams through it. */
#define CACHED_BYTES (4 * MIB)

builder start_builder(const machine *device)
{
    return (builder){*device, .setup = {.outer_axis = -1, .batch = 1, .part = 1}};
}

void builder_free(builder *build)
{
    bytes_free(&build->setup.passes);
    bytes_free(&build->computed);
}

job empty_job(job_kind kind)
{
    job work = {.kind = kind, .real_axis = -1, .scale = 1, .sign = 1};
    for (int axis = 0; axis < MAX_AXES; axis++)
        work.shape[axis] = 1;
    return work;
}

/* An axis that does not move in `like` counts as outermost. */
static bool lies_inside(const array *like, int axis, int other)
{
    uint64_t step = magnitude(like->strides[axis]) - 1,
             other_step = magnitude(like->strides[other]) - 1;
    return step != other_step ? step < other_step : axis > other;
}

array dense_array(place where, gpu_dtype dtype, const int64_t shape[MAX_AXES], const array *like)
{
    array dense = {.place = where, .dtype = dtype};
    for (int axis = 0; axis < MAX_AXES; axis++) {
        dense.extents[axis] = shape[axis];
        dense.strides[axis] = shape[axis] > 1;
        for (int other = 0; other < MAX_AXES; other++)
            if (other != axis && lies_inside(like, other, axis))
                dense.strides[axis] *= shape[other];
    }
    return dense;
}

size_t dense_array_bytes(const array *dense)
{
    size_t size = gpu_dtype_size(dense->dtype);
    for (int axis = 0; axis < MAX_AXES; axis++)
        size *= (size_t)dense->extents[axis];
    return size;
}

array scratch_array(sequence *steps, place slot, gpu_dtype dtype, const int64_t shape[MAX_AXES],
                    const array *like)
{
    array dense = dense_array(slot, dtype, shape, like);
    size_t *size = &steps->slot_bytes[slot - PLACE_SLOT_A];
    *size = MAX(*size, dense_array_bytes(&dense));
    return dense;
}

bool can_hold(const array *memory, gpu_dtype dtype, const int64_t shape[MAX_AXES], array *plain)
{
    if (memory->dtype != dtype || memory->split || memory->load || memory->store ||
        memcmp(memory->extents, shape, sizeof memory->extents) != 0)
        return false;
    *plain = *memory;
    plain->multiplier = 0;
    return true;
}

void middle_shape(const job *work, const partition *cuts, int64_t shape[MAX_AXES])
{
    memcpy(shape, work->shape, sizeof work->shape);
    if (work->real_axis >= 0) {
        int64_t first = cuts->factors[0][work->real_axis];
        shape[work->real_axis] = shape[work->real_axis] / first * (first / 2 + 1);
    }
}

bool cuts_an_axis(const job *work, const partition *cuts, int passes)
{
    for (int index = 0; index < passes; index++)
        for (int axis = 0; axis < MAX_AXES; axis++)
            if (cuts->factors[index][axis] > 1 && cuts->factors[index][axis] < work->shape[axis])
                return true;
    return false;
}

/* A pass that sorts cannot work in place. */
static array choose_middle(const machine *device, sequence *steps, const job *work,
                           const partition *cuts)
{
    int64_t shape[MAX_AXES];
    middle_shape(work, cuts, shape);
    bool sorts = work->kind == JOB_TRANSFORM && cuts_an_axis(work, cuts, cuts->count);
    port_index signal_end = work->reversed ? TARGET : SOURCE;
    static const port_index ends[] = {TARGET, SOURCE};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        array plain;
        if ((ends[i] == TARGET || work->may_spoil_source) &&
            (!sorts || (ends[i] == signal_end && !work->in_place)) &&
            can_hold(&work->ports[ends[i]].memory, complex_type(device), shape, &plain))
            return plain;
    }
    return scratch_array(steps, PLACE_SLOT_C, complex_type(device), shape,
                         &work->ports[signal_end].memory);
}

static gpu_status add_pass(builder *build, sequence *steps, const job *work, const partition *cuts,
                           int index, const port *source, const port *target)
{
    const machine *device = &build->device;
    bool is_last = index + 1 == cuts->count;
    pass *made = bytes_extend(&steps->passes, sizeof *made);
    if (!made)
        return fail_host_memory();
    *made = (pass){.ports = {*source, *target, work->ports[FILTER]},
                   .reversed = work->reversed,
                   .round_trip = work->kind == JOB_ROUND_TRIP && is_last,
                   .outer_axis = steps->outer_axis,
                   .scale = work->scale,
                   .sign = work->sign};
    double table_bytes = work->kind == JOB_ROUND_TRIP ? device->value_bytes : 0;
    for (int axis = 0; axis < MAX_AXES; axis++)
        table_bytes *= work->axis_mask >> axis & 1 ? (double)work->shape[axis] : 1;
    made->has_large_tables =
        table_bytes > CACHED_BYTES && (is_last || source->layer_count + target->layer_count > 1);
    int axis = work->real_axis;
    int64_t first = axis < 0 ? 0 : cuts->factors[0][axis];
    if (first % 2 && index == 0 && work->reversed)
        port_add(&made->ports[SOURCE], doubling_layer(axis, first, work->shape[axis] / first));
    if (first && first < work->shape[axis] && is_last && work->kind == JOB_TRANSFORM)
        port_add(&made->ports[work->reversed ? SOURCE : TARGET],
                 folding_layer(axis, work->shape[axis], first));

    const port *ports[PORT_COUNT] = {&made->ports[SOURCE], &made->ports[TARGET],
                                     made->round_trip ? &made->ports[FILTER] : NULL};
    list_loops(work, cuts, index, is_last, ports, steps->outer_axis, &made->nest);
    steps->time += choose_tile(device, made, build->hasty);
    if (!isfinite(steps->time))
        return gpu_fail(GPU_ERR_UNSUPPORTED, "fft: a pass does not fit the device");
    if (!made->stages.nested_prime)
        return GPU_OK;
    return is_rader(made) ? prepare_nested_rader(build, made)
                          : prepare_nested_bluestein(build, made);
}

gpu_status add_job(builder *build, sequence *steps, const job *work, const partition *cuts)
{
    if (!isfinite(cuts->cost))
        return gpu_fail(GPU_ERR_UNSUPPORTED, "fft: it would take more than %d passes", MAX_PASSES);

    port middle = {.layer_count = 0};
    if (cuts->count > 1)
        middle.memory = choose_middle(&build->device, steps, work, cuts);
    job leg = *work;
    int count = work->kind == JOB_ROUND_TRIP ? 2 * cuts->count - 1 : cuts->count;
    for (int step = 0; step < count; step++) {
        leg.reversed = work->reversed || step >= cuts->count;
        GPU_TRY(add_pass(build, steps, &leg, cuts, leg.reversed ? count - 1 - step : step,
                         step == 0 ? &work->ports[SOURCE] : &middle,
                         step + 1 == count ? &work->ports[TARGET] : &middle));
    }
    return GPU_OK;
}
