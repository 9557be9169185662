#if TANDEM_VULKAN
#include "vulkan_app.h"

static void close_app(void *handle)
{
    vulkan_app *app = handle;
    VkDevice on = app->handles.device;
    app->api.vkDeviceWaitIdle(on);
    for (size_t i = 0; i < app->buffer_count; i++) {
        app->api.vkDestroyBuffer(on, app->buffers[i], NULL);
        app->api.vkFreeMemory(on, app->memories[i], NULL);
    }
    for (size_t i = 0; i < app->semaphore_count; i++)
        app->api.vkDestroySemaphore(on, app->semaphores[i], NULL);
    app->api.vkDestroyCommandPool(on, app->pool, NULL);
    if (app->owns_device)
        app->api.vkDestroyDevice(on, NULL);
}

static vulkan_app *start(const gpu_vulkan_device *handles, bool owns_device)
{
    vulkan_app *app = new_memory(sizeof *app);
    app->handles = *handles;
    app->owns_device = owns_device;
    volkLoadDeviceTable(&app->api, handles->device);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, 0,
                                    handles->queue_family};
    VK(app->api.vkCreateCommandPool(handles->device, &pool, NULL, &app->pool));
    after_test(close_app, app);
    return app;
}

vulkan_app *app_on_device(gpu_device *on)
{
    gpu_vulkan_device handles = GPU_VULKAN_DEVICE();
    OK(gpu_vulkan_get_device(on, &handles));
    return start(&handles, false);
}

vulkan_app *app_with_own_device(VkDeviceCreateInfo *info)
{
    static const float priority = 1;
    static VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueCount = 1, .pQueuePriorities = &priority};
    gpu_vulkan_device ours = GPU_VULKAN_DEVICE();
    OK(gpu_vulkan_get_device(device, &ours));
    gpu_vulkan_device handles =
        GPU_VULKAN_DEVICE(.instance = ours.instance, .physical_device = ours.physical_device,
                          .queue_family = ours.queue_family);
    queue.queueFamilyIndex = handles.queue_family;
    info->sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
    info->queueCreateInfoCount = 1;
    info->pQueueCreateInfos = &queue;
    VK(vkCreateDevice(handles.physical_device, info, NULL, &handles.device));
    vulkan_app *app = start(&handles, true);
    app->api.vkGetDeviceQueue(handles.device, handles.queue_family, 0, &app->handles.queue);
    return app;
}

gpu_vulkan_buffer app_new_buffer(vulkan_app *app, size_t size)
{
    VkDevice on = app->handles.device;
    VkBuffer *buffer = &app->buffers[app->buffer_count];
    VkDeviceMemory *memory = &app->memories[app->buffer_count++];
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage = GPU_VULKAN_BUFFER_USAGE};
    VK(app->api.vkCreateBuffer(on, &info, NULL, buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    app->api.vkGetBufferMemoryRequirements(on, *buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(app->handles.physical_device, &kinds);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(kinds.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
        type++;
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, NULL,
                                       VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                       type};
    VK(app->api.vkAllocateMemory(on, &allocation, NULL, memory));
    VK(app->api.vkBindBufferMemory(on, *buffer, *memory, 0));
    return (gpu_vulkan_buffer)GPU_VULKAN_BUFFER(.buffer = *buffer, .size = size,
                                                .usage = info.usage);
}

VkSemaphore app_new_semaphore(vulkan_app *app, VkSemaphoreType type)
{
    VkSemaphore *made = &app->semaphores[app->semaphore_count++];
    VkSemaphoreTypeCreateInfo kind = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, type};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &kind};
    VK(app->api.vkCreateSemaphore(app->handles.device, &info, NULL, made));
    return *made;
}

void app_signal(vulkan_app *app, VkSemaphore timeline, uint64_t value)
{
    VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, timeline, value};
    VK(app->api.vkSignalSemaphore(app->handles.device, &info));
}

VkCommandBuffer app_begin(vulkan_app *app)
{
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                        app->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VK(app->api.vkAllocateCommandBuffers(app->handles.device, &info, &commands));
    VK(app->api.vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    return commands;
}

void app_submit(vulkan_app *app, VkCommandBuffer commands, app_point wait, app_point signal)
{
    VK(app->api.vkEndCommandBuffer(commands));
    uint32_t waits = wait.semaphore != NULL, signals = signal.semaphore != NULL;
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            NULL,
                                            waits,
                                            &wait.value,
                                            signals,
                                            &signal.value};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         &values,
                         waits,
                         &wait.semaphore,
                         &stage,
                         1,
                         &commands,
                         signals,
                         &signal.semaphore};
    if (app->handles.lock_queue)
        app->handles.lock_queue(app->handles.user);
    VkResult result = app->api.vkQueueSubmit(app->handles.queue, 1, &info, VK_NULL_HANDLE);
    if (app->handles.unlock_queue)
        app->handles.unlock_queue(app->handles.user);
    VK(result);
}
#else
typedef int nothing_without_vulkan;
#endif
