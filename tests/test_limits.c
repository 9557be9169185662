/* The limits of docs/limits.md, and what the fuzzer has found. Whatever the size that a call names,
 * its answer takes little time and memory. */
#include "fft/factors.h"
#include "fft/tuning_file.h"
#include "kernel/cache.h"
#include "ops/engine/call.h"

/* After those, whose parameters are named like the harness's variables. */
#include "cache_folder.h"
#include "null_device.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* With room for an unoptimised build under ASan. */
#define MOST_SECONDS 2
#define MOST_BYTES (128 * MIB)
#define TWO_TO(bits) (INT64_C(1) << (bits))
#define LONGEST_GEMM (TWO_TO(31) - TWO_TO(16))

typedef gpu_status sized_call(int64_t n);

static struct rlimit former_limit;

static void lift_bound(void *unused)
{
    setrlimit(RLIMIT_DATA, &former_limit);
}

/* An allocation past the bound fails, even one that is never touched. */
static gpu_status within_bounds(sized_call *call, int64_t n)
{
    uint64_t pages = 0;
    FILE *usage = fopen("/proc/self/statm", "r");
    skip_unless(usage, "Linux's /proc");
    assert_int_equal(fscanf(usage, "%*s %*s %*s %*s %*s %" SCNu64, &pages), 1); /* NOLINT */
    fclose(usage);
    assert_int_equal(getrlimit(RLIMIT_DATA, &former_limit), 0);
    struct rlimit bound = {pages * (uint64_t)getpagesize() + MOST_BYTES, former_limit.rlim_max};
    size_t mark = owned_mark();
    after_test(lift_bound, &former_limit);
    setrlimit(RLIMIT_DATA, &bound);
    clock_t start = clock();
    gpu_status status = call(n);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    drop_since(mark);
    CHECK(seconds < MOST_SECONDS, "the answer for %" PRId64 " took %.1f s", n, seconds);
    return status;
}

static void release_later(void *handle)
{
    if (handle)
        after_test(object_release, handle);
}

static gpu_stream *dry(void)
{
    return new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
}

/* Dense, with no buffer, and unchecked. */
static const gpu_tensor *view_of(gpu_dtype dtype, int rank, const int64_t *shape)
{
    gpu_tensor *view = new_memory(sizeof *view);
    *view = (gpu_tensor){.dtype = dtype, .rank = rank};
    uint64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= (uint64_t)shape[axis--]) {
        view->shape[axis] = shape[axis];
        view->strides[axis] = (int64_t)stride;
    }
    return view;
}
#define OF(dtype, ...)                                                                             \
    view_of(dtype, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
#define F32(...) OF(GPU_F32, __VA_ARGS__)
#define SCALAR(dtype) view_of(dtype, 0, NULL)
#define ONES                                                                                       \
    {                                                                                              \
        1, 1, 1, 1, 1, 1, 1, 1                                                                     \
    }

static int as_int(int64_t n)
{
    return (int)MIN(n, INT32_MAX);
}

/* ---- Buffers, tensors and kernels ---- */

static gpu_status struct_words(int64_t n)
{
    gpu_buffer_params *params = new_memory(32 * KIB);
    params->struct_size = (size_t)MIN(n, TWO_TO(60)) * sizeof(size_t);
    gpu_buffer *buffer;
    gpu_status status = gpu_buffer_create(device, params, &buffer);
    release_later(buffer);
    return status;
}

static gpu_status buffer_bytes(int64_t n)
{
    gpu_buffer *buffer;
    gpu_status status = gpu_buffer_alloc(device, (size_t)n, &buffer);
    release_later(buffer);
    return status;
}

static gpu_status tensor_rank(int64_t n)
{
    return gpu_tensor_init(&(gpu_tensor){0}, NULL, GPU_F32, as_int(n), (int64_t[])ONES);
}

static gpu_status tensor_floats(int64_t n)
{
    return gpu_tensor_init(&(gpu_tensor){0}, NULL, GPU_F32, 1, &n);
}

static gpu_status tensor_stride(int64_t n)
{
    return gpu_copy(dry(), F32(2), &(gpu_tensor){NULL, 0, GPU_F32, 1, {2}, {-n}});
}

static gpu_status make_kernel(const char *type, int64_t count, gpu_kernel_params params)
{
    char fields[64];
    snprintf(fields, sizeof fields, "%s list[%" PRId64 "];", type, count);
    params.struct_size = sizeof params;
    params.fields = fields;
    params.source = "void main() {}";
    gpu_kernel *kernel;
    gpu_status status = gpu_kernel_create(device, &params, &kernel);
    release_later(kernel);
    return status;
}

static gpu_status kernel_words(int64_t n)
{
    return make_kernel("float", n, (gpu_kernel_params){0});
}

static gpu_status kernel_addresses(int64_t n)
{
    return make_kernel("gpu_address", MIN(n, 256), (gpu_kernel_params){0});
}

static gpu_status kernel_threads(int64_t n)
{
    return make_kernel("float", 1, (gpu_kernel_params){.group_size = {as_int(n)}});
}

static gpu_status kernel_shared_bytes(int64_t n)
{
    return make_kernel("float", 1, (gpu_kernel_params){.large_shared_bytes = as_int(n)});
}

static gpu_status launch_groups(int64_t n)
{
    gpu_kernel *kernel =
        new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = "void main() {}"));
    return gpu_kernel_launch(dry(), kernel, &(gpu_launch)GPU_LAUNCH(.groups = {1, 1, n}));
}

