// What the ops that sample images share.

// A thread of run_pixels() has CHANNELS channels, `groups` apart, of which the last may not exist.
// It is then read as another, which keeps branches from between the loads.
#define EACH_CHANNEL UNROLL for (int k = 0; k < CHANNELS; k++)
#define CHANNEL_EXISTS (k + 1 < CHANNELS || group + k * groups < channels)
#define CHANNEL (CHANNEL_EXISTS ? group + k * groups : group)

// The two pixels around a point, along one axis. Both can be read, even one that it does not have.
struct Taps {
    INDEX low, high;
    REAL low_weight, high_weight;
    bool has_low, has_high;
};

// For an image whose edges go on outwards. The point is not NaN.
Taps taps_within(REAL point, INDEX size)
{
    REAL inside = clamp(point, ZERO, REAL(size - 1)), whole = floor(inside), part = inside - whole;
    INDEX low = INDEX(int(whole));
    Taps taps = {low, min(low + 1, size - 1), ONE - part, part, true, true};
    return taps;
}

REAL blend(Taps taps, REAL low, REAL high)
{
    return fma(taps.low_weight, low, taps.high_weight * high);
}

REAL or_zero(bool is_there, REAL value) { return is_there ? value : ZERO; }

// These read the table x, or add to the table dx, around the Taps `down` and `along`. The tables'
// macros are defined later if at all, so the lint wants them under a macro's name.
#define X_AT x_at
#define DX_INDEX dx_index
#define CORNER(image, channel, Y, X) \
    or_zero(down.has_##Y && along.has_##X, X_AT(image, channel, down.Y, along.X))
#define BLEND_ROW(image, channel, Y) \
    blend(along, CORNER(image, channel, Y, low), CORNER(image, channel, Y, high))
#define BLEND(image, channel) \
    blend(down, BLEND_ROW(image, channel, low), BLEND_ROW(image, channel, high))

#if REAL_BITS == 64
#define ATOMIC_ADD atomic_add_f64
#else
#define ATOMIC_ADD atomic_add_f32
#endif
#define ADD_TO_PIXEL(image, channel, y, x, value) \
    ATOMIC_ADD(dx_address, uint64_t(DX_INDEX(image, channel, y, x)), value)
#define ADD_TO_CORNER(image, channel, Y, X, value) \
    if (down.has_##Y && along.has_##X) \
        ADD_TO_PIXEL(image, channel, down.Y, along.X, down.Y##_weight * along.X##_weight * (value));
#define SPREAD_OVER_CORNERS(image, channel, value) \
    ADD_TO_CORNER(image, channel, low, low, value) \
    ADD_TO_CORNER(image, channel, low, high, value) \
    ADD_TO_CORNER(image, channel, high, low, value) \
    ADD_TO_CORNER(image, channel, high, high, value)
