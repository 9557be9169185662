// The Vulkan Memory Allocator's code, which is C++.
#include <volk.h>

#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>
