// The functions of REAL that build on exponentials.glsl, and are as accurate.

#define REAL_HALF_PI REAL_OF(1.5707963267948966)
// What rounding takes from it.
#define REAL_HALF_PI_LOW REAL_EITHER(-4.371139e-08f, 6.123233995736766e-17lf)

// The power of two that brings a finite x >= 0 to between 2 and 4, or as near as one can.
REAL real_leveller(REAL x)
{
    return REAL_FROM_WORD(~REAL_TO_WORD(max(x, REAL_TINY)) & REAL_TO_WORD(INFINITE));
}

REAL real_hypot(REAL a, REAL b)
{
    REAL larger = max(max(abs(a), abs(b)), REAL_TINY), scale = real_leveller(larger);
    REAL root = sqrt(fma(a * scale, a * scale, square(b * scale)));
    REAL size = HALF * root * REAL_FROM_WORD(REAL_TO_WORD(larger) & REAL_TO_WORD(INFINITE));
    return isinf(a) || isinf(b) ? INFINITE : size;
}

#ifdef F16_RANGE
// x less the nearest multiple of `divisor` times `unit`.
float less_multiple(float x, float divisor, float inverse, float unit)
{
    const float shift = 12582912.0f * unit;
    return fma(shift - abs(fma(x, inverse, shift)), divisor, x);
}

// Exact: the quotient has at most 40 bits, and each part of it makes a product that a float holds.
float real_fmod(float a, float b)
{
    float divisor = abs(b), inverse = rough_div(1.0f, divisor);
    float left = less_multiple(abs(a), divisor, inverse, 16777216.0f);
    left = less_multiple(less_multiple(left, divisor, inverse, 4096.0f), divisor, inverse, 1.0f);
    return abs(a) < divisor ? a : real_copysign(left < 0.0f ? left + divisor : left, a);
}
#else
// Exact: a long division of the digits. Only their remainder is kept, so products may wrap.
REAL real_fmod(REAL a, REAL b)
{
    if (!(abs(a) < INFINITE && abs(b) > ZERO))
        return NOT_A_NUMBER;
    if (abs(a) < abs(b))
        return a;
    int place = 0, last_place = 0;
    REAL_SIGNED left = REAL_SIGNED(real_split(abs(a), place) * REAL_POWER(REAL_FRACTION + 1));
    REAL divisor = real_split(abs(b), last_place) * REAL_POWER(REAL_FRACTION + 1);
    REAL inverse = real_ratio(ONE, divisor);
    do {
        // So few places that the rounded quotient is off by less than 1.
        int places = min(place - last_place, REAL_FRACTION - 4);
        REAL_SIGNED quotient = REAL_SIGNED(round_even(REAL(left) * inverse * REAL_POWER(places)));
        left = REAL_SIGNED((REAL_WORD(left) << places) - REAL_WORD(quotient) * REAL_WORD(divisor));
        place -= places;
    } while (place > last_place);
    left += left < 0 ? REAL_SIGNED(divisor) : REAL_SIGNED(0);
    return real_copysign(real_scaled(REAL(left), last_place - REAL_FRACTION - 1), a);
}
#endif

// ---- Angles ----

// Large ones are rare, and go to the subset's own functions. Those are so long that their mere
// presence slows a kernel of f16, in whose range no angle need count as large.
#ifdef F16_RANGE
#define IS_LARGE_ANGLE(x) false
#else
#define IS_LARGE_ANGLE(x) (abs(x) > REAL_EITHER(3200.0f, 1.0e6lf))
#endif

// x = turns * pi/2 + result, for a small angle. All but the last product are exact.
REAL real_reduce_angle(REAL x, INOUT(int) turns)
{
    REAL k = real_nearest(x, REAL_OF(0.6366197723675814), turns);
#if REAL_BITS == 64
    x = fma(k, -9.92093629470503e-10lf, fma(k, -1.570796325802803lf, x));
    return fma(k, 1.9034889620193266e-25lf, fma(k, 4.97899623147991e-17lf, x));
#elif defined(F16_RANGE)
    x = fma(k, -0.000484466552734375f, fma(k, -1.5703125f, x));
    return fma(k, -9.920935796805404e-10f, fma(k, 6.407499313354492e-07f, x));
#else
    x = fma(k, 4.470348358154297e-06f, fma(k, -1.57080078125f, x));
    return fma(k, -2.563344151594519e-12f, fma(k, -1.5890691429376602e-08f, x));
#endif
}

