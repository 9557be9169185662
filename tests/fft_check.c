#include "fft_check.h"

#include "core/os.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>

/* In machine epsilons. Smooth lengths come to 2, and primes to 10. */
#define VENDOR_TOLERANCE 25

/* One direction of a plan. Of each pair, the first is the input's and the second the output's. */
typedef struct trial {
    const fft_plan *plan;
    const fft_params *params;
    fft_mirror *mirror;
    reference_problem problem;
    fft_direction direction;
    guarded sides[2], multipliers[2];
    char name[800];
} trial;

static const fft_side *given_side(const fft_params *params, int side)
{
    return side ? &params->spectrum : &params->signal;
}

guarded layout_of_side(const fft_params *params, int side)
{
    reference_problem problem = reference_problem_of(params);
    const fft_side *given = given_side(params, side);
    int64_t stored[GPU_MAX_RANK] = {0}, dense[GPU_MAX_RANK] = {0}, stride = 1;
    for (int axis = params->rank - 1; axis >= 0; axis--) {
        bool partial = given->extents && given->extents[axis];
        bool padded = side == 0 && params->in_place && axis == problem.half_axis;
        stored[axis] = partial ? given->extents[axis] : problem.shapes[side][axis];
        dense[axis] = stride;
        stride *= padded ? 2 * problem.shapes[1][axis] : stored[axis];
    }
    return guarded_layout(problem.dtypes[side], given->split, params->rank, stored,
                          given->strides ? given->strides : dense);
}

static guarded layout_of_multiplier(const fft_side *given, const gpu_tensor *side,
                                    unsigned axis_mask)
{
    if (!given->multiplier)
        return (guarded){0};
    int64_t shared[GPU_MAX_RANK] = {0}, stride = 1;
    for (int axis = side->rank - 1; axis >= 0; axis--) {
        if (axis_mask >> axis & 1) {
            shared[axis] = stride;
            stride *= side->shape[axis];
        }
    }
    return guarded_layout(given->multiplier, false, side->rank, side->shape,
                          given->multiplier_strides ? given->multiplier_strides : shared);
}

void print_layout(bytes *text, const char *name, const guarded *array)
{
    if (!array->planes)
        return;
    bytes_print(text, "; %s %s%s", name, array->planes == 2 ? "split " : "",
                gpu_dtype_name(array->view.dtype));
    for (int axis = 0; axis < array->view.rank; axis++)
        bytes_print(text, " %" PRId64 "@%" PRId64, array->view.shape[axis],
                    array->view.strides[axis]);
}

static void name_trial(trial *run, size_t offset)
{
    static const char *const kinds[] = {"dft",  "dct1", "dct2", "dct3", "dct4",
                                        "dst1", "dst2", "dst3", "dst4"};
    const fft_params *params = run->params;
    bytes text = {0};
    bytes_print(&text, "%s of", run->direction == FFT_FORWARD ? "forward" : "inverse");
    for (int axis = 0; axis < params->rank; axis++)
        bytes_print(&text, " %" PRId64 ":%s%s", params->shape[axis],
                    axis == run->problem.half_axis ? "r" : "",
                    run->problem.axis_mask >> axis & 1 ? kinds[run->problem.kinds[axis]] : "batch");
    bytes_print(&text, ", norm %d, offset %zu, workspace limit %zu%s%s", params->norm, offset,
                params->workspace_limit, params->in_place ? ", in place" : "",
                params->may_overwrite_input ? ", may overwrite" : "");
    for (int i = 0; i < 2; i++) {
        print_layout(&text, i ? "output" : "input", &run->sides[i]);
        print_layout(&text, "its multiplier", &run->multipliers[i]);
    }
    snprintf(run->name, sizeof run->name, "%s", text.data);
    bytes_free(&text);
}

static trial describe_trial(const fft_params *params, fft_direction direction, size_t offset)
{
    trial run = {.params = params, .problem = reference_problem_of(params), .direction = direction};
    for (int i = 0; i < 2; i++) {
        int side = i ^ (direction == FFT_INVERSE);
        run.sides[i] = layout_of_side(params, side);
        run.multipliers[i] = layout_of_multiplier(given_side(params, side), &run.sides[i].view,
                                                  run.problem.axis_mask);
    }
    name_trial(&run, offset);
    return run;
}

