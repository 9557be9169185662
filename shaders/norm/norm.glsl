// Normalisations. An absent weight is 1, and an absent bias or mean 0.

#define NORMALISED ((x - mean) * rstd)

KERNEL(rms)
{
    SUM(squares, x * x)
    rstd = ONE / sqrt(squares / REAL(row_length) + eps);
    EACH(y = x * rstd * weight;)
}

KERNEL(standardise)
{
    REAL pivot = pivot_of(first_x, last_x);
    MOMENTS(centre, squares, x - pivot)
    mean = pivot + centre;
    rstd = ONE / sqrt(squares / REAL(row_length) + eps);
#if HAS_running_mean
    running_mean = (ONE - momentum) * running_mean + momentum * mean;
    running_var = (ONE - momentum) * running_var + momentum * (squares / REAL(row_length - 1));
#endif
    EACH(y = fma((x - pivot - centre) * rstd, weight, bias);)
}

KERNEL(standardise_as_running)
{
    mean = running_mean;
    rstd = ONE / sqrt(running_var + eps);
    EACH(y = fma(NORMALISED, weight, bias);)
}

KERNEL(input_gradient)
{
    SUMS(along, dy * weight * NORMALISED, level, dy * weight)
    along /= REAL(row_length);
    level = HAS_mean > 0 ? level / REAL(row_length) : ZERO;
    EACH(dx = (dy * weight - level - NORMALISED * along) * rstd;)
}

KERNEL(affine_gradients)
{
    SUMS(along, dy * NORMALISED, level, dy)
    dweight = along;
    dbias = level;
}

// A row has one weight, so the same two sums serve all three gradients.
KERNEL(batch_gradients)
{
    SUMS(along, dy * NORMALISED, level, dy)
    dweight = along;
    dbias = level;
    along /= REAL(row_length);
    level /= REAL(row_length);
    EACH(dx = (training > 0 ? dy - level - NORMALISED * along : dy) * (weight * rstd);)
}
