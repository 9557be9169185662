/* GEMM plans: a descriptor's views, and the choice that was made for them. */
#include "gemm/problem.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_ALIGNMENT 16

struct gemm_plan {
    gpu_object object;
    gemm_descriptor descriptor; /* With its defaults filled in. */
    gpu_tensor layouts[GEMM_PLACES];
    gemm_problem problem;
    gemm_choice choice;
};

static void destroy_plan(gpu_object *object)
{
    (void)object;
}

static gpu_status check_descriptor(gemm_descriptor *wanted)
{
    gpu_tensor model = {.dtype = wanted->dtype};
    op_rule type = gpu_dtype_size(model.dtype) ? TYPE(model.dtype) : 0;
    if (wanted->binary ? model.dtype || wanted->epilogue : !(type & GEMM_TYPES))
        return gpu_fail(GPU_ERR_INVALID, "%s",
                        wanted->binary ? "a binary product has no dtype and no epilogue"
                                       : "dtype must be a float, fp8, i8, u8, i4x2 or u4x2");
    if (wanted->m < 0 || wanted->n < 0 || wanted->k < 0 || wanted->batch_count < 0)
        return gpu_fail(GPU_ERR_INVALID,
                        "m, n, k and batch_count are %" PRId64 ", %" PRId64 ", %" PRId64
                        " and %" PRId64 "; none may be negative",
                        wanted->m, wanted->n, wanted->k, wanted->batch_count);
    if (wanted->alignment & (wanted->alignment - 1))
        return gpu_fail(GPU_ERR_INVALID, "alignment is %zu, which is no power of two",
                        wanted->alignment);
    if (!wanted->epilogue)
        wanted->bias_dtype = 0;
    else if (!wanted->bias_dtype)
        wanted->bias_dtype = type & FLOATS ? wanted->dtype : GPU_F32;
    wanted->batch_count = MAX(wanted->batch_count, 1);
    wanted->alignment = wanted->alignment ? wanted->alignment : DEFAULT_ALIGNMENT;
    return GPU_OK;
}

/* The layout of a batch of row-major matrices whose rows hold `columns` values. */
static gpu_status lay_out(gemm_plan *plan, int which, int64_t rows, int64_t columns)
{
    const gemm_descriptor *wanted = &plan->descriptor;
    const int64_t pitches[] = {wanted->lda, wanted->ldb, wanted->ldc, wanted->ldd};
    const int64_t strides[] = {wanted->stride_a, wanted->stride_b, wanted->stride_c,
                               wanted->stride_d};
    gpu_dtype dtype = !wanted->binary ? wanted->dtype : which <= OF_B ? GPU_U8 : GPU_I32;
    int64_t packing = wanted->binary && which <= OF_B ? 8 : TYPE(dtype) & NIBBLES ? 2 : 1;
    if (columns % packing)
        return gpu_fail(GPU_ERR_INVALID,
                        "a row of %c has %" PRId64 " values, which must be a multiple of %" PRId64,
                        "ABCD"[which], columns, packing);
    int64_t length = columns / packing, pitch = pitches[which] ? pitches[which] : length;
    if (pitch < length)
        return gpu_fail(GPU_ERR_INVALID, "ld%c is %" PRId64 ", and must be at least %" PRId64,
                        "abcd"[which], pitch, length);
    plan->layouts[which] = (gpu_tensor){.dtype = dtype,
                                        .rank = 3,
                                        .shape = {wanted->batch_count, rows, length},
                                        .strides = {strides[which], pitch, 1}};
    return GPU_OK;
}

static gpu_status lay_out_all(gemm_plan *plan)
{
    const gemm_descriptor *wanted = &plan->descriptor;
    bool by_columns = wanted->layout == GEMM_RCR;
    GPU_TRY(lay_out(plan, OF_A, wanted->m, wanted->k));
    GPU_TRY(lay_out(plan, OF_B, by_columns ? wanted->n : wanted->k,
                    by_columns ? wanted->k : wanted->n));
    GPU_TRY(lay_out(plan, OF_C, wanted->m, wanted->n));
    GPU_TRY(lay_out(plan, OF_D, wanted->m, wanted->n));
    if (by_columns && !wanted->binary && !(TYPE(wanted->dtype) & NIBBLES))
        plan->layouts[OF_B] = view_move(&plan->layouts[OF_B], 1, 2);
    plan->layouts[OF_BIAS] = (gpu_tensor){NULL, 0, wanted->bias_dtype, 1, {wanted->n}, {1}};
    return GPU_OK;
}

