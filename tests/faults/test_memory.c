/* Each allocation fails in turn: the call says so, leaks nothing, and then succeeds. */
#include "../cache_folder.h"
#include "child.h"
#include "sweep.h"
#include "transform.h"

static void one_fails(size_t row)
{
    sweep(&scenarios[row], ONE_FAILS, false);
}

static void all_fail(size_t row)
{
    sweep(&scenarios[row], ALL_FAIL, false);
}

static void one_fails_at_length(size_t row)
{
    sweep(&scenarios[row], ONE_FAILS, true);
}

static void all_fail_at_length(size_t row)
{
    sweep(&scenarios[row], ALL_FAIL, true);
}

static gpu_status run_out(gpu_stream *on, gpu_location target, size_t size, uint32_t word)
{
    return fail_host_memory();
}

/* A fill at an odd offset writes its first bytes by a copy, and fails after that. */
static void a_call_fails_midway(size_t row)
{
    device_computes(device);
    gpu_backend *backend = reopen_with_own_backend();
    gpu_buffer *words = new_zeros(512);
    backend->fill = run_out;
    REFUSED(gpu_buffer_fill(stream, words, 1, 64, "", 1), GPU_ERR_NO_MEMORY, "a part of the call");
    REFUSED(gpu_buffer_fill(stream, words, 0, 64, "", 1), GPU_ERR_NO_MEMORY, "memory");
    assert_null(strstr(gpu_last_error(), "a part"));

    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    REFUSED(gpu_buffer_fill(stream, words, 1, 64, "", 1), GPU_ERR_NO_MEMORY, "memory");
    REFUSED(gpu_graph_end(stream, &graph), GPU_ERR_NO_MEMORY, "record it again");
    assert_null(graph);
    OK(gpu_graph_begin(stream));
    OK(gpu_buffer_write(stream, words, 0, "", 1));
    REFUSED(gpu_buffer_fill(stream, words, 0, 64, "", 1), GPU_ERR_NO_MEMORY, "memory");
    OK(gpu_graph_end(stream, &graph));
    gpu_graph_destroy(graph);
}

static void count_wants_of_memory(void *count, gpu_log_level level, const char *message)
{
    *(int *)count += strstr(message, "out of host memory") != NULL;
}

/* A process lists its devices once, unless memory runs out. */
static void while_devices_are_listed(size_t row)
{
    static int dropped_devices;
    gpu_set_log_callback(count_wants_of_memory, &dropped_devices, GPU_LOG_WARNING);
    gpu_device_info info = GPU_DEVICE_INFO();
    gpu_status status = GPU_ERR_NO_MEMORY;
    size_t chance = 0;
    for (; status == GPU_ERR_NO_MEMORY; chance++) {
        plan_fault(ALL_FAIL, chance);
        watch_library(true);
        status = gpu_device_find("vulkan", 0, &info);
        watch_library(false);
    }
    plan_fault(NO_FAULT, 0);
    gpu_status at_ease = gpu_device_find("vulkan", 0, &info);
    CHECK(status == GPU_OK || !strstr(gpu_last_error(), "memory"), "%s", gpu_last_error());
    skip_unless(at_ease == GPU_OK, "a Vulkan device");
    assert_true(status == GPU_OK && chance > 1);
    assert_int_equal(dropped_devices, 0);
}

/* How many of its allocations succeed: none, or some while it builds its tables. */
static const long news_served[] = {0, 2000};

/* In a process of its own, as glslang cannot go on afterwards. */
static void glslang_runs_out(size_t row)
{
    skip_unless(backend_is("vulkan"), "Vulkan");
    gpu_kernel_params params = GPU_KERNEL_PARAMS(.source = "void main() {}");
    if (child_role() < 0) {
        use_empty_cache();
        new_step_kernel();
        assert_int_equal(finish_child(start_child("memory/glslang_runs_out/0", (int)row)), 0);
        return;
    }
    gpu_kernel *kernel;
    fail_new_after(news_served[child_role()]);
    for (int turn = 0; turn < 2; turn++)
        REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_NO_MEMORY, "glslang ran out");
    fail_new_after(-1);
    gpu_buffer *words = new_zeros(512);
    OK(launch_step(stream, new_step_kernel(), words, 5));
    check_words(stream, words, 5);
    /* What glslang held has leaked, which a sanitizer would report at the usual exit. */
    _Exit(EXIT_SUCCESS);
}

const test_case memory_tests[] = {
    TEST(one_fails, SCENARIO_COUNT),
    TEST(all_fail, SCENARIO_COUNT),
    TEST(a_call_fails_midway, 0),
    TEST(while_devices_are_listed, 0, NO_DEVICE),
    TEST(glslang_runs_out, COUNT_OF(news_served)),
    TEST(one_fails_at_length, SCENARIO_COUNT, SLOW),
    TEST(all_fail_at_length, SCENARIO_COUNT, SLOW),
    {0},
};
