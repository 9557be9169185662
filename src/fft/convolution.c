/* Making, running and describing convolution plans. */
#include "fft/native/chain.h"
#include "fft/plan.h"

enum {
    FILTER_PASSES,
    DATA_PASSES
};

struct fft_convolution {
    gpu_object object;
    convolution_problem problem;
    native_program program;
    size_t prepared_bytes;
};

static void destroy_convolution(gpu_object *object)
{
    program_free(&((fft_convolution *)object)->program);
}

static size_t workspace_of(const fft_convolution *plan, bool holds_filter)
{
    return (holds_filter ? prepared_room(plan->prepared_bytes) : 0) +
           sequence_scratch(&plan->program.sequences[DATA_PASSES]);
}

static gpu_status compile_convolution(fft_convolution *plan, const fft_convolution_params *params)
{
    gpu_device *device = plan->object.device;
    native_program *program = &plan->program;
    GPU_TRY(convolution_from_params(device, params, &plan->problem));
    program_begin(program, device, dtype_part(plan->problem.input.dtype) == GPU_F64,
                  &(native_style){0});
    GPU_TRY(build_convolution(&program->build, &plan->problem, &program->sequences[FILTER_PASSES],
                              &program->sequences[DATA_PASSES], &plan->prepared_bytes));
    GPU_TRY(check_workspace(device, workspace_of(plan, true), plan->problem.workspace_limit));
    return program_compile(program, NULL);
}

gpu_status fft_convolution_create(gpu_device *device, const fft_convolution_params *params,
                                  fft_convolution **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(params);
    fft_convolution_params wanted;
    GPU_TRY(READ_SIZED(fft_convolution_params, &wanted, params));
    GPU_TRY(device_check(device));

    fft_convolution *plan = object_create(device, sizeof *plan, destroy_convolution);
    if (!plan)
        return fail_host_memory();
    gpu_status status = compile_convolution(plan, &wanted);
    if (status != GPU_OK) {
        object_release(plan);
        return status;
    }
    log_line(GPU_LOG_INFO, "planned a convolution of rank %d", wanted.rank);
    *out = plan;
    return GPU_OK;
}

void fft_convolution_destroy(fft_convolution *plan)
{
    object_release(plan);
}

typedef struct argument {
    const char *name;
    const gpu_tensor *view;
    tensor_span span;
    gpu_location at;
    bool given, written;
} argument;

static gpu_status check_buffers(const gpu_stream *stream, const fft_convolution *plan,
                                const fft_convolution_buffers *given, bool has_filter)
{
    const convolution_problem *problem = &plan->problem;
    const gpu_tensor prepared = {
        .dtype = GPU_U8, .rank = 1, .shape = {(int64_t)plan->prepared_bytes}, .strides = {1}};
    const argument all[] = {
        {"convolution input", &problem->input, problem->input_span, given->input, true,
         problem->in_place},
        {"convolution output", &problem->output, problem->output_span, given->output,
         !problem->in_place, true},
        {"convolution filter", &problem->filter, problem->filter_span, given->filter, has_filter,
         false},
        {"convolution prepared",
         &prepared,
         {0, plan->prepared_bytes},
         given->prepared,
         given->prepared.buffer != NULL,
         has_filter},
    };
    if (given->prepared.offset % BUFFER_ALIGNMENT)
        return gpu_fail(GPU_ERR_MISALIGNED,
                        "convolution prepared: offset %zu is not a multiple of %d",
                        given->prepared.offset, BUFFER_ALIGNMENT);
    for (const argument *one = all; one < all + COUNT_OF(all); one++) {
        if (!one->given)
            continue;
        GPU_TRY(tensor_check_place(stream, one->at, one->view->dtype, one->span, one->name));
        for (const argument *other = all; other < one; other++)
            if (other->given && (one->written || other->written) &&
                views_may_overlap(one->view, one->at, other->view, other->at))
                return gpu_fail(GPU_ERR_INVALID, "%s at offset %zu overlaps %s at offset %zu",
                                one->name, one->at.offset, other->name, other->at.offset);
    }
    return GPU_OK;
}

static gpu_status run_convolution(gpu_stream *stream, const fft_convolution *plan,
                                  const fft_convolution_buffers *given, bool has_filter)
{
    gpu_location places[PLACE_COUNT] = {[PLACE_INPUT] = given->input,
                                        [PLACE_OUTPUT] = given->output,
                                        [PLACE_FILTER] = given->filter,
                                        [PLACE_PREPARED] = given->prepared};
    gpu_location scratch = {0};
    GPU_TRY(stream_scratch(stream, workspace_of(plan, !given->prepared.buffer), &scratch.buffer));
    if (!given->prepared.buffer) {
        places[PLACE_PREPARED] = scratch;
        scratch.offset = prepared_room(plan->prepared_bytes);
    }
    if (has_filter)
        GPU_TRY(program_run(stream, &plan->program, FILTER_PASSES, scratch, places));
    return program_run(stream, &plan->program, DATA_PASSES, scratch, places);
}

gpu_status fft_convolve(gpu_stream *stream, const fft_convolution *plan,
                        const fft_convolution_buffers *buffers)
{
    REQUIRE(stream);
    REQUIRE(plan);
    REQUIRE(buffers);
    fft_convolution_buffers given;
    GPU_TRY(READ_SIZED(fft_convolution_buffers, &given, buffers));
    GPU_TRY(check_same_device(stream->object.device, &plan->object, "plan"));
    if (plan->problem.in_place) {
        if ((given.output.buffer || given.output.offset) &&
            !same_location(given.output, given.input))
            return gpu_fail(GPU_ERR_INVALID,
                            "convolution output: the plan is in place, so it must be "
                            "NULL or the same as the input");
        given.output = given.input;
    }
    bool has_filter = given.filter.buffer || !given.prepared.buffer;
    GPU_TRY(check_buffers(stream, plan, &given, has_filter));
    RETURN_LOCKED(stream, run_convolution(stream, plan, &given, has_filter));
}

static size_t describe_view(const gpu_tensor *view, tensor_span span, gpu_tensor *out)
{
    *out = *view;
    out->offset = span.before;
    return span.before + span.after;
}

gpu_status fft_convolution_get_info(const fft_convolution *plan, fft_convolution_info *info)
{
    REQUIRE(plan);
    REQUIRE(info);
    const convolution_problem *problem = &plan->problem;
    fft_convolution_info known = {.prepared_bytes = plan->prepared_bytes,
                                  .table_bytes = gpu_buffer_size(plan->program.constants),
                                  .workspace_bytes = workspace_of(plan, true),
                                  .passes = program_passes(&plan->program, DATA_PASSES)};
    known.input_bytes = describe_view(&problem->input, problem->input_span, &known.input);
    known.filter_bytes = describe_view(&problem->filter, problem->filter_span, &known.filter);
    known.output_bytes = describe_view(&problem->output, problem->output_span, &known.output);
    return WRITE_SIZED(fft_convolution_info, info, &known);
}
