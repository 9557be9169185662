// The sums of one tile of a product. A is seen as [m, k] and B as [n, k]. Their tiles are fetched
// AHEAD turns before their own, into a ring of STAGES or else into registers. An earlier text may
// define FETCH_A or FETCH_B, to take the place of FETCH for that operand.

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
                 CHUNKS_OF(B_TRANSPOSED, TILE_COLUMNS) << B_IS_DEEP, B_TRANSPOSED != 0};

// Where the tile of a slot starts, in the round of turns that starts at `depth`. An operand that is
// read unchecked gets its last round again in place of one past the end.
#define DEPTH_OF(access, depth, slot) \
    ((access < BY_CHUNK ? min(depth, end - AHEAD * TILE_DEPTH) : depth) + \
     (slot) * (INTERLEAVES != 0 ? CHUNK_VALUES : TILE_DEPTH))
#define ONE_OF(MOVE, first, share, tile, matrix, access, line, depth) \
    MOVE(first, share, tile, matrix, access, tile.is_transposed ? depth : line, tile.is_transposed ? line : depth)
#ifndef FETCH_A
#define FETCH_A FETCH
#endif
#ifndef FETCH_B
#define FETCH_B FETCH
#endif
#define MOVE_A(MOVE, stage, slot, depth) \
    { \
        STAGE_TILES(stage) \
        ONE_OF(MOVE, (slot) * (A_SHARE + B_SHARE), A_SHARE, of_a, a, A_ACCESS, top, DEPTH_OF(A_ACCESS, depth, slot)) \
    }
#if B_IS_DEEP
// B's tile has the depth of both turns, so that it comes in whole lines of the cache. A slot then
// holds half of its rows.
#define MOVE_B(MOVE, stage, slot, depth) \
    { \
        Tile part = {B_START + (slot) * (STAGE_CHUNKS - B_START) / 2, TILE_COLUMNS / 2, 2 * TILE_DEPTH / CHUNK_VALUES, false}; \
        MOVE((slot) * (A_SHARE + B_SHARE) + A_SHARE, B_SHARE, part, b, B_ACCESS, left + (slot) * part.rows, \
             DEPTH_OF(B_ACCESS, depth, 0)) \
    }
#else
#define MOVE_B(MOVE, stage, slot, depth) \
    { \
        STAGE_TILES(stage) \
        ONE_OF(MOVE, (slot) * (A_SHARE + B_SHARE) + A_SHARE, B_SHARE, of_b, b, B_ACCESS, left, DEPTH_OF(B_ACCESS, depth, slot)) \
    }
#endif
#define FETCH_BOTH(stage, slot, depth) { MOVE_A(FETCH_A, stage, slot, depth) MOVE_B(FETCH_B, stage, slot, depth) }
#define LAND_BOTH(stage, slot, depth) { MOVE_A(LAND, stage, slot, depth) MOVE_B(LAND, stage, slot, depth) }
#define MULTIPLY_STAGE \
    STAGE_TILES(stage) \
    MULTIPLY(sums, FRAGS_ACROSS, of_a, 0, of_b, STEPS) \
    FINISH(sums, FRAGS_ACROSS, 1) \
    stage = stage == STAGES - 1 ? 0 : stage + 1;

// For a loop that orders its own work: two steps' fragments are held, the even and the odd. `slot`
// says which of two turns they belong to.
#define LOAD_STEP(slot, step) \
    UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
        load_left(lefts[((step) & 1) * FRAGS_DOWN + i], of_a, row_of_fragment(i), step); \
    UNROLL for (int j = 0; j < FRAGS_ACROSS; j++) \
        load_right(rights[((step) & 1) * FRAGS_ACROSS + j], of_b, column_of_fragment(j), B_IS_DEEP * (slot) * STEPS + step);
#define MULTIPLY_COLUMNS(step, from, to) \
    UNROLL for (int j = from; j < to; j++) \
        UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
            multiply(sums[i * FRAGS_ACROSS + j], lefts[((step) & 1) * FRAGS_DOWN + i], \
                     rights[((step) & 1) * FRAGS_ACROSS + j]);

#if COPIES_AHEAD
#define EVERY_TURN \
    for (int depth = first; depth < end; depth += TILE_DEPTH) { \
        ARRIVE(AHEAD - 1) \
        FETCH_BOTH(stage + (stage < STAGES - AHEAD ? AHEAD : AHEAD - STAGES), 0, depth + AHEAD * TILE_DEPTH) \
        END_FETCHES \
        MULTIPLY_STAGE \
    }
