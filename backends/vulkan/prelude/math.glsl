// The functions that GLSL lacks or bounds only loosely. This text is read once for each precision.
// It relies on no fused multiply-add, and tells special values by their bits, which no driver's
// optimiser assumes away.
#ifdef TANDEM_REAL
#define R TANDEM_REAL
#define BITS TANDEM_BITS
#define FRACTION TANDEM_FRACTION_BITS
#define UNIT (BITS(1) << FRACTION)
#define INFINITY_BITS (BITS(2 * TANDEM_BIAS + 1) << FRACTION)
#define SIGN_BIT (INFINITY_BITS + UNIT)
#define INFINITE TANDEM_FROM_BITS(INFINITY_BITS)
#define NOT_A_NUMBER TANDEM_FROM_BITS(INFINITY_BITS + (UNIT >> 1))
#define SIZE_BITS(x) (TANDEM_BITS_OF(x) & ~SIGN_BIT)
#define IS_NAN(x) (SIZE_BITS(x) > INFINITY_BITS)
#define IS_NEGATIVE(x) (TANDEM_BITS_OF(x) >= SIGN_BIT)
#define EXPONENT(x) (int(SIZE_BITS(x) >> FRACTION) - TANDEM_BIAS)
#define DIGITS(x) ((TANDEM_BITS_OF(x) & (UNIT - 1u)) | UNIT)
#define POWER_OF_TWO(k) TANDEM_FROM_BITS(BITS((k) + TANDEM_BIAS) << FRACTION)
#define WITH_SIGN_OF(x, y) TANDEM_FROM_BITS(SIZE_BITS(x) | (TANDEM_BITS_OF(y) & SIGN_BIT))

// The device's quotient is a few places off; the exact remainder, in integers, corrects it.
R tandem_div_exact(R a, R b)
{
    BITS top = DIGITS(a), bottom = DIGITS(b);
    int exponent = EXPONENT(a) - EXPONENT(b) - int(top < bottom);
    if (min(SIZE_BITS(a), SIZE_BITS(b)) < UNIT || max(SIZE_BITS(a), SIZE_BITS(b)) >= INFINITY_BITS ||
        exponent <= -TANDEM_BIAS || exponent > TANDEM_BIAS)
        return a / b;
    top = top < bottom ? top << 1 : top;
    BITS quotient = BITS(R(top) / R(bottom) * R(UNIT));
    TANDEM_SIGNED left = TANDEM_SIGNED((top << FRACTION) - quotient * bottom);
    TANDEM_SIGNED divisor = TANDEM_SIGNED(bottom);
    for (int i = 0; i < 8 && 2 * abs(left) > divisor; i++) {
        quotient += BITS(sign(left));
        left -= sign(left) * divisor;
    }
    BITS size = (BITS(exponent + TANDEM_BIAS - 1) << FRACTION) + quotient;
    return TANDEM_FROM_BITS(size | ((TANDEM_BITS_OF(a) ^ TANDEM_BITS_OF(b)) & SIGN_BIT));
}

