/* What GEMM plans and groups owe a C caller. tests/ops holds their results to PyTorch's. */
#include "harness.h"

#include "core/tasks.h"

#define SIDE 8
#define DEPTH 4096
#define OPERAND_BYTES (sizeof(float) * SIDE * DEPTH)
#define RESULT_BYTES (sizeof(float) * SIDE * SIDE)

static void destroy_plan(void *plan)
{
    gpu_gemm_plan_destroy(plan);
}

static gemm_plan *new_gemm_plan(size_t max_workspace_bytes)
{
    gemm_descriptor descriptor =
        GEMM_DESCRIPTOR(.dtype = GPU_F32, .m = SIDE, .n = SIDE, .k = DEPTH);
    gemm_preference preference = GEMM_PREFERENCE(.prefer_provider = GEMM_PROVIDER_PORTABLE,
                                                 .max_workspace_bytes = max_workspace_bytes);
    gemm_plan *plan;
    OK(gpu_gemm_select(device, &descriptor, &preference, &plan));
    after_test(destroy_plan, plan);
    return plan;
}

static gpu_buffer *new_ones(void)
{
    float *ones = new_memory(OPERAND_BYTES);
    for (size_t i = 0; i < OPERAND_BYTES / sizeof *ones; i++)
        ones[i] = 1;
    gpu_buffer *buffer = new_buffer(OPERAND_BYTES, ones);
    OK(gpu_stream_wait(stream)); /* Other streams read it. */
    return buffer;
}

static void check_results(gpu_stream *on, gpu_buffer *d, float wanted)
{
    const float *got = read_all(on, d);
    for (int i = 0; i < SIDE * SIDE; i++)
        CHECK(got[i] == wanted, "result %d is %g, not %g", i, got[i], wanted);
}

static void refusals_have_their_own_statuses(size_t row)
{
    gemm_plan *plan = new_gemm_plan(0);
    gpu_buffer *ones = new_ones(), *d = new_buffer(RESULT_BYTES + 16, NULL);
    const struct {
        gemm_args args;
        gpu_status status;
        const char *words;
    } cases[] = {
        {GEMM_ARGS(1, .a = {ones}, .b = {ones}, .d = {d, 4}), GPU_ERR_MISALIGNED, "d: offset 4"},
        {GEMM_ARGS(1, .a = {ones, 16}, .b = {ones}, .d = {d}), GPU_ERR_RANGE, "a: needs"},
        {GEMM_ARGS(1, .a = {ones}, .d = {d}), GPU_ERR_INVALID, "b: the buffer is NULL"},
        {GEMM_ARGS(1, .a = {ones}, .b = {ones}, .d = {ones}), GPU_ERR_INVALID, "overlaps a"},
        {GEMM_ARGS(1, .a = {ones}, .b = {ones}, .d = {d}, .c = {d, 16}, .beta = 1), GPU_ERR_INVALID,
         "overlaps c"},
        {GEMM_ARGS(1, .a = {ones}, .b = {ones}, .d = {d}, .bias = {ones}), GPU_ERR_INVALID,
         "takes none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(gpu_gemm_can_implement(plan, &cases[i].args), cases[i].status, cases[i].words);
        REFUSED(gpu_gemm_run(stream, plan, &cases[i].args), cases[i].status, cases[i].words);
    }
}

static void workspace_can_be_capped(size_t row)
{
    gemm_plan *splitting = new_gemm_plan(0), *frugal = new_gemm_plan(1);
    gpu_buffer *ones = new_ones(), *d = new_buffer(RESULT_BYTES, NULL);
    gemm_args args = GEMM_ARGS(1, .a = {ones}, .b = {ones}, .d = {d});
    assert_true(gpu_gemm_workspace_size(splitting) > 0);
    assert_int_equal(gpu_gemm_workspace_size(frugal), 0);
    gpu_stream *tight = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.scratch_limit = 1));
    REFUSED(gpu_gemm_run(tight, splitting, &args), GPU_ERR_SCRATCH_LIMIT, "scratch");
    OK(gpu_gemm_run(tight, frugal, &args));
    check_results(tight, d, DEPTH);

    /* Its sums could overflow in one part. */
    gemm_descriptor deep = GEMM_DESCRIPTOR(.dtype = GPU_U8, .m = 1, .n = 1, .k = 40000);
    gemm_plan *none;
    REFUSED(gpu_gemm_select(device, &deep,
                            &(gemm_preference)GEMM_PREFERENCE(.max_workspace_bytes = 1), &none),
            GPU_ERR_SCRATCH_LIMIT, "max_workspace_bytes is 1");
    assert_null(none);
}

