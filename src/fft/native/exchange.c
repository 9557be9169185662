/* The code that hands a tile's points from one phase to the next. */
#include "fft/native/generate.h"

typedef struct exchange {
    writer *out;
    const tile *plan;
    int reader;
    const layout *places;
    bool crossing; /* Between an inner phase and an outer one. */
} exchange;

/* The stride of a loop's index, in a layout that has one. */
static int loop_stride(const exchange *move, int loop_index, domain in)
{
    for (int i = 0; i < move->plan->digit_count; i++)
        if (move->plan->digits[i].loop == loop_index && move->plan->digits[i].weight[in] == 1)
            return move->places->strides[i];
    return 0;
}

/* What of a phase's takes part in an exchange. */
typedef enum cargo {
    OWN_POINTS,
    MIRRORS,      /* Those at the opposite frequencies. */
    FIRST_POINTS, /* Those that Rader's convolution leaves out, which its centre keeps. */
} cargo;

static void write_accesses(const exchange *move, int phase_index, cargo what, bool reading,
                           const char *part)
{
    writer *out = move->out;
    const tile *plan = move->plan;
    const layout *places = move->places;
    const loop_nest *nest = &plan->work->nest;
    cursor at = open_slots(out, plan, phase_index, FOR_ARITHMETIC);
    domain in = plan->work->reversed ? TIME : FREQUENCY;
    int64_t weights[MAX_DIGITS] = {0}, outermost[MAX_DIGITS] = {0};
    for (int i = 0; i < plan->digit_count; i++)
        if (what != MIRRORS || !nest->loops[plan->digits[i].loop].transformed)
            weights[i] = places->strides[i];
    const char *address =
        let(out, "int", "address", "%s", or_zero(out, lane_sum(&at, "int", weights), "int"));
    open_unrolled(out, "r", what == FIRST_POINTS ? 1 : at.now->radix);
    if (at.now->digit >= 0)
        address = plus(out, address, times(out, "int", "r", weights[at.now->digit]));
    for (int i = 0; i < nest->count && what == MIRRORS; i++)
        if (nest->loops[i].transformed)
            address =
                plus(out, address,
                     times(out, "int", opposite_position(&at, i, in), loop_stride(move, i, in)));
    const char *guard = what == FIRST_POINTS ? keeps_first_point(&at) : NULL;
    if (what == OWN_POINTS && at.now->inner && move->crossing) {
        const char *index = nested_index(&at, reading ? TIME : FREQUENCY, &guard);
        address = plus(out, address, times(out, "int", index, places->strides[plan->nested]));
    }

    if (places->chunks > 1)
        address = let(out, "int", "address", "%s - chunk * %d", address, places->size);
    if (places->outermost >= 0) {
        outermost[places->outermost] = 1;
        const char *value =
            places->outermost == at.now->digit ? "r" : lane_sum(&at, "int", outermost);
        guard = phrase(out, "%s / %d == chunk", value, places->per_chunk);
    } else if (places->chunks > 1) {
        guard = both(out, guard, phrase(out, "uint(%s) < %du", address, places->size));
    }
    guard = guard ? phrase(out, "if (%s) ", guard) : "";
    const char *value = what == FIRST_POINTS
                            ? "kept[slot]"
                            : phrase(out, "%s[r]", what == MIRRORS ? "mirror[slot]" : at.values);
    if (reading)
        line(out, "%s%s%s = fft_tile[%s];", guard, value, part, address);
    else
        line(out, "%sfft_tile[%s] = %s%s;", guard, address, value, part);
    close_block(out);
    close_slots(&at);
}

static void write_round(const exchange *move, int centre, const char *part)
{
    const phase *to = &move->plan->phases[move->reader];
    write_accesses(move, move->reader - 1, OWN_POINTS, false, part);
    if (centre && !to->inner)
        write_accesses(move, centre, FIRST_POINTS, false, part);
    line(move->out, "barrier();");
    if (!to->stays)
        write_accesses(move, move->reader, OWN_POINTS, true, part);
    if (to->mirrored)
        write_accesses(move, move->reader, MIRRORS, true, part);
    if (centre && to->inner)
        write_accesses(move, centre, FIRST_POINTS, true, part);
}

void write_exchange(writer *out, const tile *plan, int reader)
{
    const phase *to = &plan->phases[reader];
    exchange move = {out, plan, reader, &to->arrival, to->inner != to[-1].inner};
    int centre = 0;
    while (move.crossing && is_rader(plan->work) && !plan->phases[centre].centre)
        centre++;
    if (!to->stays)
        line(out, "%s v%d[%d][%d];", out->pair, reader, to->slots, to->radix);
    if (to->mirrored)
        line(out, "%s mirror[%d][%d];", out->pair, to->slots, to->radix);
    if (centre && to->inner)
        line(out, "%s kept[%d];", out->pair, plan->phases[centre].slots);
    for (int turn = 0; turn <= plan->by_parts; turn++) {
        if (move.places->chunks > 1)
            open_unrolled(out, "chunk", move.places->chunks);
        if (reader > 1 || turn > 0)
            line(out, "barrier();");
        else if (move.places->chunks > 1)
            line(out, "if (chunk > 0) barrier();");
        write_round(&move, centre, !plan->by_parts ? "" : turn ? ".y" : ".x");
        if (move.places->chunks > 1)
            close_block(out);
    }
}
