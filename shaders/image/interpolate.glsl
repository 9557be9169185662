// Resizing. A `ratio` is the input's pixels for each of the result's, and an `inverse` the reverse.

#define CENTRE (BILINEAR == 1 && ALIGNED == 0 ? HALF : ZERO)

Taps taps_of(INDEX target, REAL ratio, INDEX size)
{
    return taps_within(ratio * (REAL(int(target)) + CENTRE) - CENTRE, size);
}

// In f32 for every type, so that all pick the pixels that PyTorch does.
INDEX nearest_to(INDEX target, REAL ratio, INDEX size)
{
    return min(INDEX(int(float(int(target)) * float(ratio))), size - 1);
}

// The weight with which a pixel of the result reads one of the input; negative if it does not.
REAL share_of(INDEX source, INDEX target, REAL ratio, INDEX size)
{
#if BILINEAR
    Taps taps = taps_of(target, ratio, size);
    return taps.low == source    ? (taps.high == source ? ONE : taps.low_weight)
           : taps.high == source ? taps.high_weight
                                 : -ONE;
#else
    return nearest_to(target, ratio, size) == source ? ONE : -ONE;
#endif
}

// The first of `window` pixels of the result, among which are all that read `source`.
INDEX window_start(INDEX source, REAL inverse, INDEX window, INDEX targets)
{
    REAL slack = REAL(int(targets) + 1) / REAL(SLACK_DIVISOR);
    REAL first = ceil((REAL(int(source) - BILINEAR) + CENTRE) * inverse - CENTRE - slack);
    return INDEX(int(clamp(first, ZERO, REAL(int(targets - window)))));
}

REAL weighted(REAL share_y, REAL share_x, REAL value)
{
    return share_y >= ZERO && share_x >= ZERO ? share_y * share_x * value : ZERO;
}

KERNEL(interpolate)
{
    TYPE_x values[CHANNELS];
#if BILINEAR
    Taps down = taps_of(row, ratio_y, x_length2), along = taps_of(column, ratio_x, x_length3);
    EACH_CHANNEL values[k] = BLEND(n, CHANNEL);
#else
    INDEX down = nearest_to(row, ratio_y, x_length2);
    INDEX along = nearest_to(column, ratio_x, x_length3);
    EACH_CHANNEL values[k] = x_at(n, CHANNEL, down, along);
#endif
    EACH_CHANNEL if (CHANNEL_EXISTS) y_put(n, CHANNEL, row, column, values[k]);
}

KERNEL(interpolate_backward)
{
    INDEX top = window_start(row, inverse_y, window_y, dy_length2);
    INDEX left = window_start(column, inverse_x, window_x, dy_length3);
    REAL sums[CHANNELS];
    EACH_CHANNEL sums[k] = ZERO;
    for (INDEX down = top; down < top + window_y; down++) {
        REAL share_y = share_of(row, down, ratio_y, height);
        for (INDEX along = left; share_y >= ZERO && along < left + window_x; along++) {
            REAL share_x = share_of(column, along, ratio_x, width);
            REAL share = share_y * share_x;
            if (share_x >= ZERO) {
                EACH_CHANNEL sums[k] = fma(share, dy_at(n, CHANNEL, down, along), sums[k]);
            }
        }
    }
    EACH_CHANNEL if (CHANNEL_EXISTS) dx_put(n, CHANNEL, row, column, sums[k]);
}

// The same with each window as a row, which many threads share.
KERNEL(interpolate_backward_by_rows)
{
    INDEX top = window_start(source_y, inverse_y, window_y, dy_length2);
    INDEX left = window_start(source_x, inverse_x, window_x, dy_length3);
    SUM(total, weighted(share_of(source_y, top + down, ratio_y, height),
                        share_of(source_x, left + along, ratio_x, width),
                        dy_at(n, channel, top + down, left + along)))
    dx = total;
}
