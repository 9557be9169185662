/* Choosing, restricting, sharing and losing devices. */
#include "harness.h"

#include "kernel/kernel.h"

#include <ctype.h>

static void check_opens_this_device(const char *selector)
{
    gpu_device *opened;
    gpu_device_info info = GPU_DEVICE_INFO();
    OK(gpu_device_open(selector, &opened));
    OK(gpu_device_get_info(own(OWNED_DEVICE, opened), &info));
    assert_string_equal(info.name, device_info.name);
    assert_string_equal(info.backend, device_info.backend);
}

static void selectors(size_t row)
{
    char by_name[300];
    snprintf(by_name, sizeof by_name, "%s:%.255s", device_info.backend, device_info.name + 1);
    for (char *at = by_name; *at; at++)
        *at = (char)toupper(*at);
    check_opens_this_device(device_info.selector);
    check_opens_this_device(by_name);
    set_variable("TANDEM_DEVICE", device_info.selector);
    check_opens_this_device(NULL);
    check_opens_this_device("");
}

static void finding_by_selector(size_t row)
{
    gpu_device_info listed = GPU_DEVICE_INFO(), found = GPU_DEVICE_INFO();
    size_t matches = 0;
    for (size_t i = 0; i < gpu_device_count(); i++) {
        OK(gpu_device_describe(i, &listed));
        if (!backend_is(listed.backend))
            continue;
        OK(gpu_device_find(device_info.backend, matches++, &found));
        assert_string_equal(found.selector, listed.selector);
    }
    REFUSED(gpu_device_find(device_info.backend, matches, &found), GPU_ERR_RANGE, "no device");
    OK(gpu_device_find(device_info.selector, 0, &found));
    assert_string_equal(found.selector, device_info.selector);
    REFUSED(gpu_device_find(device_info.selector, 1, &found), GPU_ERR_RANGE, "no device");
    REFUSED(gpu_device_find("metal", 0, &found), GPU_ERR_INVALID, "not a backend");
}

static void bad_selectors(size_t row)
{
    char missing[64];
    gpu_device *opened = device;
    REFUSED(gpu_device_open("metal", &opened), GPU_ERR_INVALID, "cuda, vulkan");
    assert_null(opened);
    snprintf(missing, sizeof missing, "%s:99", device_info.backend);
    REFUSED(gpu_device_open(missing, &opened), GPU_ERR_UNAVAILABLE, device_info.name);
    snprintf(missing, sizeof missing, "%s:no such card", device_info.backend);
    REFUSED(gpu_device_open(missing, &opened), GPU_ERR_UNAVAILABLE, "no such card");
    REFUSED(gpu_device_open(NULL, NULL), GPU_ERR_INVALID, "out is NULL");
    REFUSED(gpu_backend_check("metal"), GPU_ERR_INVALID, "metal");
}

static void listing_is_best_first(size_t row)
{
    gpu_device_info info = GPU_DEVICE_INFO();
    bool found = false;
    gpu_device_kind previous = GPU_DEVICE_DISCRETE;
    for (size_t i = 0; i < gpu_device_count(); i++) {
        OK(gpu_device_describe(i, &info));
        assert_true(info.kind >= previous);
        previous = info.kind;
        found |= strcmp(info.selector, device_info.selector) == 0 &&
                 memcmp(info.uuid, device_info.uuid, sizeof info.uuid) == 0;
    }
    assert_true(found);
    REFUSED(gpu_device_describe(gpu_device_count(), &info), GPU_ERR_RANGE, "no device");
}

static void count_software_warnings(void *count, gpu_log_level level, const char *message)
{
    *(int *)count += level == GPU_LOG_WARNING && strstr(message, "no GPU was found");
}

static void software_device_warns_unless_named(size_t row)
{
    skip_unless(device_info.kind == GPU_DEVICE_SOFTWARE && gpu_device_count() == 1,
                "a machine with only a software device");
    static int warnings;
    gpu_set_log_callback(count_software_warnings, &warnings, GPU_LOG_WARNING);
    check_opens_this_device(device_info.selector);
    assert_int_equal(warnings, 0);
    check_opens_this_device(device_info.backend);
    assert_int_equal(warnings, 1);
}

static void poses_as_a_weaker_device(size_t row)
{
    set_variable("TANDEM_DISABLE", "f64,subgroups,timing,pin-host");
    set_variable("TANDEM_LIMITS", "shared=16384,threads=128,groups=7");
    reopen_device();
    assert_false(has(GPU_CAP_F64) || has(GPU_CAP_SUBGROUPS));
    assert_int_equal(device_info.subgroup_size, 1);
    assert_int_equal(device_info.max_shared_bytes, 16384);
    assert_int_equal(device_info.max_group_threads, 128);
    assert_int_equal(device_info.max_group_count[2], 7);
    gpu_event *event;
    REFUSED(gpu_event_create(device, &(gpu_event_params)GPU_EVENT_PARAMS(.timing = true), &event),
            GPU_ERR_UNSUPPORTED, "timing");
    gpu_buffer *buffer;
    gpu_buffer_params own_memory =
        GPU_BUFFER_PARAMS(.size = 64, .memory = GPU_MEMORY_PINNED, .host = new_memory(64));
    REFUSED(gpu_buffer_create(device, &own_memory, &buffer), GPU_ERR_UNSUPPORTED, "pin-host");
}

