// Non-maximum suppression's maps. `ranked` holds the boxes best first, and a word has a bit for
// each of 32 that follow one another. src/ops/image/nms.c has the steps.

struct Box {
    REAL left, top, right, bottom;
};

Box box_of(REAL left, REAL top, REAL right, REAL bottom)
{
    Box box = {left, top, right, bottom};
    return box;
}

#define BOX(AT, i) box_of(AT(i, 0), AT(i, 1), AT(i, 2), AT(i, 3))

REAL area_of(Box box) { return (box.right - box.left) * (box.bottom - box.top); }

// A NaN corner makes an area NaN, and so gives false. Most pairs are apart and need no division.
bool clash(Box a, Box b, REAL threshold)
{
    REAL width = max(min(a.right, b.right) - max(a.left, b.left), ZERO);
    REAL shared_area = width * max(min(a.bottom, b.bottom) - max(a.top, b.top), ZERO);
    if (shared_area == ZERO && threshold >= ZERO)
        return false;
    return div_exact(shared_area, area_of(a) + area_of(b) - shared_area) > threshold;
}

// Which better boxes, in one word of its own block, a box clashes with.
KERNEL(nms_find_rivals)
{
    Box own = BOX(ranked_at, place);
    INDEX first = place / BLOCK * BLOCK + 32 * word;
    for (int bit = 0; bit < 32 && first + bit < place; bit++)
        rivals |= clash(BOX(ranked_at, first + bit), own, threshold) ? 1u << bit : 0u;
}

// Drops a later box if it clashes with one that was kept, in one word of the block at `start`.
KERNEL(nms_drop_later)
{
    INDEX place = start + BLOCK + later, first = start + 32 * word;
    Box own = BOX(ranked_at, place);
    bool clashes = false;
    for (uint rest = kept_at(word); rest != 0u && !clashes; rest &= rest - 1u) {
        INDEX other = first + int(bit_count(~rest & (rest - 1u)));
        clashes = clash(BOX(ranked_at, other), own, threshold);
    }
    if (clashes)
        atomic_or_u32(dropped_address, uint64_t(place >> 5), 1u << int(place & 31));
}
