// Pooling boxes into bins. A thread has the bin `row`, `column` of the box `n`.
//
// Only the device knows how many samples a bin has, so a launch takes one tile of them: TILE by
// TILE, from `tile_y` and `tile_x`. Nearly always there is just one.

// For the lint, as in pixels.glsl.
#define BOXES_AT boxes_at
#define SO_FAR_AT so_far_at
#define SO_FAR_PUT so_far_put
#define ARGMAX_AT argmax_at
#define ARGMAX_PUT argmax_put
#define PLACE TYPE_argmax

#define IS_FIRST_TILE (tile_y == 0 && tile_x == 0)
#define IS_IN_TILE (tile_y < count_y && tile_x < count_x)
#define EACH_ROW_OF_TILE for (int i = int(tile_y); i < min(int(tile_y) + TILE, count_y); i++)
#define EACH_COLUMN_OF_TILE for (int j = int(tile_x); j < min(int(tile_x) + TILE, count_x); j++)

// The number of an image, as an integer that is out of range if it is negative, huge or NaN.
int64_t image_number(REAL number)
{
    REAL most = REAL_OF(4.0e18);
    return isnan(number) ? -1l : int64_t(floor(clamp(number, -most, most)));
}

#define FIND_IMAGE(number, images) \
    int64_t wanted_image = image_number(number); \
    bool has_image = uint64_t(wanted_image) < uint64_t(images); \
    INDEX image = has_image ? INDEX(wanted_image) : INDEX(0); \
    if (!has_image) \
        REPORT_INDEX(wanted_image);

#define COUNT_SAMPLES(rows, columns) \
    bool is_empty = !has_image || rows.count <= 0 || columns.count <= 0; \
    int count_y = is_empty ? 0 : rows.count, count_x = is_empty ? 0 : columns.count;

// A bin's evenly spaced samples along one axis. Those that may meet the image are `count` of
// `total`, from the number `first` on.
struct Comb {
    REAL origin, spacing, total, first;
    int count;
};

Comb comb_of(REAL start, REAL end, INDEX bin, INDEX bins, INDEX size, INDEX sampling_ratio,
             bool is_aligned)
{
    REAL shift = is_aligned ? HALF : ZERO, extent = (end - shift) - (start - shift);
    Comb comb = {ZERO, ZERO, ONE, ZERO, 0};
    if (abs(extent) < INFINITE) {
        REAL bin_size = div_exact(is_aligned ? extent : max(extent, ONE), REAL(int(bins)));
        REAL total = sampling_ratio > 0 ? REAL(int(sampling_ratio)) : ceil(bin_size);
        comb.origin = (start - shift) + REAL(int(bin)) * bin_size;
        comb.total = max(total, ONE);
        comb.spacing = div_exact(bin_size, comb.total);
        // So many are all but a pixel apart, and the image is no longer than `most` of them.
        REAL most = sampling_ratio > 0 ? total : REAL(int(size) + SPARE_SAMPLES);
        if (total > most && comb.origin < -ONE)
            comb.first = max(floor((-ONE - comb.origin) / comb.spacing) - REAL(2), ZERO);
        comb.count = total > comb.first ? int(min(total - comb.first, most)) : 0;
    }
    return comb;
}

REAL tooth(Comb comb, int i) { return comb.origin + (comb.first + REAL(i) + HALF) * comb.spacing; }

bool meets_image(REAL point, INDEX size) { return point >= -ONE && point <= REAL(int(size)); }

#define SIDE_OF_BOX(axis) BOXES_AT(n, 1 + (axis)) * scale, BOXES_AT(n, 3 + (axis)) * scale
#define FIND_COMBS(bins_y, bins_x, height, width) \
    Comb rows = comb_of(SIDE_OF_BOX(1), row, bins_y, height, sampling_ratio, aligned != 0); \
    Comb columns = comb_of(SIDE_OF_BOX(0), column, bins_x, width, sampling_ratio, aligned != 0); \
    COUNT_SAMPLES(rows, columns) \
    REAL per_sample = ONE / (rows.total * columns.total);

#define EACH_SAMPLE(height, width, STATEMENTS, AFTER_EACH_ROW) \
    EACH_ROW_OF_TILE { \
        REAL point_y = tooth(rows, i); \
        if (meets_image(point_y, height)) { \
            Taps down = taps_within(point_y, height); \
            EACH_COLUMN_OF_TILE { \
                REAL point_x = tooth(columns, j); \
                if (meets_image(point_x, width)) { \
                    Taps along = taps_within(point_x, width); \
                    STATEMENTS \
                } \
            } \
            AFTER_EACH_ROW \
        } \
    }

// A bin's whole pixels along one axis.
struct Span {
    int first, count;
};

