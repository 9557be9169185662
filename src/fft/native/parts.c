/* Running a batch in parts, so as to bound its scratch. */
#include "fft/native/chain.h"

#include <math.h>

/* The padding of Bluestein's algorithm would cut any batch into three parts, whose launches outlast
 * a small one's work. */
#define PADDED_SCRATCH_BYTES (32 * MIB)
/* So long that a sequence within the limit always wins, and else the one with less scratch. */
#define TIME_PER_EXCESS_BYTE 1e12

size_t slot_offset(const sequence *steps, int slot)
{
    size_t end = 0;
    for (int i = 0; i < slot; i++)
        end += round_up(steps->slot_bytes[i], SCRATCH_ALIGNMENT);
    return end;
}

size_t sequence_scratch(const sequence *steps)
{
    size_t end = 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (steps->slot_bytes[slot])
            end = slot_offset(steps, slot) + steps->slot_bytes[slot];
    return end;
}

array array_of(const gpu_tensor *view, place where, const sequence *steps)
{
    array made = {.place = where, .dtype = view->dtype};
    for (int axis = 0; axis < MAX_AXES; axis++) {
        bool exists = axis < view->rank;
        made.extents[axis] = axis == steps->outer_axis ? steps->part
                             : exists                  ? view->shape[axis]
                                                       : 1;
        made.strides[axis] = exists && view->shape[axis] > 1 ? view->strides[axis] : 0;
    }
    return made;
}

/* A kernel is not tied to the length of its outer axis, so it serves other batches as well. */
static int slowest_axis(const batch_limits *limits)
{
    const gpu_tensor *input = limits->input;
    int slowest = -1;
    for (int axis = 0; axis < input->rank; axis++)
        if (input->shape[axis] > 1 &&
            (slowest < 0 || magnitude(input->strides[axis]) > magnitude(input->strides[slowest])))
            slowest = axis;
    return slowest >= 0 && limits->whole_axes >> slowest & 1 ? -1 : slowest;
}

static int longest_axis(const batch_limits *limits)
{
    const gpu_tensor *input = limits->input;
    int longest = -1;
    for (int axis = 0; axis < input->rank; axis++)
        if (!(limits->whole_axes >> axis & 1) &&
            input->shape[axis] > (longest < 0 ? 1 : input->shape[longest]))
            longest = axis;
    return longest;
}

static gpu_status rebuild(builder *build, sequence_maker make, const void *problem,
                          const gpu_tensor *input, int axis, uint64_t parts, sequence *steps)
{
    bytes_free(&steps->passes);
    int64_t batch = axis < 0 ? 1 : input->shape[axis];
    *steps = (sequence){
        .outer_axis = axis, .batch = batch, .part = (int64_t)ceil_div((uint64_t)batch, parts)};
    return make(build, problem, steps);
}

gpu_status build_in_parts(builder *build, sequence_maker make, const void *problem,
                          const batch_limits *limits, sequence *steps)
{
    size_t limit = limits->limit - MIN(limits->reserved, limits->limit);
    GPU_TRY(rebuild(build, make, problem, limits->input, slowest_axis(limits), 1, steps));
    size_t wanted =
        MIN(MAX(limits->data_bytes, steps->is_padded ? PADDED_SCRATCH_BYTES : 0), limit);
    int axis = longest_axis(limits);
    for (int64_t part = axis < 0 ? 1 : limits->input->shape[axis];
         part > 1 && sequence_scratch(steps) > wanted; part = steps->part) {
        size_t each = ceil_div(sequence_scratch(steps), (uint64_t)part);
        uint64_t fitting = MAX(MIN(wanted / each, (uint64_t)part - 1), 1);
        GPU_TRY(rebuild(build, make, problem, limits->input, axis,
                        ceil_div((uint64_t)limits->input->shape[axis], fitting), steps));
    }
    if (sequence_scratch(steps) > limit && !build->device.keep_axes) {
        build->device.keep_axes = true;
        return build_in_parts(build, make, problem, limits, steps);
    }
    return GPU_OK;
}

gpu_status estimate_sequence(const machine *device, sequence_maker make, const void *problem,
                             const batch_limits *limits, double *time)
{
    builder trial = start_builder(device);
    trial.hasty = true;
    sequence steps = {0};
    gpu_status status = build_in_parts(&trial, make, problem, limits, &steps);
    size_t scratch = sequence_scratch(&steps);
    *time = status != GPU_OK ? INFINITY
            : scratch > limits->limit
                ? TIME_PER_EXCESS_BYTE * (double)scratch
                : steps.time * (double)ceil_div((uint64_t)steps.batch, (uint64_t)steps.part);
    bytes_free(&steps.passes);
    builder_free(&trial);
    return status == GPU_ERR_UNSUPPORTED ? GPU_OK : status;
}
