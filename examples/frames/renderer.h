/* A small offscreen Vulkan program that knows nothing of Tandem. It draws upright stripes. */
#ifndef TANDEM_EXAMPLES_RENDERER_H
#define TANDEM_EXAMPLES_RENDERER_H

#include <volk.h>

#define SIDE 256 /* Of a frame, in pixels of one float each. */
#define FRAMES_IN_FLIGHT 3

typedef struct render_target {
    VkImage image;
    VkDeviceMemory memory;
    VkImageView view;
    VkFramebuffer framebuffer;
} render_target;

typedef struct renderer {
    VkInstance instance;
    VkPhysicalDevice card;
    uint32_t family; /* It can draw and compute. */
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkRenderPass pass;
    render_target targets[FRAMES_IN_FLIGHT];
} renderer;

/* Creates the instance, and picks the card with this UUID. */
void renderer_choose_card(renderer *self, const uint8_t uuid[VK_UUID_SIZE]);
/* Creates the device, with the features and extensions of `info`, and all else. */
void renderer_start(renderer *self, VkDeviceCreateInfo info);
/* Submits a frame, and a copy of its image to the buffer. */
void renderer_draw(renderer *self, int slot, int stripes, VkBuffer copy);
void renderer_stop(renderer *self);

#endif