/* ---- FFTs ---- */

static gpu_status plan(fft_params params)
{
    fft_plan *made;
    params.struct_size = sizeof params;
    params.only = FFT_FORWARD;
    gpu_status status = fft_plan_create(device, &params, &made);
    release_later(made);
    return status;
}

static gpu_status fft_rank(int64_t n)
{
    return plan((fft_params){.rank = as_int(n), .shape = ONES});
}

static gpu_status fft_rows(int64_t n)
{
    return plan((fft_params){.rank = 2, .shape = {n, 128}, .axis_count = 1, .axes = {1}});
}

static gpu_status fft_length(int64_t n)
{
    return plan((fft_params){.rank = 1, .shape = {n}});
}

/* Neither side needs a buffer. */
static gpu_status fft_rows_by_functions(int64_t n)
{
    return plan((fft_params){.rank = 2,
                             .shape = {n, 2},
                             .axis_count = 1,
                             .axes = {1},
                             .signal = {.load = "get"},
                             .spectrum = {.store = "put"},
                             .functions = "vec2 get(fft_site site) { return vec2(0.0f, 0.0f); }"
                                          "void put(fft_site site, vec2 value) {}"});
}

/* Each side needs 32 bytes, and only the tables grow. */
static gpu_status fft_length_of_few_values(int64_t n)
{
    const fft_side few = {.extents = (const int64_t[]){4}};
    return plan((fft_params){.rank = 1, .shape = {n}, .signal = few, .spectrum = few});
}

static gpu_status convolve(fft_convolution_params params)
{
    fft_convolution *made;
    params.struct_size = sizeof params;
    gpu_status status = fft_convolution_create(device, &params, &made);
    release_later(made);
    return status;
}

static gpu_status convolution_rank(int64_t n)
{
    return convolve((fft_convolution_params){.rank = as_int(n), .shape = ONES});
}

static gpu_status convolution_length(int64_t n)
{
    return convolve((fft_convolution_params){.rank = 1, .shape = {n}});
}

/* Each array holds one value, and only the workspace grows. */
static gpu_status convolution_of_broadcasts(int64_t n)
{
    const int64_t still[] = {0};
    return convolve((fft_convolution_params){.rank = 1,
                                             .shape = {n},
                                             .mode = FFT_VALID,
                                             .input_strides = still,
                                             .filter_strides = still});
}

/* ---- Ops ---- */

static gpu_status op_elements(int64_t n)
{
    return gpu_reduce_sum(dry(), SCALAR(GPU_F32), F32(n), NULL, 0);
}

static gpu_status op_elements_beside_an_empty_axis(int64_t n)
{
    return gpu_neg(dry(), F32(0, n), F32(0, n));
}

static gpu_status op_index_in_i32(int64_t n)
{
    return gpu_argmax(dry(), SCALAR(GPU_I32), F32(MIN(n, TWO_TO(40))), NULL, 0);
}

