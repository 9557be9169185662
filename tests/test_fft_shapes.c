/* Dense transforms of many shapes, which every engine takes as they are. */
#include "fft_random.h"

typedef struct dense_shape {
    gpu_dtype dtype;
    int64_t batch;
    int64_t lengths[3]; /* Up to the first 0. */
    bool in_place;
} dense_shape;

static const dense_shape shapes[] = {
    {GPU_C64, 1, {2}},
    {GPU_C64, 3, {1000}},
    {GPU_C64, 2, {1009}, true},
    {GPU_C64, 3, {8192}},
    {GPU_C64, 2, {65536}, true},
    {GPU_C64, 1, {4100, 6}},
    {GPU_C64, 3, {19, 8, 12}, true},
    {GPU_C128, 3, {512}},
    {GPU_C128, 2, {127}, true},
    {GPU_C128, 2, {12, 50}},
    {GPU_C128, 1, {6, 7, 8}, true},
    {GPU_F32, 3, {1}},
    {GPU_F32, 3, {2}, true},
    {GPU_F32, 3, {15}},
    {GPU_F32, 5, {64}, true},
    {GPU_F32, 2, {6, 1}, true},
    {GPU_F32, 2, {5, 7, 9}, true},
    {GPU_F64, 3, {100}},
    {GPU_F64, 2, {4, 6, 10}},
    {GPU_F64, 2, {12288}, true},
};

static void check_dense(const dense_shape *dense, fft_norm norm, size_t offset)
{
    fft_params params =
        FFT_PARAMS(.rank = 1, .shape = {dense->batch}, .axes = {1, 2, 3}, .norm = norm,
                   .signal = {.dtype = dense->dtype}, .in_place = dense->in_place);
    while (params.axis_count < 3 && dense->lengths[params.axis_count])
        params.shape[params.rank++] = dense->lengths[params.axis_count++];
    check_fft(&params, offset);
}

static void listed(size_t row)
{
    check_dense(&shapes[row], FFT_NORM_BACKWARD, row % 2);
}

/* Each takes more than 65,535 groups on one axis of the grid. */
static const dense_shape wide_shapes[] = {
    {GPU_F32, 70000, {4, 6}},
    {GPU_C64, 70000, {2, 3, 2}, true},
    {GPU_F32, 9000001, {2}},
    {GPU_C64, 1, {2, 4500000}},
};

static void wide_grids(size_t row)
{
    check_dense(&wide_shapes[row], FFT_NORM_BACKWARD, 0);
}

static void norms(size_t row)
{
    static const dense_shape small[] = {{GPU_C64, 2, {12}}, {GPU_F64, 2, {3, 6}, true}};
    check_dense(&small[row / 4], (fft_norm)(row % 4), 0);
}

static const gpu_dtype types[] = {GPU_C64, GPU_F32, GPU_C128, GPU_F64};

static void every_length(size_t row)
{
    seed_random(row);
    dense_shape dense = {types[row % 2 + 2 * random_below(2)],
                         1 + (int64_t)random_below(4),
                         {1 + (int64_t)row / 2},
                         random_below(2)};
    check_dense(&dense, FFT_NORM_BACKWARD, random_below(2));
}

static void random_shapes(size_t row)
{
    static const int64_t longest[][3] = {{20000},     {400000},    {600, 600},
                                         {12000, 24}, {24, 24000}, {70, 70, 70}};
    seed_random(row);
    dense_shape dense = {types[random_below(4)], 1 + (int64_t)random_below(3),
                         .in_place = random_below(2)};
    const int64_t *most = longest[row % COUNT_OF(longest)];
    for (int axis = 0; axis < 3 && most[axis]; axis++)
        dense.lengths[axis] = random_fft_length(most[axis]);
    check_dense(&dense, (fft_norm)random_below(4), random_below(2));
}

const test_case fft_shapes_tests[] = {
    TEST(listed, COUNT_OF(shapes), ON_NATIVE | ON_VENDOR),
    TEST(norms, 8, ON_NATIVE | ON_VENDOR),
    TEST(wide_grids, COUNT_OF(wide_shapes), ON_NATIVE | ON_VENDOR | SLOW),
    TEST(every_length, 400, ON_NATIVE | ON_VENDOR | SLOW),
    TEST(random_shapes, 600, ON_NATIVE | ON_VENDOR | SLOW),
    {0},
};
