// Sorts short rows on chip. Each is padded to a span of 2^span_bits slots, and a group's tile holds
// whole spans. An entry is a key above its place, so no two tie, and padding comes last.
//
// In each round a thread takes the 16 slots that differ in four neighbouring bits, and does up to
// four steps of Batcher's network on them in registers.

#define ITEMS 16
#define TILE (ITEMS * THREADS)

#if KEY_BITS == 64
struct entry {
    uint high, low, place;
};
#define KEY_IN(held) (uint64_t(held.high) << 32 | uint64_t(held.low))
#define PLACE_IN(held) held.place
entry entry_of(KEY key, uint place)
{
    entry made = {uint(key >> 32), uint(key), place};
    return made;
}
void order(INOUT(entry) a, INOUT(entry) b)
{
    bool swaps = KEY_IN(a) == KEY_IN(b) ? a.place > b.place : KEY_IN(a) > KEY_IN(b);
    entry least = {swaps ? b.high : a.high, swaps ? b.low : a.low, swaps ? b.place : a.place};
    entry most = {swaps ? a.high : b.high, swaps ? a.low : b.low, swaps ? a.place : b.place};
    a = least;
    b = most;
}
#elif KEY_BITS == 32
#define entry uvec2
#define KEY_IN(held) held.y
#define PLACE_IN(held) held.x
entry entry_of(KEY key, uint place) { return uvec2(place, key); }
void order(INOUT(entry) a, INOUT(entry) b)
{
    bool swaps = (uint64_t(a.y) << 32 | uint64_t(a.x)) > (uint64_t(b.y) << 32 | uint64_t(b.x));
    uint one = a.x, other = b.x;
    entry least = uvec2(swaps ? other : one, min(a.y, b.y));
    b = uvec2(swaps ? one : other, max(a.y, b.y));
    a = least;
}
#else
#define entry uint
#define KEY_IN(held) (held >> 16)
#define PLACE_IN(held) (held & 0xffffu)
entry entry_of(KEY key, uint place) { return uint(key) << 16 | place; }
void order(INOUT(entry) a, INOUT(entry) b)
{
    entry least = min(a, b);
    b = max(a, b);
    a = least;
}
#endif

// A gap after every 16 slots keeps a subgroup's accesses in different banks.
#define CELL(slot) ((slot) + ((slot) >> 4))
shared entry cells[CELL(TILE)];

// Orders the items whose numbers differ by `mask`, of which `top` is the highest bit.
// Spelled out, since a loop that a driver leaves rolled puts the items in memory.
#define LOWER(pair, top) ((pair) + ((pair) & -(top)))
#define PAIR(pair, top, mask) order(held[LOWER(pair, top)], held[LOWER(pair, top) ^ (mask)]);
#define STEP(top, mask) \
    PAIR(0, top, mask) PAIR(1, top, mask) PAIR(2, top, mask) PAIR(3, top, mask) \
    PAIR(4, top, mask) PAIR(5, top, mask) PAIR(6, top, mask) PAIR(7, top, mask)

// Sorts each run of 16 slots, or each span if that is shorter.
void sort_runs(int thread, int span_bits)
{
    entry held[ITEMS];
    UNROLL for (int item = 0; item < ITEMS; item++)
        held[item] = cells[CELL(thread * ITEMS) + item];
    if (span_bits > 0) { STEP(1, 1) }
    if (span_bits > 1) { STEP(2, 3) STEP(1, 1) }
    if (span_bits > 2) { STEP(4, 7) STEP(2, 2) STEP(1, 1) }
    if (span_bits > 3) { STEP(8, 15) STEP(4, 4) STEP(2, 2) STEP(1, 1) }
    UNROLL for (int item = 0; item < ITEMS; item++)
        cells[CELL(thread * ITEMS) + item] = held[item];
}

// Does the steps of the four bits below `end`, or of all if they are fewer. A merge begins by
// meeting each slot with its mirror image, after which every step orders upwards.
void merge_round(int thread, int end, bool begins)
{
    int low = max(end - 4, 0), below = (1 << low) - 1;
    int lower = (thread & ~below) << 4 | (thread & below), upper = begins ? lower ^ below : lower;
    entry held[ITEMS];
    UNROLL for (int item = 0; item < ITEMS; item++)
        held[item] = cells[CELL(item < ITEMS / 2 ? lower : upper) + CELL(item << low)];
    if (begins) { STEP(8, 15) }
    else if (end > 3) { STEP(8, 8) }
    if (end > 2) { STEP(4, 4) }
    if (end > 1) { STEP(2, 2) }
    STEP(1, 1)
    UNROLL for (int item = 0; item < ITEMS; item++)
        cells[CELL(item < ITEMS / 2 ? lower : upper) + CELL(item << low)] = held[item];
}

void main()
{
    int thread = int(local_index()), span_bits = params.span_bits;
    uint64_t first_row = uint64_t(group_id().x) * uint64_t(uint(TILE >> span_bits));
    uint rows = uint(min(params.rows - first_row, uint64_t(uint(TILE))));
    gpu_address source = ADVANCED(params.source, first_row * params.source_pitch, SOURCE_BYTES);
    gpu_address target = ADVANCED(params.target, first_row * params.target_pitch, TARGET_BYTES);
    gpu_address indices = ADVANCED(params.indices, first_row * params.index_pitch, INDEX_BYTES);
#define LOCATE(item) \
    int slot = (item) * THREADS + thread; \
    uint row = uint(slot >> span_bits), column = uint(slot & ((1 << span_bits) - 1));

    KEY loaded[ITEMS];
    UNROLL for (int item = 0; item < ITEMS; item++) {
        LOCATE(item)
        loaded[item] = KEY(0);
        if (row < rows && column < uint(params.row_length))
            loaded[item] = load_source(source, row * params.source_pitch + column);
    }
    UNROLL for (int item = 0; item < ITEMS; item++) {
        LOCATE(item)
        KEY key = column < uint(params.row_length) ? key_of(loaded[item]) : LAST_KEY;
        cells[CELL(thread) + CELL(item * THREADS)] = entry_of(key, column);
    }
    barrier();
    sort_runs(thread, span_bits);
    barrier();
    for (int stage = 5; stage <= span_bits; stage++) {
        for (int end = stage; end > 0; end -= 4) {
            merge_round(thread, end, end == stage);
            barrier();
        }
    }

    UNROLL for (int item = 0; item < ITEMS; item++) {
        LOCATE(item)
        if (row < rows && column < uint(params.kept)) {
            entry held = cells[CELL(thread) + CELL(item * THREADS)];
            KEY bits = bits_of(KEY_IN(held));
            if (TARGET_BYTES > 0 && is_ambiguous(KEY_IN(held)))
                bits = load_source(source, row * params.source_pitch + PLACE_IN(held));
            store_sized(target, row * params.target_pitch + column, uint64_t(bits), TARGET_BYTES);
            store_sized(indices, row * params.index_pitch + column, uint64_t(PLACE_IN(held)),
                        INDEX_BYTES);
        }
    }
}