static gpu_status rehearse(uint64_t scratch, int64_t launches, uint64_t groups)
{
    op_call call = {.stream = stream, .name = "op", .rehearsing = true, .scratch_peak = scratch};
    const gpu_launch each = GPU_LAUNCH(.groups = {groups});
    for (int64_t i = 0; i < launches; i++)
        GPU_TRY(op_launch(&call, NULL, &each));
    return GPU_OK;
}

static gpu_status op_scratch_bytes(int64_t n)
{
    return rehearse((uint64_t)n, 1, 1);
}

static gpu_status op_launches(int64_t n)
{
    return rehearse(0, n, 1);
}

static gpu_status op_groups(int64_t n)
{
    return rehearse(0, 1, (uint64_t)n);
}

static gpu_status group_norm_rank(int64_t n)
{
    const gpu_tensor *x = view_of(GPU_F32, (int)MIN(n, GPU_MAX_RANK), (int64_t[])ONES);
    return gpu_group_norm(dry(), x, NULL, NULL, x, NULL, NULL, 1, 1e-5);
}

static gpu_status gemm_depth(int64_t n)
{
    return gpu_gemm(dry(), F32(1, 1), F32(1, n), F32(n, 1), NULL, NULL, 1, 0, GEMM_IDENTITY, NULL);
}

static gpu_status select_gemm(int64_t m, int64_t n)
{
    gemm_plan *made;
    gpu_status status = gpu_gemm_select(
        device, &(gemm_descriptor)GEMM_DESCRIPTOR(.dtype = GPU_F16, .m = m, .n = n, .k = 8), NULL,
        &made);
    release_later(made);
    return status;
}

static gpu_status gemm_plan_rows(int64_t n)
{
    return select_gemm(n, 8);
}

static gpu_status gemm_plan_columns(int64_t n)
{
    return select_gemm(8, n);
}

static gpu_status gemm_group_count(int64_t n)
{
    gpu_tensor *empty = new_memory(GPU_MAX_GEMM_GROUPS * sizeof *empty);
    gemm_groups *made;
    gpu_status status =
        gpu_gemm_groups_prepare(device, empty, empty, empty, NULL, (size_t)n, NULL, &made);
    release_later(made);
    return status;
}

static gpu_status flash(int64_t keys, int64_t width)
{
    const gpu_tensor *query = F32(1, 1, 1, width), *key = F32(1, 1, keys, width);
    return gpu_flash_sdpa(dry(), query, NULL, query, key, key, 1, false, NULL);
}

static gpu_status flash_keys(int64_t n)
{
    return flash(n, 8);
}

static gpu_status flash_width(int64_t n)
{
    return flash(1, n);
}

static gpu_status gguf_rows(int64_t n)
{
    return gpu_gguf_mmvq(dry(), F32(n), OF(GPU_U8, n, 34), F32(32), GPU_GGUF_Q8_0);
}

static gpu_status moe_experts(int64_t n)
{
    const gpu_tensor *row = OF(GPU_F16, 1, 8), *index = OF(GPU_I32, 1);
    return gpu_moe_wmma(dry(), row, OF(GPU_F16, n, 8, 8), row, index, index, NULL, NULL);
}

static gpu_status image_side(int64_t n)
{
    return gpu_grid_sample(dry(), F32(1, 1, 1, 1), F32(1, 1, 1, n), F32(1, 1, 1, 2), NULL);
}

static gpu_status roi_samples(int64_t n)
{
    return gpu_roi_align(dry(), F32(1, 1, 1, 1), F32(1, 1, 4, 4), F32(1, 5),
                         &(gpu_roi_align_params)GPU_ROI_ALIGN_PARAMS(.sampling_ratio = as_int(n)));
}

static gpu_status quantized_linear_depth(int64_t n)
{
    return gpu_quantized_linear(dry(), F32(1), F32(n), OF(GPU_I8, 1, n), F32(1), NULL);
}

/* ---- The evidence pipeline, and files ---- */

static gpu_status make_pipeline(gpu_evidence_params params)
{
    gpu_evidence_pipeline *made;
    params.struct_size = sizeof params;
    gpu_status status = gpu_evidence_pipeline_create(device, &params, &made);
    release_later(made);
    return status;
}

