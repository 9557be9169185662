#include "fft/native/butterfly.h"

#include "fft/native/tables.h"

#include <math.h>

double butterfly_work(int radix)
{
    double work = 0;
    for (int prime; radix > 1; radix /= prime) {
        prime = (int)smallest_factor(radix);
        work += prime == 2 ? 2.5 : prime + 2.5;
    }
    return work;
}

const char *times_root(writer *out, const char *value, int power, int order)
{
    const char *type = out->pair;
    if (8 * power % order) {
        complex_value root = unit_root(order, power);
        return let(out, type, "t", "fft_mul(%s, %s(%s, %s))", value, type,
                   real_literal(out, root.real), real_literal(out, root.imag));
    }
    int eighths = 8 * power / order;
    if (eighths & 1)
        value = let(out, type, "t", "(%s + fft_turn(%s)) * %s", value, value,
                    real_literal(out, sqrt(0.5)));
    if (eighths & 2)
        value = phrase(out, "fft_turn(%s)", value);
    return eighths & 4 ? phrase(out, "(-%s)", value) : value;
}

/* Inputs n and p - n meet each root as a sum and a difference, so the factors are real. */
static void odd_prime(writer *out, int prime, const char **values)
{
    const char *type = out->pair, *first = values[0], *total = first;
    const char *sums[MAX_PRIME], *differences[MAX_PRIME];
    for (int n = 1; 2 * n < prime; n++) {
        sums[n] = let(out, type, "t", "%s + %s", values[n], values[prime - n]);
        differences[n] = let(out, type, "t", "%s - %s", values[n], values[prime - n]);
        total = plus(out, total, sums[n]);
    }
    values[0] = let(out, type, "t", "%s", total);
    for (int k = 1; 2 * k < prime; k++) {
        const char *even = first, *odd = NULL;
        for (int n = 1; 2 * n < prime; n++) {
            complex_value root = unit_root(prime, (int64_t)n * k);
            even = plus(out, even, phrase(out, "%s * %s", sums[n], real_literal(out, root.real)));
            odd = plus(out, odd,
                       phrase(out, "%s * %s", differences[n], real_literal(out, -root.imag)));
        }
        even = let(out, type, "t", "%s", even);
        odd = let(out, type, "t", "fft_turn(%s)", odd);
        values[k] = let(out, type, "t", "%s + %s", even, odd);
        values[prime - k] = let(out, type, "t", "%s - %s", even, odd);
    }
}

/* Replaces the expressions of the inputs with those of the outputs. A composite length is a grid of
 * rows by columns. If those are coprime, Good and Thomas's order of the grid needs no twiddles. */
static void transform(writer *out, int length, const char **values) /* NOLINT(misc-no-recursion) */
{
    int prime = (int)smallest_factor(length), rows = prime;
    if (length == 2) {
        const char *sum = let(out, out->pair, "t", "%s + %s", values[0], values[1]);
        values[1] = let(out, out->pair, "t", "%s - %s", values[0], values[1]);
        values[0] = sum;
        return;
    }
    if (length == prime) {
        odd_prime(out, prime, values);
        return;
    }
    while (length / rows % prime == 0)
        rows *= prime;
    bool coprime = rows < length;
    if (!coprime)
        rows = length > 4 && prime == 2 ? 4 : prime;
    int columns = length / rows;

    const char *grid[MAX_RADIX / 2][MAX_RADIX / 2] = {{0}}, *strip[MAX_RADIX / 2] = {0};
    for (int column = 0; column < columns; column++) {
        for (int row = 0; row < rows; row++)
            strip[row] = values[(row * columns + column * (coprime ? rows : 1)) % length];
        transform(out, rows, strip);
        for (int row = 0; row < rows; row++)
            grid[row][column] = times_root(out, strip[row], coprime ? 0 : row * column, length);
    }
    for (int row = 0; row < rows; row++)
        transform(out, columns, grid[row]);
    for (int k = 0; k < length; k++)
        values[k] = grid[k % rows][coprime ? k % columns : k / rows];
}

void write_butterfly(writer *out, int radix)
{
    open_block(out, "void fft_dft%d(INOUT_ARRAY(%s, x, %d))", radix, out->pair, radix);
    const char *values[MAX_PRIME] = {0};
    for (int n = 0; n < radix; n++)
        values[n] = phrase(out, "x[%d]", n);
    transform(out, radix, values);
    for (int k = 0; k < radix; k++)
        line(out, "x[%d] = %s;", k, values[k]);
    close_block(out);
    out->names = 0;
}