#elif OVERLAPS
// With room for one stage, a turn's last fragments are multiplied while the next turn lands. The
// loads go in the orders that proved quickest. NVIDIA's compiler halves this loop's speed if a
// branch that is never taken lands a tile, so the preprocessor chooses among them.
#if B_IS_DEEP
#define WHILE_LANDING (FRAGS_ACROSS / 4)
#define LAND_AND_FETCH(slot, depth) \
    MOVE_A(LAND, 0, slot, depth) \
    if (slot == 0) { \
        MOVE_B(LAND, 0, 0, depth) \
        MOVE_B(LAND, 0, 1, depth) \
        MOVE_B(FETCH_B, 0, 0, depth + 4 * TILE_DEPTH) \
    } else { \
        MOVE_A(FETCH_A, 0, 0, depth + 2 * TILE_DEPTH) \
        FETCH_BOTH(0, 1, depth + 2 * TILE_DEPTH) \
    }
#else
#define WHILE_LANDING (FRAGS_ACROSS / 2)
#define LAND_AND_FETCH(slot, depth) \
    LAND_BOTH(0, slot, depth) \
    if (slot == 1 - INTERLEAVES) \
        FETCH_BOTH(0, 0, depth + (2 + 2 * INTERLEAVES) * TILE_DEPTH) \
    if (slot == 1) \
        FETCH_BOTH(0, 1, depth + 2 * TILE_DEPTH)
#endif
#define EVERY_TURN \
    LEFT lefts[2 * FRAGS_DOWN]; \
    RIGHT rights[2 * FRAGS_ACROSS]; \
    STAGE_TILES(0) \
    LAND_AND_FETCH(0, first - 2 * TILE_DEPTH) \
    barrier(); \
    LOAD_STEP(0, 0) \
    for (int depth = first; depth < end; depth += 2 * TILE_DEPTH) { \
        UNROLL for (int slot = 1; slot >= 0; slot--) { \
            UNROLL for (int step = 1; step < STEPS; step++) { \
                LOAD_STEP(1 - slot, step) \
                MULTIPLY_COLUMNS(step - 1, 0, FRAGS_ACROSS) \
            } \
            barrier(); \
            LAND_AND_FETCH(slot, depth) \
            MULTIPLY_COLUMNS(STEPS - 1, 0, WHILE_LANDING) \
            barrier(); \
            LOAD_STEP(slot, 0) \
            MULTIPLY_COLUMNS(STEPS - 1, WHILE_LANDING, FRAGS_ACROSS) \
        } \
    }
#else
#define EVERY_TURN \
    for (int depth = first; depth < end; depth += AHEAD * TILE_DEPTH) { \
        UNROLL for (int slot = 0; slot < AHEAD; slot++) { \
            if (STAGES == 1) \
                barrier(); \
            LAND_BOTH(stage, slot, depth) \
            ARRIVE(0) \
            FETCH_BOTH(stage, slot, depth + AHEAD * TILE_DEPTH) \
            MULTIPLY_STAGE \
        } \
    }
#endif

// Declares `sums`, of the matrices `a` from the row `top` and `b` from `left`, over the depths from
// `first` to `end`.
#define SWEEP \
    uvec4 coming[AHEAD * (A_SHARE + B_SHARE)]; \
    UNROLL for (int slot = 0; slot < AHEAD; slot++) { \
        FETCH_BOTH(slot, slot, first) \
        END_FETCHES \
    } \
    SUMS sums[FRAGS_DOWN * FRAGS_ACROSS]; \
    CLEAR(sums, FRAGS_ACROSS) \
    int stage = 0; \
    EVERY_TURN \
    FINISH(sums, FRAGS_ACROSS, 0)

// The row and the column of a tile in the grid of them. They are numbered down bands of so many
// rows, so that the groups at work share their operands.
#define BAND 8u
ivec2 place_of_tile(uint tile, uint tiles_down, uint tiles_across)
{
    uint band = tile / (BAND * tiles_across), height = min(BAND, tiles_down - band * BAND);
    uint within = tile - band * BAND * tiles_across;
    return ivec2(int(band * BAND + rem(within, height)), int(within / height));
}
