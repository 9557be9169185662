/* VkFFT as its users call it: default settings, a device of its own, and a command buffer that is
 * recorded beforehand, then submitted with a fence. */
#include "contender.h"

#include <volk.h>

#include <vkFFT.h>

typedef struct bound_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
} bound_buffer;

typedef struct state {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;
    VkCommandBuffer copies, transforms;
    bound_buffer source, work, staging;
    void *staged;
    bool planned;
    pfUINT data_bytes;
    VkFFTApplication application;
} state;

static void check(int result, const char *call)
{
    if (result != 0)
        fail("direct VkFFT: %.*s gave error %d", (int)strcspn(call, "("), call, result);
}
#define CALL(call) check((int)(call), #call)

static void find_physical_device(state *self, const uint8_t uuid[16])
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    CALL(volkInitialize());
    CALL(vkCreateInstance(&info, NULL, &self->instance));
    volkLoadInstance(self->instance);
    VkPhysicalDevice all[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    CALL(vkEnumeratePhysicalDevices(self->instance, &count, all));
    for (uint32_t i = 0; i < count && !self->physical; i++) {
        VkPhysicalDeviceIDProperties id = {.sType =
                                               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
        VkPhysicalDeviceProperties2 properties = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &id};
        vkGetPhysicalDeviceProperties2(all[i], &properties);
        if (memcmp(id.deviceUUID, uuid, VK_UUID_SIZE) == 0)
            self->physical = all[i];
    }
    if (!self->physical)
        fail("direct VkFFT: no Vulkan device has the UUID of Tandem's");
}

static void create_device(state *self, bool f64)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = COUNT_OF(families), family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(self->physical, &count, families);
    while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        family++;
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                        NULL, 0, family, 1, &(float){1}},
        .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderFloat64 = f64, .shaderInt64 = true},
    };
    CALL(vkCreateDevice(self->physical, &info, NULL, &self->device));
    vkGetDeviceQueue(self->device, family, 0, &self->queue);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
    CALL(vkCreateCommandPool(self->device, &pool, NULL, &self->pool));
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                       self->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    CALL(vkAllocateCommandBuffers(self->device, &one, &self->copies));
    CALL(vkAllocateCommandBuffers(self->device, &one, &self->transforms));
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    CALL(vkCreateFence(self->device, &fence, NULL, &self->fence));
}

/* With VkFFT's own helper, which needs no more of an application than its device. */
static bound_buffer create_buffer(state *self, size_t size, VkMemoryPropertyFlags properties)
{
    self->application.configuration.device = &self->device;
    self->application.configuration.physicalDevice = &self->physical;
    bound_buffer buffer;
    CALL(allocateBufferVulkan(&self->application, &buffer.handle, &buffer.memory,
                              VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                  VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                  VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                              properties, size));
    return buffer;
}

static void *open_vkfft(gpu_device *device, size_t buffer_bytes)
{
    state *self = must_allocate(sizeof *self);
    gpu_device_info info = info_of(device);
    find_physical_device(self, info.uuid);
    create_device(self, info.capabilities & GPU_CAP_F64);
    self->source = create_buffer(self, buffer_bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    self->work = create_buffer(self, buffer_bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    self->staging =
        create_buffer(self, UPLOAD_BYTES,
                      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CALL(vkMapMemory(self->device, self->staging.memory, 0, UPLOAD_BYTES, 0, &self->staged));
    return self;
}

static void close_vkfft(void *opened)
{
    state *self = opened;
    if (self->planned)
        deleteVkFFT(&self->application);
    const bound_buffer buffers[] = {self->source, self->work, self->staging};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        vkDestroyBuffer(self->device, buffers[i].handle, NULL);
        vkFreeMemory(self->device, buffers[i].memory, NULL);
    }
    vkDestroyFence(self->device, self->fence, NULL);
    vkDestroyCommandPool(self->device, self->pool, NULL);
    vkDestroyDevice(self->device, NULL);
    vkDestroyInstance(self->instance, NULL);
    free(self);
}

static void begin(VkCommandBuffer commands)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CALL(vkBeginCommandBuffer(commands, &info));
}

static void submit_and_wait(const state *self, VkCommandBuffer commands)
{
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
    CALL(vkQueueSubmit(self->queue, 1, &info, self->fence));
    CALL(vkWaitForFences(self->device, 1, &self->fence, VK_TRUE, UINT64_MAX));
    CALL(vkResetFences(self->device, 1, &self->fence));
}

static void copy(const state *self, bound_buffer target, bound_buffer source, VkBufferCopy region,
                 int count)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    begin(self->copies);
    for (int i = 0; i < count; i++) {
        vkCmdCopyBuffer(self->copies, source.handle, target.handle, 1, &region);
        vkCmdPipelineBarrier(self->copies, VK_PIPELINE_STAGE_TRANSFER_BIT,
                             VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                             &barrier, 0, NULL, 0, NULL);
    }
    CALL(vkEndCommandBuffer(self->copies));
    submit_and_wait(self, self->copies);
}

static void write_source(void *opened, size_t offset, const void *data, size_t size)
{
    const state *self = opened;
    memcpy(self->staged, data, size);
    copy(self, self->source, self->staging, (VkBufferCopy){0, offset, size}, 1);
}

static void read_work(void *opened, size_t offset, void *data, size_t size)
{
    const state *self = opened;
    copy(self, self->staging, self->work, (VkBufferCopy){offset, 0, size}, 1);
    memcpy(data, self->staged, size);
}

static void refill(void *opened, size_t size, int count)
{
    const state *self = opened;
    copy(self, self->work, self->source, (VkBufferCopy){0, 0, size}, count);
}

static void plan(void *opened, const test_signal *signal, bool in_place)
{
    state *self = opened;
    if (self->planned)
        deleteVkFFT(&self->application);
    memset(&self->application, 0, sizeof self->application);
    self->data_bytes = signal_bytes(signal);
    VkFFTConfiguration settings = {
        .FFTdim = (pfUINT)signal->rank,
        .numberBatches = (pfUINT)signal->batch,
        .doublePrecision = signal->f64,
        .makeForwardPlanOnly = 1,
        .buffer = &self->work.handle,
        .bufferSize = &self->data_bytes,
        .isInputFormatted = !in_place,
        .inputBuffer = &self->source.handle,
        .inputBufferSize = &self->data_bytes,
        .physicalDevice = &self->physical,
        .device = &self->device,
        .queue = &self->queue,
        .commandPool = &self->pool,
        .fence = &self->fence,
    };
    for (int axis = 0; axis < signal->rank; axis++)
        settings.size[axis] = (pfUINT)signal->lengths[signal->rank - 1 - axis];
    CALL(initializeVkFFT(&self->application, settings));
    self->planned = true;
}

static void prepare(void *opened, int count)
{
    state *self = opened;
    begin(self->transforms);
    for (int i = 0; i < count; i++)
        CALL(VkFFTAppend(&self->application, -1,
                         &(VkFFTLaunchParams){.commandBuffer = &self->transforms}));
    CALL(vkEndCommandBuffer(self->transforms));
}

static void run(void *self, int count)
{
    (void)count;
    submit_and_wait(self, ((state *)self)->transforms);
}

const contender_ops direct_vkfft = {"VkFFT", open_vkfft, close_vkfft, write_source, read_work,
                                    refill,  plan,       prepare,     run};
