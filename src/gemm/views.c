/* Products of tensor views: their checks, and their batches. */
#include "gemm/problem.h"

#include "ops/batches.h"

#include <inttypes.h>

static int64_t values_per_element(const gemm_views *views)
{
    return views->is_binary ? 8 : values_of[value_type_of(views->a->dtype)].bits == 4 ? 2 : 1;
}

static bool has_b_by_columns(const gemm_views *views)
{
    return values_per_element(views) > 1 && views->packed_layout == GEMM_RCR;
}

gemm_matrix gemm_matrix_of(const gpu_tensor *view, bool swaps_axes)
{
    if (!view)
        return (gemm_matrix){0};
    return (gemm_matrix){view_location(view),
                         {0, view_step(view, !swaps_axes), view_step(view, swaps_axes)}};
}

gpu_status gemm_problem_of(const gemm_views *views, gemm_problem *problem)
{
    const gpu_tensor *a = views->a, *d = views->d;
    int64_t packing = values_per_element(views), result_packing = views->is_binary ? 1 : packing;
    int64_t m = d->shape[d->rank - 2], n = d->shape[d->rank - 1], k = a->shape[a->rank - 1];
    if (m > MAX_GEMM_SIZE || n > MAX_GEMM_SIZE / result_packing || k > MAX_GEMM_SIZE / packing)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "M, N and K take %" PRId64 ", %" PRId64 " and %" PRId64
                        " elements, and each may hold at most %d values; split the product",
                        m, n, k, MAX_GEMM_SIZE);
    bool adds_c = views->c && views->beta != 0;
    *problem = (gemm_problem){
        .stored = views->is_binary ? VALUE_BIT : value_type_of(a->dtype),
        .result = value_type_of(d->dtype),
        .batch = 1,
        .m = m,
        .n = n * result_packing,
        .k = k * packing,
        .of = {gemm_matrix_of(a, false), gemm_matrix_of(views->b, !has_b_by_columns(views)),
               gemm_matrix_of(adds_c ? views->c : NULL, false), gemm_matrix_of(d, false),
               gemm_matrix_of(views->bias, false)},
        .b_is_packed_by_n = packing > 1 && !has_b_by_columns(views),
        .adds_c = adds_c,
        .bias_is_i32 = views->bias && views->bias->dtype == GPU_I32,
        .epilogue = views->epilogue,
        .alpha = views->alpha,
        .beta = adds_c ? views->beta : 0,
    };
    return GPU_OK;
}

static op_rule bias_types(const gpu_tensor *a)
{
    if (!a || type_of(a) & FLOATS)
        return type_of(a);
    return TYPE(GPU_F32) | (type_of(a) & FP8S ? 0 : TYPE(GPU_I32));
}

gpu_status gemm_begin(op_call *call, gpu_stream *stream, const char *function, op_rule types,
                      const gemm_views *views)
{
    const gpu_tensor *d = views->d, *a = views->a, *b = views->b, *c = views->c;
    const gpu_tensor *bias = views->bias;
    return OP_BEGIN(call, stream, function, READS(a, types), READS(b, type_of(a)),
                    READS(c, type_of(a) | MAY_BE_NULL | MAY_BE_OUTPUT),
                    READS(bias, bias_types(a) | MAY_BE_NULL),
                    WRITES(d, views->is_binary ? TYPE(GPU_I32) : type_of(a)));
}

static gpu_status check_options(const op_call *call, const gemm_views *views)
{
    if ((unsigned)views->epilogue > GEMM_BIAS_SILU)
        return op_refuse(call, "epilogue is %d, which is no gemm_epilogue", views->epilogue);
    if ((unsigned)views->packed_layout > GEMM_RRR)
        return op_refuse(call, "layout is %d, which is no gemm_layout", views->packed_layout);
    if (!views->bias != (views->epilogue == GEMM_IDENTITY))
        return op_refuse(call, "%s",
                         views->bias ? "bias is given, and the identity epilogue takes none"
                                     : "bias is NULL, and the epilogue takes one");
    return GPU_OK;
}

/* That a view has these last two axes, and others that broadcast to those of `d`. */
static gpu_status expect_matrices(const op_call *call, const gpu_tensor *view, const gpu_tensor *d,
                                  int64_t rows, int64_t columns)
{
    gpu_tensor wanted = *view;
    for (int back = 3; back <= view->rank; back++)
        if (view->shape[view->rank - back] != 1)
            wanted.shape[view->rank - back] = d->shape[d->rank - back];
    wanted.shape[view->rank - 2] = rows;
    wanted.shape[view->rank - 1] = columns;
    return expect_like(call, view, &wanted);
}

