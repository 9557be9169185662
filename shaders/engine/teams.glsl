// How the threads of a team, and the groups that share a row, pass a `folded` to one another.
//
// A team merges in SHUFFLES steps within subgroups of LANES, and then in ROUNDS through shared
// memory. In each, the threads whose numbers differ in a few bits alone hear from one another.

#if SUBGROUP_LANES > 1
#define LANES int(SUBGROUP_LANES)
#else
#define LANES 1
#endif
#define BITS_OF(power) \
    (int((power) > 1) + int((power) > 2) + int((power) > 4) + int((power) > 8) + int((power) > 16) + \
     int((power) > 32) + int((power) > 64) + int((power) > 128) + int((power) > 256))
#define FAN_BITS 3
const int SHUFFLES = BITS_OF(TEAM < LANES / SPACING ? TEAM : LANES / SPACING);
const int ROUNDS = (BITS_OF(TEAM) - SHUFFLES + FAN_BITS - 1) / FAN_BITS;
#define GRAIN (SPACING == 1 ? LANES : 1)
#define SLOTS (ROUNDS > 0 ? int(GROUP_THREADS) / GRAIN : 1)

shared REAL posted_first[SLOTS], posted_second[SLOTS];
shared INDEX posted_whole[SLOTS];

#define SHUFFLE_64(bits, lane) \
    JOIN(subgroup_shuffle(uint(bits), lane), subgroup_shuffle(uint((bits) >> 32), lane))
#if REAL_BITS == 64
#define SHUFFLE_REAL(value, lane) f64_from_bits(SHUFFLE_64(f64_bits(value), lane))
#else
#define SHUFFLE_REAL subgroup_shuffle
#endif
#if INDEX_BITS == 64
#define SHUFFLE_INDEX(value, lane) int64_t(SHUFFLE_64(uint64_t(value), lane))
#else
#define SHUFFLE_INDEX subgroup_shuffle
#endif

#define USES(fields, field) (((fields) & (field)) != 0)

folded shuffled(folded state, int gap, int fields)
{
    uint lane = subgroup_lane() ^ uint(gap);
    if (USES(fields, 1))
        state.first = SHUFFLE_REAL(state.first, lane);
    if (USES(fields, 2))
        state.second = SHUFFLE_REAL(state.second, lane);
    if (USES(fields, 4))
        state.whole = SHUFFLE_INDEX(state.whole, lane);
    return state;
}

void post(folded state, int thread, int fields)
{
    barrier();
    if (rem(thread, GRAIN) == 0) {
        if (USES(fields, 1))
            posted_first[thread / GRAIN] = state.first;
        if (USES(fields, 2))
            posted_second[thread / GRAIN] = state.second;
        if (USES(fields, 4))
            posted_whole[thread / GRAIN] = state.whole;
    }
    barrier();
}

folded posted_by(int thread, int fields)
{
    return fold_of(USES(fields, 1) ? posted_first[thread / GRAIN] : REAL(0),
                   USES(fields, 2) ? posted_second[thread / GRAIN] : REAL(0),
                   USES(fields, 4) ? posted_whole[thread / GRAIN] : INDEX(0));
}

// Leaves the team's whole state in `total`. If ORDERED, `prefix` gains those of the members before.
#define MERGE_TEAM(MERGE, FIELDS, total, prefix) \
    UNROLL for (int bit = 0; bit < SHUFFLES; bit++) { \
        folded heard = shuffled(total, SPACING << bit, FIELDS); \
        if (ORDERED > 0 && (thread & SPACING << bit) != 0) { \
            prefix = MERGE(heard, prefix); \
            total = MERGE(heard, total); \
        } else { \
            total = MERGE(total, heard); \
        } \
    } \
    UNROLL for (int pass = 0; pass < ROUNDS; pass++) { \
        int gap = SPACING << (SHUFFLES + FAN_BITS * pass); \
        int fan = min(1 << FAN_BITS, SPACING * TEAM / gap), lowest = thread & ~((fan - 1) * gap); \
        post(total, thread, FIELDS); \
        total = posted_by(lowest, FIELDS); \
        UNROLL for (int other = 1; other < 1 << FAN_BITS; other++) { \
            if (ORDERED > 0 && other < fan && lowest + other * gap == thread) \
                prefix = MERGE(total, prefix); \
            if (other < fan) { \
                folded heard = posted_by(lowest + other * gap, FIELDS); \
                total = MERGE(total, heard); \
            } \
        } \
    }

// For each fold and row, scratch has a slot of 24 bytes for each part and then one for the whole.
#define SLOT(number) \
    ADDRESS(params.partials, (int64_t(fold) * params.rows + row) * (params.parts + 1) + (number), 24)

#if REAL_BITS == 64
#define LOAD_REAL load_f64
#define STORE_REAL store_f64
#else
#define LOAD_REAL load_f32
#define STORE_REAL store_f32
#endif

folded load_folded(gpu_address slot, int fields)
{
    return fold_of(USES(fields, 1) ? LOAD_REAL(slot, 0ul) : REAL(0),
                   USES(fields, 2) ? LOAD_REAL(slot, 1ul) : REAL(0),
                   USES(fields, 4) ? INDEX(load_i64(slot, 2ul)) : INDEX(0));
}

void store_folded(gpu_address slot, folded state, int fields)
{
    if (USES(fields, 1))
        STORE_REAL(slot, 0ul, state.first);
    if (USES(fields, 2))
        STORE_REAL(slot, 1ul, state.second);
    if (USES(fields, 4))
        store_i64(slot, 2ul, int64_t(state.whole));
}
