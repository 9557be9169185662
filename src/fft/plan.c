/* Making and describing plans. */
#include "fft/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const vendor_engines[] = {"vkfft", "cufft"};

static gpu_status choose_library(const gpu_device *device, const char *engine,
                                 const fft_library **out)
{
    if (!engine || !*engine)
        engine = os_variable("TANDEM_FFT_ENGINE");
    const fft_library *library = *out = device->backend->fft_library;
    bool any = !engine || strcmp(engine, "auto") == 0 || strcmp(engine, "vendor") == 0;
    bool known = any;
    for (size_t i = 0; i < COUNT_OF(vendor_engines); i++)
        known = known || strcmp(engine, vendor_engines[i]) == 0;
    if (!known)
        return gpu_fail(
            GPU_ERR_INVALID,
            "fft: \"%s\" is not an engine; the engines are auto, vendor, vkfft and cufft", engine);
    if (!library)
        return gpu_fail(GPU_ERR_UNAVAILABLE, "fft: this build of Tandem has no FFT engine for %s",
                        device->info.backend);
    if (!any && strcmp(engine, library->name) != 0)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "fft: the %s engine does not run on %s; %s does",
                        engine, device->info.backend, library->name);
    return GPU_OK;
}

static void drop_recipes(fft_plan *plan)
{
    for (size_t i = 0; plan->dense_plans && i < transform_count(&plan->transforms); i++)
        object_release(plan->dense_plans[i]);
    free(plan->dense_plans);
    plan->dense_plans = NULL;
    bytes_free(&plan->transforms.problems);
    for (int i = 0; i < 4; i++)
        bytes_free(&plan->recipes[i / 2][i % 2].steps.steps);
    memset(plan->recipes, 0, sizeof plan->recipes);
}

static void destroy_plan(gpu_object *object)
{
    drop_recipes((fft_plan *)object);
}

/* In place, the spectrum's alignment rules out an odd offset. */
static int recipes_per_direction(const fft_problem *problem, fft_direction direction)
{
    if (!(problem->directions & direction))
        return 0;
    return problem->half_axis >= 0 && !problem->in_place ? 2 : 1;
}

static gpu_status make_recipes(fft_plan *plan, bool via_complex)
{
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        for (int odd = 0; odd < recipes_per_direction(&plan->problem, direction); odd++) {
            recipe_request request = {&plan->problem, plan->library, direction, odd, via_complex};
            GPU_TRY(recipe_build(&request, &plan->transforms,
                                 &plan->recipes[direction_index(direction)][odd].steps));
        }
    }
    size_t count = transform_count(&plan->transforms);
    plan->dense_plans = calloc(count + 1, sizeof(dense_plan *));
    if (!plan->dense_plans)
        return fail_host_memory();
    gpu_device *device = plan->object.device;
    for (size_t i = 0; i < count; i++) {
        const dense_problem *dense = transform_at(&plan->transforms, i);
        uint64_t size = (uint64_t)dense->batch * dense_bytes(dense, true);
        if (size > device->info.max_buffer_bytes)
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "fft: its %" PRIu64 " bytes are past the largest buffer of %s, %" PRIu64
                            " bytes",
                            size, device->info.name, device->info.max_buffer_bytes);
        GPU_TRY(plan->library->plan(device, dense, &plan->dense_plans[i]));
    }
    return GPU_OK;
}

static void add_up_scratch(const fft_plan *plan, fft_direction direction, planned_recipe *planned)
{
    size_t workspace = 0;
    for (size_t i = 0; i < recipe_length(&planned->steps); i++) {
        const fft_step *step = recipe_step(&planned->steps, i);
        if (step->kind == STEP_TRANSFORM)
            workspace = MAX(
                workspace,
                plan->dense_plans[step->transform]->workspace_bytes[direction_index(direction)]);
    }
    planned->scratch_bytes =
        planned->steps.slot_bytes[0] + planned->steps.slot_bytes[1] + workspace;
}

/* A dry run compiles the kernels that a recipe uses, so that no execution has to. Which they are
 * depends on whether the caller's offsets allow the widest loads. */
