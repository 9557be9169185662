/* Lengths that take each path of the native engine, and sweeps over all of them. */
#include "fft_random.h"

static const fft_params paths[] = {
    /* Smooth and short. */
    FFT_PARAMS(ROWS(67, 8), FORWARD),
    FFT_PARAMS(ROWS(7, 1024), INVERSE),
    FFT_PARAMS(ROWS(5, 7 * 11 * 13), FORWARD),
    FFT_PARAMS(ROWS(3, 4096), FORWARD, .in_place = true),
    /* A prime factor of 17 to 31. */
    FFT_PARAMS(ROWS(7, 19 * 23), FORWARD),
    FFT_PARAMS(ROWS(7, 29 * 12), INVERSE),
    FFT_PARAMS(ROWS(5, 31 * 32), FORWARD, REAL),
    /* Rader's: one less than the prime is smooth. */
    FFT_PARAMS(ROWS(11, 127), INVERSE),
    FFT_PARAMS(ROWS(7, 257), FORWARD, REAL),
    FFT_PARAMS(ROWS(3, 2 * 1009), INVERSE, REAL),
    FFT_PARAMS(SHAPE(257, 9), AXES(0), FORWARD),
    /* Bluestein's, on chip and in several passes. */
    FFT_PARAMS(ROWS(13, 47), FORWARD),
    FFT_PARAMS(ROWS(5, 467), INVERSE, REAL),
    FFT_PARAMS(ROWS(3, 719), FORWARD, .signal = {GPU_C128}),
    FFT_PARAMS(ROWS(2, 10007), INVERSE),
    /* Long, strided, and real. */
    FFT_PARAMS(ROWS(3, 30030), FORWARD),
    FFT_PARAMS(ROWS(2, 127 * 256), INVERSE, .in_place = true),
    FFT_PARAMS(SHAPE(16384, 3), AXES(0), FORWARD),
    FFT_PARAMS(ROWS(2, 50000), INVERSE, REAL),
    /* Several axes that fit one kernel, and that do not. */
    FFT_PARAMS(ROWS(5, 32, 32), FORWARD),
    FFT_PARAMS(ROWS(3, 8, 12, 10), INVERSE, REAL),
    FFT_PARAMS(SHAPE(200, 192), INVERSE),
    FFT_PARAMS(SHAPE(40, 36, 48), FORWARD, REAL),
};

static void path(size_t row)
{
    check_fft(&paths[row], row % 2);
}

/* On the weak device a pass holds about 2048 points. */
static const fft_params weak_paths[] = {
    FFT_PARAMS(ROWS(9, 2048), FORWARD),
    FFT_PARAMS(ROWS(3, 4096), INVERSE),
    FFT_PARAMS(ROWS(3, 1009), FORWARD),
    FFT_PARAMS(ROWS(3, 2039), FORWARD, .in_place = true),
    FFT_PARAMS(ROWS(2, 3 * 2039), INVERSE, REAL),
    FFT_PARAMS(ROWS(3, 6000), FORWARD, .signal = {GPU_C128}),
    FFT_PARAMS(SHAPE(2, 5000, 5), AXES(1), INVERSE, .in_place = true),
    FFT_PARAMS(SHAPE(9000, 3), AXES(0), REAL),
    FFT_PARAMS(ROWS(3, 10000), REAL, .in_place = true),
    FFT_PARAMS(ROWS(3, 6561), REAL),
    FFT_PARAMS(SHAPE(64, 64), FORWARD),
    FFT_PARAMS(SHAPE(4100, 6), INVERSE, REAL),
    /* Three passes: it is past 2048 squared. */
    FFT_PARAMS(SHAPE(17 << 18), FORWARD),
};

static void weak_path(size_t row)
{
    check_fft(&weak_paths[row], row % 2);
}

static void each_path_in_every_way(size_t row)
{
    static const gpu_dtype types[] = {GPU_C64, GPU_F32, GPU_C128, GPU_F64};
    size_t problem = row / COUNT_OF(types);
    fft_params params =
        problem < COUNT_OF(paths) ? paths[problem] : weak_paths[problem - COUNT_OF(paths)];
    seed_random(row);
    params.signal.dtype = types[row % COUNT_OF(types)];
    params.only = 0;
    params.in_place = ONE_IN(2);
    check_fft(&params, random_below(2));
}

/* One direction, so as to compile the least. A prime batch leaves the last group part empty. */
static void check_length(gpu_dtype dtype, int64_t length)
{
    int64_t batch = length <= 64 ? 67 : length <= 4096 ? 7 : 3;
    fft_params params = FFT_PARAMS(ROWS(batch, length), .signal = {dtype});
    params.only = FFT_FORWARD + random_below(2);
    check_fft(&params, 0);
}

static void every_length(size_t row)
{
    seed_random(row);
    check_length(GPU_C64, 1 + (int64_t)row);
}

static void sampled_complex(size_t row)
{
    seed_random(row);
    check_length(GPU_C64, 1 + (int64_t)random_below(row % 2 ? 4096 : 256));
}

static void sampled_real_and_f64(size_t row)
{
    static const gpu_dtype types[] = {GPU_F32, GPU_F64, GPU_F32, GPU_C128};
    static const int64_t longest[] = {256, 4096, 40000};
    seed_random(row);
    check_length(types[row % COUNT_OF(types)], random_fft_length(longest[row % COUNT_OF(longest)]));
}

static void many_real_and_f64(size_t row)
{
    sampled_real_and_f64(1000 + row);
}

const test_case fft_lengths_tests[] = {
    TEST(path, COUNT_OF(paths), ON_NATIVE),
    TEST(weak_path, COUNT_OF(weak_paths), ON_LIMITED),
    TEST(sampled_complex, 10, ON_NATIVE),
    TEST(sampled_real_and_f64, 12, ON_NATIVE),
    TEST(each_path_in_every_way, 4 * (COUNT_OF(paths) + COUNT_OF(weak_paths)),
         ON_NATIVE | ON_LIMITED | SLOW),
    TEST(every_length, 4096, ON_NATIVE | SLOW),
    TEST(many_real_and_f64, 1200, ON_NATIVE | SLOW),
    {0},
};
