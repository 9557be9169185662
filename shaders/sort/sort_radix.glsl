// One pass of a radix sort, on the byte of the keys at `shift`. A group takes one tile of one row.
// With COUNTING it counts the tile's digits into counts[row][digit][tile]. A scan turns those into
// the places where each such run begins, and then the other kernel moves the elements there.

#define RADIX 256
#define TILE (ITEMS * THREADS)
#define DIGIT(bits) (int(key_of(bits) >> params.shift) & (RADIX - 1))

#define FIND_TILE \
    uint64_t row = uint64_t(group_id().y), tile = uint64_t(group_id().x); \
    uint64_t first = tile * uint64_t(uint(TILE)); \
    int present = int(min(params.row_length - first, uint64_t(uint(TILE))));
#define COUNT_INDEX(digit) ((row * uint64_t(RADIX) + uint64_t(uint(digit))) * params.tiles + tile)
// Declares `loaded`: the elements of the tile from `own` on, `step` apart.
#define LOAD_TILE(own, step) \
    gpu_address source = \
        ADVANCED(params.source, row * params.source_pitch + first + uint(own), SOURCE_BYTES); \
    KEY loaded[ITEMS]; \
    UNROLL for (int item = 0; item < ITEMS; item++) { \
        loaded[item] = KEY(0); \
        if (own + item * step < present) \
            loaded[item] = load_source(source, uint64_t(uint(item * step))); \
    }

#if COUNTING
shared uint counts[RADIX];

// With SELECTING only those keys count whose higher bytes are those of the row's `prefixes`.
void main()
{
    int thread = int(local_index());
    FIND_TILE
    LOAD_TILE(thread, THREADS)
    KEY prefix = SELECTING != 0 ? KEY(load_u64(params.prefixes, row)) : KEY(0);
    for (int digit = thread; digit < RADIX; digit += THREADS)
        counts[digit] = 0u;
    barrier();
    UNROLL for (int item = 0; item < ITEMS; item++) {
        bool matches = SELECTING == 0 || (key_of(loaded[item]) ^ prefix) >> params.shift < KEY(RADIX);
        if (thread + item * THREADS < present && matches)
            shared_atomic_add(counts[DIGIT(loaded[item])], 1u);
    }
    barrier();
    for (int digit = thread; digit < RADIX; digit += THREADS)
        store_sized(params.counts, COUNT_INDEX(digit), uint64_t(counts[digit]), PLACE_BYTES);
}
#else

// A team of TEAM threads ranks a stretch of the tile, with ballots if it is sure to lie within one
// subgroup. The tile is then put in order in shared memory, so that each run is stored together.
#define TEAMS (THREADS / TEAM)
#define OWN_DIGITS (RADIX / THREADS)
#define FOR_OWN_DIGITS for (int digit = thread * OWN_DIGITS; digit < (thread + 1) * OWN_DIGITS; digit++)
#if SUBGROUP_LANES >= TEAM
#define LANES TEAM
#else
#define LANES 1
#endif

shared KEY staged[TILE];
shared PLACE staged_places[INDEX_BYTES > 0 ? TILE : 1];
shared uint counts[TEAMS * RADIX], sums[THREADS / LANES];
shared PLACE moves[RADIX]; // From a digit's slots in the ordered tile to its places in the row.

#if LANES > 1
#define FROM_MEMBER(value, member) subgroup_shuffle(value, (subgroup_lane() & ~uint(TEAM - 1)) + (member))

uint team_ballot(bool vote)
{
    uvec4 votes = subgroup_ballot(vote);
#if SUBGROUP_LANES > TEAM
    uint word = subgroup_lane() / 32u;
    return word == 0u ? votes.x : word == 1u ? votes.y : word == 2u ? votes.z : votes.w;
#else
    return votes.x;
#endif
}

// How many of the team's elements before this one have its digit. The first of the members that
// share a digit counts for them all, and the shuffle keeps the next call behind this one.
uint rank_in_team(int digit, int team, int member)
{
    uint peers = 0xffffffffu >> (32 - TEAM), earlier = 0u;
    UNROLL for (int bit = 1; bit < RADIX; bit *= 2) {
        bool is_set = (digit & bit) != 0;
        peers &= team_ballot(is_set) ^ (is_set ? 0u : 0xffffffffu);
    }
    uint ahead = bit_count(peers & ((1u << member) - 1u));
    if (ahead == 0u)
        earlier = shared_atomic_add(counts[team * RADIX + digit], bit_count(peers));
    return FROM_MEMBER(earlier, bit_count(~peers & (peers - 1u))) + ahead;
}
#endif