/* The plan's views at the places given, checked as an op's would be. */
typedef struct placed_views {
    gpu_tensor tensors[GEMM_PLACES];
    gemm_views views;
    op_call call;
} placed_views;

static gpu_status place_views(const gemm_plan *plan, gpu_stream *stream, const char *function,
                              const gpu_location *places, bool has_c, placed_views *placed)
{
    const gemm_descriptor *wanted = &plan->descriptor;
    gpu_tensor *tensors = placed->tensors;
    for (int i = 0; i < GEMM_PLACES; i++) {
        tensors[i] = plan->layouts[i];
        tensors[i].buffer = places[i].buffer;
        tensors[i].offset = places[i].offset;
    }
    placed->views = (gemm_views){&tensors[OF_D],
                                 &tensors[OF_A],
                                 &tensors[OF_B],
                                 has_c ? &tensors[OF_C] : NULL,
                                 wanted->epilogue ? &tensors[OF_BIAS] : NULL,
                                 .alpha = 1,
                                 .beta = 1,
                                 wanted->epilogue,
                                 wanted->binary,
                                 wanted->layout};
    return gemm_begin(&placed->call, stream, function, GEMM_TYPES, &placed->views);
}

static gpu_status choose_and_compile(gemm_plan *plan, const gemm_preference *preference)
{
    gpu_device *device = plan->object.device;
    GPU_TRY(check_descriptor(&plan->descriptor));
    GPU_TRY(lay_out_all(plan));
    /* The least aligned offsets that a run may have. */
    gpu_location places[GEMM_PLACES];
    for (int i = 0; i < GEMM_PLACES; i++)
        places[i] = (gpu_location){NULL, MAX(MIN(plan->descriptor.alignment, DEFAULT_ALIGNMENT),
                                             gpu_dtype_size(plan->layouts[i].dtype))};
    placed_views placed;
    gpu_stream checker = checking_stream(device, true);
    GPU_TRY(
        place_views(plan, &checker, "gpu_gemm_select", places, !plan->descriptor.binary, &placed));
    GPU_TRY(gemm_check_views(&placed.call, &placed.views, 3));

    gemm_problem *problem = &plan->problem;
    GPU_TRY(gemm_problem_of(&placed.views, problem));
    problem->batch = plan->descriptor.batch_count;
    for (int i = 0; i < OF_BIAS && problem->batch > 1; i++)
        if (tensor_count(&placed.tensors[i]) && (i != OF_C || problem->adds_c))
            problem->of[i].steps[BATCH_STEP] =
                placed.tensors[i].strides[0] * (int64_t)gpu_dtype_size(placed.tensors[i].dtype);
    GPU_TRY(gemm_choose(device, problem, preference, &plan->choice));

    /* A run whose alpha is zero has a kernel of its own. */
    gemm_problem unscaled = *problem;
    unscaled.alpha = 0;
    placed.call.rehearsing = true;
    GPU_TRY(gemm_steps(&placed.call, problem, &plan->choice));
    return plan->descriptor.binary ? GPU_OK : gemm_steps(&placed.call, &unscaled, &plan->choice);
}

gpu_status gpu_gemm_select(gpu_device *device, const gemm_descriptor *descriptor,
                           const gemm_preference *preference, gemm_plan **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(descriptor);
    gemm_descriptor wanted;
    gemm_preference preferred;
    GPU_TRY(READ_SIZED(gemm_descriptor, &wanted, descriptor));
    GPU_TRY(read_preference(preference, &preferred));
    GPU_TRY(device_check(device));
    gemm_plan *plan = object_create(device, sizeof *plan, destroy_plan);
    if (!plan)
        return fail_host_memory();
    plan->descriptor = wanted;
    gpu_status status = choose_and_compile(plan, &preferred);
    if (status != GPU_OK) {
        object_release(plan);
        return status;
    }
    log_line(GPU_LOG_INFO, "planned a %s GEMM of %" PRId64 " x %" PRId64 " x %" PRId64 " on %s",
             values_of[plan->problem.stored].name, wanted.m, wanted.n, wanted.k,
             gpu_gemm_provider_name(plan->choice.provider));
    *out = plan;
    return GPU_OK;
}

void gpu_gemm_plan_destroy(gemm_plan *plan)
{
    object_release(plan);
}

