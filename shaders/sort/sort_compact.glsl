// Compaction. Each element has one bit in `words`, and `starts` counts the bits before each word.
// The input is thus read once, and neighbouring threads write neighbouring results.

bool has_mark(uint word, INDEX at) { return (word >> uint(at & 31) & 1u) != 0u; }

// How many elements of its word before `at` are marked.
INDEX marks_before(uint word, INDEX at)
{
    return INDEX(bit_count(word & ((1u << uint(at & 31)) - 1u)));
}

uint is_nonzero(KEY bits) { return uint((FRACTION_BITS != 0 ? bits & ~SIGN_BIT : bits) != KEY(0)); }

KERNEL(mark)
{
    FOLD(COUNTED, marks, fold_of(ZERO, ZERO, INDEX(is_nonzero(UNRAW(x)) << uint(place))))
    y = uint(marks.whole);
}

KERNEL(count_marks)
{
    SCAN(COUNTED, marks, fold_of(ZERO, ZERO, INDEX(bit_count(word))),
         start = TYPE_start(before.whole);)
    count = TYPE_count(marks.whole);
}

KERNEL(list_coordinates)
{
    uint word = words_at(0, at >> 5);
    INDEX rank = INDEX(starts_at(0, at >> 5)) + marks_before(word, at);
    bool is_marked = has_mark(word, at);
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
    uint word = words_at(0, at >> 5);
    INDEX rank = INDEX(starts_at(0, at >> 5)) + marks_before(word, at);
    bool is_marked = has_mark(word, at);
    INDEX runs = is_marked ? rank + 1 : rank;
    run = TYPE_run(runs - 1);
    if (is_marked && rank < list_length0)
        list_put(rank, x);
    if (is_marked && rank < bounds_length0)
        bounds_put(rank, TYPE_bounds(at));
    if (at + 1 == total && runs < bounds_length0)
        bounds_put(runs, TYPE_bounds(total));
}

KERNEL(measure_runs)
{
    if (run < INDEX(count))
        lengths_put(run, TYPE_lengths(bounds_at(run + 1) - bounds_at(run)));
}
