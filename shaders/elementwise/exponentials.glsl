// Quotients, roots, exponentials and logarithms of REAL; special.glsl has the other functions.
//
// All are within 4 units of the last place, or if NARROW a relative 5e-5, and give C's results for
// special values. None counts on a fused fma(): a product that must be exact has short factors.

#if REAL_BITS == 64
#define REAL_WORD uint64_t
#define REAL_SIGNED int64_t
#define REAL_TO_WORD f64_bits
#define REAL_FROM_WORD f64_from_bits
#define REAL_FRACTION 52
#define REAL_BIAS 1023
#define REAL_EITHER(f32, f64) (f64)
#else
#define REAL_WORD uint
#define REAL_SIGNED int
#define REAL_TO_WORD f32_bits
#define REAL_FROM_WORD f32_from_bits
#define REAL_FRACTION 23
#define REAL_BIAS 127
#define REAL_EITHER(f32, f64) (f32)
#endif
#define REAL_POWER(k) REAL_FROM_WORD(REAL_WORD((k) + REAL_BIAS) << REAL_FRACTION)
#define REAL_TINY REAL_POWER(1 - REAL_BIAS)
#define REAL_LN_2 REAL_OF(0.6931471805599453)
#define REAL_LOG2_E REAL_OF(1.4426950408889634)
// The first part is so short that its product with any exponent is exact.
#define REAL_LN_2_HIGH REAL_EITHER(0.693145751953125f, 0.6931471805601177lf)
#define REAL_LN_2_LOW REAL_EITHER(1.4286068e-06f, -1.7239444525614835e-13lf)
// Past this in size, e^x is 0 or infinite.
#define REAL_EXP_LIMIT REAL_EITHER(110.0f, 760.0lf)

REAL real_copysign(REAL a, REAL b)
{
    const REAL_WORD sign_bit = REAL_WORD(1) << (REAL_BITS - 1);
    return REAL_FROM_WORD((REAL_TO_WORD(a) & ~sign_bit) | (REAL_TO_WORD(b) & sign_bit));
}

// By its bits, since a comparison may take a subnormal for zero.
bool real_is_zero(REAL x) { return REAL_TO_WORD(x) << 1 == REAL_WORD(0); }

// These keep a NaN in x.
REAL real_at_most(REAL x, REAL high) { return x > high ? high : x; }
REAL real_within(REAL x, REAL low, REAL high) { return x < low ? low : real_at_most(x, high); }

// The leading half of the digits. The product of two such is exact.
REAL real_upper(REAL x)
{
    return REAL_FROM_WORD(REAL_TO_WORD(x) & ~REAL_EITHER(0xfffu, 0x7fffffful));
}

// The whole number nearest to a * b, of up to 22 bits. A sum rounds faster than a conversion does.
REAL real_nearest(REAL a, REAL b, INOUT(int) whole)
{
    const REAL shift = REAL_OF(1.5) * REAL_POWER(REAL_FRACTION);
    REAL shifted = fma(a, b, shift);
    whole = int(uint(REAL_TO_WORD(shifted) - REAL_TO_WORD(shift)));
    // The abs() keeps drivers from cancelling the shift.
    return abs(shifted) - shift;
}

// x * 2^k, where 2^k alone may be out of range.
REAL real_scaled(REAL x, int k) { return x * REAL_POWER(k >> 1) * REAL_POWER(k - (k >> 1)); }

// A positive subnormal over REAL_TINY. By its bits, since a product might flush it.
REAL real_lifted(REAL x) { return REAL_FROM_WORD(REAL_TO_WORD(x) | REAL_TO_WORD(ONE)) - ONE; }

// x = 2^k * result, with the result between the roots of 1/2 and 2, for a positive normal x.
REAL real_normal_split(REAL x, INOUT(int) k)
{
    REAL_WORD bits = REAL_TO_WORD(x);
    k = int(REAL_SIGNED(bits - REAL_TO_WORD(REAL_OF(0.70710678))) >> REAL_FRACTION);
    return REAL_FROM_WORD(bits - (REAL_WORD(k) << REAL_FRACTION));
}

