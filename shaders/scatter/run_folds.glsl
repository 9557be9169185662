// Reducing runs of rows. A thread takes PACK columns of one run, or of one chunk.
//
// The places of the list are level 0. A chunk of the next level is CHUNK aligned neighbours of this
// one, and is reduced beforehand, by a launch for each level, if it lies within one run. A run is
// then its ragged ends at each level, so a thread merges fewer than 2 * CHUNK parts of a level.

#define CHUNK (1 << CHUNK_BITS)
// The loads that a thread has in flight.
#define BATCH 4

// Each fold gives the state of no rows and of one, their merging, and the result of a state. Unless
// it is the place of an extreme, `whole` counts rows, or zeros.
#if defined(FOLDS_SUM) || defined(FOLDS_MEAN)
#define NONE SUMMED_NONE
#define SINGLE(x, place) fold_of(x, ZERO, INDEX(1))
#define MERGE merge_sums
#ifdef FOLDS_SUM
#define RESULT(state) state.first
#else
#define RESULT(state) state.first / REAL(max(state.whole, INDEX(1)))
#endif

#elif defined(FOLDS_PROD) || defined(FOLDS_NONZERO_PROD)
#define NONE MULTIPLIED_NONE
#ifdef FOLDS_PROD
#define SINGLE(x, place) of_real(x)
#else
#define SINGLE(x, place) fold_of(x == ZERO ? ONE : x, ZERO, INDEX(x == ZERO))
#endif
#define MERGE(a, b) fold_of(a.first * b.first, ZERO, a.whole + b.whole)
#define RESULT(state) state.first

#else
#ifdef FOLDS_MAX
#define ORIENTED(x) (x)
#else
#define ORIENTED(x) (-(x))
#endif
#define NONE BEST_NONE
#define SINGLE(x, place) fold_of(ORIENTED(x), ZERO, place)
#if HAS_notes
#define MERGE merge_best
#else
#define MERGE(a, b) fold_of(max_nan(a.first, b.first), ZERO, max(a.whole, b.whole))
#endif
#define RESULT(state) (state.whole < 0 ? ZERO : ORIENTED(state.first))
#endif

#define PASTE(table, suffix) table##suffix
#define FOR_LANES UNROLL for (int lane = 0; lane < PACK; lane++)
#define FOR_BATCH UNROLL for (int item = 0; item < BATCH; item++)

// A PACKED holds a thread's columns of a row, still encoded so that nothing waits for its load.
#if PACK == 1
#define PACKED REAL
#define LOAD_PACK(table, row) PASTE(table, _at)(row, pack)
#define STORE_PACK(table, row, lanes) PASTE(table, _put)(row, pack, lanes[0])
#define lane_of(columns, lane) (columns)
#else
#define PACKED uvec4
#define PACK_ADDRESS(table, row) \
    ADDRESS(PASTE(table, _address), PASTE(table, _index)(row, pack * PACK), 16 / PACK)
#define LOAD_PACK(table, row) load_u32x4(PACK_ADDRESS(table, row), 0ul)
#if PACK == 4
#define WORD(lanes, word) ENCODE(lanes[word])
#else
#define WORD(lanes, word) (ENCODE(lanes[2 * word]) | ENCODE(lanes[2 * word + 1]) << 16)
#endif
#define STORE_PACK(table, row, lanes) \
    store_u32x4(PACK_ADDRESS(table, row), 0ul, \
                uvec4(WORD(lanes, 0), WORD(lanes, 1), WORD(lanes, 2), WORD(lanes, 3)))

float lane_of(uvec4 words, int lane)
{
    int at = lane / (PACK / 4);
    uint word = at == 0 ? words.x : at == 1 ? words.y : at == 2 ? words.z : words.w;
    return DECODE(PACK == 4 ? word : (word >> 16 * (lane & 1)) & 0xffffu);
}
#endif

// What stands in for an absent table.
#if HAS_source
#define IS_A_ROW(row) (uint64_t(row) < uint64_t(source_length0))
#else
#define IS_A_ROW(row) true
#define source_at(row, column) ONE
#endif
#if HAS_rows == 0
#define rows_at(place) (place)
#endif
#if HAS_factors == 0
#define factors_at(row) ONE
#endif
#if HAS_wholes == 0
#define wholes_at(chunk, lane, pack) 0
#define wholes_put(chunk, lane, pack, whole) {}
#endif
#if HAS_notes == 0
#define notes_put(run, column, note) {}
#endif

// So many parts of a level from `first` on, with a gap after the `head` first of them.
struct stretch {
    INDEX first, count, head, gap;
};

INDEX part_of(stretch parts, INDEX number)
{
    return parts.first + number + (number < parts.head ? INDEX(0) : parts.gap);
}

// What the whole chunks between `from` and `to` leave. These two become the bounds of those.
stretch ragged_ends(INOUT(INDEX) from, INOUT(INDEX) to)
{
    INDEX first = from, count = to - from;
    from = (from + (CHUNK - 1)) >> CHUNK_BITS;
    to = max(to >> CHUNK_BITS, from);
    stretch ends = {first, count - (to - from) * CHUNK, from * CHUNK - first, (to - from) * CHUNK};
    return ends;
}

