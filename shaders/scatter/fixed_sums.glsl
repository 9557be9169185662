// Sums of scattered floats as 64-bit integers, which atomics add in any order to the same bits.
//
// A sum has a `top`, an exponent that none of its terms exceeds, and each term keeps its bits down
// to `term_bits` below that: 31 at least, where a float sum keeps 24. An infinity or NaN makes the
// top NOT_FINITE, and the sum's two halves then count the terms that lead to either infinity.
//
// Finding the top of each sum would take a second atomic for each term. So every term that is exact
// under the top of all terms, as nearly all are, goes to a `coarse` sum with that top. Only the rest
// go to a `fine` sum with a top of its own, which is 0 while there are none.

#define NOT_FINITE 255u
#define CLAIMED 256u

#define IS_IN_RANGE(index) (uint64_t(int64_t(index)) < uint64_t(limit))
#define CHECK_INDEX(index) \
    if (int64_t(index) < int64_t(lowest) || int64_t(index) >= int64_t(limit)) \
        REPORT_INDEX(index);

uint exponent_of(float x) { return max((f32_bits(x) >> 23) & 0xffu, 1u); }

// Its size in the units of a sum whose top is its own exponent.
uint64_t digits_of(float x, int term_bits)
{
    uint size = f32_bits(x) & 0x7fffffffu;
    return uint64_t(size - ((exponent_of(x) - 1u) << 23)) << (term_bits - 24);
}

bool is_exact_under(float x, uint top, int term_bits)
{
    uint64_t digits = digits_of(x, term_bits);
    uint gap = min(top - exponent_of(x), 63u);
    return exponent_of(x) != NOT_FINITE && (digits >> gap) << gap == digits;
}

int64_t to_fixed(float x, uint top, int term_bits)
{
    if (top == NOT_FINITE) {
        bool is_finite = exponent_of(x) != NOT_FINITE;
        return int64_t(JOIN(is_finite || x < 0.0f ? 0u : 1u, is_finite || x > 0.0f ? 0u : 1u));
    }
    uint64_t halves = (digits_of(x, term_bits) << 1) >> min(top - exponent_of(x), 63u);
    int64_t size = int64_t((halves + 1ul) >> 1);
    return int(f32_bits(x)) < 0 ? -size : size;
}

float from_fixed(int64_t sum, uint top, int term_bits)
{
    if (top == NOT_FINITE)
        return f32_from_bits(uint(sum >> 32) == 0u ? 0x7f800000u : uint(sum) == 0u ? 0xff800000u : 0x7fc00000u);
    // In two steps, since their product may be too small for a float.
    return float(sum) * f32_from_bits(uint(128 - term_bits) << 23) * f32_from_bits(top << 23);
}

// Whichever term makes the low half wrap carries the one.
#define ADD_HALVES(term, ADD_LOW, ADD_HIGH) \
    { \
        uint low = uint(term), high = uint((term) >> 32); \
        high += ADD_LOW + low < low ? 1u : 0u; \
        if (high != 0u) \
            ADD_HIGH; \
    }

void add_wide(gpu_address base, int64_t slot, int64_t term)
{
#if HAS_ATOMIC64
    atomic_add_u64(base, slot, uint64_t(term));
#else
    ADD_HALVES(term, atomic_add_u32(base, 2l * slot, low), atomic_add_u32(base, 2l * slot + 1l, high))
#endif
}

// Every thread calls this. Those with the slot of their subgroup's first leave it their terms, since
// atomics on one address take turns.
void add_together(gpu_address base, INDEX slot, int64_t term)
{
    bool joins = subgroup_shuffle(uint(slot), 0u) == uint(slot);
#if INDEX_BITS == 64
    joins = subgroup_shuffle(uint(slot >> 32), 0u) == uint(slot >> 32) && joins;
#endif
    if (subgroup_any(joins && term != 0l && subgroup_lane() != 0u)) {
        uint low = subgroup_add(joins ? uint(term) & 0xffffffu : 0u);
        int high = subgroup_add(joins ? int(term >> 24) : 0);
        if (joins)
            term = subgroup_lane() == 0u ? int64_t(high) * 0x1000000l + int64_t(low) : 0l;
    }
    if (term != 0l)
        add_wide(base, int64_t(slot), term);
}

#define IS_COARSE is_exact_under(x, exponent_of(largest), int(term_bits))
#define BOTH_SUMS(coarse_sum, top, FINE_SUM) \
    (from_fixed(coarse_sum, exponent_of(largest), int(term_bits)) + \
     (top == 0u ? 0.0f : from_fixed(FINE_SUM, top, int(term_bits))))

KERNEL(add_i32)
{
    CHECK_INDEX(index)
    if (IS_IN_RANGE(index))
        atomic_add_i32(target_address, target_index(line, index), x);
}

KERNEL(add_i64)
{
    CHECK_INDEX(index)
    if (IS_IN_RANGE(index))
        add_wide(target_address, target_index(line, index), x);
}

// For floats that do not fit: the number of each term's output, or that of none.
KERNEL(number_outputs)
{
    CHECK_INDEX(index)
    number = TYPE_number(IS_IN_RANGE(index) ? line + INDEX(index) * jump : outputs);
}

KERNEL(find_largest)
{
    MAXIMUM(found, exponent_of(x) == NOT_FINITE ? ZERO : abs(x))
    largest = found;
}

KERNEL(clear_some)
{
    if (is_inside && IS_IN_RANGE(index)) {
        coarse_put(line, index, 0l);
        tops_put(line, index, 0u);
    }
}

KERNEL(add_coarse)
{
    CHECK_INDEX(index)
    bool counts = is_inside && uint64_t(int64_t(index)) - uint64_t(band_start) < uint64_t(band_length);
    bool is_coarse = IS_COARSE;
    INDEX place = counts ? INDEX(index) : INDEX(0);
    if (counts && !is_coarse) {
        atomic_max_u32(tops_address, tops_index(line, place), exponent_of(x));
        fine_put(line, place, 0l);
    }
    int64_t term = counts && is_coarse ? to_fixed(x, exponent_of(largest), int(term_bits)) : 0l;
    add_together(coarse_address, INDEX(coarse_index(line, place)), term);
}

KERNEL(add_fine)
{
    if (is_inside && !IS_COARSE) {
        TYPE_indices place = indices_at(spot, 0);
        if (IS_IN_RANGE(place))
            add_wide(fine_address, fine_index(line, place), to_fixed(x, tops_at(line, place), int(term_bits)));
    }
}

// Of the terms of one output, the first to claim it writes it.
KERNEL(finish_some)
{
    if (is_inside && IS_IN_RANGE(index)) {
        uint top = atomic_or_u32(tops_address, tops_index(line, index), CLAIMED);
        if (top < CLAIMED) {
            float sum = BOTH_SUMS(coarse_at(line, index), top, fine_at(line, index));
            target_put(target_line, index, target_at(target_line, index) + sum);
        }
    }
}

KERNEL(finish_all)
{
    if (coarse != 0l || top != 0u)
        y += BOTH_SUMS(coarse, top, fine_at(slot, 0));
}
