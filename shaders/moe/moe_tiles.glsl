// A group multiplies one tile of rows, which the same expert takes, by some of that expert's weights.

// From here the stores need not each wait for a load from memory.
#define KEPT_ROUTE(row) pool[POOL_CHUNKS - TILE_ROWS + (row)]

void main()
{
    int n = params.n;
    ivec2 own_place = place_of_tile(group_id().x, params.tile_count, uint(n + TILE_COLUMNS - 1) / TILE_COLUMNS);
    uvec4 entry = load_fixed_u32x4(params.tiles, uint64_t(uint(own_place.x)));
    int start = int(entry.y), count = int(entry.z);
    if (count == 0)
        return;
    // At the edge, a tile of unchecked weights moves back over its neighbour's.
    int own_left = own_place.y * TILE_COLUMNS, left = B_ACCESS == BY_CHUNK_INSIDE ? min(own_left, n - TILE_COLUMNS) : own_left;
    const int top = 0, first = 0;
    int end = params.k;

    gpu_address sources[A_SHARE];
    UNROLL for (int turn = 0; turn < A_SHARE; turn++) {
        STAGE_TILES(0)
        ivec2 own = own_chunk(of_a, turn);
        uvec4 route = load_route(params.routes, start + min(own.x, count - 1));
        sources[turn] = params.inputs + gpu_address(route_in(route).source * params.input_step);
        if (own.y == 0 && has_turn(of_a, turn))
            KEPT_ROUTE(own.x) = route;
    }
    Matrix a = {0ul, 0l, int64_t(STORED_BITS / 8), count, end};
    gpu_address weights = params.weights + gpu_address(int64_t(entry.x) * params.weight_steps[0]);
#if B_TRANSPOSED
    Matrix b = {weights, params.weight_steps[2], params.weight_steps[1], end, n};
#else
    Matrix b = {weights, params.weight_steps[1], params.weight_steps[2], n, end};
#endif

    SWEEP

    Matrix d = {params.results, params.result_steps[0], params.result_steps[1], 0, n};
#define STORE_ROUTED \
    Route route = route_in(KEPT_ROUTE(row)); \
    uvec4 results = uvec4(0u); \
    UNROLL for (int i = 0; i < RUN; i++) \
        put_bits(results, i, RESULT_BITS, lone(encode_result(routed(route, sum_in(run, i))))); \
    if (row < count && route.target >= 0 && uint(left + column - own_left) < uint(n - own_left)) \
        store_run(d, D_IS_ALIGNED != 0, route.target, left + column, results);
    EACH_RUN(sums, FRAGS_ACROSS, STORE_ROUTED)
}
