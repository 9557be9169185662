/* Buffers that are larger than one allocation. */
#if TANDEM_VULKAN
#include "vulkan/state.h"

#include "fft_check.h"

/* It leaves room for a staging block, and makes parts of 4 MiB. */
#define SMALL_LIMIT (5 * MIB)
#define LIMIT_TEXT "5242880 bytes"
#define SPARSE_SIZE (13 * MIB + 512)

static gpu_status start_on(gpu_device *owner, const void *adapter)
{
    return vk_device_start(owner, adapter, NULL);
}

static vk_adapter adapter_with_limit(uint64_t limit)
{
    skip_unless(backend_is("vulkan"), "Vulkan");
    vk_adapter adapter = ((vk_device *)device->impl)->adapter;
    adapter.max_allocation_size = MIN(adapter.max_allocation_size, limit);
    return adapter;
}

static vk_device *reopen_on(const vk_adapter *adapter)
{
    gpu_device_info info;
    vk_describe(adapter, &info);
    memcpy(info.backend, device_info.backend, sizeof info.backend);
    memcpy(info.selector, device_info.selector, sizeof info.selector);
    gpu_device *opened;
    OK(device_create(&vulkan_backend, &info, start_on, adapter, &opened));
    switch_to_device(opened);
    return opened->impl;
}

static vk_device *reopen_with_limit(uint64_t limit)
{
    vk_adapter adapter = adapter_with_limit(limit);
    skip_unless(vk_uses_sparse(&adapter), "sparse binding");
    return reopen_on(&adapter);
}

/* Row 1 copies by kernel, and row 2 binds on a queue that streams use. */
static void bytes_cross_the_parts(size_t row)
{
    vk_adapter adapter = adapter_with_limit(SMALL_LIMIT);
    skip_unless(vk_uses_sparse(&adapter), "sparse binding");
    adapter.sparse_queue_is_spare &= row != 2;
    reopen_on(&adapter);
    device->copies_by_kernel = row == 1;

    uint32_t *words = random_bytes(SPARSE_SIZE);
    char *wanted = (char *)words;
    gpu_buffer *buffer = new_buffer(SPARSE_SIZE, wanted), *other = new_buffer(SPARSE_SIZE, NULL);
    assert_non_null(((vk_buffer *)buffer->impl)->sparse);
    OK(gpu_buffer_fill(stream, buffer, MIB + 1, 4 * MIB, "x", 1));
    memset(wanted + MIB + 1, 'x', 4 * MIB);
    OK(gpu_buffer_copy(stream, other, 4, buffer, 3 * MIB, 6 * MIB));
    OK(gpu_buffer_copy(stream, buffer, 2 * MIB - 8, other, 4, 6 * MIB));
    memmove(wanted + 2 * MIB - 8, wanted + 3 * MIB, 6 * MIB);
    OK(launch_step(stream, new_step_kernel(), buffer, 7));
    drop(other);
    for (size_t i = 0; i < SPARSE_SIZE / sizeof *words; i++)
        words[i] = 3 * words[i] + 7;
    assert_memory_equal(read_all(stream, buffer), wanted, SPARSE_SIZE);
}

static void transforms_and_their_scratch(size_t row)
{
    reopen_with_limit(SMALL_LIMIT);
    check_fft(&(fft_params)FFT_PARAMS(.rank = 2, .shape = {12288, 128}, .signal = {GPU_F32}), 1);
}

