/* Checking an execution's buffers. */
#include "fft/plan.h"

static const char *const place_names[] = {
    [PLACE_INPUT] = "fft input",
    [PLACE_INPUT_IMAG] = "fft input_imag",
    [PLACE_OUTPUT] = "fft output",
    [PLACE_OUTPUT_IMAG] = "fft output_imag",
};

static const problem_side *side_at(const fft_problem *problem, fft_direction direction, place where)
{
    return where < PLACE_OUTPUT ? input_side(problem, direction) : output_side(problem, direction);
}

static bool is_used(const fft_problem *problem, fft_direction direction, place where)
{
    return where == PLACE_INPUT || where == PLACE_OUTPUT ||
           side_at(problem, direction, where)->split;
}

static gpu_status check_direction(const fft_problem *problem, fft_direction direction)
{
    if (direction != FFT_FORWARD && direction != FFT_INVERSE)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not FFT_FORWARD or FFT_INVERSE", direction);
    if (problem->directions & direction)
        return GPU_OK;
    const problem_side *written = output_side(problem, direction);
    GPU_TRY(tensor_check_distinct(&written->stored, written->name));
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
                             const gpu_location places[PLACE_COUNT], place first, place second)
{
    if (!may_alias(places[first].buffer, places[second].buffer) ||
        !is_used(problem, direction, first) || !is_used(problem, direction, second))
        return GPU_OK;
    gpu_tensor one = side_at(problem, direction, first)->stored;
    gpu_tensor other = side_at(problem, direction, second)->stored;
    one.buffer = places[first].buffer;
    other.buffer = places[second].buffer;
    one.offset = places[first].offset;
    other.offset = places[second].offset;
    if (!tensors_may_overlap(&one, &other))
        return GPU_OK;
    return gpu_fail(GPU_ERR_INVALID, "%s at offset %zu overlaps %s at offset %zu%s",
                    place_names[second], other.offset, place_names[first], one.offset,
                    first == PLACE_OUTPUT ? "" : "; plan it with in_place, or use another buffer");
}

static gpu_status check_places(const gpu_stream *stream, const fft_problem *problem,
                               fft_direction direction, gpu_location places[PLACE_COUNT])
{
    for (place where = PLACE_INPUT; where <= PLACE_OUTPUT_IMAG; where++) {
        const problem_side *side = side_at(problem, direction, where);
        if (!is_used(problem, direction, where) && places[where].buffer)
            return gpu_fail(GPU_ERR_INVALID, "%s was given, but the %s is not split",
                            place_names[where], side->name);
        if (is_used(problem, direction, where) && !problem->in_place)
            GPU_TRY(tensor_check_place(stream, places[where], side->stored.dtype, side->span,
                                       place_names[where]));
    }
    if (problem->in_place)
        GPU_TRY(check_in_place(stream, problem, places));
    for (place written = PLACE_OUTPUT; written <= PLACE_OUTPUT_IMAG; written++)
        for (place other = problem->in_place ? PLACE_OUTPUT : PLACE_INPUT; other < written; other++)
            GPU_TRY(check_pair(problem, direction, places, other, written));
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
    };
    GPU_TRY(check_places(stream, problem, direction, places));

    size_t signal_offset = places[direction == FFT_FORWARD ? PLACE_INPUT : PLACE_OUTPUT].offset;
    bool odd = problem->half_axis >= 0 && signal_offset % gpu_dtype_size(problem->complex_type);
    RETURN_LOCKED(stream, run_recipe(stream, plan, direction,
                                     &plan->recipes[direction_index(direction)][odd], places));
}
