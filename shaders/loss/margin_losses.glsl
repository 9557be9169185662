// The losses that set a margin between the scores of a row's labels and those of its other classes.

#if defined(HAS_by_class) && HAS_by_class == 0
#define by_class_at(label) ONE
#endif

// Unlike hinge(), it drops a NaN, as PyTorch's losses of classes do.
REAL shortfall(REAL x) { return x > ZERO ? x : ZERO; }

KERNEL(multi_margin_loss)
{
    // With no label, the bar is one that no score passes.
    INDEX hit = INDEX(-1);
    REAL bar = -INFINITE, scale = ZERO;
    if (uint64_t(int64_t(label)) < uint64_t(row_length)) {
        hit = INDEX(label);
        bar = margin - scores_at(n, hit);
        scale = by_class_at(hit) / REAL(row_length);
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
