// A group decodes a stretch of one row, and each thread ITEMS chunks of results, in sets of siblings.

void main()
{
    const uint set_values = GROUP_THREADS * uint(SPAN * SIBLINGS), group_values = GROUP_THREADS * uint(SPAN * ITEMS);
    uint64_t start = uint64_t(group_id().x) * group_values;
    int64_t row = int64_t(group_id().y);
    gpu_address from = params.blocks + gpu_address(row * params.blocks_step) + start / BLOCK_VALUES * BLOCK_BYTES;
    gpu_address to = params.results + gpu_address(row * params.results_step) + start * (STORED_BITS / 8);
    uint count = uint(min(params.columns - start, uint64_t(group_values))), own = local_index() * uint(SPAN);
    own = own / 32u * uint(32 * SIBLINGS) + rem(own, 32u);
    // The mask only tells the compiler which bits are clear.
    uint in_block = own & uint(BLOCK_VALUES - 1 - 32 * (SIBLINGS - 1));

    // A thread past the end reads the last block again, which keeps branches from between the loads.
    uvec4 chunks[ITEMS];
    UNROLL for (int item = 0; item < ITEMS; item++) {
        uint block = min((own + uint(item / SIBLINGS) * set_values) / uint(BLOCK_VALUES), count / uint(BLOCK_VALUES) - 1u);
        Run span = read_span(from + uint64_t(block * uint(BLOCK_BYTES)), in_block, rem(item, SIBLINGS));
        chunks[item] = encode_span(span, params.exponent);
    }
    UNROLL for (int item = 0; item < ITEMS; item++) {
        uint column = own + uint(item / SIBLINGS) * set_values;
        if (column < count)
            store_u32x4(to, uint64_t(column / uint(SPAN)) + uint64_t(rem(item, SIBLINGS) * 32 / SPAN), chunks[item]);
    }
}
