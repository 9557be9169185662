/* What is fused into reading and writing: types, multipliers, planes, extents and overlap. */
#include "fft_check.h"

/* Too long for one pass, so that what lies between passes must keep its precision and place. */
#define LONG 32768

static const fft_params typed[] = {
    FFT_PARAMS(ROWS(5, 48), .signal = {GPU_C32}),
    FFT_PARAMS(ROWS(5, 45), .signal = {GPU_F16}),
    FFT_PARAMS(ROWS(5, 127), .signal = {GPU_CBF16}, .in_place = true, INVERSE),
    FFT_PARAMS(ROWS(3, 12, 20), .signal = {GPU_BF16}, .in_place = true),
    FFT_PARAMS(ROWS(2, LONG), .signal = {GPU_C32}, .in_place = true, FORWARD),
    FFT_PARAMS(SHAPE(160, 200), .signal = {GPU_F16}, .norm = FFT_NORM_ORTHO, INVERSE),
    FFT_PARAMS(ROWS(5, 64), .signal = {GPU_I8}, FORWARD),
    FFT_PARAMS(ROWS(5, 35), .signal = {GPU_U8}, FORWARD),
    FFT_PARAMS(ROWS(3, 1000), .signal = {GPU_I16}, .spectrum = {GPU_C128}, FORWARD),
    FFT_PARAMS(ROWS(2, LONG), .signal = {GPU_CI8}, FORWARD),
    FFT_PARAMS(ROWS(5, 47), .signal = {GPU_CU8, .split = true}, .spectrum = {GPU_C32}, FORWARD),
    FFT_PARAMS(ROWS(5, 60), .signal = {GPU_CI16}, FORWARD),
    FFT_PARAMS(ROWS(5, 60), .signal = {GPU_F32}, .spectrum = {GPU_CI16}, INVERSE),
    FFT_PARAMS(ROWS(5, 100), .signal = {GPU_F16}, .spectrum = {GPU_C64}),
    FFT_PARAMS(ROWS(2, LONG), .signal = {GPU_C64}, .spectrum = {GPU_C128}, INVERSE),
    FFT_PARAMS(ROWS(5, 36), .signal = {GPU_F64}, .spectrum = {GPU_CBF16, .split = true}),
    /* The spectrum of one row lies over the signal of others. */
    FFT_PARAMS(ROWS(301, 64), .signal = {GPU_C32}, .spectrum = {GPU_C64}, .in_place = true,
               FORWARD),
};

static void types(size_t row)
{
    check_fft(&typed[row], row % 4);
}

static const fft_params multiplied[] = {
    FFT_PARAMS(ROWS(5, 64), .signal = {.multiplier = GPU_F32}, .spectrum = {.multiplier = GPU_C64}),
    FFT_PARAMS(ROWS(5, 50), .signal = {GPU_F32, .multiplier = GPU_F32},
               .spectrum = {.multiplier = GPU_C64}),
    FFT_PARAMS(ROWS(3, 467), .signal = {.multiplier = GPU_C32, .multiplier_strides = LIST(1, -3)},
               FORWARD),
    FFT_PARAMS(ROWS(3, LONG), .signal = {.multiplier = GPU_C64},
               .spectrum = {.multiplier = GPU_F32, .multiplier_strides = LIST(1, 0)}, INVERSE),
    FFT_PARAMS(SHAPE(9, 3, 14), AXES(2, 0), .signal = {GPU_F64, .multiplier = GPU_F64},
               .spectrum = {.extents = LIST(4, 3, 11), .multiplier = GPU_C128}),
    FFT_PARAMS(ROWS(4, 30), .kinds = {FFT_DCT2}, .signal = {GPU_F32, .multiplier = GPU_I8},
               .spectrum = {.multiplier = GPU_F16}, .norm = FFT_NORM_ORTHO, FORWARD),
};

static void multipliers(size_t row)
{
    check_fft(&multiplied[row], row % 2);
}

static const fft_params placed[] = {
    FFT_PARAMS(ROWS(2, LONG), .signal = {.split = true}, .spectrum = {.split = true},
               .in_place = true, FORWARD),
    FFT_PARAMS(ROWS(2, LONG), .signal = {.extents = LIST(2, 10001)},
               .spectrum = {.extents = LIST(2, 777)}, FORWARD),
    FFT_PARAMS(SHAPE(150, 256), .signal = {GPU_F32, .extents = LIST(75, 127)},
               .spectrum = {.extents = LIST(0, 40)}),
    /* Frames that overlap, as in a spectrogram. */
    FFT_PARAMS(ROWS(21, 256), .signal = {GPU_F32, .strides = LIST(65, 1), .multiplier = GPU_F32},
               FORWARD),
    FFT_PARAMS(ROWS(3, LONG), .signal = {.strides = LIST(1000, 1)}, .may_overwrite_input = true,
               FORWARD),
};

static void places(size_t row)
{
    check_fft(&placed[row], row % 2);
}

const test_case fft_storage_tests[] = {
    TEST(types, COUNT_OF(typed), ON_NATIVE),
    TEST(multipliers, COUNT_OF(multiplied), ON_NATIVE),
    TEST(places, COUNT_OF(placed), ON_NATIVE),
    {0},
};
