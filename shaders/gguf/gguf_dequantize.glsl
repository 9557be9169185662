// A group decodes a stretch of one row, and each thread ITEMS chunks of results.

void main()
{
    const uint item_values = GROUP_THREADS * uint(SPAN), group_values = uint(ITEMS) * item_values;
    uint64_t start = uint64_t(group_id().x) * group_values;
    int64_t row = int64_t(group_id().y);
    gpu_address from = params.blocks + gpu_address(row * params.blocks_step) + start / BLOCK_VALUES * BLOCK_BYTES;
    gpu_address to = params.results + gpu_address(row * params.results_step) + start * (STORED_BITS / 8);
    uint count = uint(min(params.columns - start, uint64_t(group_values))), own = local_index() * uint(SPAN);

    // A thread past the end reads the last block again, which keeps branches from between the loads.
    uvec4 chunks[ITEMS];
    UNROLL for (int item = 0; item < ITEMS; item++) {
        uint block = min((own + uint(item) * item_values) / uint(BLOCK_VALUES), count / uint(BLOCK_VALUES) - 1u);
        chunks[item] = encode_span(read_span(from + uint64_t(block * uint(BLOCK_BYTES)), rem(own, uint(BLOCK_VALUES))));
    }
    UNROLL for (int item = 0; item < ITEMS; item++) {
        uint column = own + uint(item) * item_values;
        if (column < count)
            store_u32x4(to, uint64_t(column / uint(SPAN)), chunks[item]);
    }
}
