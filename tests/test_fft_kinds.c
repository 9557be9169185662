/* Cosine and sine transforms, alone and mixed with DFTs. */
#include "fft_random.h"

#define KIND_COUNT 8

/* Each kind at an even and an odd length, one of them orthogonal. */
static void each_kind(size_t row)
{
    static const fft_norm plain[] = {FFT_NORM_BACKWARD, FFT_NORM_FORWARD, FFT_NORM_NONE};
    fft_params params =
        FFT_PARAMS(ROWS(11, row % 2 ? 15 : 32), REAL, .kinds = {(fft_kind)(FFT_DCT1 + row / 2)},
                   .norm = row % 2 == row / KIND_COUNT ? FFT_NORM_ORTHO : plain[row % 3]);
    check_fft(&params, row % 2);
}

static const fft_params problems[] = {
    /* The shortest. */
    FFT_PARAMS(ROWS(5, 2, 1, 1, 1), .kinds = {FFT_DCT1, FFT_DCT2, FFT_DST1, FFT_DST3}, REAL,
               .norm = FFT_NORM_ORTHO, FORWARD),
    /* Awkward and long. */
    FFT_PARAMS(ROWS(3, 127), .kinds = {FFT_DCT2}, REAL, FORWARD),
    FFT_PARAMS(ROWS(3, 467), .kinds = {FFT_DST4}, REAL, INVERSE),
    FFT_PARAMS(ROWS(3, 1024), .kinds = {FFT_DCT1}, .signal = {GPU_F64}, FORWARD),
    FFT_PARAMS(ROWS(2, 20000), .kinds = {FFT_DCT2}, REAL, .in_place = true),
    FFT_PARAMS(SHAPE(16383, 2), AXES(0), .kinds = {FFT_DST1}, REAL, FORWARD),
    /* Its convolution is twice as long as its twiddles' table. */
    FFT_PARAMS(ROWS(3, 2039), .kinds = {FFT_DCT2}, REAL, INVERSE),
    /* Complex signals. */
    FFT_PARAMS(ROWS(3, 24), .kinds = {FFT_DCT3}, .norm = FFT_NORM_ORTHO, FORWARD),
    FFT_PARAMS(ROWS(2, 9, 10), .kinds = {FFT_DFT, FFT_DST2}, .signal = {.split = true}, INVERSE),
    /* Several axes; without `axes`, kinds are by axis. */
    FFT_PARAMS(ROWS(9, 8, 8), .kinds = {FFT_DCT2, FFT_DCT2}, REAL, .norm = FFT_NORM_ORTHO),
    FFT_PARAMS(SHAPE(30, 20, 36), .kinds = {FFT_DST3, FFT_DCT4, FFT_DCT1}, REAL, FORWARD),
    /* The halved axis is the last DFT axis named, wherever it lies. */
    FFT_PARAMS(SHAPE(12, 10), .kinds = {FFT_DFT, FFT_DCT2}, REAL, .in_place = true),
    FFT_PARAMS(SHAPE(7, 6, 8), AXES(2, 0, -2), .kinds = {FFT_DFT, FFT_DFT, FFT_DST1}, REAL),
    /* With other types and extents. */
    FFT_PARAMS(ROWS(5, 16), .kinds = {FFT_DCT2}, .signal = {GPU_U8}, FORWARD),
    FFT_PARAMS(ROWS(5, 40), .kinds = {FFT_DST2}, .signal = {GPU_F16, .extents = LIST(5, 33)},
               .spectrum = {.extents = LIST(5, 13)}, .norm = FFT_NORM_ORTHO),
};

static void listed(size_t row)
{
    check_fft(&problems[row], row % 2);
}

/* Each kind at every length up to 32, and then at random ones. */
static void many_lengths(size_t row)
{
    static const gpu_dtype types[] = {GPU_F32, GPU_F32, GPU_F64, GPU_C64};
    seed_random(row);
    fft_kind kind = (fft_kind)(FFT_DCT1 + row % KIND_COUNT);
    int64_t turn = (int64_t)row / KIND_COUNT;
    int64_t length = turn < 32 ? turn + 1 : random_fft_length(turn % 2 ? 2000 : 40000);
    fft_params params = FFT_PARAMS(ROWS(3, length + (kind == FFT_DCT1)), .kinds = {kind});
    params.signal.dtype = ANY_OF(types);
    params.norm = (fft_norm)random_below(4);
    params.in_place = ONE_IN(2);
    check_fft(&params, random_below(2));
}

const test_case fft_kinds_tests[] = {
    TEST(each_kind, 2 * KIND_COUNT, ON_NATIVE),
    TEST(listed, COUNT_OF(problems), ON_NATIVE),
    TEST(many_lengths, 64 * KIND_COUNT, ON_NATIVE | SLOW),
    {0},
};
