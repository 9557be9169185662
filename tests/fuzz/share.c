/* Any run of calls on shared buffers. An import stands for another process. */
#include "fuzz.h"

#include "share/ops.h"

#include <fcntl.h>
#include <unistd.h>

#define SLOTS 3
#define SIDES 2
#define MOST_STEPS 40

/* What the driver knows of one allocation. An export names it in its memory type. */
typedef struct allocation {
    bool has_semaphore;
    uint64_t signalled;
    uint64_t ticket; /* One that has been sent, and not used. */
} allocation;

typedef struct side {
    allocation *memory;
    int descriptors[2];
} side;

static struct {
    gpu_device *devices[SIDES];
    gpu_stream *streams[SIDES][2];
    gpu_buffer *buffers[SLOTS][SIDES];
    allocation allocations[MOST_STEPS];
    uint32_t allocation_count;
    bool forged; /* The caller has lied about a ticket or an export, so it may hang. */
} held;

static allocation *memory_of(const gpu_buffer *buffer)
{
    return buffer && buffer->shared ? ((side *)buffer->impl)->memory : NULL;
}

static gpu_status attach(gpu_buffer *buffer, side made)
{
    buffer->impl = malloc(sizeof made);
    CHECK(buffer->impl, "no memory");
    *(side *)buffer->impl = made;
    buffer->address = (uint64_t)(made.memory - held.allocations + 1) << 40;
    return GPU_OK;
}

static gpu_status create(gpu_buffer *buffer, uint32_t extra_usage, bool with_semaphore)
{
    allocation *memory = &held.allocations[held.allocation_count++];
    memory->has_semaphore = with_semaphore;
    return attach(buffer, (side){memory, {-1, -1}});
}

static gpu_status describe(gpu_buffer *buffer, gpu_shared_export *out)
{
    out->allocation_size = MAX(buffer->size, 1);
    out->vulkan_memory_type = (uint32_t)(memory_of(buffer) - held.allocations);
    out->memory_fd = dup(STDERR_FILENO);
    out->semaphore_fd = memory_of(buffer)->has_semaphore ? dup(STDERR_FILENO) : -1;
    return GPU_OK;
}

static gpu_status import(gpu_buffer *buffer, gpu_shared_export *exported)
{
    CHECK(exported->memory_fd >= 0 && buffer->size <= exported->allocation_size,
          "the driver is given too little memory");
    if (exported->vulkan_memory_type >= held.allocation_count || rarely())
        return gpu_fail(GPU_ERR_UNSUPPORTED, "the driver refuses it");
    side made = {&held.allocations[exported->vulkan_memory_type],
                 {exported->memory_fd, exported->semaphore_fd}};
    exported->memory_fd = exported->semaphore_fd = -1;
    return attach(buffer, made);
}

static void destroy_buffer(gpu_buffer *buffer)
{
    side *its = buffer->impl;
    for (size_t i = 0; buffer->shared && i < COUNT_OF(its->descriptors); i++)
        CHECK(its->descriptors[i] < 0 || close(its->descriptors[i]) == 0,
              "a descriptor of the driver's was closed");
    free(its);
}

static gpu_status await_value(gpu_stream *stream, gpu_buffer *buffer, uint64_t value)
{
    CHECK(held.forged || value <= memory_of(buffer)->signalled, "a wait comes before its signal");
    return GPU_OK;
}

static gpu_status signal_value(gpu_stream *stream, gpu_buffer *buffer, uint64_t value)
{
    CHECK(held.forged || value > memory_of(buffer)->signalled, "a semaphore does not rise");
    memory_of(buffer)->signalled = value;
    return GPU_OK;
}

static gpu_device *draw_sharing_device(void)
{
    static const share_ops exporting = {create, describe, import, await_value, signal_value};
    static const share_ops importing = {NULL, NULL, import, await_value, signal_value};
    static gpu_backend backends[2];
    gpu_device *device = draw_device();
    bool only_imports = draw_below(4) == 3;
    gpu_backend *backend = &backends[only_imports];
    *backend = *device->backend;
    backend->share = only_imports ? &importing : &exporting;
    backend->buffer_destroy = destroy_buffer;
    device->backend = backend;
    device->info.capabilities |= rarely() ? 0 : GPU_CAP_SHARE;
    device->info.capabilities |= draw_below(4) == 3 ? 0 : GPU_CAP_SHARE_SEMAPHORES;
    device->info.uuid[0] = rarely();
    return device;
}

static gpu_buffer *draw_buffer(void)
{
    return DRAW_FROM(held.buffers)[draw_bool()];
}

static gpu_stream *draw_stream(bool which)
{
    return held.streams[which][draw_bool()];
}

static void draw_export(gpu_shared_export *exported, gpu_buffer *source)
{
    TRY(gpu_shared_get_export(source, exported));
    if (!rarely())
        return;
    held.forged = true;
    uint64_t value = (uint64_t)draw_length();
    size_t at = offsetof(gpu_shared_export, size) + draw_below(2) * sizeof value;
    memcpy((char *)exported + at, &value, sizeof value);
    exported->uuid[0] ^= rarely();
    exported->vulkan_memory_type += draw_bool();
}