// sin(x + extra_turns * pi/2), for a small angle.
REAL real_sine(REAL x, int extra_turns)
{
    int turns = 0;
    REAL r = real_reduce_angle(x, turns), z = r * r;
    turns += extra_turns;
    REAL size = (turns & 1) != 0 ? fma(z, cos_fit(z), ONE) : fma(r * z, sin_fit(z), r);
    return (turns & 2) != 0 ? -size : size;
}

REAL real_sin(REAL x)
{
    if (IS_LARGE_ANGLE(x))
        return sin(x);
    return x == ZERO ? x : real_sine(x, 0);
}

REAL real_cos(REAL x)
{
    if (IS_LARGE_ANGLE(x))
        return cos(x);
    return real_sine(x, 1);
}

REAL real_tan(REAL x)
{
    if (IS_LARGE_ANGLE(x))
        return real_fine_ratio(sin(x), cos(x));
    int turns = 0;
    REAL r = real_reduce_angle(x, turns), z = r * r, slope = fma(r * z, tan_fit(z), r);
    return x == ZERO ? x : (turns & 1) != 0 ? real_fine_ratio(-ONE, slope) : slope;
}

// Two parts whose sum is asin(x) up to x = 1/2, and past there acos(x) / 2.
REAL2 real_arc_parts(REAL x)
{
    REAL z = x > HALF ? fma(x, -HALF, HALF) : x * x, s = x > HALF ? sqrt(z) : x;
    return REAL2(s, s * z * asin_fit(z));
}

REAL real_asin(REAL x)
{
    REAL2 arc = real_arc_parts(abs(x));
    REAL far = fma(arc.x, REAL(-2), REAL_HALF_PI) + fma(arc.y, REAL(-2), REAL_HALF_PI_LOW);
    return real_copysign(abs(x) > HALF ? far : arc.x + arc.y, x);
}

REAL real_acos(REAL x)
{
    REAL2 parts = real_arc_parts(abs(x));
    REAL arc = parts.x + parts.y;
    REAL complement = REAL_HALF_PI + (REAL_HALF_PI_LOW - (abs(x) > HALF || x > ZERO ? arc : -arc));
    return x > HALF ? arc + arc : x < -HALF ? complement + complement : complement;
}

// atan(t), or that of 1 / t, for t from 0 to 1.
REAL real_arc_of_slope(REAL t, bool is_steep)
{
    REAL z = t * t, rest = t * z * atan_fit(z);
    return is_steep ? REAL_HALF_PI - (t + (rest - REAL_HALF_PI_LOW)) : t + rest;
}

REAL real_atan(REAL x)
{
    bool is_steep = abs(x) > ONE;
    REAL t = is_steep ? real_ratio(ONE, abs(x)) : abs(x);
    return real_copysign(real_arc_of_slope(t, is_steep), x);
}

REAL real_atan2(REAL y, REAL x)
{
    bool is_steep = abs(y) > abs(x);
    REAL larger = abs(is_steep ? y : x), smaller = abs(is_steep ? x : y);
    REAL scale = real_leveller(larger), t = real_fine_ratio(smaller * scale, larger * scale);
    t = smaller == larger ? REAL(larger > ZERO) : isinf(larger) && !isnan(smaller) ? ZERO : t;
    REAL arc = real_arc_of_slope(t, is_steep);
    return real_copysign(is_negative(x) ? REAL(2) * REAL_HALF_PI - arc : arc, y);
}

// ---- Hyperbolic functions and their kin ----

REAL real_cosh(REAL x)
{
    REAL grown = real_half_exp(abs(x));
    return grown + real_ratio(REAL_OF(0.25), grown);
}