/* Checks the arguments, and gives the problem with them in it. */
static gpu_status bind(const gemm_plan *plan, gpu_stream *stream, const char *function,
                       const gemm_args *given, placed_views *placed, gemm_problem *problem)
{
    gemm_args args;
    GPU_TRY(READ_SIZED(gemm_args, &args, given));
    const gemm_descriptor *wanted = &plan->descriptor;
    if (wanted->binary && (args.alpha != 1 || args.beta != 0 || args.c.buffer))
        return gpu_fail(GPU_ERR_INVALID, "a binary product takes alpha 1, beta 0 and no C");
    if (args.bias.buffer && !wanted->epilogue)
        return gpu_fail(GPU_ERR_INVALID, "bias is given, and the identity epilogue takes none");
    bool has_c = args.c.buffer && args.beta != 0;
    const gpu_location places[] = {args.a, args.b, has_c ? args.c : (gpu_location){0}, args.d,
                                   args.bias};
    GPU_TRY(place_views(plan, stream, function, places, has_c, placed));
    *problem = plan->problem;
    for (int i = 0; i < GEMM_PLACES; i++) {
        if (places[i].offset % wanted->alignment)
            return op_fail(&placed->call, GPU_ERR_MISALIGNED,
                           "%s: offset %zu is not a multiple of %zu; select a plan with a smaller "
                           "`alignment`",
                           op_name_of(&placed->call, &placed->tensors[i]), places[i].offset,
                           wanted->alignment);
        problem->of[i].at = places[i];
    }
    problem->alpha = args.alpha;
    problem->beta = has_c ? args.beta : 0;
    return GPU_OK;
}

gpu_status gpu_gemm_can_implement(const gemm_plan *plan, const gemm_args *args)
{
    REQUIRE(plan);
    REQUIRE(args);
    placed_views placed;
    gemm_problem problem;
    gpu_stream checker = checking_stream(plan->object.device, false);
    return bind(plan, &checker, __func__, args, &placed, &problem);
}

gpu_status gpu_gemm_run(gpu_stream *stream, const gemm_plan *plan, const gemm_args *args)
{
    REQUIRE(stream);
    REQUIRE(plan);
    REQUIRE(args);
    GPU_TRY(check_same_device(stream->object.device, &plan->object, "plan"));
    placed_views placed;
    gemm_problem problem;
    GPU_TRY(bind(plan, stream, __func__, args, &placed, &problem));
    return OP_RUN(&placed.call, gemm_steps(&placed.call, &problem, &plan->choice));
}

size_t gpu_gemm_workspace_size(const gemm_plan *plan)
{
    return plan ? plan->choice.workspace_bytes : 0;
}

gemm_provider gpu_gemm_provider(const gemm_plan *plan)
{
    return plan ? plan->choice.provider : GEMM_PROVIDER_AUTO;
}

/* FNV-1a. */
static uint64_t hash_text(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

gpu_status gpu_gemm_sku(const gemm_plan *plan, gemm_sku *sku)
{
    REQUIRE(plan);
    REQUIRE(sku);
    const gemm_descriptor *wanted = &plan->descriptor;
    const gemm_choice *choice = &plan->choice;
    gemm_sku ours = {.dtype = wanted->dtype,
                     .bias_dtype = wanted->bias_dtype,
                     .layout = wanted->layout,
                     .epilogue = wanted->epilogue,
                     .provider = choice->provider,
                     .math_precision = choice->precision};
    snprintf(ours.architecture, sizeof ours.architecture, "%s",
             choice->provider == GEMM_PROVIDER_CUBLAS ? choice->vendor.architecture
                                                      : choice->units.engine->architecture);
    char all[128];
    snprintf(all, sizeof all, "%d %d %d %d %d %d %s", ours.dtype, ours.bias_dtype, ours.layout,
             ours.epilogue, ours.provider, ours.math_precision, ours.architecture);
    ours.hash = hash_text(all);
    return WRITE_SIZED(gemm_sku, sku, &ours);
}

gpu_status gpu_gemm_precision_guarantee(const gemm_plan *plan, gemm_guarantee *guarantee)
{
    REQUIRE(plan);
    REQUIRE(guarantee);
    /* Parts are added in order, and cuBLAS is allowed no other way of adding its own. */
    gemm_guarantee ours = {.math_precision = plan->choice.precision,
                           .accumulator = values_of[values_of[plan->problem.stored].sum].dtype,
                           .deterministic = true,
                           .bit_stable_on_same_hardware = true};
    return WRITE_SIZED(gemm_guarantee, guarantee, &ours);
}
