/* Launching a kernel: filling in its addresses, and splitting grids that the device cannot take. */
#include "kernel/kernel.h"

#include <inttypes.h>
#include <string.h>

/* A few milliseconds on a GPU of so many cores, or a tenth of a second where f64 is slow. */
#define MOST_DISPATCH_BYTES (16 * GIB)
#define LARGE_GPU_CORES 128
/* So many groups for each core leave little of it idle at a dispatch's end. */
#define LEAST_DISPATCH_ROUNDS 16

static gpu_status check_launch(const gpu_stream *stream, const gpu_kernel *kernel,
                               const gpu_launch *launch)
{
    const gpu_device *device = stream->object.device;
    GPU_TRY(check_same_device(device, &kernel->object, "kernel"));
    if (launch->params_size != kernel->params.size || (launch->params_size && !launch->params))
        return gpu_fail(GPU_ERR_INVALID, "kernel %s: its params take %zu bytes, and %zu were given",
                        kernel->name, kernel->params.size,
                        launch->params ? launch->params_size : 0);
    if (launch->buffer_count != kernel->params.address_count ||
        (launch->buffer_count && !launch->buffers))
        return gpu_fail(GPU_ERR_INVALID, "kernel %s: it takes %zu buffers, and %zu were given",
                        kernel->name, kernel->params.address_count,
                        launch->buffers ? launch->buffer_count : 0);

    for (size_t i = 0; i < launch->buffer_count; i++) {
        gpu_location at = launch->buffers[i];
        if (!at.buffer)
            continue;
        GPU_TRY(stream_check_buffer(stream, at.buffer));
        if (at.offset > at.buffer->size)
            return gpu_fail(GPU_ERR_RANGE, "kernel %s: offset %zu is past buffer %zu, of %zu bytes",
                            kernel->name, at.offset, i, at.buffer->size);
    }
    for (int axis = 0; axis < 3; axis++) {
        uint32_t most = kernel->language == GPU_LANGUAGE_PORTABLE
                            ? UINT32_MAX
                            : device->info.max_group_count[axis];
        if (launch->groups[axis] > most)
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "kernel %s: %" PRIu64 " groups on axis %d; the most is %u",
                            kernel->name, launch->groups[axis], axis, most);
    }
    return GPU_OK;
}

/* Drivers reset a job after as little as 2 s, so work counts for more on a small GPU, whose
 * dispatches and batches are then as short as a large one's. Nothing resets a software device. */
static uint64_t slowness(const gpu_device *device)
{
    return device->info.kind == GPU_DEVICE_SOFTWARE ? 1 : MAX(LARGE_GPU_CORES / device->cores, 1);
}

static gpu_status dispatch_part(gpu_stream *stream, gpu_kernel *kernel, const gpu_launch *launch,
                                const kernel_dispatch *part, uint64_t group_bytes)
{
    GPU_TRY(stream_use(stream, &kernel->object));
    for (size_t i = 0; i < launch->buffer_count; i++)
        if (launch->buffers[i].buffer)
            GPU_TRY(stream_use_buffer(stream, launch->buffers[i].buffer));
    GPU_TRY(stream_backend(stream)->dispatch(stream, kernel, part));

    const uint32_t *size = kernel->group_size;
    uint64_t traffic =
        group_bytes ? group_bytes : (uint64_t)kernel->thread_bytes * size[0] * size[1] * size[2];
    const uint64_t factors[] = {part->groups[0], part->groups[1], part->groups[2],
                                slowness(stream->object.device)};
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        if (!multiply_within_int64(&traffic, factors[i]))
            traffic = INT64_MAX;
    return stream_count(stream, traffic);
}

void grid_size_part(const gpu_device *device, const uint64_t total[3], kernel_dispatch *part)
{
    for (int axis = 0; axis < 3; axis++)
        part->groups[axis] = (uint32_t)MIN(total[axis] - part->first_group[axis],
                                           device->info.max_group_count[axis]);
}

bool grid_next_part(const uint64_t total[3], kernel_dispatch *part)
{
    for (int axis = 0; axis < 3; axis++) {
        part->first_group[axis] += part->groups[axis];
        if (part->first_group[axis] < total[axis])
            return true;
        part->first_group[axis] = 0;
    }
    return false;
}

static void shorten_part(const gpu_device *device, const uint64_t total[3], uint64_t group_bytes,
                         kernel_dispatch *part)
{
    uint64_t most = MAX(MOST_DISPATCH_BYTES / slowness(device) / group_bytes,
                        (uint64_t)LEAST_DISPATCH_ROUNDS * device->cores);
    for (int axis = 0; axis < 3; axis++) {
        part->groups[axis] = (uint32_t)MIN(part->groups[axis], most);
        most = MAX(most / total[axis], 1);
    }
}

static gpu_status dispatch_grid(gpu_stream *stream, gpu_kernel *kernel, const gpu_launch *launch,
                                uint64_t group_bytes)
{
    if (launch->groups[0] == 0 || stream->dry_run)
        return GPU_OK;
    _Alignas(8) unsigned char params[GPU_MAX_PARAMS_BYTES];
    if (launch->params_size)
        memcpy(params, launch->params, launch->params_size);
    for (size_t i = 0; i < launch->buffer_count; i++) {
        gpu_address address = location_address(launch->buffers[i]);
        memcpy(params + kernel->params.address_offsets[i], &address, sizeof address);
    }

    const uint64_t total[3] = {launch->groups[0], MAX(launch->groups[1], 1),
                               MAX(launch->groups[2], 1)};
    kernel_dispatch part = {.params = params};
    do {
        grid_size_part(stream->object.device, total, &part);
        if (group_bytes)
            shorten_part(stream->object.device, total, group_bytes, &part);
        GPU_TRY(dispatch_part(stream, kernel, launch, &part, group_bytes));
    } while (grid_next_part(total, &part));
    return GPU_OK;
}

gpu_status gpu_kernel_launch(gpu_stream *stream, gpu_kernel *kernel, const gpu_launch *launch)
{
    REQUIRE(stream);
    REQUIRE(kernel);
    REQUIRE(launch);
    gpu_launch wanted;
    GPU_TRY(READ_SIZED(gpu_launch, &wanted, launch));
    GPU_TRY(check_launch(stream, kernel, &wanted));
    RETURN_LOCKED(stream, dispatch_grid(stream, kernel, &wanted, 0));
}

gpu_status kernel_launch_heavy(gpu_stream *stream, gpu_kernel *kernel, const gpu_launch *launch,
                               uint64_t group_bytes)
{
    GPU_TRY(check_launch(stream, kernel, launch));
    RETURN_LOCKED(stream, dispatch_grid(stream, kernel, launch, group_bytes));
}
