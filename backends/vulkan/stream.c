/* Submitting a stream's batches. Each signals the stream's timeline, so each may take any queue. */
#include "vulkan/state.h"

#include <stdlib.h>

/* The command buffers for one queue family. Fewer batches than slots are ever pending. */
typedef struct command_ring {
    uint32_t family;
    VkCommandPool pool;
    VkCommandBuffer slots[STREAM_BATCHES];
    size_t next;
    bool next_is_begun;
} command_ring;

typedef struct vk_stream {
    vk_timeline *timeline;
    vk_queue *compute_queue;
    vk_queue *last_queue;
    command_ring compute_ring, copy_ring;

    /* The open batch. Its last wait is for the batch before. */
    vk_recorder recorder;
    bool follows_by_barrier; /* Its first command has a barrier on the batch before. */
    vk_queue *copy_queue;
    const VkCommandBuffer *replay;
    size_t replay_count;
    uint32_t wait_count;
    VkSemaphore wait_semaphores[BATCH_WAITS + 1];
    uint64_t wait_values[BATCH_WAITS + 1];
    VkSemaphore extra_signal;
    uint64_t extra_value;
} vk_stream;

static void destroy_timeline(gpu_object *object)
{
    vk_destroy_timeline(object->device, ((vk_timeline *)object)->semaphore);
}

gpu_status vk_stream_create(gpu_stream *stream)
{
    vk_device *device = vk_device_of(stream);
    vk_stream *impl = stream->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    const vk_adapter *adapter = &device->adapter;
    impl->compute_queue = &device->compute[device->streams_made++ % adapter->compute_queue_count];
    impl->last_queue = impl->compute_queue;
    impl->compute_ring.family = adapter->compute_family;
    impl->copy_ring.family = adapter->copy_family;

    impl->timeline = object_create(stream->object.device, sizeof *impl->timeline, destroy_timeline);
    if (!impl->timeline)
        return fail_host_memory();
    GPU_TRY(vk_create_timeline(device, 0, &impl->timeline->semaphore));
    return vk_allocate(device, GPU_MAX_PARAMS_BYTES, GPU_MEMORY_DEVICE, &impl->recorder.spill,
                       NULL);
}

void vk_stream_destroy(gpu_stream *stream)
{
    vk_device *device = vk_device_of(stream);
    vk_stream *impl = stream->impl;
    if (stream->object.device->failed)
        vk_wait_for_queues(device);
    device->api.vkDestroyCommandPool(device->handle, impl->compute_ring.pool, NULL);
    device->api.vkDestroyCommandPool(device->handle, impl->copy_ring.pool, NULL);
    vk_free(device, &impl->recorder.spill);
    object_release(impl->timeline);
    free(impl);
}

static bool earlier_work_pending(const gpu_stream *stream)
{
    return stream->finished_batch + 1 < stream->open_batch;
}

