// The engine of sm_90a: four warps, one above the other, multiply straight from the tiles by wgmma,
// which runs while they go on. TEAMS_ACROSS is 1.

// The units read through another proxy than the one by which tiles are written.
#define BEFORE_BARRIER asm volatile("fence.proxy.async.shared::cta;" ::: "memory");

// The descriptor of a tile's fragments from `line` on. Its distances count chunks: that between the
// blocks of a transposed tile, and that between groups of 8 rows.
uint64_t describe(Tile tile, int line, int step)
{
    const uint64_t swizzled = 1ull << 62, between_groups = 64;
    uint first = tile.is_transposed ? place(tile, 16 * step, 0) + line / 8 * tile.rows
                                    : place(tile, 0, 2 * step) + line * 8;
    uint between_blocks = tile.is_transposed ? 8 * tile.rows : 1;
    return swizzled | between_groups << 32 | (between_blocks << 16) + shared_address(0) % 0x40000 / 16 + first;
}

#define TEN(tens) ", %" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens \
                  "6, %" #tens "7, %" #tens "8, %" #tens "9"
#define FIRST_30 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9" TEN(1) TEN(2)
#define FIRST_60 FIRST_30 TEN(3) TEN(4) TEN(5)
#define NAMES_64 FIRST_30 ", %30, %31}, "
#define NAMES_128 FIRST_60 ", %60, %61, %62, %63}, "
#define NAMES_256 \
    FIRST_60 TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) ", %120, %121, %122, %123, %124, %125, %126, %127}, "
#define SUMS_16(s) UPDATED((s)->at[0]), UPDATED((s)->at[1]), UPDATED((s)->at[2]), UPDATED((s)->at[3]), \
                   UPDATED((s)->at[4]), UPDATED((s)->at[5]), UPDATED((s)->at[6]), UPDATED((s)->at[7])
#define SUMS_64(s) SUMS_16(s), SUMS_16(s + 1), SUMS_16(s + 2), SUMS_16(s + 3)
#define SUMS_128(s) SUMS_64(s), SUMS_64(s + 4)
#define SUMS_256(s) SUMS_128(s), SUMS_128(s + 8)

// What follows the operands: to keep the sums, the operands' signs, and which are transposed.
#if UNIT_BITS == 16
#define OPTIONS(transposed) ", 1, 1, 1, " transposed ";"
#elif UNIT_BITS == 32
#define OPTIONS(transposed) ", 1, 1, 1;"
#else
#define OPTIONS(transposed) ", 1;"
#endif
#define WGMMA(n) "wgmma.mma_async.sync.aligned.m64n" #n SIGNATURE("") " " NAMES_##n

template <int N> struct Columns {};
// The arguments after `n` are the numbers of the operands that follow the sums.
#define DEFINE_PRODUCTS(n, a, b, c, d, e, f) \
    template <bool LEFT_TRANSPOSED, bool RIGHT_TRANSPOSED> \
    void issue(Columns<n>, SUMS *sums, uint64_t left, uint64_t right) \
    { \
        asm volatile(WGMMA(n) "%" #a ", %" #b OPTIONS("%" #c ", %" #d) \
                     : SUMS_##n(sums) \
                     : "l"(left), "l"(right), "n"(int(LEFT_TRANSPOSED)), "n"(int(RIGHT_TRANSPOSED))); \
    } \
    template <bool, bool RIGHT_TRANSPOSED> \
    void issue(Columns<n>, SUMS *sums, const LEFT &left, uint64_t right) \
    { \
        asm volatile(WGMMA(n) "{%" #a ", %" #b ", %" #c ", %" #d "}, %" #e OPTIONS("%" #f) \
                     : SUMS_##n(sums) \
                     : "r"(left.at[0]), "r"(left.at[1]), "r"(left.at[2]), "r"(left.at[3]), "l"(right), \
                       "n"(int(RIGHT_TRANSPOSED))); \
    }
DEFINE_PRODUCTS(64, 32, 33, 34, 35, 36, 37)
DEFINE_PRODUCTS(128, 64, 65, 66, 67, 68, 69)
DEFINE_PRODUCTS(256, 128, 129, 130, 131, 132, 133)

template <int ACROSS, class Left>
void multiply_row(SUMS *sums, const Left &left, bool left_is_transposed, Tile right, int step)
{
    constexpr int N = ACROSS % 16 == 0 ? 256 : ACROSS % 8 == 0 ? 128 : 64;
    UNROLL for (int j = 0; j < ACROSS; j += N / 16) {
        uint64_t columns = describe(right, 16 * j, step);
        if (left_is_transposed && right.is_transposed)
            issue<true, true>(Columns<N>(), sums + j, left, columns);
        else if (left_is_transposed)
            issue<true, false>(Columns<N>(), sums + j, left, columns);
        else if (right.is_transposed)
            issue<false, true>(Columns<N>(), sums + j, left, columns);
        else
            issue<false, false>(Columns<N>(), sums + j, left, columns);
    }
}

// The first of the four warps' rows. The shuffle shows the compiler that their lanes agree on it.
int row_of_four(int down) { return (down * TEAMS_DOWN + __shfl_sync(~0u, threadIdx.x / 128, 0) * 4) * FRAG_M; }

// Keeps the compiler from moving other uses of the sums to where the units have them.
#define PIN(sums, across) \
    UNROLL for (int f = 0; f < FRAGS_DOWN * (across); f++) \
        asm volatile("" : SUMS_16(sums + f)::"memory");
#define ISSUE_ALL(sums, across, LEFT_AT, left_is_transposed, right, steps) \
    PIN(sums, across) \
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); \
    UNROLL for (int step = 0; step < (steps); step++) \
        UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
            multiply_row<across>(sums + i * (across), LEFT_AT, left_is_transposed, right, step); \
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");

#define MULTIPLY(sums, across, left, first_step, right, steps) \
    { \
        int first_row = row_of_four(0); \
        ISSUE_ALL(sums, across, describe(left, first_row + i * TEAMS_DOWN * FRAG_M, (first_step) + step), \
                  left.is_transposed, right, steps) \
    }
#define MULTIPLY_HELD(sums, across, held, pitch, first_step, right, steps) \
    ISSUE_ALL(sums, across, held[i * (pitch) + (first_step) + step], false, right, steps)
#define FINISH(sums, across, left_running) \
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(left_running) : "memory"); \
    PIN(sums, across)
