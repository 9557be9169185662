/* A graph is a run of command buffers, each short enough for one submission. */
#include "vulkan/state.h"

#include <stdlib.h>

typedef struct vk_graph {
    VkCommandPool pool;
    vk_recorder recorder;
    bytes parts; /* Of VkCommandBuffer. */
    bool broken; /* A part could not be finished. */
} vk_graph;

gpu_status vk_graph_begin(gpu_stream *stream, gpu_graph *graph)
{
    vk_device *device = vk_device_of(stream);
    vk_graph *impl = graph->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    GPU_TRY(vk_create_pool(device, device->adapter.compute_family, 0, &impl->pool));
    return vk_allocate(device, GPU_MAX_PARAMS_BYTES, GPU_MEMORY_DEVICE, &impl->recorder.spill,
                       NULL);
}

gpu_status vk_graph_recorder(gpu_graph *graph, vk_recorder **out)
{
    vk_device *device = vk_device_of(graph);
    vk_graph *impl = graph->impl;
    *out = &impl->recorder;
    if (impl->recorder.commands)
        return GPU_OK;
    VkCommandBuffer commands;
    GPU_TRY(vk_allocate_commands(device, impl->pool, &commands));
    /* A replay may be queued while the one before is still pending. */
    GPU_TRY(vk_begin_commands(device, commands, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    impl->recorder.commands = commands;
    bytes_add(&impl->parts, &commands, sizeof(VkCommandBuffer));
    return GPU_OK;
}

gpu_status vk_graph_split(gpu_stream *stream)
{
    vk_graph *impl = stream->recording->impl;
    gpu_status status = GPU_OK;
    if (impl->recorder.commands)
        status = vk_end_commands(vk_device_of(stream), &impl->recorder, true);
    impl->broken |= status != GPU_OK;
    return status;
}

gpu_status vk_graph_end(gpu_stream *stream, gpu_graph *graph)
{
    GPU_TRY(vk_graph_split(stream));
    const vk_graph *impl = graph->impl;
    if (impl->broken || impl->parts.failed)
        return gpu_fail(GPU_ERR_NO_MEMORY, "memory ran out while the graph was recorded");
    return GPU_OK;
}

gpu_status vk_graph_launch(gpu_stream *stream, gpu_graph *graph)
{
    const vk_graph *impl = graph->impl;
    vk_stream_replay(stream, (const VkCommandBuffer *)impl->parts.data,
                     impl->parts.size / sizeof(VkCommandBuffer));
    return GPU_OK;
}

void vk_graph_destroy(gpu_graph *graph)
{
    vk_device *device = vk_device_of(graph);
    vk_graph *impl = graph->impl;
    device->api.vkDestroyCommandPool(device->handle, impl->pool, NULL);
    vk_free(device, &impl->recorder.spill);
    bytes_free(&impl->parts);
    free(impl);
}