uint sum_of_earlier_threads(uint own, int thread)
{
    uint sum = own;
#if LANES > 1
    int member = thread & (LANES - 1);
    UNROLL for (int gap = 1; gap < LANES; gap *= 2) {
        uint heard = FROM_MEMBER(sum, uint(max(member - gap, 0)));
        sum += member >= gap ? heard : 0u;
    }
#endif
    if ((thread & (LANES - 1)) == LANES - 1)
        sums[thread / LANES] = sum;
    barrier();
    for (int other = 0; other < THREADS / LANES; other++)
        sum += other < thread / LANES ? sums[other] : 0u;
    return sum - own;
}

void main()
{
#if LANES > 1
    int thread = int(subgroup_index() * uint(SUBGROUP_LANES) + subgroup_lane());
#else
    int thread = int(local_index());
#endif
    int team = thread / TEAM, member = thread & (TEAM - 1), own = team * TEAM * ITEMS + member;
    FIND_TILE
    LOAD_TILE(own, TEAM)
    PLACE places[ITEMS];
    gpu_address carried =
        ADVANCED(params.places, row * params.row_length + first + uint(own), PLACE_BYTES);
    UNROLL for (int item = 0; item < ITEMS; item++) {
        places[item] = PLACE(first) + PLACE(uint(own + item * TEAM));
        if (CARRIES != 0 && own + item * TEAM < present)
            places[item] = load_place(carried, uint64_t(uint(item * TEAM)));
    }
    FOR_OWN_DIGITS {
        UNROLL for (int other = 0; other < TEAMS; other++)
            counts[other * RADIX + digit] = 0u;
        moves[digit] = load_place(params.counts, COUNT_INDEX(digit));
    }

    // What is past the row's end has the last digit, and so stays behind everything else. A ticket
    // is a rank above a digit.
#define DIGIT_OF_ITEM(item) (own + (item) * TEAM < present ? DIGIT(loaded[item]) : RADIX - 1)
    uint tickets[ITEMS];
#if LANES > 1
    barrier();
    UNROLL for (int item = 0; item < ITEMS; item++) {
        int digit = DIGIT_OF_ITEM(item);
        tickets[item] = rank_in_team(digit, team, member) << 8 | uint(digit);
    }
    barrier();
#else
    UNROLL for (int item = 0; item < ITEMS; item++)
        staged[own + item * TEAM] = KEY(uint(DIGIT_OF_ITEM(item)));
    barrier();
    for (int slot = own; member == 0 && slot < own + TEAM * ITEMS; slot++) {
        int cell = team * RADIX + int(staged[slot]);
        staged[slot] |= KEY(counts[cell] << 8);
        counts[cell] += 1u;
    }
    barrier();
    UNROLL for (int item = 0; item < ITEMS; item++)
        tickets[item] = uint(staged[own + item * TEAM]);
#endif

    // Each count gives way to the slot at which the team's elements of that digit begin.
    uint total = 0u;
    FOR_OWN_DIGITS {
        UNROLL for (int other = 0; other < TEAMS; other++)
            total += counts[other * RADIX + digit];
    }
    uint next = sum_of_earlier_threads(total, thread);
    FOR_OWN_DIGITS {
        moves[digit] -= PLACE(next);
        UNROLL for (int other = 0; other < TEAMS; other++) {
            uint count = counts[other * RADIX + digit];
            counts[other * RADIX + digit] = next;
            next += count;
        }
    }
    barrier();
    UNROLL for (int item = 0; item < ITEMS; item++) {
        uint slot = counts[team * RADIX + int(tickets[item] & 0xffu)] + (tickets[item] >> 8);
        staged[slot] = loaded[item];
#if INDEX_BYTES
        staged_places[slot] = places[item];
#endif
    }
    barrier();

    gpu_address target = ADVANCED(params.target, row * params.target_pitch, TARGET_BYTES);
    gpu_address indices = ADVANCED(params.indices, row * params.index_pitch, INDEX_BYTES);
    UNROLL for (int item = 0; item < ITEMS; item++) {
        int slot = item * THREADS + thread;
        KEY bits = staged[slot];
        PLACE place = moves[DIGIT(bits)] + PLACE(uint(slot));
        if (slot < present && place < PLACE(params.kept)) {
            store_sized(target, uint64_t(place), uint64_t(bits), TARGET_BYTES);
#if INDEX_BYTES
            store_sized(indices, uint64_t(place), uint64_t(staged_places[slot]), INDEX_BYTES);
#endif
        }
    }
}
#endif
