// The segment family's backward passes. `dy` and what else is known of a segment are picked by the
// row's id, and are 0 if that is out of range.

KERNEL(mean_backward)
{
    dx = dy * (ONE / REAL(max(end - start, TYPE_start(1))));
}

KERNEL(extreme_backward)
{
    dx = INDEX(winner) == row ? dy : ZERO;
}

// `product` leaves out the segment's zeros, so nothing is divided by one.
KERNEL(prod_backward)
{
    REAL others = x == ZERO ? product : div_exact(product, x);
    dx = uint64_t(int64_t(id)) >= uint64_t(count) ? ZERO
         : dy * (zeros > TYPE_zeros(x == ZERO) ? others * ZERO : others);
}
