// The maps that draw random numbers. A draw is one element's bits of the stream.

#if REAL_BITS == 64 && !defined(CHOOSES)
#define DRAW uint64_t
#define SIGNED_DRAW int64_t
#define BLOCK_SHIFT 1
#define DRAW_UNIT 5.421010862427522e-20lf
DRAW draw_of(uvec4 words, int slot)
{
    return slot == 0 ? JOIN(words.x, words.y) : JOIN(words.z, words.w);
}
#else
#define DRAW uint
#define SIGNED_DRAW int
#define BLOCK_SHIFT 2
#define DRAW_UNIT REAL_OF(2.3283064365386963e-10)
DRAW draw_of(uvec4 words, int slot)
{
    return slot == 0 ? words.x : slot == 1 ? words.y : slot == 2 ? words.z : words.w;
}
#endif

#define DRAW_BITS (128 >> BLOCK_SHIFT)
#define HAS_TOP_BIT(draw) (SIGNED_DRAW(draw) < SIGNED_DRAW(0))

// A pack has whole blocks of the stream, or else lies within one.
#define PER_BLOCK (1 << BLOCK_SHIFT)
#define BLOCKS ((WIDTH + PER_BLOCK - 1) / PER_BLOCK)
#define OWN_SLOT (WIDTH < PER_BLOCK ? int(place & INDEX(PER_BLOCK - 1)) : lane & (PER_BLOCK - 1))
#define DRAW_AT(slot) draw_of(blocks[lane / PER_BLOCK], slot)
#define OWN_DRAW DRAW_AT(OWN_SLOT)

// Series are cut where the next term is below the last place.
#if REAL_BITS == 64
#define ATANH_TERMS 17
#define WAVE_TERMS 8
#define SPARE_BITS 11
#define QUOTIENT(a, b) ((a) / (b))
#define LOG_BELOW_HALF(x) log(x)
#else
#define ATANH_TERMS 7
#define WAVE_TERMS 4
#define SPARE_BITS 8
#define QUOTIENT rough_div
#define LOG_BELOW_HALF(x) (rough_log2(x) * 0.6931471806f)
#endif

// In [0, 1), from as many bits as a REAL holds.
REAL fraction_of(DRAW draw)
{
    return REAL(draw >> SPARE_BITS) * (DRAW_UNIT * REAL(1 << SPARE_BITS));
}

// -log(u) for u = (draw + 1/2) * DRAW_UNIT, which is never 0 or infinite. It starts from the
// distance of u to the nearer end, so that both tails keep all the draw's bits.
REAL exponential_of(DRAW draw)
{
    REAL gap = fma(REAL(min(draw, ~draw)), DRAW_UNIT, HALF * DRAW_UNIT);
    // -log(1 - gap) = 2 atanh(ratio)
    REAL ratio = QUOTIENT(gap, REAL(2) - gap), sum = REAL(2) / REAL(2 * ATANH_TERMS - 1);
    UNROLL for (int term = ATANH_TERMS - 2; term >= 0; term--)
        sum = fma(sum, ratio * ratio, REAL(2) / REAL(2 * term + 1));
    REAL near_one = ratio * sum, near_zero = -LOG_BELOW_HALF(gap);
    return HAS_TOP_BIT(draw) ? near_one : near_zero;
}

// cos(x), or sin(x) / x if `odd` is 1, for |x| <= pi / 4. Times a factorial, the coefficients of
// their series are whole numbers, which the compiler works out.
REAL wave(REAL x, int odd)
{
    REAL sum = ONE, factorial = ONE;
    UNROLL for (int term = WAVE_TERMS; term > 0; term--) {
        factorial *= REAL((2 * term + odd) * (2 * term + odd - 1));
        sum = fma(sum, -(x * x), factorial);
    }
    return sum * (ONE / factorial);
}

// Box and Muller's pair. The top two bits of the angle's draw count quarter turns.
REAL2 normals_of(DRAW for_radius, DRAW for_angle)
{
    REAL radius = sqrt(REAL(2) * exponential_of(for_radius));
    DRAW rest = for_angle << 2, nearest = for_angle + (DRAW(1) << (DRAW_BITS - 3));
    REAL angle = REAL(SIGNED_DRAW(rest)) * (REAL_OF(1.5707963267948966) * DRAW_UNIT);
    REAL reach = HAS_TOP_BIT(nearest) ? -radius : radius;
    REAL across = reach * wave(angle, 0), up = reach * angle * wave(angle, 1);
    bool is_upright = HAS_TOP_BIT(nearest << 1);
    return REAL2(is_upright ? -up : across, is_upright ? across : up);
}

KERNEL(draw_blocks)
{
    uvec4 blocks[BLOCKS];
    UNROLL for (int block = 0; block < BLOCKS; block++) {
#if INDEX_BITS == 64
        uint64_t number = uint64_t((place >> BLOCK_SHIFT) + block);
#else
        uint64_t number = uint64_t(uint((place >> BLOCK_SHIFT) + block));
#endif
        blocks[block] = philox(key + uint64_t(more_key), offset + uint64_t(more_offset), number);
    }
    REAL2 normals = REAL2(ZERO, ZERO);
}

KERNEL(random_uniform)
{
    y = clamp(lo + fraction_of(OWN_DRAW) * span, least, most);
}

KERNEL(random_normal)
{
    if ((lane & 1) == 0)
        normals = normals_of(DRAW_AT(OWN_SLOT & 2), DRAW_AT(OWN_SLOT | 1));
    y = fma((OWN_SLOT & 1) == 0 ? normals.x : normals.y, deviation, mean);
}

KERNEL(bernoulli)
{
#if HAS_p
    y = p >= ONE || (p > ZERO && OWN_DRAW < uint(p * REAL_OF(4294967296.0)));
#else
    y = uint64_t(OWN_DRAW) < threshold;
#endif
}

KERNEL(dropout)
{
    bool is_kept = uint64_t(OWN_DRAW) >= threshold;
    y = x * (is_kept ? gain : ZERO);
    kept = TYPE_kept(is_kept);
}

KERNEL(add_gumbel_noise)
{
    y = x - log(exponential_of(OWN_DRAW));
}