REAL real_sinh(REAL x)
{
    REAL size = abs(x), z = x * x, grown = real_half_exp(size);
    REAL far = grown - real_ratio(REAL_OF(0.25), grown);
    return real_copysign(size < ONE ? fma(size * z, sinh_fit(z), size) : far, x);
}

REAL real_tanh(REAL x)
{
    REAL size = abs(x), z = x * x, far = ONE - real_ratio(REAL(2), real_exp(size + size) + ONE);
    return real_copysign(size < ONE ? fma(size * z, tanh_fit(z), size) : far, x);
}

// Past this a square could overflow, and asinh(x) and acosh(x) are log(2 x).
#define REAL_VAST REAL_OF(1e18)

REAL real_asinh(REAL x)
{
    REAL size = abs(x), more = real_ratio(x * x, ONE + sqrt(fma(x, x, ONE)));
    REAL arc = real_finite_log1p(size < REAL_VAST ? size + more : size);
    return size < INFINITE ? real_copysign(size < REAL_VAST ? arc : arc + REAL_LN_2, x) : x;
}

REAL real_acosh(REAL x)
{
    REAL over = x - ONE;
    REAL arc = real_finite_log1p(x < REAL_VAST ? over + sqrt(fma(over, over, over + over)) : x);
    return x < ONE ? NOT_A_NUMBER : x < REAL_VAST ? arc : x < INFINITE ? arc + REAL_LN_2 : x;
}

REAL real_atanh(REAL x)
{
    REAL size = abs(x), odds = REAL(2) * fma(size, real_ratio(size, ONE - size), size);
    REAL edge = size == ONE ? INFINITE : NOT_A_NUMBER;
    return real_copysign(size < ONE ? HALF * real_finite_log1p(odds) : edge, x);
}

// From the odds of the likelier side less 1, which keep their digits around x = 1/2.
REAL real_logit(REAL x)
{
    REAL lead = fma(x, REAL(2), -ONE), rarer = x < HALF ? x : ONE - x;
    REAL size = real_finite_log1p(real_fine_ratio(abs(lead), rarer));
    REAL edge = rarer >= ZERO ? INFINITE : NOT_A_NUMBER;
    return real_copysign(rarer >= REAL_TINY ? size : edge, lead);
}

REAL real_sigmoid(REAL x)
{
#if NARROW
    return rough_div(ONE, ONE + real_exp(-x));
#else
    REAL odds = real_exp(-abs(x));
    return real_fine_ratio(x < ZERO ? odds : ONE, ONE + odds);
#endif
}

// log(1 + e^x).
REAL real_softplus(REAL x) { return (x < ZERO ? ZERO : x) + real_finite_log1p(real_exp(-abs(x))); }

// ---- The error function ----

// erfc(x), or else erfc(x / sqrt(2)) / 2, for x >= 0. Dividing x first would cost the exponent its
// digits, so the constants are multiplied instead.
REAL real_upper_tail(REAL x, bool is_normal)
{
    REAL unit = is_normal ? REAL_OF(1.4142135623730951) : ONE, rate = is_normal ? -HALF : -ONE;
#if NARROW
    REAL t = rough_div(unit, x + 2.5f * unit);
    return t * erfc_fit(t) * rough_exp2(fma(x * (rate * REAL_LOG2_E), x, is_normal ? -ONE : -ZERO));
#else
    x = real_at_most(x, (REAL_BITS == 64 ? REAL_OF(27.5) : REAL_OF(10.5)) * unit);
    // Measured from the nearer end of its range, t loses least where the fit is steep.
    REAL middle = REAL_OF(1.5) * unit, high = real_upper(x);
    REAL t = real_copysign(HALF - real_ratio(min(x, middle), x + middle), x - middle);
    REAL log_factor = erfc_fit(t) - (is_normal ? HALF * REAL_LN_2 : ZERO);
    REAL low = fma(rate * (x - high), x + high, log_factor);
    int k = 0;
    REAL rest = real_exp_parts(rate * high * high, low, k);
    return real_scaled(real_fine_ratio(ONE + rest, x + REAL_OF(0.5625) * unit), k - 1);
#endif
}

