#include "renderer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT VK_FORMAT_R32_SFLOAT
#define MOST 16 /* Of cards, and of queue families. */

static void require(int met, const char *what)
{
    if (!met) {
        fprintf(stderr, "the renderer failed at: %s\n", what);
        exit(1);
    }
}
#define VK(call) require((call) >= VK_SUCCESS, #call)

void renderer_choose_card(renderer *self, const uint8_t uuid[VK_UUID_SIZE])
{
    *self = (renderer){0};
    VK(volkInitialize());
    VkApplicationInfo program = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                 .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &program};
    VK(vkCreateInstance(&info, NULL, &self->instance));
    volkLoadInstance(self->instance);

    VkPhysicalDevice cards[MOST];
    uint32_t count = MOST;
    VK(vkEnumeratePhysicalDevices(self->instance, &count, cards));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceIDProperties id = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
        VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &id};
        vkGetPhysicalDeviceProperties2(cards[i], &all);
        if (memcmp(id.deviceUUID, uuid, VK_UUID_SIZE) == 0)
            self->card = cards[i];
    }
    require(self->card != NULL, "finding the card under Vulkan");

    const VkQueueFlags both = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    VkQueueFamilyProperties families[MOST];
    count = MOST;
    vkGetPhysicalDeviceQueueFamilyProperties(self->card, &count, families);
    while (self->family < count && (families[self->family].queueFlags & both) != both)
        self->family++;
    require(self->family < count, "finding a queue that draws and computes");
}

static void create_pass(renderer *self)
{
    VkAttachmentDescription image = {.format = FORMAT,
                                     .samples = VK_SAMPLE_COUNT_1_BIT,
                                     .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                     .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    VkAttachmentReference colour = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &colour};
    const VkPipelineStageFlags drawing = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    const VkPipelineStageFlags copying = VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkSubpassDependency order[] = {
        {VK_SUBPASS_EXTERNAL, 0, copying, drawing, 0, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT},
        {0, VK_SUBPASS_EXTERNAL, drawing, copying, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
         VK_ACCESS_TRANSFER_READ_BIT},
    };
    VkRenderPassCreateInfo info = {
        VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, NULL, 0, 1, &image, 1, &subpass, 2, order};
    VK(vkCreateRenderPass(self->device, &info, NULL, &self->pass));
}

static void create_target(const renderer *self, render_target *target)
{
    VkImageCreateInfo image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = FORMAT,
        .extent = {SIDE, SIDE, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
    };
    VK(vkCreateImage(self->device, &image, NULL, &target->image));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetImageMemoryRequirements(self->device, target->image, &needs);
    vkGetPhysicalDeviceMemoryProperties(self->card, &kinds);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(kinds.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
        type++;
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type};
    VK(vkAllocateMemory(self->device, &memory, NULL, &target->memory));
    VK(vkBindImageMemory(self->device, target->image, target->memory, 0));

    VkImageViewCreateInfo view = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = target->image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = FORMAT,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VK(vkCreateImageView(self->device, &view, NULL, &target->view));
    VkFramebufferCreateInfo framebuffer = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = self->pass,
                                           .attachmentCount = 1,
                                           .pAttachments = &target->view,
                                           .width = SIDE,
                                           .height = SIDE,
                                           .layers = 1};
    VK(vkCreateFramebuffer(self->device, &framebuffer, NULL, &target->framebuffer));
}

void renderer_start(renderer *self, VkDeviceCreateInfo info)
{
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &(VkDeviceQueueCreateInfo){
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, self->family, 1, &(float){1}};
    VK(vkCreateDevice(self->card, &info, NULL, &self->device));
    vkGetDeviceQueue(self->device, self->family, 0, &self->queue);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, 0,
                                    self->family};
    VK(vkCreateCommandPool(self->device, &pool, NULL, &self->pool));
    create_pass(self);
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        create_target(self, &self->targets[slot]);
}

/* A program that runs for long would reuse each command buffer once a fence says that it is done.
 */
void renderer_draw(renderer *self, int slot, int stripes, VkBuffer copy)
{
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                       self->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VK(vkAllocateCommandBuffers(self->device, &one, &commands));
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK(vkBeginCommandBuffer(commands, &begin));

    VkRenderPassBeginInfo pass = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                  .renderPass = self->pass,
                                  .framebuffer = self->targets[slot].framebuffer,
                                  .renderArea = {.extent = {SIDE, SIDE}},
                                  .clearValueCount = 1,
                                  .pClearValues = &(VkClearValue){.color.float32 = {0}}};
    vkCmdBeginRenderPass(commands, &pass, VK_SUBPASS_CONTENTS_INLINE);
    VkClearAttachment white = {VK_IMAGE_ASPECT_COLOR_BIT, 0, {.color.float32 = {1}}};
    for (int i = 0; i < stripes; i++) {
        VkClearRect stripe = {{{i * SIDE / stripes, 0}, {SIDE / 2 / stripes, SIDE}}, 0, 1};
        vkCmdClearAttachments(commands, 1, &white, 1, &stripe);
    }
    vkCmdEndRenderPass(commands);

    VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                               .imageExtent = {SIDE, SIDE, 1}};
    vkCmdCopyImageToBuffer(commands, self->targets[slot].image,
                           VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, copy, 1, &whole);
    VK(vkEndCommandBuffer(commands));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    VK(vkQueueSubmit(self->queue, 1, &submit, VK_NULL_HANDLE));
}

void renderer_stop(renderer *self)
{
    VK(vkDeviceWaitIdle(self->device));
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++) {
        const render_target *target = &self->targets[slot];
        vkDestroyFramebuffer(self->device, target->framebuffer, NULL);
        vkDestroyImageView(self->device, target->view, NULL);
        vkDestroyImage(self->device, target->image, NULL);
        vkFreeMemory(self->device, target->memory, NULL);
    }
    vkDestroyRenderPass(self->device, self->pass, NULL);
    vkDestroyCommandPool(self->device, self->pool, NULL);
    vkDestroyDevice(self->device, NULL);
    vkDestroyInstance(self->instance, NULL);
}
