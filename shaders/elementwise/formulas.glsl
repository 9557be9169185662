// The parts of the elementwise tables' formulas that are too long for a row.

#define LN_10 REAL_OF(2.302585092994046)
#define TWO_OVER_ROOT_PI REAL_OF(1.1283791670955126)
#define SELU_SCALE REAL_OF(1.0507009873554805)
#define SELU_ALPHA REAL_OF(1.6732632423543772)

// Unlike ?: it always computes the value, whose parts other formulas can then share.
REAL zero_if(bool condition, REAL value) { return condition ? ZERO : value; }

REAL real_cube(REAL x) { return x * x * x; }

REAL hard_sigmoid(REAL x) { return real_within(x + REAL(3), ZERO, REAL(6)) * (ONE / REAL(6)); }

// From the smaller of sigmoid(x) and 1 - sigmoid(x), so that both tails keep their digits.
REAL real_sigmoid_slope(REAL x)
{
    REAL tail = real_sigmoid(-abs(x));
    return tail * (ONE - tail);
}

// Near 0 the difference would cancel.
REAL real_tanhshrink(REAL x)
{
    return abs(x) < ONE ? -tanh_fit(x * x) * x * x * x + ZERO : x - real_tanh(x);
}

REAL real_elu(REAL x, REAL alpha) { return x <= ZERO ? alpha * real_expm1(x) : x; }
REAL real_elu_slope(REAL x, REAL alpha) { return x <= ZERO ? alpha * real_exp(x) : ONE; }

REAL real_silu_slope(REAL x)
{
    REAL gate = real_sigmoid(x);
    return gate * fma(x, ONE - gate, ONE);
}