// The same for any positive finite x.
REAL real_split(REAL x, INOUT(int) k)
{
    bool is_subnormal = x < REAL_TINY;
    REAL digits = real_normal_split(is_subnormal ? real_lifted(x) : x, k);
    k -= is_subnormal ? REAL_BIAS - 1 : 0;
    return digits;
}

// ---- Quotients and roots ----

// real_ratio() is for a divisor that is not subnormal, and past 2^126 may count as infinite.
#if REAL_BITS == 64
REAL real_ratio(REAL a, REAL b) { return a / b; }
#else
REAL real_ratio(REAL a, REAL b) { return rough_div(a, b); }
#endif

// The same to about one unit, for a finite quotient and divisor.
REAL real_fine_ratio(REAL a, REAL b)
{
    REAL rough = real_ratio(a, b);
#if REAL_BITS == 32 && !NARROW
    return fma(fma(-rough, b, a), real_ratio(ONE, b), rough);
#else
    return rough;
#endif
}

REAL real_div(REAL a, REAL b)
{
#if NARROW
    REAL scale = abs(b) > REAL_POWER(126) ? 0.25f : ONE;
    return rough_div(a * scale, b * scale);
#else
    return a / b;
#endif
}

REAL real_sqrt(REAL x) { return sqrt(x); }
REAL real_rsqrt(REAL x) { return real_ratio(ONE, sqrt(x)); }

// ---- Exponentials ----

#if NARROW
REAL real_exp2(REAL x) { return rough_exp2(x); }
REAL real_exp(REAL x) { return rough_exp2(x * REAL_LOG2_E); }
REAL real_half_exp(REAL x) { return rough_exp2(fma(x, REAL_LOG2_E, -ONE)); }

REAL real_expm1(REAL x)
{
    return abs(x) < 0.0625f ? x * fma(fma(x, 0.16666667f, HALF), x, ONE) : real_exp(x) - ONE;
}
#else
// e^(high + low) = 2^k * (1 + result), for a `low` below 1/2 in size and a sum within the limit.
REAL real_exp_parts(REAL high, REAL low, INOUT(int) k)
{
    REAL whole = real_nearest(high + low, REAL_LOG2_E, k);
    high = fma(whole, -REAL_LN_2_HIGH, high);
    low = fma(whole, -REAL_LN_2_LOW, low);
    REAL r = high + low;
    return high + fma(r * r, exp_fit(r), low);
}

// e^x * 2^shift.
REAL real_shifted_exp(REAL x, int shift)
{
    int k = 0;
    REAL rest = real_exp_parts(real_within(x, -REAL_EXP_LIMIT, REAL_EXP_LIMIT), -ZERO, k);
    return real_scaled(ONE + rest, k + shift);
}

REAL real_exp(REAL x) { return real_shifted_exp(x, 0); }
REAL real_half_exp(REAL x) { return real_shifted_exp(x, -1); }

REAL real_exp2(REAL x)
{
    int k = 0;
    x = real_within(x, -REAL_EXP_LIMIT * REAL_LOG2_E, REAL_EXP_LIMIT * REAL_LOG2_E);
    REAL r = (x - real_nearest(x, ONE, k)) * REAL_LN_2;
    return real_scaled(ONE + fma(r * r, exp_fit(r), r), k);
}

REAL real_expm1(REAL x)
{
    int k = 0;
    REAL rest = real_exp_parts(real_within(x, REAL(-40), REAL(REAL_EITHER(89, 710))), -ZERO, k);
    // In halves, since 2^k may overflow where the result does not.
    REAL scale = REAL_POWER(k - 1);
    return abs(x) < REAL_OF(1e-20) ? x : REAL(2) * fma(scale, rest, scale - HALF);
}
#endif

// ---- Logarithms ----

// log(digits), for the result of a split, from log(1 + f) = 2 atanh(f / (2 + f)).
REAL real_log_of_digits(REAL digits)
{
    REAL f = digits - ONE, s = real_ratio(f, f + REAL(2)), z = s * s;
    return fma(s, fma(z, fma(z, log_fit(z), REAL_OF(0.6666666666666666)), -f), f);
}

// log(x) = k log(2) + result, for a positive finite x.
REAL real_log_parts(REAL x, INOUT(int) k) { return real_log_of_digits(real_split(x, k)); }

