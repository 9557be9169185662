// Scans. Each backward pass scans the other way.

// The greatest `first` and its place, where NaN wins and a tie goes to the later.
folded merge_latest(folded a, folded b)
{
    bool moves_on = b.whole >= 0 && (b.first >= a.first || isnan(b.first));
    return fold_of(moves_on ? b.first : a.first, ZERO, moves_on ? b.whole : a.whole);
}
#define LATEST_NONE BEST_NONE
#define LATEST_MERGE merge_latest
#define LATEST_FIELDS 5

// The step h = factor * (h + term), in which a factor of zero forgets even an infinity.
folded add_then_scale(REAL term, REAL factor)
{
    return of_reals(factor, factor == ZERO ? ZERO : factor * term);
}

KERNEL(cumsum)
{
    SCAN(SUMMED, whole, of_real(x), y = after.first;)
}

KERNEL(cumprod)
{
    SCAN(MULTIPLIED, whole, of_real(x), y = after.first;)
}

KERNEL(product_before)
{
    SCAN(MULTIPLIED, whole, of_real(x), y = before.first;)
}

// With no division, so that zeros need no care. `ahead` is the product before the element.
KERNEL(cumprod_backward)
{
    SCAN(RECURRENT, whole, add_then_scale(dy, x), dx = ahead * (before.second + dy);)
}

KERNEL(logcumsumexp)
{
    SCAN(EXPONENTIAL, whole, of_reals(x, ONE), y = after.first + log(after.second);)
}

// e^x times the sum of dy / e^y over the later elements. `ahead` is y.
KERNEL(logcumsumexp_backward)
{
    SCAN(EXPONENTIAL, whole, of_reals(-ahead, dy), dx = decay(x + after.first) * after.second;)
}

KERNEL(running_extreme)
{
    SCAN(LATEST, whole, fold_of(sense * x, ZERO, place),
         y = sense * after.first; found = TYPE_found(after.whole);)
}

// An extreme holds for a run of elements that starts with itself, and takes all of their gradient.
KERNEL(running_extreme_backward)
{
    SCAN(RECURRENT, whole, add_then_scale(dy, REAL(found != TYPE_found(place))),
         dx = found == TYPE_found(place) ? before.second + dy : ZERO;)
}
