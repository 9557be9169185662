// The engine of sm_80 and later: each warp loads its fragments, and multiplies them by mma.sync.

#if UNIT_f64
void load_left(LEFT &fragment, Tile tile, int line, int step)
{
    UNROLL for (int i = 0; i < 2; i++) {
        uint across = line + lane() / 4 + 8 * i, along = 4 * step + lane() % 4;
        uint row = tile.is_transposed ? along : across, column = tile.is_transposed ? across : along;
        fragment.at[i] = reinterpret_cast<const double *>(&pool[place(tile, row, column / 2)])[column % 2];
    }
}
#define load_right load_left

void multiply(SUMS &sums, const LEFT &left, const RIGHT &right)
{
#if __CUDA_ARCH__ >= 900
    UNROLL for (int e = 0; e < SUM_LENGTH; e += 4)
        asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+d"(sums.at[e]), "+d"(sums.at[e + 1]), "+d"(sums.at[e + 2]), "+d"(sums.at[e + 3])
            : "d"(left.at[0]), "d"(left.at[1]), "d"(right.at[e / 4]));
#else
    UNROLL for (int e = 0; e < SUM_LENGTH; e += 2)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums.at[e]), "+d"(sums.at[e + 1])
            : "d"(left.at[e / 2 % 2]), "d"(right.at[e / 4]));
#endif
}
#else
// A fragment is four blocks of 8 lines by one chunk. Each lane points to a row of one of them, which
// is the later along the sum or across it as the arguments say.
void load_blocks(LEFT &fragment, Tile tile, int line, int step, uint later_across, uint later_along)
{
    uint (&to)[4] = fragment.at, row = lane() % 8;
    if (tile.is_transposed)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(place(tile, row, uint(line) / 8 + later_across) +
                                          8 * (16 * step + 8 * later_along))));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(place(tile, row, 2 * step + later_along) +
                                          8 * (line + 8 * later_across))));
}

void load_left(LEFT &fragment, Tile tile, int line, int step)
{
    load_blocks(fragment, tile, line, step, lane() / 8 % 2, lane() / 16);
}

void load_right(RIGHT &fragment, Tile tile, int line, int step)
{
    load_blocks(fragment, tile, line, step, lane() / 16, lane() / 8 % 2);
}

void multiply(SUMS &sums, const LEFT &left, const RIGHT &right)
{
    UNROLL for (int e = 0; e < SUM_LENGTH; e += 4)
        asm("mma.sync.aligned.m16n8" SIGNATURE(".row.col") "." SUM_TYPE
            " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : UPDATED(sums.at[e]), UPDATED(sums.at[e + 1]), UPDATED(sums.at[e + 2]), UPDATED(sums.at[e + 3])
            : "r"(left.at[0]), "r"(left.at[1]), "r"(left.at[2]), "r"(left.at[3]), "r"(right.at[e / 2]),
              "r"(right.at[e / 2 + 1]));
}
#endif
