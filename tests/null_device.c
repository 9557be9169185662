#include "null_device.h"

#include "core/event.h"
#include "fft/library.h"
#include "kernel/kernel.h"
#include "tiles/engine.h"

#include <stdlib.h>
#include <string.h>

#define MOST_PINNED_BYTES (32 * MIB)

typedef struct null_state {
    _Atomic uint64_t commands;
    _Atomic uint64_t next_address;
} null_state;

#define DEMAND(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "null device: %s needs %s\n", __func__, #condition), abort()))

static gpu_status count_command(const gpu_stream *stream)
{
    null_state *state = stream->object.device->impl;
    DEMAND(!stream->dry_run);
    return ++state->commands <= NULL_MOST_COMMANDS
               ? GPU_OK
               : gpu_fail(GPU_ERR_TIMEOUT, "the null device has had enough");
}

uint64_t null_commands(const gpu_device *device)
{
    return ((null_state *)device->impl)->commands;
}

static bool holds(gpu_location at, uint64_t size)
{
    return at.buffer && at.offset <= at.buffer->size && size <= at.buffer->size - at.offset;
}

static gpu_status make_device(gpu_device *device, const void *unused)
{
    device->impl = calloc(1, sizeof(null_state));
    device->copies_by_kernel = !device_has(device, GPU_CAP_MATRIX);
    return device->impl ? GPU_OK : fail_host_memory();
}

static void destroy_device(gpu_device *device)
{
    free(device->impl);
}

static gpu_status free_bytes(gpu_device *device, uint64_t *left)
{
    *left = device->info.memory_bytes;
    return GPU_OK;
}

static gpu_status create_buffer(gpu_buffer *buffer)
{
    null_state *state = buffer->object.device->impl;
    DEMAND(buffer->size <= buffer->object.device->info.max_buffer_bytes);
    buffer->address =
        GIB + atomic_fetch_add(&state->next_address, round_up(buffer_allocation_size(buffer), KIB));
    if (buffer->memory != GPU_MEMORY_PINNED || buffer->host)
        return GPU_OK;
    if (buffer->size <= MOST_PINNED_BYTES)
        buffer->impl = buffer->host = calloc(1, buffer_allocation_size(buffer));
    return buffer->host ? GPU_OK : fail_host_memory();
}

static void destroy_buffer(gpu_buffer *buffer)
{
    free(buffer->impl);
}

static gpu_status copy(gpu_stream *stream, gpu_location target, gpu_location source, size_t size,
                       bool bulk)
{
    DEMAND(size && holds(target, size) && holds(source, size));
    DEMAND(!gpu_ranges_overlap(target, size, source, size));
    return count_command(stream);
}

static gpu_status fill(gpu_stream *stream, gpu_location target, size_t size, uint32_t word)
{
    DEMAND(size && holds(target, size) && (target.offset | size) % sizeof word == 0);
    return count_command(stream);
}

static gpu_status dispatch(gpu_stream *stream, gpu_kernel *kernel, const kernel_dispatch *part)
{
    const uint32_t *most = stream->object.device->info.max_group_count;
    for (int axis = 0; axis < 3; axis++) {
        DEMAND(part->groups[axis] >= 1 && part->groups[axis] <= most[axis]);
        DEMAND(part->groups[axis] <= UINT32_MAX - part->first_group[axis]);
    }
    return count_command(stream);
}

static gpu_status create_kernel(gpu_kernel *kernel, const kernel_code *code)
{
    DEMAND(code->data[code->size] == '\0');
    DEMAND(kernel->origin == BY_CALLER || !strstr(code->data, "(null)"));
    return kernel_check_resources(kernel, kernel->large_shared_bytes);
}

static gpu_status on_stream(gpu_stream *stream)
{
    return GPU_OK;
}

static gpu_status on_event(gpu_event *event)
{
    return GPU_OK;
}

static gpu_status with_event(gpu_stream *stream, gpu_event *event)
{
    DEMAND(!stream->dry_run && !stream->recording);
    return GPU_OK;
}

static gpu_status with_graph(gpu_stream *stream, gpu_graph *graph)
{
    DEMAND(!stream->dry_run);
    return GPU_OK;
}

static gpu_status batch_done(gpu_stream *stream, uint64_t batch, bool wait, bool *done)
{
    DEMAND(batch < stream->open_batch);
    *done = wait;
    return GPU_OK;
}

static gpu_status wait_for_event(gpu_event *event, uint64_t timeout_ns, bool *reached)
{
    *reached = true;
    return GPU_OK;
}

static gpu_status time_between(gpu_event *start, gpu_event *end, double *seconds)
{
    DEMAND(start->timing && end->timing);
    *seconds = 0;
    return GPU_OK;
}

