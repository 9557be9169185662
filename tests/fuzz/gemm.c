/* Plans for products, and groups of them. The products on tensors are among the ops. */
#include "fuzz.h"

#include "ops.h"

#define MOST_GROUPS 3

const gemm_preference *draw_preference(void)
{
    if (!draw_bool())
        return NULL;
    gemm_preference preference = GEMM_PREFERENCE();
    preference.max_workspace_bytes = draw_seldom();
    preference.prefer_provider = draw_enum(GEMM_PROVIDER_CUBLAS);
    preference.forbid_architecture_specific = draw_bool();
    preference.allow_tf32 = draw_bool();
    trace("max_workspace_bytes %zu, prefer_provider %d, allow_tf32 %d",
          preference.max_workspace_bytes, preference.prefer_provider, preference.allow_tf32);
    return draw_sized(&preference);
}

static gpu_dtype draw_type(void)
{
    static const gpu_dtype usual[] = {GPU_F32, GPU_F16,  GPU_BF16,    GPU_F64,     GPU_I8,
                                      GPU_U8,  GPU_I4X2, GPU_F8_E4M3, GPU_F8_E5M2, GPU_U4X2};
    return rarely() ? (gpu_dtype)draw_enum(GPU_U4X2) : DRAW_FROM(usual);
}

static void draw_descriptor(gemm_descriptor *wanted)
{
    wanted->binary = rarely();
    wanted->dtype = wanted->binary && !rarely() ? 0 : draw_type();
    wanted->bias_dtype = rarely() ? draw_enum(GPU_U4X2) : 0;
    wanted->layout = draw_enum(GEMM_RRR);
    wanted->epilogue = draw_enum(GEMM_BIAS_SILU);
    wanted->alignment = draw_seldom();
    int64_t *sizes[] = {&wanted->m, &wanted->n, &wanted->k};
    int64_t *pitches[] = {&wanted->lda, &wanted->ldb, &wanted->ldc, &wanted->ldd};
    int64_t *strides[] = {&wanted->stride_a, &wanted->stride_b, &wanted->stride_c,
                          &wanted->stride_d};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        trace("size %" PRId64, *sizes[i] = draw_length());
    wanted->batch_count = draw_below(4) == 3 ? draw_length() : 0;
    for (size_t i = 0; i < COUNT_OF(pitches); i++) {
        *pitches[i] = (int64_t)draw_seldom();
        *strides[i] = wanted->batch_count ? draw_length() : 0;
        trace("ld %" PRId64 ", stride %" PRId64, *pitches[i], *strides[i]);
    }
    trace("binary %d, dtype %d, layout %d, epilogue %d, alignment %zu, batch_count %" PRId64,
          wanted->binary, wanted->dtype, wanted->layout, wanted->epilogue, wanted->alignment,
          wanted->batch_count);
}

typedef struct product {
    void *plan;
    const gemm_args *args;
} product;

static gpu_status run_plan(gpu_stream *stream, const void *arguments)
{
    const product *run = arguments;
    return gpu_gemm_run(stream, run->plan, run->args);
}

static gpu_location draw_operand(gpu_device *device)
{
    uint64_t size = rarely() ? (uint64_t)draw_length() : device->info.max_buffer_bytes - KIB;
    return draw_place(device, (tensor_span){0, size}, 16);
}

static void try_plan(gpu_device *device)
{
    gemm_descriptor wanted = GEMM_DESCRIPTOR();
    draw_descriptor(&wanted);
    const gemm_preference *preference = draw_preference();
    gemm_plan *plan;
    if (!MADE(plan, object_release,
              gpu_gemm_select(device, draw_sized(&wanted), preference, &plan)))
        return;
    TRY(gpu_gemm_sku(plan, draw_sized(&(gemm_sku)GEMM_SKU())));
    TRY(gpu_gemm_precision_guarantee(plan, draw_sized(&(gemm_guarantee)GEMM_GUARANTEE())));
    gemm_args args = GEMM_ARGS(draw_real(), .beta = 0);
    args.beta = draw_bool() ? draw_real() : 0;
    args.a = draw_operand(device);
    args.b = draw_operand(device);
    args.d = rarely() ? args.a : draw_operand(device);
    if (draw_bool())
        args.c = draw_bool() ? args.d : draw_operand(device);
    if ((wanted.epilogue != GEMM_IDENTITY) != rarely())
        args.bias = draw_operand(device);
    product run = {plan, draw_sized(&args)};
    lacks_buffers |= run.args->struct_size < sizeof args || (wanted.epilogue && !args.bias.buffer);
    size_t scratch;
    gpu_status status = try_on_streams(device, run_plan, &run, &scratch);
    CHECK(lacks_buffers || TRY(gpu_gemm_can_implement(plan, run.args)) == status,
          "gpu_gemm_can_implement() disagrees with the run");
    CHECK(scratch <= gpu_gemm_workspace_size(plan), "it took %zu bytes of workspace", scratch);
}

static gpu_status run_groups(gpu_stream *stream, const void *arguments)
{
    return gpu_gemm_grouped(stream, ((const product *)arguments)->plan, 1, 1);
}

static gpu_tensor draw_matrix(gpu_device *device, gpu_dtype dtype, int64_t rows, int64_t columns)
{
    gpu_tensor matrix = {.dtype = dtype, .rank = 2, .shape = {rows, columns}};
    draw_strides(matrix.rank, matrix.shape, matrix.strides);
    trace_numbers("shape", matrix.shape, matrix.rank);
    trace_numbers("strides", matrix.strides, matrix.rank);
    gpu_location place = draw_place_for(device, &matrix);
    matrix.buffer = place.buffer;
    matrix.offset = place.offset;
    return matrix;
}

static void try_groups(gpu_device *device)
{
    gpu_tensor a[MOST_GROUPS], b[MOST_GROUPS], c[MOST_GROUPS], d[MOST_GROUPS];
    gpu_dtype dtype = draw_type();
    size_t count = draw_below(MOST_GROUPS + 1), scratch;
    for (size_t i = 0; i < count; i++) {
        int64_t m = draw_length(), n = draw_length(), k = draw_length();
        a[i] = draw_matrix(device, dtype, m, k);
        b[i] = draw_matrix(device, dtype, rarely() ? m : k, n);
        d[i] = i && rarely() ? d[0] : draw_matrix(device, dtype, m, n);
        c[i] = draw_bool() ? d[i] : draw_matrix(device, dtype, m, n);
    }
    const gemm_preference *preference = draw_preference();
    gemm_groups *groups;
    if (!MADE(groups, object_release,
              gpu_gemm_groups_prepare(device, d, a, b, draw_bool() ? c : NULL, count, preference,
                                      &groups)))
        return;
    MUST(try_on_streams(device, run_groups, &(product){groups}, &scratch));
    CHECK(scratch == 0, "groups took scratch");
}

void fuzz_gemm(void)
{
    gpu_device *device = draw_device();
    (draw_below(4) == 3 ? try_groups : try_plan)(device);
}
