/* Bluestein's algorithm. As 2kn = k^2 + n^2 - (k - n)^2, a DFT of any length is a convolution with
 * the conjugate of the chirp exp(-pi i n^2 / N), between two multiplications by that chirp.
 *
 * The convolution need only be as long as the stored inputs and outputs together, which for a real
 * transform is 3N/2. */
#include "fft/native/filter.h"

#include "fft/native/tables.h"

#include <inttypes.h>
#include <math.h>

enum {
    CONJUGATE
};

/* Up to this length, the square of an index fits 32 bits. */
#define SHORT_LENGTH 46340

/* A longer one is squared in two steps, so that nothing overflows for any that fits a device. */
static const char *square_modulo(writer *out, const char *index, int64_t length, int64_t order)
{
    if (length <= SHORT_LENGTH)
        return phrase(out, "rem(uint(%s) * uint(%s), %" PRId64 "u)", index, index, order);
    const char *n = let(out, "uint64_t", "n", "uint64_t(%s)", index);
    const char *high =
        let(out, "uint64_t", "high", "rem(%s * (%s >> 20), %" PRId64 "ul) << 20", n, n, order);
    return phrase(out, "rem(%s + %s * (%s & 0xffffful), %" PRId64 "ul)", high, n, n, order);
}

static const char *compute_chirp(writer *out, const layer *self, const site *where,
                                 const char *value)
{
    int64_t order = 2 * self->length;
    const char *power = square_modulo(out, where->index[self->axis], self->length, order);
    const char *root = root_of_unity(out, order, order, phrase(out, "%s(%s)", out->index, power));
    return phrase(out, "%s(%s) * %s.x", self->settings[CONJUGATE] ? "fft_conj" : "", root, value);
}

enum {
    OFFSET
};

static const char *apply_chirp(writer *out, const layer *self, const site *where, const char *value)
{
    const char *entry =
        computed_entry(out, (size_t)self->settings[OFFSET], where->index[self->axis]);
    return phrase(out, "fft_mul(%s, %s)", value, if_live(out, where, "chirp", entry));
}

static layer *chirp_of(job *round_trip, port_index end)
{
    port *its = &round_trip->ports[end];
    return &its->layers[its->layer_count - (end == TARGET ? 2 : 1)];
}

partition plan_bluestein(builder *build, const job *transform, int axis, job *round_trip)
{
    *round_trip = *transform;
    round_trip->kind = JOB_ROUND_TRIP;
    int64_t length = transform->shape[axis], least = -1;
    for (port_index end = SOURCE; end <= TARGET; end++) {
        int64_t reach = MIN(port_reach(&transform->ports[end], axis), length);
        port_add(&round_trip->ports[end],
                 (layer){axis, .apply = apply_chirp, .reach = reach, .length = length});
        least += reach;
    }
    port_add(&round_trip->ports[TARGET], conjugate_layer);

    int64_t lengths[MAX_PADDED_LENGTHS], chosen = 0;
    partition best = {.cost = INFINITY};
    int count = padded_lengths(least, least > build->device.max_points, lengths);
    if (least == build->sought_length) {
        lengths[0] = build->chosen_length;
        count = 1;
    }
    for (int i = 0; i < count; i++) {
        round_trip->shape[axis] = lengths[i];
        /* Where one length fits a tile, no other is worth three passes. */
        partition cuts = cut_job(&build->device, round_trip, 1, best.count == 1 ? 1 : MAX_PASSES);
        if (!chosen || cuts.cost < best.cost) {
            best = cuts;
            chosen = lengths[i];
        }
    }
    build->sought_length = least;
    round_trip->shape[axis] = build->chosen_length = chosen;
    return best;
}

typedef struct chirp_tables {
    array chirp, filter;
} chirp_tables;

/* For a transform of `length` of which so many inputs and outputs are stored. */
static gpu_status compute_tables(builder *build, int64_t length, int64_t inputs, int64_t outputs,
                                 computed_line filter, int axis, chirp_tables *out)
{
    layer formula = {0, .apply = compute_chirp, .length = length};
    GPU_TRY(compute_line(build, &(computed_line){MAX(inputs, outputs), 1, {formula}}, axis,
                         &out->chirp));
    formula.settings[CONJUGATE] = true;
    filter.layers[filter.layer_count++] = formula;
    filter.layers[filter.layer_count++] =
        lag_layer(0, &(lag_rule){filter.length, outputs, inputs, .even = true});
    return compute_line(build, &filter, axis, &out->filter);
}

gpu_status prepare_bluestein(builder *build, job *round_trip, const partition *cuts, int axis)
{
    layer *before = chirp_of(round_trip, SOURCE), *after = chirp_of(round_trip, TARGET);
    chirp_tables tables;
    GPU_TRY(compute_tables(build, before->length, before->reach, after->reach,
                           line_for_round_trip(round_trip, cuts, axis), axis, &tables));
    before->settings[OFFSET] = after->settings[OFFSET] = (int64_t)tables.chirp.offset;
    round_trip->ports[FILTER].memory = tables.filter;
    return GPU_OK;
}

gpu_status prepare_nested_bluestein(builder *build, pass *work)
{
    int prime = work->stages.nested_prime;
    chirp_tables tables;
    GPU_TRY(compute_tables(build, prime, prime, prime, line_for_nested(work), 0, &tables));
    work->nested_chirp = tables.chirp.offset;
    work->nested_filter = tables.filter.offset;
    return GPU_OK;
}