// a + way * log(x * 2^shift), for a `way` of 1 or -1 and a positive normal x.
REAL real_plus_log(REAL a, REAL way, REAL x, int shift)
{
    int k = 0;
    REAL rest = real_log_of_digits(real_normal_split(x, k)), whole = REAL(k + shift);
    return fma(way, fma(whole, REAL_LN_2_LOW, rest), fma(whole, way * REAL_LN_2_HIGH, a));
}

// A logarithm of x, given its value in case x is positive and finite.
REAL real_log_or_edge(REAL x, REAL value)
{
    // Choices one after another, since nested ones become branches.
    value = x < INFINITE ? value : x;
    value = x == ZERO ? -INFINITE : value;
    return x < ZERO ? NOT_A_NUMBER : value;
}

#if NARROW
// log2(x) * unit, given also f = x - 1. Near 1 the hardware's has too few digits.
REAL real_rough_log(REAL x, REAL f, REAL unit)
{
    const REAL slope = unit * REAL_LOG2_E;
    return abs(f) < 0.03125f ? f * fma(fma(f, slope / 3.0f, -HALF * slope), f, slope)
                             : rough_log2(x) * unit;
}

REAL real_log_in(REAL x, REAL unit)
{
    REAL value = real_rough_log(x < REAL_TINY ? real_lifted(x) : x, x - ONE, unit);
    return real_log_or_edge(x, x < REAL_TINY ? value - 126.0f * unit : value);
}

REAL real_log(REAL x) { return real_log_in(x, REAL_LN_2); }
REAL real_log2(REAL x) { return real_log_in(x, ONE); }
REAL real_log10(REAL x) { return real_log_in(x, 0.30103f); }
REAL real_finite_log1p(REAL x) { return real_rough_log(ONE + x, x, REAL_LN_2); }
#else
REAL real_log(REAL x)
{
    int k = 0;
    REAL rest = real_log_parts(x, k);
    return real_log_or_edge(x, fma(REAL(k), REAL_LN_2_HIGH, fma(REAL(k), REAL_LN_2_LOW, rest)));
}

REAL real_log2(REAL x)
{
    int k = 0;
    REAL rest = real_log_parts(x, k);
    return real_log_or_edge(x, fma(rest, REAL_LOG2_E, REAL(k)));
}

REAL real_log10(REAL x)
{
    int k = 0;
    REAL rest = real_log_parts(x, k) * REAL_OF(0.4342944819032518);
    rest = fma(REAL(k), REAL_OF(4.605038981195214e-06), rest);
    return real_log_or_edge(x, fma(REAL(k), REAL_OF(0.301025390625), rest));
}

REAL real_finite_log1p(REAL x)
{
    int k = 0;
    REAL sum = ONE + x, lost = x - (abs(sum) - ONE), rest = real_log_parts(abs(sum), k);
    rest += fma(REAL(k), REAL_LN_2_LOW, real_ratio(lost, sum));
    return fma(REAL(k), REAL_LN_2_HIGH, rest);
}
#endif

REAL real_log1p(REAL x) { return x == ZERO ? x : real_log_or_edge(ONE + x, real_finite_log1p(x)); }

// ---- Powers ----

#ifdef F16_RANGE
// log2(x) for a power. Its exponent magnifies the error only 17 times, which the hardware's
// logarithm can bear away from 1.
REAL real_log2_of_base(REAL x)
{
    REAL s = real_ratio(x - ONE, x + ONE), z = s * s, far = rough_log2(x);
    REAL near = s * fma(z, fma(z, log_fit(z), 0.6666667f), 2.0f) * REAL_LOG2_E;
    return real_log_or_edge(x, z < 0.03f ? near : far);
}
#endif

