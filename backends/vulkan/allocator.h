/* The calls of the Vulkan Memory Allocator that take host memory, made safe from its running out.
 */
#ifndef TANDEM_VULKAN_ALLOCATOR_H
#define TANDEM_VULKAN_ALLOCATOR_H

#include <volk.h>

#include <vk_mem_alloc.h>

#ifdef __cplusplus
extern "C" {
#endif

/* After a failure the handles are NULL. */
VkResult vma_create_allocator(const VmaAllocatorCreateInfo *info, VmaAllocator *allocator);
VkResult vma_create_buffer(VmaAllocator allocator, const VkBufferCreateInfo *info,
                           const VmaAllocationCreateInfo *kind, VkDeviceSize alignment,
                           VkBuffer *buffer, VmaAllocation *allocation, VmaAllocationInfo *made);

#ifdef __cplusplus
}
#endif

#endif