// a * b - product, where product is the rounded a * b (Dekker).
R tandem_product_error(R a, R b, R product)
{
    const BITS last_kept = BITS(1) << (FRACTION / 2 + 1);
    R a_high = TANDEM_FROM_BITS((TANDEM_BITS_OF(a) + (last_kept >> 1)) & ~(last_kept - 1u));
    R b_high = TANDEM_FROM_BITS((TANDEM_BITS_OF(b) + (last_kept >> 1)) & ~(last_kept - 1u));
    precise R a_low = a - a_high, b_low = b - b_high;
    precise R error = (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low;
    return error;
}

// exp(high + low) = 2^k * (1 + result).
R tandem_exp_parts(R high, R low, out int k)
{
    R multiple = roundEven(high * R(1.4426950408889634lf));
    precise R r = (high - multiple * TANDEM_LN2_0) + (low - multiple * TANDEM_LN2_1);
    k = int(multiple);
    R sum = R(0);
    [[unroll]] for (int n = TANDEM_TERMS(8, 14); n >= 3; n--)
        sum = (R(1) + sum) * (r * (R(1) / R(n)));
    return r + r * r * R(0.5) * (R(1) + sum);
}

R tandem_exp_of_sum(R high, R low)
{
    const R limit = R(TANDEM_BIAS);
    if (abs(high) > limit)
        return high > R(0) ? INFINITE : R(0);
    int k;
    R fraction = R(1) + tandem_exp_parts(high, low, k);
    // In two steps, since 2^k alone may be out of range where the result is not.
    precise R result = (fraction * POWER_OF_TWO(k >> 1)) * POWER_OF_TWO(k - (k >> 1));
    return result;
}

R tandem_exp(R x)
{
    return IS_NAN(x) ? x : tandem_exp_of_sum(x, R(0));
}

R tandem_expm1(R x)
{
    if (IS_NAN(x) || EXPONENT(x) < -FRACTION)
        return x;
    if (abs(x) > R(FRACTION))
        return tandem_exp(x) - R(1);
    int k;
    R fraction = tandem_exp_parts(x, R(0), k);
    precise R result = POWER_OF_TWO(k) * fraction + (POWER_OF_TWO(k) - R(1));
    return result;
}

// log(x) = result + low, for a positive normal x, from log(m) = 2 atanh((m - 1) / (m + 1)).
R tandem_log_parts(R x, out R low)
{
    R m = TANDEM_FROM_BITS(DIGITS(x) + (BITS(TANDEM_BIAS - 1) << FRACTION));
    bool halve = m > R(1.4142135623730951lf);
    m = halve ? m * R(0.5) : m;
    R k = R(EXPONENT(x) + int(halve));

    precise R f = m - R(1);
    precise R s = f / (m + R(1));
    precise R sf = s * f;
    precise R s_low = (((f - R(2) * s) - sf) - tandem_product_error(s, f, sf)) / (m + R(1));
    R square = s * s, series = R(0);
    [[unroll]] for (int n = TANDEM_TERMS(11, 23); n >= 3; n -= 2)
        series = (series + R(2) / R(n)) * square;

    precise R whole = k * TANDEM_LN2_0;
    precise R sum = whole + R(2) * s;
    precise R rest = ((whole - sum) + R(2) * s) +
                     (s * series + (R(2) * s_low * (R(1) + square) + k * TANDEM_LN2_1));
    precise R high = sum + rest;
    precise R remainder = (sum - high) + rest;
    low = remainder;
    return high;
}

R tandem_log(R x)
{
    if (SIZE_BITS(x) < UNIT)
        return -INFINITE;
    if (TANDEM_BITS_OF(x) >= INFINITY_BITS)
        return IS_NEGATIVE(x) ? NOT_A_NUMBER : x;
    R low;
    return tandem_log_parts(x, low);
}

R tandem_log1p(R x)
{
    if (EXPONENT(x) < -FRACTION)
        return x;
    precise R rounded = R(1) + x;
    if (EXPONENT(x) > FRACTION || x <= R(-1))
        return tandem_log(rounded);
    // The abs() keeps drivers from cancelling the two ones, as some do even in precise code.
    precise R lost = x - (abs(rounded) - R(1));
    return tandem_log(rounded) + lost / rounded;
}

R tandem_pow(R x, R y)
{
    if (SIZE_BITS(y) == BITS(0) || TANDEM_BITS_OF(x) == TANDEM_BITS_OF(R(1)))
        return R(1);
    if (IS_NAN(x) || IS_NAN(y))
        return NOT_A_NUMBER;
    bool whole = EXPONENT(y) >= FRACTION || trunc(y) == y;
    bool odd = whole && EXPONENT(y) <= FRACTION && trunc(y * R(0.5)) != y * R(0.5);
    R base = abs(x), size;
    if (SIZE_BITS(x) < UNIT || SIZE_BITS(x) == INFINITY_BITS || EXPONENT(y) > FRACTION + 16) {
        size = base == R(1) ? R(1) : (base > R(1)) == IS_NEGATIVE(y) ? R(0) : INFINITE;
    } else if (IS_NEGATIVE(x) && !whole) {
        return NOT_A_NUMBER;
    } else {
        R low, high = tandem_log_parts(base, low);
        precise R product = y * high;
        size = tandem_exp_of_sum(product, tandem_product_error(y, high, product) + y * low);
    }
    // Not WITH_SIGN_OF(), which lavapipe 22.3 miscompiles here.
    return TANDEM_FROM_BITS(TANDEM_BITS_OF(size) | (odd && IS_NEGATIVE(x) ? SIGN_BIT : BITS(0)));
}

R tandem_tanh(R x)
{
    R grown = tandem_expm1(R(2) * min(abs(x), R(20)));
    return IS_NAN(x) ? x : WITH_SIGN_OF(grown / (grown + R(2)), x);
}

R tandem_erf(R x)
{
    R size = min(abs(x), TANDEM_ERF_IS_ONE), square = size * size, result;
    if (size < R(1)) {
        const int terms = TANDEM_TERMS(10, 18);
        R sum = R(1) / R(2 * terms + 1);
        [[unroll]] for (int n = terms; n >= 1; n--)
            sum = R(1) / R(2 * n - 1) - square * (R(1) / R(n)) * sum;
        result = size * (R(1.1283791670955126lf) * sum);
    } else {
        result = R(1) - tandem_exp(-square) * tandem_scaled_erfc(R(2) / (R(2) + size) - R(0.45lf));
    }
    return IS_NAN(x) ? x : WITH_SIGN_OF(result, x);
}

// x = turns * pi/2 + result, for a finite x >= 0.
R tandem_reduce_angle(R x, out uint turns)
{
    if (x < TANDEM_SMALL_ANGLE) {
        R k = roundEven(x * R(0.6366197723675814lf));
        turns = uint(k);
        precise R r = (((x - k * TANDEM_HALF_PI_0) - k * TANDEM_HALF_PI_1) - k * TANDEM_HALF_PI_2) -
                      k * TANDEM_HALF_PI_3;
        return r;
    }
    uint product[6];
    tandem_quarter_turns(uint64_t(DIGITS(x)), EXPONENT(x) - FRACTION, product);
    // Past the middle of a quarter turn, measure back from the next.
    uint flip = (product[5] & 0x20000000u) != 0u ? 0xffffffffu : 0u;
    turns = (product[5] >> 30) - flip;
    R fraction = R(0);
    for (int i = 2; i < 5; i++)
        fraction = (fraction + R(product[i] ^ flip)) * POWER_OF_TWO(-32);
    fraction = (fraction + R((product[5] ^ flip) & 0x3fffffffu)) * POWER_OF_TWO(-30);
    return (flip != 0u ? -fraction : fraction) * R(1.5707963267948966lf);
}

// sin(|x| + extra_turns * pi/2).
R tandem_sine(R x, uint extra_turns)
{
    if (SIZE_BITS(x) >= INFINITY_BITS)
        return NOT_A_NUMBER;
    uint turns;
    R r = tandem_reduce_angle(abs(x), turns), square = r * r, sine = R(0), cosine = R(0);
    turns += extra_turns;
    [[unroll]] for (int n = TANDEM_TERMS(10, 18); n >= 2; n -= 2) {
        sine = (R(1) + sine) * (square * (R(-1) / R(n * (n + 1))));
        cosine = (R(1) + cosine) * (square * (R(-1) / R(n * (n - 1))));
    }
    R size = (turns & 1u) != 0u ? R(1) + cosine : r + r * sine;
    return (turns & 2u) != 0u ? -size : size;
}

R tandem_sin(R x)
{
    return TANDEM_FROM_BITS(TANDEM_BITS_OF(tandem_sine(x, 0u)) ^ (TANDEM_BITS_OF(x) & SIGN_BIT));
}

R tandem_cos(R x)
{
    return tandem_sine(x, 1u);
}

#undef R
#undef BITS
#undef FRACTION
#undef UNIT
#undef INFINITY_BITS
#undef SIGN_BIT
#undef INFINITE
#undef NOT_A_NUMBER
#undef SIZE_BITS
#undef IS_NAN
#undef IS_NEGATIVE
#undef EXPONENT
#undef DIGITS
#undef POWER_OF_TWO
#undef WITH_SIGN_OF
#undef TANDEM_REAL
#undef TANDEM_BITS
#undef TANDEM_SIGNED
#undef TANDEM_BITS_OF
#undef TANDEM_FROM_BITS
#undef TANDEM_FRACTION_BITS
#undef TANDEM_BIAS
#undef TANDEM_TERMS
#undef TANDEM_LN2_0
#undef TANDEM_LN2_1
#undef TANDEM_HALF_PI_0
#undef TANDEM_HALF_PI_1
#undef TANDEM_HALF_PI_2
#undef TANDEM_HALF_PI_3
#undef TANDEM_SMALL_ANGLE
#undef TANDEM_ERF_IS_ONE

#define div_exact tandem_div_exact
#define exp tandem_exp
#define expm1 tandem_expm1
#define log tandem_log
#define log1p tandem_log1p
#define pow tandem_pow
#define tanh tandem_tanh
#define erf tandem_erf
#define sin tandem_sin
#define cos tandem_cos
#endif