// x^y for x >= 0, but NaN for 0^0, 1^inf and inf^0.
REAL real_positive_pow(REAL x, REAL y)
{
    int k = 0;
#if defined(F16_RANGE)
    return rough_exp2(y * real_log2_of_base(x));
#elif NARROW
    REAL rest = real_log_parts(x, k);
    return rough_exp2(y * real_log_or_edge(x, fma(rest, REAL_LOG2_E, REAL(k))));
#else
    // y magnifies the logarithm's error up to 700 times, so that is summed from exact terms:
    // log(1 + f) = 2 atanh(s) + 2 atanh(step), for a short s near f / (2 + f).
    const REAL two_thirds = REAL_OF(0.6666666666666666);
    bool is_subnormal = x < REAL_TINY;
    // If this product is flushed, x counts as zero.
    REAL normal = is_subnormal ? x * REAL_POWER(REAL_FRACTION) : x;
    REAL f = real_normal_split(normal, k) - ONE;
    k -= is_subnormal ? REAL_FRACTION : 0;
    REAL s = real_upper(real_ratio(f, f + REAL(2))), z = s * s;
    REAL missed = fma(-s, f - real_upper(f), fma(-s, real_upper(f), fma(s, REAL(-2), f)));
    REAL step = real_ratio(missed, fma(-s, f, f + REAL(2))), cubic = real_upper(z * two_thirds);
    REAL rest = fma(z * z, log_fit(z), fma(cubic, REAL_OF(-1.5), z) * two_thirds);
    REAL whole = REAL(k) * REAL_LN_2_HIGH, high = real_upper(fma(s, cubic + REAL(2), whole));
    REAL low = fma(s, cubic, fma(s, REAL(2), whole - high));
    low = fma(s, rest, fma(REAL(k), REAL_LN_2_LOW, fma(step, REAL(2), low)));

    REAL y_high = real_upper(y), estimate = y_high * high;
    REAL size = ONE + real_exp_parts(estimate, fma(y - y_high, high, y * low), k);
    // Infinite, with the sign of y log(x).
    REAL trend = (x - ONE) * (y * INFINITE);
    // 2^k may be out of range, so a fixed part of it is a factor, and the rest joins the exponent.
    const int reach = REAL_EITHER(100, 600);
    REAL factor = trend < ZERO ? REAL_POWER(-reach) : REAL_POWER(reach);
    REAL_WORD places = (REAL_WORD(k + REAL_BIAS) << REAL_FRACTION) - REAL_TO_WORD(factor);
    size = REAL_FROM_WORD(REAL_TO_WORD(size) + places) * factor;
    REAL beyond = trend < ZERO ? ZERO : trend;
    return abs(estimate) < REAL_EXP_LIMIT && normal > ZERO && x < INFINITE ? size : beyond;
#endif
}

// x^y, given its size.
REAL real_signed_power(REAL x, REAL size, bool is_whole, bool is_odd)
{
    REAL_WORD sign_bit = REAL_TO_WORD(x) & (REAL_WORD(is_odd) << (REAL_BITS - 1));
    REAL power = REAL_FROM_WORD(REAL_TO_WORD(size) | sign_bit);
    return !is_whole && x < ZERO && x > -INFINITE ? NOT_A_NUMBER : power;
}

// x^y for a finite y other than 0.
REAL real_plain_pow(REAL x, REAL y, bool is_whole, bool is_odd)
{
    return real_signed_power(x, real_positive_pow(abs(x), y), is_whole, is_odd);
}

// |x|^y. Without branches, so that two powers of one number share its logarithm.
REAL real_size_of_pow(REAL x, REAL y)
{
    REAL size = real_positive_pow(abs(x), y);
    size = y == ZERO ? ONE : size;
    return abs(x) == ONE ? ONE : size;
}

REAL real_pow(REAL x, REAL y)
{
    bool is_whole = round_even(y) == y, is_even = round_even(HALF * y) == HALF * y;
    return real_signed_power(x, real_size_of_pow(x, y), is_whole, is_whole && !is_even);
}

REAL real_cbrt(REAL x)
{
    const REAL third = REAL_OF(0.3333333333333333);
    int k = 0, root_k = 0;
    // Not abs(), which may flush a subnormal.
    REAL cube = real_split(real_copysign(x, ONE), k);
    real_nearest(REAL(k), third, root_k);
    cube *= REAL_POWER(k - 3 * root_k);
    REAL root = REAL(rough_exp2(rough_log2(float(cube)) * float(third)));
    // Each of Newton's steps doubles the hardware's 20 good bits.
    UNROLL for (int i = NARROW; i < REAL_BITS / 32; i++)
        root = fma(real_ratio(cube, root * root) - root, third, root);
    root = real_copysign(root * REAL_POWER(root_k), x);
    return abs(x) < INFINITE && !real_is_zero(x) ? root : x;
}
