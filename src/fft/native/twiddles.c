/* Cooley and Tukey's twiddles: point r of a butterfly is turned by the r-th power of some root. */
#include "fft/native/generate.h"

/* Powers are looked up for r below this, and for its multiples. */
static int fine_count(int radix)
{
    int count = 1;
    while (count * count < radix)
        count++;
    return count;
}

/* Multiplies point r by coarse[r / count] and fine[r % count]. Entry 0 of `fine` stands for 1, and
 * so does that of `coarse` unless `shifted`. */
static void write_products(const cursor *at, int count, bool shifted)
{
    writer *out = at->out;
    open_block(out, "UNROLL for (int r = %d; r < %d; r++)", !shifted, at->now->radix);
    line(out, "int high = r / %d, low = r - high * %d;", count, count);
    line(out, "%s twiddle = low == 0 ? coarse[high] : %sfft_mul(coarse[high], fine[low]);",
         out->pair, shifted ? "" : "high == 0 ? fine[low] : ");
    line(out, "%s[r] = fft_mul(%s[r], twiddle);", at->values, at->values);
    close_block(out);
}

static void declare_powers(const cursor *at, int count)
{
    line(at->out, "%s fine[%d], coarse[%d];", at->out->pair, count,
         (at->now->radix - 1) / count + 1);
}

/* The stage's root to the power r * step * column, for r from 1 and below `end`. */
static const char *look_up_power(const cursor *at, const char *column, int step, int end)
{
    const digit *own = &at->plan->digits[at->now->digit];
    int columns = own->weight[TIME];
    int64_t table = root_table(at->out, (int64_t)own->size * columns, step, end - 1, columns);
    return table_entry(at->out, table,
                       phrase(at->out, "int64_t(%s) + (r - 1) * %d", column, columns));
}

void write_stage_twiddles(const cursor *at)
{
    writer *out = at->out;
    const tile *plan = at->plan;
    const digit *own = &plan->digits[at->now->digit];
    int rest = own->weight[TIME], radix = own->size, count = fine_count(radix);
    if (rest == 1)
        return;
    int64_t weights[MAX_DIGITS] = {0};
    for (int i = at->now->digit + 1; i < plan->digit_count; i++)
        if (plan->digits[i].loop == own->loop)
            weights[i] = plan->digits[i].weight[TIME];
    /* A zero that the compiler cannot see through stops it from holding the outward twiddles in
     * registers for the way home, at the cost of the groups that would have fitted there. */
    const char *column = let(out, "int", "rest", "%s%s", lane_sum(at, "int", weights),
                             at->now->homeward ? " + int(params.count >> 62)" : "");
    if (radix * rest <= plan->largest_table || radix < 6) {
        line(out, "UNROLL for (int r = 1; r < %d; r++)", radix);
        line(out, "    %s[r] = fft_mul(%s[r], %s);", at->values, at->values,
             look_up_power(at, column, 1, radix));
        return;
    }
    open_scope(out);
    declare_powers(at, count);
    int coarse_count = (radix - 1) / count + 1;
    line(out, "UNROLL for (int r = 1; r < %d; r++) fine[r] = %s;", count,
         look_up_power(at, column, 1, count));
    line(out, "UNROLL for (int r = 1; r < %d; r++) coarse[r] = %s;", coarse_count,
         look_up_power(at, column, count, coarse_count));
    write_products(at, count, false);
    close_block(out);
}

/* That of the factors of the axis that the passes nearer the signal transform. */
static void declare_frequency(const cursor *at, int axis)
{
    writer *out = at->out;
    const loop_nest *nest = &at->plan->work->nest;
    const char *frequency = NULL;
    for (int i = 0; i < nest->count; i++)
        if (nest->loops[i].axis == axis && nest->loops[i].frequency_weight)
            frequency =
                plus(out, frequency,
                     times(out, out->index, batch_index(at, i), nest->loops[i].frequency_weight));
    line(out, "%s frequency = %s;", out->index, or_zero(out, frequency, out->index));
}

/* The frequency is the same for neighbouring threads, or nearly, so all but one of the lookups are
 * shared. */
void write_pass_twiddles(const cursor *at, domain in)
{
    writer *out = at->out;
    const loop_nest *nest = &at->plan->work->nest;
    const digit *own = &at->plan->digits[at->now->digit];
    const loop *its = &nest->loops[own->loop];
    int64_t order = its->twiddle_order;
    if (!order || own->weight[in] * own->size < its->length)
        return;
    int count = fine_count(own->size);
    open_scope(out);
    declare_frequency(at, its->axis);
    declare_powers(at, count);
    const char *first = or_zero(out, lane_position(at, own->loop, in), "int");
    line(out, "coarse[0] = %s;",
         root_of_unity(out, order, order, phrase(out, "frequency * %s(%s)", out->index, first)));
    const char *power = phrase(out, "frequency * %s(r * %d)", out->index, own->weight[in]);
    open_block(out, "UNROLL for (int r = 1; r < %d; r++)", count);
    line(out, "fine[r] = %s;", root_of_unity(out, order, order, power));
    close_block(out);
    open_block(out, "UNROLL for (int r = %d; r < %d; r += %d)", count, own->size, count);
    line(out, "coarse[r / %d] = fft_mul(coarse[0], %s);", count,
         root_of_unity(out, order, order, power));
    close_block(out);
    write_products(at, count, true);
    close_block(out);
}

/* The register's digit is another loop's there, so a butterfly's points share one twiddle. */
void write_nested_pass_twiddles(const cursor *at, domain in)
{
    writer *out = at->out;
    const tile *plan = at->plan;
    const phase *beside = in == TIME ? at->now + 1 : at->now - (at->now > plan->phases);
    if (beside == plan->phases + plan->phase_count || !beside->inner)
        return;
    const digit *own = &plan->digits[plan->nested];
    const loop *its = &plan->work->nest.loops[own->loop];
    if (!its->twiddle_order || own->weight[in] * own->size < its->length)
        return;
    open_scope(out);
    declare_frequency(at, its->axis);
    const char *power = phrase(out, "frequency * %s(%s)", out->index, position(at, own->loop, in));
    line(out, "%s twiddle = %s;", out->pair,
         root_of_unity(out, its->twiddle_order, its->twiddle_order, power));
    line(out, "UNROLL for (int r = 0; r < %d; r++) %s[r] = fft_mul(%s[r], twiddle);",
         at->now->radix, at->values, at->values);
    close_block(out);
}
