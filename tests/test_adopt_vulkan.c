/* Tandem on the caller's Vulkan device, buffers and semaphores. */
#if TANDEM_VULKAN
#include "vulkan_app.h"

#include "fft_check.h"
#include "pair.h"

/* Large enough that work on it is still running when the next is submitted. */
#define SIZE (device_info.kind == GPU_DEVICE_SOFTWARE ? MIB : 128 * MIB)
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

typedef struct setup {
    VkPhysicalDeviceFeatures2 features;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics;
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
    gpu_vulkan_needs needs;
    VkDeviceCreateInfo info;
} setup;

static gpu_vulkan_device handles_of_device(void)
{
    skip_unless(backend_is("vulkan"), "Vulkan");
    gpu_vulkan_device handles = GPU_VULKAN_DEVICE();
    OK(gpu_vulkan_get_device(device, &handles));
    return handles;
}

static setup *query(void)
{
    gpu_vulkan_device handles = handles_of_device();
    setup *made = new_memory(sizeof *made);
    *made = (setup){{TYPE(FEATURES_2), &made->features11},
                    {TYPE(VULKAN_1_1_FEATURES), &made->features12},
                    {TYPE(VULKAN_1_2_FEATURES), .hostQueryReset = VK_TRUE},
                    {TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT)},
                    {TYPE(SUBGROUP_SIZE_CONTROL_FEATURES), &made->matrices},
                    {TYPE(COOPERATIVE_MATRIX_FEATURES_KHR)},
                    GPU_VULKAN_NEEDS()};
    if (has(GPU_CAP_FLOAT_ATOMICS))
        made->features12.pNext = &made->float_atomics;
    if (has(GPU_CAP_MATRIX)) {
        made->matrices.pNext = made->features12.pNext;
        made->features12.pNext = &made->subgroups;
    }
    OK(gpu_vulkan_query(&handles, &made->features, &made->needs));
    assert_int_equal(made->needs.queue_family, handles.queue_family);
    assert_true(made->features12.hostQueryReset && !made->features.features.robustBufferAccess);
    made->info = (VkDeviceCreateInfo){.pNext = &made->features,
                                      .enabledExtensionCount = made->needs.extension_count,
                                      .ppEnabledExtensionNames = made->needs.extensions};
    return made;
}

static void work_within(vulkan_app *app, const VkDeviceCreateInfo *info)
{
    gpu_device *wrapped;
    OK(gpu_vulkan_wrap_device(&app->handles, info, &wrapped));
    switch_to_device(wrapped);
}

static vulkan_app *wrapped_app(void)
{
    setup *wanted = query();
    vulkan_app *app = app_with_own_device(&wanted->info);
    work_within(app, &wanted->info);
    return app;
}

static gpu_buffer *wrap_range(gpu_vulkan_buffer whole, size_t offset, size_t size)
{
    gpu_buffer *buffer;
    whole.offset = offset;
    whole.size = size;
    OK(gpu_vulkan_wrap_buffer(device, &whole, &buffer));
    return own(OWNED_BUFFER, buffer);
}

static void a_device_as_queried_loses_nothing(size_t row)
{
    gpu_device_info opened = device_info;
    wrapped_app();
    assert_int_equal(device_info.capabilities, opened.capabilities);
    assert_memory_equal(device_info.uuid, opened.uuid, sizeof opened.uuid);
    check_fft(&(fft_params)FFT_PARAMS(.rank = 2, .shape = {12, 50}, .signal = {GPU_F32}), 1);
}

static void the_least_features_in_their_older_structs(size_t row)
{
    VkPhysicalDevice16BitStorageFeatures wide = {TYPE(16BIT_STORAGE_FEATURES), NULL, VK_TRUE};
    VkPhysicalDevice8BitStorageFeatures narrow = {TYPE(8BIT_STORAGE_FEATURES), &wide, VK_TRUE};
    VkPhysicalDeviceTimelineSemaphoreFeatures timelines = {TYPE(TIMELINE_SEMAPHORE_FEATURES),
                                                           &narrow, VK_TRUE};
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {TYPE(BUFFER_DEVICE_ADDRESS_FEATURES),
                                                             &timelines, VK_TRUE};
    VkDeviceCreateInfo info = {.pNext = &addresses,
                               .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = 1}};
    handles_of_device();
    work_within(app_with_own_device(&info), &info);
    assert_false(has(GPU_CAP_F64) || has(GPU_CAP_ATOMIC64) || has(GPU_CAP_SHARE) ||
                 has(GPU_CAP_PIN_HOST) || has(GPU_CAP_FLOAT_ATOMICS));
    assert_true(usage_now().free_bytes > 0);
    check_fft(&(fft_params)FFT_PARAMS(.rank = 2, .shape = {12, 50}, .signal = {GPU_F32}), 1);
    fft_params f64 = FFT_PARAMS(.rank = 1, .shape = {8}, .signal = {GPU_C128});
    REFUSED(fft_plan_create(device, &f64, &(fft_plan *){0}), GPU_ERR_UNSUPPORTED, "f64");
}

