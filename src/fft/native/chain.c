/* A transform as a chain of jobs. Going forward these are: each cosine or sine axis; the real axis,
 * if it must go alone; all the other axes together; but for each that goes whole through
 * Bluestein's algorithm. */
#include "fft/native/chain.h"

#include "fft/native/butterfly.h"
#include "fft/native/cosine.h"
#include "fft/native/filter.h"
#include "fft/native/real.h"

#include <math.h>
#include <string.h>

/* The axis over the two parts of a complex value, for a cosine transform. */
#define PART_AXIS GPU_MAX_RANK
#define MAX_LINKS (GPU_MAX_RANK + 4)

typedef struct link {
    unsigned axis_mask; /* None for a copy. */
    int axis;           /* One of them. */
    fft_kind kind;
    bool real; /* It has the halved axis. */
} link;

typedef struct request {
    const fft_problem *problem;
    fft_direction direction;
    /* Of the axes with a large prime factor, those that are cut into factors like any other. */
    unsigned factored_axes;
} request;

typedef struct chain {
    builder *build;
    sequence *steps;
    const fft_problem *problem;
    bool inverse;
    unsigned factored_axes;
    int count;
    link links[MAX_LINKS];
    array input, output;
    bool shares_memory; /* In place, with each element where its result goes. */
} chain;

static array side_array(const problem_side *side, place where, const sequence *steps)
{
    array made = array_of(&side->stored, where, steps);
    made.dtype = side->dtype;
    made.split = side->split;
    made.multiplier = side->multiplier.dtype;
    memcpy(made.multiplier_strides, side->multiplier.strides, sizeof side->multiplier.strides);
    *(where == PLACE_INPUT ? &made.load : &made.store) =
        where == PLACE_INPUT ? side->load : side->store;
    return made;
}

static bool is_factored(const chain *state, int axis, int64_t length)
{
    return is_smooth(length) || state->factored_axes >> axis & 1;
}

static void add_link(chain *state, unsigned axis_mask, fft_kind kind)
{
    int half = state->problem->half_axis, axis = 0;
    while (axis_mask >> (axis + 1))
        axis++;
    if (axis_mask)
        state->links[state->count++] =
            (link){axis_mask, axis, kind, half >= 0 && axis_mask >> half & 1};
}

/* A cosine transform takes the parts of complex values apart, so it needs them as they are. */
static bool needs_copy(const link *neighbour, const array *memory)
{
    return neighbour->kind != FFT_DFT && dtype_is_complex(memory->dtype) &&
           (memory->split || memory->multiplier || memory->load || memory->store);
}

static void list_links(chain *state)
{
    const fft_problem *problem = state->problem;
    const int64_t *shape = problem->sides[SIGNAL].shape;
    int half = problem->half_axis;
    unsigned smooth = 0, awkward = 0;
    for (int axis = 0; axis < problem->rank; axis++) {
        if (problem->kinds[axis] != FFT_DFT)
            add_link(state, 1u << axis, problem->kinds[axis]);
        else if (problem->axis_mask >> axis & 1 && (shape[axis] > 1 || axis == half))
            *(is_factored(state, axis, shape[axis]) ? &smooth : &awkward) |= 1u << axis;
    }
    if (half >= 0 && (awkward >> half & 1 || shape[half] == 1 ||
                      !fits_tile(&state->build->device, shape[half] / (shape[half] % 2 ? 1 : 2)))) {
        add_link(state, 1u << half, FFT_DFT);
        smooth &= ~(1u << half);
        awkward &= ~(1u << half);
    }
    add_link(state, smooth, FFT_DFT);
    for (int axis = 0; axis < problem->rank; axis++)
        add_link(state, awkward & 1u << axis, FFT_DFT);

    for (int i = 0; state->inverse && i < state->count / 2; i++) {
        link swapped = state->links[i];
        state->links[i] = state->links[state->count - 1 - i];
        state->links[state->count - 1 - i] = swapped;
    }
    if (!state->count || needs_copy(&state->links[0], &state->input)) {
        memmove(state->links + 1, state->links, (size_t)state->count++ * sizeof(link));
        state->links[0] = (link){0};
    }
    if (needs_copy(&state->links[state->count - 1], &state->output) ||
        (problem->in_place && !state->shares_memory && state->count == 1))
        state->links[state->count++] = (link){0};
}