static void matrix_units_go_with_what_they_need(size_t row)
{
    gpu_device_info info = {.capabilities = GPU_CAP_MATRIX | GPU_CAP_F16 | GPU_CAP_SUBGROUPS};
    set_variable("TANDEM_DISABLE", row ? "f16" : "subgroups");
    OK(restrict_device_info(&info));
    assert_int_equal(info.capabilities, row ? GPU_CAP_SUBGROUPS : GPU_CAP_F16);
}

static uint32_t most_groups;

static gpu_status note_dispatch(gpu_stream *on, gpu_kernel *kernel, const kernel_dispatch *part)
{
    most_groups = MAX(most_groups, part->groups[0]);
    return GPU_OK;
}

/* The launch is worth 2 GiB, which a large GPU runs at once and a small one in four jobs. */
static void a_small_gpu_gets_short_jobs(size_t row)
{
    set_variable("TANDEM_LIMITS", NULL);
    reopen_with_own_backend()->dispatch = note_dispatch;
    gpu_kernel *kernel =
        new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = "void main() {}"));
    gpu_launch call = GPU_LAUNCH(.groups = {2048});
    device->info.kind = GPU_DEVICE_INTEGRATED;
    device->cores = row ? 4 : 128;
    most_groups = 0;
    uint64_t first = stream->open_batch;
    OK(kernel_launch_heavy(stream, kernel, &call, MIB));
    assert_int_equal(most_groups, row ? 512 : 2048);
    assert_int_equal(stream->open_batch - first, row ? 4 : 0);
}

static const char *const bad_variables[][3] = {
    {"TANDEM_DISABLE", "f64,warp", "warp"},
    {"TANDEM_LIMITS", "shared", "shared"},
    {"TANDEM_LIMITS", "shared=1k", "shared=1k"},
    {"TANDEM_LIMITS", "threads=1", "128"},
};

static void bad_variable(size_t row)
{
    gpu_device *opened;
    set_variable(bad_variables[row][0], bad_variables[row][1]);
    REFUSED(gpu_device_open(device_info.selector, &opened), GPU_ERR_INVALID, bad_variables[row][2]);
}

static void structs_of_other_releases(size_t row)
{
    struct {
        gpu_buffer_params known;
        uint64_t later_field;
    } newer = {{sizeof newer, .size = 16}, 0};
    gpu_buffer *buffer;
    OK(gpu_buffer_create(device, &newer.known, &buffer));
    gpu_buffer_destroy(buffer);
    newer.later_field = 1;
    REFUSED(gpu_buffer_create(device, &newer.known, &buffer), GPU_ERR_UNSUPPORTED, "newer library");
    REFUSED(gpu_buffer_create(device, &(gpu_buffer_params){.size = 16}, &buffer), GPU_ERR_INVALID,
            "struct_size");

    gpu_buffer_params older = {offsetof(gpu_buffer_params, memory), 16, GPU_MEMORY_PINNED};
    OK(gpu_buffer_create(device, &older, &buffer));
    assert_null(gpu_buffer_host(own(OWNED_BUFFER, buffer)));
    gpu_device_info shorter = {offsetof(gpu_device_info, name), .name = "untouched"};
    OK(gpu_device_get_info(device, &shorter));
    assert_string_equal(shorter.backend, device_info.backend);
    assert_string_equal(shorter.name, "untouched");
}

static void handles_outlive_their_device(size_t row)
{
    reopen_device();
    gpu_stream *own_stream = new_stream(NULL);
    gpu_buffer *words = new_zeros(512);
    gpu_kernel *step = new_step_kernel();
    drop(device);
    OK(launch_step(own_stream, step, words, 7));
    check_words(own_stream, words, 7);
}

static void two_devices_at_once(size_t row)
{
    gpu_stream *streams[2];
    gpu_buffer *words[2];
    gpu_kernel *steps[2];
    for (int i = 0; i < 2; i++) {
        reopen_device();
        streams[i] = stream;
        words[i] = new_zeros(4096);
        steps[i] = new_step_kernel();
    }
    uint32_t wanted[2] = {0};
    for (uint32_t i = 0; i < 600; i++) {
        OK(launch_step(streams[i % 2], steps[i % 2], words[i % 2], i));
        wanted[i % 2] = 3 * wanted[i % 2] + i;
    }
    for (int i = 0; i < 2; i++)
        check_words(streams[i], words[i], wanted[i]);
    REFUSED(launch_step(streams[0], steps[1], words[0], 0), GPU_ERR_INVALID, "another device");
    REFUSED(launch_step(streams[0], steps[0], words[1], 0), GPU_ERR_INVALID, "another device");
    REFUSED(gpu_buffer_copy(streams[0], words[0], 0, words[1], 0, 4), GPU_ERR_INVALID,
            "another device");
    REFUSED(gpu_event_record(streams[0], new_event(false)), GPU_ERR_INVALID, "another device");
}

