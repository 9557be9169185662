// A group sums one part of the depth for one tile of D. A is seen as [m, k] and B as [n, k]. Their
// tiles are fetched AHEAD turns before their own, into a ring of STAGES or else into registers.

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

// Where the tile of a slot starts, in the round of turns that starts at `depth`. An operand that is
// read unchecked gets its last round again in place of one past the end.
#define DEPTH_OF(access, depth, slot) \
    ((access < BY_CHUNK ? min(depth, end - AHEAD * TILE_DEPTH) : depth) + \
     (slot) * (INTERLEAVES != 0 ? CHUNK_VALUES : TILE_DEPTH))
#define ONE_OF(MOVE, first, share, tile, matrix, access, line, depth) \
    MOVE(first, share, tile, matrix, access, tile.is_transposed ? depth : line, tile.is_transposed ? line : depth)
// MOVE is FETCH or LAND.
#define BOTH(MOVE, stage, slot, depth) \
    { \
        STAGE_TILES(stage) \
        ONE_OF(MOVE, (slot) * (A_SHARE + B_SHARE), A_SHARE, of_a, a, A_ACCESS, top, DEPTH_OF(A_ACCESS, depth, slot)) \
        ONE_OF(MOVE, (slot) * (A_SHARE + B_SHARE) + A_SHARE, B_SHARE, of_b, b, B_ACCESS, left, \
               DEPTH_OF(B_ACCESS, depth, slot)) \
    }
#define MULTIPLY_STAGE \
    STAGE_TILES(stage) \
    MULTIPLY(sums, FRAGS_ACROSS, of_a, 0, of_b, STEPS) \
    FINISH(sums, FRAGS_ACROSS, 1) \
    stage = stage == STAGES - 1 ? 0 : stage + 1;

// For a loop that orders its own work: two steps' fragments are held, the even and the odd.
#define LOAD_STEP(step) \
    UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
        load_left(lefts[((step) & 1) * FRAGS_DOWN + i], of_a, row_of_fragment(i), step); \
    UNROLL for (int j = 0; j < FRAGS_ACROSS; j++) \
        load_right(rights[((step) & 1) * FRAGS_ACROSS + j], of_b, column_of_fragment(j), step);
#define MULTIPLY_COLUMNS(step, from, to) \
    UNROLL for (int j = from; j < to; j++) \
        UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
            multiply(sums[i * FRAGS_ACROSS + j], lefts[((step) & 1) * FRAGS_DOWN + i], \
                     rights[((step) & 1) * FRAGS_ACROSS + j]);

// Tiles are numbered down bands of so many rows, so that the groups at work share their operands.
#define BAND 8u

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
    uint band = tile / (BAND * tiles_across), height = min(BAND, tiles_down - band * BAND);
    tile -= band * BAND * tiles_across;
    int own_top = int(band * BAND + rem(tile, height)) * TILE_ROWS, own_left = int(tile / height) * TILE_COLUMNS;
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

    uvec4 coming[AHEAD * (A_SHARE + B_SHARE)];
    UNROLL for (int slot = 0; slot < AHEAD; slot++) {
        BOTH(FETCH, slot, slot, first)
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
#elif OVERLAPS
    // With room for one stage, a turn's last fragments are multiplied while the next turn lands. Both
    // slots are fetched at once, so that their loads meet in memory, unless one operand is transposed
    // and the other interleaved. Those are the orders that proved quicker.
    const bool together = INTERLEAVES == 0 || A_TRANSPOSED + B_TRANSPOSED == 0;
    LEFT lefts[2 * FRAGS_DOWN];
    RIGHT rights[2 * FRAGS_ACROSS];
    STAGE_TILES(0)
    BOTH(LAND, 0, 0, first)
    if (!together)
        BOTH(FETCH, 0, 0, first + 2 * TILE_DEPTH)
    barrier();
    LOAD_STEP(0)
    for (int depth = first; depth < end; depth += 2 * TILE_DEPTH) {
        UNROLL for (int slot = 1; slot >= 0; slot--) {
            UNROLL for (int step = 1; step < STEPS; step++) {
                LOAD_STEP(step)
                MULTIPLY_COLUMNS(step - 1, 0, FRAGS_ACROSS)
            }
            barrier();
            BOTH(LAND, 0, slot, depth)
            if (together ? slot == 1 : slot == 0)
                BOTH(FETCH, 0, 0, depth + (together ? 2 : 4) * TILE_DEPTH)
            if (slot == 1)
                BOTH(FETCH, 0, 1, depth + 2 * TILE_DEPTH)
            MULTIPLY_COLUMNS(STEPS - 1, 0, FRAGS_ACROSS / 2)
            barrier();
            LOAD_STEP(0)
            MULTIPLY_COLUMNS(STEPS - 1, FRAGS_ACROSS / 2, FRAGS_ACROSS)
        }
    }
#else
    for (int depth = first; depth < end; depth += AHEAD * TILE_DEPTH) {
        UNROLL for (int slot = 0; slot < AHEAD; slot++) {
            if (STAGES == 1)
                barrier();
            BOTH(LAND, stage, slot, depth)
            ARRIVE(0)
            BOTH(FETCH, stage, slot, depth + AHEAD * TILE_DEPTH)
            MULTIPLY_STAGE
        }
    }
#endif
    FINISH(sums, FRAGS_ACROSS, 0)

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
