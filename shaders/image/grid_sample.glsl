// Sampling at the points of a grid, whose coordinates run from -1 to 1 across the image.

// A coordinate in pixels, and its derivative by the grid's.
struct Point {
    REAL at, slope;
};

// Folds it between the centres of the outer pixels if ALIGNED, or else between their edges.
Point reflected(Point point, REAL size)
{
    REAL edge = ALIGNED == 1 ? ZERO : -HALF, span = max(size - REAL(ALIGNED), ONE);
    REAL away = abs(point.at - edge), folds = floor(away / span), rest = away - folds * span;
    bool is_mirrored = floor(folds * HALF) != folds * HALF;
    Point made = {(is_mirrored ? span - rest : rest) + edge,
                  is_mirrored == (point.at < edge) ? point.slope : -point.slope};
    return made;
}

// The result is finite and at most two pixels outside. Each comparison fails for NaN.
Point point_of(REAL coordinate, INDEX length)
{
    REAL size = REAL(int(length)), slope = (size - REAL(ALIGNED)) * HALF;
    Point point = {(coordinate + ONE) * slope - (ALIGNED == 1 ? ZERO : HALF), slope};
#if REFLECTED
    point = reflected(point, size);
#endif
    REAL least = PADDED == 1 ? ZERO : -REAL(2), most = PADDED == 1 ? size - ONE : size + ONE;
    Point made = {point.at > least ? min(point.at, most) : least,
                  point.at > least && point.at < most ? point.slope : ZERO};
    return made;
}

// Unless BILINEAR, the low one is the nearest.
Taps taps_around(Point point, INDEX size)
{
    REAL whole = BILINEAR == 1 ? floor(point.at) : round_even(point.at);
    REAL part = BILINEAR == 1 ? point.at - whole : ZERO;
    int low = int(whole), last = int(size) - 1;
    Taps taps = {INDEX(clamp(low, 0, last)), INDEX(clamp(low + 1, 0, last)), ONE - part, part,
                 low >= 0 && low <= last, BILINEAR == 1 && low >= -1 && low < last};
    return taps;
}

Taps taps_at(REAL coordinate, INDEX size) { return taps_around(point_of(coordinate, size), size); }

KERNEL(grid_sample)
{
    Taps along = taps_at(grid_at(n, row, column, 0), x_length3);
    Taps down = taps_at(grid_at(n, row, column, 1), x_length2);
    REAL values[CHANNELS];
#if BILINEAR
    EACH_CHANNEL values[k] = BLEND(n, CHANNEL);
#else
    EACH_CHANNEL values[k] = CORNER(n, CHANNEL, low, low);
#endif
    EACH_CHANNEL if (CHANNEL_EXISTS) y_put(n, CHANNEL, row, column, values[k]);
}

KERNEL(grid_sample_to_input)
{
    Taps along = taps_at(grid_at(n, row, column, 0), dx_length3);
    Taps down = taps_at(grid_at(n, row, column, 1), dx_length2);
    REAL gradients[CHANNELS];
    EACH_CHANNEL gradients[k] = dy_at(n, CHANNEL, row, column);
    EACH_CHANNEL if (CHANNEL_EXISTS) {
        SPREAD_OVER_CORNERS(n, CHANNEL, gradients[k])
    }
}

// A row is the channels of one point.
KERNEL(grid_sample_to_grid)
{
    Point point_x = point_of(grid_x, x_length3), point_y = point_of(grid_y, x_length2);
    Taps along = taps_around(point_x, x_length3), down = taps_around(point_y, x_length2);
#define RISE(Y, X, FROM_Y, FROM_X) (CORNER(n, channel, Y, X) - CORNER(n, channel, FROM_Y, FROM_X))
    SUMS(by_x, dy * blend(down, RISE(low, high, low, low), RISE(high, high, high, low)),
         by_y, dy * blend(along, RISE(high, low, low, low), RISE(high, high, low, high)))
    grad_x = by_x * point_x.slope;
    grad_y = by_y * point_y.slope;
}
