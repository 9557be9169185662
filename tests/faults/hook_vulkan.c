/* volk and the allocator both get a device's functions from its adapter, so the hooks go there. */
#include "inject.h"

#if TANDEM_VULKAN
#include "vulkan/state.h"

/* clang-format off */
#define OBJECTS(X)                                                                                 \
    X(vkCreateBuffer, vkDestroyBuffer, VkBufferCreateInfo, VkBuffer)                               \
    X(vkAllocateMemory, vkFreeMemory, VkMemoryAllocateInfo, VkDeviceMemory)                        \
    X(vkCreateSemaphore, vkDestroySemaphore, VkSemaphoreCreateInfo, VkSemaphore)                   \
    X(vkCreateCommandPool, vkDestroyCommandPool, VkCommandPoolCreateInfo, VkCommandPool)           \
    X(vkCreateQueryPool, vkDestroyQueryPool, VkQueryPoolCreateInfo, VkQueryPool)                   \
    X(vkCreatePipelineLayout, vkDestroyPipelineLayout, VkPipelineLayoutCreateInfo,                 \
      VkPipelineLayout)                                                                            \
    X(vkCreatePipelineCache, vkDestroyPipelineCache, VkPipelineCacheCreateInfo, VkPipelineCache)   \
    X(vkCreateShaderModule, vkDestroyShaderModule, VkShaderModuleCreateInfo, VkShaderModule)

#define CALLS(X)                                                                                   \
    X(vkCreateComputePipelines, MAY_RUN_OUT | MAKES, 6, VkDevice, VkPipelineCache, uint32_t,       \
      const VkComputePipelineCreateInfo *, const VkAllocationCallbacks *, VkPipeline *)            \
    X(vkGetPipelineCacheData, MAY_RUN_OUT, 4, VkDevice, VkPipelineCache, size_t *, void *)         \
    X(vkBindBufferMemory, MAY_RUN_OUT, 4, VkDevice, VkBuffer, VkDeviceMemory, VkDeviceSize)        \
    X(vkMapMemory, MAY_RUN_OUT, 6, VkDevice, VkDeviceMemory, VkDeviceSize, VkDeviceSize,           \
      VkMemoryMapFlags, void **)                                                                   \
    X(vkAllocateCommandBuffers, MAY_RUN_OUT, 3, VkDevice, const VkCommandBufferAllocateInfo *,     \
      VkCommandBuffer *)                                                                           \
    X(vkBeginCommandBuffer, MAY_RUN_OUT, 2, VkCommandBuffer, const VkCommandBufferBeginInfo *)     \
    X(vkQueueSubmit, MAY_LOSE, 4, VkQueue, uint32_t, const VkSubmitInfo *, VkFence)                \
    X(vkWaitSemaphores, MAY_LOSE, 3, VkDevice, const VkSemaphoreWaitInfo *, uint64_t)              \
    X(vkGetSemaphoreCounterValue, MAY_LOSE, 3, VkDevice, VkSemaphore, uint64_t *)                  \
    X(vkGetQueryPoolResults, MAY_LOSE, 8, VkDevice, VkQueryPool, uint32_t, uint32_t, size_t,       \
      void *, VkDeviceSize, VkQueryResultFlags)
/* clang-format on */

static struct VolkDeviceTable real;
static vk_instance_functions real_instance;
static _Atomic(VkDevice) latest_device;

