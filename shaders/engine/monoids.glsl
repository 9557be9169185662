// The kinds of fold and scan. Each works on a `folded`, and a kind K is three macros: K_NONE, the
// state of no elements; K_MERGE(earlier, later); and K_FIELDS, the sum of 1, 2 and 4 for the fields
// that it uses. A family's own text may add kinds.

struct folded {
    REAL first, second;
    INDEX whole;
    COPY_BY_MEMBER
};

folded fold_of(REAL first, REAL second, INDEX whole)
{
    folded made = {first, second, whole};
    return made;
}

folded of_real(REAL x) { return fold_of(x, REAL(0), INDEX(0)); }
folded of_reals(REAL x, REAL y) { return fold_of(x, y, INDEX(0)); }
folded of_flag(bool flag) { return fold_of(REAL(0), REAL(0), INDEX(flag)); }

// Sums of one real, of two, and of integers.
folded merge_sums(folded a, folded b)
{
    return fold_of(a.first + b.first, a.second + b.second, a.whole + b.whole);
}
#define SUMMED_NONE of_real(REAL(0))
#define SUMMED_MERGE merge_sums
#define SUMMED_FIELDS 1
#define PAIRED_NONE SUMMED_NONE
#define PAIRED_MERGE merge_sums
#define PAIRED_FIELDS 3
#define COUNTED_NONE SUMMED_NONE
#define COUNTED_MERGE merge_sums
#define COUNTED_FIELDS 4

#define MULTIPLIED_NONE of_real(REAL(1))
#define MULTIPLIED_MERGE(a, b) of_real(a.first * b.first)
#define MULTIPLIED_FIELDS 1

// NaN wins.
#define GREATEST_NONE of_real(-INFINITE)
#define GREATEST_MERGE(a, b) of_real(max_nan(a.first, b.first))
#define GREATEST_FIELDS 1

// The same where a NaN shows elsewhere, and so may be dropped.
#define TOPMOST_NONE GREATEST_NONE
#define TOPMOST_MERGE(a, b) of_real(max(a.first, b.first))
#define TOPMOST_FIELDS 1

// The same in fewer instructions than GREATEST: a sum of sizes is NaN only if a term is.
folded of_watched(REAL x) { return of_reals(x, abs(x)); }
REAL watched_top(folded state) { return isnan(state.second) ? NOT_A_NUMBER : state.first; }
#define WATCHED_NONE GREATEST_NONE
#define WATCHED_MERGE(a, b) of_reals(max(a.first, b.first), a.second + b.second)
#define WATCHED_FIELDS 3

// The greatest `first`, with its place in `whole`. NaN wins, and a tie goes to the lowest place.
folded merge_best(folded a, folded b)
{
    bool is_tie = a.first == b.first || (isnan(a.first) && isnan(b.first));
    bool keeps = is_tie ? UNSIGNED(a.whole) < UNSIGNED(b.whole) : a.first > b.first || isnan(a.first);
    return fold_of(keeps ? a.first : b.first, REAL(0), keeps ? a.whole : b.whole);
}
// As unsigned, the place of no element comes last.
#define place_if(condition, place) fold_of(ZERO, ZERO, (condition) ? (place) : INDEX(-1))
#define merge_lowest_places(a, b) fold_of(ZERO, ZERO, INDEX(min(UNSIGNED(a.whole), UNSIGNED(b.whole))))
#define BEST_NONE fold_of(-INFINITE, REAL(0), INDEX(-1))
#define BEST_MERGE merge_best
#define BEST_FIELDS 5

// A mean, the sum of squared distances from it, and a count (Chan, Golub and LeVeque).
folded merge_spreads(folded a, folded b)
{
    INDEX count = a.whole + b.whole;
    REAL gap = b.first - a.first, share = REAL(b.whole) / REAL(max(count, INDEX(1)));
    REAL between = gap * REAL(a.whole) * (gap * share);
    return fold_of(a.first + gap * share, a.second + b.second + between, count);
}
#define SPREAD_NONE SUMMED_NONE
#define SPREAD_MERGE merge_spreads
#define SPREAD_FIELDS 7

// What to subtract from a row, given two of its elements, so that its mean is small beside its
// spread and loses no digits. Where the two are close the subtraction is exact.
REAL pivot_of(REAL one, REAL other) { return abs(one - other) * REAL(8) < abs(one) ? one : ZERO; }

// e^x for x <= 0, as a weight among others. Rounded to f16, the hardware's own is as good.
#if NARROW
#define decay(x) rough_exp2((x) * 1.442695041f)
#elif REAL_BITS == 32
// The hardware's is good near zero, so it gets only what is left of x over a multiple of log(2).
float decay(float x)
{
    // Adding this rounds to a whole number, and leaves the exponent of 2 to that in the low bits.
    const float shift = 12582912.0f + 127.0f;
    float shifted = fma(clamp(x, -87.3f, 88.0f), 1.442695041f, shift);
    // The abs() keeps drivers from cancelling the shift.
    float whole = abs(shifted) - shift;
    float left = fma(whole, -1.4286068e-06f, fma(whole, -0.693145751953125f, x));
    return rough_exp2(left * 1.442695041f) * f32_from_bits(f32_bits(shifted) << 23);
}
#else
#define decay(x) exp(x)
#endif

// What may be subtracted from all terms of a row with this maximum.
REAL safe_shift(REAL top) { return isinf(top) ? REAL(0) : top; }

// A sum of exponentials, as the greatest exponent and the sum divided by e to that.
folded merge_exponentials(folded a, folded b)
{
    REAL scale = a.first == b.first ? REAL(1) : decay(-abs(a.first - b.first));
    REAL sum = a.first > b.first ? fma(b.second, scale, a.second) : fma(a.second, scale, b.second);
    return of_reals(max(a.first, b.first), sum);
}
#define EXPONENTIAL_NONE GREATEST_NONE
#define EXPONENTIAL_MERGE merge_exponentials
#define EXPONENTIAL_FIELDS 3

// A step of the recurrence h = first * h + second, from h = 0.
folded merge_steps(folded a, folded b)
{
    REAL carried = a.second == REAL(0) || b.first == REAL(0) ? REAL(0) : b.first * a.second;
    REAL factor = a.first == REAL(0) || b.first == REAL(0) ? REAL(0) : a.first * b.first;
    return of_reals(factor, carried + b.second);
}
#define RECURRENT_NONE of_real(REAL(1))
#define RECURRENT_MERGE merge_steps
#define RECURRENT_FIELDS 3
