// Counting into bins. If there are at most SHARED_BINS, a group counts its part of the input in
// shared memory. Integer sums do not depend on their order, so atomics keep them deterministic.

shared uint own_totals[SHARED_BINS > 0 ? SHARED_BINS : 1];

// A total of two words takes its carry by hand, since not every device has 64-bit atomics.
void add_to_total(gpu_address totals, INDEX bin, uint count)
{
    uint64_t word = uint64_t(bin) * uint64_t(TOTAL_WORDS);
    uint before = atomic_add_u32(totals, word, count);
    if (TOTAL_WORDS == 2 && before + count < before)
        atomic_add_u32(totals, word + 1ul, 1u);
}

#if SHARED_BINS
#define FOR_OWN_BINS for (int bin = int(local_index()); bin < int(bins); bin += int(GROUP_THREADS))
#define BEGIN_COUNTING \
    FOR_OWN_BINS own_totals[bin] = 0u; \
    barrier();
#define TALLY(bin) shared_atomic_add(own_totals[int(bin)], 1u)
#define END_COUNTING \
    barrier(); \
    FOR_OWN_BINS { \
        if (own_totals[bin] != 0u) \
            add_to_total(totals_address, INDEX(bin), own_totals[bin]); \
    }
#else
#define BEGIN_COUNTING
#define TALLY(bin) add_to_total(totals_address, INDEX(bin), 1u)
#define END_COUNTING
#endif

INDEX nearest_bin(REAL estimate, INDEX bins)
{
    return min(INDEX(clamp(estimate, ZERO, REAL(bins) * REAL_OF(1.5))), bins - 1);
}

// Arithmetic places `x` to within `doubt` bins, which nearly always leaves one. The edges decide.
#define TALLY_BETWEEN_EDGES \
    REAL estimate = fma(x, scale, offset); \
    INDEX least = nearest_bin(estimate - doubt, bins), most = nearest_bin(estimate + doubt, bins); \
    while (least < most) { \
        INDEX middle = most - ((most - least) >> 1); \
        bool reaches = x >= edges_at(middle); \
        least = reaches ? middle : least; \
        most = reaches ? most : middle - 1; \
    } \
    TALLY(least);

KERNEL(bincount)
{
    BEGIN_COUNTING
    EACH(if (uint64_t(int64_t(x)) < uint64_t(bins)) { TALLY(x); } else { REPORT_INDEX(x); })
    END_COUNTING
}

KERNEL(histogram)
{
    BEGIN_COUNTING
    EACH(if (x >= low && x <= high) { TALLY_BETWEEN_EDGES })
    END_COUNTING
}
