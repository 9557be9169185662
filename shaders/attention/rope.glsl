// Angles as fractions of a turn, in 64 bits. Whole turns then drop out of any product by themselves.

uint64_t times(uint64_t a, uint64_t b)
{
    uint64_t a_low = a & 0xfffffffful, a_high = a >> 32, b_low = b & 0xfffffffful, b_high = b >> 32;
    uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
    return a_high * b_high + (middle >> 32) + ((middle & 0xfffffffful) + a_low * b_high >> 32);
}

// `ratio` is that of one pair's frequency to the one before.
KERNEL(rope_angles)
{
    uint64_t frequency = 0x28be60db9391054aul, factor = ratio; // It starts at 1 / (2 pi).
    for (uint64_t rest = uint64_t(pair); rest != 0ul; rest >>= 1) {
        frequency = (rest & 1ul) != 0ul ? times(frequency, factor) : frequency;
        factor = times(factor, factor);
    }
    // Only what is past the nearest quarter is rounded.
    uint64_t turn = frequency * uint64_t(int64_t(position)), quarters = turn + (1ul << 61) >> 62;
    REAL angle = REAL(int64_t(turn - (quarters << 62))) * REAL_OF(3.4061215800865545e-19);
    REAL2 point = REAL2(cos(angle), sin(angle)) * (quarters >= 2ul ? -ONE : ONE);
    cosine = (quarters & 1ul) != 0ul ? -point.y : point.x;
    sine = ((quarters & 1ul) != 0ul ? point.x : point.y) * direction;
}
