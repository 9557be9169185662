// Jobs that turn a list of pairs into routes, and their experts into tiles of rows. An expert that is
// out of range counts with the nearest, whose sums routed() then drops.

// Neither compares with 0 in 64 bits, which Mesa 22.3 gets wrong for a widened int.
bool is_within(int64_t index, int64_t count) { return uint64_t(index) < uint64_t(count); }
int nearest_within(int64_t index, int64_t count)
{
    return is_within(index, count) ? int(index) : int(index >> 32) < 0 ? 0 : int(count) - 1;
}

KERNEL(find_routes)
{
    int64_t pair = int64_t(listed), expert = int64_t(experts_at(place)), count = int64_t(experts_length0);
    bool has_row = is_within(pair, count), has_expert = is_within(expert, expert_count);
    if (!has_row || !has_expert)
        REPORT_INDEX(has_row ? expert : pair);
    uint row = has_row ? uint(pair) : 0u;
    store_u32x4(routes_address, uint64_t(place),
                uvec4(row / uint(top_k), has_row ? row : 0xffffffffu, has_expert ? uint(expert) : 0xffffffffu, f32_bits(factor)));

#if HAS_starts
    // Every expert has a start inside the list whatever the order, as the walk from the first to the
    // last passes each.
    int own = nearest_within(expert, expert_count), before = -1;
    if (place > 0)
        before = nearest_within(int64_t(experts_at(place - 1)), expert_count);
    if (own < before)
        REPORT_INDEX(expert);
    for (int each = before + 1; each <= own; each++)
        store_i32(starts_address, uint64_t(each), int(place));
    if (int64_t(place) == count - 1l)
        for (int each = own + 1; each <= int(expert_count); each++)
            store_i32(starts_address, uint64_t(each), int(count));
#endif
}

// A tile is its expert, its first place in the list and its count of rows, which is 0 past the last.
KERNEL(find_tiles)
{
    uvec4 found = uvec4(0u);
    int height = int(tile_rows), skipped = int(tile), start = starts_at(0);
    for (int expert = 0; expert < int(starts_length0) - 1; expert++) {
        int end = starts_at(expert + 1), own = (max(end - start, 0) + height - 1) / height;
        if (skipped >= 0 && skipped < own) {
            int first = start + skipped * height;
            found = uvec4(uint(expert), uint(first), uint(min(end - first, height)), 0u);
        }
        skipped = max(skipped - own, -1);
        start = end;
    }
    store_u32x4(tiles_address, uint64_t(tile), found);
}
