/* Between them, these create, plan and run everything. */
#include "../cache_folder.h"
#include "../evidence_cases.h"
#include "../pair.h"
#include "fft/library.h"
#include "fft/tuning.h"
#include "sweep.h"
#include "transform.h"

#include <math.h>

#define PAGE_BYTES (64 * KIB)
/* Past this the Vulkan backend gives a buffer memory of its own. */
#define LARGE_BYTES (33 * MIB)
#define SIDE 8
#define CELLS (SIDE * SIDE)

/* Has a handle that own() does not know destroyed after the attempt. */
#define DEFINE_KEEPER(name, destroy)                                                               \
    static void destroy_##name(void *handle)                                                       \
    {                                                                                              \
        destroy(handle);                                                                           \
    }                                                                                              \
    static void keep_##name(void *handle)                                                          \
    {                                                                                              \
        after_test(destroy_##name, handle);                                                        \
    }
DEFINE_KEEPER(convolution, fft_convolution_destroy)
DEFINE_KEEPER(gemm, gpu_gemm_plan_destroy)
DEFINE_KEEPER(groups, gpu_gemm_groups_destroy)
DEFINE_KEEPER(pipeline, gpu_evidence_pipeline_destroy)

static const char *folder;

static void use_own_folder(void)
{
    folder = use_empty_cache();
}

static void use_no_cache(void)
{
    set_variable("TANDEM_CACHE_DIR", "/dev/null/cache");
}

static void need_vendor(void)
{
    skip_unless(strcmp(other_engine(device), "vendor") == 0, "a vendor's engine");
}

static void need_kernels(void)
{
    need_arithmetic(device);
}

static gpu_status check_filled(gpu_stream *on, gpu_buffer *buffer, size_t offset, uint32_t wanted)
{
    uint32_t words[STEP_GROUP_WORDS];
    STEP(gpu_buffer_read(on, buffer, offset, words, sizeof words));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        CHECK(words[i] == wanted, "word %zu is %u, not %u", i, words[i], wanted);
    return GPU_OK;
}

static gpu_status open_device(void)
{
    gpu_device *opened;
    STEP(gpu_device_open(device_info.selector, &opened));
    switch_to_device(opened);
    check_words(stream, new_zeros(16), 0);
    return GPU_OK;
}

static gpu_status transfers(void)
{
    gpu_buffer_params kinds[] = {
        GPU_BUFFER_PARAMS(.size = 2 * MIB),
        GPU_BUFFER_PARAMS(.size = 2 * MIB, .memory = GPU_MEMORY_PINNED),
        GPU_BUFFER_PARAMS(.size = LARGE_BYTES),
        GPU_BUFFER_PARAMS(.size = 2 * MIB, .memory = GPU_MEMORY_PINNED),
    };
    if (has(GPU_CAP_PIN_HOST))
        kinds[3].host = own(OWNED_MEMORY, aligned_alloc(PAGE_BYTES, 2 * MIB));
    gpu_buffer *buffers[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        STEP(gpu_buffer_create(device, &kinds[i], &buffers[i]));
        own(OWNED_BUFFER, buffers[i]);
    }
    char *wanted = memset(new_memory(2 * MIB), 1, 2 * MIB), *got = new_memory(2 * MIB);
    STEP(gpu_buffer_write(stream, buffers[0], 0, wanted, 2 * MIB));
    STEP(gpu_buffer_fill(stream, buffers[0], 1, 1001, memset(wanted + 1, 7, 1001), 1));
    for (size_t i = 1; i < COUNT_OF(kinds); i++)
        STEP(gpu_buffer_copy(stream, buffers[i], 0, buffers[i - 1], 0, 2 * MIB));
    STEP(gpu_buffer_read(stream, buffers[3], 0, got, 2 * MIB));
    CHECK(memcmp(got, wanted, 2 * MIB) == 0, "the bytes were changed on their way");
    return GPU_OK;
}

static gpu_status streams_and_events(void)
{
    gpu_stream *other;
    STEP(gpu_stream_create(device, NULL, &other));
    own(OWNED_STREAM, other);
    gpu_event_params params = GPU_EVENT_PARAMS(.timing = has(GPU_CAP_TIMING));
    gpu_event *events[2];
    for (int i = 0; i < 2; i++) {
        STEP(gpu_event_create(device, &params, &events[i]));
        own(OWNED_EVENT, events[i]);
    }
    gpu_buffer *words = new_buffer(512, NULL);
    STEP(gpu_event_record(stream, events[0]));
    STEP(gpu_buffer_fill(stream, words, 0, 512, &(uint32_t){5}, 4));
    STEP(gpu_event_record(stream, events[1]));
    STEP(gpu_stream_wait_event(other, events[1]));
    GPU_TRY(check_filled(other, words, 0, 5));
    bool reached;
    STEP(gpu_event_poll(events[1], &reached));
    assert_true(reached);
    double seconds = 0;
    if (params.timing && device_computes(device))
        STEP(gpu_event_elapsed(events[0], events[1], &seconds));
    assert_true(seconds >= 0);
    STEP(gpu_device_wait(device));
    return GPU_OK;
}

GPU_KERNEL_STRUCT(mark_params, gpu_address words; uint32_t mark;);

static gpu_status own_kernel(void)
{
    gpu_kernel_params params = GPU_KERNEL_PARAMS(
            .source = "void main() { store_u32(params.words, global_id(), SCALE * params.mark); }",
            .fields = mark_params_fields, .defines = "SCALE=2u");
    gpu_kernel *kernel;
    STEP(gpu_kernel_create(device, &params, &kernel));
    own(OWNED_KERNEL, kernel);
    gpu_buffer *words = new_buffer(512, NULL);
    STEP(launch(stream, kernel, 1, &(mark_params){.mark = 21}, sizeof(mark_params), words));
    return device_computes(device) ? check_filled(stream, words, 0, 42) : GPU_OK;
}

static gpu_status cold_kernel(void)
{
    STEP(gpu_cache_clear());
    gpu_cache_info info = GPU_CACHE_INFO();
    OK(gpu_cache_get_info(&info));
    assert_int_equal(info.entries, 0);
    return own_kernel();
}

static gpu_status transform(const fft_params *params, const char *engine)
{
    fft_plan *plan;
    STEP(fft_plan_create(device, params, &plan));
    own(OWNED_PLAN, plan);
    fft_plan_info info = FFT_PLAN_INFO();
    OK(fft_plan_get_info(plan, &info));
    CHECK(!engine || strcmp(info.engine, engine) == 0, "the engine is %s", info.engine);
    assert_true(info.forward.passes > 0);
    STEP(run_transform(device, stream, plan, params->shape[0]));
    return GPU_OK;
}

/* A prime, whose tables the device helps to compute. */
static gpu_status native_fft(void)
{
    fft_params params = transform_params(67, "native");
    return transform(&params, "native");
}

static gpu_status vendor_fft(void)
{
    fft_params params = transform_params(16, "vendor");
    params.norm = FFT_NORM_BACKWARD;
    params.only = 0;
    return transform(&params, device->backend->fft_library->name);
}

static void prepare_cold_vendor(void)
{
    need_vendor();
    use_no_cache();
}

static gpu_status cold_vendor_fft(void)
{
    fft_params params = transform_params(17, "vendor");
    return transform(&params, device->backend->fft_library->name);
}

/* What an `auto` plan runs on, and so its last bits, must not depend on a passing want of memory.
 */
static gpu_status remembered_engine(void)
{
    OK(tuning_remember(device, "auto forward dft:16 side c64 16:1 side c64 16:1 norm 0",
                       "vendor vendor"));
    fft_params params = transform_params(16, "auto");
    return transform(&params, device->backend->fft_library->name);
}

static void prepare_remembered_engine(void)
{
    need_vendor();
    use_own_folder();
}

static void prepare_tuning(void)
{
    need_kernels();
    use_own_folder();
}

static void forget_choice(void *unused, const os_file *file)
{
    /* A shelf of one choice is smaller than any kernel. */
    if (file->size < KIB)
        os_file_remove(path_in(folder, file->name));
}

static gpu_status tuning(void)
{
    os_list_files(folder, forget_choice, NULL);
    fft_params params = transform_params(4, "auto");
    params.tune = true;
    return transform(&params, NULL);
}

static gpu_status tuning_files(void)
{
    const char *path = path_in(folder, "tuning.txt");
    STEP(tuning_remember(device, "a problem", "its choice"));
    STEP(fft_tuning_export(device, path));
    tuning_release(device);
    device->tuning = NULL;
    size_t imported;
    STEP(fft_tuning_import(device, path, &imported));
    char choice[TUNING_CHOICE_CAPACITY];
    assert_true(imported == 1 && tuning_find(device, "a problem", false, choice));
    assert_string_equal(choice, "its choice");
    return GPU_OK;
}

/* Small whole numbers, whose sums and products are exact. */
static float cell(int row, int column)
{
    return (float)((5 * row + 3 * column) % SIDE);
}

static gpu_tensor new_square(gpu_dtype dtype)
{
    float reals[CELLS];
    int32_t integers[CELLS];
    for (int i = 0; i < CELLS; i++)
        integers[i] = (int32_t)(reals[i] = cell(i / SIDE, i % SIDE));
    gpu_buffer *buffer = new_buffer(sizeof reals, dtype == GPU_F32 ? (void *)reals : integers);
    return (gpu_tensor){buffer, 0, dtype, 2, {SIDE, SIDE}, {SIDE, 1}};
}

static gpu_status check_square(const gpu_tensor *square, double (*wanted)(int row, int column))
{
    float got[CELLS];
    STEP(gpu_buffer_read(stream, square->buffer, 0, got, sizeof got));
    for (int i = 0; i < CELLS && device_computes(device); i++) {
        double right = wanted(i / SIDE, i % SIDE);
        CHECK(fabs(got[i] - right) <= 1e-5 * fabs(right), "%d is %g, not %g", i, got[i], right);
    }
    return GPU_OK;
}

#define DEFINE_SUM(name, term)                                                                     \
    static double name(int row, int column)                                                        \
    {                                                                                              \
        double sum = 0;                                                                            \
        for (int k = 0; k < SIDE; k++)                                                             \
            sum += (term);                                                                         \
        return sum;                                                                                \
    }
DEFINE_SUM(product, cell(row, k) * cell(k, column))
DEFINE_SUM(convolved, cell(0, k) * cell(row, (column + SIDE - k) % SIDE))
DEFINE_SUM(doubled, k == column ? 2 * cell(row, k) : 0)
DEFINE_SUM(running_sum, k <= column ? cell(row, k) : 0)
DEFINE_SUM(exponentials, exp((double)cell(row, k) - cell(row, column)))
/* Each row has every number below SIDE once. */
DEFINE_SUM(sorted, k < column)
DEFINE_SUM(gathered, k == cell(row, column) ? cell(row, k) : 0)

static double softmax(int row, int column)
{
    return 1 / exponentials(row, column);
}

static gpu_status convolution(void)
{
    fft_convolution_params params =
        FFT_CONVOLUTION_PARAMS(.rank = 2, .shape = {SIDE, SIDE}, .axis_count = 1, .axes = {1},
                               .dtype = GPU_F32);
    fft_convolution *plan;
    STEP(fft_convolution_create(device, &params, &plan));
    keep_convolution(plan);
    gpu_tensor in = new_square(GPU_F32), out = new_square(GPU_F32);
    fft_convolution_buffers buffers =
        FFT_CONVOLUTION_BUFFERS(.input = {in.buffer}, .output = {out.buffer},
                                .filter = {in.buffer});
    STEP(fft_convolve(stream, plan, &buffers));
    return check_square(&out, convolved);
}

static gpu_status gemm(void)
{
    gemm_descriptor descriptor =
        GEMM_DESCRIPTOR(.dtype = GPU_F32, .layout = GEMM_RRR, .m = SIDE, .n = SIDE, .k = SIDE);
    static gemm_provider first_provider;
    gemm_plan *plan;
    STEP(gpu_gemm_select(device, &descriptor, NULL, &plan));
    keep_gemm(plan);
    first_provider = first_provider ? first_provider : gpu_gemm_provider(plan);
    assert_int_equal(gpu_gemm_provider(plan), first_provider);
    gpu_tensor in = new_square(GPU_F32), out = new_square(GPU_F32);
    gemm_args args = GEMM_ARGS(1, .a = {in.buffer}, .b = {in.buffer}, .d = {out.buffer});
    STEP(gpu_gemm_run(stream, plan, &args));
    return check_square(&out, product);
}

static gpu_status grouped_gemm(void)
{
    gpu_tensor in = new_square(GPU_F32), out = new_square(GPU_F32);
    gemm_groups *groups;
    STEP(gpu_gemm_groups_prepare(device, &out, &in, &in, NULL, 1, NULL, &groups));
    keep_groups(groups);
    STEP(gpu_gemm_grouped(stream, groups, 1, 0));
    return check_square(&out, product);
}

static gpu_status plain_ops(void)
{
    gpu_tensor in = new_square(GPU_F32), out = new_square(GPU_F32), index = new_square(GPU_I32);
    STEP(gpu_add(stream, &out, &in, &in));
    GPU_TRY(check_square(&out, doubled));
    STEP(gpu_gather(stream, &out, &in, &index, 1));
    return check_square(&out, gathered);
}

static gpu_status row_ops(void)
{
    gpu_tensor in = new_square(GPU_F32), out = new_square(GPU_F32), index = new_square(GPU_I32);
    STEP(gpu_softmax(stream, &out, &in, 1));
    GPU_TRY(check_square(&out, softmax));
    STEP(gpu_cumsum(stream, &out, &in, 1, false));
    GPU_TRY(check_square(&out, running_sum));
    STEP(gpu_sort(stream, &out, &index, &in, 1, false));
    return check_square(&out, sorted);
}

/* It makes a failed call again without starting afresh, which must give no wrong graph. */
static gpu_status record(const fft_plan *plan, gpu_buffer *data, const signal_values *signal,
                         gpu_graph **out)
{
    fft_buffers buffers = FFT_BUFFERS(.input = data);
    GPU_TRY(gpu_graph_begin(stream));
    gpu_status status = gpu_buffer_write(stream, data, 0, signal, sizeof *signal);
    if (status == GPU_OK && fft_execute(stream, plan, FFT_FORWARD, &buffers) != GPU_OK)
        status = fft_execute(stream, plan, FFT_FORWARD, &buffers);
    gpu_status ended = gpu_graph_end(stream, status == GPU_OK ? out : NULL);
    return status == GPU_OK ? ended : status;
}

static gpu_status graph(void)
{
    fft_plan *plan = new_plan(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {16}, .in_place = true,
                                                      .only = FFT_FORWARD, .engine = "native"));
    signal_values values = known_signal();
    gpu_buffer *data = new_buffer(sizeof values, NULL);
    gpu_stream *other = new_stream(NULL);
    gpu_graph *recorded;
    STEP(record(plan, data, &values, &recorded));
    own(OWNED_GRAPH, recorded);
    STEP(gpu_graph_launch(stream, recorded));
    STEP(gpu_graph_launch(other, recorded));
    STEP(gpu_buffer_read(other, data, 0, &values, sizeof values));
    if (device_computes(device))
        OK(check_spectrum(&values, 16));
    return GPU_OK;
}