REAL round_away(REAL x)
{
    REAL whole = trunc(x);
    return abs(x - whole) >= HALF ? whole + (x < ZERO ? -ONE : ONE) : whole;
}

Span span_of(REAL start, REAL end, INDEX bin, INDEX bins, INDEX size)
{
    REAL origin = round_away(start), extent = round_away(end) - origin, most = REAL(int(size));
    Span span = {0, 0};
    if (abs(extent) < INFINITE) {
        REAL bin_size = div_exact(max(extent + ONE, ONE), REAL(int(bins)));
        span.first = int(clamp(origin + floor(REAL(int(bin)) * bin_size), ZERO, most));
        REAL past = origin + ceil(REAL(int(bin) + 1) * bin_size);
        span.count = int(clamp(past, ZERO, most)) - span.first;
    }
    return span;
}

KERNEL(roi_align)
{
    FIND_IMAGE(boxes_at(n, 0), x_length0)
    FIND_COMBS(y_length2, y_length3, x_length2, x_length3)
    // Each row is summed apart, so that a large bin keeps its digits.
    REAL sums[CHANNELS], of_row[CHANNELS];
    EACH_CHANNEL sums[k] = of_row[k] = ZERO;
    EACH_SAMPLE(x_length2, x_length3, EACH_CHANNEL of_row[k] += BLEND(image, CHANNEL);,
                EACH_CHANNEL { sums[k] += of_row[k]; of_row[k] = ZERO; })
    EACH_CHANNEL if (CHANNEL_EXISTS && (IS_FIRST_TILE || IS_IN_TILE)) {
#if HAS_so_far
        if (!IS_FIRST_TILE)
            sums[k] += SO_FAR_AT(n, CHANNEL, row, column);
        if (tile_y + TILE < count_y || tile_x + TILE < count_x)
            SO_FAR_PUT(n, CHANNEL, row, column, sums[k]);
        else
#endif
            y_put(n, CHANNEL, row, column, sums[k] * per_sample);
    }
}

KERNEL(roi_align_backward)
{
    FIND_IMAGE(boxes_at(n, 0), dx_length0)
    FIND_COMBS(dy_length2, dy_length3, dx_length2, dx_length3)
    if (IS_IN_TILE) {
        REAL shares[CHANNELS];
        EACH_CHANNEL shares[k] = dy_at(n, CHANNEL, row, column) * per_sample;
        EACH_SAMPLE(dx_length2, dx_length3, EACH_CHANNEL if (CHANNEL_EXISTS) {
            SPREAD_OVER_CORNERS(image, CHANNEL, shares[k])
        }, {})
    }
}

KERNEL(roi_pool)
{
    FIND_IMAGE(boxes_at(n, 0), x_length0)
    Span rows = span_of(SIDE_OF_BOX(1), row, y_length2, x_length2);
    Span columns = span_of(SIDE_OF_BOX(0), column, y_length3, x_length3);
    COUNT_SAMPLES(rows, columns)
    REAL tops[CHANNELS], lowest_f32 = REAL(f32_from_bits(0xff7fffffu));
    PLACE places[CHANNELS];
    EACH_CHANNEL {
        tops[k] = is_empty ? ZERO : lowest_f32;
        places[k] = PLACE(-1);
    }
    EACH_ROW_OF_TILE EACH_COLUMN_OF_TILE {
        int down = rows.first + i, along = columns.first + j;
        PLACE place = PLACE(down) * PLACE(x_length3) + PLACE(along);
        EACH_CHANNEL {
            REAL value = x_at(image, CHANNEL, down, along);
            places[k] = value > tops[k] ? place : places[k];
            tops[k] = value > tops[k] ? value : tops[k];
        }
    }
    EACH_CHANNEL if (CHANNEL_EXISTS) {
        bool wins = IS_FIRST_TILE;
        if (!wins && places[k] != PLACE(-1)) {
            REAL earlier = y_at(n, CHANNEL, row, column);
            wins = tops[k] > earlier;
#if HAS_argmax
            wins = wins || (tops[k] == earlier && places[k] < ARGMAX_AT(n, CHANNEL, row, column));
#endif
        }
        if (wins) {
            y_put(n, CHANNEL, row, column, tops[k]);
#if HAS_argmax
            ARGMAX_PUT(n, CHANNEL, row, column, places[k]);
#endif
        }
    }
}

KERNEL(roi_pool_backward)
{
    FIND_IMAGE(number, dx_length0)
    if (uint64_t(int64_t(argmax)) >= uint64_t(dx_length2) * uint64_t(dx_length3)) {
        if (argmax != PLACE(-1))
            REPORT_INDEX(argmax);
    } else if (has_image) {
        INDEX down = INDEX(argmax) / dx_length3;
        ADD_TO_PIXEL(image, channel, down, INDEX(argmax) - down * dx_length3, dy);
    }
}