static gpu_status evidence_entities(int64_t n)
{
    return make_pipeline((gpu_evidence_params){.entities = n, .windows = 4096});
}

static gpu_status evidence_rules(int64_t n)
{
    const gpu_evidence_rule *rules = new_memory(GPU_EVIDENCE_MAX_RULES * sizeof *rules);
    return make_pipeline(
        (gpu_evidence_params){.entities = 1, .windows = 1, .rules = rules, .rule_count = n});
}

/* The rest is a hole, which takes no room. */
static const char *file_of(const bytes *start, int64_t size)
{
    const char *path = path_in(use_empty_cache(), "file");
    assert_true(os_file_replace(path, &(os_bytes){start->data, start->size}, 1));
    assert_int_equal(truncate(path, MIN(size, TWO_TO(36))), 0);
    return path;
}

static gpu_status tuning_choices(int64_t n)
{
    bytes text = {0};
    tuning_add_header(&text, &device_info);
    for (int i = 0; i < MIN(n, 2 * TUNING_MOST_CHOICES); i++)
        bytes_print(&text, "%05d\tx\n", i);
    bytes_print(&text, "crc32 %08" PRIx32 "\n", tuning_crc32(text.data, text.size));
    own(OWNED_MEMORY, text.data);
    return fft_tuning_import(device, file_of(&text, (int64_t)text.size), NULL);
}

static gpu_status tuning_bytes(int64_t n)
{
    return fft_tuning_import(device, file_of(&(bytes){"tandem-tuning 1\n", 16}, n), NULL);
}

static gpu_status case_bytes(int64_t n)
{
    /* Its contract claims nearly all of the file. */
    uint64_t start[] = {0, (uint64_t)MIN(n, TWO_TO(36)) - 16, 1 | TWO_TO(32), 1, TWO_TO(32)};
    memcpy(start, "GPUCASE1", sizeof *start);
    gpu_case *stored;
    return gpu_case_open(file_of(&(bytes){(char *)start, sizeof start}, n), &stored);
}

static void grow_entry(void *folder, const os_file *file)
{
    assert_int_equal(truncate(path_in(folder, file->name), 256 * MIB + 1), 0);
}

static gpu_status load_grown_entry(int64_t unused)
{
    const char *folder = use_empty_cache();
    bytes key = {"key", 3}, value = {0};
    cache_store(&key, "value", 5);
    os_list_files(folder, grow_entry, (void *)folder);
    assert_false(cache_load(&key, &value));
    return GPU_OK;
}

typedef struct limit {
    sized_call *call;
    int64_t most;
    gpu_status status;
    const char *words;
} limit;

