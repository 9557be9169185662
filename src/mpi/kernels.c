#include "mpi/kernels.h"

#include <tandem/ops/indexing.h>
#include <tandem/stream.h>

#include <string.h>

/* It has no padding, so it is compared as bytes. */
typedef struct plan_key {
    int64_t shape[AXES], strides[SIDES][AXES];
    gpu_dtype dtype;
    fft_direction direction;
    unsigned axes;
    uint16_t in_place, may_overwrite_input;
} plan_key;

typedef struct local_plan {
    plan_key key;
    fft_plan *plan;
} local_plan;

static plan_key key_of(const problem *stated, const step *one, fft_direction direction)
{
    const gpu_tensor *signal = direction == FFT_FORWARD ? &one->from.tensor : &one->to.tensor;
    const gpu_tensor *spectrum = direction == FFT_FORWARD ? &one->to.tensor : &one->from.tensor;
    plan_key key = {.dtype = signal->dtype,
                    .direction = direction,
                    .axes = one->axes,
                    .in_place = is_in_place(one),
                    .may_overwrite_input =
                        one->from.where != MEMORY_INPUT || stated->params.may_overwrite_input};
    memcpy(key.shape, signal->shape, sizeof key.shape);
    memcpy(key.strides[SIGNAL], signal->strides, sizeof key.strides[SIGNAL]);
    memcpy(key.strides[SPECTRUM], spectrum->strides, sizeof key.strides[SPECTRUM]);
    return key;
}

static gpu_status create_plan(gpu_device *device, const problem *stated, size_t scratch_limit,
                              local_plan *made)
{
    const plan_key *key = &made->key;
    int added = AXES - (int)stated->task.rank;
    fft_params params =
        FFT_PARAMS(.rank = AXES - added, .norm = stated->task.norm,
                   .signal = {key->dtype, .strides = key->strides[SIGNAL] + added},
                   .spectrum = {.strides = key->strides[SPECTRUM] + added},
                   .engine = stated->params.engine, .only = key->direction,
                   .in_place = key->in_place,
                   .may_overwrite_input = key->may_overwrite_input && !key->in_place,
                   .tune = stated->params.tune, .workspace_limit = MAX(scratch_limit, 1));
    for (int axis = added; axis < AXES; axis++) {
        params.shape[axis - added] = key->shape[axis];
        if (key->axes >> axis & 1)
            params.axes[params.axis_count++] = axis - added;
    }
    /* A refusal comes before any compiling. The caller sees what was taken in the end. */
    gpu_status status = fft_plan_create(device, &params, &made->plan);
    while (status == GPU_ERR_SCRATCH_LIMIT && params.workspace_limit < SIZE_MAX / 2) {
        params.workspace_limit *= 2;
        status = fft_plan_create(device, &params, &made->plan);
    }
    return status;
}

static gpu_status plan_step(gpu_device *device, const problem *stated, fft_direction direction,
                            size_t scratch_limit, step *one, local_plans *plans)
{
    local_plan wanted = {key_of(stated, one, direction)};
    for (size_t i = 0; i < ITEM_COUNT(plans->list, local_plan); i++) {
        const local_plan *known = &ITEMS(plans->list, local_plan)[i];
        if (memcmp(&known->key, &wanted.key, sizeof wanted.key) == 0) {
            one->plan = known->plan;
            return GPU_OK;
        }
    }
    local_plan *made = bytes_extend(&plans->list, sizeof *made);
    if (!made)
        return fail_host_memory();
    *made = wanted;
    fft_plan_info info = FFT_PLAN_INFO();
    GPU_TRY(create_plan(device, stated, MAX(scratch_limit, plans->scratch_bytes), made));
    GPU_TRY(fft_plan_get_info(made->plan, &info));
    const fft_cost *cost = direction == FFT_FORWARD ? &info.forward : &info.inverse;
    /* A part of a real array may start at an odd element. */
    plans->scratch_bytes = MAX(plans->scratch_bytes, cost->odd_offset_workspace_bytes);
    plans->table_bytes += info.table_bytes;
    one->plan = made->plan;
    return GPU_OK;
}

gpu_status compile_schedule(gpu_device *device, const problem *stated, fft_direction direction,
                            size_t scratch_limit, schedule *list, local_plans *plans)
{
    static const gpu_location nowhere[MEMORIES];
    gpu_stream *dry_run;
    gpu_status status =
        gpu_stream_create(device, &(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true), &dry_run);
    for (size_t i = 0; status == GPU_OK && i < ITEM_COUNT(list->steps, step); i++) {
        step *one = &ITEMS(list->steps, step)[i];
        status = one->axes ? plan_step(device, stated, direction, scratch_limit, one, plans)
                           : queue_step(dry_run, one, direction, nowhere);
    }
    gpu_stream_destroy(dry_run);
    return status;
}

void local_plans_free(local_plans *plans)
{
    for (size_t i = 0; i < ITEM_COUNT(plans->list, local_plan); i++)
        fft_plan_destroy(ITEMS(plans->list, local_plan)[i].plan);
    bytes_free(&plans->list);
    *plans = (local_plans){0};
}

static gpu_tensor placed(const view *array, const gpu_location memories[MEMORIES])
{
    gpu_tensor tensor = array->tensor;
    tensor.buffer = memories[array->where].buffer;
    tensor.offset += memories[array->where].offset;
    return tensor;
}

gpu_status queue_step(gpu_stream *stream, const step *one, fft_direction direction,
                      const gpu_location memories[MEMORIES])
{
    gpu_tensor from = placed(&one->from, memories), to = placed(&one->to, memories);
    if (!one->axes)
        return gpu_copy(stream, &to, &from);
    return fft_execute(stream, one->plan, direction,
                       &(fft_buffers)FFT_BUFFERS(.input = from.buffer, .output = to.buffer,
                                                 .input_offset = from.offset,
                                                 .output_offset = to.offset));
}
