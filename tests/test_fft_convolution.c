/* The results of convolutions and correlations. */
#include "convolution_check.h"
#include "fft_random.h"

#define PROBLEM FFT_CONVOLUTION_PARAMS
#define FILTER(...) .filter_shape = {__VA_ARGS__}
#define CORRELATE .correlate = true

/* The filter's length is even, so that its middle is a matter of convention. */
static void each_mode(size_t row)
{
    bool correlate = row % 2, real = (row + row / 2) % 2;
    check_convolution(&(fft_convolution_params)PROBLEM(
                          ROWS(5, 50), FILTER(1, 8), .mode = (fft_convolution_mode)(row / 2),
                          .dtype = real ? GPU_F32 : GPU_C64, .correlate = correlate),
                      row % 2);
}

static const fft_convolution_params problems[] = {
    /* Types. */
    PROBLEM(ROWS(3, 100), FILTER(0, 9), .mode = FFT_SAME, .dtype = GPU_F64),
    PROBLEM(ROWS(3, 60), FILTER(3, 11), .mode = FFT_FULL, .dtype = GPU_C128, CORRELATE),
    PROBLEM(ROWS(3, 200), FILTER(1, 31), .mode = FFT_VALID, .dtype = GPU_F16),
    PROBLEM(ROWS(3, 64), .dtype = GPU_C32, .in_place = true),
    PROBLEM(ROWS(3, 45), FILTER(3, 0), .dtype = GPU_BF16),
    /* The longest and shortest filters. */
    PROBLEM(ROWS(3, 10), FILTER(1, 37), .mode = FFT_FULL, .dtype = GPU_F32),
    PROBLEM(ROWS(3, 10), FILTER(1, 36), .mode = FFT_SAME, CORRELATE),
    PROBLEM(ROWS(3, 11, 1), FILTER(1, 11, 1), .mode = FFT_VALID),
    /* Awkward circular lengths. */
    PROBLEM(ROWS(3, 127), .dtype = GPU_F32, CORRELATE),
    PROBLEM(ROWS(3, 467), FILTER(1, 100), .in_place = true),
    /* Several axes. */
    PROBLEM(ROWS(3, 12, 20), FILTER(1, 3, 4), .mode = FFT_SAME, .dtype = GPU_F32, .in_place = true),
    PROBLEM(SHAPE(150, 130), FILTER(7, 6), .mode = FFT_FULL, .dtype = GPU_F32, CORRELATE),
    PROBLEM(SHAPE(9, 10, 11), FILTER(2, 5, 3), .mode = FFT_VALID),
    PROBLEM(SHAPE(24, 17, 30), .dtype = GPU_F32),
    /* Strides, and a filter that is shared along one batch axis alone. */
    PROBLEM(SHAPE(2, 30, 3), AXES(-2), FILTER(1, 5, 3), .mode = FFT_SAME, .dtype = GPU_F32),
    PROBLEM(ROWS(4, 33), FILTER(4, 6), .mode = FFT_FULL, .input_strides = LIST(7, -1),
            .filter_strides = LIST(-1, 5), .output_strides = LIST(1, 5)),
    /* A product with one broadcast value, where a tile has nothing to transform. */
    PROBLEM(SHAPE(1, 134), AXES(0), FILTER(1, 134), .mode = FFT_FULL, .input_strides = LIST(0, 0)),
};

static void listed(size_t row)
{
    check_convolution(&problems[row], row / 2 % 2);
}

/* On the weak device each takes several passes. */
static const fft_convolution_params long_problems[] = {
    PROBLEM(ROWS(3, 8192), .in_place = true),
    PROBLEM(ROWS(2, 2039), FILTER(2, 0), CORRELATE),
    PROBLEM(ROWS(2, 20000), FILTER(1, 301), .mode = FFT_SAME, .dtype = GPU_F32),
    PROBLEM(SHAPE(5000, 6), FILTER(40, 3), .mode = FFT_VALID, .dtype = GPU_F32),
};

static void long_axes(size_t row)
{
    check_convolution(&long_problems[row], row % 2);
}

static const int64_t *any_strides(int rank, const int64_t *shape)
{
    int64_t *strides = new_memory(sizeof(int64_t[GPU_MAX_RANK]));
    random_strides(rank, shape, strides);
    return ONE_IN(2) ? strides : NULL;
}

static void at_random(size_t row)
{
    static const gpu_dtype types[] = {GPU_F32,  GPU_F32, GPU_C64, GPU_C64,  GPU_F64,
                                      GPU_C128, GPU_F16, GPU_C32, GPU_BF16, GPU_CBF16};
    static const int64_t longest[] = {20000, 150, 24};
    seed_random(row);
    fft_convolution_params params = PROBLEM(.axis_count = 1 + (int)random_below(3));
    params.rank = params.axis_count + (int)random_below(3);
    params.mode = (fft_convolution_mode)random_below(4);
    params.dtype = ANY_OF(types);
    params.correlate = ONE_IN(2);
    params.in_place = (params.mode == FFT_CIRCULAR || params.mode == FFT_SAME) && ONE_IN(3);
    random_order(params.rank, params.axes);
    for (int i = 0; i < params.rank; i++) {
        int64_t *n = &params.shape[params.axes[i]], *m = &params.filter_shape[params.axes[i]];
        bool may_be_longer = params.mode == FFT_FULL || params.mode == FFT_SAME;
        if (i < params.axis_count) {
            *n = random_fft_length(longest[params.axis_count - 1]);
            *m = 1 + (int64_t)random_below((uint64_t)*n * (1 + may_be_longer));
        } else {
            *n = 1 + (int64_t)random_below(4);
            *m = ONE_IN(2) ? *n : 1;
        }
    }
    reference_convolution problem = reference_convolution_of(&params);
    params.input_strides = any_strides(params.rank, params.shape);
    params.filter_strides = any_strides(params.rank, problem.filter_shape);
    params.output_strides =
        params.in_place ? params.input_strides : any_strides(params.rank, problem.output_shape);
    check_convolution(&params, random_below(4));
}

static void many_at_random(size_t row)
{
    at_random(1000 + row);
}

const test_case fft_convolution_tests[] = {
    TEST(each_mode, 8),
    TEST(listed, COUNT_OF(problems)),
    TEST(long_axes, COUNT_OF(long_problems), ON_LIMITED),
    TEST(at_random, 4),
    TEST(many_at_random, 300, ON_NATIVE | ON_LIMITED | SLOW),
    {0},
};
