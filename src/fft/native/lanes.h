/* Expressions for the points that a thread holds.
 *
 * A phase's code is a loop over `slot`, the thread's butterflies, around one over `r`, their
 * registers. Both are unrolled, so whatever depends on `r` alone is a constant. */
#ifndef TANDEM_FFT_NATIVE_LANES_H
#define TANDEM_FFT_NATIVE_LANES_H

#include "fft/native/tile.h"

extern const char *const port_names[PORT_COUNT];

/* What becomes of a thread that has no butterfly in a slot, or one past the end of the batch. */
typedef enum slot_use {
    FOR_LOADS,      /* Either repeats another's, which spares the loads a branch. */
    FOR_ARITHMETIC, /* The first sits out, and the second repeats another's. */
    FOR_STORES,     /* Both sit out. */
} slot_use;

/* The inside of a loop over a phase's slots. */
typedef struct cursor {
    writer *out;
    const tile *plan;
    const phase *now;
    slot_use use;
    const char *values; /* The butterfly's array. */
    bool guarded;       /* An `if` keeps some threads out. */
    const char *live;   /* For arithmetic: whether it is inside the batch; NULL if all are. */
} cursor;

/* Declares what the whole group shares: where its tile starts, in each loop and at each port. */
void write_origins(writer *out, const pass *work);

/* The groups that a pass takes, if its outer axis has this length. */
uint64_t count_groups(const pass *work, int64_t outer_length);

cursor open_slots(writer *out, const tile *plan, int phase_index, slot_use use);
void close_slots(const cursor *at);

/* The sum of the digits that run over the threads, each times its weight; NULL for zero. */
const char *lane_sum(const cursor *at, const char *type, const int64_t weights[MAX_DIGITS]);

/* A loop's index within the tile, as an `int`: the part that `r` does not change, and all of it. */
const char *lane_position(const cursor *at, int loop_index, domain in);
const char *position(const cursor *at, int loop_index, domain in);

/* The same in the whole loop, for one that is not transformed. */
const char *batch_index(const cursor *at, int loop_index);

/* The site of a butterfly's first point, and from that the site of point `r`. */
site slot_site(const cursor *at, port_index end);
site register_site(const cursor *at, port_index end, site first);

/* The loop whose digit is in registers; -1 for none. */
static inline int register_loop(const cursor *at)
{
    return at->now->digit < 0 ? -1 : at->plan->digits[at->now->digit].loop;
}

#endif