static void refusals_to_wrap_a_device(size_t row)
{
    setup *wanted = query();
    wanted->features12.timelineSemaphore = VK_FALSE;
    gpu_vulkan_device handles = app_with_own_device(&wanted->info)->handles, changed = handles;
    gpu_device *made = device;
    REFUSED(gpu_vulkan_wrap_device(&handles, &wanted->info, &made), GPU_ERR_UNAVAILABLE,
            "without timelineSemaphore");
    assert_null(made);
    REFUSED(gpu_vulkan_wrap_device(&handles, NULL, &made), GPU_ERR_INVALID, "created_with is NULL");
    changed.queue_family = 99;
    REFUSED(gpu_vulkan_wrap_device(&changed, &wanted->info, &made), GPU_ERR_INVALID, "family 99");
    changed.lock_queue = free;
    REFUSED(gpu_vulkan_wrap_device(&changed, &wanted->info, &made), GPU_ERR_INVALID, "or neither");
    changed.queue = NULL;
    REFUSED(gpu_vulkan_wrap_device(&changed, &wanted->info, &made), GPU_ERR_INVALID, "queue is");
    changed.instance = NULL;
    REFUSED(gpu_vulkan_wrap_device(&changed, &wanted->info, &made), GPU_ERR_INVALID, "instance is");
    wanted->features11.pNext = NULL;
    REFUSED(gpu_vulkan_query(&handles, &wanted->features, &wanted->needs), GPU_ERR_INVALID,
            "holds bufferDeviceAddress");
}

/* The caller's loader, which sees whether each use of the queue holds the caller's lock. */
static struct {
    int depth, submissions, unguarded;
    PFN_vkQueueSubmit submit;
    PFN_vkGetDeviceProcAddr get_device_function;
} watch;

static void count_lock(void *depth)
{
    ++*(int *)depth;
}

static void count_unlock(void *depth)
{
    --*(int *)depth;
}

static VkResult watched_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *all,
                               VkFence fence)
{
    watch.submissions++;
    watch.unguarded += watch.depth != 1;
    return watch.submit(queue, count, all, fence);
}

static PFN_vkVoidFunction watched_device_function(VkDevice on, const char *name)
{
    return strcmp(name, "vkQueueSubmit") == 0 ? (PFN_vkVoidFunction)watched_submit
                                              : watch.get_device_function(on, name);
}

static PFN_vkVoidFunction watched_instance_function(VkInstance on, const char *name)
{
    return strcmp(name, "vkGetDeviceProcAddr") == 0 ? (PFN_vkVoidFunction)watched_device_function
                                                    : vkGetInstanceProcAddr(on, name);
}

static void the_callers_loader_and_lock(size_t row)
{
    setup *wanted = query();
    vulkan_app *app = app_with_own_device(&wanted->info);
    watch.submit = app->api.vkQueueSubmit;
    watch.get_device_function = vkGetDeviceProcAddr;
    app->handles.get_instance_proc_addr = watched_instance_function;
    app->handles.lock_queue = count_lock;
    app->handles.unlock_queue = count_unlock;
    app->handles.user = &watch.depth;
    work_within(app, &wanted->info);
    check_words(new_stream(NULL), new_zeros(2 * MIB), 0);
    gpu_vulkan_device reported = handles_of_device();
    assert_true(reported.queue == app->handles.queue && reported.lock_queue == count_lock);
    drop_all();
    assert_true(watch.submissions >= 2 && watch.unguarded == 0 && watch.depth == 0);
}

