/* The conformance test of docs/kernels.md: the same source must mean the same on every backend. */
#include "harness.h"

#include <math.h>

extern const char semantics_text[], cooperation_text[], halves_text[], large_shared_text[];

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
    set_variable("TANDEM_DISABLE", "f64,subgroups,atomic64,float-atomics");
    reopen_device();
    semantics(row);
    check_cooperation(33);
}

static void without_float_atomics(size_t row)
{
    set_variable("TANDEM_DISABLE", "float-atomics");
    reopen_device();
    assert_false(has(GPU_CAP_FLOAT_ATOMICS));
    check_cooperation(65);
}

GPU_KERNEL_STRUCT(halves_params, gpu_address rows;);

static gpu_kernel *new_halves_kernel(bool relaxed_math)
{
    return new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = halves_text,
                                                            .fields = halves_params_fields,
                                                            .relaxed_math = relaxed_math));
}

/* Taking the exponent of infinity for an ordinary one. */
static float finite_half(uint32_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float size = ldexpf((float)(exponent ? 1024 + fraction : fraction), MAX(exponent, 1) - 25);
    return bits & 0x8000 ? -size : size;
}

static float half_value(uint32_t bits)
{
    uint32_t size = bits & 0x7fff;
    return size > 0x7c00 ? NAN : finite_half(bits) * (size == 0x7c00 ? INFINITY : 1);
}

static bool same_float(float a, float b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* Four floats for each f16: itself, and just below, at and just above the tie with the next. */
static float near_half(uint32_t index, uint32_t *nearest)
{
    uint32_t bits = *nearest = index / 4, place = index % 4;
    if (place == 0 || (bits & 0x7fff) >= 0x7c00)
        return half_value(bits);
    float tie = (finite_half(bits) + finite_half(bits + 1)) / 2;
    *nearest += place == 3 || (place == 2 && bits % 2);
    return place == 2 ? tie : nextafterf(tie, place == 1 ? 0 : 2 * tie);
}

static void every_f16_and_every_tie(size_t relaxed_math)
{
    const uint32_t count = 4 * 65536;
    struct halves_row {
        float value;
        union {
            uint32_t bits;
            float widened;
        };
        uint32_t narrowed;
    } *rows = new_memory(count * sizeof *rows);
    uint32_t nearest;
    for (uint32_t i = 0; i < count; i++)
        rows[i] = (struct halves_row){.value = near_half(i, &nearest), .bits = i / 4};
    gpu_buffer *buffer = new_buffer(count * sizeof *rows, rows);
    OK(launch(stream, new_halves_kernel(relaxed_math), count / 128, &(halves_params){0},
              sizeof(halves_params), buffer));
    rows = read_all(stream, buffer);
    for (uint32_t i = 0; i < count; i++) {
        float value = near_half(i, &nearest), rounded = half_value(nearest);
        CHECK(same_float(rows[i].widened, half_value(i / 4)), "0x%04x widens to %a", i / 4,
              rows[i].widened);
        CHECK(rows[i].narrowed <= 0xffff && same_float(half_value(rows[i].narrowed), rounded),
              "%a narrows to 0x%04x, not 0x%04x", value, rows[i].narrowed, nearest);
        CHECK(same_float(rows[i].value, rounded), "%a comes back as %a", value, rows[i].value);
    }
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
    new_halves_kernel(false);
    new_cooperation_kernel(128);
    gpu_kernel *kernel;
    OK(create_large_shared(200 * KIB, &kernel));
    own(OWNED_KERNEL, kernel);
    const gpu_capability optional[] = {GPU_CAP_FLOAT_ATOMICS, GPU_CAP_ATOMIC64, GPU_CAP_SUBGROUPS,
                                       GPU_CAP_F64};
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        device->info.capabilities ^= optional[i];
        new_cooperation_kernel(128);
    }
}

const test_case subset_tests[] = {
    TEST(semantics, 0),
    TEST(cooperation, COUNT_OF(group_sizes)),
    TEST(on_the_weakest_device, 0),
    TEST(without_float_atomics, 0),
    TEST(every_f16_and_every_tie, 2),
    TEST(all_of_large_shared_memory, 0),
    {0},
};