static gpu_status evidence(void)
{
    gpu_evidence_params params = GPU_EVIDENCE_PARAMS(.entities = 4, .windows = 64);
    seed_random(1);
    const gpu_evidence_cell *cells = random_cells(&params);
    gpu_location input = {new_buffer(4 * 64 * sizeof *cells, cells)};
    gpu_evidence_pipeline *pipeline;
    gpu_evidence *measured;
    STEP(gpu_evidence_pipeline_create(device, &params, &pipeline));
    keep_pipeline(pipeline);
    STEP(gpu_evidence_measure(stream, pipeline, input));
    STEP(gpu_evidence_admit(stream, pipeline, &measured));
    check_same_evidence(own_evidence(measured), by_reference(&params, cells));
    return GPU_OK;
}

static void close_case(void *stored)
{
    gpu_case_close(stored);
}

static gpu_status case_file(void)
{
    gpu_evidence_params params = GPU_EVIDENCE_PARAMS(.entities = 4, .windows = 64);
    seed_random(1);
    const gpu_evidence_cell *cells = random_cells(&params);
    const char *path = path_in(folder, "a.case");
    gpu_evidence *made, *replayed;
    gpu_case *stored;
    STEP(gpu_evidence_reference(&params, cells, &made));
    own_evidence(made);
    STEP(gpu_case_save(path, made, cells));
    STEP(gpu_case_open(path, &stored));
    after_test(close_case, stored);
    STEP(gpu_case_replay(NULL, stored, &replayed, NULL));
    check_same_evidence(own_evidence(replayed), made);
    return GPU_OK;
}

