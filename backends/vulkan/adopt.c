/* tandem/vulkan.h: the caller's device, buffers and semaphores, and Tandem's own for the caller. */
#include "vulkan/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gpu_status check_vulkan(const void *handle, const char *what)
{
    return check_backend(((const gpu_object *)handle)->device, "vulkan", what);
}

static gpu_status examine(const gpu_vulkan_device *handles, gpu_vulkan_device *given,
                          vk_adapter *adapter)
{
    GPU_TRY(READ_SIZED(gpu_vulkan_device, given, handles));
    if (!given->instance || !given->physical_device)
        return gpu_fail(GPU_ERR_INVALID, "gpu_vulkan_device: %s is NULL",
                        given->instance ? "physical_device" : "instance");
    if (!given->get_instance_proc_addr)
        GPU_TRY(vk_open_loader(&given->get_instance_proc_addr));
    return vk_examine(given->get_instance_proc_addr, given->instance, given->physical_device,
                      adapter);
}

gpu_status gpu_vulkan_query(const gpu_vulkan_device *handles, VkPhysicalDeviceFeatures2 *features,
                            gpu_vulkan_needs *needs)
{
    REQUIRE(handles);
    REQUIRE(features);
    REQUIRE(needs);
    gpu_vulkan_device given;
    vk_adapter adapter;
    GPU_TRY(examine(handles, &given, &adapter));
    bool written[FEATURE_COUNT];
    vk_write_features(features, adapter.can);
    vk_read_features(features, written);
    if (vk_missing_feature(written))
        return gpu_fail(GPU_ERR_INVALID,
                        "no struct in the chain holds %s; chain VkPhysicalDeviceVulkan11Features "
                        "and VkPhysicalDeviceVulkan12Features, and set each sType",
                        vk_missing_feature(written));
    gpu_vulkan_needs found = {.queue_family = adapter.compute_family};
    _Static_assert(EXTENSION_ENABLED_COUNT <= COUNT_OF(found.extensions), "the list must fit");
    found.extension_count = vk_list_extensions(&adapter, found.extensions);
    return WRITE_SIZED(gpu_vulkan_needs, needs, &found);
}

static bool names_extension(const VkDeviceCreateInfo *info, vk_extension extension)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (strcmp(info->ppEnabledExtensionNames[i], vk_extension_names[extension]) == 0)
            return true;
    return false;
}

static gpu_status limit_to_enabled(vk_adapter *adapter, const VkDeviceCreateInfo *info)
{
    const VkDeviceGroupDeviceCreateInfo *group =
        vk_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    if (group && group->physicalDeviceCount > 1)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "the device is a group of %u cards; wrap one of each",
                        group->physicalDeviceCount);
    for (int extension = 0; extension < EXTENSION_ENABLED_COUNT; extension++)
        adapter->has[extension] &= names_extension(info, extension);

    VkPhysicalDeviceFeatures2 plain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                       .pNext = (void *)info->pNext};
    if (info->pEnabledFeatures)
        plain.features = *info->pEnabledFeatures;
    vk_read_features(info->pEnabledFeatures ? &plain : info->pNext, adapter->can);
    if (vk_missing_feature(adapter->can))
        return gpu_fail(GPU_ERR_UNAVAILABLE,
                        "the device was created without %s; gpu_vulkan_query() turns on what "
                        "Tandem needs",
                        vk_missing_feature(adapter->can));
    return GPU_OK;
}

typedef struct device_source {
    gpu_vulkan_device handles;
    vk_adapter adapter;
} device_source;

static gpu_status borrow_device(gpu_device *device, const void *source)
{
    const device_source *given = source;
    return vk_device_start(device, &given->adapter, &given->handles);
}

gpu_status gpu_vulkan_wrap_device(const gpu_vulkan_device *handles,
                                  const VkDeviceCreateInfo *created_with, gpu_device **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(handles);
    REQUIRE(created_with);
    device_source source;
    const gpu_vulkan_device *given = &source.handles;
    GPU_TRY(examine(handles, &source.handles, &source.adapter));
    if (!given->device || !given->queue)
        return gpu_fail(GPU_ERR_INVALID, "gpu_vulkan_device: %s is NULL",
                        given->device ? "queue" : "device");
    if (!given->lock_queue != !given->unlock_queue)
        return gpu_fail(GPU_ERR_INVALID,
                        "gpu_vulkan_device: set both lock_queue and unlock_queue, or neither");
    GPU_TRY(vk_limit_to_family(&source.adapter, given->queue_family));
    GPU_TRY(limit_to_enabled(&source.adapter, created_with));
    gpu_device_info info;
    vk_describe(&source.adapter, &info);
    snprintf(info.backend, sizeof info.backend, "vulkan");
    snprintf(info.selector, sizeof info.selector, "vulkan:wrapped");
    return device_create(&vulkan_backend, &info, borrow_device, &source, out);
}