static int list_units(const gpu_device *device, int type, tile_units *units)
{
    static const gemm_shape gemm_shapes[] = {
        {{2, 4, 4, 4, 3, 1, 1}, 4, 900}, {{1, 4, 1, 1, 4, 1, 4}, 4, 130}, {{0}}};
    static const flash_shape flash_shapes[] = {{{4, 1, 1, 4, 2, 1, 2}, IN_POOL, 256, 256}, {{0}}};
    static const tile_engine engine = {.architecture = "null",
                                       .sources = {"", ""},
                                       .copies_ahead = true,
                                       .holds_weights = true,
                                       .row_grain = 8,
                                       .gemm_shapes = gemm_shapes,
                                       .flash_shapes = flash_shapes};
    int bits = values_of[type].bits;
    *units =
        (tile_units){&engine, type, 16, 16, 256 / bits, 32, 128 / bits, .transposes = bits == 16};
    return 1;
}

typedef struct null_plan {
    dense_plan plan;
    dense_problem problem;
} null_plan;

static void destroy_plan(gpu_object *object)
{
}

static gpu_status plan_dense(gpu_device *device, const dense_problem *problem, dense_plan **out)
{
    DEMAND(problem->rank >= 1 && problem->rank <= DENSE_MAX_RANK && problem->batch >= 1);
    for (int axis = 0; axis < problem->rank; axis++)
        DEMAND(problem->lengths[axis] >= 2);
    null_plan *made = object_create(device, sizeof *made, destroy_plan);
    if (!made)
        return fail_host_memory();
    made->problem = *problem;
    *out = &made->plan;
    return GPU_OK;
}

static gpu_status run_dense(gpu_stream *stream, dense_plan *plan, fft_direction direction,
                            const dense_places *places)
{
    const dense_problem *problem = &((null_plan *)plan)->problem;
    bool inverse = direction == FFT_INVERSE;
    DEMAND(problem->directions & direction);
    DEMAND(holds(places->input, (uint64_t)problem->batch * dense_bytes(problem, inverse)));
    DEMAND(holds(places->output, (uint64_t)problem->batch * dense_bytes(problem, !inverse)));
    DEMAND((places->input.offset | places->output.offset) % (problem->f64 ? 16 : 8) == 0);
    DEMAND(same_location(places->input, places->output) == problem->in_place);
    return count_command(stream);
}

static const fft_library library = {
    .name = "cufft", .max_batch_bytes = GIB, .plan = plan_dense, .execute = run_dense};

/* Only buffers and the device have an `impl`, so nothing else is destroyed. */
static const gpu_backend backend = {
    .device_destroy = destroy_device,
    .device_free_bytes = free_bytes,
    .buffer_create = create_buffer,
    .buffer_destroy = destroy_buffer,
    .stream_create = on_stream,
    .copy = copy,
    .fill = fill,
    .dispatch = dispatch,
    .submit = on_stream,
    .batch_done = batch_done,
    .event_create = on_event,
    .event_record = with_event,
    .event_enqueue_wait = with_event,
    .event_wait = wait_for_event,
    .event_elapsed = time_between,
    .graph_begin = with_graph,
    .graph_end = with_graph,
    .graph_launch = with_graph,
    .languages = 1u << GPU_LANGUAGE_PORTABLE | 1u << GPU_LANGUAGE_GLSL,
    .prelude = "",
    .epilogue = "",
    .kernel_create = create_kernel,
    .list_matrix_units = list_units,
    .fft_library = &library,
};

#define USUAL                                                                                      \
    (GPU_CAP_F64 | GPU_CAP_SUBGROUPS | GPU_CAP_ATOMIC64 | GPU_CAP_PIN_HOST | GPU_CAP_TIMING)

gpu_device *open_null_device(null_model model)
{
    static const struct {
        gpu_device_kind kind;
        uint64_t capabilities, buffer_bytes;
        uint32_t lanes, threads, groups, shared_kib, large_shared_kib;
    } models[NULL_MODEL_COUNT] = {
        [NULL_LARGE] = {GPU_DEVICE_DISCRETE, USUAL | GPU_CAP_MATRIX | GPU_CAP_FLOAT_ATOMICS,
                        80 * GIB, 32, 1024, INT32_MAX, 48, 227},
        [NULL_DESKTOP] = {GPU_DEVICE_DISCRETE, USUAL, 16 * GIB, 64, 1024, 65535, 64},
        [NULL_WEAK] = {GPU_DEVICE_INTEGRATED, 0, GIB, 1, 128, 65535, 16},
        [NULL_SOFTWARE] = {GPU_DEVICE_SOFTWARE, USUAL, 2 * GIB, 8, 1024, 65535, 32},
    };
    uint32_t threads = models[model].threads;
    const gpu_device_info info = {
        .backend = "null",
        .selector = "null:0",
        .name = "null device",
        .driver = "none",
        .kind = models[model].kind,
        .subgroup_size = models[model].lanes,
        .capabilities = models[model].capabilities,
        .memory_bytes = models[model].buffer_bytes,
        .max_buffer_bytes = models[model].buffer_bytes,
        .max_shared_bytes = models[model].shared_kib * 1024,
        .max_large_shared_bytes = models[model].large_shared_kib * 1024,
        .max_group_threads = threads,
        .max_group_size = {threads, threads, 64},
        .max_group_count = {models[model].groups, 65535, 65535},
    };
    gpu_device *device = NULL;
    DEMAND(device_create(&backend, &info, make_device, NULL, &device) == GPU_OK);
    return device;
}
