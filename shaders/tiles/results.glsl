// Writing a RUN of results.

// SCALAR() is the REAL of a parameter's bits, since a device may lack doubles.
#if SUM_f64
#define SCALAR(bits) f64_from_bits(bits)
#define store_sum store_f64
#else
#define SCALAR(bits) f32_from_bits(uint(bits))
#define store_sum store_f32
#endif

#if RESULT_f64
#define encode_result encode_f64
#define decode_result(bits) decode_f64(JOIN((bits).x, (bits).y))
#elif RESULT_f32
#define encode_result encode_f32
#define decode_result(bits) decode_f32((bits).x)
#elif RESULT_f16
#define encode_result encode_f16
#define decode_result(bits) decode_f16((bits).x)
#elif RESULT_bf16
#define encode_result encode_bf16
#define decode_result(bits) decode_bf16((bits).x)
#elif RESULT_f8_e4m3
#define encode_result encode_f8_e4m3
#define decode_result(bits) decode_f8_e4m3((bits).x)
#elif RESULT_f8_e5m2
#define encode_result encode_f8_e5m2
#define decode_result(bits) decode_f8_e5m2((bits).x)
#elif RESULT_BITS <= 8
#if RESULT_i8 || RESULT_i4
#define LEAST_RESULT (-(1 << (RESULT_BITS - 1)))
#else
#define LEAST_RESULT 0
#endif
#define RESULT_MASK ((1 << RESULT_BITS) - 1)
// As in a cast, NaN gives 0.
uint encode_result(float value)
{
    float inside = clamp(value, float(LEAST_RESULT), float(LEAST_RESULT + RESULT_MASK));
    return isnan(value) ? 0u : uint(int(round_even(inside)) & RESULT_MASK);
}
float decode_result(uvec4 bits) { return float(((int(bits.x) - LEAST_RESULT) & RESULT_MASK) + LEAST_RESULT); }
#endif

// `is_aligned` says that each run inside the matrix is whole, dense, and aligned to its size.
void store_run(Matrix to, bool is_aligned, int row, int column, uvec4 run)
{
    const int per_piece = RESULT_BITS == 4 ? 2 : 1, width = RESULT_BITS * per_piece;
    gpu_address at = address_in(to, row, column / per_piece);
    if (is_aligned) {
        store_bits(at, RUN * RESULT_BITS, run);
        return;
    }
    UNROLL_ON_GPU for (int i = 0; i < RUN / per_piece; i++) {
        uvec4 piece = width < 64 ? lone(bits_in(run, i, min(width, 32)))
                                 : uvec4(word_in(run, 2 * i), word_in(run, 2 * i + 1), 0u, 0u);
        if (column + i * per_piece < to.columns)
            store_bits(at + gpu_address(i * to.column_step), width, piece);
    }
}