/* The app fills a buffer, Tandem steps it, and the app copies it to one of Tandem's. The rows order
 * that by the queue alone, by binary semaphores, and by timelines on a device of Tandem's. */
static void taking_turns(size_t row)
{
    handles_of_device();
    vulkan_app *app = row < 2 ? wrapped_app() : app_on_device(device);
    gpu_stream *ours = new_stream(NULL);
    gpu_vulkan_buffer theirs = app_new_buffer(app, 256 + SIZE), copy = GPU_VULKAN_BUFFER();
    gpu_buffer *words = wrap_range(theirs, 256, SIZE), *result = new_buffer(SIZE, NULL);
    OK(gpu_vulkan_get_buffer(result, &copy));
    gpu_kernel *step = new_step_kernel();
    gpu_event *event = new_event(false);
    VkSemaphoreType type = row == 1 ? VK_SEMAPHORE_TYPE_BINARY : VK_SEMAPHORE_TYPE_TIMELINE;
    VkSemaphore to_tandem = row ? app_new_semaphore(app, type) : NULL;
    VkSemaphore to_app = row ? app_new_semaphore(app, type) : NULL;
    for (uint32_t turn = 1; turn <= 4; turn++) {
        VkCommandBuffer commands = app_begin(app);
        app->api.vkCmdFillBuffer(commands, theirs.buffer, 256, SIZE, turn);
        app_submit(app, commands, (app_point){0}, (app_point){to_tandem, 2 * turn});
        if (row)
            OK(gpu_vulkan_wait_semaphore(ours, to_tandem, 2 * turn));
        OK(launch_step(ours, step, words, 1));

        app_point stepped = {to_app, turn};
        if (row == 2 && turn % 2) {
            OK(gpu_event_record(ours, event));
            OK(gpu_vulkan_get_event(event, &stepped.semaphore, &stepped.value));
        } else {
            OK(row ? gpu_vulkan_signal_semaphore(ours, to_app, turn) : gpu_stream_flush(ours));
        }
        commands = app_begin(app);
        app->api.vkCmdCopyBuffer(commands, theirs.buffer, copy.buffer, 1,
                                 &(VkBufferCopy){256, copy.offset, SIZE});
        app_submit(app, commands, stepped, (app_point){to_tandem, 2 * turn + 1});
        if (row)
            OK(gpu_vulkan_wait_semaphore(ours, to_tandem, 2 * turn + 1));
        check_words(ours, result, 3 * turn + 1);
    }
    check_words(ours, words, 13);
}

static void wrapped_ranges_that_overlap(size_t row)
{
    gpu_vulkan_buffer whole = app_new_buffer(wrapped_app(), 4096);
    gpu_buffer *low = wrap_range(whole, 0, 2048), *high = wrap_range(whole, 1024, 3072);
    OK(gpu_buffer_fill(stream, wrap_range(whole, 0, 4096), 0, 4096, "", 1));
    REFUSED(gpu_buffer_copy(stream, low, 0, high, 0, 2048), GPU_ERR_INVALID, "overlap");
    gpu_tensor in, out;
    OK(gpu_tensor_init(&in, low, GPU_F32, 1, (int64_t[]){512}));
    OK(gpu_tensor_init(&out, high, GPU_F32, 1, (int64_t[]){512}));
    REFUSED(gpu_copy(stream, &out, &in), GPU_ERR_INVALID, "overlaps");
    fft_params params = FFT_PARAMS(.rank = 1, .shape = {128});
    fft_buffers places = FFT_BUFFERS(.input = low, .output = high);
    fft_plan *plan = new_plan(&params);
    OK(fft_execute(stream, plan, FFT_FORWARD, &places));
    places.input_offset = 1024;
    REFUSED(fft_execute(stream, plan, FFT_FORWARD, &places), GPU_ERR_INVALID, "overlaps");
    params.in_place = true;
    OK(fft_execute(stream, new_plan(&params), FFT_FORWARD, &places));
}

