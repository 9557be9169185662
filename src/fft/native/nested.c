/* A large prime as one stage of a tile: a convolution, by Rader's algorithm or Bluestein's, between
 * two exchanges. The exchanges do Rader's permutations and Bluestein's padding, so the rest of the
 * tile takes it for a butterfly like any other. */
#include "fft/native/generate.h"

/* The register decides most points while compiling. */
static const char *is_below_prime(const cursor *at)
{
    int prime = at->plan->work->stages.nested_prime;
    int step = at->plan->digits[at->now->digit].weight[TIME];
    return phrase(at->out, "(r < %d || (r == %d && %s < %d))", prime / step, prime / step,
                  position(at, INNER_LOOP, TIME), prime);
}

const char *nested_index(const cursor *at, domain in, const char **exists)
{
    const pass *work = at->plan->work;
    const char *point = position(at, INNER_LOOP, TIME);
    if (is_rader(work))
        return rader_index(at->out, work->stages.nested_prime, in, point);
    *exists = is_below_prime(at);
    return point;
}

const char *keeps_first_point(const cursor *at)
{
    return phrase(at->out, "lane < %du", at->plan->points / at->plan->work->stages.nested_prime);
}

static void write_chirp(const cursor *at, const char *change)
{
    writer *out = at->out;
    open_unrolled(out, "r", at->now->radix);
    line(out, "%s[r] = %s ? fft_mul(%s(%s[r]), %s) : %s(%s);", at->values, is_below_prime(at),
         change, at->values,
         computed_entry(out, at->plan->work->nested_chirp, position(at, INNER_LOOP, TIME)),
         out->pair, real_literal(out, 0));
    close_block(out);
}

/* In Rader's algorithm, frequency zero is the sum of the inputs but the first. That one is added to
 * it to make the first output, and to the product, from where it reaches every other output. */
static void write_centre(const cursor *at)
{
    writer *out = at->out;
    const pass *work = at->plan->work;
    const char *sum = is_rader(work) ? let(out, out->pair, "sum", "%s[0]", at->values) : NULL;
    open_unrolled(out, "r", at->now->radix);
    line(out, "%s[r] = fft_conj(fft_mul(%s[r], %s));", at->values, at->values,
         computed_entry(out, work->nested_filter, position(at, INNER_LOOP, FREQUENCY)));
    close_block(out);
    if (!sum)
        return;
    open_block(out, "if (%s)", keeps_first_point(at));
    line(out, "%s[0] += fft_conj(kept[slot]);", at->values);
    line(out, "kept[slot] += %s;", sum);
    close_block(out);
}

/* The way back is a forward transform between two conjugations. */
void write_inner_stage(const cursor *at)
{
    writer *out = at->out;
    const phase *now = at->now;
    bool is_padded = !is_rader(at->plan->work);
    if (!now[-1].inner && is_padded)
        write_chirp(at, "");
    if (now->outward) {
        line(out, "fft_dft%d(%s);", now->radix, at->values);
        write_stage_twiddles(at);
    }
    if (now->centre)
        write_centre(at);
    if (now->homeward) {
        write_stage_twiddles(at);
        line(out, "fft_dft%d(%s);", now->radix, at->values);
    }
    if (!now[1].inner && is_padded)
        write_chirp(at, "fft_conj");
    else if (!now[1].inner)
        line(out, "UNROLL for (int r = 0; r < %d; r++) %s[r] = fft_conj(%s[r]);", now->radix,
             at->values, at->values);
}
