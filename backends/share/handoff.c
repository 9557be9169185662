/* Passing shared buffers on: one stream releases them, and another acquires them.
 *
 * A buffer's semaphore rises by one with each release, and ownership puts those in order. One
 * semaphore, the leader's, speaks for all the buffers of a hand-off. */
#include "share/sharing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A stream, and the sides that its device has of some buffers. */
typedef struct party {
    gpu_stream *stream;
    gpu_buffer **sides;
    size_t count;
    size_t leader;
} party;

static gpu_status find_side(const gpu_stream *stream, const gpu_buffer *buffer, gpu_buffer **side)
{
    GPU_TRY(check_shared(buffer));
    for (int i = 0; i < MAX_SIDES; i++) {
        *side = sharing_of(buffer)->sides[i];
        if (*side && (*side)->object.device == stream->object.device)
            return GPU_OK;
    }
    return gpu_fail(GPU_ERR_INVALID,
                    "the stream's device handle (%s) is not one that shares this buffer",
                    stream->object.device->info.selector);
}

static void set_owner(const party *owner, size_t count)
{
    for (size_t i = 0; i < count; i++)
        owner->sides[i]->away = false;
}

/* Takes every buffer from its owner, or none. Of two threads that try, one fails. */
static gpu_status take_from(const party *owner)
{
    for (size_t i = 0; i < owner->count; i++) {
        if (!atomic_exchange(&owner->sides[i]->away, true))
            continue;
        set_owner(owner, i);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (owner->sides[earlier] == owner->sides[i])
                return gpu_fail(GPU_ERR_INVALID, "buffers %zu and %zu are the same", earlier, i);
        return gpu_fail(GPU_ERR_STATE, "%s does not own buffer %zu, so it cannot give it up",
                        owner->stream->object.device->info.selector, i);
    }
    return GPU_OK;
}

static gpu_status await_ticket(gpu_stream *stream, gpu_buffer *leader, uint64_t ticket)
{
    GPU_TRY(stream_prepare_wait(stream));
    GPU_TRY(stream_use(stream, &leader->object));
    GPU_TRY(share_ops_of(stream)->wait(stream, leader, ticket));
    stream->load.waits++;
    sharing_of(leader)->waiter = stream;
    return GPU_OK;
}

static gpu_status transfer(const party *side, bool is_release)
{
    gpu_stream *stream = side->stream;
    for (size_t i = 0; i < side->count; i++)
        GPU_TRY(stream_use(stream, &side->sides[i]->object));
    if (share_ops_of(stream)->transfer)
        GPU_TRY(share_ops_of(stream)->transfer(stream, side->sides, side->count, is_release));
    stream->load.commands++;
    return GPU_OK;
}

static gpu_status release(const party *from)
{
    gpu_stream *stream = from->stream;
    gpu_buffer *leader = from->sides[from->leader];
    sharing *shared = sharing_of(leader);
    /* A signal that overtook the one before would turn the semaphore back, and hang its waiters. */
    if (shared->has_semaphore && shared->ticket && shared->waiter != stream)
        GPU_TRY(await_ticket(stream, leader, shared->ticket));
    GPU_TRY(transfer(from, true));
    if (shared->has_semaphore)
        GPU_TRY(share_ops_of(stream)->signal(stream, leader, shared->ticket + 1));
    shared->ticket++;
    shared->waiter = NULL;
    if (!shared->has_semaphore)
        return stream_finish(stream);
    return stream_backend(stream)->queues_at_once ? stream_count(stream, 0) : stream_submit(stream);
}

static gpu_status acquire(const party *to, uint64_t ticket)
{
    gpu_buffer *leader = to->sides[to->leader];
    if (sharing_of(leader)->has_semaphore)
        GPU_TRY(await_ticket(to->stream, leader, ticket));
    sharing_of(leader)->ticket = ticket;
    return transfer(to, false);
}

/* Takes the memory that acquire() needs, so that a want of it strands no released buffer. */
static gpu_status prepare_to_acquire(const party *to)
{
    gpu_stream *stream = to->stream;
    if (sharing_of(to->sides[to->leader])->has_semaphore)
        GPU_TRY(stream_prepare_wait(stream));
    for (size_t i = 0; i < to->count; i++)
        GPU_TRY(stream_use(stream, &to->sides[i]->object));
    const share_ops *ops = share_ops_of(stream);
    return ops->transfer ? ops->transfer(stream, to->sides, 0, false) : GPU_OK;
}

/* After a failure, which it passes on: the buffers have been released, and nobody has them. */
static gpu_status take_back(const party *from, uint64_t ticket, gpu_status status)
{
    char message[ERROR_CAPACITY];
    snprintf(message, sizeof message, "%s", gpu_last_error());
    device_note(from->stream->object.device, acquire(from, ticket));
    return gpu_fail(status, "%s", message);
}

