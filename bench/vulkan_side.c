#include "vulkan_side.h"

#include <stdlib.h>
#include <string.h>

#define STAGING_BYTES (16 * MIB)

void check_vulkan(int result, const char *call)
{
    if (result != 0)
        fail("direct VkFFT: %.*s gave error %d", (int)strcspn(call, "("), call, result);
}

static void find_physical_device(vulkan_side *self, const uint8_t uuid[16])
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
        self->largest_binding = properties.properties.limits.maxStorageBufferRange;
        if (memcmp(id.deviceUUID, uuid, VK_UUID_SIZE) == 0)
            self->physical = all[i];
    }
    if (!self->physical)
        fail("direct VkFFT: no Vulkan device has the UUID of Tandem's");
}

static void create_device(vulkan_side *self, bool f64)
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
    self->family = family;
}

recorder recorder_create(const vulkan_side *self)
{
    recorder made;
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, self->family};
    CALL(vkCreateCommandPool(self->device, &pool, NULL, &made.pool));
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                       made.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    CALL(vkAllocateCommandBuffers(self->device, &one, &made.commands));
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    CALL(vkCreateFence(self->device, &fence, NULL, &made.fence));
    return made;
}

void recorder_destroy(const vulkan_side *self, const recorder *made)
{
    vkDestroyFence(self->device, made->fence, NULL);
    vkDestroyCommandPool(self->device, made->pool, NULL);
}

void recorder_begin(const recorder *made)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CALL(vkBeginCommandBuffer(made->commands, &info));
}

void recorder_run(const vulkan_side *self, const recorder *made)
{
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &made->commands};
    CALL(vkQueueSubmit(self->queue, 1, &info, made->fence));
    CALL(vkWaitForFences(self->device, 1, &made->fence, VK_TRUE, UINT64_MAX));
    CALL(vkResetFences(self->device, 1, &made->fence));
}

static uint32_t find_memory_type(const vulkan_side *self, uint32_t allowed,
                                 VkMemoryPropertyFlags wanted)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(self->physical, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
        if (allowed >> i & 1 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted)
            return i;
    fail("direct VkFFT: no memory type has the properties %#x", wanted);
}

static bound_buffer create_buffer(const vulkan_side *self, size_t size,
                                  VkMemoryPropertyFlags properties)
{
    bound_buffer buffer;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = size,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CALL(vkCreateBuffer(self->device, &info, NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(self->device, buffer.handle, &needs);
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                   find_memory_type(self, needs.memoryTypeBits, properties)};
    CALL(vkAllocateMemory(self->device, &memory, NULL, &buffer.memory));
    CALL(vkBindBufferMemory(self->device, buffer.handle, buffer.memory, 0));
    return buffer;
}

void vulkan_side_free(const vulkan_side *self, bound_buffer buffer)
{
    vkDestroyBuffer(self->device, buffer.handle, NULL);
    vkFreeMemory(self->device, buffer.memory, NULL);
}

void *vulkan_side_open(gpu_device *device, size_t buffer_bytes)
{
    vulkan_side *self = must_allocate(sizeof *self);
    gpu_device_info info = info_of(device);
    find_physical_device(self, info.uuid);
    create_device(self, info.capabilities & GPU_CAP_F64);
    self->copies = recorder_create(self);
    self->source = create_buffer(self, buffer_bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    self->work = create_buffer(self, buffer_bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    self->staging =
        create_buffer(self, STAGING_BYTES,
                      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CALL(vkMapMemory(self->device, self->staging.memory, 0, STAGING_BYTES, 0, &self->staged));
    return self;
}

void vulkan_side_close(void *opened)
{
    vulkan_side *self = opened;
    vulkan_side_free(self, self->source);
    vulkan_side_free(self, self->work);
    vulkan_side_free(self, self->staging);
    recorder_destroy(self, &self->copies);
    vkDestroyDevice(self->device, NULL);
    vkDestroyInstance(self->instance, NULL);
    free(self);
}

static void copy(const vulkan_side *self, bound_buffer target, bound_buffer source,
                 VkBufferCopy region, int count)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    VkCommandBuffer commands = self->copies.commands;
    recorder_begin(&self->copies);
    for (int i = 0; i < count; i++) {
        vkCmdCopyBuffer(commands, source.handle, target.handle, 1, &region);
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                             VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                             &barrier, 0, NULL, 0, NULL);
    }
    CALL(vkEndCommandBuffer(commands));
    recorder_run(self, &self->copies);
}

static void write_buffer(const vulkan_side *self, bound_buffer target, size_t offset,
                         const char *data, size_t size)
{
    for (size_t done = 0; done < size; done += STAGING_BYTES) {
        size_t part = MIN(size - done, STAGING_BYTES);
        memcpy(self->staged, data + done, part);
        copy(self, target, self->staging, (VkBufferCopy){0, offset + done, part}, 1);
    }
}

bound_buffer vulkan_side_upload(const vulkan_side *self, const void *data, size_t size)
{
    bound_buffer buffer = create_buffer(self, size, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    write_buffer(self, buffer, 0, data, size);
    return buffer;
}

void vulkan_side_write(void *opened, size_t offset, const void *data, size_t size)
{
    const vulkan_side *self = opened;
    write_buffer(self, self->source, offset, data, size);
}

void vulkan_side_read(void *opened, size_t offset, void *data, size_t size)
{
    const vulkan_side *self = opened;
    copy(self, self->staging, self->work, (VkBufferCopy){offset, 0, size}, 1);
    memcpy(data, self->staged, size);
}

void vulkan_side_refill(void *opened, size_t size, int count)
{
    const vulkan_side *self = opened;
    copy(self, self->work, self->source, (VkBufferCopy){0, 0, size}, count);
}