/* Fills the multiplier, if there is one, and applies it. Returns its mean power. */
static long double multiply(const guarded *multiplier, exact *values)
{
    if (!multiplier->planes)
        return 1;
    const exact *factors = guarded_fill(multiplier);
    for (size_t i = 0; i < multiplier->count; i++)
        values[i] *= factors[i];
    return reference_mean_power(factors, multiplier->count);
}

static void check_other_bytes(const trial *run)
{
    const guarded *in = &run->sides[0], *out = &run->sides[1];
    bool in_place = run->params->in_place;
    CHECK(guarded_fetch(out, out, in_place ? in : NULL), "bytes around the output changed: %s",
          run->name);
    CHECK(in_place || guarded_fetch(in, NULL, run->params->may_overwrite_input ? in : NULL),
          "the input's buffer changed: %s", run->name);
    for (int i = 0; i < 2; i++)
        CHECK(guarded_fetch(&run->multipliers[i], NULL, NULL), "a multiplier changed: %s",
              run->name);
}

static void run_once(const trial *run, error_sum *sum)
{
    const guarded *in = &run->sides[0], *out = &run->sides[1];
    bool forward = run->direction == FFT_FORWARD;
    const int64_t *from = run->problem.shapes[!forward], *to = run->problem.shapes[forward];
    int rank = run->problem.rank;
    fft_buffers buffers =
        FFT_BUFFERS(.input = in->buffers[0], .input_offset = in->view.offset,
                    .input_imag = in->buffers[1], .input_imag_offset = in->view.offset,
                    .output = out->buffers[0], .output_offset = out->view.offset,
                    .output_imag = out->buffers[1], .output_imag_offset = out->view.offset,
                    .input_multiplier = guarded_location(&run->multipliers[0]),
                    .output_multiplier = guarded_location(&run->multipliers[1]));
    size_t mark = owned_mark();
    guarded_clear(out);
    exact *values = guarded_fill(in);
    if (run->mirror)
        run->mirror->alter(run->mirror, run->direction, false, values, in->count, &buffers);
    multiply(&run->multipliers[0], values);
    values = reference_resize(values, rank, in->view.shape, from);
    values = reference_fft(&run->problem, run->direction, values);
    long double power = reference_mean_power(values, (size_t)count_of_shape(rank, to));
    values = reference_resize(values, rank, to, out->view.shape);
    power *= multiply(&run->multipliers[1], values);
    if (run->mirror)
        run->mirror->alter(run->mirror, run->direction, true, values, out->count, &buffers);

    CHECK(fft_execute(stream, run->plan, run->direction, &buffers) == GPU_OK, "%s: %s",
          gpu_last_error(), run->name);
    check_other_bytes(run);
    add_errors(sum, out, values, power);
    if (run->mirror)
        run->mirror->verify(run->mirror);
    drop_since(mark);
}