/* On NULL_LARGE. `most` is accepted, and one more refused. */
static const limit limits[] = {
    {struct_words, 2048, GPU_ERR_INVALID, "struct_size"},
    {buffer_bytes, 80 * GIB, GPU_ERR_UNSUPPORTED, "largest buffer"},
    {tensor_rank, 8, GPU_ERR_INVALID, "rank 9"},
    {tensor_floats, TWO_TO(61) - 1, GPU_ERR_INVALID, "overflows"},
    {tensor_stride, TWO_TO(61) - 2, GPU_ERR_INVALID, "overflows"},
    {kernel_words, 512, GPU_ERR_INVALID, "2048 bytes"},
    {kernel_addresses, 32, GPU_ERR_INVALID, "32 addresses"},
    {kernel_threads, 1024, GPU_ERR_UNSUPPORTED, "allows 1024"},
    {kernel_shared_bytes, 227 * KIB, GPU_ERR_UNSUPPORTED, "shared memory"},
    {launch_groups, UINT32_MAX, GPU_ERR_UNSUPPORTED, "groups on axis 2"},
    {fft_rank, 8, GPU_ERR_INVALID, "rank 9"},
    {fft_rows, 80 * MIB, GPU_ERR_UNSUPPORTED, "largest buffer"},
    {fft_rows_by_functions, TWO_TO(37), GPU_ERR_UNSUPPORTED, "2^38 points"},
    {convolution_rank, 8, GPU_ERR_INVALID, "rank 9"},
    {op_elements, TWO_TO(40), GPU_ERR_UNSUPPORTED, "2^40 elements"},
    {op_elements_beside_an_empty_axis, TWO_TO(40), GPU_ERR_UNSUPPORTED, "2^40 elements"},
    {op_index_in_i32, TWO_TO(31), GPU_ERR_INVALID, "make it i64"},
    {op_scratch_bytes, 80 * GIB, GPU_ERR_UNSUPPORTED, "largest buffer"},
    {op_launches, TWO_TO(20), GPU_ERR_UNSUPPORTED, "launches"},
    {op_groups, UINT32_MAX, GPU_ERR_UNSUPPORTED, "groups of threads"},
    {group_norm_rank, 7, GPU_ERR_INVALID, "at most 7 axes"},
    {gemm_depth, LONGEST_GEMM, GPU_ERR_UNSUPPORTED, "split the product"},
    {gemm_plan_rows, LONGEST_GEMM, GPU_ERR_UNSUPPORTED, "split the product"},
    {gemm_plan_columns, LONGEST_GEMM, GPU_ERR_UNSUPPORTED, "split the product"},
    {flash_keys, LONGEST_GEMM, GPU_ERR_UNSUPPORTED, "rows"},
    {flash_width, 256, GPU_ERR_UNSUPPORTED, "the most is 256"},
    {gguf_rows, LONGEST_GEMM, GPU_ERR_UNSUPPORTED, "split the product"},
    {moe_experts, 16384, GPU_ERR_UNSUPPORTED, "experts"},
    {image_side, TWO_TO(24), GPU_ERR_INVALID, "2^24"},
    {roi_samples, 1024, GPU_ERR_INVALID, "at most 1024"},
    {evidence_entities, 4096, GPU_ERR_INVALID, "cells"},
    {evidence_rules, 4096, GPU_ERR_INVALID, "at most 4096"},
    {tuning_choices, 16384, GPU_ERR_INVALID, "over 16384 choices"},
};

/* Powers of two, primes, and numbers with many divisors. */
static const int64_t huge[] = {TWO_TO(38) + 7,  963761198400,       TWO_TO(40) + 15, TWO_TO(45),
                               TWO_TO(50) - 27, 897612484786617600, TWO_TO(55) - 55, TWO_TO(61) - 1,
                               TWO_TO(62),      INT64_MAX};

/* Another limit, or an overflow, may come first. */
static void refuses_what_is_huge(const limit *row)
{
    for (size_t i = 0; i < COUNT_OF(huge); i++) {
        gpu_status status = huge[i] > row->most ? within_bounds(row->call, huge[i]) : row->status;
        CHECK(status == row->status || status == GPU_ERR_INVALID || status == GPU_ERR_UNSUPPORTED,
              "%" PRId64 " gave %s", huge[i], gpu_status_name(status));
    }
}

static void hold(size_t row)
{
    const limit *one = &limits[row];
    switch_to_device(open_null_device(NULL_LARGE));
    OK(within_bounds(one->call, one->most));
    REFUSED(within_bounds(one->call, one->most + 1), one->status, one->words);
    refuses_what_is_huge(one);
}

/* On any device. Where these begin depends on the device or the problem, or what is just within
 * them is costly. */
static const limit loose_limits[] = {
    {fft_length, TWO_TO(38), GPU_ERR_UNSUPPORTED, "2^38 points"},
    {fft_length, TWO_TO(37) + 8, GPU_ERR_UNSUPPORTED, "largest buffer"},
    {fft_length_of_few_values, TWO_TO(38), GPU_ERR_UNSUPPORTED, "2^38 points"},
    {convolution_length, TWO_TO(37) + 8, GPU_ERR_UNSUPPORTED, "largest buffer"},
    {convolution_of_broadcasts, TWO_TO(37) + 8, GPU_ERR_UNSUPPORTED, "largest buffer"},
    {gemm_group_count, 8192, GPU_ERR_UNSUPPORTED, "at most 8192"},
    {tuning_bytes, 35 * MIB, GPU_ERR_IO, "35 MiB"},
    {case_bytes, TWO_TO(35), GPU_ERR_INVALID, "stage 1 (contract) has a length"},
};

static void refuse_on_a_device(size_t row)
{
    const limit *one = &loose_limits[row];
    REFUSED(within_bounds(one->call, one->most + 1), one->status, one->words);
    refuses_what_is_huge(one);
}