static gpu_status pass(const party *from, const party *to)
{
    GPU_TRY(stream_require_live(from->stream, "a hand-off"));
    GPU_TRY(stream_require_live(to->stream, "a hand-off"));
    if (from->count == 0)
        return stream_submit(from->stream);
    GPU_TRY(take_from(from));
    gpu_status status = prepare_to_acquire(to);
    if (status == GPU_OK) {
        status = release(from);
        /* The batch that was opened for it must not pass for an empty one. */
        to->stream->load.commands += status != GPU_OK;
    }
    uint64_t ticket = sharing_of(from->sides[from->leader])->ticket;
    if (status == GPU_OK) {
        status = acquire(to, ticket);
        if (status != GPU_OK)
            status = take_back(from, ticket, status);
    }
    set_owner(status == GPU_OK ? to : from, from->count);
    return status;
}

static gpu_status pass_holding(gpu_stream *stream, const party *from, const party *to)
{
    RETURN_LOCKED(stream, pass(from, to));
}

static gpu_status find_and_pass(party *from, party *to, gpu_buffer *const *buffers)
{
    for (size_t i = 0; i < from->count; i++) {
        if (!buffers[i])
            return gpu_fail(GPU_ERR_INVALID, "buffer %zu is NULL", i);
        GPU_TRY(find_side(from->stream, buffers[i], &from->sides[i]));
        GPU_TRY(find_side(to->stream, buffers[i], &to->sides[i]));
        if (!sharing_of(buffers[from->leader])->has_semaphore)
            from->leader = to->leader = i;
    }
    /* Two threads may hand off in opposite directions, so the locks go by address. */
    bool from_first = (uintptr_t)from->stream < (uintptr_t)to->stream;
    gpu_stream *first = from_first ? from->stream : to->stream;
    RETURN_LOCKED(first, pass_holding(from_first ? to->stream : from->stream, from, to));
}

gpu_status gpu_hand_off(gpu_stream *from, gpu_stream *to, gpu_buffer *const *buffers, size_t count)
{
    REQUIRE(from);
    REQUIRE(to);
    if (count)
        REQUIRE(buffers);
    if (from->object.device == to->object.device)
        return gpu_fail(GPU_ERR_INVALID,
                        "hand-off: both streams are of %s; within a device, use an event",
                        from->object.device->info.selector);
    gpu_buffer **sides = calloc(MAX(count, 1), MAX_SIDES * sizeof(gpu_buffer *));
    if (!sides)
        return fail_host_memory();
    gpu_status status =
        find_and_pass(&(party){from, sides, count}, &(party){to, sides + count, count}, buffers);
    free(sides);
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "hand-off: %s", gpu_last_error());
}

static gpu_status release_to_outside(const party *from, uint64_t *ticket)
{
    GPU_TRY(stream_require_live(from->stream, "releasing a shared buffer"));
    GPU_TRY(take_from(from));
    gpu_status status = release(from);
    if (status != GPU_OK) {
        set_owner(from, 1);
        return status;
    }
    sharing *shared = sharing_of(from->sides[0]);
    *ticket = shared->ticket;
    shared->outside = true;
    return GPU_OK;
}

gpu_status gpu_shared_release(gpu_stream *stream, gpu_buffer *buffer, uint64_t *ticket)
{
    REQUIRE(ticket);
    *ticket = 0;
    REQUIRE(stream);
    REQUIRE(buffer);
    gpu_buffer *side;
    GPU_TRY(find_side(stream, buffer, &side));
    RETURN_LOCKED(stream, release_to_outside(&(party){stream, &side, 1}, ticket));
}

static gpu_status acquire_from_outside(const party *to, uint64_t ticket)
{
    GPU_TRY(stream_require_live(to->stream, "acquiring a shared buffer"));
    sharing *shared = sharing_of(to->sides[0]);
    if (!atomic_exchange(&shared->outside, false))
        return gpu_fail(GPU_ERR_STATE, "this process owns the buffer already; between its sides, "
                                       "use gpu_hand_off()");
    gpu_status status =
        ticket >= shared->ticket
            ? acquire(to, ticket)
            : gpu_fail(GPU_ERR_STATE, "ticket %" PRIu64 " is spent; the buffer left with %" PRIu64,
                       ticket, shared->ticket);
    if (status == GPU_OK)
        set_owner(to, 1);
    else
        shared->outside = true;
    return status;
}

gpu_status gpu_shared_acquire(gpu_stream *stream, gpu_buffer *buffer, uint64_t ticket)
{
    REQUIRE(stream);
    REQUIRE(buffer);
    if (ticket == 0 || ticket > INT64_MAX)
        return gpu_fail(GPU_ERR_INVALID, "%" PRIu64 " is not a ticket from gpu_shared_release()",
                        ticket);
    gpu_buffer *side;
    GPU_TRY(find_side(stream, buffer, &side));
    RETURN_LOCKED(stream, acquire_from_outside(&(party){stream, &side, 1}, ticket));
}
