/* Timeline semaphores, and the host's waits on them. */
#include "vulkan/state.h"

#define SPIN_NS 200000

gpu_status vk_create_timeline(vk_device *device, VkExternalSemaphoreHandleTypeFlags exports,
                              VkSemaphore *semaphore)
{
    VkExportSemaphoreCreateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL,
                                            exports};
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      exports ? &exported : NULL, VK_SEMAPHORE_TYPE_TIMELINE, 0};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
    VkSemaphore made;
    VK_TRY(device->api.vkCreateSemaphore(device->handle, &info, NULL, &made));
    *semaphore = made;
    return GPU_OK;
}

void vk_destroy_timeline(gpu_device *owner, VkSemaphore semaphore)
{
    vk_device *device = owner->impl;
    /* Lavapipe touches the semaphores that a batch awaited for a moment after it is done. */
    if (semaphore && owner->info.kind == GPU_DEVICE_SOFTWARE)
        vk_wait_for_queues(device);
    device->api.vkDestroySemaphore(device->handle, semaphore, NULL);
}

/* NVIDIA's driver takes 30 microseconds to wake a sleeping thread, more than a small FFT does, and
 * reading the value is quicker than a wait that ends at once. A software device needs the core. */
gpu_status vk_wait_point(vk_point point, uint64_t timeout_ns, bool urgent, bool *reached)
{
    vk_device *device = vk_device_of(point.timeline);
    bool spins =
        urgent && timeout_ns && point.timeline->object.device->info.kind != GPU_DEVICE_SOFTWARE;
    uint64_t value = 0, end = spins ? os_now_ns() + MIN(timeout_ns, SPIN_NS) : 0;
    *reached = false;
    do {
        VK_TRY(device->api.vkGetSemaphoreCounterValue(device->handle, point.timeline->semaphore,
                                                      &value));
    } while (value < point.value && spins && os_now_ns() < end);
    /* Some drivers report a lost device as the greatest value; the wait itself tells. */
    *reached = value >= point.value;
    if (value != UINT64_MAX && (*reached || timeout_ns == 0))
        return GPU_OK;

    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &point.timeline->semaphore,
                                .pValues = &point.value};
    VkResult result;
    /* Some drivers give up on an endless wait after a while. */
    do {
        result = device->api.vkWaitSemaphores(device->handle, &info, timeout_ns);
    } while (result == VK_TIMEOUT && timeout_ns == GPU_WAIT_FOREVER);
    *reached = result == VK_SUCCESS;
    return result < VK_SUCCESS ? vk_failure(result, "vkWaitSemaphores") : GPU_OK;
}
