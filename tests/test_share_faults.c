/* Sharing where a driver refuses, which takes the fake one. */
#include "pair.h"

#if TANDEM_VULKAN
#include "vulkan/state.h"

static pair open_fake_pair(size_t how)
{
    skip_unless(fake_driver() != NULL, "the fake CUDA driver");
    return open_pair(how);
}

static void uuids_differ(size_t row)
{
    pair both = open_fake_pair(VULKAN_FIRST);
    gpu_device *stranger;
    gpu_buffer *sides[2];
    OK(gpu_device_open("cuda:0", &stranger));
    own(OWNED_DEVICE, stranger);
    gpu_shared_params params = GPU_SHARED_PARAMS(.size = 64);
    const char *other_uuid = "a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0";
    REFUSED(gpu_shared_create(both.devices[0], stranger, &params, &sides[0], &sides[1]),
            GPU_ERR_INVALID, other_uuid);
    assert_non_null(strstr(gpu_last_error(), format_uuid(device_info.uuid).text));
    REFUSED(gpu_device_open_twin(stranger, &stranger), GPU_ERR_UNAVAILABLE, other_uuid);
}

static VkResult run_out(void)
{
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

#define IN_VULKAN(name)                                                                            \
    {                                                                                              \
#name, offsetof(struct VolkDeviceTable, name)                                              \
    }

static const struct {
    const char *function;
    size_t slot; /* In Vulkan's table; 0 for one of CUDA's. */
} steps[] = {
    IN_VULKAN(vkCreateBuffer),     IN_VULKAN(vkAllocateMemory),
    IN_VULKAN(vkBindBufferMemory), IN_VULKAN(vkCreateSemaphore),
    IN_VULKAN(vkGetMemoryFdKHR),   IN_VULKAN(vkGetSemaphoreFdKHR),
    {"cuImportExternalMemory"},    {"cuExternalMemoryGetMappedBuffer"},
    {"cuImportExternalSemaphore"},
};

static void each_step_fails(size_t row)
{
    pair both = open_fake_pair(VULKAN_FIRST);
    struct VolkDeviceTable *api = &((vk_device *)device->impl)->api, working = *api;
    int descriptors = open_descriptors(), live = fake_driver()->live;
    if (steps[row].slot)
        memcpy((char *)api + steps[row].slot, &(VkResult(*)(void)){run_out}, sizeof &run_out);
    else
        fake_driver()->failing = steps[row].function;
    gpu_buffer *sides[2];
    gpu_status status = gpu_shared_create(both.devices[0], both.devices[1],
                                          &(gpu_shared_params)GPU_SHARED_PARAMS(.size = 4096),
                                          &sides[0], &sides[1]);
    *api = working;
    fake_driver()->failing = NULL;
    REFUSED(status, steps[row].slot ? GPU_ERR_NO_MEMORY : GPU_ERR_UNSUPPORTED, steps[row].function);
    assert_true(!sides[0] && !sides[1]);
    assert_int_equal(open_descriptors(), descriptors);
    assert_int_equal(fake_driver()->live, live);
    assert_int_equal(both.devices[0]->device_bytes + both.devices[1]->device_bytes, 0);
    pass_from(&both, 0, new_shared(&both, 4096).sides[0]);
}

static void a_failed_hand_off_loses_nothing(size_t row)
{
    static const char *const functions[] = {[VULKAN_FIRST] = "cuWaitExternalSemaphoresAsync",
                                            [CUDA_FIRST] = "cuSignalExternalSemaphoresAsync"};
    pair both = open_fake_pair(row);
    shared buffer = new_shared(&both, 512);
    OK(gpu_buffer_fill(stream, buffer.sides[0], 0, 512, &(uint32_t){5}, 4));
    fake_driver()->failing = functions[row];
    gpu_status status = gpu_hand_off(stream, both.streams[1], buffer.sides, 1);
    fake_driver()->failing = NULL;
    REFUSED(status, GPU_ERR_DEVICE, functions[row]);
    check_words(stream, buffer.sides[0], 5);
    pass_from(&both, 0, buffer.sides[0]);
    check_words(both.streams[1], buffer.sides[1], 5);
}

const test_case share_faults_tests[] = {
    TEST(uuids_differ, 0),
    TEST(each_step_fails, COUNT_OF(steps)),
    TEST(a_failed_hand_off_loses_nothing, 2),
    {0},
};
#else
LEFT_OUT(share_faults, "Vulkan", 0)
#endif
