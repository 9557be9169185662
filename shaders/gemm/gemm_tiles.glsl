// A group sums one part of the depth for one tile of D.

void main()
{
    uint tile = group_id().x, part = group_id().y, batch = group_id().z;
#if GROUPED
    // Finds the last problem of the table whose first tile is not past this one.
    gpu_address entry = params.sums;
    for (uint count = params.parts; count > 1u; count -= count / 2u)
        if (uint(load_i64(entry, uint64_t(count / 2u) * ENTRY_WORDS + (GEMM_PLACES + FIRST_TILE))) <= tile)
            entry += uint64_t(count / 2u) * (8 * ENTRY_WORDS);
    tile -= uint(NUMBER(FIRST_TILE));
#endif
    int m = int(NUMBER(SIZE_M)), n = int(NUMBER(SIZE_N));
    uint tiles_down = uint(m + TILE_ROWS - 1) / TILE_ROWS, tiles_across = uint(n + TILE_COLUMNS - 1) / TILE_COLUMNS;
    ivec2 own_place = place_of_tile(tile, tiles_down, tiles_across);
    int own_top = own_place.x * TILE_ROWS, own_left = own_place.y * TILE_COLUMNS;
    // At the edge, an unchecked operand's tile moves back over its neighbour's.
    int top = A_ACCESS == BY_CHUNK_INSIDE ? min(own_top, m - TILE_ROWS) : own_top;
    int left = B_ACCESS == BY_CHUNK_INSIDE ? min(own_left, n - TILE_COLUMNS) : own_left;
    int first = int(part * params.part_depth), end = int(min(uint(first) + params.part_depth, uint(NUMBER(SIZE_K))));
#if GROUPED
    end = SCALAR(params.alpha) == ZERO ? 0 : end;
#endif

#if A_TRANSPOSED
    Matrix a = TRANSPOSED_MATRIX(OF_A, batch, m, end);
#else
    Matrix a = MATRIX(OF_A, batch, m, end);
#endif
#if B_TRANSPOSED
    Matrix b = TRANSPOSED_MATRIX(OF_B, batch, n, end);
#else
    Matrix b = MATRIX(OF_B, batch, n, end);
#endif

    SWEEP

#if IN_PARTS
#define STORE(row, column) store_u32x4(params.sums, run_index(batch, part, params.parts, m, n, row, column), run);
#else
    DECLARE_EPILOGUE(how, batch, m, n)
    how.alpha = GROUPED != 0 && end == 0 ? ZERO : how.alpha;
#define STORE(row, column) \
    SUM totals[RUN]; \
    UNROLL for (int i = 0; i < RUN; i++) \
        totals[i] = sum_in(run, i); \
    STORE_RESULTS(how, row, column, totals)
#endif
    EACH_RUN(sums, FRAGS_ACROSS,
             if (uint(top + row - own_top) < uint(m - own_top) && uint(left + column - own_left) < uint(n - own_left)) {
                 STORE(top + row, left + column)
             })
}