static gpu_status begin_next(vk_device *device, command_ring *ring)
{
    VkCommandBuffer *slot = &ring->slots[ring->next];
    if (!ring->pool)
        GPU_TRY(vk_create_pool(device, ring->family,
                               VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, &ring->pool));
    if (!*slot)
        GPU_TRY(vk_allocate_commands(device, ring->pool, slot));
    if (!ring->next_is_begun)
        GPU_TRY(vk_begin_commands(device, *slot, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
    ring->next_is_begun = true;
    return GPU_OK;
}

gpu_status vk_stream_recorder(gpu_stream *stream, vk_recorder **out)
{
    if (stream->recording)
        return vk_graph_recorder(stream->recording, out);
    vk_stream *impl = stream->impl;
    *out = &impl->recorder;
    if (impl->recorder.commands)
        return GPU_OK;

    /* The choice of a copy engine is kept only once its command buffer is open. */
    vk_queue *copy_queue = impl->copy_queue;
    impl->copy_queue = NULL;
    command_ring *ring = copy_queue ? &impl->copy_ring : &impl->compute_ring;
    GPU_TRY(begin_next(vk_device_of(stream), ring));
    impl->recorder.commands = ring->slots[ring->next];
    ring->next = (ring->next + 1) % STREAM_BATCHES;
    ring->next_is_begun = false;
    impl->copy_queue = copy_queue;
    if (copy_queue || !earlier_work_pending(stream))
        impl->recorder.last_stage = 0;
    impl->follows_by_barrier = impl->recorder.last_stage != 0;
    return GPU_OK;
}

void vk_stream_use_copy_engine(gpu_stream *stream, bool upload)
{
    vk_device *device = vk_device_of(stream);
    vk_stream *impl = stream->impl;
    uint32_t count = device->adapter.copy_queue_count;
    if (count)
        impl->copy_queue = &device->copy[upload ? 0 : count - 1];
}

void vk_stream_replay(gpu_stream *stream, const VkCommandBuffer *parts, size_t count)
{
    vk_stream *impl = stream->impl;
    impl->replay = parts;
    impl->replay_count = count;
}

vk_point vk_stream_point(const gpu_stream *stream)
{
    return (vk_point){((const vk_stream *)stream->impl)->timeline, stream->open_batch};
}

void vk_stream_wait_for(gpu_stream *stream, VkSemaphore semaphore, uint64_t value)
{
    vk_stream *impl = stream->impl;
    impl->wait_semaphores[impl->wait_count] = semaphore;
    impl->wait_values[impl->wait_count++] = value;
}

void vk_stream_signal(gpu_stream *stream, VkSemaphore semaphore, uint64_t value)
{
    vk_stream *impl = stream->impl;
    impl->extra_signal = semaphore;
    impl->extra_value = value;
}

gpu_status vk_stream_await(gpu_stream *stream, vk_point point)
{
    vk_stream *impl = stream->impl;
    if (point.timeline != impl->timeline) {
        GPU_TRY(stream_use(stream, &point.timeline->object));
        vk_stream_wait_for(stream, point.timeline->semaphore, point.value);
    }
    return GPU_OK;
}

/* The first part waits and the last one signals; barriers order those between. */
static gpu_status submit_parts(gpu_stream *stream, VkQueue queue, const VkCommandBuffer *parts,
                               size_t count)
{
    vk_device *device = vk_device_of(stream);
    vk_stream *impl = stream->impl;
    VkPipelineStageFlags stages[BATCH_WAITS + 1];
    for (uint32_t i = 0; i < impl->wait_count; i++)
        stages[i] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    /* The timeline comes last, as what a batch holds may be destroyed once that has risen. */
    const VkSemaphore signalled[] = {impl->extra_signal, impl->timeline->semaphore};
    const uint64_t signal_values[] = {impl->extra_value, stream->open_batch};
    uint32_t first = impl->extra_signal ? 0 : 1;
    for (size_t part = 0; part < MAX(count, 1); part++) {
        uint32_t waits = part == 0 ? impl->wait_count : 0;
        uint32_t signals = part + 1 >= count ? COUNT_OF(signalled) - first : 0;
        VkTimelineSemaphoreSubmitInfo values = {
            .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
            .waitSemaphoreValueCount = waits,
            .pWaitSemaphoreValues = impl->wait_values,
            .signalSemaphoreValueCount = signals,
            .pSignalSemaphoreValues = &signal_values[first],
        };
        VkSubmitInfo info = {
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
            .pNext = &values,
            .waitSemaphoreCount = waits,
            .pWaitSemaphores = impl->wait_semaphores,
            .pWaitDstStageMask = stages,
            .commandBufferCount = count > 0,
            .pCommandBuffers = count ? &parts[part] : NULL,
            .signalSemaphoreCount = signals,
            .pSignalSemaphores = &signalled[first],
        };
        VK_TRY(device->api.vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    }
    return GPU_OK;
}

gpu_status vk_submit(gpu_stream *stream)
{
    vk_stream *impl = stream->impl;
    VkCommandBuffer recorded = impl->recorder.commands;
    const VkCommandBuffer *parts = recorded ? &recorded : impl->replay;
    size_t count = recorded ? 1 : impl->replay_count;
    if (recorded)
        GPU_TRY(vk_end_commands(vk_device_of(stream), &impl->recorder, stream->load.touches_host));

    /* A bare signal follows the work that it marks, so as not to hold up another queue. */
    vk_queue *queue = impl->copy_queue              ? impl->copy_queue
                      : count || stream->load.waits ? impl->compute_queue
                                                    : impl->last_queue;
    /* Within a queue a barrier keeps the order, and leaves a shorter gap than a semaphore does. */
    bool ordered = queue == impl->last_queue && (recorded ? impl->follows_by_barrier : count == 0);
    if (!ordered && earlier_work_pending(stream))
        vk_stream_wait_for(stream, impl->timeline->semaphore, stream->open_batch - 1);
    queue->lock(queue->user);
    gpu_status status = submit_parts(stream, queue->handle, parts, count);
    queue->unlock(queue->user);

    impl->last_queue = queue;
    if (impl->copy_queue || impl->replay_count)
        impl->recorder.last_stage = 0;
    impl->copy_queue = NULL;
    impl->replay_count = 0;
    impl->wait_count = 0;
    impl->extra_signal = VK_NULL_HANDLE;
    return status;
}

gpu_status vk_batch_done(gpu_stream *stream, uint64_t batch, bool wait, bool *done)
{
    vk_stream *impl = stream->impl;
    /* Resetting a command buffer takes microseconds, which hide behind the wait. If it fails, the
     * next command tries again. */
    if (wait && batch + 1 == stream->open_batch &&
        batch - stream->finished_batch < STREAM_BATCHES - 1)
        begin_next(vk_device_of(stream), &impl->compute_ring);
    /* With much work queued behind this batch, the device stays busy if the host wakes late. */
    bool urgent = stream->open_batch - batch < STREAM_BATCHES / 2;
    return vk_wait_point((vk_point){impl->timeline, batch}, wait ? GPU_WAIT_FOREVER : 0, urgent,
                         done);
}
