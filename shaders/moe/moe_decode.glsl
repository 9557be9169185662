// How an expert's weights come in if they are GGUF blocks, for sweep.glsl.

// As fetch_chunk(), from rows of blocks. It reads the nearest weights in place of those outside, so
// that no branch comes between one turn's loads and the next's.
uvec4 decode_weights(Tile tile, Matrix from, int row, int column, int turn)
{
    ivec2 own = own_chunk(tile, turn);
    column += own.y * CHUNK_VALUES;
    Run span = read_span(address_in(from, min(row + own.x, from.rows - 1), 0), uint(min(column, from.columns - CHUNK_VALUES)), 0);
    uvec4 chunk = encode_span(span, TWO_TO_THE_23) * uint(column < from.columns);
#if COPIES_AHEAD
    if (has_turn(tile, turn))
        pool[place(tile, own.x, own.y)] = chunk;
#endif
    return chunk;
}

#define FETCH_B(first, share, tile, from, access, row, column) \
    UNROLL_ON_GPU for (int turn = 0; turn < (share); turn++) \
        coming[(first) + turn] = decode_weights(tile, from, row, column, turn);