static void other_buffers_keep_the_limit(size_t row)
{
    reopen_with_limit(SMALL_LIMIT);
    gpu_buffer *made;
    assert_null(((vk_buffer *)new_buffer(SMALL_LIMIT, NULL)->impl)->sparse);
    new_pinned(SMALL_LIMIT);
    gpu_buffer_params pinned =
        GPU_BUFFER_PARAMS(.size = SMALL_LIMIT + 1, .memory = GPU_MEMORY_PINNED);
    REFUSED(gpu_buffer_create(device, &pinned, &made), GPU_ERR_UNSUPPORTED, LIMIT_TEXT);
    pinned.host = new_memory(pinned.size);
    if (has(GPU_CAP_PIN_HOST))
        REFUSED(gpu_buffer_create(device, &pinned, &made), GPU_ERR_UNSUPPORTED, LIMIT_TEXT);
    gpu_shared_params shared = GPU_SHARED_PARAMS(.size = SMALL_LIMIT + 1);
    if (has(GPU_CAP_SHARE))
        REFUSED(gpu_shared_create(device, NULL, &shared, &made, NULL), GPU_ERR_UNSUPPORTED,
                LIMIT_TEXT);
}

/* Row 0 lacks sparse binding, and row 1 is limited to one queue as a wrapped device is. */
static void elsewhere_the_limit_is_reported(size_t row)
{
    vk_adapter adapter = adapter_with_limit(SMALL_LIMIT);
    if (row == 0)
        adapter.max_sparse_size = 0;
    else
        OK(vk_limit_to_family(&adapter, adapter.compute_family));
    reopen_on(&adapter);
    assert_int_equal(device_info.max_buffer_bytes, SMALL_LIMIT);
    gpu_buffer *made;
    REFUSED(gpu_buffer_alloc(device, SMALL_LIMIT + 1, &made), GPU_ERR_UNSUPPORTED, LIMIT_TEXT);
}

static struct VolkDeviceTable real;
static int live_parts, most_parts;

static VKAPI_ATTR VkResult VKAPI_CALL allocate_few(VkDevice on, const VkMemoryAllocateInfo *info,
                                                   const VkAllocationCallbacks *callbacks,
                                                   VkDeviceMemory *memory)
{
    if (live_parts == most_parts)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    live_parts++;
    return real.vkAllocateMemory(on, info, callbacks, memory);
}

static VKAPI_ATTR void VKAPI_CALL free_counted(VkDevice on, VkDeviceMemory memory,
                                               const VkAllocationCallbacks *callbacks)
{
    live_parts--;
    real.vkFreeMemory(on, memory, callbacks);
}

