// Rewrites an operand as dense rows of whole, decoded chunks, one for each thread. Neighbouring
// threads take neighbouring rows if those are what is near in memory.

void main()
{
    uint batch = group_id().y;
    uint64_t index = global_id(), lines = uint64_t(params.rows);
    uint64_t chunks = uint64_t((params.columns + CHUNK_VALUES - 1) / CHUNK_VALUES);
    if (index >= lines * chunks)
        return;
    uint64_t span = params.by_rows != 0u ? lines : chunks;
    int slower = int(index / span), faster = int(rem(index, span));
    int row = params.by_rows != 0u ? faster : slower, chunk = params.by_rows != 0u ? slower : faster;

    Matrix from = {params.from + gpu_address(int64_t(batch) * params.steps[0]), params.steps[1], params.steps[2],
                   params.rows, params.columns};
    uvec4 decoded = decode_chunk(load_chunk(from, ACCESS, row, chunk * CHUNK_VALUES));
#if STORED_bit && DECODES
    // A row may end halfway, and a zero bit is no zero.
    if (chunk * CHUNK_VALUES + 8 >= params.columns)
        decoded = uvec4(decoded.x, decoded.y, 0u, 0u);
#endif
    uint64_t chunk_index = (batch * lines + uint(row)) * chunks + uint(chunk);
    store_bits(params.to + chunk_index * (CHUNK_VALUES * UNIT_BITS / 8), CHUNK_VALUES * UNIT_BITS, decoded);
}
