/* What a program that calls VkFFT has around it: a device of its own, a queue, two buffers, and a
 * kernel for convolutions. */
#ifndef TANDEM_BENCH_VULKAN_SIDE_H
#define TANDEM_BENCH_VULKAN_SIDE_H

#include "contender.h"

#include <volk.h>

void check_vulkan(int result, const char *call);
#define CALL(call) check_vulkan((int)(call), #call)

typedef struct bound_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
} bound_buffer;

/* What one thread needs to give the queue work and wait for it. */
typedef struct recorder {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
} recorder;

typedef struct vulkan_side {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    uint32_t family;
    VkQueue queue;
    uint32_t largest_binding;
    recorder copies;
    bound_buffer source, work, staging;
    void *staged;
} vulkan_side;

/* The first members of contender_ops. */
void *vulkan_side_open(gpu_device *device, size_t buffer_bytes);
void vulkan_side_close(void *opened);
void vulkan_side_write(void *opened, size_t offset, const void *data, size_t size);
void vulkan_side_read(void *opened, size_t offset, void *data, size_t size);
void vulkan_side_refill(void *opened, size_t size, int count);

bound_buffer vulkan_side_upload(const vulkan_side *self, const void *data, size_t size);
void vulkan_side_free(const vulkan_side *self, bound_buffer buffer);

recorder recorder_create(const vulkan_side *self);
void recorder_destroy(const vulkan_side *self, const recorder *made);
void recorder_begin(const recorder *made);
/* Submits the commands, which have been ended, and waits. */
void recorder_run(const vulkan_side *self, const recorder *made);

/* Multiplies work by a filter's spectrum over N. glslang must have been initialised. */
typedef struct multiplier multiplier;
multiplier *multiplier_create(const vulkan_side *side, const workload *work);
void multiplier_destroy(const vulkan_side *side, multiplier *self);
void multiplier_record(const multiplier *self, VkCommandBuffer commands);

#endif
