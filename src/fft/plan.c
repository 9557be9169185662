/* Making and describing plans. */
#include "fft/plan.h"

#include "fft/native/chain.h"

#include <string.h>

typedef enum engine_wish {
    WISH_AUTO,
    WISH_NATIVE,
    WISH_VENDOR,
} engine_wish;

static gpu_status read_engine(const gpu_device *device, const char *name, engine_wish *wish)
{
    static const char *const names[] = {"auto", "native", "vendor", "vkfft", "cufft"};
    if (!name || !*name)
        name = os_variable("TANDEM_FFT_ENGINE");
    size_t index = 0;
    while (name && index < COUNT_OF(names) && strcmp(name, names[index]) != 0)
        index++;
    if (index == COUNT_OF(names))
        return gpu_fail(GPU_ERR_INVALID,
                        "fft: \"%s\" is not an engine; the engines are auto, native, vendor, vkfft "
                        "and cufft",
                        name);
    *wish = (engine_wish)MIN(index, WISH_VENDOR);
    const fft_library *library = device->backend->fft_library;
    if (index > WISH_VENDOR && library && strcmp(name, library->name) != 0)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "fft: the %s engine does not run on %s; %s does", name,
                        device->info.backend, library->name);
    return GPU_OK;
}

static void destroy_plan(gpu_object *object)
{
    fft_plan *plan = (fft_plan *)object;
    vendor_free(&plan->vendor);
    program_free(&plan->native);
}

static fft_cost cost_of(const fft_plan *plan, fft_direction direction)
{
    if (plan->vendor.directions & direction)
        return vendor_cost(&plan->vendor, direction);
    if (!(plan->problem.directions & direction))
        return (fft_cost){0};
    int index = direction_index(direction);
    const sequence *steps = &plan->native.sequences[index];
    return (fft_cost){sequence_scratch(steps), sequence_scratch(steps),
                      program_passes(&plan->native, index), steps->copies, "native"};
}

gpu_status check_workspace(const gpu_device *device, size_t needed, size_t limit)
{
    if (needed > limit)
        return gpu_fail(GPU_ERR_SCRATCH_LIMIT,
                        "fft: it needs %zu bytes of workspace, and workspace_limit is %zu", needed,
                        limit);
    return check_fits_buffer(device, needed, "fft workspace");
}

static gpu_status compile_plan(fft_plan *plan, const plan_choice *choice)
{
    gpu_device *device = plan->object.device;
    const fft_problem *problem = &plan->problem;
    unsigned by_vendor = choice->vendor_directions & problem->directions;
    if (by_vendor)
        GPU_TRY(vendor_create(device, problem, by_vendor, &plan->vendor));
    program_begin(&plan->native, device, problem->complex_type == GPU_C128, &choice->style);
    size_t workspace = 0;
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (problem->directions & ~by_vendor & direction)
            GPU_TRY(build_transform(&plan->native.build, problem, direction,
                                    &plan->native.sequences[direction_index(direction)]));
        workspace = MAX(workspace, cost_of(plan, direction).odd_offset_workspace_bytes);
    }
    GPU_TRY(check_workspace(device, workspace, problem->workspace_limit));
    return program_compile(&plan->native, problem->functions);
}

gpu_status create_plan(gpu_device *device, const fft_problem *problem, const plan_choice *choice,
                       fft_plan **out)
{
    fft_plan *plan = *out = object_create(device, sizeof *plan, destroy_plan);
    if (!plan)
        return fail_host_memory();
    plan->problem = *problem;
    gpu_status status = compile_plan(plan, choice);
    if (status != GPU_OK) {
        object_release(plan);
        *out = NULL;
    }
    return status;
}

/* A want of memory may pass, and must not decide a plan's speed and last bits. */
static bool calls_for_another_choice(gpu_status status)
{
    return status != GPU_OK && status != GPU_ERR_DEVICE && status != GPU_ERR_NO_MEMORY;
}

/* A remembered style may have come from other limits, or from a sample with less need of workspace.
 */
static gpu_status create_in_any_style(gpu_device *device, const fft_problem *problem,
                                      plan_choice choice, fft_plan **out)
{
    const native_style by_rule = {0};
    gpu_status status = create_plan(device, problem, &choice, out);
    if (!calls_for_another_choice(status) || memcmp(&choice.style, &by_rule, sizeof by_rule) == 0)
        return status;
    log_line(GPU_LOG_INFO, "%s; trying without the tuning", gpu_last_error());
    choice.style = by_rule;
    return create_plan(device, problem, &choice, out);
}