static gpu_status warm_up(gpu_stream *dry, const fft_plan *plan, fft_direction direction,
                          const planned_recipe *planned)
{
    for (unsigned unaligned = 0; unaligned < 4; unaligned++) {
        gpu_location places[PLACE_COUNT] = {0};
        for (int plane = 0; plane < 2; plane++) {
            if (unaligned & 1)
                places[PLACE_INPUT + plane].offset =
                    gpu_dtype_size(input_side(&plan->problem, direction)->stored.dtype);
            if (unaligned & 2)
                places[PLACE_OUTPUT + plane].offset =
                    gpu_dtype_size(output_side(&plan->problem, direction)->stored.dtype);
        }
        GPU_TRY(run_recipe(dry, plan, direction, planned, places));
    }
    return GPU_OK;
}

static gpu_status finish_recipes(fft_plan *plan, gpu_stream *dry)
{
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        for (int odd = 0; odd < recipes_per_direction(&plan->problem, direction); odd++) {
            planned_recipe *planned = &plan->recipes[direction_index(direction)][odd];
            add_up_scratch(plan, direction, planned);
            GPU_TRY(warm_up(dry, plan, direction, planned));
        }
    }
    return GPU_OK;
}

static gpu_status compile_plan(fft_plan *plan, const fft_params *params)
{
    gpu_device *device = plan->object.device;
    GPU_TRY(problem_from_params(device, params, &plan->problem));
    GPU_TRY(choose_library(device, params->engine, &plan->library));
    gpu_status status = make_recipes(plan, false);
    if (status == GPU_ERR_UNSUPPORTED && plan->problem.half_axis >= 0) {
        gpu_log(GPU_LOG_INFO, "%s; trying complex transforms", gpu_last_error());
        drop_recipes(plan);
        status = make_recipes(plan, true);
    }
    GPU_TRY(status);

    gpu_stream *dry;
    GPU_TRY(
        gpu_stream_create(device, &(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true), &dry));
    status = finish_recipes(plan, dry);
    gpu_stream_destroy(dry);
    return status;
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

    fft_plan *plan = object_create(device, sizeof *plan, destroy_plan);
    if (!plan)
        return fail_host_memory();
    gpu_status status = compile_plan(plan, &wanted);
    if (status != GPU_OK) {
        object_release(plan);
        return status;
    }
    gpu_log(GPU_LOG_INFO, "planned an FFT of rank %d on %s", wanted.rank, plan->library->name);
    *out = plan;
    return GPU_OK;
}

void fft_plan_destroy(fft_plan *plan)
{
    object_release(plan);
}

static fft_cost cost_of(const fft_plan *plan, fft_direction direction)
{
    int index = direction_index(direction);
    const planned_recipe *planned = plan->recipes[index];
    fft_cost cost = {planned[0].scratch_bytes,
                     MAX(planned[0].scratch_bytes, planned[1].scratch_bytes), 0, 0};
    for (size_t i = 0; i < recipe_length(&planned->steps); i++) {
        const fft_step *step = recipe_step(&planned->steps, i);
        /* The rest of a split batch, or an imaginary plane, completes a pass already counted. */
        bool completes = step->source.place == PLACE_INPUT_IMAG ||
                         step->target.place == PLACE_OUTPUT_IMAG ||
                         (step->kind == STEP_TRANSFORM && step->target.view.offset);
        if (completes || step->kind == STEP_HERMITIAN)
            continue;
        cost.passes +=
            step->kind == STEP_TRANSFORM ? plan->dense_plans[step->transform]->passes[index] : 1;
        cost.staging_copies += step->kind == STEP_COPY || step->kind == STEP_ZERO;
    }
    return cost;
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
    fft_plan_info known = {.forward = cost_of(plan, FFT_FORWARD),
                           .inverse = cost_of(plan, FFT_INVERSE)};
    snprintf(known.engine, sizeof known.engine, "%s", plan->library->name);
    known.signal_bytes = describe_side(&plan->problem, SIGNAL, &known.signal);
    known.spectrum_bytes = describe_side(&plan->problem, SPECTRUM, &known.spectrum);
    for (size_t i = 0; i < transform_count(&plan->transforms); i++)
        known.table_bytes += plan->dense_plans[i]->table_bytes;
    return WRITE_SIZED(fft_plan_info, info, &known);
}