/* Whoever is told of a loss may take the device's work to have ended, so it must have. */
static VkResult lose_device(void)
{
    PFN_vkVoidFunction wait = real_instance.vkGetDeviceProcAddr(latest_device, "vkDeviceWaitIdle");
    ((PFN_vkDeviceWaitIdle)wait)(latest_device);
    return VK_ERROR_DEVICE_LOST;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are types and names. */
#define DEFINE_CALL(name, role, count, ...)                                                        \
    static VkResult hook_##name(PARAMETERS_##count(__VA_ARGS__))                                   \
    {                                                                                              \
        fault_kind fault = fault_at(#name, role);                                                  \
        if (fault)                                                                                 \
            return fault == DEVICE_IS_LOST ? lose_device() : VK_ERROR_OUT_OF_DEVICE_MEMORY;        \
        VkResult result = real.name(ARGUMENTS_##count);                                            \
        enter_in_books(result == VK_SUCCESS ? role : 0);                                           \
        return result;                                                                             \
    }

#define DEFINE_DESTROY(name, handle_type)                                                          \
    static void hook_##name(VkDevice on, handle_type handle, const VkAllocationCallbacks *memory)  \
    {                                                                                              \
        enter_in_books(handle ? DESTROYS : 0);                                                     \
        real.name(on, handle, memory);                                                             \
    }

/* Vulkan leaves the handle undefined after a failure, so here it is rubbish. */
#define DEFINE_OBJECT(create, destroy, info_type, handle_type)                                     \
    static VkResult hook_##create(VkDevice on, const info_type *info,                              \
                                  const VkAllocationCallbacks *memory, handle_type *out)           \
    {                                                                                              \
        memset(out, 0xA5, sizeof *out);                                                            \
        VkResult result = fault_at(#create, MAY_RUN_OUT) ? VK_ERROR_OUT_OF_DEVICE_MEMORY           \
                                                         : real.create(on, info, memory, out);     \
        enter_in_books(result == VK_SUCCESS ? MAKES : 0);                                          \
        return result;                                                                             \
    }                                                                                              \
    DEFINE_DESTROY(destroy, handle_type)
/* NOLINTEND(bugprone-macro-parentheses) */

OBJECTS(DEFINE_OBJECT)
CALLS(DEFINE_CALL)
DEFINE_DESTROY(vkDestroyPipeline, VkPipeline)
DEFINE_CALL(vkBindBufferMemory2, MAY_RUN_OUT, 3, VkDevice, uint32_t, const VkBindBufferMemoryInfo *)

static void hook_vkDestroyDevice(VkDevice handle, const VkAllocationCallbacks *memory)
{
    enter_in_books(DESTROYS);
    real.vkDestroyDevice(handle, memory);
}

static VkResult create_device(VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *memory, VkDevice *out)
{
    VkResult result = fault_at("vkCreateDevice", MAY_RUN_OUT)
                          ? VK_ERROR_OUT_OF_HOST_MEMORY
                          : real_instance.vkCreateDevice(adapter, info, memory, out);
    enter_in_books(result == VK_SUCCESS ? MAKES : 0);
    latest_device = result == VK_SUCCESS ? *out : latest_device;
    return result;
}

#define LIST_CALL(name, ...) {#name, (PFN_vkVoidFunction)hook_##name, &real.name},
#define LIST_OBJECT(create, destroy, ...) LIST_CALL(create, ) LIST_CALL(destroy, )
#define LIST_OTHERS(X) X(vkDestroyPipeline, ) X(vkBindBufferMemory2, ) X(vkDestroyDevice, )

static PFN_vkVoidFunction find_function(VkDevice on, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction hook;
        void *real;
    } hooks[] = {OBJECTS(LIST_OBJECT) CALLS(LIST_CALL) LIST_OTHERS(LIST_CALL)};
    PFN_vkVoidFunction found = real_instance.vkGetDeviceProcAddr(on, name);
    for (size_t i = 0; found && i < COUNT_OF(hooks); i++) {
        if (strcmp(name, hooks[i].name) == 0) {
            memcpy(hooks[i].real, &found, sizeof found);
            return hooks[i].hook;
        }
    }
    return found;
}

void hook_vulkan(void)
{
    if (!backend_is("vulkan") || real_instance.vkCreateDevice)
        return;
    size_t index = strtoul(device_info.selector + strlen("vulkan:"), NULL, 10);
    vk_instance_functions *api = &((vk_adapter *)vk_adapter_at(index))->api;
    real_instance = *api;
    api->vkCreateDevice = create_device;
    api->vkGetDeviceProcAddr = find_function;
}
#else
void hook_vulkan(void)
{
}
#endif
