// From sums to results: D = activation(alpha * sum + beta * C + bias).

// As in src/gemm/kernels.h and kernels.c: the places and numbers of a problem, and its flags.
const int OF_A = 0, OF_B = 1, OF_C = 2, OF_D = 3, OF_BIAS = 4, GEMM_PLACES = 5;
const int BIAS_STEP = 12, SIZE_M = 13, SIZE_N = 14, SIZE_K = 15, FLAGS = 16, FIRST_TILE = 17, ENTRY_WORDS = 23;
const uint ADDS_C = 1u, ADDS_BIAS = 2u, BIAS_IS_I32 = 4u;
// EPILOGUE is a gemm_epilogue, and 0 only if there is no C either.
#define RELU 2
#define GELU 3
#define SILU 4

#if GROUPED
#define PLACE(i) load_u64(entry, uint64_t(i))
#define NUMBER(i) load_i64(entry, uint64_t(GEMM_PLACES + (i)))
#else
#define PLACE(i) params.places[i]
#define NUMBER(i) params.numbers[i]
#endif
// Each matrix has three steps: between batches, rows and columns.
#define MATRIX(which, batch, rows, columns) \
    {PLACE(which) + gpu_address(int64_t(batch) * NUMBER(3 * (which))), NUMBER(3 * (which) + 1), \
     NUMBER(3 * (which) + 2), rows, columns}
#define TRANSPOSED_MATRIX(which, batch, rows, columns) \
    {PLACE(which) + gpu_address(int64_t(batch) * NUMBER(3 * (which))), NUMBER(3 * (which) + 2), \
     NUMBER(3 * (which) + 1), columns, rows}

// The sums of several parts can be past an int.
#if SUM_i32
#define TOTAL int64_t
#else
#define TOTAL SUM
#endif

struct Epilogue {
    Matrix c, d, bias;
    REAL alpha, beta;
    int depth;
    uint flags;
};
#define DECLARE_EPILOGUE(name, batch, m, n) \
    Matrix c = MATRIX(OF_C, batch, m, n); \
    Matrix d = MATRIX(OF_D, batch, m, n); \
    Matrix bias = {PLACE(OF_BIAS), 0l, NUMBER(BIAS_STEP), 1, n}; \
    Epilogue name = {c, d, bias, SCALAR(params.alpha), SCALAR(params.beta), int(NUMBER(SIZE_K)), uint(NUMBER(FLAGS))};

#if !RESULT_i32
REAL bias_at(Epilogue how, int column)
{
    gpu_address at = address_in(how.bias, 0, column);
#if RESULT_BITS > 8
    return decode_result(load_bits(at, RESULT_BITS));
#else
    return (how.flags & BIAS_IS_I32) != 0u ? float(load_i32(at, 0ul)) : load_f32(at, 0ul);
#endif
}

REAL finished(Epilogue how, int row, int column, REAL sum)
{
    REAL value = how.alpha * sum;
#if EPILOGUE
    column = min(column, how.d.columns - 1);
    if ((how.flags & ADDS_C) != 0u && how.beta != ZERO)
        value += how.beta * decode_result(load_value(how.c, BY_VALUE, RESULT_BITS, row, column));
    if ((how.flags & ADDS_BIAS) != 0u)
        value += bias_at(how, column);
#endif
#if EPILOGUE == RELU
    return max_nan(value, ZERO);
#elif EPILOGUE == GELU
    return GELU_OF(value);
#elif EPILOGUE == SILU
    return SILU_OF(value);
#else
    return value;
#endif
}
#endif

// Takes an array of TOTAL or of SUM.
#define STORE_RESULTS(how, row, column, totals) \
    uvec4 results = uvec4(0u); \
    UNROLL for (int i = 0; i < RUN; i++) \
        put_bits(results, i, RESULT_BITS, lone(ENCODED(how, row, (column) + i, totals[i]))); \
    store_run(how.d, D_IS_ALIGNED != 0, row, column, results);
#if !RESULT_i32
#define ENCODED(how, row, column, total) encode_result(finished(how, row, column, REAL(total)))
#elif SUMS_SIGNS
// Bits that were multiplied as 1 and -1 give the count that agree less the count that differ.
#define ENCODED(how, row, column, total) (uint(how.depth) - uint(total) >> 1)
#else
#define ENCODED(how, row, column, total) uint(total)
#endif

// Partial sums are dense by batch, part and row, in runs.
uint64_t run_index(uint batch, uint part, uint parts, int m, int n, int row, int column)
{
    uint64_t line = (uint64_t(batch) * parts + part) * uint(m) + uint(row);
    return line * uint((n + RUN - 1) / RUN) + uint(column / RUN);
}
