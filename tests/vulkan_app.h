/* A Vulkan program of its own, for Tandem to work within. */
#ifndef TANDEM_TESTS_VULKAN_APP_H
#define TANDEM_TESTS_VULKAN_APP_H

#include <volk.h>

#include "harness.h"

#include <tandem/vulkan.h>

#define VK(call) assert_int_equal(call, VK_SUCCESS)
#define APP_OBJECTS 64

typedef struct vulkan_app {
    gpu_vulkan_device handles;
    bool owns_device;
    struct VolkDeviceTable api;
    VkCommandPool pool;
    VkBuffer buffers[APP_OBJECTS];
    VkDeviceMemory memories[APP_OBJECTS];
    VkSemaphore semaphores[APP_OBJECTS];
    size_t buffer_count, semaphore_count;
} vulkan_app;

/* Each app is closed after the test, and after whatever was made later. Its objects must then still
 * be alive, or the validation layer reports them. */

/* Works on the VkDevice of a device of Tandem's. */
vulkan_app *app_on_device(gpu_device *on);
/* Creates a VkDevice on the card under test. This fills in the queue of `info`. */
vulkan_app *app_with_own_device(VkDeviceCreateInfo *info);

gpu_vulkan_buffer app_new_buffer(vulkan_app *app, size_t size);
VkSemaphore app_new_semaphore(vulkan_app *app, VkSemaphoreType type);
void app_signal(vulkan_app *app, VkSemaphore timeline, uint64_t value);

typedef struct app_point {
    VkSemaphore semaphore; /* NULL for none. */
    uint64_t value;
} app_point;

VkCommandBuffer app_begin(vulkan_app *app);
void app_submit(vulkan_app *app, VkCommandBuffer commands, app_point wait, app_point signal);

#endif
