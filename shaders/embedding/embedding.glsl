// Turning bags into runs. `places` counts the indices of all bags.

KERNEL(find_bag_starts)
{
    int64_t offset = int64_t(places);
    if (bag < offsets_length0) {
        offset = int64_t(offsets_at(bag));
        bool is_in_order = bag == 0 ? offset == 0l : offset >= int64_t(offsets_at(bag - 1));
        if (!is_in_order || uint64_t(offset) > uint64_t(places))
            REPORT_INDEX(offset);
    }
    start = TYPE_start(min(max(offset, 0l), int64_t(places)));
}

KERNEL(space_bags_evenly)
{
    start = TYPE_start(bag * bag_size);
}

// A place that is in no bag gets the number after the last.
KERNEL(find_bags)
{
    FIND_FIRST(next, starts_length0, INDEX(starts_at(probe)) > place)
    bag = TYPE_bag((next > 0 ? next : starts_length0) - 1);
}