static void leaves_no_cuda_context_current(size_t row)
{
    skip_unless(backend_is("cuda"), "CUDA");
    int (*current_context)(void **);
    assert_true(os_library_function(os_library_if_loaded("libcuda.so.1"), "cuCtxGetCurrent",
                                    &current_context));
    fft_plan *plan = new_plan(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {64}, .in_place = true));
    OK(fft_execute(stream, plan, FFT_INVERSE, &(fft_buffers)FFT_BUFFERS(.input = new_zeros(512))));
    drop(plan);
    OK(gpu_stream_wait(stream));
    void *context = plan;
    assert_int_equal(current_context(&context), 0);
    assert_null(context);
}

static gpu_status lose_device(gpu_stream *lost)
{
    (void)lost;
    return gpu_fail(GPU_ERR_DEVICE, "the device was lost");
}

static void lost_at_submit(size_t row)
{
    gpu_backend *backend = reopen_with_own_backend();
    gpu_stream *other = new_stream(NULL);
    gpu_buffer *words = new_zeros(MIB), *more;
    gpu_kernel *step = new_step_kernel();
    gpu_event *event = new_event(false);
    OK(launch_step(stream, step, words, 1));
    OK(gpu_stream_flush(stream));

    backend->submit = lose_device;
    OK(launch_step(stream, step, words, 1));
    REFUSED(gpu_event_record(stream, event), GPU_ERR_DEVICE, "the device was lost");
    REFUSED(gpu_event_wait(event, GPU_WAIT_FOREVER), GPU_ERR_DEVICE, "open a new one");
    REFUSED(gpu_stream_wait_event(other, event), GPU_ERR_DEVICE, "the device was lost");
    REFUSED(gpu_stream_wait(stream), GPU_ERR_DEVICE, "the device was lost");
    REFUSED(gpu_device_wait(device), GPU_ERR_DEVICE, "the device was lost");
    REFUSED(gpu_buffer_alloc(device, 16, &more), GPU_ERR_DEVICE, "the device was lost");
}

static void the_last_error_can_be_set(size_t row)
{
    gpu_set_last_error("layer: no");
    gpu_set_last_error(gpu_last_error() + strlen("layer: "));
    assert_string_equal(gpu_last_error(), "no");
    gpu_set_last_error(memset(new_memory(MIB), 'x', MIB));
    assert_int_equal(strlen(gpu_last_error()), ERROR_CAPACITY - 1);
    gpu_set_last_error(NULL);
    assert_string_equal(gpu_last_error(), "");
}

static void null_handles(size_t row)
{
    gpu_device_close(NULL);
    gpu_buffer_destroy(NULL);
    gpu_stream_destroy(NULL);
    gpu_event_destroy(NULL);
    gpu_graph_destroy(NULL);
    gpu_kernel_destroy(NULL);
    fft_plan_destroy(NULL);
    gpu_buffer *buffer;
    fft_plan *plan;
    REFUSED(gpu_buffer_alloc(NULL, 1, &buffer), GPU_ERR_INVALID, "device is NULL");
    REFUSED(gpu_buffer_write(NULL, NULL, 0, "", 1), GPU_ERR_INVALID, "stream is NULL");
    REFUSED(gpu_stream_wait(NULL), GPU_ERR_INVALID, "stream is NULL");
    REFUSED(gpu_event_wait(NULL, 0), GPU_ERR_INVALID, "event is NULL");
    REFUSED(gpu_graph_launch(NULL, NULL), GPU_ERR_INVALID, "stream is NULL");
    REFUSED(gpu_kernel_launch(NULL, NULL, NULL), GPU_ERR_INVALID, "stream is NULL");
    REFUSED(gpu_copy(NULL, NULL, NULL), GPU_ERR_INVALID, "stream is NULL");
    REFUSED(fft_plan_create(NULL, NULL, &plan), GPU_ERR_INVALID, "device is NULL");
    REFUSED(fft_execute(NULL, NULL, FFT_FORWARD, NULL), GPU_ERR_INVALID, "stream is NULL");
}

const test_case device_tests[] = {
    TEST(selectors, 0),
    TEST(finding_by_selector, 0),
    TEST(bad_selectors, 0),
    TEST(listing_is_best_first, 0),
    TEST(software_device_warns_unless_named, 0),
    TEST(poses_as_a_weaker_device, 0),
    TEST(matrix_units_go_with_what_they_need, 2, NO_DEVICE),
    TEST(a_small_gpu_gets_short_jobs, 2),
    TEST(bad_variable, COUNT_OF(bad_variables)),
    TEST(structs_of_other_releases, 0),
    TEST(handles_outlive_their_device, 0),
    TEST(two_devices_at_once, 0),
    TEST(leaves_no_cuda_context_current, 0),
    TEST(lost_at_submit, 0),
    TEST(the_last_error_can_be_set, 0, NO_DEVICE),
    TEST(null_handles, 0, NO_DEVICE),
    {0},
};
