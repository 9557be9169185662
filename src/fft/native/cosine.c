/* Type I is the DFT of the data extended to an even or odd period.
 *
 * The others use Makhoul's order, which has the even indices and then the odd ones backward. That
 * turns each 2n + 1 in the cosine into 4m + 1, and the sum into the real part of a DFT of the same
 * length, with a twiddle on the other side. Type III is the transpose of type II, and type IV has a
 * twiddle on both sides. A sine transform is the cosine one with every other sign changed on the
 * shuffled side, and with the other side reversed. */
#include "fft/native/cosine.h"

#include "fft/native/tables.h"

#include <math.h>

enum {
    TYPE,
    SINE,
    ORTHOGONAL,
    IS_OUTPUT
};

fft_kind inverse_kind(fft_kind kind)
{
    static const fft_kind inverses[] = {FFT_DFT,  FFT_DCT1, FFT_DCT3, FFT_DCT2, FFT_DCT4,
                                        FFT_DST1, FFT_DST3, FFT_DST2, FFT_DST4};
    return inverses[kind];
}

static const char *choose(writer *out, const char *condition, double yes, double no)
{
    return phrase(out, "(%s ? %s : %s)", condition, real_literal(out, yes), real_literal(out, no));
}

static const char *is_below(writer *out, const layer *self, const site *where, int64_t bound)
{
    return phrase(out, "%s < %s", where->index[self->axis], index_literal(out, bound));
}

/* A padded convolution has indices past the end of the twiddles' table. */
static const char *twiddle_index(writer *out, const layer *self, const site *where)
{
    const char *index = where->index[self->axis];
    if (!where->live)
        return index;
    return let(out, out->index, "n", "%s ? %s : %s", where->live, index, index_literal(out, 0));
}

static void shuffle(writer *out, const layer *self, site *where, bool writing)
{
    (void)writing;
    const char *m = where->index[self->axis];
    site_move(out, where, self->axis,
              phrase(out, "%s ? %s + %s : %s - %s - %s",
                     is_below(out, self, where, (self->length + 1) / 2), m, m,
                     index_literal(out, 2 * self->length - 1), m, m),
              self->length);
}

static const char *shuffled_value(writer *out, const layer *self, const site *where,
                                  const char *value)
{
    bool fourth = self->settings[TYPE] == 4;
    if (fourth != self->settings[SINE])
        value = phrase(out, "%s * %s", value,
                       choose(out, is_below(out, self, where, (self->length + 1) / 2), 1, -1));
    if (!fourth)
        return value;
    return phrase(
        out, "fft_mul(%s, %s)", value,
        root_of_unity(out, 2 * self->length, self->length, twiddle_index(out, self, where)));
}

static void reverse(writer *out, const layer *self, site *where, bool writing)
{
    (void)writing;
    site_move(
        out, where, self->axis,
        phrase(out, "%s - %s", index_literal(out, self->length - 1), where->index[self->axis]),
        self->length);
}

static const char *twiddled_value(writer *out, const layer *self, const site *where,
                                  const char *value)
{
    const char *k = twiddle_index(out, self, where);
    int64_t type = self->settings[TYPE], length = self->length;
    double first = type == 4 ? 2 : self->settings[ORTHOGONAL] ? sqrt(2) : type == 2 ? 2 : 1;
    const char *root = type == 4
                           ? root_of_unity(out, 8 * length, 2 * length,
                                           phrase(out, "%s + %s + %s", k, k, index_literal(out, 1)))
                           : root_of_unity(out, 4 * length, length, k);
    return phrase(out, "fft_mul(%s, %s) * %s", value, root,
                  choose(out, is_below(out, self, where, 1), first, 2));
}

/* An odd period has a zero before each half. */
static void extend(writer *out, const layer *self, site *where, bool writing)
{
    (void)writing;
    int64_t sine = self->settings[SINE], half = self->length + (sine ? 1 : -1);
    const char *m = where->index[self->axis];
    const char *folded =
        let(out, out->index, "n", "min(%s, %s - %s)", m, index_literal(out, 2 * half), m);
    if (sine)
        where->live = let(out, "bool", "live", "%s",
                          both(out, where->live,
                               phrase(out, "%s > %s && %s < %s", folded, index_literal(out, 0),
                                      folded, index_literal(out, half))));
    site_move(out, where, self->axis, phrase(out, "%s - %s", folded, index_literal(out, sine)),
              self->length);
}

static const char *extended_value(writer *out, const layer *self, const site *where,
                                  const char *value)
{
    bool is_output = self->settings[IS_OUTPUT];
    if (self->settings[SINE])
        return is_output ? phrase(out, "-fft_turn(%s)", value)
                         : phrase(out, "%s * %s", value,
                                  choose(out, is_below(out, self, where, self->length + 1), 1, -1));
    if (!self->settings[ORTHOGONAL])
        return value;
    const char *m = where->index[self->axis];
    const char *is_end = phrase(out, "%s == %s || %s == %s", m, index_literal(out, 0), m,
                                index_literal(out, self->length - 1));
    return phrase(out, "%s * %s", value, choose(out, is_end, sqrt(is_output ? 0.5 : 2), 1));
}

int64_t dft_length(fft_kind kind, int64_t length)
{
    return kind == FFT_DCT1 ? 2 * (length - 1) : kind == FFT_DST1 ? 2 * (length + 1) : length;
}

void add_cosine_layers(job *work, int axis, fft_kind kind, bool orthogonal)
{
    bool sine = kind >= FFT_DST1;
    int type = (int)kind - (sine ? FFT_DST1 : FFT_DCT1) + 1;
    int64_t length = work->shape[axis];
    for (port_index end = SOURCE; end <= TARGET; end++) {
        layer added = {axis, shuffle, shuffled_value, .length = length,
                       .settings = {[TYPE] = type,
                                    [SINE] = sine,
                                    [ORTHOGONAL] = orthogonal,
                                    [IS_OUTPUT] = end == TARGET}};
        if (type == 1) {
            added.move = extend;
            added.apply = extended_value;
            added.reach = end == TARGET ? length + sine : 0;
        } else if (end == (type == 3 ? SOURCE : TARGET)) {
            added.move = sine ? reverse : NULL;
            added.apply = twiddled_value;
        }
        port_add(&work->ports[end], added);
    }
    work->shape[axis] = dft_length(kind, length);
}
