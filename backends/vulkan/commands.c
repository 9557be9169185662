/* Writing commands, each behind a barrier on the one before. */
#include "vulkan/state.h"

#include <string.h>

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
/* Some NVIDIA drivers misplace a long fill that does not start at a multiple of this. */
#define FILL_ALIGNMENT 16
#define MOST_UPDATE_BYTES (64 * KIB)

gpu_status vk_create_pool(vk_device *device, uint32_t family, VkCommandPoolCreateFlags flags,
                          VkCommandPool *pool)
{
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, flags,
                                    family};
    VK_TRY_MAKING(*pool, device->api.vkCreateCommandPool(device->handle, &info, NULL, pool));
    return GPU_OK;
}

gpu_status vk_allocate_commands(vk_device *device, VkCommandPool pool, VkCommandBuffer *commands)
{
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VK_TRY(device->api.vkAllocateCommandBuffers(device->handle, &info, commands));
    return GPU_OK;
}

/* Around each command buffer on the caller's queue, which orders it against the caller's own. */
static void full_barrier(vk_device *device, VkCommandBuffer commands)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    if (device->borrowed)
        device->api.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &memory, 0, NULL,
                                         0, NULL);
}

gpu_status vk_begin_commands(vk_device *device, VkCommandBuffer commands,
                             VkCommandBufferUsageFlags usage)
{
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, usage,
                                     NULL};
    VK_TRY(device->api.vkBeginCommandBuffer(commands, &info));
    full_barrier(device, commands);
    return GPU_OK;
}

static void barrier(vk_device *device, const vk_recorder *recorder, VkPipelineStageFlags stage,
                    VkAccessFlags access)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                              recorder->last_stage == COMPUTE ? VK_ACCESS_SHADER_WRITE_BIT
                                                              : VK_ACCESS_TRANSFER_WRITE_BIT,
                              access};
    device->api.vkCmdPipelineBarrier(recorder->commands, recorder->last_stage, stage, 0, 1, &memory,
                                     0, NULL, 0, NULL);
}

/* The barriers form a chain. Each makes the writes of its command available, and all that is
 * available visible to the next. */
static void order(vk_device *device, vk_recorder *recorder, VkPipelineStageFlags stage)
{
    if (recorder->last_stage)
        barrier(device, recorder, stage,
                stage == COMPUTE ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT
                                 : VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
    recorder->last_stage = stage;
}

gpu_status vk_end_commands(vk_device *device, vk_recorder *recorder, bool host_reads)
{
    if (host_reads && recorder->last_stage)
        barrier(device, recorder, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    VkCommandBuffer commands = recorder->commands;
    full_barrier(device, commands);
    recorder->commands = NULL;
    recorder->bound = VK_NULL_HANDLE;
    VK_TRY(device->api.vkEndCommandBuffer(commands));
    return GPU_OK;
}

/* The parts of a copy or fill are disjoint, so they need no barriers between them. */
static VkDeviceSize next_part(const vk_device *device, VkDeviceSize offset, VkDeviceSize left)
{
    return MIN(left, device->part_bytes - (offset & (device->part_bytes - 1)));
}

gpu_status vk_copy(gpu_stream *stream, gpu_location target, gpu_location source, size_t size,
                   bool bulk)
{
    vk_device *device = vk_device_of(stream);
    const vk_buffer *to = target.buffer->impl, *from = source.buffer->impl;
    if (bulk && !to->one_family && !from->one_family)
        vk_stream_use_copy_engine(stream, target.buffer->memory == GPU_MEMORY_DEVICE);
    vk_recorder *recorder;
    GPU_TRY(vk_stream_recorder(stream, &recorder));
    order(device, recorder, TRANSFER);
    VkBufferCopy part;
    for (size_t done = 0; done < size; done += part.size) {
        part.srcOffset = from->offset + source.offset + done;
        part.dstOffset = to->offset + target.offset + done;
        part.size = next_part(device, part.dstOffset, size - done);
        device->api.vkCmdCopyBuffer(recorder->commands, from->handle, to->handle, 1, &part);
    }
    return GPU_OK;
}

gpu_status vk_fill(gpu_stream *stream, gpu_location target, size_t size, uint32_t word)
{
    vk_device *device = vk_device_of(stream);
    vk_recorder *recorder;
    GPU_TRY(vk_stream_recorder(stream, &recorder));
    order(device, recorder, TRANSFER);
    const vk_buffer *to = target.buffer->impl;
    for (VkDeviceSize at = to->offset + target.offset, end = at + size, part; at < end;
         at += part) {
        part = next_part(device, at, end - at);
        if (at % FILL_ALIGNMENT)
            part = MIN(part, FILL_ALIGNMENT - at % FILL_ALIGNMENT);
        device->api.vkCmdFillBuffer(recorder->commands, to->handle, at, part, word);
    }
    return GPU_OK;
}

gpu_status vk_write(gpu_stream *stream, gpu_location target, const char *source, size_t size)
{
    vk_device *device = vk_device_of(stream);
    vk_recorder *recorder;
    GPU_TRY(vk_stream_recorder(stream, &recorder));
    order(device, recorder, TRANSFER);
    const vk_buffer *to = target.buffer->impl;
    for (size_t done = 0; done < size; done += MOST_UPDATE_BYTES)
        device->api.vkCmdUpdateBuffer(recorder->commands, to->handle,
                                      to->offset + target.offset + done,
                                      MIN(size - done, MOST_UPDATE_BYTES), source + done);
    return GPU_OK;
}

gpu_status vk_dispatch(gpu_stream *stream, gpu_kernel *kernel, const kernel_dispatch *dispatch)
{
    vk_device *device = vk_device_of(stream);
    const vk_kernel *impl = kernel->impl;
    vk_recorder *recorder;
    GPU_TRY(vk_stream_recorder(stream, &recorder));

    const void *params = dispatch->params;
    size_t size = kernel->params.size;
    if (impl->params_in_memory) {
        /* One buffer serves every launch, since the barriers keep them apart. */
        order(device, recorder, TRANSFER);
        device->api.vkCmdUpdateBuffer(recorder->commands, recorder->spill.handle, 0, size, params);
        params = &recorder->spill.address;
        size = sizeof recorder->spill.address;
    }
    char push[GRID_ORIGIN_BYTES + GPU_MAX_PARAMS_BYTES];
    if (kernel->language == GPU_LANGUAGE_PORTABLE) {
        /* The word past the origin is the field of a struct that has none. */
        memset(push, 0, GRID_ORIGIN_BYTES + sizeof(uint32_t));
        memcpy(push, dispatch->first_group, sizeof dispatch->first_group);
        memcpy(push + GRID_ORIGIN_BYTES, params, size);
        params = push;
        size = GRID_ORIGIN_BYTES + MAX(size, sizeof(uint32_t));
    }

    order(device, recorder, COMPUTE);
    VkCommandBuffer commands = recorder->commands;
    if (recorder->bound != impl->pipeline)
        device->api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, impl->pipeline);
    recorder->bound = impl->pipeline;
    if (size)
        device->api.vkCmdPushConstants(commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                       (uint32_t)size, params);
    device->api.vkCmdDispatch(commands, dispatch->groups[0], dispatch->groups[1],
                              dispatch->groups[2]);
    return GPU_OK;
}