static VKAPI_ATTR VkResult VKAPI_CALL refuse_binding(VkQueue queue, uint32_t count,
                                                     const VkBindSparseInfo *info, VkFence fence)
{
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static void failures_free_everything(size_t row)
{
    vk_device *impl = reopen_with_limit(SMALL_LIMIT);
    real = impl->api;
    impl->api.vkAllocateMemory = allocate_few;
    impl->api.vkFreeMemory = free_counted;
    impl->api.vkQueueBindSparse = refuse_binding;
    const int parts = (int)ceil_div(SPARSE_SIZE, impl->part_bytes);
    gpu_buffer *made;
    for (most_parts = 0; most_parts <= parts; most_parts++) {
        REFUSED(gpu_buffer_alloc(device, SPARSE_SIZE, &made), GPU_ERR_NO_MEMORY,
                most_parts < parts ? "vkAllocateMemory" : "vkQueueBindSparse");
        assert_int_equal(live_parts + impl->sparse_bytes + device->device_bytes, 0);
    }
    impl->api.vkQueueBindSparse = real.vkQueueBindSparse;
    impl->adapter.properties.limits.sparseAddressSpaceSize = 2 * SPARSE_SIZE;
    gpu_buffer *first = new_buffer(SPARSE_SIZE, NULL);
    REFUSED(gpu_buffer_alloc(device, SPARSE_SIZE, &made), GPU_ERR_NO_MEMORY, "sparse addresses");
    drop(first);
    assert_int_equal(live_parts + impl->sparse_bytes, 0);
    check_words(stream, new_zeros(SPARSE_SIZE), 0);
}

#define LARGE_SIZE (9 * GIB)
#define SAMPLE_WORDS 64
#define FILLED_START (3 * GIB + 4)
#define FILLED_BYTES (4 * GIB + GIB / 2)
/* The first half goes to the second, and not to the same place within a part. */
#define COPY_SHIFT (4 * GIB + GIB / 2)

/* Marks tell apart addresses that are a multiple of 4 GiB from each other. */
static uint32_t word_before_copying(uint64_t at)
{
    if (at % (GIB / 2) == 0)
        return (uint32_t)(100 + at / (GIB / 2));
    return at >= FILLED_START && at < FILLED_START + FILLED_BYTES ? 2 : 1;
}

/* Reads around every half GiB, which covers the ends of each part, fill and copy. */
static void check_samples(gpu_buffer *buffer, bool copied_and_stepped)
{
    for (uint64_t edge = 0; edge <= LARGE_SIZE; edge += GIB / 2) {
        uint32_t got[SAMPLE_WORDS];
        uint64_t at = MIN(edge - MIN(edge, sizeof got / 2), LARGE_SIZE - sizeof got);
        OK(gpu_buffer_read(stream, buffer, at, got, sizeof got));
        for (size_t i = 0; i < SAMPLE_WORDS; i++, at += sizeof *got) {
            uint32_t wanted = copied_and_stepped ? 3 * word_before_copying(at % COPY_SHIFT) + 7
                                                 : word_before_copying(at);
            CHECK(got[i] == wanted, "the word at %zu is %u, not %u", (size_t)at, got[i], wanted);
        }
    }
}

/* Row 0 takes the device as it is. Some drivers have no limit on an allocation, so the others force
 * one. Row 2 copies with the driver's command. */
static void nine_gibibytes(size_t row)
{
    if (row > 0)
        reopen_with_limit(4 * GIB);
    skip_unless(device_info.kind == GPU_DEVICE_DISCRETE &&
                    device_info.max_buffer_bytes >= LARGE_SIZE &&
                    usage_now().free_bytes > LARGE_SIZE + GIB,
                "a GPU that takes a buffer of 9 GiB");
    if (row == 2)
        device->copies_by_kernel = false;
    uint64_t free_before = usage_now().free_bytes;
    gpu_buffer *buffer = new_buffer(LARGE_SIZE, NULL);
    OK(gpu_buffer_fill(stream, buffer, 0, LARGE_SIZE, &(uint32_t){1}, 4));
    OK(gpu_buffer_fill(stream, buffer, FILLED_START, FILLED_BYTES, &(uint32_t){2}, 4));
    for (uint64_t at = 0; at < LARGE_SIZE; at += GIB / 2)
        OK(gpu_buffer_write(stream, buffer, at, &(uint32_t){word_before_copying(at)}, 4));
    check_samples(buffer, false);
    OK(gpu_buffer_copy(stream, buffer, COPY_SHIFT, buffer, 0, COPY_SHIFT));
    OK(launch_step(stream, new_step_kernel(), buffer, 7));
    check_samples(buffer, true);

    /* A transfer of this size takes a copy engine. */
    gpu_buffer *pinned = new_pinned(2 * MIB);
    OK(gpu_buffer_copy(stream, pinned, 0, buffer, 8 * GIB - MIB, 2 * MIB));
    OK(gpu_stream_wait(stream));
    assert_int_equal(((uint32_t *)gpu_buffer_host(pinned))[MIB / sizeof(uint32_t)],
                     3 * word_before_copying(8 * GIB - COPY_SHIFT) + 7);
    drop(buffer);
    /* A leaked part would be 1 GiB. A driver may take a moment to count memory as free. */
    for (int tries = 0; usage_now().free_bytes + GIB / 2 < free_before; tries++) {
        CHECK(tries < 50, "the memory did not come back");
        os_sleep_ns(100000000);
    }
}

const test_case sparse_tests[] = {
    TEST(bytes_cross_the_parts, 3),
    TEST(transforms_and_their_scratch, 0),
    TEST(other_buffers_keep_the_limit, 0),
    TEST(elsewhere_the_limit_is_reported, 2),
    TEST(failures_free_everything, 0),
    TEST(nine_gibibytes, 3, ALONE),
    {0},
};
#else
#include "harness.h"

LEFT_OUT(sparse, "Vulkan", 0)
#endif