gpu_status gemm_check_views(const op_call *call, const gemm_views *views, int most_rank)
{
    const gpu_tensor *a = views->a, *d = views->d;
    GPU_TRY(check_options(call, views));
    GPU_TRY(expect_rank(call, d, 2, most_rank));
    GPU_TRY(expect_rank(call, a, 2, d->rank));
    GPU_TRY(expect_rank(call, views->b, 2, d->rank));
    gemm_problem problem;
    gpu_status status = gemm_problem_of(views, &problem);
    if (status != GPU_OK)
        return op_fail(call, status, "%s", gpu_last_error());
    int64_t packing = values_per_element(views);
    if (problem.b_is_packed_by_n && problem.n % packing)
        return op_refuse(call, "d has %" PRId64 " columns, and in GEMM_RRR b has them in eights",
                         problem.n);
    GPU_TRY(expect_matrices(call, a, d, problem.m, problem.k / packing));
    GPU_TRY(has_b_by_columns(views)
                ? expect_matrices(call, views->b, d, problem.n, problem.k / packing)
                : expect_matrices(call, views->b, d, problem.k, problem.n / packing));
    GPU_TRY(expect_broadcast(call, views->c, d));
    return EXPECT_SHAPE(call, views->bias, problem.n);
}

static batch_axes list_batch_axes(const gemm_views *views, bool adds_c)
{
    const gpu_tensor *d = views->d, *all[] = {views->a, views->b, adds_c ? views->c : NULL, d};
    joint_axis listed[GPU_MAX_RANK] = {0};
    for (int from_end = 2; from_end < d->rank; from_end++) {
        listed[from_end - 2].length = d->shape[d->rank - 1 - from_end];
        for (int i = 0; i < OF_BIAS; i++)
            listed[from_end - 2].steps[i] = all[i] ? (uint64_t)view_step(all[i], from_end) : 0;
    }
    return join_axes(listed, d->rank - 2);
}

/* Matrices of `a` that meet the same `b`, and lie like the rows of one, are one. */
static void stack_batch(gemm_problem *problem)
{
    bool stacks =
        problem->of[OF_B].steps[BATCH_STEP] == 0 && problem->batch <= MAX_GEMM_SIZE / problem->m;
    for (int i = 0; i < OF_BIAS && problem->m > 1; i++) {
        const int64_t *steps = problem->of[i].steps;
        stacks &= i == OF_B ||
                  (uint64_t)steps[BATCH_STEP] == (uint64_t)steps[ROW_STEP] * (uint64_t)problem->m;
    }
    if (!stacks)
        return;
    for (int i = 0; i < OF_BIAS; i++) {
        int64_t *steps = problem->of[i].steps;
        if (i != OF_B && problem->m == 1)
            steps[ROW_STEP] = steps[BATCH_STEP];
        steps[BATCH_STEP] = 0;
    }
    problem->m *= problem->batch;
    problem->batch = 1;
}

static gpu_status multiply_batches(op_call *call, const gemm_views *views,
                                   const gemm_preference *preference)
{
    gemm_problem first;
    GPU_TRY(gemm_problem_of(views, &first));
    const batch_axes joined = list_batch_axes(views, first.adds_c);
    first.batch = joined.axes[0].length;
    for (int i = 0; i < OF_BIAS; i++)
        first.of[i].steps[BATCH_STEP] = (int64_t)joined.axes[0].steps[i];
    stack_batch(&first);

    for (int64_t run = 0; run < joined.runs; run++) {
        gemm_problem problem = first;
        for (int i = 0; i < OF_BIAS; i++)
            problem.of[i].at.offset += start_of_run(&joined, run, i);
        gemm_choice choice;
        uint64_t used = call->scratch_used;
        GPU_TRY(gemm_choose(op_device(call), &problem, preference, &choice));
        GPU_TRY(gemm_steps(call, &problem, &choice));
        call->scratch_used = used;
    }
    return GPU_OK;
}

gpu_status multiply_views(op_call *call, const gemm_views *views, const gemm_preference *preference)
{
    gpu_status status = tensor_count(views->d) ? multiply_batches(call, views, preference) : GPU_OK;
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "%s: %s", call->name, gpu_last_error());
}
