/* The order that hand-offs keep, and what they cost the host. */
#include "pair.h"
#include "share/ops.h"

#include <pthread.h>

#define WORD_BYTES (64 * KIB)

/* Steps on both sides in turn, with no wait until the end. Returns whether the words are right. */
static bool ping_pong(const pair *both, gpu_kernel *steps[2], shared words, uint32_t turns)
{
    uint32_t wanted = 0;
    size_t size = gpu_buffer_size(words.sides[0]);
    OK(gpu_buffer_fill(both->streams[0], words.sides[0], 0, size, "", 1));
    for (uint32_t turn = 0; turn < turns; turn++) {
        int side = (int)(turn % 2);
        OK(launch_step(both->streams[side], steps[side], words.sides[side], turn));
        pass_from(both, side, words.sides[side]);
        wanted = 3 * wanted + turn;
    }
    const uint32_t *got = read_all(both->streams[0], words.sides[0]);
    bool right = true;
    for (size_t i = 0; i < size / sizeof *got; i++)
        right &= got[i] == wanted;
    return right;
}

static void long_ping_pong(size_t row)
{
    pair both = open_pair(row);
    gpu_kernel *steps[2];
    new_step_kernels(&both, steps);
    bool is_gpu = device_info.kind != GPU_DEVICE_SOFTWARE;
    assert_true(ping_pong(&both, steps, new_shared(&both, WORD_BYTES), is_gpu ? 4000 : 400));
    assert_true(ping_pong(&both, steps, new_shared(&both, is_gpu ? 256 * MIB : MIB), 20));
}

static gpu_status do_nothing(gpu_stream *on, gpu_buffer *buffer, uint64_t value)
{
    return GPU_OK;
}

/* Shows that the test above can fail. The signals go too, since they would come out of order. */
static void ping_pong_fails_without_the_semaphore(size_t row)
{
    static gpu_backend backends[2];
    static share_ops unordered[2];
    pair both = open_pair(row);
    skip_unless(both.has_semaphores, "shared semaphores");
    gpu_kernel *steps[2];
    new_step_kernels(&both, steps);
    for (int side = 0; side < 2; side++) {
        backends[side] = *both.devices[side]->backend;
        unordered[side] = *backends[side].share;
        unordered[side].wait = unordered[side].signal = do_nothing;
        backends[side].share = &unordered[side];
        both.devices[side]->backend = &backends[side];
    }
    assert_false(ping_pong(&both, steps, new_shared(&both, WORD_BYTES), 4000));
}

static void one_submission_for_many_buffers(size_t row)
{
    enum {
        COUNT = 100
    };
    pair both = open_pair(row);
    gpu_buffer *sides[2][COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        shared made = new_shared(&both, 64);
        sides[0][i] = made.sides[0];
        sides[1][i] = made.sides[1];
        OK(gpu_buffer_fill(stream, sides[0][i], 0, 64, &i, sizeof i));
    }
    uint64_t before = info_of_stream(stream).submissions;
    OK(gpu_hand_off(stream, both.streams[1], sides[0], COUNT));
    assert_in_range(info_of_stream(stream).submissions, before, before + 1);
    for (uint32_t i = 0; i < COUNT; i++)
        check_words(both.streams[1], sides[1][i], i);
}

/* Each buffer has a semaphore, and the first one listed serves the hand-off. */
static void changing_groups_and_streams(size_t row)
{
    enum {
        COUNT = 3
    };
    pair both = open_pair(row);
    shared buffers[COUNT];
    gpu_stream *streams[2][2];
    gpu_event *events[2];
    uint32_t values[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) {
        buffers[i] = new_shared(&both, 512);
        OK(gpu_buffer_fill(stream, buffers[i].sides[0], 0, 512, "", 1));
    }
    for (int side = 0; side < 2; side++) {
        work_on(both.devices[side]);
        streams[side][0] = stream;
        streams[side][1] = new_stream(NULL);
        events[side] = new_event(false);
    }
    for (uint32_t turn = 1; turn <= 200; turn++) {
        int first = (int)random_below(COUNT), side = gpu_buffer_is_owned(buffers[first].sides[1]);
        int from = (int)random_below(2), to = (int)random_below(2);
        OK(gpu_event_record(streams[side][!from], events[side]));
        OK(gpu_stream_wait_event(streams[side][from], events[side]));
        gpu_buffer *group[COUNT];
        size_t count = 0;
        for (int i = first; i < first + COUNT; i++) {
            gpu_buffer *member = buffers[i % COUNT].sides[side];
            if (!gpu_buffer_is_owned(member) || (i > first && random_below(2)))
                continue;
            if (turn % 8 == 0)
                check_words(streams[side][from], member, values[i % COUNT]);
            OK(gpu_buffer_fill(streams[side][from], member, 0, 512, &turn, sizeof turn));
            values[i % COUNT] = turn;
            group[count++] = member;
        }
        OK(gpu_hand_off(streams[side][from], streams[!side][to], group, count));
    }
}

