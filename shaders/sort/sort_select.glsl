// The steps of top-k, of the k-th value and of searching. They follow sort_keys.glsl.

// A fold for the least `whole`, taken as unsigned.
#define of_whole(whole) fold_of(ZERO, ZERO, INDEX(whole))
#define LEAST_NONE of_whole(-1)
#define LEAST_MERGE merge_lowest_places
#define LEAST_FIELDS 4

KERNEL(least_key)
{
    FOLD(LEAST, least, of_whole(key_of(UNRAW(x))))
    y = KEY(least.whole) & LAST_KEY;
}

KERNEL(gather_candidates)
{
    INDEX place = (INDEX(chunk) << chunk_bits) + within;
    key = place < x_length1 ? key_of(UNRAW(x_at(row, place))) : LAST_KEY;
}

KERNEL(trace_winners)
{
    INDEX slot = INDEX(winner) >> chunk_bits;
    INDEX place = INDEX(winner) + ((INDEX(chunks_at(row, slot)) - slot) << chunk_bits);
    index = TYPE_index(place);
#if HAS_value
    value = x_at(row, place);
#endif
}

KERNEL(choose_digit)
{
    int digit = 0;
    UNROLL for (int bit = 128; bit > 0; bit /= 2)
        digit += int64_t(starts_at(row, digit + bit, 0)) <= rank ? bit : 0;
    rank -= int64_t(starts_at(row, digit, 0));
    prefix |= uint64_t(uint(digit)) << shift;
}

KERNEL(find_first)
{
    FOLD(LEAST, first, of_whole(key_of(UNRAW(x)) == KEY(wanted) ? place : INDEX(-1)))
    index = TYPE_index(first.whole);
}

KERNEL(search)
{
#if HAS_x
    KEY wanted = key_of(UNRAW(x));
#else
    KEY wanted = key_of(KEY(pattern));
#endif
#define PRECEDES(place) \
    (RIGHT != 0 ? key_of(UNRAW(sorted_at(row, place))) <= wanted \
                : key_of(UNRAW(sorted_at(row, place))) < wanted)
    // With no branch and a fixed number of steps, a thread's searches can overlap.
    INDEX first = INDEX(0), size = sorted_length1;
    UNROLL for (int turn = 0; turn < STEPS; turn++) {
        INDEX middle = first + (size >> 1);
        first = PRECEDES(middle) ? middle : first;
        size -= size >> 1;
    }
    y = TYPE_y(PRECEDES(first) ? first + 1 : first);
}