/* The engine that was chosen may be missing, or the vendor's may need too much workspace. */
static gpu_status create_with_either(gpu_device *device, const fft_problem *problem,
                                     plan_choice choice, fft_plan **out)
{
    gpu_status status = create_in_any_style(device, problem, choice, out);
    if (!calls_for_another_choice(status))
        return status;
    if (choice.vendor_directions) {
        log_line(GPU_LOG_INFO, "%s; trying the native engine", gpu_last_error());
        choice.vendor_directions = 0;
        status = create_in_any_style(device, problem, choice, out);
    }
    if (status != GPU_ERR_UNAVAILABLE)
        return status;
    char reason[ERROR_CAPACITY];
    snprintf(reason, sizeof reason, "%s", gpu_last_error());
    choice.vendor_directions = problem->directions;
    gpu_status second = create_plan(device, problem, &choice, out);
    if (second != GPU_OK)
        return calls_for_another_choice(second) ? gpu_fail(status, "%s", reason) : second;
    log_line(GPU_LOG_WARNING, "fft: the vendor's engine stands in for the native one: %s", reason);
    return GPU_OK;
}

static gpu_status choose_and_create(gpu_device *device, const fft_params *params, fft_plan **out)
{
    fft_problem problem;
    engine_wish wish;
    GPU_TRY(problem_from_params(device, params, &problem));
    GPU_TRY(read_engine(device, params->engine, &wish));
    for (side_index index = SIGNAL; index <= SPECTRUM; index++) {
        const problem_side *side = &problem.sides[index];
        if (!side->load && !side->store)
            GPU_TRY(check_fits_buffer(device, side->span.before + side->span.after, side->name));
    }
    plan_choice choice = {wish == WISH_VENDOR ? problem.directions : 0};
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++)
        if (wish == WISH_AUTO && problem.directions & direction &&
            vendor_is_quicker(device, &problem, direction))
            choice.vendor_directions |= direction;
    if (wish != WISH_VENDOR)
        GPU_TRY(tuned_choice(device, &problem, params->tune, wish == WISH_NATIVE, &choice));
    return wish == WISH_AUTO ? create_with_either(device, &problem, choice, out)
                             : create_in_any_style(device, &problem, choice, out);
}

gpu_status fft_plan_create(gpu_device *device, const fft_params *params, fft_plan **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(params);
    fft_params wanted;
    GPU_TRY(READ_SIZED(fft_params, &wanted, params));
    GPU_TRY(device_check(device));
    GPU_TRY(choose_and_create(device, &wanted, out));
    fft_plan_info info = FFT_PLAN_INFO();
    fft_plan_get_info(*out, &info);
    log_line(GPU_LOG_INFO, "planned an FFT of rank %d on %s", wanted.rank, info.engine);
    return GPU_OK;
}

void fft_plan_destroy(fft_plan *plan)
{
    object_release(plan);
}

gpu_status run_plan(gpu_stream *stream, const fft_plan *plan, fft_direction direction,
                    gpu_location places[PLACE_COUNT])
{
    if (plan->vendor.directions & direction)
        return vendor_run(stream, &plan->vendor, direction, places);
    int index = direction_index(direction);
    gpu_location scratch = {0};
    GPU_TRY(
        stream_scratch(stream, sequence_scratch(&plan->native.sequences[index]), &scratch.buffer));
    return program_run(stream, &plan->native, index, scratch, places);
}

static size_t describe_side(const fft_problem *problem, side_index index, gpu_tensor *view)
{
    tensor_span span = problem->in_place ? problem_joint_span(problem) : problem->sides[index].span;
    *view = problem->sides[index].stored;
    view->offset = span.before;
    return span.before + span.after;
}

gpu_status fft_plan_get_info(const fft_plan *plan, fft_plan_info *info)
{
    REQUIRE(plan);
    REQUIRE(info);
    fft_plan_info known = {.table_bytes = vendor_table_bytes(&plan->vendor) +
                                          gpu_buffer_size(plan->native.constants),
                           .forward = cost_of(plan, FFT_FORWARD),
                           .inverse = cost_of(plan, FFT_INVERSE)};
    const char *forward = known.forward.engine, *inverse = known.inverse.engine;
    if (strcmp(forward, inverse) == 0)
        inverse = "";
    snprintf(known.engine, sizeof known.engine, "%.7s%s%.7s", forward,
             *forward && *inverse ? "+" : "", inverse);
    known.signal_bytes = describe_side(&plan->problem, SIGNAL, &known.signal);
    known.spectrum_bytes = describe_side(&plan->problem, SPECTRUM, &known.spectrum);
    return WRITE_SIZED(fft_plan_info, info, &known);
}
