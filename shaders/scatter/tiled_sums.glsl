// The sums of fixed_sums.glsl in shared memory. A group takes TILE outputs of a line, and goes through
// all the terms of that twice: for each sum's top, and to add them. A thread holds back what it has
// for one output until it meets another, so equal indices cost it a single atomic.

shared uint tile_tops[TILE], tile_lows[TILE], tile_highs[TILE];

#define THREADS int(GROUP_THREADS)
#define OWN_SUMS ((TILE + THREADS - 1) / THREADS)
#define FOR_ITEMS UNROLL for (int item = 0; item < TILE_ITEMS; item++)
#define FOR_TERMS for (int first = 0; first < terms; first += THREADS * TILE_ITEMS)
#define FOR_OWN_SUMS UNROLL for (int own = 0, slot = thread; own < OWN_SUMS; own++, slot += THREADS)

// A term that is not for this tile gets the slot -1.
#define LOAD_TERMS \
    TYPE_indices loaded[TILE_ITEMS]; \
    FOR_ITEMS { \
        int place = min(first + item * THREADS + thread, terms - 1); \
        loaded[item] = indices_at(line, place); \
        xs[item] = source_at(line, place); \
    } \
    FOR_ITEMS { \
        CHECK_INDEX(loaded[item]) \
        uint64_t slot = uint64_t(int64_t(loaded[item])) - uint64_t(tile_start); \
        slots[item] = first + item * THREADS + thread < terms && slot < uint64_t(sums) ? int(slot) : -1; \
    }

void raise_top(int slot, uint top)
{
    if (slot >= 0)
        shared_atomic_max(tile_tops[slot], top);
}

void add_to_tile(int slot, int64_t term)
{
    if (slot >= 0)
        ADD_HALVES(term, shared_atomic_add(tile_lows[slot], low), shared_atomic_add(tile_highs[slot], high))
}

KERNEL(sum_tile)
{
    INDEX line = INDEX(group_id().x) / tiles, tile_start = (INDEX(group_id().x) - line * tiles) * TILE;
    int thread = int(local_index()), terms = int(source_length1);
    int sums = int(min(limit - tile_start, INDEX(TILE)));
    FOR_OWN_SUMS {
        if (slot < sums) {
            tile_tops[slot] = 0u;
            tile_lows[slot] = 0u;
            tile_highs[slot] = 0u;
        }
    }
    barrier();

    float xs[TILE_ITEMS];
    int slots[TILE_ITEMS], held_slot = -1;
    uint held_top = 0u;
    FOR_TERMS {
        LOAD_TERMS
        FOR_ITEMS {
            if (slots[item] != held_slot) {
                raise_top(held_slot, held_top);
                held_slot = slots[item];
                held_top = 0u;
            }
            held_top = max(held_top, exponent_of(xs[item]));
        }
    }
    raise_top(held_slot, held_top);
    barrier();

    int64_t held_sum = 0l;
    held_slot = -1;
    FOR_TERMS {
        // The terms of a short line are still in registers.
        if (terms > THREADS * TILE_ITEMS) {
            LOAD_TERMS
        }
        FOR_ITEMS {
            if (slots[item] != held_slot) {
                add_to_tile(held_slot, held_sum);
                held_slot = slots[item];
                held_sum = 0l;
            }
            if (held_slot >= 0)
                held_sum += to_fixed(xs[item], tile_tops[held_slot], int(term_bits));
        }
    }
    add_to_tile(held_slot, held_sum);

    float before[OWN_SUMS];
    FOR_OWN_SUMS before[own] = ADDS != 0 && slot < sums ? target_at(line, tile_start + slot) : 0.0f;
    barrier();
    FOR_OWN_SUMS {
        if (slot < sums) {
            uint top = tile_tops[slot];
            float sum = from_fixed(int64_t(JOIN(tile_lows[slot], tile_highs[slot])), top, int(term_bits));
            target_put(line, tile_start + slot, top == 0u ? before[own] : before[own] + sum);
        }
    }
}
