#include "mpi/pipeline.h"

#include "mpi/kernels.h"
#include "mpi/transport.h"

#include <tandem/event.h>
#include <tandem/stream.h>

#include <stdlib.h>

static gpu_status allocate(gpu_device *device, size_t size, bool pinned, gpu_buffer **out)
{
    gpu_buffer_params params =
        GPU_BUFFER_PARAMS(.size = size, .memory = pinned ? GPU_MEMORY_PINNED : GPU_MEMORY_DEVICE);
    gpu_status status = size ? gpu_buffer_create(device, &params, out) : GPU_OK;
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "fft workspace: %s", gpu_last_error());
}

static gpu_status open_lane(const pipeline *pipe, size_t chunk_bytes, gpu_buffer *scratch,
                            lane *its)
{
    gpu_device *device = pipe->device;
    GPU_TRY(gpu_stream_create(device, &(gpu_stream_params)GPU_STREAM_PARAMS(.scratch = scratch),
                              &its->stream));
    GPU_TRY(gpu_event_create(device, NULL, &its->done));
    GPU_TRY(gpu_event_record(its->stream, its->done));
    GPU_TRY(allocate(device, pipe->pinned ? chunk_bytes : 0, false, &its->on_device));
    for (slot *one = its->slots; one < its->slots + SLOTS && chunk_bytes; one++) {
        GPU_TRY(allocate(device, chunk_bytes, pipe->pinned, &one->buffer));
        GPU_TRY(transport_pointer(one->buffer, &one->pointer));
        GPU_TRY(gpu_event_create(device, NULL, &one->ready));
        GPU_TRY(gpu_event_record(its->stream, one->ready));
    }
    return GPU_OK;
}

gpu_status pipeline_open(gpu_device *device, const footprint *needs, size_t scratch, pipeline *pipe)
{
    *pipe = (pipeline){device, needs->pinned};
    for (int i = 0; i < SLOTS; i++) {
        pipe->requests[i] = calloc(MAX(needs->chunk_messages, 1), sizeof(MPI_Request));
        if (!pipe->requests[i])
            return fail_host_memory();
    }
    GPU_TRY(allocate(device, needs->work_bytes, false, &pipe->work));
    GPU_TRY(allocate(device, scratch, false, &pipe->scratch));
    GPU_TRY(gpu_event_create(device, NULL, &pipe->start));
    GPU_TRY(open_lane(pipe, needs->chunk_bytes[SENT], pipe->scratch, &pipe->lanes[SENT]));
    return open_lane(pipe, needs->chunk_bytes[RECEIVED], NULL, &pipe->lanes[RECEIVED]);
}

void pipeline_close(pipeline *pipe)
{
    for (lane *its = pipe->lanes; its < pipe->lanes + FLOWS; its++) {
        gpu_stream_destroy(its->stream);
        gpu_event_destroy(its->done);
        gpu_buffer_destroy(its->on_device);
        for (slot *one = its->slots; one < its->slots + SLOTS; one++) {
            gpu_buffer_destroy(one->buffer);
            gpu_event_destroy(one->ready);
        }
    }
    for (int i = 0; i < SLOTS; i++)
        free(pipe->requests[i]);
    gpu_event_destroy(pipe->start);
    gpu_buffer_destroy(pipe->work);
    gpu_buffer_destroy(pipe->scratch);
}

gpu_status pipeline_follow(pipeline *pipe, gpu_stream *stream)
{
    GPU_TRY(gpu_event_record(stream, pipe->start));
    for (flow going = SENT; going < FLOWS; going++)
        GPU_TRY(gpu_stream_wait_event(pipe->lanes[going].stream, pipe->start));
    /* The last transform may still read the workspace, and have been for another stream. */
    return gpu_stream_wait_event(pipe->lanes[RECEIVED].stream, pipe->lanes[SENT].done);
}

typedef struct runner {
    pipeline *pipe;
    const team *all;
    const execution *asked;
    gpu_status failure; /* The device's first, after which only MPI is called. */
    int requests[SLOTS];
} runner;

