// Products of tiles, on any engine. A group is TEAMS_DOWN by TEAMS_ACROSS teams of threads. A team
// multiplies fragments of FRAG_M by FRAG_K and FRAG_K by FRAG_N values, and holds FRAGS_DOWN rows of
// fragments of sums. Neighbouring fragments belong to neighbouring teams.
//
// An engine, whose text comes before this one, defines:
//   pool, place()                   the shared chunks, and where a tile keeps each of its own
//   team_down(), team_across()
//   LEFT, RIGHT, SUMS               a thread's part of a fragment; AT() is each of SUM_LENGTH sums
//   load_left(), load_right(), multiply(), store_sums(); or else MULTIPLY and its kin
//   FIND_PLACES, ROW_AT(), COLUMN_AT()   a statement, after which these locate a sum in its fragment
//   ROWS, ROW_LENGTH, ROW_OF()      values by row, as a thread holds them, and the one for a sum
//   fold_rows()                     makes each the maximum or sum over all that hold its row
//   SCALES_ALWAYS                   optional, with scale_rows() and FILL_ROWS()
//   TEAM_ANY()                      a vote that goes the same way in all that fold_rows() joins
//   BEGIN_HOLDING, HOLD()           to make sums a left operand; store_as_left() unless HOLDS_WEIGHTS
//   START_COPY(), END_FETCHES, AWAIT_FETCHES()   if COPIES_AHEAD

#define TILE_ROWS (TEAMS_DOWN * FRAGS_DOWN * FRAG_M)
int row_of_fragment(int down) { return (down * TEAMS_DOWN + team_down()) * FRAG_M; }
int column_of_fragment(int across) { return (across * TEAMS_ACROSS + team_across()) * FRAG_N; }

// ---- From device memory to a tile ----

// The chunks that each thread brings in.
#define SHARE_OF(rows, chunks) (((rows) * (chunks) + int(GROUP_THREADS) - 1) / int(GROUP_THREADS))

bool keeps_column(Tile tile) { return rem(int(GROUP_THREADS), tile.chunks) == 0; }

// The row and the chunk that a thread takes in a turn.
ivec2 own_chunk(Tile tile, int turn)
{
    uint chunks = uint(tile.chunks), index = local_index() + (keeps_column(tile) ? 0u : uint(turn) * GROUP_THREADS);
    uint row = index / chunks;
#ifdef PAIRS_ROWS
    // Eight threads store at once, and with four chunks in a row two rows apart by 4 share no bank.
    if (chunks == 4u && GROUP_THREADS >= 32u)
        row = (row & ~7u) | (row & 1u) << 2 | (row & 7u) >> 1;
#endif
    return ivec2(int(row) + (keeps_column(tile) ? turn * int(GROUP_THREADS / chunks) : 0), int(rem(index, chunks)));
}

bool has_turn(Tile tile, int turn)
{
    return (turn + 1) * int(GROUP_THREADS) <= tile.rows * tile.chunks || own_chunk(tile, turn).x < tile.rows;
}

// Two tiles may take every other chunk along the sum, in place of one half each. A line of the cache
// that is longer than their rows then comes with the first. A tile as deep as both has the first's
// chunks and then the second's.
#if INTERLEAVES
int spread(int along)
{
    const uint depth = uint(STEPS * FRAG_K), width = uint(CHUNK_VALUES);
    uint within = rem(uint(along), depth);
    return int(within + (within / width + uint(along) / depth) * width);
}
#else
int spread(int along) { return along; }
#endif

uint64_t offset_in(Tile tile, Matrix from, int row, int column)
{
    return tile.is_transposed ? chunk_offset(from, spread(row), column) : chunk_offset(from, row, spread(column));
}

// For a tile that starts at `row` and `column` of a matrix. It is zero outside that.
uvec4 fetch_chunk(Tile tile, Matrix from, int access, int row, int column, int turn)
{
    uvec4 stored = uvec4(0u);
    if (!has_turn(tile, turn))
        return stored;
    // What is the thread's own in an address is the same for every turn and tile, and the rest is
    // the same for every thread.
    ivec2 own = own_chunk(tile, keeps_column(tile) ? 0 : turn);
    int down = keeps_column(tile) ? turn * (int(GROUP_THREADS) / tile.chunks) : 0, across = own.y * CHUNK_VALUES;
    if (access == BY_CHUNK_CLAMPED) {
        own.x = min(own.x + down, from.rows - 1 - row);
        down = 0;
    }
    gpu_address at = from.base + offset_in(tile, from, own.x, across) +
                     (chunk_offset(from, row, column) + offset_in(tile, from, down, 0));
    bool is_inside = access < BY_CHUNK || down < (across < from.columns - column ? from.rows - row - own.x : 0);
#if COPIES_AHEAD
    START_COPY(place(tile, own.x + down, own.y), at, is_inside);
#else
#if OVERLAPS && STORED_BYTES == 16
    // The compiler is then free to move both tiles' loads together, and past the barriers.
    return load_fixed_u32x4(at, 0ul);
#endif
    if (is_inside)
        stored = access <= BY_CHUNK ? load_bits(at, 8 * STORED_BYTES)
                                    : load_chunk(from, access, row + down + own.x, column + across);
#endif
    return stored;
}

