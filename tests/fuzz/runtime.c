/* Any run of calls on buffers, streams, events and graphs, which are also destroyed in any order.
 */
#include "fuzz.h"

#define SLOTS 3
#define HOST_BYTES (128 * KIB)

static struct {
    gpu_device *device;
    gpu_buffer *buffers[SLOTS];
    gpu_stream *streams[SLOTS];
    gpu_event *events[SLOTS];
    gpu_graph *graphs[SLOTS];
} held;

static _Alignas(16) char host[HOST_BYTES];

/* Puts what a call makes in a slot, which must have been emptied. */
#define REFILL(slot, call)                                                                         \
    (*(slot) = (void *)(slot), (void)judge_making(TRY(call), slot, leave_alone))

static void renew_buffer(void)
{
    gpu_buffer **slot = &DRAW_FROM(held.buffers);
    gpu_buffer_destroy(*slot);
    gpu_buffer_params params = GPU_BUFFER_PARAMS(.size = (size_t)draw_length());
    params.memory = draw_enum(GPU_MEMORY_PINNED);
    params.host = rarely() ? host + draw_below(256) : NULL;
    REFILL(slot, gpu_buffer_create(held.device, draw_sized(&params), slot));
}

static void renew_stream(void)
{
    gpu_stream **slot = &DRAW_FROM(held.streams);
    gpu_stream_destroy(*slot);
    gpu_stream_params params = GPU_STREAM_PARAMS(.scratch_limit = draw_seldom());
    params.scratch = draw_bool() ? DRAW_FROM(held.buffers) : NULL;
    params.dry_run = rarely();
    REFILL(slot, gpu_stream_create(held.device, draw_sized(&params), slot));
}

static void use_event(gpu_stream *stream)
{
    gpu_event **slot = &DRAW_FROM(held.events);
    const gpu_event_params params = GPU_EVENT_PARAMS(.timing = draw_bool());
    switch (draw_below(5)) {
    case 0:
        gpu_event_destroy(*slot);
        REFILL(slot, gpu_event_create(held.device, draw_sized(&params), slot));
        break;
    case 1:
        TRY(gpu_event_record(stream, *slot));
        break;
    case 2:
        TRY(gpu_stream_wait_event(stream, *slot));
        break;
    case 3:
        TRY(gpu_event_wait(*slot, (uint64_t)draw_length()));
        break;
    default:
        TRY(gpu_event_elapsed(*slot, DRAW_FROM(held.events), &(double){0}));
    }
}

static void use_graph(gpu_stream *stream)
{
    gpu_graph **slot = &DRAW_FROM(held.graphs);
    unsigned choice = draw_below(3);
    if (choice == 0) {
        TRY(gpu_graph_begin(stream));
    } else if (choice == 1) {
        gpu_graph_destroy(*slot);
        REFILL(slot, gpu_graph_end(stream, slot));
    } else {
        TRY(gpu_graph_launch(stream, *slot));
    }
}

static gpu_location draw_location(void)
{
    gpu_location at = {DRAW_FROM(held.buffers)};
    at.offset = draw_bool() ? (size_t)draw_length() : 0;
    return at;
}

static gpu_status move_bytes(gpu_stream *stream)
{
    gpu_location to = draw_location(), from = draw_location(), third = draw_location();
    size_t size = (size_t)draw_length(), other_size = (size_t)draw_length();
    size_t host_size = MIN(size, HOST_BYTES);
    trace("offsets %zu, %zu and %zu, sizes %zu and %zu", to.offset, from.offset, third.offset, size,
          other_size);
    switch (draw_below(7)) {
    case 0:
        return TRY(gpu_buffer_write(stream, to.buffer, to.offset, host, host_size));
    case 1:
        return TRY(gpu_buffer_read(stream, from.buffer, from.offset, host, host_size));
    case 2:
        return TRY(gpu_buffer_copy(stream, to.buffer, to.offset, from.buffer, from.offset, size));
    case 3:
        return TRY(gpu_buffer_fill(stream, to.buffer, to.offset, size, host, other_size));
    case 4:
        return TRY(gpu_digest_leaves(stream, to, from, size));
    case 5:
        return TRY(gpu_digest(stream, (uint8_t[GPU_DIGEST_BYTES]){0}, from, host_size));
    default:
        return TRY(gpu_aes128_mmo(stream, to, from, size, third, other_size));
    }
}

static void measure_evidence(gpu_stream *stream)
{
    gpu_evidence_params params = GPU_EVIDENCE_PARAMS(.entities = draw_length());
    params.windows = draw_length();
    params.alpha = (int32_t)draw_seldom();
    gpu_evidence_pipeline *pipeline;
    if (MADE(pipeline, object_release,
             gpu_evidence_pipeline_create(held.device, draw_sized(&params), &pipeline)))
        TRY(gpu_evidence_measure(stream, pipeline, draw_location()));
}

static void ask(gpu_stream *stream)
{
    TRY(gpu_stream_get_info(stream, draw_sized(&(gpu_stream_info)GPU_STREAM_INFO())));
    TRY(gpu_device_get_info(held.device, draw_sized(&(gpu_device_info)GPU_DEVICE_INFO())));
    TRY(gpu_device_get_usage(held.device, draw_sized(&(gpu_device_usage)GPU_DEVICE_USAGE())));
}

static void take_step(void)
{
    static gpu_status (*const waits[])(gpu_stream *) = {gpu_stream_flush, gpu_stream_wait,
                                                        gpu_stream_trim};
    gpu_stream *stream = DRAW_FROM(held.streams);
    uint64_t before = null_commands(held.device);
    gpu_status status;
    switch (draw_below(10)) {
    case 0:
        renew_buffer();
        break;
    case 1:
        renew_stream();
        break;
    case 2:
        use_event(stream);
        break;
    case 3:
        use_graph(stream);
        break;
    case 4:
        TRY(DRAW_FROM(waits)(stream));
        break;
    case 5:
        (draw_bool() ? ask : measure_evidence)(stream);
        break;
    default:
        status = move_bytes(stream);
        CHECK(status == GPU_OK || status == GPU_ERR_TIMEOUT || null_commands(held.device) == before,
              "a refused call queued work");
    }
}

void fuzz_runtime(void)
{
    memset(&held, 0, sizeof held);
    held.device = draw_device();
    held.streams[0] = gpu_device_stream(held.device);
    MUST(gpu_buffer_alloc(held.device, GIB, &held.buffers[0]));
    MUST(gpu_buffer_alloc(held.device, MIB, &held.buffers[1]));
    for (int step = 0; step < 40 && more_to_draw(); step++)
        take_step();
    for (int slot = 0; slot < SLOTS; slot++) {
        gpu_buffer_destroy(held.buffers[slot]);
        gpu_stream_destroy(held.streams[slot]);
        gpu_event_destroy(held.events[slot]);
        gpu_graph_destroy(held.graphs[slot]);
    }
    memset(&held, 0, sizeof held);
}
