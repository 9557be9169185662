// Compaction. Each element has one bit in `words`, and `starts` counts the bits before each word.
// The input is thus read once, and neighbouring threads write neighbouring results.

// Declares whether the element `at` is marked, and how many before it are.
#define FIND_RANK \
    uint word = words_at(0, at >> 5), own_bit = 1u << uint(at & 31); \
    INDEX rank = INDEX(starts_at(0, at >> 5)) + INDEX(bit_count(word & (own_bit - 1u))); \
    bool is_marked = (word & own_bit) != 0u;

#define NONZERO_BITS (FRACTION_BITS != 0 ? LAST_KEY >> 1 : LAST_KEY)

KERNEL(mark)
{
    FOLD(COUNTED, marks, fold_of(ZERO, ZERO, INDEX(uint((UNRAW(x) & NONZERO_BITS) != KEY(0)) << uint(place))))
    y = uint(marks.whole);
}

KERNEL(count_marks)
{
    SCAN(COUNTED, marks, fold_of(ZERO, ZERO, INDEX(bit_count(word))), start = TYPE_start(before.whole);)
    count = TYPE_count(marks.whole);
}

KERNEL(list_coordinates)
{
    FIND_RANK
    if (is_marked && rank < list_length0) {
        INDEX coordinates[8] = {on0, on1, on2, on3, on4, on5, on6, on7};
        UNROLL for (int axis = 0; axis < AXES; axis++)
            list_put(rank, axis, TYPE_list(coordinates[axis]));
    }
}

KERNEL(flag_runs)
{
    KEY key = key_of(UNRAW(x));
    bool is_nan = FRACTION_BITS != 0 && key == LAST_KEY;
    begins = at == 0 || is_nan || key != key_of(UNRAW(row_at(0, max(at - 1, INDEX(0)))));
}

KERNEL(list_runs)
{
    FIND_RANK
    INDEX runs = is_marked ? rank + 1 : rank;
    run = TYPE_run(runs - 1);
    if (is_marked && rank < list_length0)
        list_put(rank, x);
#if HAS_bounds
    if (is_marked && rank < bounds_length0)
        bounds_put(rank, TYPE_bounds(at));
    if (at + 1 == total && runs < bounds_length0)
        bounds_put(runs, TYPE_bounds(total));
#endif
}

KERNEL(measure_runs)
{
    if (run < INDEX(count))
        lengths_put(run, TYPE_lengths(bounds_at(run + 1) - bounds_at(run)));
}
