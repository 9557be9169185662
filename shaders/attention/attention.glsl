// The steps of attention that work on rows. Where a row sees nothing, its weights are all zero.

#if HAS_kept
#define MASKED(score) (kept ? score : -INFINITE)
#else
#define MASKED(score) (score + added)
#endif
#if IS_CAUSAL
#define SCORE (key_at > query_at ? -INFINITE : MASKED(x * scale))
#else
#define SCORE MASKED(x * scale)
#endif

KERNEL(masked_softmax)
{
    EXPONENTIALS(top, total, SCORE)
    REAL share = top == -INFINITE ? ZERO : isinf(top) ? NOT_A_NUMBER : ONE / total;
    EACH(y = decay(SCORE - safe_shift(top)) * share;)
}

// Each part of the keys has its own output, which weighs as much as its sum of exponentials.
KERNEL(join_outputs)
{
    MAXIMUM(top, log_weight)
    SUMS(total, decay(log_weight - safe_shift(top)), weighted, decay(log_weight - safe_shift(top)) * x)
    y = top == -INFINITE ? ZERO : weighted / total;
}

KERNEL(join_logs)
{
    EXPONENTIALS(top, total, x)
    y = safe_shift(top) + log(total);
}

KERNEL(flash_statistics)
{
    SUM(along, dy * y)
    delta = along;
    shift = logsumexp == -INFINITE ? INFINITE : logsumexp;
}

// The row of the cache for each new one, or -1.
KERNEL(cache_rows)
{
    int64_t first = int64_t(offset);
    if (first < 0l)
        REPORT_INDEX(first);
    row = first < 0l || first >= room ? -1l : first + int64_t(added);
}
