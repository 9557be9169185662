#include "peer.h"

#include "cli.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    gpu_device *device;
    gpu_buffer *shared, *spare;
    gpu_shared_export exported;
    print_warnings();
    if (argc != 2 || !receive_export(STDIN_FILENO, &exported))
        fail("this program is run by tandem-tests");
    must(gpu_device_open(argv[1], &device));
    must(gpu_shared_import(device, NULL, &exported, &shared, NULL));
    close(exported.memory_fd);
    close(exported.semaphore_fd);
    size_t moved = gpu_buffer_size(shared) - 1;
    must(gpu_buffer_alloc(device, moved, &spare));

    gpu_stream *stream = gpu_device_stream(device);
    for (uint64_t ticket; read(STDIN_FILENO, &ticket, sizeof ticket) == sizeof ticket;) {
        must(gpu_shared_acquire(stream, shared, ticket));
        must(gpu_buffer_copy(stream, spare, 0, shared, 0, moved));
        must(gpu_buffer_copy(stream, shared, 1, spare, 0, moved));
        must(gpu_shared_release(stream, shared, &ticket));
        if (write(STDIN_FILENO, &ticket, sizeof ticket) != sizeof ticket)
            fail("the test has gone");
    }
    gpu_buffer_destroy(spare);
    gpu_buffer_destroy(shared);
    gpu_device_close(device);
    return 0;
}
