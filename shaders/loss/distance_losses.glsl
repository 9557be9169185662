// The losses that compare whole rows. Each kernel serves both passes; see run_row_loss().

// POWER is 1, 2, or one of these.
#define ANY 0
#define ENDLESS 3

#ifdef SWAP
// A p-norm, as a kind of fold; its size; and its slope in one element.
#if POWER == ENDLESS
// The greatest size, and how many elements share it.
folded merge_peaks(folded a, folded b)
{
    return of_reals(max_nan(a.first, b.first), (a.first < b.first ? ZERO : a.second) +
                                                   (b.first < a.first ? ZERO : b.second));
}
#define NORM_MERGE merge_peaks
#define NORM_FIELDS 3
#else
#define NORM_MERGE merge_sums
#define NORM_FIELDS 1
#endif
#define NORM_NONE SUMMED_NONE

folded of_gap(REAL gap, REAL p)
{
    return of_reals(POWER == ANY ? pow(abs(gap), p) : POWER == 2 ? gap * gap : abs(gap), ONE);
}

REAL size_of(folded norm, REAL p)
{
    return POWER == ANY ? pow(norm.first, ONE / p) : POWER == 2 ? sqrt(norm.first) : norm.first;
}

REAL norm_slope(REAL gap, folded norm, REAL size, REAL p)
{
#if POWER == 1
    return sign_of(gap);
#elif POWER == 2
    return gap * (size == ZERO ? ZERO : ONE / size);
#elif POWER == ENDLESS
    return abs(gap) < size ? ZERO : sign_of(gap) / norm.second;
#else
    return gap == ZERO || size == ZERO ? ZERO : sign_of(gap) * pow(abs(gap) / size, p - ONE);
#endif
}
#endif

KERNEL(cosine_embedding_loss)
{
    SUMS(a_squares, a * a, b_squares, b * b)
    SUM(product, a * b)
    a_squares += REAL(1e-12f);
    b_squares += REAL(1e-12f);
    REAL sizes = sqrt(a_squares) * sqrt(b_squares), cosine = product / sizes;
#if BACKWARD
    REAL pull = dy * factor * (t == ONE ? -ONE : t == -ONE ? hinge_slope(cosine - margin) : ZERO);
    REAL across = pull / sizes;
    REAL along_a = pull * cosine / a_squares, along_b = pull * cosine / b_squares;
    EACH(da = across * b - along_a * a; db = across * a - along_b * b;)
#else
    loss = t == ONE ? ONE - cosine : t == -ONE ? hinge(cosine - margin) : ZERO;
#endif
}

KERNEL(triplet_margin_loss)
{
    FOLD(NORM, ab, of_gap(a - b + eps, p))
    FOLD(NORM, ac, of_gap(a - c + eps, p))
    FOLD(NORM, bc, SWAP == 1 ? of_gap(b - c + eps, p) : NORM_NONE)
    REAL ab_size = size_of(ab, p), ac_size = size_of(ac, p);
    REAL bc_size = SWAP == 1 ? size_of(bc, p) : INFINITE;
    REAL excess = margin + ab_size - min_nan(ac_size, bc_size);
#if BACKWARD
    REAL pull = dy * factor * hinge_slope(excess);
    REAL bc_pull = SWAP == 0 || ac_size < bc_size ? ZERO : ac_size == bc_size ? HALF * pull : pull;
    EACH(REAL by_ab = pull * norm_slope(a - b + eps, ab, ab_size, p);
         REAL by_ac = (pull - bc_pull) * norm_slope(a - c + eps, ac, ac_size, p);
         REAL by_bc = SWAP == 1 ? bc_pull * norm_slope(b - c + eps, bc, bc_size, p) : ZERO;
         da = by_ab - by_ac; db = -by_ab - by_bc; dc = by_ac + by_bc;)
#else
    loss = hinge(excess);
#endif
}
