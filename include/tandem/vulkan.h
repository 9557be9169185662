/* Tandem within a Vulkan program: wrapping the caller's objects, and handing out Tandem's.
 *
 * Tandem never destroys what it wraps, and the caller never destroys what is handed out. Each call
 * gives GPU_ERR_INVALID for a handle of another backend. */
#ifndef TANDEM_VULKAN_H
#define TANDEM_VULKAN_H

#include <tandem/base.h>

#include <vulkan/vulkan_core.h>

typedef struct gpu_vulkan_device {
    size_t struct_size;                               /* Set by GPU_VULKAN_DEVICE(). */
    PFN_vkGetInstanceProcAddr get_instance_proc_addr; /* NULL for the system's loader. */
    VkInstance instance;                              /* With an apiVersion of 1.2 or later. */
    VkPhysicalDevice physical_device;
    VkDevice device;
    uint32_t queue_family; /* One that can compute. */
    VkQueue queue;
    /* Held around every use of the queue, from any thread. Call nothing of Tandem's while holding
     * it. Left NULL, Tandem has a lock of its own, which gpu_vulkan_get_device() gives. */
    void (*lock_queue)(void *user);
    void (*unlock_queue)(void *user);
    void *user;
} gpu_vulkan_device;
#define GPU_VULKAN_DEVICE(...) GPU_SIZED(gpu_vulkan_device, __VA_ARGS__)

typedef struct gpu_vulkan_needs {
    size_t struct_size;    /* Set by GPU_VULKAN_NEEDS(). */
    uint32_t queue_family; /* The first that can compute. */
    uint32_t extension_count;
    const char *extensions[32]; /* Each is optional, and brings a capability or speed. */
} gpu_vulkan_needs;
#define GPU_VULKAN_NEEDS() GPU_SIZED(gpu_vulkan_needs, )

/* Says what to create a VkDevice with. `handles` needs only its instance and physical device.
 *
 * Turns on each feature that Tandem can use in `features` and the structs chained to it, and leaves
 * their other bits alone. VkPhysicalDeviceVulkan11Features, VkPhysicalDeviceVulkan12Features,
 * VkPhysicalDeviceSubgroupSizeControlFeatures, VkPhysicalDeviceShaderAtomicFloatFeaturesEXT,
 * VkPhysicalDeviceCooperativeMatrixFeaturesKHR and VkPhysicalDeviceShaderBfloat16FeaturesKHR hold
 * them all; their equivalents serve too.
 *
 * Errors: GPU_ERR_UNAVAILABLE if the device lacks a required feature; GPU_ERR_INVALID if the chain
 * has no struct for one. */
GPU_API gpu_status gpu_vulkan_query(const gpu_vulkan_device *handles,
                                    VkPhysicalDeviceFeatures2 *features, gpu_vulkan_needs *needs);

/* Makes a device of the caller's, whose capabilities follow what `created_with` enabled. That is
 * read only during this call. The rest must outlive every handle made from the device, and both
 * handles of a buffer that it shares.
 *
 * All streams use the one queue. On it, Tandem's work and the caller's run in the order of their
 * submission and see each other's writes, so gpu_stream_flush() is all that a vkQueueSubmit needs.
 *
 * Errors: GPU_ERR_UNAVAILABLE, naming a required feature that is not enabled. */
GPU_API gpu_status gpu_vulkan_wrap_device(const gpu_vulkan_device *handles,
                                          const VkDeviceCreateInfo *created_with, gpu_device **out);

/* Every field, for as long as the device is open. A device that Tandem opened spreads its streams
 * over several queues, so order work on this one against them with semaphores. */
GPU_API gpu_status gpu_vulkan_get_device(gpu_device *device, gpu_vulkan_device *handles);

/* What a VkBuffer must have been created with, to be wrapped. */
#define GPU_VULKAN_BUFFER_USAGE                                                                    \
    (VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |                \
     VK_BUFFER_USAGE_TRANSFER_DST_BIT)

/* A range of a VkBuffer. */
typedef struct gpu_vulkan_buffer {
    size_t struct_size; /* Set by GPU_VULKAN_BUFFER(). */
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceSize size;
    VkBufferUsageFlags usage; /* As it was created. */
} gpu_vulkan_buffer;
#define GPU_VULKAN_BUFFER(...) GPU_SIZED(gpu_vulkan_buffer, __VA_ARGS__)

/* Makes a buffer of a range whose address is a multiple of 16. Its memory was allocated with
 * VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, and the device's queue family may use it. It must outlive
 * the buffer and any graph that recorded it; gpu_buffer_destroy() waits for the work that uses it.
 *
 * Errors: GPU_ERR_INVALID for missing usage, GPU_ERR_RANGE, GPU_ERR_MISALIGNED. */
GPU_API gpu_status gpu_vulkan_wrap_buffer(gpu_device *device, const gpu_vulkan_buffer *range,
                                          gpu_buffer **out);

/* Tandem does not know of the caller's commands: keep the buffer until they are done, and if it is
 * shared, run them only while its Vulkan side owns it. */
GPU_API gpu_status gpu_vulkan_get_buffer(const gpu_buffer *buffer, gpu_vulkan_buffer *range);

/* The point of a timeline semaphore at which the event is reached, to wait for and never to signal.
 * The semaphore lasts until the event is recorded again or destroyed. */
GPU_API gpu_status gpu_vulkan_get_event(gpu_event *event, VkSemaphore *semaphore, uint64_t *value);

/* These two take a timeline semaphore, or a binary one whose `value` is ignored. Each flushes the
 * stream, and gives GPU_ERR_STATE on one that records or is a dry run. */

/* Holds the stream's later work until the semaphore is signalled. That holds up its whole queue, so
 * a signal on the same queue must have been submitted already. */
GPU_API gpu_status gpu_vulkan_wait_semaphore(gpu_stream *stream, VkSemaphore semaphore,
                                             uint64_t value);

/* Signals the semaphore after the stream's work so far. */
GPU_API gpu_status gpu_vulkan_signal_semaphore(gpu_stream *stream, VkSemaphore semaphore,
                                               uint64_t value);

#endif