static pair both;

static void pair_with_cuda(void)
{
    both = open_pair(VULKAN_FIRST);
}

static void pair_within_vulkan(void)
{
    skip_unless(backend_is("vulkan"), "Vulkan");
    both = open_pair(BOTH_VULKAN);
}

static gpu_status shared_buffer(void)
{
    gpu_stream *other;
    OK(gpu_stream_create(both.devices[1], NULL, &other));
    own(OWNED_STREAM, other);
    gpu_shared_params params = GPU_SHARED_PARAMS(.size = 512);
    gpu_buffer *sides[2];
    STEP(gpu_shared_create(both.devices[0], both.devices[1], &params, &sides[0], &sides[1]));
    own(OWNED_BUFFER, sides[0]);
    own(OWNED_BUFFER, sides[1]);
    STEP(gpu_buffer_fill(stream, sides[0], 0, 512, &(uint32_t){9}, 4));
    STEP(gpu_hand_off(stream, other, sides, 1));
    GPU_TRY(check_filled(other, sides[1], 0, 9));
    STEP(gpu_hand_off(other, stream, sides, 1));
    return check_filled(stream, sides[0], 0, 9);
}

#define SCENARIO(function, ...)                                                                    \
    {                                                                                              \
#function, function, __VA_ARGS__                                                           \
    }

const scenario scenarios[] = {
    SCENARIO(open_device, .spares_device = true),
    SCENARIO(transfers, NULL),
    SCENARIO(streams_and_events, NULL),
    SCENARIO(own_kernel, NULL),
    SCENARIO(cold_kernel, use_own_folder),
    SCENARIO(graph, NULL),
    SCENARIO(native_fft, NULL),
    SCENARIO(vendor_fft, need_vendor),
    SCENARIO(cold_vendor_fft, prepare_cold_vendor),
    SCENARIO(remembered_engine, prepare_remembered_engine),
    SCENARIO(tuning, prepare_tuning, .is_costly = true),
    SCENARIO(tuning_files, use_own_folder, .spares_device = true),
    SCENARIO(convolution, NULL),
    SCENARIO(gemm, NULL),
    SCENARIO(grouped_gemm, .is_costly = true),
    SCENARIO(plain_ops, NULL),
    SCENARIO(row_ops, .is_costly = true),
    SCENARIO(evidence, need_kernels),
    SCENARIO(case_file, use_own_folder, .spares_device = true),
    SCENARIO(shared_buffer, pair_within_vulkan, .spares_device = true),
    SCENARIO(shared_buffer, pair_with_cuda, .spares_device = true),
};