static void refuse_on_null_devices(size_t row)
{
    switch_to_device(open_null_device(row % 2 ? NULL_WEAK : NULL_LARGE));
    refuse_on_a_device(row / 2);
}

static void the_longest_prime_has_small_tables(size_t row)
{
    switch_to_device(open_null_device(NULL_LARGE));
    OK(within_bounds(fft_length_of_few_values, TWO_TO(38) - 45));
}

static gpu_status vendors_fft_length(int64_t n)
{
    return plan((fft_params){.rank = 1, .shape = {n}, .engine = "vendor"});
}

/* The data fits, and Bluestein's twice as much does not. */
static void vkfft_refuses_a_long_prime_before_its_tables(size_t row)
{
    skip_unless(TANDEM_VKFFT && backend_is("vulkan"), "VkFFT");
    int64_t prime = (int64_t)MIN(device_info.max_buffer_bytes, 4 * GIB) / 16 + 1;
    while (smallest_factor(prime) < prime)
        prime++;
    REFUSED(within_bounds(vendors_fft_length, prime), GPU_ERR_UNSUPPORTED, "workspace or more");
}

static void a_huge_cache_entry_is_a_miss(size_t row)
{
    OK(within_bounds(load_grown_entry, 0));
}

/* Half of a pointer would be taken for a whole one. */
static void a_struct_size_within_a_field_is_refused(size_t row)
{
    switch_to_device(open_null_device(NULL_WEAK));
    gpu_stream_params params = {offsetof(gpu_stream_params, scratch) + 3,
                                .scratch = new_buffer(16, NULL)};
    gpu_stream *none;
    REFUSED(gpu_stream_create(device, &params, &none), GPU_ERR_INVALID, "struct_size");
}

/* It has a launch for each 2^17 of the depth, and its scratch is known before the first. */
static void a_hopeless_rehearsal_ends_at_once(size_t row)
{
    switch_to_device(open_null_device(NULL_LARGE));
    REFUSED(within_bounds(quantized_linear_depth, TWO_TO(39)), GPU_ERR_UNSUPPORTED, "scratch");
}

/* It is one launch, of 2^32 groups. */
static void an_op_with_no_rehearsal_bounds_its_groups(size_t row)
{
    switch_to_device(open_null_device(NULL_WEAK));
    const gpu_tensor out = {NULL, 0, GPU_BF16, 3, {INT32_MAX, 16, 30}, {1, TWO_TO(31), TWO_TO(35)}};
    const gpu_tensor input = {NULL, 58, GPU_BF16, 3, {INT32_MAX, 16, 30}, {58, 17, -1}};
    REFUSED(gpu_sqrt(dry(), &out, &input), GPU_ERR_UNSUPPORTED, "split the tensors");
}

/* A launch for each few thousand steps, none of which needs scratch. */
static void an_endless_rehearsal_ends(size_t row)
{
    switch_to_device(open_null_device(NULL_LARGE));
    const gpu_tensor *one = OF(GPU_I32, 1);
    REFUSED(gpu_ctc_loss(dry(), SCALAR(GPU_F32), NULL, F32(TWO_TO(39), 1, 1), OF(GPU_I32, 1, 1),
                         one, one, NULL),
            GPU_ERR_UNSUPPORTED, "launches");
}

const test_case limits_tests[] = {
    TEST(hold, COUNT_OF(limits), NO_DEVICE),
    TEST(refuse_on_null_devices, 2 * COUNT_OF(loose_limits), NO_DEVICE),
    TEST(refuse_on_a_device, COUNT_OF(loose_limits)),
    TEST(the_longest_prime_has_small_tables, 0, NO_DEVICE),
    TEST(vkfft_refuses_a_long_prime_before_its_tables, 0),
    TEST(a_huge_cache_entry_is_a_miss, 0, NO_DEVICE),
    TEST(a_struct_size_within_a_field_is_refused, 0, NO_DEVICE),
    TEST(a_hopeless_rehearsal_ends_at_once, 0, NO_DEVICE),
    TEST(an_op_with_no_rehearsal_bounds_its_groups, 0, NO_DEVICE),
    TEST(an_endless_rehearsal_ends, 0, NO_DEVICE | SLOW),
    {0},
};
