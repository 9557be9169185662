/* Exporting and importing: descriptors, tickets and other processes. */
#include "pair.h"
#include "peer/peer.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static gpu_buffer *new_exportable(gpu_device *vulkan, size_t size)
{
    gpu_buffer *made;
    OK(gpu_shared_create(vulkan, NULL, &(gpu_shared_params)GPU_SHARED_PARAMS(.size = size), &made,
                         NULL));
    return own(OWNED_BUFFER, made);
}

static gpu_shared_export export_of(gpu_buffer *buffer)
{
    gpu_shared_export exported = GPU_SHARED_EXPORT();
    OK(gpu_shared_get_export(buffer, &exported));
    return exported;
}

/* Fails unless they are still the caller's to close. */
static void close_export(const gpu_shared_export *exported)
{
    const int descriptors[] = {exported->memory_fd, exported->semaphore_fd};
    for (int i = 0; i < (exported->semaphore_fd == -1 ? 1 : 2); i++) {
        assert_int_equal(fcntl(descriptors[i], F_GETFD), FD_CLOEXEC);
        close(descriptors[i]);
    }
}

/* The pairings whose first side can export. */
static const pairing exporters[] = {VULKAN_FIRST, HOST_WAITS, BOTH_VULKAN};

static pid_t start_peer(const gpu_device *on, int *socket)
{
    char path[PATH_MAX + sizeof "tandem-test-peer"] = "";
    assert_true(readlink("/proc/self/exe", path, PATH_MAX) > 0);
    memcpy(strrchr(path, '/') + 1, "tandem-test-peer", sizeof "tandem-test-peer");
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    pid_t peer;
    char *arguments[] = {path, (char *)on->info.selector, NULL};
    assert_int_equal(posix_spawn(&peer, path, &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    *socket = ends[0];
    return peer;
}

static void another_process(size_t row)
{
    enum {
        TURNS = 200,
        SIZE = 4 * MIB
    };
    pair both = open_pair(exporters[row]);
    skip_unless(!both.has_semaphores || !fake_driver(), "semaphores that leave the process");
    gpu_buffer *buffer = new_exportable(device, SIZE);
    gpu_shared_export exported = export_of(buffer);
    assert_int_equal(exported.size, SIZE);
    assert_int_equal(exported.semaphore_fd >= 0, both.has_semaphores);
    assert_memory_equal(exported.uuid, device_info.uuid, sizeof exported.uuid);
    int socket, outcome;
    pid_t peer = start_peer(both.devices[1], &socket);
    assert_true(send_export(socket, &exported));
    close_export(&exported);

    /* Each turn feeds in a byte at the front, and the peer moves all up. */
    const char *wanted = random_bytes(SIZE + TURNS);
    OK(gpu_buffer_write(stream, buffer, 0, wanted + TURNS, SIZE));
    for (int turn = TURNS - 1; turn >= 0; turn--) {
        uint64_t ticket;
        OK(gpu_shared_release(stream, buffer, &ticket));
        assert_int_equal(send(socket, &ticket, sizeof ticket, MSG_NOSIGNAL), sizeof ticket);
        assert_int_equal(read(socket, &ticket, sizeof ticket), sizeof ticket);
        OK(gpu_shared_acquire(stream, buffer, ticket));
        OK(gpu_buffer_write(stream, buffer, 0, wanted + turn, 1));
    }
    close(socket);
    assert_int_equal(waitpid(peer, &outcome, 0), peer);
    assert_int_equal(outcome, 0);
    assert_true(memcmp(read_all(stream, buffer), wanted, SIZE) == 0);
}

static void the_memory_outlives_its_exporter(size_t row)
{
    pair both = open_pair(exporters[row]);
    skip_unless(!both.has_semaphores || !fake_driver(), "semaphores that outlive their device");
    gpu_buffer *buffer = new_exportable(device, 4096), *imported;
    uint64_t ticket;
    OK(gpu_buffer_fill(stream, buffer, 0, 4096, &(uint32_t){3}, 4));
    OK(gpu_shared_release(stream, buffer, &ticket));
    gpu_shared_export exported = export_of(buffer);
    OK(gpu_shared_import(both.devices[1], NULL, &exported, &imported, NULL));
    own(OWNED_BUFFER, imported);
    close_export(&exported);
    work_on(both.devices[1]);
    drop(buffer);
    drop(both.devices[0]);

    assert_false(gpu_buffer_is_owned(imported));
    OK(gpu_shared_acquire(stream, imported, ticket));
    check_words(stream, imported, 3);
    REFUSED(gpu_shared_get_export(imported, &exported), GPU_ERR_INVALID, "imported buffer");
    assert_true(exported.memory_fd == -1 && exported.semaphore_fd == -1);
}

static void imported_on_two_devices(size_t row)
{
    pair both = open_pair(exporters[row]);
    skip_unless(!both.has_semaphores || !fake_driver(), "semaphores that Vulkan imports");
    shared original = new_shared(&both, 4096), again;
    gpu_shared_export exported = export_of(original.sides[1]);
    OK(gpu_shared_import(both.devices[0], both.devices[1], &exported, &again.sides[0],
                         &again.sides[1]));
    own(OWNED_BUFFER, again.sides[0]);
    own(OWNED_BUFFER, again.sides[1]);
    close_export(&exported);
    uint64_t ticket;
    OK(gpu_buffer_fill(stream, original.sides[0], 0, 4096, &(uint32_t){3}, 4));
    pass_from(&both, 0, original.sides[0]);
    OK(gpu_shared_release(both.streams[1], original.sides[1], &ticket));
    OK(gpu_shared_acquire(both.streams[1], again.sides[1], ticket));
    pass_from(&both, 1, again.sides[1]);
    check_words(stream, again.sides[0], 3);
}

static void tickets(size_t row)
{
    pair both = open_pair(row);
    shared buffer = new_shared(&both, 512);
    gpu_stream *other = both.streams[1];
    uint64_t first, second;
    OK(gpu_buffer_fill(stream, buffer.sides[0], 0, 512, &(uint32_t){3}, 4));
    REFUSED(gpu_shared_acquire(other, buffer.sides[1], 1), GPU_ERR_STATE,
            "owns the buffer already");
    OK(gpu_shared_release(stream, buffer.sides[0], &first));
    assert_false(gpu_buffer_is_owned(buffer.sides[0]) || gpu_buffer_is_owned(buffer.sides[1]));
    REFUSED(gpu_hand_off(stream, other, buffer.sides, 1), GPU_ERR_STATE, "does not own");
    REFUSED(gpu_shared_acquire(other, buffer.sides[1], 0), GPU_ERR_INVALID, "not a ticket");
    OK(gpu_shared_acquire(other, buffer.sides[1], first));
    OK(gpu_shared_release(other, buffer.sides[1], &second));
    REFUSED(gpu_shared_acquire(stream, buffer.sides[0], first), GPU_ERR_STATE, "is spent");
    OK(gpu_shared_acquire(stream, buffer.sides[0], second));
    check_words(stream, buffer.sides[0], 3);
    REFUSED(gpu_shared_release(stream, new_zeros(4), &first), GPU_ERR_INVALID, "not shared");
}

static void check_import_refused(gpu_device *on, gpu_shared_export exported, gpu_status status,
                                 const char *words)
{
    gpu_buffer *imported;
    int descriptors = open_descriptors();
    REFUSED(gpu_shared_import(on, NULL, &exported, &imported, NULL), status, words);
    assert_null(imported);
    assert_int_equal(open_descriptors(), descriptors);
}

#define REFUSED_WITH(member, value, status, words)                                                 \
    do {                                                                                           \
        gpu_shared_export changed = exported;                                                      \
        changed.member = value;                                                                    \
        check_import_refused(device, changed, status, words);                                      \
    } while (0)

static void refusals_to_import(size_t row)
{
    pair both = open_pair(exporters[row]);
    gpu_shared_export exported = export_of(new_exportable(device, 4096));
    work_on(both.devices[1]);
    REFUSED_WITH(struct_size, sizeof(size_t), GPU_ERR_INVALID, "struct_size");
    REFUSED_WITH(uuid[0], exported.uuid[0] ^ 1, GPU_ERR_INVALID, "UUID");
    REFUSED_WITH(size, exported.allocation_size + 1, GPU_ERR_INVALID, "allocation");
    REFUSED_WITH(memory_fd, -1, GPU_ERR_INVALID, "memory_fd is -1");
    if (has(GPU_CAP_SHARE_SEMAPHORES))
        REFUSED_WITH(semaphore_fd, INT_MAX, GPU_ERR_INVALID, "not an open descriptor");
    else
        REFUSED_WITH(semaphore_fd, exported.memory_fd, GPU_ERR_UNSUPPORTED, "share-semaphores");
    if (backend_is("vulkan")) {
        REFUSED_WITH(vulkan_driver_uuid[0], exported.vulkan_driver_uuid[0] ^ 1, GPU_ERR_UNSUPPORTED,
                     "Vulkan driver");
        REFUSED_WITH(vulkan_memory_type, 99, GPU_ERR_UNSUPPORTED, "type 99");
    }
    int file = open("/dev/null", O_RDONLY);
    REFUSED_WITH(memory_fd, file, GPU_ERR_UNSUPPORTED, NULL);
    assert_int_equal(close(file), 0);
    close_export(&exported);
}

static void out_of_descriptors(size_t row)
{
    pair both = open_pair(exporters[row]);
    gpu_shared_export exported = export_of(new_exportable(device, 4096));
    struct rlimit limit;
    gpu_buffer *imported;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){1, limit.rlim_max});
    gpu_status status = gpu_shared_import(both.devices[1], NULL, &exported, &imported, NULL);
    setrlimit(RLIMIT_NOFILE, &limit);
    REFUSED(status, GPU_ERR_NO_MEMORY, "no file descriptor left");
    close_export(&exported);
}

const test_case share_export_tests[] = {
    TEST(another_process, COUNT_OF(exporters)),
    TEST(the_memory_outlives_its_exporter, COUNT_OF(exporters)),
    TEST(imported_on_two_devices, COUNT_OF(exporters)),
    TEST(tickets, PAIRING_COUNT),
    TEST(refusals_to_import, COUNT_OF(exporters)),
    TEST(out_of_descriptors, COUNT_OF(exporters)),
    {0},
};
