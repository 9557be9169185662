// The rows of gumbel_softmax, from logits that have their noise. The maximum is subtracted before
// the scaling, which thus cannot overflow at any temperature.

KERNEL(gumbel_softmax)
{
    FOLD(BEST, best, fold_of(x, ZERO, place))
    SUM(total, decay((x - best.first) * coldness))
    REAL scale = ONE / total, unchosen = isnan(total) ? total : ZERO;
    EACH(soft = decay((x - best.first) * coldness) * scale;
         hard = place == best.whole ? ONE + unchosen : unchosen;)
}

KERNEL(gumbel_softmax_backward)
{
    SUM(along, dy * y)
    EACH(dx = y * (dy - along) * coldness;)
}