typedef struct player {
    const pair *both;
    gpu_buffer *buffer;
    int side, passes;
} player;

static void *play(void *state)
{
    player *self = state;
    gpu_stream *const *streams = self->both->streams;
    for (int side = self->side; self->passes < 200; side = !side, self->passes++)
        if (gpu_hand_off(streams[side], streams[!side], &self->buffer, 1) != GPU_OK)
            break;
    return NULL;
}

static void threads_in_opposite_directions(size_t row)
{
    pair both = open_pair(row);
    player players[2] = {{&both, new_shared(&both, 64).sides[0], 0},
                         {&both, new_shared(&both, 64).sides[0], 1}};
    pass_from(&both, 0, players[1].buffer);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, play, &players[1]), 0);
    play(&players[0]);
    pthread_join(other, NULL);
    assert_int_equal(players[0].passes + players[1].passes, 400);
}

static void a_refused_hand_off_moves_nothing(size_t row)
{
    pair both = open_pair(row);
    gpu_stream *to = both.streams[1];
    shared here = new_shared(&both, 64), there = new_shared(&both, 64);
    pass_from(&both, 0, there.sides[0]);
    const struct {
        gpu_buffer *second;
        gpu_status status;
        const char *words;
    } lists[] = {
        {there.sides[0], GPU_ERR_STATE, "does not own buffer 1"},
        {here.sides[1], GPU_ERR_INVALID, "0 and 1 are the same"},
        {new_buffer(64, NULL), GPU_ERR_INVALID, "not shared"},
        {NULL, GPU_ERR_INVALID, "buffer 1 is NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        REFUSED(gpu_hand_off(stream, to, (gpu_buffer *[]){here.sides[0], lists[i].second}, 2),
                lists[i].status, lists[i].words);
    REFUSED(gpu_hand_off(stream, to, NULL, 1), GPU_ERR_INVALID, "buffers is NULL");
    REFUSED(gpu_hand_off(stream, new_stream(NULL), here.sides, 1), GPU_ERR_INVALID, "an event");
    REFUSED(gpu_hand_off(new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true)), to,
                         here.sides, 1),
            GPU_ERR_STATE, "dry-run");
    OK(gpu_graph_begin(to));
    REFUSED(gpu_hand_off(stream, to, here.sides, 1), GPU_ERR_STATE, "records a graph");
    gpu_graph_end(to, NULL);
    reopen_device();
    REFUSED(gpu_hand_off(both.streams[0], stream, here.sides, 1), GPU_ERR_INVALID, "not one that");
    OK(gpu_hand_off(both.streams[0], to, NULL, 0));
    assert_true(gpu_buffer_is_owned(here.sides[0]) && gpu_buffer_is_owned(there.sides[1]));
    assert_false(gpu_buffer_is_owned(here.sides[1]) || gpu_buffer_is_owned(there.sides[0]));
}

const test_case share_order_tests[] = {
    TEST(long_ping_pong, PAIRING_COUNT),
    TEST(ping_pong_fails_without_the_semaphore, PAIRING_COUNT),
    TEST(one_submission_for_many_buffers, PAIRING_COUNT),
    TEST(changing_groups_and_streams, PAIRING_COUNT),
    TEST(threads_in_opposite_directions, PAIRING_COUNT),
    TEST(a_refused_hand_off_moves_nothing, PAIRING_COUNT),
    {0},
};
