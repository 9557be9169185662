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
