// The margin losses of rows. Each kernel serves both passes, as run_row_loss() describes.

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

// Unlike hinge(), it drops a NaN, as PyTorch's losses of classes do.
REAL shortfall(REAL x) { return x > ZERO ? x : ZERO; }

KERNEL(cosine_embedding_loss)
{
    SUMS(a_squares, a * a, b_squares, b * b)
    SUM(product, a * b)
    a_squares += REAL_OF(1e-12);
    b_squares += REAL_OF(1e-12);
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

KERNEL(multi_margin_loss)
{
    // With no label, the bar is one that no score passes.
    INDEX hit = INDEX(-1);
    REAL bar = -INFINITE, scale = ZERO;
    if (uint64_t(int64_t(label)) < uint64_t(row_length)) {
        hit = INDEX(label);
        bar = margin - scores_at(n, hit);
        scale = ONE / REAL(row_length);
#if HAS_by_class
        scale *= by_class_at(hit);
#endif
    } else {
        REPORT_INDEX(label);
    }
#define MISS (c == hit ? ZERO : shortfall(bar + x))
#if BACKWARD
#define TERM_OF(miss) (POWER == 2 ? REAL(2) * miss : sign_of(miss))
#else
#define TERM_OF(miss) (POWER == 2 ? square(miss) : miss)
#endif
    SUM(total, TERM_OF(MISS))
#if BACKWARD
    REAL pull = dy * factor * scale;
    EACH(dx = pull * (c == hit ? -total : TERM_OF(MISS));)
#else
    loss = scale * total;
#endif
}

KERNEL(list_labels)
{
    // Counts a row's labels, lists their scores, and counts how often each class is among them.
    FOLD(BEST, stop, fold_of(label < TYPE_label(0) ? ONE : ZERO, ZERO, c))
    INDEX end = stop.first > ZERO ? stop.whole : row_length;
    count = int64_t(end);
    EACH(listed = INFINITE;
         if (c < end && uint64_t(label) < uint64_t(row_length)) {
             listed = scores_at(n, label);
             atomic_add_i32(mentions_address, mentions_index(n, label), 1);
         } else if (c <= end && label != TYPE_label(-1)) {
             REPORT_INDEX(label);
         })
}

KERNEL(tally_pairs)
{
    // A class that is no label meets the labels; going backward, a label meets those classes too.
    REAL found = ZERO;
    if (repeats == 0) {
        for (INDEX other = first; other < min(end, INDEX(count)); other++) {
            REAL miss = shortfall(ONE - listed_at(n, other) + x);
            found += BACKWARD == 1 ? sign_of(miss) : miss;
        }
    } else if (BACKWARD == 1) {
        for (INDEX other = first; other < end; other++) {
            REAL miss = shortfall(ONE - x + scores_at(n, other));
            found -= mentions_at(n, other) == 0 ? REAL(repeats) * sign_of(miss) : ZERO;
        }
    }
    tally += found;
}