static void renew_buffers(bool imports)
{
    gpu_shared_export exported = GPU_SHARED_EXPORT();
    if (imports)
        draw_export(&exported, draw_buffer());
    gpu_shared_export given = exported;
    if (imports && rarely()) {
        held.forged = true;
        *(draw_bool() ? &given.memory_fd : &given.semaphore_fd) = (int)draw_length();
    }
    gpu_buffer **slot = DRAW_FROM(held.buffers);
    for (int i = 0; i < SIDES; i++)
        gpu_buffer_destroy(slot[i]);
    bool first = draw_bool();
    gpu_device *device = held.devices[first], *twin = rarely() ? NULL : held.devices[!first];
    const gpu_shared_params params = GPU_SHARED_PARAMS(.size = (size_t)draw_length());
    slot[0] = slot[1] = (void *)slot;
    gpu_status status =
        imports
            ? TRY(gpu_shared_import(device, twin, draw_sized(&given), slot + first, slot + !first))
            : TRY(gpu_shared_create(device, twin, draw_sized(&params), slot + first,
                                    slot + !first));
    judge_making(status, slot + first, leave_alone);
    judge_making(twin ? status : GPU_ERR_INVALID, slot + !first, leave_alone);
    CHECK(exported.memory_fd < 0 || close(exported.memory_fd) == 0, "a descriptor was taken");
    CHECK(exported.semaphore_fd < 0 || close(exported.semaphore_fd) == 0, "a descriptor was taken");
}

/* A bit for each handle. */
static unsigned list_owners(void)
{
    unsigned owners = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        for (int i = 0; i < SIDES; i++)
            if (held.buffers[slot][i] && gpu_buffer_is_owned(held.buffers[slot][i]))
                owners |= 1u << (slot * SIDES + i);
    return owners;
}

static gpu_status hand_off(void)
{
    bool from = draw_bool();
    gpu_buffer *buffers[SLOTS];
    size_t count = draw_below(SLOTS + 1);
    for (size_t i = 0; i < count; i++)
        buffers[i] = draw_buffer();
    gpu_stream *giver = draw_stream(from), *taker = draw_stream(from == rarely());
    GPU_TRY(TRY(gpu_hand_off(giver, taker, buffers, count)));
    for (size_t i = 0; i < count; i++)
        CHECK(gpu_buffer_is_owned(buffers[i]) == (buffers[i]->object.device != held.devices[from]),
              "a buffer was not handed off");
    return GPU_OK;
}

static gpu_status release(void)
{
    gpu_buffer *buffer = draw_buffer();
    uint64_t ticket;
    GPU_TRY(TRY(gpu_shared_release(draw_stream(draw_bool()), buffer, &ticket)));
    memory_of(buffer)->ticket = ticket;
    return GPU_OK;
}

static gpu_status acquire(void)
{
    gpu_buffer *buffer = draw_buffer();
    allocation *memory = memory_of(buffer);
    bool forges = !memory || rarely();
    held.forged |= memory && forges;
    uint64_t ticket = forges ? (uint64_t)draw_length() : memory->ticket;
    GPU_TRY(TRY(gpu_shared_acquire(draw_stream(draw_bool()), buffer, ticket)));
    CHECK(memory, "what is not shared was acquired");
    memory->ticket = 0;
    return GPU_OK;
}

static gpu_status use(void)
{
    bool which = draw_bool();
    gpu_buffer *buffer = DRAW_FROM(held.buffers)[which];
    gpu_stream *stream = draw_stream(which);
    GPU_TRY(TRY(gpu_buffer_fill(stream, buffer, 0, sizeof(int), &(int){0}, sizeof(int))));
    CHECK(stream->dry_run || gpu_buffer_is_owned(buffer), "a side used what it does not own");
    return GPU_OK;
}

static void check_one_owner(void)
{
    unsigned owners = list_owners();
    int counts[MOST_STEPS] = {0};
    for (int bit = 0; bit < SLOTS * SIDES && !held.forged; bit++)
        if (owners >> bit & 1)
            CHECK(!counts[memory_of(held.buffers[bit / SIDES][bit % SIDES]) - held.allocations]++,
                  "two sides own one buffer");
}

static void take_step(void)
{
    static gpu_status (*const calls[])(void) = {hand_off, hand_off, release, acquire, use};
    unsigned choice = draw_below(16), before = list_owners();
    if (choice < 4) {
        renew_buffers(choice == 3);
    } else if (choice == 4) {
        gpu_buffer **handle = &DRAW_FROM(held.buffers)[draw_bool()];
        gpu_buffer_destroy(*handle);
        *handle = NULL;
    } else if (choice == 5) {
        TRY(gpu_stream_wait(draw_stream(draw_bool())));
    } else if (DRAW_FROM(calls)() != GPU_OK) {
        CHECK(list_owners() == before, "a refused call moved a buffer");
    }
    check_one_owner();
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 16 * MOST_STEPS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

void fuzz_share(void)
{
    int open_before = count_descriptors();
    memset(&held, 0, sizeof held);
    for (int i = 0; i < SIDES; i++) {
        held.devices[i] = draw_sharing_device();
        held.streams[i][0] = gpu_device_stream(held.devices[i]);
        held.streams[i][1] = new_stream(held.devices[i], rarely());
    }
    for (int step = 0; step < MOST_STEPS && more_to_draw(); step++)
        take_step();
    for (int i = 0; i < SIDES; i++) {
        for (int slot = 0; slot < SLOTS; slot++)
            gpu_buffer_destroy(held.buffers[slot][i]);
    }
    for (int i = 0; i < 2 * SIDES; i++)
        gpu_stream_wait(held.streams[i / 2][i % 2]);
    CHECK(count_descriptors() == open_before, "a descriptor is left open");
}
