// The skeleton of rows and scans. A team of TEAM threads, SPACING apart, shares a row: neighbours if
// the row is contiguous, and otherwise so that neighbours take neighbouring rows. In one turn each
// takes ITEMS packs. The macros of operands are those of map.glsl.
//
//   RESIDENT   One turn covers the row, which is loaded once and stays in registers.
//   otherwise  Each fold reads the row again. If that has several parts, one group each, a launch
//              runs only the fold `params.stage` and leaves each part's result in scratch.
//   MERGING    The launch that follows, in which a team merges the results of a row's parts.
void main()
{
    $ACCESS

#if SUBGROUP_LANES > 1
    int thread = int(subgroup_index() * uint(LANES) + subgroup_lane());
#else
    int thread = int(local_index());
#endif
    int member = rem(thread / SPACING, TEAM), fold = 0;
    INDEX row = INDEX(group_id().x) * (int(GROUP_THREADS) / TEAM) +
                (SPACING > 1 ? rem(thread, SPACING) : thread / TEAM);
    bool row_exists = row < params.rows, leads = row_exists && member == 0;
    row = min(row, params.rows - 1);
    INDEX row_length = params.packs * WIDTH;
    SPLIT_ROW(row)
    LOAD_ROW

#if !MERGING
    INDEX part = INDEX(group_id().y);
#endif
#if RESIDENT
    INDEX turn = INDEX(0);
#define FOR_TURNS {
#elif MERGING || EMPTY
    // An empty operand has no address, and lavapipe loads even in a loop of no turns.
#define FOR_TURNS for (INDEX turn = INDEX(0); false; turn++) {
#else
#define FOR_TURNS \
    for (INDEX turn = part * params.turns; \
         turn < (part + 1) * params.turns && turn * (TEAM * ITEMS) < params.packs; turn++) { \
        LOAD_TURN
#endif

    // A scan's thread takes neighbouring packs, so that the team merges once in a turn.
#define PACK(item) \
    (ORDERED > 0 ? (turn * TEAM + member) * ITEMS + (item) : (turn * ITEMS + (item)) * TEAM + member)
#define LANE(step) (ORDERED == 2 ? WIDTH - 1 - (step) : (step))
#define LOCATE(item) \
    bool is_inside = PACK(item) < params.packs; \
    INDEX located = min(PACK(item), params.packs - 1); \
    SPLIT_PACK(ORDERED == 2 ? params.packs - 1 - located : located) \
    FIND_OFFSETS
#define LOAD_TURN \
    UNROLL for (int item = 0; item < ITEMS; item++) { \
        LOCATE(item) \
        LOAD_HELD(item) \
        LOAD_PICKED(item) \
        CHECK_PICKS(item) \
    }
#if RESIDENT
    LOAD_TURN
#endif

    {
        $LINES
    }

#if RESIDENT || MERGING
    if (leads) {
#else
    if (leads && part == 0 && (params.parts == 1 || fold == 0)) {
#endif
        STORE_ROW
    }
}
