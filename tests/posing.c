#include "posing.h"

static gpu_status start_posing(gpu_device *owner, const void *impl)
{
    owner->impl = (void *)impl;
    owner->copies_by_kernel = true;
    return GPU_OK;
}

static gpu_status create_no_stream(gpu_stream *unused)
{
    return GPU_OK;
}

static void stop_posing(gpu_device *owner)
{
}

void pose_as_compiler(const gpu_backend *backend, uint64_t capabilities, void *impl)
{
    static gpu_backend slots;
    slots = *backend;
    slots.stream_create = create_no_stream;
    slots.device_destroy = stop_posing;
    const gpu_device_info info = {.capabilities = capabilities,
                                  .max_buffer_bytes = GIB,
                                  .max_shared_bytes = 48 * KIB,
                                  .max_large_shared_bytes = 227 * KIB,
                                  .max_group_threads = 1024,
                                  .max_group_size = {1024, 1024, 64}};
    gpu_device *compiler;
    OK(device_create(&slots, &info, start_posing, impl, &compiler));
    switch_to_device(compiler);
}
