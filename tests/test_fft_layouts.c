/* Random axes, strides, extents and planes. For a vendor's library, staging does the work. */
#include "fft_random.h"

#include "fft/library.h"

static void check_random_problem(void)
{
    fft_params params = random_layout_problem();
    check_fft(&params, random_below(2));
}

static void sample(size_t row)
{
    seed_random(row);
    check_random_problem();
}

static void many(size_t row)
{
    sample(1000 + row);
}

/* A library that runs FFTW on the host. It plans in no time, holds the front end to its side of the
 * contract, and takes every liberty of its own. */
typedef struct host_plan {
    dense_plan base;
    dense_problem problem;
} host_plan;

static bool declines_real;

static void destroy_host_plan(gpu_object *plan)
{
    (void)plan;
}

static gpu_status plan_on_host(gpu_device *owner, const dense_problem *problem, dense_plan **out)
{
    if (problem->real && declines_real)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "no real transforms");
    host_plan *plan = object_create(owner, sizeof *plan, destroy_host_plan);
    plan->problem = *problem;
    plan->base.workspace_bytes[0] = plan->base.workspace_bytes[1] = 100;
    *out = &plan->base;
    return GPU_OK;
}

/* Where element `position` of a full [batch][a][b][c] array lies in a side, counted in reals. A bin
 * of the upper half is found through its mirror image. */
static size_t real_index(const dense_problem *problem, const int64_t shape[4], int64_t position,
                         bool spectrum, bool *mirrored)
{
    int64_t index[4], bins = shape[3] / 2 + 1;
    index_at(4, shape, position, index);
    *mirrored = problem->real && spectrum && index[3] >= bins;
    for (int axis = 1; axis < 4 && *mirrored; axis++)
        index[axis] = (shape[axis] - index[axis]) % shape[axis];
    int64_t line = (index[0] * shape[1] + index[1]) * shape[2] + index[2];
    if (problem->real && !spectrum)
        return (size_t)(line * (problem->in_place ? 2 * bins : shape[3]) + index[3]);
    return (size_t)(2 * (line * (problem->real ? bins : shape[3]) + index[3]));
}

static gpu_status execute_on_host(gpu_stream *on, dense_plan *base, fft_direction direction,
                                  const dense_places *places)
{
    const dense_problem *problem = &((host_plan *)base)->problem;
    bool inverse = direction == FFT_INVERSE, f64 = problem->f64, mirrored;
    assert_true(problem->directions & direction);
    assert_int_equal((places->input.offset | places->output.offset) % (f64 ? 16 : 8), 0);
    assert_int_equal(problem->in_place,
                     memcmp(&places->input, &places->output, sizeof(gpu_location)) == 0);
    int64_t shape[4] = {problem->batch, 1, 1, 1};
    memcpy(shape + 4 - problem->rank, problem->lengths, (size_t)problem->rank * sizeof *shape);
    int64_t count = count_of_shape(4, shape), points = count / problem->batch;
    size_t in_size = (size_t)problem->batch * dense_bytes(problem, inverse);
    size_t out_size = (size_t)problem->batch * dense_bytes(problem, !inverse);
    void *in = new_memory(in_size), *out = new_memory(out_size);
    OK(gpu_buffer_read(on, places->input.buffer, places->input.offset, in, in_size));

    exact *values = new_memory((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        size_t at = real_index(problem, shape, i, inverse, &mirrored);
        for (size_t part = 0; part < (problem->real && !inverse ? 1u : 2u); part++)
            values[i] +=
                (f64 ? ((double *)in)[at + part] : ((float *)in)[at + part]) * (!part      ? 1
                                                                                : mirrored ? -I
                                                                                           : I);
    }
    reference_transform(values, 4, shape, 0xe, direction);
    for (int64_t i = 0; i < count; i++) {
        size_t at = real_index(problem, shape, i, !inverse, &mirrored);
        exact value = values[i] / (inverse && problem->normalize ? points : 1);
        CHECK(!problem->real || !inverse || cabsl(value - creall(value)) < 1e-12L,
              "the spectrum is not Hermitian");
        for (size_t part = 0; part < (problem->real && inverse ? 1u : 2u) && !mirrored; part++) {
            long double number = part ? cimagl(value) : creall(value);
            (void)(f64 ? (((double *)out)[at + part] = (double)number)
                       : (((float *)out)[at + part] = (float)number));
        }
    }
    OK(gpu_buffer_fill(on, places->workspace.buffer, places->workspace.offset, 100, "\xff", 1));
    if (problem->real && inverse)
        OK(gpu_buffer_fill(on, places->input.buffer, places->input.offset, in_size, "\xff", 1));
    return gpu_buffer_write(on, places->output.buffer, places->output.offset, out, out_size);
}

static void on_a_strict_library(size_t row)
{
    static fft_library library = {.name = "host", .plan = plan_on_host, .execute = execute_on_host};
    reopen_with_own_backend()->fft_library = &library;
    seed_random(row);
    for (int trial = 0; trial < 600; trial++) {
        library.normalizes = random_below(2);
        library.max_batch_bytes = random_below(3) ? 0 : 300;
        declines_real = random_below(5) == 0;
        check_random_problem();
    }
}

const test_case fft_layouts_tests[] = {
    TEST(sample, 24, ON_VENDOR),
    TEST(sample, 12, ON_NATIVE),
    TEST(on_a_strict_library, 2, ON_VENDOR),
    TEST(many, 400, ON_NATIVE | ON_VENDOR | SLOW),
    {0},
};
