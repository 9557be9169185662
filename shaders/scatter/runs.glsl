// Checking keys, and finding where the run of each begins.

// Declares `found`, the first of the `end` numbers at which a condition on `probe` starts to hold,
// or else `end`. It stays within them whatever the condition does.
#define FIND_FIRST(found, end, CONDITION) \
    INDEX found = INDEX(0); \
    for (INDEX above = end; found < above;) { \
        INDEX probe = found + (above - found) / 2; \
        if (CONDITION) \
            above = probe; \
        else \
            found = probe + 1; \
    }

KERNEL(find_starts)
{
    FIND_FIRST(found, keys_length0, int64_t(keys_at(probe)) >= int64_t(key))
    start = TYPE_start(found);
}

KERNEL(check_keys)
{
    if (uint64_t(int64_t(key)) >= uint64_t(count) || key < keys_at(max(place - 1, INDEX(0))))
        REPORT_INDEX(key);
}

// What belongs to no run sorts after them all.
KERNEL(confine_keys)
{
    bool is_ignored = ignored >= 0l && int64_t(key) == ignored;
    bool is_valid = uint64_t(int64_t(key)) < uint64_t(count);
    if (!is_valid && !is_ignored)
        REPORT_INDEX(key);
    confined = TYPE_confined(is_valid && !is_ignored ? int64_t(key) : count);
}