REAL real_erfc(REAL x)
{
    REAL tail = real_upper_tail(abs(x), false);
    return x < ZERO ? REAL(2) - tail : tail;
}

REAL real_normal_cdf(REAL x)
{
    REAL tail = real_upper_tail(abs(x), true);
    return x > ZERO ? ONE - tail : tail;
}

REAL real_erf(REAL x)
{
    REAL size = abs(x);
#if REAL_BITS == 32
    REAL tail = rough_exp2(erf_tail_fit(min(size, 4.0f) - ONE));
#else
    REAL tail = real_upper_tail(size, false);
#endif
    return real_copysign(size >= ONE ? ONE - tail : fma(size, erf_fit(x * x), size), x);
}

// ---- The gamma function ----

// Below -1/2, lgamma is a difference of logarithms, and as accurate as the larger of them.
#if NARROW
// No branches, since the signs and sizes in a subgroup are often mixed.
REAL real_lgamma(REAL x)
{
    // `value` is lgamma(x), or below 1/2 lgamma(1 - x). It has (x - 1) (x - 2) as an exact factor.
    REAL a = abs(x - HALF), t = rough_div(ONE, a + 1.125f);
    REAL smooth_part = fma(gamma_log_fit(t), rough_log2(a + 3.75f), gamma_rest_fit(t));
#ifdef F16_RANGE
    int whole = 0;
    REAL value = fma(a, a - 2.0f, 0.75f) * t * smooth_part;
    REAL part = abs(abs(x) - real_nearest(abs(x), ONE, whole));
    const int lift = 0;
#else
    // The same in an order that cannot overflow.
    REAL nearer = HALF - abs(a - ONE), value = fma(nearer * t, nearer, -nearer * t) * smooth_part;
    REAL part = abs(x - round_even(x));
    // So many doublings make any bf16 a normal float.
    const int lift = 8;
#endif
    // Gamma(x) Gamma(1 - x) = pi / sin(pi x).
    REAL arch = fma(-part, part, part), sine = arch * REAL_POWER(lift) * arch_fit(arch);
    REAL reflected = fma(rough_log2(sine) - REAL(lift), -REAL_LN_2, -value);
    // Poles, infinities, NaN and the whole numbers at which the result overflows have no sine.
    reflected = sine > ZERO ? reflected : abs(x) + INFINITE;
    return x >= HALF && x < 1e37f ? value : reflected;
}
#else
REAL real_lgamma(REAL x)
{
    REAL size = abs(x), value;
    if (size < REAL(4)) {
        // lgamma(1 + u). Its zeros are at u = 0 and 1, and from the nearer nothing cancels.
        REAL u = size < HALF ? x : size - ONE, nearer = min(u, REAL(2) - size);
        REAL t = real_fine_ratio(u - REAL_OF(0.4375), u + REAL_OF(2.25));
        value = fma(nearer, nearer, -nearer) * lgamma_fit(t);
    } else {
        // Stirling's formula around log(x / 4), where none of its terms cancel.
        REAL inverse = real_ratio(ONE, size);
        REAL logarithm = real_plus_log(REAL_OF(0.3862943611198906), ONE, size, -2);
        REAL rest = fma(inverse, stirling_fit(inverse * inverse), REAL_OF(0.4189385332046727));
        value = fma(size - HALF, logarithm, rest);
    }
    if (x >= HALF)
        return value;
    // One logarithm serves both Gamma(1 + x) / x and the reflection, pi / (x sin(pi x) Gamma(-x)).
    REAL part = abs(x - round_even(x)), z = part * part, sine = fma(part * z, sinc_fit(z), part);
    // Scaled, since x may be subnormal. At the poles it is 0, and for the infinity NaN.
    REAL divisor = size * REAL_POWER(REAL_FRACTION) * (size < HALF ? ONE : sine);
    value = real_plus_log(size < HALF ? value : -value, -ONE, divisor, -REAL_FRACTION);
    return divisor > ZERO ? value : size + INFINITE;
}
#endif