#define ON_DEVICE(state, call)                                                                     \
    ((state)->failure == GPU_OK ? (void)((state)->failure = (call)) : (void)0)

static const chunk *chunk_at(const runner *state, size_t index)
{
    return &ITEMS(state->asked->list->chunks, chunk)[index];
}

static slot *slot_at(const runner *state, size_t index, flow going)
{
    return &state->pipe->lanes[going].slots[index % SLOTS];
}

/* Whether the device and MPI must wait for each other over this chunk. */
static bool is_handed_over(const runner *state, size_t index, flow going)
{
    return state->asked->doing == ACTIVITY_ALL && chunk_at(state, index)->bytes[going];
}

static gpu_status queue_steps(const runner *state, size_t index, flow going)
{
    const execution *asked = state->asked;
    const lane *its = &state->pipe->lanes[going];
    gpu_location packed = {its->on_device ? its->on_device : slot_at(state, index, going)->buffer};
    const gpu_location memories[MEMORIES] = {[MEMORY_INPUT] = asked->input,
                                             [MEMORY_OUTPUT] = asked->output,
                                             [MEMORY_WORK] = {state->pipe->work},
                                             [MEMORY_SENT] = packed,
                                             [MEMORY_RECEIVED] = packed};
    span steps = chunk_at(state, index)->steps[going];
    for (size_t i = steps.first; i < steps.end; i++) {
        const step *one = &ITEMS(asked->list->steps, step)[i];
        if (asked->doing & (one->axes ? ACTIVITY_FFT : ACTIVITY_PACKING))
            GPU_TRY(queue_step(its->stream, one, asked->direction, memories));
    }
    return GPU_OK;
}

/* Moves the chunk to or from its slot if that is pinned, and marks when MPI may have the slot. */
static gpu_status hand_over(const runner *state, size_t index, flow going)
{
    const lane *its = &state->pipe->lanes[going];
    const slot *one = slot_at(state, index, going);
    size_t size = chunk_at(state, index)->bytes[going];
    if (size && its->on_device && state->asked->doing & ACTIVITY_STAGING)
        GPU_TRY(gpu_buffer_copy(its->stream, going == SENT ? one->buffer : its->on_device, 0,
                                going == SENT ? its->on_device : one->buffer, 0, size));
    return is_handed_over(state, index, going) ? gpu_event_record(its->stream, one->ready) : GPU_OK;
}

static gpu_status produce(const runner *state, size_t index)
{
    GPU_TRY(queue_steps(state, index, SENT));
    return hand_over(state, index, SENT);
}

static gpu_status consume(const runner *state, size_t index)
{
    if (state->pipe->pinned)
        GPU_TRY(hand_over(state, index, RECEIVED));
    GPU_TRY(queue_steps(state, index, RECEIVED));
    return state->pipe->pinned ? GPU_OK : hand_over(state, index, RECEIVED);
}

static bool slots_are_ready(runner *state, size_t index, bool may_block)
{
    bool ready = true;
    for (flow going = SENT; going < FLOWS && ready; going++) {
        gpu_event *event = slot_at(state, index, going)->ready;
        if (is_handed_over(state, index, going))
            ON_DEVICE(state, may_block ? gpu_event_wait(event, GPU_WAIT_FOREVER)
                                       : gpu_event_poll(event, &ready));
    }
    return ready || state->failure != GPU_OK;
}

static gpu_status post_messages(runner *state, size_t index, flow going)
{
    span range = chunk_at(state, index)->messages[going];
    const message *messages = ITEMS(state->asked->list->messages, message);
    size_t count = range.end - range.first, lower = 0;
    /* Each starts with the next rank above its own, so that all do not send to one at once. */
    while (lower < count && messages[range.first + lower].peer < state->all->me)
        lower++;
    for (size_t i = 0; i < count; i++) {
        const message *one = &messages[range.first + (lower + i) % count];
        char *data = slot_at(state, index, going)->pointer + one->offset;
        MPI_Request *request =
            &state->pipe->requests[index % SLOTS][state->requests[index % SLOTS]++];
        if (going == SENT)
            MPI_TRY(MPI_Isend, data, (int)one->size, MPI_BYTE, one->peer, 0, state->all->comm,
                    request);
        else
            MPI_TRY(MPI_Irecv, data, (int)one->size, MPI_BYTE, one->peer, 0, state->all->comm,
                    request);
    }
    return GPU_OK;
}