gpu_status gpu_vulkan_get_device(gpu_device *device, gpu_vulkan_device *handles)
{
    REQUIRE(device);
    REQUIRE(handles);
    GPU_TRY(check_backend(device, "vulkan", "device"));
    const vk_device *impl = device->impl;
    const vk_queue *queue = &impl->compute[0];
    gpu_vulkan_device ours = {
        .get_instance_proc_addr = impl->adapter.api.vkGetInstanceProcAddr,
        .instance = impl->adapter.instance,
        .physical_device = impl->adapter.handle,
        .device = impl->handle,
        .queue_family = impl->adapter.compute_family,
        .queue = queue->handle,
        .lock_queue = queue->lock,
        .unlock_queue = queue->unlock,
        .user = queue->user,
    };
    return WRITE_SIZED(gpu_vulkan_device, handles, &ours);
}

static gpu_status borrow_buffer(gpu_buffer *buffer, const void *source)
{
    const gpu_vulkan_buffer *range = source;
    vk_device *device = vk_device_of(buffer);
    /* Vulkan does not tell a buffer's size, and this is the nearest bound on it. */
    VkMemoryRequirements needs;
    device->api.vkGetBufferMemoryRequirements(device->handle, range->buffer, &needs);
    if (range->offset > needs.size || range->size > needs.size - range->offset)
        return gpu_fail(GPU_ERR_RANGE,
                        "at offset %" PRIu64 " it ends past the VkBuffer's %" PRIu64 " bytes",
                        range->offset, needs.size);
    vk_buffer *impl = buffer->impl = calloc(1, sizeof *impl);
    if (!impl)
        return fail_host_memory();
    *impl = (vk_buffer){.handle = range->buffer,
                        .offset = range->offset,
                        .usage = range->usage,
                        .one_family = true};
    vk_find_address(device, impl);
    buffer->address = impl->address;
    return GPU_OK;
}

gpu_status gpu_vulkan_wrap_buffer(gpu_device *device, const gpu_vulkan_buffer *range,
                                  gpu_buffer **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(range);
    GPU_TRY(check_backend(device, "vulkan", "device"));
    gpu_vulkan_buffer given;
    GPU_TRY(READ_SIZED(gpu_vulkan_buffer, &given, range));
    if (!given.buffer)
        return gpu_fail(GPU_ERR_INVALID, "gpu_vulkan_buffer: buffer is NULL");
    if (given.size == VK_WHOLE_SIZE)
        return gpu_fail(GPU_ERR_INVALID, "gpu_vulkan_buffer: give the size in bytes, since Vulkan "
                                         "does not tell what VK_WHOLE_SIZE is");
    if (~given.usage & GPU_VULKAN_BUFFER_USAGE)
        return gpu_fail(GPU_ERR_INVALID,
                        "gpu_vulkan_buffer: its usage lacks 0x%x; create the VkBuffer with "
                        "GPU_VULKAN_BUFFER_USAGE",
                        ~given.usage & GPU_VULKAN_BUFFER_USAGE);
    return buffer_create_from(device, given.size, true, borrow_buffer, &given, out);
}

gpu_status gpu_vulkan_get_buffer(const gpu_buffer *buffer, gpu_vulkan_buffer *range)
{
    REQUIRE(buffer);
    REQUIRE(range);
    GPU_TRY(check_vulkan(buffer, "buffer"));
    const vk_buffer *impl = buffer->impl;
    gpu_vulkan_buffer ours = {
        .buffer = impl->handle, .offset = impl->offset, .size = buffer->size, .usage = impl->usage};
    return WRITE_SIZED(gpu_vulkan_buffer, range, &ours);
}

gpu_status gpu_vulkan_get_event(gpu_event *event, VkSemaphore *semaphore, uint64_t *value)
{
    REQUIRE(event);
    REQUIRE(semaphore);
    REQUIRE(value);
    GPU_TRY(check_vulkan(event, "event"));
    GPU_TRY(event_check_recorded(event));
    vk_point point = vk_event_point(event);
    *semaphore = point.timeline->semaphore;
    *value = point.value;
    object_release(point.timeline);
    return GPU_OK;
}

/* It is submitted at once, since a binary semaphore may be signalled again only after that. */
static gpu_status wait_semaphore(gpu_stream *stream, VkSemaphore semaphore, uint64_t value)
{
    GPU_TRY(stream_require_live(stream, "waiting for a semaphore"));
    GPU_TRY(stream_prepare_wait(stream));
    vk_stream_wait_for(stream, semaphore, value);
    stream->load.waits++;
    return stream_submit(stream);
}

gpu_status gpu_vulkan_wait_semaphore(gpu_stream *stream, VkSemaphore semaphore, uint64_t value)
{
    REQUIRE(stream);
    REQUIRE(semaphore);
    GPU_TRY(check_vulkan(stream, "stream"));
    RETURN_LOCKED(stream, wait_semaphore(stream, semaphore, value));
}

static gpu_status signal_semaphore(gpu_stream *stream, VkSemaphore semaphore, uint64_t value)
{
    GPU_TRY(stream_require_live(stream, "signalling a semaphore"));
    vk_stream_signal(stream, semaphore, value);
    return stream_submit_signal(stream);
}

gpu_status gpu_vulkan_signal_semaphore(gpu_stream *stream, VkSemaphore semaphore, uint64_t value)
{
    REQUIRE(stream);
    REQUIRE(semaphore);
    GPU_TRY(check_vulkan(stream, "stream"));
    RETURN_LOCKED(stream, signal_semaphore(stream, semaphore, value));
}
