#include "fft/native/launch.h"

#include "fft/native/chain.h"
#include "fft/native/lanes.h"

#include <string.h>

typedef struct pass_params {
    PASS_FIELDS;
    USER_FIELDS;
} pass_params;

/* Scratch holds one part at a time, and the caller's functions count from the batch's start. */
static binding bind_plane(const array *memory, place where, int outer_axis)
{
    bool moves = outer_axis >= 0 && !is_slot(memory->place) && !memory->load && !memory->store;
    return (binding){where, memory->offset,
                     moves ? memory->strides[outer_axis] * (int64_t)array_element_bytes(memory)
                           : 0};
}

static void bind_array(const array *memory, int outer_axis, binding bindings[3])
{
    bindings[0] = bind_plane(memory, memory->place, outer_axis);
    bindings[1] = bindings[2] = (binding){PLACE_NONE};
    if (memory->split)
        bindings[1] = bind_plane(memory, IMAG_OF(memory->place), outer_axis);
    if (memory->multiplier)
        bindings[2] = (binding){MULTIPLIER_OF(memory->place), 0,
                                outer_axis < 0 ? 0
                                               : memory->multiplier_strides[outer_axis] *
                                                     (int64_t)gpu_dtype_size(memory->multiplier)};
}

launch describe_launch(const pass *work, bool f64)
{
    const array *source = &work->ports[SOURCE].memory, *target = &work->ports[TARGET].memory;
    const array *filter = &work->ports[FILTER].memory;
    launch made = {.bindings = {[6] = {PLACE_NONE}, {PLACE_COMPUTED}, {PLACE_TABLES}},
                   .has_functions = source->load || target->store,
                   .inner_groups = count_groups(work, 1),
                   .outer_width = 1,
                   .direction = work->sign};
    bind_array(source, work->outer_axis, made.bindings);
    bind_array(target, work->outer_axis, made.bindings + 3);
    if (work->round_trip)
        made.bindings[6] = bind_plane(filter, filter->place, work->outer_axis);
    for (int i = 0; i < work->nest.count; i++)
        if (work->outer_axis >= 0 && work->nest.loops[i].axis == work->outer_axis)
            made.outer_width = work->nest.loops[i].width;

    float narrow = (float)work->scale;
    uint32_t narrow_bits;
    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(&made.scale, &work->scale, sizeof made.scale);
    made.scale = f64 ? made.scale : narrow_bits;
    return made;
}

static gpu_status run_launch(gpu_stream *stream, const native_program *program, const launch *one,
                             int64_t first, int64_t count, const gpu_location *places)
{
    gpu_location buffers[PASS_ADDRESSES + FFT_USER_BUFFERS];
    for (int i = 0; i < PASS_ADDRESSES; i++) {
        const binding *bound = &one->bindings[i];
        buffers[i] =
            location_plus(places[bound->place], bound->offset + (size_t)(first * bound->step));
    }
    memcpy(buffers + PASS_ADDRESSES, places + PLACE_USER, FFT_USER_BUFFERS * sizeof *places);
    pass_params params = {
        .first = first, .count = count, .scale = one->scale, .direction = one->direction};
    gpu_launch call =
        GPU_LAUNCH(.groups = {one->inner_groups *
                              ceil_div((uint64_t)count, (uint64_t)one->outer_width)},
                   .params = &params,
                   .params_size = one->has_functions ? sizeof params : offsetof(pass_params, user),
                   .buffers = buffers,
                   .buffer_count = one->has_functions ? COUNT_OF(buffers) : PASS_ADDRESSES);
    return gpu_kernel_launch(stream, ((gpu_kernel **)program->kernels.data)[one->kernel], &call);
}

gpu_status run_launches(gpu_stream *stream, const native_program *program, const bytes *launches,
                        const sequence *steps, gpu_location places[PLACE_COUNT])
{
    places[PLACE_COMPUTED] = (gpu_location){program->constants, 0};
    places[PLACE_TABLES] = (gpu_location){program->constants, program->build.computed_bytes};
    const launch *all = (const launch *)launches->data;
    for (int64_t first = 0; first < steps->batch && !stream->dry_run; first += steps->part)
        for (size_t i = 0; i < launches->size / sizeof *all; i++)
            GPU_TRY(run_launch(stream, program, &all[i], first,
                               MIN(steps->part, steps->batch - first), places));
    return GPU_OK;
}

gpu_status program_run(gpu_stream *stream, const native_program *program, int index,
                       gpu_location scratch, gpu_location places[PLACE_COUNT])
{
    const sequence *steps = &program->sequences[index];
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        places[PLACE_SLOT_A + slot] = location_plus(scratch, slot_offset(steps, slot));
    return run_launches(stream, program, &program->launches[index], steps, places);
}
