/* The code that hands a tile's points from one phase to the next. */
#include "fft/native/generate.h"

typedef struct exchange {
    writer *out;
    const tile *plan;
    int reader;
    const layout *places;
} exchange;

/* The stride of a loop's index, in a layout that has one. */
static int loop_stride(const exchange *move, int loop_index, domain in)
{
    for (int i = 0; i < move->plan->digit_count; i++)
        if (move->plan->digits[i].loop == loop_index && move->plan->digits[i].weight[in] == 1)
            return move->places->strides[i];
    return 0;
}

/* With `opposite`, or in a permuted phase, the transformed loops' indices are not the phase's own.
 */
static void write_accesses(const exchange *move, int phase_index, bool opposite, const char *part)
{
    writer *out = move->out;
    const tile *plan = move->plan;
    const layout *places = move->places;
    const loop_nest *nest = &plan->work->nest;
    cursor at = open_slots(out, plan, phase_index, FOR_ARITHMETIC);
    bool computed = opposite || at.now->permuted;
    domain in = opposite && !plan->work->reversed ? FREQUENCY : TIME;
    int64_t weights[MAX_DIGITS] = {0}, outermost[MAX_DIGITS] = {0};
    for (int i = 0; i < plan->digit_count; i++)
        if (!computed || !nest->loops[plan->digits[i].loop].transformed)
            weights[i] = places->strides[i];
    const char *address =
        let(out, "int", "address", "%s", or_zero(out, lane_sum(&at, "int", weights), "int"));
    open_unrolled(out, "r", at.now->radix);
    if (at.now->digit >= 0)
        address = plus(out, address, times(out, "int", "r", weights[at.now->digit]));
    for (int i = 0; i < nest->count && computed; i++)
        if (nest->loops[i].transformed)
            address = plus(out, address,
                           times(out, "int",
                                 opposite ? opposite_position(&at, i, in) : rader_position(&at, i),
                                 loop_stride(move, i, in)));

    const char *guard = "";
    if (places->chunks > 1) {
        address = let(out, "int", "address", "%s - chunk * %d", address, places->size);
        guard = phrase(out, "if (uint(%s) < %du) ", address, places->size);
    }
    if (places->outermost >= 0) {
        outermost[places->outermost] = 1;
        const char *value =
            places->outermost == at.now->digit ? "r" : lane_sum(&at, "int", outermost);
        guard = phrase(out, "if (%s / %d == chunk) ", value, places->per_chunk);
    }
    const char *value = phrase(out, "%s[r]%s", opposite ? "mirror[slot]" : at.values, part);
    if (phase_index == move->reader)
        line(out, "%s%s = fft_tile[%s];", guard, value, address);
    else
        line(out, "%sfft_tile[%s] = %s;", guard, address, value);
    close_block(out);
    close_slots(&at);
}

void write_exchange(writer *out, const tile *plan, int reader)
{
    const phase *to = &plan->phases[reader];
    exchange move = {out, plan, reader, &to->arrival};
    if (!to->stays)
        line(out, "%s v%d[%d][%d];", out->pair, reader, to->slots, to->radix);
    if (to->mirrored)
        line(out, "%s mirror[%d][%d];", out->pair, to->slots, to->radix);
    for (int turn = 0; turn <= plan->by_parts; turn++) {
        const char *part = !plan->by_parts ? "" : turn ? ".y" : ".x";
        if (move.places->chunks > 1)
            open_unrolled(out, "chunk", move.places->chunks);
        if (reader > 1 || turn > 0)
            line(out, "barrier();");
        else if (move.places->chunks > 1)
            line(out, "if (chunk > 0) barrier();");
        write_accesses(&move, reader - 1, false, part);
        line(out, "barrier();");
        if (!to->stays)
            write_accesses(&move, reader, false, part);
        if (to->mirrored)
            write_accesses(&move, reader, true, part);
        if (move.places->chunks > 1)
            close_block(out);
    }
}
