// The drift, d = d' + mul(alpha, n - d'), whose rounding makes it serial in the windows.
//
// Still, a step keeps any two drifts in their order, and brings them closer until they are within
// U / alpha. So after a long enough chunk of windows only `states` neighbouring values are possible,
// whatever came before. The chunk that follows is then a small table, and tables compose in parallel:
//
//   BOUND      The least and the greatest drift that can leave each chunk
//   TABULATE   For each that can enter it the one that leaves, both counted from the least
//   COMPOSE    Makes each table reach back over FAN times as many chunks, from `reach`
//   WRITE      Walks each chunk from the drift that truly enters
//
// An entity's last chunk leads nowhere, so it has `links` tables, one fewer than chunks. With none,
// WRITE takes the chunk `only_chunk` of each entity, after the launch for the one before.

#define BOUND 1
#define TABULATE 2
#define COMPOSE 3
#define WRITE 4

#define FAN 16
#define BATCH 16

// The product is taken in halves, and neither it nor the sum can overflow.
int follow(int drift, int norm, uint alpha)
{
    int gap = norm - drift, whole = int(alpha) * (gap >> 16);
    uint fraction = alpha * uint(gap & 0xffff);
    uint is_odd = (uint(whole) + (fraction >> 16)) & 1u;
    return drift + whole + int((fraction + 0x7fffu + is_odd) >> 16);
}

// Runs the statements for each `cell` and its `norm`. The next batch of norms is on its way meanwhile.
#define FETCH(start) \
    UNROLL for (uint i = 0u; i < BATCH; i++) \
        coming[i] = load_fixed_i32(params.norms, uint64_t(min((start) + i, end - 1u)));
#define WALK(statements) \
    uint first = entity * params.windows + chunk * params.chunk_windows; \
    uint end = min(first + params.chunk_windows, (entity + 1u) * params.windows); \
    int coming[BATCH]; \
    FETCH(first) \
    for (uint start = first; start < end; start += BATCH) { \
        int norms[BATCH]; \
        UNROLL for (uint i = 0u; i < BATCH; i++) \
            norms[i] = coming[i]; \
        FETCH(start + BATCH) \
        UNROLL for (uint i = 0u; i < BATCH; i++) { \
            uint cell = start + i; \
            int norm = norms[i]; \
            statements \
        } \
    }

void main()
{
    uint thread = uint(global_id());
    if (thread >= params.threads)
        return;

#if STEP == WRITE
    uint entity = thread / (params.links + 1u);
    uint chunk = rem(thread, params.links + 1u) + params.only_chunk;
    int drift = 0;
    if (chunk > 0u && params.links > 0u) {
        uint link = thread - entity - 1u;
        drift = int(load_u32x2(params.bounds, uint64_t(link)).x +
                    load_u32(params.tables, uint64_t(link * params.states)));
    } else if (chunk > 0u) {
        drift = load_i32(params.drifts, uint64_t(entity * params.windows + chunk * params.chunk_windows - 1u));
    }
    WALK(drift = follow(drift, norm, params.alpha);
         if (cell < end) store_i32(params.drifts, uint64_t(cell), drift);)
#elif STEP == BOUND
    uint entity = thread / params.links, chunk = rem(thread, params.links);
    int least = 0, greatest = chunk == 0u ? 0 : 0x7fffffff;
    WALK(least = follow(least, norm, params.alpha); greatest = follow(greatest, norm, params.alpha);)
    store_u32x2(params.bounds, uint64_t(thread), uvec2(uint(least), uint(greatest)));
#else
    uint link = thread / params.states, state = rem(thread, params.states);
    uint entity = link / params.links, chunk = rem(link, params.links);
#if STEP == TABULATE
    uvec2 entering = load_u32x2(params.bounds, uint64_t(link - min(chunk, 1u)));
    uvec2 leaving = load_u32x2(params.bounds, uint64_t(link));
    int drift = int(leaving.x);
    // Most inputs leave a single drift possible, as an entity's first chunk always does.
    if (leaving.x != leaving.y && state <= entering.y - entering.x) {
        drift = int(entering.x + state);
        WALK(drift = follow(drift, norm, params.alpha);)
    }
    store_u32(params.tables, uint64_t(thread), uint(drift) - leaving.x);
#else
    for (uint left = min(chunk / params.reach + 1u, uint(FAN)); left > 0u; left--)
        state = load_u32(params.tables, uint64_t((link - (left - 1u) * params.reach) * params.states + state));
    store_u32(params.composed, uint64_t(thread), state);
#endif
#endif
}