static void shape_of(const chain *state, side_index side, int64_t shape[MAX_AXES])
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        shape[axis] = axis == state->steps->outer_axis ? state->steps->part
                      : axis < MIN(state->problem->rank, GPU_MAX_RANK)
                          ? state->problem->sides[side].shape[axis]
                          : 1;
}

static bool may_spoil(const chain *state, const array *memory)
{
    if (memory->place != PLACE_INPUT)
        return true;
    const fft_problem *problem = state->problem;
    /* An input that overlaps itself rules out the opposite direction, and this too. */
    bool distinct = input_side(problem, state->inverse ? FFT_INVERSE : FFT_FORWARD)->distinct;
    return distinct && (problem->in_place ? state->shares_memory : problem->may_overwrite_input);
}

/* Where data of that side's kind rests between two jobs. */
static array resting_place(const chain *state, side_index side)
{
    const fft_problem *problem = state->problem;
    bool real = !dtype_is_complex(problem->sides[side].dtype);
    gpu_dtype dtype = real ? dtype_part(problem->complex_type) : problem->complex_type;
    int64_t shape[MAX_AXES];
    shape_of(state, side, shape);
    array plain;
    if ((!problem->in_place || state->shares_memory) &&
        can_hold(&state->output, dtype, shape, &plain))
        return plain;
    if (may_spoil(state, &state->input) && can_hold(&state->input, dtype, shape, &plain))
        return plain;
    return scratch_array(state->steps, real ? PLACE_SLOT_A : PLACE_SLOT_B, dtype, shape,
                         &state->input);
}

static void take_parts_apart(job *work)
{
    work->shape[PART_AXIS] = 2;
    for (port_index end = SOURCE; end <= TARGET; end++) {
        array *memory = &work->ports[end].memory;
        memory->dtype = dtype_part(memory->dtype);
        for (int axis = 0; axis < PART_AXIS; axis++)
            memory->strides[axis] *= 2;
        memory->extents[PART_AXIS] = 2;
        memory->strides[PART_AXIS] = 1;
    }
}

static gpu_status add_awkward(const chain *state, job *work, int axis)
{
    builder *build = state->build;
    if (work->real_axis >= 0 && state->inverse)
        port_add(&work->ports[SOURCE], doubling_layer(axis, work->shape[axis], 1));
    work->real_axis = -1;
    work->reversed = false;
    state->steps->is_padded = true;
    job round_trip;
    partition cuts = plan_bluestein(build, work, axis, &round_trip);
    if (isfinite(cuts.cost))
        GPU_TRY(prepare_bluestein(build, &round_trip, &cuts, axis));
    return add_job(build, state->steps, &round_trip, &cuts);
}

/* `work` has its arrays and its scale. */
static gpu_status add_link_job(const chain *state, const link *one, job *work)
{
    const machine *device = &state->build->device;
    bool is_dft = one->axis_mask && one->kind == FFT_DFT;
    if (one->kind != FFT_DFT && dtype_is_complex(work->ports[SOURCE].memory.dtype))
        take_parts_apart(work);
    if (is_dft && dtype_is_complex(work->ports[SOURCE].memory.dtype))
        port_add(&work->ports[SOURCE], sign_layer);
    port_add(&work->ports[TARGET], is_dft && !one->real ? scale_and_sign_layer : scale_layer);
    work->axis_mask = one->axis_mask;
    work->sign = state->inverse ? -1 : 1;
    state->steps->copies += !one->axis_mask;
    if (one->kind != FFT_DFT)
        add_cosine_layers(work, one->axis, state->inverse ? inverse_kind(one->kind) : one->kind,
                          state->problem->orthogonal);

    array unused;
    if (one->real && work->shape[state->problem->half_axis] > 1) {
        work->real_axis = state->problem->half_axis;
        work->reversed = state->inverse;
    } else {
        /* Sorting first lets the other passes work in the target. */
        work->reversed =
            is_dft && !work->in_place &&
            can_hold(&work->ports[TARGET].memory, complex_type(device), work->shape, &unused);
    }
    if (one->axis_mask && !is_factored(state, one->axis, work->shape[one->axis]))
        return add_awkward(state, work, one->axis);
    partition cuts = cut_job(device, work, 1, MAX_PASSES);
    return add_job(state->build, state->steps, work, &cuts);
}

