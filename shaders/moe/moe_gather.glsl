// How the rows of an expert's tile come in, for sweep.glsl.

// Each of a thread's turns has a row of the input to itself, whose address is in `sources`.
#define FETCH_A(first, share, tile, from, access, row, column) \
    UNROLL for (int turn = 0; turn < (share); turn++) { \
        from.base = sources[turn]; \
        coming[(first) + turn] = fetch_chunk(tile, from, access, row, column, turn); \
    }
