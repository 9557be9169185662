// The softmax family. An infinite maximum makes the whole row NaN, as in PyTorch.

KERNEL(softmax)
{
    EXPONENTIALS(top, total, x)
    REAL scale = isinf(top) ? NOT_A_NUMBER : REAL(1) / total;
    EACH(y = decay(x - safe_shift(top)) * scale;)
}

KERNEL(log_softmax)
{
    EXPONENTIALS(top, total, x)
    REAL excess = isinf(top) ? NOT_A_NUMBER : log(total);
    EACH(y = (x - top) - excess;)
}

KERNEL(softmax_backward)
{
    SUM(along, dy * y)
    EACH(dx = y * (dy - along);)
}

KERNEL(log_softmax_backward)
{
    SUM(total, dy)
    EACH(dx = dy - decay(y) * total;)
}

// The threshold that would make the greatest so many elements sum to 1. The true one is the highest.
KERNEL(sparsemax_thresholds)
{
    SCAN(SUMMED, whole, of_real(sorted - top), threshold = (after.first - ONE) / REAL(place + 1);)
}

KERNEL(sparsemax)
{
    MAXIMUM(highest, threshold)
    EACH(y = max_nan((x - top) - highest, ZERO);)
}

KERNEL(sparsemax_backward)
{
    SUMS(total, y > ZERO ? dy : ZERO, support, REAL(y > ZERO))
    REAL centre = total / support;
    EACH(dx = y > ZERO ? dy - centre : y;)
}
