/* Real transforms.
 *
 * An even length n is packed: z[m] = x[2m] + i x[2m + 1] takes a complex transform of n/2, and each
 * frequency of x follows from two opposite ones of z. Two transforms of a batch are never packed
 * together, as one's rounding or NaN would reach the other.
 *
 * An odd length is a complex transform of which half is kept. Its inverse is the real part of the
 * complex inverse of that half, with the frequencies that stand for a pair doubled. */
#include "fft/native/real.h"

#include "fft/native/butterfly.h"
#include "fft/native/generate.h"

#include "core/tensor.h"

static const loop *packed_loop(const pass *work)
{
    return &work->nest.loops[work->nest.packed];
}

bool pairs_may_be_aligned(const pass *work, port_index end)
{
    if (work->nest.packed < 0 || end != (work->reversed ? TARGET : SOURCE))
        return false;
    const port *real = &work->ports[end];
    const loop *packed = packed_loop(work);
    bool plain = !real->memory.multiplier && !real->memory.load && !real->memory.store &&
                 gpu_dtype_size(real->memory.dtype) >= sizeof(float) && packed->weight[end] == 2 &&
                 packed->stride[end] == 2 && real->memory.extents[packed->axis] % 2 == 0;
    for (int i = 0; i < work->nest.count; i++)
        plain = plain && work->nest.loops[i].stride[end] % 2 == 0;
    return plain;
}

static site second_of_pair(const cursor *at, port_index end, site where)
{
    const loop *packed = packed_loop(at->plan->work);
    int64_t distance = packed->weight[end] / 2;
    site_shift(at->out, &where, packed->axis, index_literal(at->out, distance),
               where.limit[packed->axis] + distance);
    return where;
}

const char *read_real_pair(const cursor *at, site where)
{
    const port *source = &at->plan->work->ports[SOURCE];
    const char *first = port_read(at->out, source, where);
    if (where.paired)
        return first;
    const char *second = port_read(at->out, source, second_of_pair(at, SOURCE, where));
    return phrase(at->out, "%s(%s.x, %s.x)", at->out->pair, first, second);
}

void write_real_pair(const cursor *at, site where, const char *value)
{
    const port *target = &at->plan->work->ports[TARGET];
    port_write(at->out, target, where, value);
    if (!where.paired)
        port_write(at->out, target, second_of_pair(at, TARGET, where),
                   let(at->out, at->out->pair, "x", "fft_turn(%s)", value));
}

/* Only the first register of its own loop can hold index zero, which the compiler is told. */
static const char *is_zero(const cursor *at, int loop_index, domain in)
{
    const char *lanes = lane_position(at, loop_index, in);
    return both(at->out, register_loop(at) == loop_index ? "r == 0" : NULL,
                lanes ? phrase(at->out, "%s == 0", lanes) : NULL);
}

const char *opposite_position(const cursor *at, int loop_index, domain in)
{
    return phrase(at->out, "(%s ? 0 : %d - (%s))", is_zero(at, loop_index, in),
                  at->plan->work->nest.loops[loop_index].width, position(at, loop_index, in));
}

/* Moves by so many turns of a loop. The packed one reaches frequency n/2, one past its length. */
static site step_along(const cursor *at, port_index end, site where, int loop_index,
                       const char *turns)
{
    const loop_nest *nest = &at->plan->work->nest;
    const loop *one = &nest->loops[loop_index];
    site_shift(at->out, &where, one->axis, times(at->out, at->out->index, turns, one->weight[end]),
               where.limit[one->axis] + (loop_index == nest->packed ? one->weight[end] : 0));
    return where;
}

/* Lookups in the midst of a tile cost more than products do, but for f64's on most cards. */
static bool multiplies_packing_twiddles(const cursor *at)
{
    return !at->out->f64 && register_loop(at) == at->plan->work->nest.packed;
}

void prepare_packing_twiddles(const cursor *at, domain in)
{
    if (!multiplies_packing_twiddles(at))
        return;
    writer *out = at->out;
    int half = packed_loop(at->plan->work)->width, radix = at->now->radix;
    int step = at->plan->digits[at->now->digit].weight[in];
    int64_t table = root_table(out, 2 * (int64_t)half, 1, 1, half - (radix - 1) * step);
    line(out, "%s packing[%d];", out->pair, radix);
    line(out, "packing[0] = %s;",
         table_entry(out, table, or_zero(out, lane_position(at, register_loop(at), in), "int")));
    for (int r = 1; r < radix; r++)
        line(out, "packing[%d] = %s;", r, times_root(out, "packing[0]", r * step, 2 * half));
}

/* The root of order n, to the power of the packed loop's index. */
static const char *packing_twiddle(const cursor *at, domain in)
{
    if (multiplies_packing_twiddles(at))
        return "packing[r]";
    const loop_nest *nest = &at->plan->work->nest;
    int half = nest->loops[nest->packed].width;
    return table_entry(at->out, root_table(at->out, 2 * (int64_t)half, 1, 1, half),
                       position(at, nest->packed, in));
}

/* Frequencies 0 and n/2 are stored beside their own opposites, and NumPy takes the mean. */
static const char *hermitian_part(writer *out, const char *value, const char *opposite)
{
    return phrase(out, "(%s + fft_conj(%s)) * %s", value, opposite, real_literal(out, 0.5));
}

