// The Vulkan Memory Allocator's code, which is C++.
//
// It never checks for NULL from its own allocations, and leaks if one throws. So each call first
// sets a reserve aside, or fails cleanly, and the reserve serves whatever malloc() then refuses.
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace
{

// Its largest need is a table that grows with the number of buffers. This serves some 20,000.
constexpr size_t reserve_bytes = size_t{1} << 20;

struct alignas(std::max_align_t) reserve {
    std::atomic<size_t> holders{1}; // The call, and each block that was cut from it.
    size_t used = sizeof(reserve);
};

struct alignas(std::max_align_t) block_header {
    reserve *origin; // NULL for malloc().
};

thread_local reserve *current_reserve;

void release(reserve *held)
{
    if (--held->holders == 0)
        std::free(held);
}

// None of its types needs more than malloc()'s alignment.
void *allocate_block(size_t size)
{
    size_t whole = sizeof(block_header) * (size / sizeof(block_header) + 2);
    reserve *origin = nullptr;
    void *memory = std::malloc(whole);
    if (!memory) {
        origin = current_reserve;
        if (!origin || whole > reserve_bytes - origin->used)
            throw std::bad_alloc();
        memory = reinterpret_cast<char *>(origin) + origin->used;
        origin->used += whole;
        origin->holders++;
    }
    return new (memory) block_header{origin} + 1;
}

void free_block(void *block)
{
    if (!block)
        return;
    block_header *header = static_cast<block_header *>(block) - 1;
    if (header->origin)
        release(header->origin);
    else
        std::free(header);
}

} // namespace

#define VMA_SYSTEM_ALIGNED_MALLOC(size, alignment) allocate_block(size)
#define VMA_SYSTEM_ALIGNED_FREE(block) free_block(block)
#define VMA_IMPLEMENTATION
#include "vulkan/allocator.h"

template <typename Call> static VkResult with_reserve(Call call)
{
    void *memory = std::malloc(reserve_bytes);
    if (!memory)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    current_reserve = new (memory) reserve;
    VkResult result;
    try {
        result = call();
    } catch (const std::bad_alloc &) {
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    release(current_reserve);
    current_reserve = nullptr;
    return result;
}

VkResult vma_create_allocator(const VmaAllocatorCreateInfo *info, VmaAllocator *allocator)
{
    VkResult result = with_reserve([&] { return vmaCreateAllocator(info, allocator); });
    if (result < VK_SUCCESS)
        *allocator = VK_NULL_HANDLE;
    return result;
}

VkResult vma_create_buffer(VmaAllocator allocator, const VkBufferCreateInfo *info,
                           const VmaAllocationCreateInfo *kind, VkDeviceSize alignment,
                           VkBuffer *buffer, VmaAllocation *allocation, VmaAllocationInfo *made)
{
    VkResult result = with_reserve([&] {
        return vmaCreateBufferWithAlignment(allocator, info, kind, alignment, buffer, allocation,
                                            made);
    });
    if (result < VK_SUCCESS) {
        *buffer = VK_NULL_HANDLE;
        *allocation = VK_NULL_HANDLE;
    }
    return result;
}
