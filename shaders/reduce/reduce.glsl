// Reductions. Each backward pass works the result out again, since a stored one may be rounded.
// SIGNED(x) is -x where the least is wanted.

#define SIGNED(x) (LEAST > 0 ? -(x) : (x))

// The product of what is not zero, and the count of what is.
#define FACTORS_NONE MULTIPLIED_NONE
#define FACTORS_MERGE(a, b) fold_of(a.first * b.first, ZERO, a.whole + b.whole)
#define FACTORS_FIELDS 5

KERNEL(sum)
{
    SUM(total, x)
    y = total;
}

KERNEL(complex_sum)
{
    SUMS(real_total, x.x, imaginary_total, x.y)
    y = REAL2(real_total, imaginary_total);
}

KERNEL(mean)
{
    SUM(total, x)
    y = total / REAL(row_length);
}

KERNEL(prod)
{
    FOLD(MULTIPLIED, product, of_real(x))
    y = product.first;
}

KERNEL(prod_backward)
{
    FOLD(FACTORS, rest, fold_of(x == ZERO ? ONE : x, ZERO, INDEX(x == ZERO)))
    EACH(dx = rest.whole > INDEX(x == ZERO) ? ZERO : dy * (rest.first / (x == ZERO ? ONE : x));)
}

KERNEL(extreme)
{
    MAXIMUM(top, SIGNED(x))
    y = SIGNED(top);
}

KERNEL(extreme_backward)
{
    MAXIMUM(top, SIGNED(x))
    COUNT(ties, SIGNED(x) == top)
    REAL share = dy / REAL(ties);
    EACH(dx = isnan(top) ? top : SIGNED(x) == top ? share : ZERO;)
}

KERNEL(place_of_extreme)
{
    PLACE_OF_MAXIMUM(found, SIGNED(x), place)
    y = TYPE_y(found);
}

KERNEL(norm2)
{
    SUM(squares, x * x)
    y = sqrt(squares);
}

KERNEL(norm2_backward)
{
    SUM(squares, x * x)
    REAL size = sqrt(squares);
    EACH(dx = size == ZERO ? ZERO : dy * (x / size);)
}

KERNEL(logsumexp)
{
    EXPONENTIALS(top, total, x)
    y = safe_shift(top) + log(total);
}

KERNEL(logsumexp_backward)
{
    EXPONENTIALS(top, total, x)
    REAL scale = isinf(top) ? dy : dy / total;
    EACH(dx = decay(x - top) * scale;)
}

KERNEL(var)
{
    REAL pivot = pivot_of(first_x, last_x);
    MOMENTS(centre, squares, x - pivot)
    y = squares / freedom;
}

KERNEL(var_backward)
{
    REAL pivot = pivot_of(first_x, last_x);
    SUM(total, x - pivot)
    REAL centre = total / REAL(row_length), scale = (dy + dy) / freedom;
    EACH(dx = (x - pivot - centre) * scale;)
}

KERNEL(std)
{
    REAL pivot = pivot_of(first_x, last_x);
    MOMENTS(centre, squares, x - pivot)
    y = sqrt(squares / freedom);
}

KERNEL(std_backward)
{
    REAL pivot = pivot_of(first_x, last_x);
    MOMENTS(centre, squares, x - pivot)
    REAL deviation = sqrt(squares / freedom);
    REAL scale = deviation == ZERO ? ZERO : dy / (deviation * freedom);
    EACH(dx = (x - pivot - centre) * scale;)
}
