/* The conformance test of docs/kernels.md: the same source must mean the same on every backend. */
#include "harness.h"

#include <math.h>

extern const char semantics_text[], cooperation_text[], large_shared_text[];

GPU_KERNEL_STRUCT(semantics_params, int32_t one; gpu_address results; float zero, infinity;
                  uint32_t nan_bits; int64_t wide; uint32_t list[3]; gpu_address memory;);
GPU_KERNEL_STRUCT(cooperation_params, gpu_address totals;);

static gpu_kernel *new_semantics_kernel(void)
{
    return new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = semantics_text,
                                                            .fields = semantics_params_fields,
                                                            .group_size = {1}));
}

static gpu_kernel *new_cooperation_kernel(uint32_t threads)
{
    return new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = cooperation_text,
                                                            .fields = cooperation_params_fields,
                                                            .group_size = {threads}));
}

static void semantics(size_t row)
{
    semantics_params params = {.one = 1,
                               .infinity = INFINITY,
                               .nan_bits = 0x7fc00000,
                               .wide = -5000000000,
                               .list = {5, 6, 7}};
    const gpu_location buffers[] = {{new_zeros(1024), 0}, {new_zeros(64), 0}};
    gpu_launch call = GPU_LAUNCH(.groups = {1}, .params = &params, .params_size = sizeof params,
                                 .buffers = buffers, .buffer_count = COUNT_OF(buffers));
    OK(gpu_kernel_launch(stream, new_semantics_kernel(), &call));
    const uint32_t *results = read_all(stream, buffers[0].buffer);
    for (uint32_t i = 1; i < results[0]; i++)
        print_error("semantics.comp: line %u does not hold\n", results[i]);
    assert_int_equal(results[0], 1);
}

/* Around the subgroup widths, so that the last subgroup is often partial. */
static const uint32_t group_sizes[] = {1, 7, 8, 9, 31, 33, 65, 128, 129};

static void check_cooperation(uint32_t group_size)
{
    skip_unless(group_size <= device_info.max_group_threads, "larger groups");
    struct totals {
        uint32_t by_subgroups, by_shared_atomics;
        int32_t least;
        uint32_t agreeing, most;
        float real;
        uint32_t bits, swapped, winners;
        uint64_t wide;
        double wide_real;
    } * got;
    gpu_buffer *totals = new_zeros(sizeof *got);
    OK(launch(stream, new_cooperation_kernel(group_size), 5, &(cooperation_params){0},
              sizeof(cooperation_params), totals));
    got = read_all(stream, totals);
    uint32_t threads = 5 * group_size, sum = threads * (threads + 1) / 2;
    assert_int_equal(got->by_subgroups, sum);
    assert_int_equal(got->by_shared_atomics, sum);
    assert_int_equal(-got->least, threads);
    assert_int_equal(got->agreeing, sum);
    assert_int_equal(got->most, threads);
    assert_true(got->real == (float)sum);
    assert_int_equal(got->bits, 3);
    assert_in_range(got->swapped, 1, threads);
    assert_int_equal(got->winners, 1);
    assert_int_equal(got->wide, has(GPU_CAP_ATOMIC64) ? (uint64_t)sum << 32 : 0);
    assert_true(got->wide_real == (has(GPU_CAP_ATOMIC64) && has(GPU_CAP_F64) ? sum : 0));
}

static void cooperation(size_t row)
{
    check_cooperation(group_sizes[row]);
}

static void on_the_weakest_device(size_t row)
{
    set_variable("TANDEM_DISABLE", "f64,subgroups,atomic64");
    reopen_device();
    semantics(row);
    check_cooperation(33);
}

GPU_KERNEL_STRUCT(large_shared_params, gpu_address source, target;);

static gpu_status create_large_shared(uint32_t size, gpu_kernel **out)
{
    char defines[32];
    snprintf(defines, sizeof defines, "WORDS=%zuu", size / sizeof(int32_t));
    return gpu_kernel_create(
        device,
        &(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = large_shared_text,
                                              .fields = large_shared_params_fields,
                                              .defines = defines, .large_shared_bytes = size,
                                              .resident_groups = 1),
        out);
}

static void all_of_large_shared_memory(size_t row)
{
    uint32_t size = device_info.max_large_shared_bytes, count = size / sizeof(int32_t);
    assert_true(size >= device_info.max_shared_bytes);
    gpu_kernel *kernel;
    REFUSED(create_large_shared(size + 4, &kernel), GPU_ERR_UNSUPPORTED, "shared memory");
    OK(create_large_shared(size, &kernel));
    int32_t *words = new_memory(size);
    for (uint32_t i = 0; i < count; i++)
        words[i] = (int32_t)i;
    const gpu_location buffers[] = {{new_buffer(size, words), 0}, {new_zeros(size), 0}};
    OK(gpu_kernel_launch(stream, own(OWNED_KERNEL, kernel),
                         &(gpu_launch)GPU_LAUNCH(.groups = {1}, .params = &(large_shared_params){0},
                                                 .params_size = sizeof(large_shared_params),
                                                 .buffers = buffers, .buffer_count = 2)));
    words = read_all(stream, buffers[1].buffer);
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(words[i], count - i);
}

void compile_subset_kernels(void)
{
    new_semantics_kernel();
    new_cooperation_kernel(33);
    new_cooperation_kernel(128);
    gpu_kernel *kernel;
    OK(create_large_shared(200 * KIB, &kernel));
    own(OWNED_KERNEL, kernel);
}

const test_case subset_tests[] = {
    TEST(semantics, 0),
    TEST(cooperation, COUNT_OF(group_sizes)),
    TEST(on_the_weakest_device, 0),
    TEST(all_of_large_shared_memory, 0),
    {0},
};