REAL real_gelu_slope(REAL x)
{
    return fma(x * REAL_OF(0.3989422804014327), real_exp(-HALF * x * x), real_normal_cdf(x));
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
#define GELU_LINEAR REAL_OF(1.5957691216057308)
#define GELU_CUBIC (GELU_LINEAR * REAL_OF(0.044715))
REAL gelu_tanh_logit(REAL x) { return x * fma(GELU_CUBIC, x * x, GELU_LINEAR); }

REAL real_gelu_tanh_slope(REAL x)
{
    // Past here the gate is 0 or 1, and the square could overflow.
    REAL near = real_within(x, REAL(-100), REAL(100)), gate = real_sigmoid(gelu_tanh_logit(near));
    REAL steepness = fma(REAL(3) * GELU_CUBIC, near * near, GELU_LINEAR);
    return fma(x * (gate * (ONE - gate)), steepness, gate);
}

// tanh(log(1 + e)) = n / (n + 2), with n = e (e + 2).
#define MISH_IS_LINEAR REAL(21)
REAL real_mish_gate(REAL x)
{
    REAL grown = real_exp(real_at_most(x, MISH_IS_LINEAR)), n = grown * (grown + REAL(2));
    return real_fine_ratio(n, n + REAL(2));
}

REAL real_mish_slope(REAL x)
{
    x = real_at_most(x, MISH_IS_LINEAR);
    REAL grown = real_exp(x), n = grown * (grown + REAL(2)), share = real_ratio(ONE, n + REAL(2));
    return share * fma(x * (REAL(4) * share * grown), grown + ONE, n);
}

// x^(y - 1) and x^y log(x), of which the gradients of a power are made.
#ifdef F16_RANGE
// 0 for an even y, 1/2 for an odd one, and neither for an infinite one. It tells of y - 1 too.
REAL off_even(REAL y)
{
    int whole = 0;
    return abs(fma(y, HALF, -real_nearest(y, HALF, whole)));
}

REAL real_lower_pow(REAL x, REAL y)
{
    REAL off = off_even(y);
    bool is_whole = fma(off, off, -HALF * off) == ZERO || isinf(y);
    return real_signed_power(x, real_size_of_pow(x, y - ONE), is_whole, off == ZERO);
}

REAL real_pow_log(REAL x, REAL y)
{
    REAL power = real_signed_power(x, real_size_of_pow(x, y), true, off_even(y) == HALF);
    REAL logarithm = real_log2_of_base(abs(x)) * REAL_LN_2;
    return power * (x < ZERO ? NOT_A_NUMBER : logarithm);
}
#else
REAL real_lower_pow(REAL x, REAL y) { return real_pow(x, y - ONE); }
REAL real_pow_log(REAL x, REAL y) { return real_pow(x, y) * real_log(x); }
#endif

// x / (x^2 + y^2), where the squares may overflow or vanish.
REAL real_angle_slope(REAL x, REAL y)
{
    REAL radius = real_hypot(x, y);
    return radius == ZERO ? ZERO : real_div(real_div(x, radius), radius);
}

// Correctly rounded, so that a whole quotient comes out whole.
REAL real_quotient(REAL a, REAL b)
{
#if NARROW
    return real_div(a, b);
#else
    return div_exact(a, b);
#endif
}

REAL real_remainder(REAL a, REAL b)
{
    REAL left = real_fmod(a, b);
    return left != ZERO && (left < ZERO) != (b < ZERO) ? left + b : left;
}

// The floor of the true quotient, which that of the rounded one may not be.
REAL real_floor_divide(REAL a, REAL b)
{
#ifndef F16_RANGE
    // A subnormal remainder might be flushed, and so look like none.
    REAL scale = abs(a) + abs(b) < REAL_POWER(-60) ? REAL_POWER(60) : ONE;
    a *= scale;
    b *= scale;
#endif
    REAL left = real_fmod(a, b), whole = real_ratio(a - left, b);
#ifndef F16_RANGE
    // Elsewhere the rough quotient rounds to the right whole number.
    if (!(abs(whole) < REAL_POWER(20) && abs(b) < REAL_POWER(126)))
        whole = div_exact(a - left, b);
#endif
    whole = round_even(whole) - (left != ZERO && (left < ZERO) != (b < ZERO) ? ONE : ZERO);
    REAL signed_as_quotient = a * real_copysign(ONE, b);
    return b == ZERO ? signed_as_quotient * INFINITE : real_copysign(whole, signed_as_quotient);
}

REAL2 complex_mul(REAL2 a, REAL2 b)
{
    return REAL2(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

// Smith's method, in which no square overflows.
REAL2 complex_div(REAL2 a, REAL2 b)
{
    if (b.x == ZERO && b.y == ZERO)
        return REAL2(a.x / abs(b.x), a.y / abs(b.y));
    if (abs(b.x) < abs(b.y)) {
        a = REAL2(a.y, -a.x);
        b = REAL2(b.y, -b.x);
    }
    REAL ratio = real_div(b.y, b.x), size = fma(b.y, ratio, b.x);
    return REAL2(real_div(fma(a.y, ratio, a.x), size), real_div(fma(-a.x, ratio, a.y), size));
}

// In two factors, since e^x may overflow where its product with a cosine does not.
REAL2 complex_exp(REAL2 z)
{
    REAL root = real_exp(HALF * z.x);
    if (z.y == ZERO)
        return REAL2(real_exp(z.x), z.y);
    if (root == ZERO && !isnan(z.x))
        return REAL2(ZERO, ZERO);
    return REAL2(root * real_cos(z.y) * root, root * real_sin(z.y) * root);
}

// The neighbour of a float towards another, by the bits of both and of their type's infinity.
uint64_t next_bits(uint64_t from, uint64_t towards, uint64_t infinity)
{
    uint64_t sign_bit = (infinity | (infinity - 1ul)) + 1ul;
    uint64_t size = from & ~sign_bit, goal = towards & ~sign_bit;
    if (size > infinity || goal > infinity)
        return sign_bit - 1ul;
    if (from == towards || (size | goal) == 0ul)
        return towards;
    if (size == 0ul)
        return (towards & sign_bit) | 1ul;
    return size < goal && (from ^ towards) < sign_bit ? from + 1ul : from - 1ul;
}