void write_nyquist_loads(writer *out, const tile *plan)
{
    const loop_nest *nest = &plan->work->nest;
    const port *source = &plan->work->ports[SOURCE];
    line(out, "%s nyquist[%d];", out->pair, plan->phases[1].slots);
    cursor at = open_slots(out, plan, 1, FOR_LOADS);
    line(out, "const int r = 0;");
    site where = step_along(&at, SOURCE, slot_site(&at, SOURCE), nest->packed,
                            phrase(out, "%d", nest->loops[nest->packed].width));
    /* In a branch, each slot would wait for its loads before the next slot's were sent. */
    where.live = is_zero(&at, nest->packed, TIME);
    site opposite = where;
    for (int i = 0; i < nest->count; i++)
        if (nest->loops[i].transformed && i != nest->packed)
            opposite = step_along(
                &at, SOURCE, opposite, i,
                phrase(out, "%s - (%s)", opposite_position(&at, i, TIME), position(&at, i, TIME)));
    const char *value = port_read(out, source, where);
    const char *other = opposite.at == where.at ? value : port_read(out, source, opposite);
    line(out, "nyquist[slot] = %s;", hermitian_part(out, value, other));
    close_slots(&at);
}

/* The source is conjugated, so that a forward transform of the result gives the signal. */
void write_packing(const cursor *at)
{
    writer *out = at->out;
    prepare_packing_twiddles(at, TIME);
    open_unrolled(out, "r", at->now->radix);
    line(out, "%s own = %s[r], other = fft_conj(mirror[slot][r]);", out->pair, at->values);
    open_block(out, "if (%s)", is_zero(at, at->plan->work->nest.packed, TIME));
    line(out, "own = %s;", hermitian_part(out, "own", "mirror[slot][r]"));
    line(out, "other = nyquist[slot];");
    close_block(out);
    line(out, "%s[r] = own + other - fft_turn(fft_mul(own - other, %s));", at->values,
         packing_twiddle(at, TIME));
    close_block(out);
}

void write_half_spectrum(const cursor *at, site where, const char *value, const char *mirror)
{
    writer *out = at->out;
    const loop_nest *nest = &at->plan->work->nest;
    const port *target = &at->plan->work->ports[TARGET];
    const char *half = real_literal(out, 0.5);
    const char *even = let(out, out->pair, "even", "(%s + fft_conj(%s)) * %s", value, mirror, half);
    const char *odd =
        let(out, out->pair, "odd", "fft_turn(%s - fft_conj(%s)) * %s", value, mirror, half);
    port_write(out, target, where,
               let(out, out->pair, "x", "%s + fft_mul(%s, %s)", even, odd,
                   packing_twiddle(at, FREQUENCY)));
    open_block(out, "if (%s)", is_zero(at, nest->packed, FREQUENCY));
    site last = step_along(at, TARGET, where, nest->packed,
                           phrase(out, "%d", nest->loops[nest->packed].width));
    port_write(out, target, last, let(out, out->pair, "x", "%s - %s", even, odd));
    close_block(out);
}

enum {
    WEIGHT
};

static const char *double_pairs(writer *out, const layer *self, const site *where,
                                const char *value)
{
    const char *index = where->index[self->axis];
    int64_t weight = self->settings[WEIGHT];
    return phrase(out, "%s * (%s >= %s && %s < %s ? %s : %s)", value, index,
                  index_literal(out, weight), index,
                  index_literal(out, (self->length + 1) / 2 * weight), real_literal(out, 2),
                  real_literal(out, 1));
}

layer doubling_layer(int axis, int64_t length, int64_t weight)
{
    return (layer){axis, .apply = double_pairs, .length = length, .settings = {[WEIGHT] = weight}};
}

enum {
    FIRST_FACTOR
};

static const char *is_upper(writer *out, const layer *self, const site *where)
{
    return phrase(out, "%s > %s", where->index[self->axis], index_literal(out, self->length / 2));
}

static void fold_index(writer *out, const layer *self, site *where, bool writing)
{
    const char *index = where->index[self->axis], *upper = is_upper(out, self, where);
    int64_t first = self->settings[FIRST_FACTOR];
    /* Where the first factor's frequency is its own opposite, both halves were computed. */
    if (writing)
        where->live = let(
            out, "bool", "live", "%s",
            both(out, where->live,
                 phrase(out, "!(%s && rem(%s, %s) == %s)", upper, index,
                        index_literal(out, first % 2 ? first : first / 2), index_literal(out, 0))));
    site_move(
        out, where, self->axis,
        phrase(out, "%s ? %s - %s : %s", upper, index_literal(out, self->length), index, index),
        self->length / 2 + 1);
}

static const char *fold_value(writer *out, const layer *self, const site *where, const char *value)
{
    return phrase(out, "%s ? fft_conj(%s) : %s", is_upper(out, self, where), value, value);
}

layer folding_layer(int axis, int64_t length, int64_t first_factor)
{
    return (layer){axis, fold_index, fold_value, .length = length,
                   .settings = {[FIRST_FACTOR] = first_factor}};
}
