// nll_loss and cross_entropy. A class's log-probability is (x - top) - excess. It enters the loss
// by its SHARE, and the label's class by `kept` times its weight besides.

#define SHARE (w * (t * kept + smoothing))

// Whether the label is a class that is not ignored. One that is neither is reported.
#define COUNTS \
    (int64_t(label) != ignored && \
     (uint64_t(int64_t(label)) < uint64_t(classes) || (REPORT_INDEX(label), false)))

// An infinite maximum makes the whole row NaN, as in softmax.
#define EXCESS(peak, total) (isinf(peak) ? NOT_A_NUMBER : log(total))
#define PROBABILITY_SCALE(peak, total) (isinf(peak) ? NOT_A_NUMBER : ONE / (total))

#if defined(HAS_by_class) && HAS_by_class == 0
#define by_class_at(label) ONE
#endif

// Declares the gradient `pull` of the row's loss, the label's class `hit`, and its own `hit_pull`.
#if defined(HAS_label) && HAS_label
#define PULLS \
    bool counts = COUNTS; \
    REAL pull = counts ? dy * factor : ZERO; \
    REAL hit_pull = counts ? pull * kept * by_class_at(label) : ZERO; \
    INDEX hit = counts ? INDEX(label) : INDEX(-1);
#else
#define PULLS \
    REAL pull = dy * factor, hit_pull = ZERO; \
    INDEX hit = INDEX(-1);
#endif

KERNEL(cross_entropy)
{
    EXPONENTIALS(peak, total, x)
    top = peak;
    excess = EXCESS(peak, total);
}

KERNEL(soft_cross_entropy)
{
    EXPONENTIALS(peak, total, x)
    top = peak;
    excess = EXCESS(peak, total);
    SUM(summed, SHARE * ((top - x) + excess))
    loss = summed;
}

KERNEL(nll_loss_backward)
{
    PULLS
    EACH(dx = c == hit ? -hit_pull : ZERO;)
}

KERNEL(cross_entropy_backward)
{
    PULLS
    EXPONENTIALS(top, total, x)
    REAL scale = hit_pull * PROBABILITY_SCALE(top, total);
    EACH(dx = decay(x - safe_shift(top)) * scale - (c == hit ? hit_pull : ZERO);)
}

KERNEL(soft_cross_entropy_backward)
{
    PULLS
    EXPONENTIALS(top, total, x)
    SUM(shares, SHARE)
    REAL scale = (pull * shares + hit_pull) * PROBABILITY_SCALE(top, total);
    REAL excess = EXCESS(top, total);
    EACH(dx = decay(x - safe_shift(top)) * scale - pull * SHARE - (c == hit ? hit_pull : ZERO);
         dt = pull * w * kept * ((top - x) + excess);)
}
