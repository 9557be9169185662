/* Checking an execution's buffers. */
#include "fft/plan.h"

#include <string.h>

static const char *const place_names[] = {
    [PLACE_INPUT] = "fft input",
    [PLACE_INPUT_IMAG] = "fft input_imag",
    [PLACE_INPUT_MULTIPLIER] = "fft input_multiplier",
    [PLACE_OUTPUT] = "fft output",
    [PLACE_OUTPUT_IMAG] = "fft output_imag",
    [PLACE_OUTPUT_MULTIPLIER] = "fft output_multiplier",
};

/* What the plan keeps at one of those places. */
typedef struct use {
    const problem_side *side;
    const gpu_tensor *view; /* NULL for nothing. */
    tensor_span span;
    bool optional; /* The caller's function may do without it. */
} use;

static use use_of(const fft_problem *problem, fft_direction direction, place where)
{
    bool is_output = where >= PLACE_OUTPUT;
    const problem_side *side =
        is_output ? output_side(problem, direction) : input_side(problem, direction);
    place data = is_output ? PLACE_OUTPUT : PLACE_INPUT;
    if (where == MULTIPLIER_OF(data))
        return (use){side, side->multiplier.dtype ? &side->multiplier : NULL,
                     side->multiplier_span};
    return (use){side, where == data || side->split ? &side->stored : NULL, side->span,
                 is_output ? side->store != NULL : side->load != NULL};
}

static gpu_status check_direction(const fft_problem *problem, fft_direction direction)
{
    if (direction != FFT_FORWARD && direction != FFT_INVERSE)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not FFT_FORWARD or FFT_INVERSE", direction);
    if (problem->directions & direction)
        return GPU_OK;
    GPU_TRY(check_writable(output_side(problem, direction)));
    return gpu_fail(GPU_ERR_INVALID, "fft: the plan was made for the %s direction only",
                    direction == FFT_FORWARD ? "inverse" : "forward");
}

static gpu_status check_in_place(const gpu_stream *stream, const fft_problem *problem,
                                 gpu_location places[PLACE_COUNT])
{
    const problem_side *signal = &problem->sides[SIGNAL], *spectrum = &problem->sides[SPECTRUM];
    for (int plane = 0; plane <= signal->split; plane++) {
        gpu_location input = places[PLACE_INPUT + plane], *output = &places[PLACE_OUTPUT + plane];
        if ((output->buffer || output->offset) && !same_location(*output, input))
            return gpu_fail(GPU_ERR_INVALID,
                            "%s: the plan is in place, so it must be NULL or the same as the input",
                            place_names[PLACE_OUTPUT + plane]);
        *output = input;
        /* The size is stated in the signal's values, and the alignment is the spectrum's. */
        const char *name = place_names[PLACE_INPUT + plane];
        GPU_TRY(tensor_check_place(stream, input, signal->stored.dtype, problem_joint_span(problem),
                                   name));
        GPU_TRY(tensor_check_place(stream, input, spectrum->stored.dtype, spectrum->span, name));
    }
    return GPU_OK;
}

static gpu_status check_pair(const fft_problem *problem, fft_direction direction,
                             const gpu_location places[PLACE_COUNT], place other, place written)
{
    if (other == written || !may_alias(places[other].buffer, places[written].buffer))
        return GPU_OK;
    bool is_input = other < PLACE_INPUT_MULTIPLIER;
    if ((is_input && problem->in_place) ||
        !views_may_overlap(use_of(problem, direction, other).view, places[other],
                           use_of(problem, direction, written).view, places[written]))
        return GPU_OK;
    return gpu_fail(GPU_ERR_INVALID, "%s at offset %zu overlaps %s at offset %zu%s",
                    place_names[written], places[written].offset, place_names[other],
                    places[other].offset,
                    is_input ? "; plan it with in_place, or use another buffer" : "");
}

static gpu_status check_places(const gpu_stream *stream, const fft_problem *problem,
                               fft_direction direction, gpu_location places[PLACE_COUNT])
{
    for (place where = PLACE_INPUT; where < PLACE_USER; where++) {
        use its = use_of(problem, direction, where);
        bool is_multiplier = where == PLACE_INPUT_MULTIPLIER || where == PLACE_OUTPUT_MULTIPLIER;
        if (!its.view && places[where].buffer)
            return gpu_fail(GPU_ERR_INVALID, "%s was given, but the %s %s", place_names[where],
                            its.side->name, is_multiplier ? "has no multiplier" : "is not split");
        if (its.view && (is_multiplier || !problem->in_place) &&
            (places[where].buffer || !its.optional))
            GPU_TRY(tensor_check_place(stream, places[where], its.view->dtype, its.span,
                                       place_names[where]));
    }
    if (problem->in_place)
        GPU_TRY(check_in_place(stream, problem, places));
    for (place written = PLACE_OUTPUT; written <= PLACE_OUTPUT_IMAG; written++)
        for (place other = PLACE_INPUT; other < PLACE_USER && places[written].buffer; other++)
            GPU_TRY(check_pair(problem, direction, places, other, written));
    /* The input's bytes may come to hold what lies between two passes. */
    if (problem->in_place || problem->may_overwrite_input) {
        GPU_TRY(check_pair(problem, direction, places, PLACE_INPUT_MULTIPLIER, PLACE_INPUT));
        GPU_TRY(check_pair(problem, direction, places, PLACE_OUTPUT_MULTIPLIER, PLACE_INPUT));
    }
    /* Launches check these too, but by then an earlier one would have run. */
    for (int i = 0; i < FFT_USER_BUFFERS; i++)
        if (places[PLACE_USER + i].buffer)
            GPU_TRY(tensor_check_place(stream, places[PLACE_USER + i], GPU_U8, (tensor_span){0},
                                       "fft user"));
    return GPU_OK;
}

gpu_status fft_execute(gpu_stream *stream, const fft_plan *plan, fft_direction direction,
                       const fft_buffers *buffers)
{
    REQUIRE(stream);
    REQUIRE(plan);
    REQUIRE(buffers);
    fft_buffers given;
    GPU_TRY(READ_SIZED(fft_buffers, &given, buffers));
    GPU_TRY(check_same_device(stream->object.device, &plan->object, "plan"));
    const fft_problem *problem = &plan->problem;
    GPU_TRY(check_direction(problem, direction));
    gpu_location places[PLACE_COUNT] = {
        [PLACE_INPUT] = {given.input, given.input_offset},
        [PLACE_INPUT_IMAG] = {given.input_imag, given.input_imag_offset},
        [PLACE_OUTPUT] = {given.output, given.output_offset},
        [PLACE_OUTPUT_IMAG] = {given.output_imag, given.output_imag_offset},
        [PLACE_INPUT_MULTIPLIER] = given.input_multiplier,
        [PLACE_OUTPUT_MULTIPLIER] = given.output_multiplier,
    };
    memcpy(places + PLACE_USER, given.user, sizeof given.user);
    GPU_TRY(check_places(stream, problem, direction, places));
    RETURN_LOCKED(stream, run_plan(stream, plan, direction, places));
}