static void refusals_of_buffers_and_semaphores(size_t row)
{
    vulkan_app *app = wrapped_app();
    gpu_vulkan_buffer range = app_new_buffer(app, 4096);
    gpu_buffer *made;
    range.offset = 1024;
    REFUSED(gpu_vulkan_wrap_buffer(device, &range, &made), GPU_ERR_RANGE, "ends past");
    range.offset = range.size = 4;
    REFUSED(gpu_vulkan_wrap_buffer(device, &range, &made), GPU_ERR_MISALIGNED, "multiple of 16");
    range.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    REFUSED(gpu_vulkan_wrap_buffer(device, &range, &made), GPU_ERR_INVALID, "lacks 0x20000");
    range.size = VK_WHOLE_SIZE;
    REFUSED(gpu_vulkan_wrap_buffer(device, &range, &made), GPU_ERR_INVALID, "VK_WHOLE_SIZE");
    VkSemaphore semaphore = app_new_semaphore(app, VK_SEMAPHORE_TYPE_TIMELINE);
    REFUSED(gpu_vulkan_get_event(new_event(false), &semaphore, &(uint64_t){0}), GPU_ERR_STATE,
            "never recorded");
    OK(gpu_graph_begin(stream));
    REFUSED(gpu_vulkan_wait_semaphore(stream, semaphore, 1), GPU_ERR_STATE, "records a graph");
    REFUSED(gpu_vulkan_signal_semaphore(stream, semaphore, 1), GPU_ERR_STATE, "records a graph");
}

static void extra_usage_of_a_shared_buffer(size_t row)
{
    pair both = open_pair(row);
    int vulkan = row == CUDA_FIRST;
    gpu_buffer *sides[2];
    gpu_shared_params params =
        GPU_SHARED_PARAMS(.size = 64, .vulkan_usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
    OK(gpu_shared_create(both.devices[0], both.devices[1], &params, &sides[0], &sides[1]));
    own(OWNED_BUFFER, sides[0]);
    own(OWNED_BUFFER, sides[1]);
    gpu_vulkan_buffer range = GPU_VULKAN_BUFFER();
    OK(gpu_vulkan_get_buffer(sides[vulkan], &range));
    assert_true(range.buffer && range.size == 64 && range.usage & params.vulkan_usage);
    if (row != BOTH_VULKAN)
        REFUSED(gpu_vulkan_get_buffer(sides[!vulkan], &range), GPU_ERR_INVALID, "vulkan buffer");
}

/* All the work is held behind a semaphore that the host signals only afterwards. */
static void hand_offs_never_wait_for_the_device(size_t row)
{
    pair both = open_pair(row);
    skip_unless(both.has_semaphores, "shared semaphores");
    gpu_kernel *steps[2];
    new_step_kernels(&both, steps);
    int vulkan = row == CUDA_FIRST;
    vulkan_app *app = app_on_device(both.devices[vulkan]);
    VkSemaphore gate = app_new_semaphore(app, VK_SEMAPHORE_TYPE_TIMELINE);
    gpu_event *done = new_event(false);
    shared words = new_shared(&both, 4096);
    OK(gpu_buffer_fill(stream, words.sides[0], 0, 4096, "", 1));
    uint32_t wanted = 0;
    for (uint32_t turn = 0; turn < 40; turn++) {
        int side = (int)(turn % 2);
        if (turn == 2)
            OK(gpu_vulkan_wait_semaphore(both.streams[vulkan], gate, 1));
        OK(launch_step(both.streams[side], steps[side], words.sides[side], turn));
        pass_from(&both, side, words.sides[side]);
        wanted = 3 * wanted + turn;
    }
    OK(gpu_event_record(stream, done));
    gpu_status early = gpu_event_wait(done, 100000000);
    app_signal(app, gate, 1);
    assert_int_equal(early, GPU_ERR_TIMEOUT);
    check_words(stream, words.sides[0], wanted);
}

const test_case adopt_vulkan_tests[] = {
    TEST(a_device_as_queried_loses_nothing, 0),
    TEST(the_least_features_in_their_older_structs, 0),
    TEST(refusals_to_wrap_a_device, 0),
    TEST(the_callers_loader_and_lock, 0),
    TEST(taking_turns, 3),
    TEST(wrapped_ranges_that_overlap, 0),
    TEST(refusals_of_buffers_and_semaphores, 0),
    TEST(extra_usage_of_a_shared_buffer, PAIRING_COUNT),
    TEST(hand_offs_never_wait_for_the_device, PAIRING_COUNT),
    {0},
};
#else
#include "harness.h"

LEFT_OUT(adopt_vulkan, "Vulkan", 0)
#endif
