// The skeleton of a map. A thread takes ITEMS packs, each of WIDTH elements along the fastest axis.
//
// SPLIT_PACK(n) declares the coordinates at0, at1, ... of a pack's number, and FIND_OFFSETS each
// operand's offset there. LOAD_HELD and STORE move an item between memory and registers, and UNPACK
// and REPACK one element between those and the variables that the op's lines see. LOAD_PICKED loads
// the operands that an index picks from, and CHECK_PICKS reports an index that is out of range.
void main()
{
    $ACCESS

    // A thread past the end loads the last pack again, which keeps branches from between the loads.
#if TILE_RUN
    // Some operand is contiguous along axis 1. The numbers are then those of tiles, and a subgroup
    // covers a patch with whole cache sectors on either axis.
    const int tile_across = 4 * TILE_RUN, item_down = int(GROUP_THREADS) / tile_across;
    int thread = int(local_index());
    int across = rem(thread, TILE_RUN) + TILE_RUN * (thread / (TILE_RUN * item_down));
    int down = rem(thread / TILE_RUN, item_down);
#define LOCATE(item) \
    SPLIT_PACK(INDEX(group_id().x)) \
    at0 = at0 * tile_across + across; \
    at1 = (at1 * ITEMS + (item)) * item_down + down; \
    bool is_inside = at0 < params.packs && at1 < params.lines; \
    at0 = min(at0, params.packs - 1); \
    at1 = min(at1, params.lines - 1); \
    FIND_OFFSETS
#else
    INDEX first_pack = INDEX(group_id().x) * (ITEMS * int(GROUP_THREADS)) + int(local_index());
#define LOCATE(item) \
    bool is_inside = first_pack + (item) * int(GROUP_THREADS) < params.packs; \
    SPLIT_PACK(min(first_pack + (item) * int(GROUP_THREADS), params.packs - 1)) \
    FIND_OFFSETS
#endif

    // All loads come before any store, so that they are in flight together.
    UNROLL for (int item = 0; item < ITEMS; item++) {
        LOCATE(item)
        LOAD_HELD(item)
    }
    UNROLL for (int item = 0; item < ITEMS; item++) {
        LOCATE(item)
        LOAD_PICKED(item)
    }
    UNROLL for (int item = 0; item < ITEMS; item++) {
        LOCATE(item)
        CHECK_PICKS(item)
#ifndef EVERY_THREAD
        if (is_inside)
#endif
        {
            UNPACK(item, 0)
            $PER_PACK
            UNROLL for (int lane = 0; lane < WIDTH; lane++) {
                UNPACK(item, lane)
                {
                    $LINES
                }
                REPACK(item, lane)
            }
            STORE(item)
        }
    }
}