// These two merge a stretch into `totals`.
#define MERGE_ROWS(parts) \
    for (INDEX done = INDEX(0); done < parts.count; done += BATCH) { \
        int64_t listed[BATCH]; \
        bool counts[BATCH]; \
        PACKED columns[BATCH]; \
        REAL factor[BATCH]; \
        FOR_BATCH { \
            listed[item] = int64_t(rows_at(part_of(parts, min(done + item, parts.count - 1)))); \
        } \
        FOR_BATCH { \
            counts[item] = done + item < parts.count && (skipped < 0 || listed[item] != int64_t(skipped)); \
            columns[item] = PACKED(0); \
            factor[item] = ONE; \
            if (counts[item] && IS_A_ROW(listed[item])) { \
                columns[item] = LOAD_PACK(source, listed[item]); \
                factor[item] = factors_at(listed[item]); \
            } \
        } \
        FOR_BATCH { \
            if (counts[item]) { \
                if (!IS_A_ROW(listed[item])) \
                    REPORT_INDEX(listed[item]); \
                FOR_LANES { \
                    REAL x = lane_of(columns[item], lane) * factor[item]; \
                    folded single = SINGLE(x, part_of(parts, done + item)); \
                    totals[lane] = MERGE(totals[lane], single); \
                } \
            } \
        } \
    }
#define MERGE_CHUNKS(parts, level_start) \
    for (INDEX done = INDEX(0); done < parts.count; done += CHUNK_BATCH) { \
        folded held[CHUNK_BATCH * PACK]; \
        UNROLL for (int item = 0; item < CHUNK_BATCH; item++) { \
            INDEX chunk = level_start + part_of(parts, min(done + item, parts.count - 1)); \
            FOR_LANES { \
                held[item * PACK + lane] = \
                    fold_of(values_at(chunk, lane, pack), ZERO, INDEX(wholes_at(chunk, lane, pack))); \
            } \
        } \
        UNROLL for (int item = 0; item < CHUNK_BATCH; item++) { \
            if (done + item < parts.count) { \
                FOR_LANES { \
                    totals[lane] = MERGE(totals[lane], held[item * PACK + lane]); \
                } \
            } \
        } \
    }
// As many registers as a batch of rows takes.
#define CHUNK_BATCH (PACK == 1 ? BATCH : 4 * BATCH / (PACK * (1 + HAS_wholes)))

KERNEL(reduce_chunks)
{
    int span_bits = int(level) * CHUNK_BITS;
    int64_t key = int64_t(keys_at(unit << span_bits));
    if (key == int64_t(keys_at(((unit + 1) << span_bits) - 1)) && uint64_t(key) < uint64_t(run_count)) {
        folded totals[PACK];
        FOR_LANES totals[lane] = NONE;
        stretch parts = {unit * CHUNK, INDEX(CHUNK), INDEX(CHUNK), INDEX(0)};
        INDEX lower_start = INDEX(0), own_start = INDEX(0);
        for (int bits = CHUNK_BITS; bits < span_bits; bits += CHUNK_BITS) {
            lower_start = own_start;
            own_start += places >> bits;
        }
        if (level == 1) {
            MERGE_ROWS(parts)
        } else {
            MERGE_CHUNKS(parts, lower_start)
        }
        FOR_LANES {
            values_put(own_start + unit, lane, pack, totals[lane].first);
            wholes_put(own_start + unit, lane, pack, TYPE_wholes(totals[lane].whole));
        }
    }
}

KERNEL(reduce_runs)
{
    INDEX from = INDEX(starts_at(unit)), to = INDEX(starts_at(unit + 1));
    if (ADDS == 0 || from < to) {
#if ADDS
        PACKED before = LOAD_PACK(result, unit);
#endif
        folded totals[PACK];
        FOR_LANES totals[lane] = NONE;
        stretch parts = ragged_ends(from, to);
        MERGE_ROWS(parts)
        for (INDEX level_start = INDEX(0), size = places; from < to; level_start += size) {
            size >>= CHUNK_BITS;
            parts = ragged_ends(from, to);
            MERGE_CHUNKS(parts, level_start)
        }
#if HAS_result
        REAL results[PACK];
        FOR_LANES results[lane] = RESULT(totals[lane]);
#if ADDS
        FOR_LANES results[lane] += lane_of(before, lane);
#endif
        STORE_PACK(result, unit, results);
#endif
        FOR_LANES {
            int64_t note = int64_t(totals[lane].whole);
#ifndef FOLDS_NONZERO_PROD
            // Keys that are out of order leave chunks unmade, and so any number here.
            note = uint64_t(note) < uint64_t(places) ? int64_t(rows_at(note)) : -1l;
#endif
            notes_put(unit, pack * PACK + lane, TYPE_notes(note));
        }
    }
}
