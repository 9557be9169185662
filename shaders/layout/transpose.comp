// Copies between views whose fastest axes differ: axis 0 is the target's and axis 1 the source's.
// A group passes a square of TILE by TILE through shared memory, so that both sides are coalesced.

// The extra column puts a column's elements in different banks.
shared ELEMENT tile[TILE * (TILE + 1u)];

void main()
{
    uint tiles_across = uint((params.shape[0] + TILE - 1u) / TILE);
    uint tiles_down = uint((params.shape[1] + TILE - 1u) / TILE);
    uint rest = group_id().x;
    uint64_t left = uint64_t(rem(rest, tiles_across)) * TILE;
    rest /= tiles_across;
    uint64_t top = uint64_t(rem(rest, tiles_down)) * TILE;
    rest /= tiles_down;

    int64_t target = int64_t(left) * params.target_strides[0] + int64_t(top) * params.target_strides[1];
    int64_t source = int64_t(left) * params.source_strides[0] + int64_t(top) * params.source_strides[1];
    for (uint axis = 2u; axis < params.rank; axis++) {
        uint size = uint(params.shape[axis]);
        target += int64_t(rem(rest, size)) * params.target_strides[axis];
        source += int64_t(rem(rest, size)) * params.source_strides[axis];
        rest /= size;
    }

    uint width = uint(min(params.shape[0] - left, uint64_t(TILE)));
    uint height = uint(min(params.shape[1] - top, uint64_t(TILE)));
    uint near = local_index() & (TILE - 1u);
    UNROLL for (uint row = 0u; row < TILE; row += GROUP_THREADS / TILE) {
        uint far = row + local_index() / TILE;
        if (far < width && near < height)
            tile[far * (TILE + 1u) + near] =
                LOAD(params.source, source + int64_t(far) * params.source_strides[0] +
                                        int64_t(near) * params.source_strides[1]);
    }
    barrier();
    UNROLL for (uint row = 0u; row < TILE; row += GROUP_THREADS / TILE) {
        uint far = row + local_index() / TILE;
        if (near < width && far < height)
            STORE(params.target,
                  target + int64_t(near) * params.target_strides[0] +
                      int64_t(far) * params.target_strides[1],
                  tile[near * (TILE + 1u) + far]);
    }
}