static gpu_status make_chain(builder *build, const void *asked, sequence *steps)
{
    const fft_problem *problem = ((const request *)asked)->problem;
    fft_direction direction = ((const request *)asked)->direction;
    chain state = {build,
                   steps,
                   problem,
                   direction == FFT_INVERSE,
                   ((const request *)asked)->factored_axes,
                   .input = side_array(input_side(problem, direction), PLACE_INPUT, steps),
                   .output = side_array(output_side(problem, direction), PLACE_OUTPUT, steps),
                   .shares_memory = problem->in_place && sides_coincide(problem)};
    list_links(&state);
    side_index side = state.inverse ? SPECTRUM : SIGNAL;
    array current = state.input;
    for (int i = 0; i < state.count; i++) {
        const link *one = &state.links[i];
        bool is_last = i + 1 == state.count;
        job work = empty_job(JOB_TRANSFORM);
        shape_of(&state, one->real ? SIGNAL : side, work.shape);
        if (one->real)
            side = side == SIGNAL ? SPECTRUM : SIGNAL;
        array next = is_last ? state.output : resting_place(&state, side);
        work.ports[SOURCE].memory = current;
        work.ports[TARGET].memory = next;
        work.may_spoil_source = may_spoil(&state, &current);
        work.in_place = current.place == next.place ||
                        (problem->in_place && !is_slot(current.place) && !is_slot(next.place));
        work.scale = is_last ? problem_scale(problem, direction) : 1;
        GPU_TRY(add_link_job(&state, one, &work));
        current = next;
    }
    return GPU_OK;
}

/* Whether the length of an axis's DFT has a large prime factor, and none that no tile holds. */
static bool has_choice(const machine *device, const fft_problem *problem, int axis)
{
    if (!(problem->axis_mask >> axis & 1))
        return false;
    int64_t length = dft_length(problem->kinds[axis], problem->sides[SIGNAL].shape[axis]);
    if (is_smooth(length))
        return false;
    length = largest_factor(length);
    for (int64_t factor = MAX_PRIME; factor <= MIN(length, device->max_points); factor += 2)
        while (length % factor == 0 && fits_tile(device, factor))
            length /= factor;
    return length < MAX_PRIME;
}

/* Each such axis is tried both ways in turn. */
static gpu_status choose_factored_axes(const builder *build, request *asked,
                                       const batch_limits *limits)
{
    int forced = build->device.style.prime;
    double least = NAN, time;
    for (int axis = 0; axis < asked->problem->rank && forced != WHOLE_AXIS_BLUESTEIN; axis++) {
        if (!has_choice(&build->device, asked->problem, axis))
            continue;
        if (isnan(least) && !forced)
            GPU_TRY(estimate_sequence(&build->device, make_chain, asked, limits, &least));
        asked->factored_axes |= 1u << axis;
        GPU_TRY(estimate_sequence(&build->device, make_chain, asked, limits, &time));
        if (forced ? isfinite(time) : time < least)
            least = time;
        else
            asked->factored_axes &= ~(1u << axis);
    }
    return GPU_OK;
}

gpu_status build_transform(builder *build, const fft_problem *given, fft_direction direction,
                           sequence *steps)
{
    const fft_problem merged = merge_batch_axes(given), *problem = &merged;
    const gpu_tensor *input = &input_side(problem, direction)->stored;
    if (tensor_count(input) == 0)
        return GPU_OK;
    /* In place, a part's output must not land on a later part's input. */
    bool divisible = !problem->in_place || sides_coincide(problem);
    batch_limits limits = {
        input, divisible ? problem->axis_mask : ~0u,
        MAX(side_data_bytes(&problem->sides[SIGNAL]), side_data_bytes(&problem->sides[SPECTRUM])),
        problem->workspace_limit};
    request asked = {problem, direction};
    GPU_TRY(choose_factored_axes(build, &asked, &limits));
    return build_in_parts(build, make_chain, &asked, &limits, steps);
}
