/* Rader's algorithm. The indices 1 to p - 1 of a prime length are the powers of a generator g, and
 * X[g^-m] = x[0] + the sum of x[g^q] w^(g^(q - m)): a circular convolution of length p - 1.
 *
 * Both permutations happen in shared memory, so the convolution must fit one tile. */
#include "fft/native/filter.h"

#include "fft/native/butterfly.h"
#include "fft/native/generate.h"

#include <math.h>

static int64_t power_modulo(int64_t base, int64_t exponent, int64_t modulus)
{
    int64_t result = 1;
    for (; exponent; exponent /= 2, base = base * base % modulus)
        result = exponent % 2 ? result * base % modulus : result;
    return result;
}

static int64_t find_generator(int64_t prime)
{
    for (int64_t base = 2;; base++) {
        bool generates = true;
        for (int64_t rest = prime - 1; rest > 1 && generates; rest /= smallest_factor(rest))
            generates = power_modulo(base, (prime - 1) / smallest_factor(rest), prime) != 1;
        if (generates)
            return base;
    }
}

/* Entry n - 1 is the q for which g^q = n. */
static void fill_logarithms(int32_t *entries, int64_t count)
{
    int64_t generator = find_generator(count + 1);
    for (int64_t q = 0, n = 1; q < count; q++, n = n * generator % (count + 1))
        entries[n - 1] = (int32_t)q;
}

static void fill_negated_logarithms(int32_t *entries, int64_t count)
{
    fill_logarithms(entries, count);
    for (int64_t i = 0; i < count; i++)
        entries[i] = (int32_t)((count - entries[i]) % count);
}

/* Entry q is g^-q. */
static void fill_inverse_powers(int32_t *entries, int64_t count)
{
    int64_t inverse = power_modulo(find_generator(count + 1), count - 1, count + 1);
    for (int64_t q = 0, n = 1; q < count; q++, n = n * inverse % (count + 1))
        entries[q] = (int32_t)n;
}

const char *rader_position(const cursor *at, int loop_index)
{
    return integer_entry(at->out,
                         at->now == at->plan->phases ? fill_logarithms : fill_negated_logarithms,
                         at->plan->work->rader_prime - 1, position(at, loop_index, TIME));
}

/* The thread that holds the convolution's frequency zero has the sum of the other inputs. It adds
 * x[0] to that to make X[0], and to the product, from where it reaches every other output. */
void write_rader_centre(const cursor *at, const char *sum)
{
    writer *out = at->out;
    const pass *work = at->plan->work;
    int loop_index = register_loop(at), axis = work->nest.loops[loop_index].axis;
    const char *lanes = lane_position(at, loop_index, FREQUENCY);
    const char *condition = both(out, at->live, lanes ? phrase(out, "%s == 0", lanes) : NULL);
    open_block(out, "if (%s)", condition ? condition : "true");
    site sites[2];
    for (port_index end = SOURCE; end <= TARGET; end++) {
        sites[end] = slot_site(at, end);
        site_move(out, &sites[end], axis, index_literal(out, -1), 0);
    }
    const char *first = port_read(out, &work->ports[SOURCE], sites[SOURCE]);
    line(out, "%s[0] += fft_conj(%s);", at->values, first);
    port_write(out, &work->ports[TARGET], sites[TARGET],
               let(out, out->pair, "x", "fft_conj(%s + %s)", first, sum));
    close_block(out);
}

static void skip_first(writer *out, const layer *self, site *where, bool writing)
{
    (void)writing;
    site_shift(out, where, self->axis, index_literal(out, 1), where->limit[self->axis] + 1);
}

partition plan_rader(const machine *device, const job *transform, int axis, job *round_trip)
{
    int64_t length = transform->shape[axis];
    if (length > device->max_points || !is_smooth(length - 1) || smallest_factor(length) < length)
        return (partition){.cost = INFINITY};
    *round_trip = *transform;
    round_trip->kind = JOB_ROUND_TRIP;
    round_trip->rader_prime = length;
    round_trip->shape[axis] = length - 1;
    for (port_index end = SOURCE; end <= TARGET; end++)
        port_add(&round_trip->ports[end], (layer){axis, skip_first});
    port_add(&round_trip->ports[TARGET], conjugate_layer);
    return cut_job(device, round_trip, 1, 1);
}

static const char *compute_root(writer *out, const layer *self, const site *where,
                                const char *value)
{
    (void)value;
    return root_of_unity(
        out, self->length, self->length,
        integer_entry(out, fill_inverse_powers, self->length - 1, where->index[0]));
}

gpu_status prepare_rader(builder *build, job *round_trip, const partition *cuts, int axis)
{
    computed_line filter = line_for_round_trip(round_trip, cuts, axis);
    filter.layers[filter.layer_count++] =
        (layer){0, .apply = compute_root, .length = round_trip->rader_prime};
    return compute_line(build, &filter, axis, &round_trip->ports[FILTER].memory);
}
