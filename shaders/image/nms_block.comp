// Settles which boxes of one block are kept, in a single group and a word of 32 boxes at a time.
//
// `dropped` has the bits of those that earlier blocks dropped, and `kept` gets the answer. `rivals`
// is [word][box], with `pitch` boxes in a row. The kept boxes' places in the ranking go to
// `chosen`, after the totals[0] of earlier blocks, and totals[1] gets the new total.

#define THREADS int(GROUP_THREADS)
#define OWN_BOXES (BLOCK / THREADS)
#define EACH_OWN_BOX UNROLL for (int own = 0; own < OWN_BOXES; own++)
#define BOX (own * THREADS + int(local_index()))
#define RIVALS(word, box) load_u32(params.rivals, uint64_t(word) * params.pitch + uint64_t(box))

shared uint standing[BLOCK / 32];
shared uint near_rivals[BLOCK]; // Those in a box's own word.

void main()
{
    int boxes = int(params.boxes), words = (boxes + 31) / 32, thread = int(local_index());
    if (thread < words) {
        uint existing = 0xffffffffu >> max(32 * (thread + 1) - boxes, 0);
        standing[thread] = existing & ~load_u32(params.dropped, uint64_t(thread));
    }
    bool stands[OWN_BOXES];
    EACH_OWN_BOX {
        near_rivals[BOX] = 0u;
        stands[own] = false;
        if (BOX < boxes) {
            near_rivals[BOX] = RIVALS(BOX >> 5, BOX);
            stands[own] = (load_u32(params.dropped, uint64_t(BOX >> 5)) >> (BOX & 31) & 1u) == 0u;
        }
    }

    uint64_t total = load_u64(params.totals, 0ul);
    for (int word = 0; word < words; word++) {
        uint rivals[OWN_BOXES];
        EACH_OWN_BOX rivals[own] = RIVALS(word, min(BOX, boxes - 1));
        barrier();

        // Every thread works this out, which spares a second barrier: only later words change.
        uint kept = standing[word];
        UNROLL for (int bit = 1; bit < 32; bit++)
            kept &= (near_rivals[32 * word + bit] & kept) == 0u ? ~0u : ~(1u << bit);

        EACH_OWN_BOX {
            uint bit = 1u << (BOX & 31);
            if (BOX >> 5 == word && (kept & bit) != 0u)
                store_u64(params.chosen, total + uint64_t(bit_count(kept & (bit - 1u))),
                          params.start + uint64_t(BOX));
            if (BOX >> 5 > word && stands[own] && (rivals[own] & kept) != 0u) {
                stands[own] = false;
                shared_atomic_add(standing[BOX >> 5], 0u - bit);
            }
        }
        total += uint64_t(bit_count(kept));
        if (thread == 0)
            store_u32(params.kept, uint64_t(word), kept);
    }
    if (thread == 0)
        store_u64(params.totals, 1ul, total);
}