void land_chunk(Tile tile, uvec4 stored, int turn)
{
#if !COPIES_AHEAD
    ivec2 own = own_chunk(tile, turn);
    if (has_turn(tile, turn))
        pool[place(tile, own.x, own.y)] = decode_chunk(stored);
#endif
}

// A tile comes in three steps, between which other work may go on. FETCH starts its loads, into
// `coming[first]` onwards; LAND, which takes the same arguments, stores them; and after ARRIVE the
// group sees it. END_FETCHES closes a batch of fetches, and ARRIVE may leave the latest few batches
// on their way.
#define FETCH(first, share, tile, from, access, row, column) \
    UNROLL for (int turn = 0; turn < (share); turn++) \
        coming[(first) + turn] = fetch_chunk(tile, from, access, row, column, turn);
#define LAND(first, share, tile, from, access, row, column) \
    UNROLL for (int turn = 0; turn < (share); turn++) \
        land_chunk(tile, coming[(first) + turn], turn);
#if !COPIES_AHEAD
#define END_FETCHES
#define AWAIT_FETCHES(batches_left)
#endif
#ifndef BEFORE_BARRIER
#define BEFORE_BARRIER
#endif
#define ARRIVE(batches_left) AWAIT_FETCHES(batches_left) BEFORE_BARRIER barrier();

// FETCH and LAND at once, for a tile that is brought in only once.
#define COPY_IN(share, tile, from, row) \
    UNROLL_ON_GPU for (int turn = 0; turn < (share); turn++) \
        land_chunk(tile, fetch_chunk(tile, from, BY_CHUNK, row, 0, turn), turn);

// ---- Multiplying ----

#define EACH_SUM(count) \
    UNROLL for (int f = 0; f < (count); f++) \
        UNROLL for (int e = 0; e < SUM_LENGTH; e++)
#define CLEAR(sums, across) EACH_SUM(FRAGS_DOWN * (across)) AT(sums[f], e) = SUM(0);

// MULTIPLY adds `steps` fragments along the sum to `sums`, which has `across` of them in a row. The
// left tile's begin at `first_step`. MULTIPLY_HELD takes those from an array, with `pitch` in a row.
// Either may still be at work, on both the tiles and the sums, until FINISH, which may in turn leave
// the latest one running.
#ifndef MULTIPLY
#define MULTIPLY_STEP(sums, across, LEFT_AT, right) \
    UNROLL for (int j = 0; j < (across); j++) { \
        RIGHT of_right; \
        load_right(of_right, right, column_of_fragment(j), step); \
        UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
            multiply(sums[i * (across) + j], LEFT_AT, of_right); \
    }
#define MULTIPLY(sums, across, left, first_step, right, steps) \
    UNROLL_ON_GPU for (int step = 0; step < (steps); step++) { \
        LEFT of_left[FRAGS_DOWN]; \
        UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
            load_left(of_left[i], left, row_of_fragment(i), (first_step) + step); \
        MULTIPLY_STEP(sums, across, of_left[i], right) \
    }
#define MULTIPLY_HELD(sums, across, held, pitch, first_step, right, steps) \
    UNROLL for (int step = 0; step < (steps); step++) \
        MULTIPLY_STEP(sums, across, held[i * (pitch) + (first_step) + step], right)
#define FINISH(sums, across, left_running)
#endif

// ---- From the sums to device memory ----

// Runs `work` for each RUN of sums, which it sees as `run`, at `row` and `column` of the group's
// tile. They pass through the pool, PIECE_FRAGS of each team at a time, so that neighbouring threads
// get neighbouring runs whatever the engine, and `work` is compiled once.
#define PIECE_COLUMNS (PIECE_FRAGS * TEAMS_ACROSS * FRAG_N)
#define PIECE_SHARE SHARE_OF(TEAMS_DOWN * FRAG_M, PIECE_COLUMNS / RUN)
#define RUNS_AT_ONCE (ON_CPU == 0 && PIECE_SHARE / 4 * 4 == PIECE_SHARE ? 4 : 1)
#define EACH_RUN(sums, across, work) \
    AWAIT_FETCHES(0) \
    for (int piece = 0; piece < FRAGS_DOWN * (across) / PIECE_FRAGS; piece++) { \
        Tile spilled = {0, TEAMS_DOWN * FRAG_M, PIECE_COLUMNS / RUN, false}; \
        barrier(); \
        UNROLL for (int f = 0; f < FRAGS_DOWN * (across); f++) \
            if (f / PIECE_FRAGS == piece) \
                store_sums(spilled, row_of_fragment(0), column_of_fragment(rem(f, PIECE_FRAGS)), sums[f]); \
        barrier(); \
        for (int turns = 0; turns < PIECE_SHARE; turns += RUNS_AT_ONCE) { \
            UNROLL for (int turn = 0; turn < RUNS_AT_ONCE; turn++) { \
                ivec2 own = own_chunk(spilled, turns + turn); \
                int row = piece / ((across) / PIECE_FRAGS) * spilled.rows + own.x; \
                int column = rem(piece, (across) / PIECE_FRAGS) * PIECE_COLUMNS + own.y * RUN; \
                if (rem(spilled.rows * spilled.chunks, int(GROUP_THREADS)) == 0 || own.x < spilled.rows) { \
                    uvec4 run = pool[place(spilled, own.x, own.y)]; \
                    work \
                } \
            } \
        } \
    }
