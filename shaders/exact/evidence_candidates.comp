// Stage 7 of the evidence pipeline. A run may be of any length, so its record is a scan over the
// cells, whose state starts afresh with each run:
//
//   COUNT    The state of each span of SPAN cells alone
//   GATHER   That of each FAN of one level's states, for the level above
//   SPREAD   Replaces each by the state of all that comes before it, from the top level down
//   WRITE    Walks each span again from there, and writes the runs that end in it

#define COUNT 1
#define GATHER 2
#define SPREAD 3
#define WRITE 4

#define SPAN 8u
#define FAN 16u
#define RECORD_WORDS 11u

// How many runs have begun, and the last of them so far. Every maximum is of values from 0 up.
struct Tally {
    uint runs, start, mask, norm, drift, slew, consensus, trailing, own;
    COPY_BY_MEMBER
};

Tally no_cells()
{
    Tally none = {0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u};
    return none;
}

Tally joined(Tally a, Tally b)
{
    uint kept = b.runs == 0u ? ~0u : 0u;
    Tally both = {a.runs + b.runs,
                  (a.start & kept) | b.start,
                  (a.mask & kept) | b.mask,
                  max(a.norm & kept, b.norm),
                  max(a.drift & kept, b.drift),
                  max(a.slew & kept, b.slew),
                  max(a.consensus & kept, b.consensus),
                  max(a.trailing & kept, b.trailing),
                  (a.own & kept) + b.own};
    return both;
}

Tally load_tally(gpu_address level, uint index)
{
    uvec4 low = load_u32x4(level, uint64_t(2u * index)), high = load_u32x4(level, uint64_t(2u * index + 1u));
    Tally tally = {low.x, low.y, low.z & 0xffffu, high.x, high.y, high.z, low.z >> 16 & 255u, low.z >> 24, low.w};
    return tally;
}

void store_tally(gpu_address level, uint index, Tally tally)
{
    uint narrow = tally.mask | tally.consensus << 16 | tally.trailing << 24;
    store_u32x4(level, uint64_t(2u * index), uvec4(tally.runs, tally.start, narrow, tally.own));
    store_u32x4(level, uint64_t(2u * index + 1u), uvec4(tally.norm, tally.drift, tally.slew, 0u));
}

bool is_in_run(uint mask, uint norm) { return bit_count(mask) >= 2u || norm >= 3u * 65536u; }

// `totals` has the consensus of every entity up to and including each window.
void store_record(gpu_address records, gpu_address totals, Tally run, uint entity, uint window)
{
    uint before = load_u32(totals, uint64_t(max(run.start, 1u) - 1u));
    uint of_all = load_u32(totals, uint64_t(window)) - (run.start > 0u ? before : 0u);
    uint words[RECORD_WORDS] = {entity,   run.start,     window + 1u,  run.mask, run.norm, run.drift,
                                run.slew, run.consensus, run.trailing, run.own,  of_all};
    UNROLL for (uint i = 0u; i < RECORD_WORDS; i++)
        store_u32(records, uint64_t((run.runs - 1u) * RECORD_WORDS + i), words[i]);
}

#define LOAD_SPAN(name, cell_words) \
    uint name[(cell_words) * SPAN]; \
    UNROLL for (uint i = 0u; i < (cell_words) * SPAN / 4u; i++) { \
        uvec4 four = load_fixed_u32x4(params.name, uint64_t(thread * ((cell_words) * SPAN / 4u) + i)); \
        name[4u * i] = four.x; \
        name[4u * i + 1u] = four.y; \
        name[4u * i + 2u] = four.z; \
        name[4u * i + 3u] = four.w; \
    }
#define IS_IN_RUN(cell) \
    is_in_run(load_u32(params.masks, uint64_t(cell)), load_u32(params.signs, uint64_t(3u * (cell))))

void main()
{
    uint thread = uint(global_id());
    if (thread >= params.threads)
        return;
    Tally tally = no_cells();

#if STEP == GATHER
    for (uint i = thread * FAN; i < min((thread + 1u) * FAN, params.below); i++)
        tally = joined(tally, load_tally(params.lower, i));
    store_tally(params.upper, thread, tally);
#elif STEP == SPREAD
    if (params.threads > 1u)
        tally = load_tally(params.upper, thread);
    for (uint i = thread * FAN; i < min((thread + 1u) * FAN, params.below); i++) {
        Tally own = load_tally(params.lower, i);
        store_tally(params.lower, i, tally);
        tally = joined(tally, own);
    }
#else
#if STEP == WRITE
    tally = load_tally(params.upper, thread);
#endif
    LOAD_SPAN(signs, 3u)
    LOAD_SPAN(masks, 1u)
    LOAD_SPAN(consensus, 2u)
    // A bit for each cell that is in a run, from the one before the span to the one after.
    uint first = thread * SPAN;
    uint marks = IS_IN_RUN(max(first, 1u) - 1u) ? 1u : 0u;
    marks |= IS_IN_RUN(min(first + SPAN, params.below - 1u)) ? 2u << SPAN : 0u;
    UNROLL for (uint i = 0u; i < SPAN; i++)
        marks |= first + i < params.below && is_in_run(masks[i], signs[3u * i]) ? 2u << i : 0u;

    uint entity = first / params.windows, window = rem(first, params.windows);
    UNROLL for (uint i = 0u; i < SPAN; i++) {
        bool is_last = window + 1u == params.windows;
        if ((marks & 2u << i) != 0u) {
            bool begins = window == 0u || (marks & 1u << i) == 0u;
            Tally cell = {begins ? 1u : 0u, begins ? window : 0u, masks[i], signs[3u * i], signs[3u * i + 1u],
                          uint(abs(int(signs[3u * i + 2u]))), consensus[2u * i], consensus[2u * i + 1u],
                          consensus[2u * i]};
            tally = joined(tally, cell);
#if STEP == WRITE
            if (is_last || (marks & 4u << i) == 0u)
                store_record(params.records, params.totals, tally, entity, window);
#endif
        }
        entity += is_last ? 1u : 0u;
        window = is_last ? 0u : window + 1u;
    }
#if STEP == COUNT
    store_tally(params.upper, thread, tally);
#else
    if (thread + 1u == params.threads)
        store_u32(params.count, 0ul, tally.runs);
#endif
#endif
}