bool is_smooth_length(int64_t length)
{
    for (int64_t factor = 2; factor <= 13; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

double native_tolerance(bool f64, bool smooth)
{
    return (f64 ? 1e-15 : 4e-7) * (smooth ? 1 : 2);
}

static double tolerance_of(const reference_problem *problem, bool native)
{
    if (!native)
        return VENDOR_TOLERANCE * (problem->f64 ? DBL_EPSILON : FLT_EPSILON);
    bool smooth = true;
    for (int axis = 0; axis < problem->rank; axis++)
        smooth &= is_smooth_length(reference_period(problem, axis));
    return native_tolerance(problem->f64, smooth);
}

static bool asks_for(const fft_params *params, const char *engine)
{
    const char *asked = params->engine ? params->engine : os_variable("TANDEM_FFT_ENGINE");
    return asked && strcmp(asked, engine) == 0;
}

/* Returns whether the direction runs on the native engine. */
static bool check_report(const trial *run)
{
    fft_plan_info info = info_of_plan(run->plan);
    for (int i = 0; i < 2; i++) {
        const gpu_tensor *ours = &run->sides[i].view;
        const gpu_tensor *its =
            i == (run->direction == FFT_INVERSE) ? &info.signal : &info.spectrum;
        size_t size = (size_t)ours->rank * sizeof(int64_t);
        CHECK(its->dtype == ours->dtype && memcmp(its->shape, ours->shape, size) == 0 &&
                  memcmp(its->strides, ours->strides, size) == 0,
              "the plan reports another layout: %s", run->name);
    }
    fft_cost cost = cost_of_plan(run->plan, run->direction);
    size_t limit = run->params->workspace_limit;
    CHECK(!limit || cost.workspace_bytes <= limit, "it takes %zu bytes of workspace: %s",
          cost.workspace_bytes, run->name);
    bool native = strcmp(cost.engine, "native") == 0;
    CHECK(!asks_for(run->params, native ? "vendor" : "native"), "it runs on \"%s\": %s",
          cost.engine, run->name);
    return native;
}

static void check_direction(trial *run, size_t offset)
{
    double tolerance = tolerance_of(&run->problem, check_report(run));
    size_t mark = owned_mark();
    guarded *in = &run->sides[0], *out = &run->sides[1];
    guarded_allocate(in, run->params->in_place ? out : NULL, offset);
    if (!run->params->in_place)
        guarded_allocate(out, NULL, offset);
    for (int i = 0; i < 2; i++)
        guarded_allocate(&run->multipliers[i], NULL, offset);
    error_sum sum = {0};
    for (size_t runs = runs_needed(MIN(in->count, out->count)); runs; runs--)
        run_once(run, &sum);
    bool narrowed = dtype_part(out->view.dtype) != (run->problem.f64 ? GPU_F64 : GPU_F32);
    check_errors(&sum, tolerance, narrowed, run->name);
    drop_since(mark);
}

void check_fft_plan(const fft_plan *plan, const fft_params *params, size_t offset,
                    fft_mirror *mirror)
{
    uint64_t compiles = usage_now().compiles;
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (params->only && params->only != direction)
            continue;
        trial run = describe_trial(params, direction, offset);
        run.plan = plan;
        run.mirror = mirror;
        check_direction(&run, offset);
        CHECK(usage_now().compiles == compiles, "executing compiled a kernel: %s", run.name);
    }
}

static gpu_status try_to_plan(const fft_params *params, fft_plan **plan)
{
    skip_unless(!reference_problem_of(params).f64 || has(GPU_CAP_F64), "f64");
    return fft_plan_create(device, params, plan);
}

static fft_plan *own_if_made(gpu_status status, fft_plan *plan, const fft_params *params)
{
    if (status != GPU_OK) {
        trial run = describe_trial(params, params->only ? params->only : FFT_FORWARD, 0);
        fail_at(__FILE__, __LINE__, "%s: %s", gpu_last_error(), run.name);
    }
    return own(OWNED_PLAN, plan);
}

void check_fft(const fft_params *params, size_t offset)
{
    size_t mark = owned_mark();
    fft_plan *plan;
    gpu_status status = try_to_plan(params, &plan);
    check_fft_plan(own_if_made(status, plan, params), params, offset, NULL);
    drop_since(mark);
}

size_t bytes_named_by_error(void)
{
    size_t largest = 0;
    for (const char *at = gpu_last_error(); *at; at++)
        if (isdigit((unsigned char)*at))
            largest = MAX(largest, strtoull(at, NULL, 10));
    return largest;
}

fft_plan *new_plan_raising_limit(fft_params *params)
{
    fft_plan *plan;
    gpu_status status = try_to_plan(params, &plan);
    if (status == GPU_ERR_SCRATCH_LIMIT && params->workspace_limit) {
        CHECK(bytes_named_by_error() > params->workspace_limit, "no need is named: %s",
              gpu_last_error());
        params->workspace_limit = bytes_named_by_error();
        status = try_to_plan(params, &plan);
    }
    return own_if_made(status, plan, params);
}

bool vendor_declines(const fft_params *params)
{
    if (!asks_for(params, "vendor"))
        return false;
    fft_plan *plan;
    gpu_status status = try_to_plan(params, &plan);
    fft_plan_destroy(plan);
    return status == GPU_ERR_UNSUPPORTED;
}

fft_plan_info info_of_plan(const fft_plan *plan)
{
    fft_plan_info info = FFT_PLAN_INFO();
    OK(fft_plan_get_info(plan, &info));
    return info;
}

fft_cost cost_of_plan(const fft_plan *plan, fft_direction direction)
{
    fft_plan_info info = info_of_plan(plan);
    return direction == FFT_FORWARD ? info.forward : info.inverse;
}