static gpu_status post(runner *state, size_t index)
{
    state->requests[index % SLOTS] = 0;
    if (!(state->asked->doing & ACTIVITY_MPI))
        return GPU_OK;
    GPU_TRY(post_messages(state, index, RECEIVED));
    return post_messages(state, index, SENT);
}

/* Polling also keeps the messages moving, as many MPIs do nothing between calls. */
static gpu_status poll_messages(const runner *state, size_t index, int *arrived)
{
    *arrived = true;
    if (state->requests[index % SLOTS])
        MPI_TRY(MPI_Testall, state->requests[index % SLOTS], state->pipe->requests[index % SLOTS],
                arrived, MPI_STATUSES_IGNORE);
    return GPU_OK;
}

/* The device is given all that it can take before MPI is, as posting may do a whole transfer. */
static gpu_status run_stage(runner *state, span chunks)
{
    size_t produced = chunks.first, posted = produced, consumed = produced;
    while (consumed < chunks.end) {
        for (; produced < MIN(chunks.end, consumed + SLOTS); produced++)
            ON_DEVICE(state, produce(state, produced));
        int arrived = false;
        if (consumed < posted)
            GPU_TRY(poll_messages(state, consumed, &arrived));
        if (arrived) {
            ON_DEVICE(state, consume(state, consumed));
            consumed++;
        } else if (posted < MIN(produced, consumed + POSTED_CHUNKS) &&
                   slots_are_ready(state, posted, posted == consumed)) {
            GPU_TRY(post(state, posted++));
        }
    }
    return GPU_OK;
}

/* The next stage reads what one lane wrote, and writes where the other read. */
static gpu_status join_lanes(const pipeline *pipe)
{
    const lane *lanes = pipe->lanes;
    for (flow going = SENT; going < FLOWS; going++)
        GPU_TRY(gpu_event_record(lanes[going].stream, lanes[going].done));
    GPU_TRY(gpu_stream_wait_event(lanes[SENT].stream, lanes[RECEIVED].done));
    return gpu_stream_wait_event(lanes[RECEIVED].stream, lanes[SENT].done);
}

static gpu_status run_stages(runner *state)
{
    const schedule *list = state->asked->list;
    for (int i = 0; i < list->stage_count; i++) {
        if (i)
            ON_DEVICE(state, join_lanes(state->pipe));
        GPU_TRY(run_stage(state, list->stages[i]));
    }
    const lane *last = &state->pipe->lanes[SENT];
    ON_DEVICE(state, gpu_event_record(last->stream, last->done));
    ON_DEVICE(state, gpu_stream_wait_event(state->asked->stream, last->done));
    return state->failure;
}

gpu_status pipeline_run(pipeline *pipe, const team *all, const execution *asked)
{
    runner state = {pipe, all, asked};
    if (!pipe->pinned)
        state.failure = transport_enter(pipe->device);
    bool entered = !pipe->pinned && state.failure == GPU_OK;
    gpu_status status = run_stages(&state);
    if (entered)
        transport_leave(pipe->device);
    if (status == GPU_OK)
        return GPU_OK;
    /* The caller's stream does not follow what was queued, so that must end here. */
    char reason[ERROR_CAPACITY];
    snprintf(reason, sizeof reason, "%s", gpu_last_error());
    for (flow going = SENT; going < FLOWS; going++)
        gpu_stream_wait(pipe->lanes[going].stream);
    return gpu_fail(status, "%s", reason);
}
