// The folds of top-k and of the k-th value. They follow sort_keys.glsl.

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

KERNEL(find_first)
{
    FOLD(LEAST, first, of_whole(key_of(UNRAW(x)) == KEY(wanted) ? place : INDEX(-1)))
    index = TYPE_index(first.whole);
}
