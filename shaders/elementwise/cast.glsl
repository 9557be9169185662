// Conversions by value. TO_BITS is the width of an integer target, and otherwise 0.

#if TO_BITS == 64
#define WHOLE int64_t
#define NATURAL uint64_t
#else
#define WHOLE int
#define NATURAL uint
#endif

#if TO_BITS && FROM_FLOAT
// Truncates and saturates. The bounds are powers of two, which any float holds exactly.
NATURAL saturated(REAL x)
{
    const NATURAL top_bit = NATURAL(1) << (TO_BITS - 1), all_bits = top_bit + (top_bit - 1u);
#if TO_SIGNED
    return x >= REAL(top_bit)    ? top_bit - 1u
           : x <= -REAL(top_bit) ? ~(top_bit - 1u)
           : isnan(x)            ? NATURAL(0)
                                 : NATURAL(WHOLE(x));
#else
    return x >= REAL(2) * REAL(top_bit) ? all_bits : x > ZERO ? NATURAL(x) : NATURAL(0);
#endif
}
#define CONVERTED(x) saturated(REAL(x))
#elif TO_BITS
#define CONVERTED(x) NATURAL(x)
#elif TO_BOOL && FROM_FLOAT
// By its bits, since a device may compare a subnormal as zero.
#if REAL_BITS == 64
#define CONVERTED(x) (f64_bits(x) << 1 != 0ul)
#else
#define CONVERTED(x) (f32_bits(x) << 1 != 0u)
#endif
#elif TO_BOOL
#define CONVERTED(x) (uint64_t(x) != 0ul)
#elif TO_F64
#define CONVERTED(x) REAL(x)
#else
#define CONVERTED(x) float(x)
#endif

#if TO_COMPLEX
#define RESULT(x) TYPE_y(CONVERTED(x), CONVERTED(0))
#else
#define RESULT(x) TYPE_y(CONVERTED(x))
#endif

KERNEL(cast)
{
#if FROM_COMPLEX
    y = TYPE_y(CONVERTED(x.x), CONVERTED(x.y));
#else
    y = RESULT(x);
#endif
}

KERNEL(pack_nibbles)
{
    y = (CONVERTED(x) & 15u) | (CONVERTED(odd) & 15u) << 4;
}

KERNEL(unpack_nibbles)
{
    const int bias = FROM_SIGNED_NIBBLES * 8;
    y = RESULT((int(x & 15u) ^ bias) - bias);
    odd = RESULT((int(x >> 4) ^ bias) - bias);
}