#define USERS 4
#define RUNS 20

typedef struct plan_user {
    const gemm_plan *plan;
    gpu_stream *stream;
    gemm_args args;
} plan_user;

static gpu_status use_plan(void *context, size_t index)
{
    plan_user *user = (plan_user *)context + index;
    for (int run = 0; run < RUNS; run++, user->args.beta = 1)
        GPU_TRY(gpu_gemm_run(user->stream, user->plan, &user->args));
    return GPU_OK;
}

static void one_plan_serves_several_threads(size_t row)
{
    gemm_plan *plan = new_gemm_plan(0);
    gpu_buffer *ones = new_ones();
    plan_user users[USERS];
    for (int i = 0; i < USERS; i++) {
        gpu_buffer *d = new_buffer(RESULT_BYTES, NULL);
        users[i] = (plan_user){plan, new_stream(NULL),
                               GEMM_ARGS(i + 1, .a = {ones}, .b = {ones}, .c = {d}, .d = {d})};
    }
    OK(run_tasks(use_plan, users, USERS));
    for (int i = 0; i < USERS; i++)
        check_results(users[i].stream, users[i].args.d.buffer, (float)((i + 1) * RUNS * DEPTH));
}

static void a_graph_outlives_its_groups_and_their_inputs(size_t row)
{
    gpu_buffer *ones = new_ones(), *results = new_buffer(RESULT_BYTES, NULL);
    gpu_tensor a[2], b[2], d[2];
    for (size_t i = 0; i < 2; i++) {
        a[i] = (gpu_tensor){ones, 0, GPU_F32, 2, {SIDE / 2, DEPTH}, {DEPTH, 1}};
        b[i] = (gpu_tensor){ones, 0, GPU_F32, 2, {DEPTH, SIDE}, {1, DEPTH}};
        d[i] = (gpu_tensor){results, 0, GPU_F32, 2, {SIDE / 2, SIDE}, {SIDE, 1}};
    }
    gemm_groups *groups;
    REFUSED(gpu_gemm_groups_prepare(device, d, a, b, NULL, 2, NULL, &groups), GPU_ERR_INVALID,
            "d of group 0 overlaps d of group 1");
    d[1].offset = RESULT_BYTES / 2;
    OK(gpu_gemm_groups_prepare(device, d, a, b, NULL, 2, NULL, &groups));
    drop(ones);
    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(gpu_gemm_grouped(stream, groups, 2, 0));
    OK(gpu_graph_end(stream, &graph));
    gpu_gemm_groups_destroy(groups);
    OK(gpu_graph_launch(stream, own(OWNED_GRAPH, graph)));
    check_results(stream, results, 2 * DEPTH);
}

/* On CUDA it starts cuBLAS, within the recording. */
static void the_first_product_of_a_device_can_be_recorded(size_t row)
{
    reopen_device();
    gpu_buffer *ones = new_ones(), *results = new_buffer(RESULT_BYTES, NULL);
    gpu_tensor a = {ones, 0, GPU_F32, 2, {SIDE, DEPTH}, {DEPTH, 1}};
    gpu_tensor b = {ones, 0, GPU_F32, 2, {DEPTH, SIDE}, {1, DEPTH}};
    gpu_tensor d = {results, 0, GPU_F32, 2, {SIDE, SIDE}, {SIDE, 1}};
    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(gpu_gemm(stream, &d, &a, &b, NULL, NULL, 1, 0, GEMM_IDENTITY, NULL));
    OK(gpu_graph_end(stream, &graph));
    OK(gpu_graph_launch(stream, own(OWNED_GRAPH, graph)));
    check_results(stream, results, DEPTH);
}

const test_case gemm_plan_tests[] = {TEST(refusals_have_their_own_statuses, 0),
                                     TEST(workspace_can_be_capped, 0),
                                     TEST(one_plan_serves_several_threads, 0),
                                     TEST(a_graph_outlives_its_groups_and_their_inputs, 0),
                                     TEST(the_first_product_of_a_device_can_be_recorded, 0),
                                     {0}};
