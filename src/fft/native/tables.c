#include "fft/native/tables.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Tables start on a cache line. */
#define TABLE_ALIGNMENT 128
/* Past this many, roots are products of entries from two short tables. */
#define DIRECT_ROOTS 2048
#define QUARTER_TURN 1.570796326794896619231321691639751442L

typedef struct table_key {
    integer_filler fill; /* NULL for roots. */
    int64_t order, step, rows, columns;
    bool less_one; /* Holds each root minus 1, which keeps the digits of one that is close to 1. */
    size_t offset;
} table_key;

void tables_free(table_store *tables)
{
    bytes_free(&tables->contents);
    bytes_free(&tables->entries);
}

/* The angle is reduced in integers, so that its rounding does not grow with its size. */
static complex_value find_root(int64_t order, int64_t power, bool precise)
{
    power %= order;
    int64_t quarters = (4 * power + order / 2) / order, rest = 4 * power - quarters * order;
    long double angle = QUARTER_TURN * (long double)rest / (long double)order;
    double cosine = precise ? (double)cosl(angle) : cos((double)angle);
    double sine = precise ? (double)sinl(angle) : sin((double)angle);
    const complex_value turned[] = {
        {cosine, -sine}, {-sine, -cosine}, {-cosine, sine}, {sine, cosine}};
    return turned[quarters % 4];
}

complex_value unit_root(int64_t order, int64_t power)
{
    return find_root(order, power, true);
}

static void fill_roots(const table_key *key, bool f64, void *entries)
{
    for (int64_t i = 0; i < key->rows * key->columns; i++) {
        int64_t power = (i / key->columns + 1) * (i % key->columns) * key->step;
        complex_value root = find_root(key->order, power, f64);
        if (key->less_one)
            root.real = -root.imag * root.imag / (1 + root.real);
        if (f64) {
            ((complex_value *)entries)[i] = root;
        } else {
            ((float *)entries)[2 * i] = (float)root.real;
            ((float *)entries)[2 * i + 1] = (float)root.imag;
        }
    }
}

static bool same_table(const table_key *a, const table_key *b)
{
    return a->fill == b->fill && a->order == b->order && a->step == b->step && a->rows == b->rows &&
           a->columns == b->columns && a->less_one == b->less_one;
}

/* Returns the index of the table's first entry. */
static int64_t find_table(writer *out, table_key key)
{
    table_store *tables = out->tables;
    size_t entry_size =
        key.fill ? sizeof(int32_t) : 2 * (out->f64 ? sizeof(double) : sizeof(float));
    const table_key *known = (const table_key *)tables->entries.data;
    for (size_t i = 0; i < tables->entries.size / sizeof key; i++)
        if (same_table(&known[i], &key))
            return (int64_t)(known[i].offset / entry_size);

    key.offset = tables->contents.size;
    size_t size = (size_t)(key.rows * key.columns) * entry_size;
    size_t padded = round_up(size, TABLE_ALIGNMENT);
    char *entries = bytes_extend(&tables->contents, padded);
    if (entries)
        memset(entries + size, 0, padded - size);
    bytes_add(&tables->entries, &key, sizeof key);
    if (!entries)
        out->source.failed = true;
    else if (key.fill)
        key.fill((int32_t *)entries, key.columns);
    else
        fill_roots(&key, out->f64, entries);
    return (int64_t)(key.offset / entry_size);
}

int64_t root_table(writer *out, int64_t order, int step, int rows, int64_t columns)
{
    return find_table(out, (table_key){NULL, order, step, rows, columns});
}

const char *table_entry(writer *out, int64_t table, const char *index)
{
    return phrase(out, "load_fixed_%sx2(params.tables, %" PRId64 "l + (%s))", out->suffix, table,
                  index);
}

const char *computed_entry(writer *out, size_t offset, const char *index)
{
    return phrase(out, "load_fixed_%sx2(params.computed + %zuul, int64_t(%s))", out->suffix, offset,
                  index);
}

const char *root_of_unity(writer *out, int64_t order, int64_t count, const char *power)
{
    if (count <= DIRECT_ROOTS)
        return table_entry(out, root_table(out, order, 1, 1, count), power);
    int bits = 1;
    while (INT64_C(1) << 2 * bits < count)
        bits++;
    int64_t step = INT64_C(1) << bits;
    int64_t coarse = find_table(out, (table_key){NULL, order, step, 1, (count - 1) / step + 1});
    int64_t fine = find_table(out, (table_key){NULL, order, 1, 1, step, true});
    power = let(out, out->index, "power", "%s", power);
    return phrase(
        out, "fft_nudge(%s, %s)", table_entry(out, coarse, phrase(out, "%s >> %d", power, bits)),
        table_entry(out, fine, phrase(out, "%s & %s", power, index_literal(out, step - 1))));
}

const char *integer_entry(writer *out, integer_filler fill, int64_t count, const char *index)
{
    return phrase(out, "load_fixed_i32(params.tables, %" PRId64 "l + int64_t(%s))",
                  find_table(out, (table_key){fill, count, 1, 1, count}), index);
}
