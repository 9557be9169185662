#include "pair.h"

#include <dirent.h>
#include <sys/mman.h>
#include <unistd.h>

fake_books *fake_driver(void)
{
    void *driver = os_library_open("libcuda.so.1");
    fake_books *(*books)(void);
    return driver && os_library_function(driver, "fake_cuda_books", &books) ? books() : NULL;
}

void need_arithmetic(const gpu_device *on)
{
    skip_unless(!fake_driver() || strcmp(on->info.backend, "cuda") != 0, "a real CUDA driver");
}

int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder, "/proc is not mounted");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

#if TANDEM_VULKAN
#include "vulkan/state.h"

static struct VolkDeviceTable lavapipe;

static VkResult create_plain_semaphore(VkDevice on, const VkSemaphoreCreateInfo *info,
                                       const VkAllocationCallbacks *allocator, VkSemaphore *made)
{
    VkSemaphoreTypeCreateInfo type = *(const VkSemaphoreTypeCreateInfo *)info->pNext;
    type.pNext = NULL;
    return lavapipe.vkCreateSemaphore(on, &(VkSemaphoreCreateInfo){info->sType, &type}, allocator,
                                      made);
}

static void wait_on_host(const fake_semaphore *self, uint64_t value)
{
    VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                .pSemaphores = &(VkSemaphore){self->semaphore}, .pValues = &value};
    lavapipe.vkWaitSemaphores(self->device, &info, UINT64_MAX);
}

static void signal_on_host(const fake_semaphore *self, uint64_t value)
{
    VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, self->semaphore,
                                  value};
    lavapipe.vkSignalSemaphore(self->device, &info);
}

static VkResult export_fake_semaphore(VkDevice on, const VkSemaphoreGetFdInfoKHR *info, int *made)
{
    fake_semaphore contents = {on, info->semaphore, wait_on_host, signal_on_host};
    *made = memfd_create("semaphore", 0);
    return write(*made, &contents, sizeof contents) > 0 ? VK_SUCCESS : VK_ERROR_TOO_MANY_OBJECTS;
}

/* Lets lavapipe share its timelines with the fake driver. */
static void fake_semaphores(gpu_device *vulkan)
{
    struct VolkDeviceTable *api = &((vk_device *)vulkan->impl)->api;
    lavapipe = *api;
    api->vkCreateSemaphore = create_plain_semaphore;
    api->vkGetSemaphoreFdKHR = export_fake_semaphore;
    vulkan->info.capabilities |= GPU_CAP_SHARE_SEMAPHORES;
}
#else
static void fake_semaphores(gpu_device *vulkan)
{
}
#endif

static gpu_device *open_on(const char *backend)
{
    gpu_device *opened;
    gpu_status status = backend_is(backend) ? gpu_device_open(device_info.selector, &opened)
                                            : gpu_device_open_twin(device, &opened);
    skip_unless(status != GPU_ERR_UNAVAILABLE, "a card with both backends");
    OK(status);
    own(OWNED_DEVICE, opened);
    skip_unless(device_has(opened, GPU_CAP_SHARE), "sharing");
    return opened;
}

pair open_pair(size_t how)
{
    char hex[2 * sizeof device_info.uuid + 1];
    for (size_t i = 0; i < sizeof device_info.uuid; i++)
        snprintf(hex + 2 * i, 3, "%02x", device_info.uuid[i]);
    set_variable("FAKE_CUDA_UUID", hex);
    if (how == HOST_WAITS)
        set_variable("TANDEM_DISABLE", "share-semaphores");

    pair both;
    gpu_device *vulkan = both.devices[how == CUDA_FIRST] = open_on("vulkan");
    both.devices[how != CUDA_FIRST] = open_on(how == BOTH_VULKAN ? "vulkan" : "cuda");
    if (fake_driver() && (how == VULKAN_FIRST || how == CUDA_FIRST))
        fake_semaphores(vulkan);
    for (int side = 0; side < 2; side++)
        both.streams[side] = gpu_device_stream(both.devices[side]);
    both.has_semaphores = device_has(both.devices[0], GPU_CAP_SHARE_SEMAPHORES) &&
                          device_has(both.devices[1], GPU_CAP_SHARE_SEMAPHORES);
    work_on(both.devices[0]);
    return both;
}

shared new_shared(const pair *both, size_t size)
{
    shared made;
    OK(gpu_shared_create(both->devices[0], both->devices[1],
                         &(gpu_shared_params)GPU_SHARED_PARAMS(.size = size), &made.sides[0],
                         &made.sides[1]));
    own(OWNED_BUFFER, made.sides[0]);
    own(OWNED_BUFFER, made.sides[1]);
    return made;
}

void pass_from(const pair *both, int side, gpu_buffer *buffer)
{
    OK(gpu_hand_off(both->streams[side], both->streams[!side], &buffer, 1));
}

void new_step_kernels(const pair *both, gpu_kernel *steps[2])
{
    for (int side = 1; side >= 0; side--) {
        need_arithmetic(both->devices[side]);
        work_on(both->devices[side]);
        steps[side] = new_step_kernel();
    }
}
