// The quantize family. A level is round(x / scale) + zero_point, and its code the bits of that,
// clamped from `lowest` to `highest`. If PAIRED, a value is two floats and a code two nibbles.

// Adding this to a float below 2^22 rounds it, ties to even, into the low bits of the sum.
#define ROUNDER 12582912.0f

#if REAL_BITS == 64 || defined(WIDE_LEVELS)
REAL level_of(REAL x, REAL scale, REAL zero_point)
{
    return round_even(div_exact(x, scale)) + zero_point;
}
#else
#define TWO_TO_THE(power) f32_from_bits(uint(127 + (power)) << 23)

float with_sign_of(float size, float model)
{
    return f32_from_bits(f32_bits(size) | (f32_bits(model) & 0x80000000u));
}

// The same with no division, which on Vulkan is slow, and no branch, which the many ties of 16-bit
// data would often take. A reciprocal finds the nearest tie, and the exact remainder from that
// tells on which side the quotient lies, or that it rounds to the tie itself.
float level_of(float x, float scale, float zero_point)
{
    // A power of two makes the divisor positive, and keeps all that follows from the range's ends.
    float shift = with_sign_of(abs(scale) > 1.0f ? TWO_TO_THE(-64) : TWO_TO_THE(64), scale);
    float dividend = x * shift, divisor = scale * shift;
    float tie = floor(dividend * rough_div(1.0f, divisor)) + 0.5f;

    // Each part has 12 bits, as has a tie below 2048, so the products are exact, fused or not.
    float upper = f32_from_bits(f32_bits(divisor) & 0xfffff000u), lower = divisor - upper;
    float left = fma(tie, -lower, fma(tie, -upper, dividend));
    float half_place = f32_from_bits(f32_bits(tie) & 0x7f800000u) * (divisor * TWO_TO_THE(-24));
    float nudged = tie + with_sign_of(0.25f, left);
    return ((abs(left) > half_place ? nudged : tie) + ROUNDER) + (zero_point - ROUNDER);
}
#endif

REAL clamped(REAL level, REAL lowest, REAL highest)
{
    return min(level > lowest ? level : lowest, highest);
}

#define LEVEL(x, scale) level_of(x, scale, REAL(zero_point))
#define CODE(x, scale) f32_bits(float(clamped(LEVEL(x, scale), lowest, highest)) + ROUNDER)
// Flipping a signed code's top bit makes it count from `lowest`.
#define VALUE(code) ((REAL((code) ^ uint(-lowest)) - (REAL(zero_point) - lowest)) * scale)

// Of two numbers without a sign. By their bits, NaN wins at no cost.
REAL larger(REAL a, REAL b)
{
#if REAL_BITS == 64
    return f64_from_bits(max(f64_bits(a), f64_bits(b)));
#else
    return f32_from_bits(max(f32_bits(a), f32_bits(b)));
#endif
}
#define LARGEST_NONE of_real(ZERO)
#define LARGEST_MERGE(a, b) of_real(larger(a.first, b.first))
#define LARGEST_FIELDS 1

#ifdef PAIRED
#define ENCODED(x, scale) ((CODE(x.x, scale) & 15u) | CODE(x.y, scale) << 4)
#define DECODED(code) REAL2(VALUE(code & 15u), VALUE(code >> 4))
#define SIZE_OF(x) larger(abs(x.x), abs(x.y))
#else
#define ENCODED CODE
#define DECODED(code) VALUE(code)
#define SIZE_OF abs
#endif

KERNEL(quantize)
{
    q = ENCODED(x, scale);
}

KERNEL(dequantize)
{
    y = DECODED(q);
}

KERNEL(fake_quantize)
{
    y = (clamped(LEVEL(x, scale), lowest, highest) - REAL(zero_point)) * scale;
}

KERNEL(quantize_backward)
{
    REAL level = LEVEL(x, scale), passed = dy / scale;
    dx = level >= lowest && level <= highest ? passed : ZERO;
}

KERNEL(fake_quantize_backward)
{
    REAL level = LEVEL(x, scale);
    dx = level >= lowest && level <= highest ? dy : ZERO;
}

KERNEL(dynamic_range_quantize)
{
    FOLD(LARGEST, size, of_real(SIZE_OF(x)))
    scale = div_exact(size.first, highest);
    REAL spacing = scale == ZERO ? ONE : scale, zero_point = ZERO;
    EACH(q = ENCODED(x, spacing);)
}
