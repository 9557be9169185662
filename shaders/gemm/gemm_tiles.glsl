// A group sums one part of the depth for one tile of D. Its operands' tiles pass through a ring of
// STAGES, and are fetched AHEAD turns before their own. A is seen as [m, k] and B as [n, k].

#define TILE_COLUMNS (TEAMS_ACROSS * FRAGS_ACROSS * FRAG_N)
#define TILE_DEPTH (STEPS * FRAG_K)
#if COPIES_AHEAD
#define AHEAD (STAGES - 1 - RUNS_ON)
#else
#define AHEAD FETCHES
#endif

#define ROWS_OF(is_transposed, lines) (is_transposed != 0 ? TILE_DEPTH : lines)
#define CHUNKS_OF(is_transposed, lines) ((is_transposed != 0 ? lines : TILE_DEPTH) / CHUNK_VALUES)
#define A_SHARE SHARE_OF(TILE_ROWS, TILE_DEPTH / CHUNK_VALUES)
#define B_SHARE SHARE_OF(TILE_COLUMNS, TILE_DEPTH / CHUNK_VALUES)
#define STAGE_TILES(stage) \
    Tile of_a = {(stage) * STAGE_CHUNKS, ROWS_OF(A_TRANSPOSED, TILE_ROWS), \
                 CHUNKS_OF(A_TRANSPOSED, TILE_ROWS), A_TRANSPOSED != 0}; \
    Tile of_b = {(stage) * STAGE_CHUNKS + B_START, ROWS_OF(B_TRANSPOSED, TILE_COLUMNS), \
                 CHUNKS_OF(B_TRANSPOSED, TILE_COLUMNS), B_TRANSPOSED != 0};
#define A_WINDOW(depth) window_at(a, A_ACCESS, A_TRANSPOSED != 0 ? depth : top, A_TRANSPOSED != 0 ? top : depth)
#define B_WINDOW(depth) window_at(b, B_ACCESS, B_TRANSPOSED != 0 ? depth : left, B_TRANSPOSED != 0 ? left : depth)
// `step` is FETCH or LAND. Each turn that is on its way in registers has a slot of them.
#define BOTH(step, stage, slot, depth) \
    { \
        STAGE_TILES(stage) \
        step((slot) * (A_SHARE + B_SHARE), A_SHARE, of_a, A_WINDOW(depth)) \
        step((slot) * (A_SHARE + B_SHARE) + A_SHARE, B_SHARE, of_b, B_WINDOW(depth)) \
    }
#define MULTIPLY_STAGE \
    STAGE_TILES(stage) \
    MULTIPLY(sums, FRAGS_ACROSS, of_a, 0, of_b, STEPS) \
    FINISH(sums, FRAGS_ACROSS, 1) \
    stage = stage == STAGES - 1 ? 0 : stage + 1;

// Tiles are numbered down bands of so many rows, so that the groups at work share their operands.
#define BAND 8u

void main()
{
    uint tile = group_id().x, part = group_id().y, batch = group_id().z;
#if GROUPED
    // The table has the last problem whose first tile is not past this one.
    gpu_address entry = params.sums;
    for (uint count = params.parts; count > 1u; count -= count / 2u)
        if (uint(load_i64(entry, uint64_t(count / 2u) * ENTRY_WORDS + (GEMM_PLACES + FIRST_TILE))) <= tile)
            entry += uint64_t(count / 2u) * (8 * ENTRY_WORDS);
    tile -= uint(NUMBER(FIRST_TILE));
#endif
    int m = int(NUMBER(SIZE_M)), n = int(NUMBER(SIZE_N));
    uint tiles_down = uint(m + TILE_ROWS - 1) / TILE_ROWS, tiles_across = uint(n + TILE_COLUMNS - 1) / TILE_COLUMNS;
    uint band = tile / (BAND * tiles_across), height = min(BAND, tiles_down - band * BAND);
    tile -= band * BAND * tiles_across;
    int top = int(band * BAND + rem(tile, height)) * TILE_ROWS, left = int(tile / height) * TILE_COLUMNS;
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

    uvec4 coming[AHEAD * (A_SHARE + B_SHARE)];
    UNROLL for (int slot = 0; slot < AHEAD; slot++) {
        if (GROUPED == 0 || end > 0)
            BOTH(FETCH, slot, slot, first + slot * TILE_DEPTH)
        END_FETCHES
    }
    SUMS sums[FRAGS_DOWN * FRAGS_ACROSS];
    CLEAR(sums, FRAGS_ACROSS)
    int stage = 0;
#if COPIES_AHEAD
    for (int depth = first; depth < end; depth += TILE_DEPTH) {
        ARRIVE(AHEAD - 1)
        BOTH(FETCH, stage + (stage < STAGES - AHEAD ? AHEAD : AHEAD - STAGES), 0, depth + AHEAD * TILE_DEPTH)
        END_FETCHES
        MULTIPLY_STAGE
    }
#else
    for (int depth = first; depth < end; depth += AHEAD * TILE_DEPTH) {
        UNROLL for (int slot = 0; slot < AHEAD; slot++) {
            if (STAGES == 1)
                barrier();
            BOTH(LAND, stage, slot, depth + slot * TILE_DEPTH)
            BOTH(FETCH, stage, slot, depth + (slot + AHEAD) * TILE_DEPTH)
            ARRIVE(0)
            MULTIPLY_STAGE
        }
    }
#endif
    FINISH(sums, FRAGS_ACROSS, 0)

#if IN_PARTS
#define STORE(row, column) store_u32x4(params.sums, run_index(batch, part, params.parts, m, n, row, column), run);
#else
    DECLARE_EPILOGUE(how, batch, m, n)
#define STORE(row, column) \
    SUM totals[RUN]; \
    UNROLL for (int i = 0; i < RUN; i++) \
        totals[i] = sum_in(run, i); \
    STORE_RESULTS(how, row, column, totals)
#endif
    EACH_RUN(sums, FRAGS_ACROSS, if (top + row < m && left + column < n) { STORE(top + row, left + column) })
}
