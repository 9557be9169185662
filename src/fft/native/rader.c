/* Rader's algorithm. The indices 1 to p - 1 of a prime length are the powers of a generator g, and
 * X[g^-m] = x[0] + the sum of x[g^q] w^(g^(q - m)): a circular convolution of length p - 1. */
#include "fft/native/filter.h"

#include "fft/factors.h"
#include "fft/native/generate.h"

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

static void fill_powers_of(int64_t base, int32_t *entries, int64_t count)
{
    for (int64_t q = 0, n = 1; q < count; q++, n = n * base % (count + 1))
        entries[q] = (int32_t)n;
}

static void fill_powers(int32_t *entries, int64_t count)
{
    fill_powers_of(find_generator(count + 1), entries, count);
}

static void fill_inverse_powers(int32_t *entries, int64_t count)
{
    fill_powers_of(power_modulo(find_generator(count + 1), count - 1, count + 1), entries, count);
}

const char *rader_index(writer *out, int prime, domain in, const char *point)
{
    return integer_entry(out, in == TIME ? fill_powers : fill_inverse_powers, prime - 1, point);
}

static const char *compute_root(writer *out, const layer *self, const site *where,
                                const char *value)
{
    (void)value;
    return root_of_unity(out, self->length, self->length,
                         rader_index(out, (int)self->length, FREQUENCY, where->index[0]));
}

gpu_status prepare_nested_rader(builder *build, pass *work)
{
    computed_line filter = line_for_nested(work);
    filter.layers[filter.layer_count++] =
        (layer){0, .apply = compute_root, .length = work->stages.nested_prime};
    array table;
    GPU_TRY(compute_line(build, &filter, 0, &table));
    work->nested_filter = table.offset;
    return GPU_OK;
}
