// Keys: unsigned integers in the order of the values that they stand for. All NaNs share the
// greatest key, and both zeros one. No float is ever compared, so no subnormal is flushed.
//
// The host defines KEY_BITS (16, 32 or 64), SIGNED, DESCENDING, and FRACTION_BITS (0 for integers).

#if KEY_BITS == 64
#define KEY uint64_t
#define UNRAW(raw) joined(raw)
uint64_t joined(uvec2 words) { return uint64_t(words.y) << 32 | uint64_t(words.x); }
#else
#define KEY uint
#define UNRAW(raw) (raw)
#endif
#define SIGN_BIT (KEY(1) << (KEY_BITS - 1))
#define LAST_KEY (SIGN_BIT | (SIGN_BIT - KEY(1)))
#define FLIP (DESCENDING != 0 ? LAST_KEY : KEY(0))

KEY key_of(KEY bits)
{
#if FRACTION_BITS
    KEY size = bits & (SIGN_BIT - KEY(1)), key = bits == size ? SIGN_BIT + size : SIGN_BIT - size;
    return (size > SIGN_BIT - (KEY(1) << FRACTION_BITS) ? LAST_KEY : key) ^ FLIP;
#else
    return (bits & LAST_KEY) ^ (SIGNED != 0 ? SIGN_BIT : KEY(0)) ^ FLIP;
#endif
}

// Whether several patterns of bits have this key.
bool is_ambiguous(KEY key)
{
    return FRACTION_BITS != 0 && ((key ^ FLIP) == SIGN_BIT || (key ^ FLIP) == LAST_KEY);
}

KEY bits_of(KEY key)
{
    key ^= FLIP;
#if FRACTION_BITS
    return key >= SIGN_BIT ? key - SIGN_BIT : SIGN_BIT | (SIGN_BIT - key);
#else
    return key ^ (SIGNED != 0 ? SIGN_BIT : KEY(0));
#endif
}
