// The kernels of src/ops/loss/ctc.c. Probabilities are kept as logarithms.

// log(e^a + e^b). A step of the recurrence waits on two of these in turn, so f32 takes the
// hardware's functions, whose error is less than the rounding of the sums that they join.
REAL log_add(REAL a, REAL b)
{
    REAL gap = a == b ? ZERO : -abs(a - b);
#if REAL_BITS == 64
    return max(a, b) + log1p(exp(gap));
#else
    float rest = rough_exp2(gap * 1.442695041f);
    float series = rest * fma(rest, fma(rest, fma(rest, -0.25f, 0.333333333f), -0.5f), 1.0f);
    return max(a, b) + (rest > 0.03125f ? rough_log2(1.0f + rest) * 0.693147181f : series);
#endif
}

#ifdef HAS_history
#if HAS_history == 0
#define history_put(n, moment, state, value) {}
#endif
// With no steps they have no address, and lavapipe loads even in a loop of no turns.
#if HAS_log_probs == 0
#define log_probs_at(moment, n, kind) ZERO
#endif

// The steps whose loads are in flight together. It is even, as steps take turns at the two halves.
#define AHEAD 8
shared REAL passed[2 * GROUP_THREADS];

// The place of one of the first `count` things, from the end at which the recurrence starts.
INDEX directed(INDEX place, INDEX count)
{
    return BACKWARD == 1 && place < count ? count - 1 - place : place;
}
#endif

KERNEL(check_sequences)
{
    bool input_fits = uint64_t(int64_t(input_length)) <= uint64_t(steps);
    bool target_fits = uint64_t(int64_t(target_length)) <= uint64_t(targets_length1);
    if (!input_fits)
        REPORT_INDEX(input_length);
    if (!target_fits)
        REPORT_INDEX(target_length);
    INDEX given = target_fits ? INDEX(target_length) : INDEX(0);
#define KIND ((state & 1) == 1 && state / 2 < given ? int64_t(targets_at(n, state / 2)) : blank)
    COUNT(strays, uint64_t(KIND) >= uint64_t(classes))
    bool is_sound = input_fits && target_fits && strays == 0;
    frames = is_sound ? TYPE_frames(input_length) : TYPE_frames(0);
    labels = is_sound ? TYPE_labels(target_length) : TYPE_labels(0);
    EACH(int64_t named = KIND;
         if (uint64_t(named) >= uint64_t(classes))
             REPORT_INDEX(named);
         kind = TYPE_kind(is_sound ? named : blank);)
}

KERNEL(advance)
{
    // A thread keeps a blank and the label after it, and in each step hears of the label before.
    // A later tile's first thread hears nothing, and that error spreads by one thread in a step, so
    // it starts `overlap` threads within the tile before it and leaves their states to that one.
    //
    // Going backward, `history` leaves out the step's own emission, which the forward one has.
    int thread = int(local_index());
    INDEX n = INDEX(group_id().x), tile = INDEX(group_id().y);
    INDEX pair = tile * (int(GROUP_THREADS) - overlap) + thread, states = classes_length1;
    INDEX frames = INDEX(frames_at(n)), labels = INDEX(labels_at(n));
    bool is_own = tile == 0 || thread >= overlap;
    bool keeps_blank = is_own && 2 * pair < states, keeps_label = is_own && 2 * pair + 1 < states;
    bool has_blank = pair <= labels, has_label = pair < labels;

    INDEX blank_state = directed(2 * pair, 2 * labels + 1);
    INDEX label_state = directed(2 * pair + 1, 2 * labels + 1);
    INDEX blank_kind = INDEX(classes_at(n, 0));
    INDEX label_kind = has_label ? INDEX(classes_at(n, label_state)) : blank_kind;
    bool may_skip = has_label && pair > 0 &&
                    INDEX(classes_at(n, directed(2 * pair - 1, 2 * labels + 1))) != label_kind;

    REAL blank = pair == 0 ? ZERO : -INFINITE, label = -INFINITE;
    if (first > 0 && has_blank)
        blank = earlier_at(n, 2 * pair);
    if (first > 0 && has_label)
        label = earlier_at(n, 2 * pair + 1);

    for (INDEX start = first; start < end; start += AHEAD) {
        REAL blank_emissions[AHEAD], label_emissions[AHEAD];
        UNROLL for (int ahead = 0; ahead < AHEAD; ahead++) {
            INDEX moment = directed(min(start + ahead, end - 1), frames);
            blank_emissions[ahead] = log_probs_at(moment, n, blank_kind);
            label_emissions[ahead] = log_probs_at(moment, n, label_kind);
        }
        UNROLL for (int ahead = 0; ahead < AHEAD; ahead++) {
            int slot = (ahead & 1) * int(GROUP_THREADS) + thread;
            passed[slot] = label;
            barrier();
            REAL heard = passed[thread > 0 ? slot - 1 : slot];
            REAL to_blank = log_add(blank, thread > 0 ? heard : -INFINITE);
            REAL to_label = log_add(label, may_skip ? to_blank : blank);
            bool is_live = start + ahead < min(end, frames);
            blank = is_live && has_blank ? to_blank + blank_emissions[ahead] : blank;
            label = is_live && has_label ? to_label + label_emissions[ahead] : label;
            INDEX moment = directed(start + ahead, frames);
            REAL of_blank = is_live && has_blank ? (BACKWARD == 1 ? to_blank : blank) : -INFINITE;
            REAL of_label = is_live && has_label ? (BACKWARD == 1 ? to_label : label) : -INFINITE;
            if (keeps_blank && start + ahead < end)
                history_put(n, moment, blank_state, of_blank);
            if (keeps_label && start + ahead < end)
                history_put(n, moment, label_state, of_label);
        }
    }
    if (keeps_blank)
        reached_put(n, 2 * pair, blank);
    if (keeps_label)
        reached_put(n, 2 * pair + 1, label);
}

KERNEL(conclude)
{
    // A path may end on the last label, or on the blank after it.
    REAL on_label = labels > 0 ? reached_at(n, 2 * labels - 1) : -INFINITE;
    surprise = -log_add(reached_at(n, 2 * labels), on_label);
    bool is_forgiven = zero_infinity == 1 && surprise == INFINITE;
    REAL divisor = is_mean == 1 ? max(REAL(labels), ONE) : ONE;
#if BACKWARD
    pull = surprise < INFINITE ? dy * factor / divisor : NOT_A_NUMBER;
    live_frames = is_forgiven ? TYPE_frames(0) : frames;
#else
    loss = is_forgiven ? ZERO : div_exact(surprise, divisor);
#endif
}

KERNEL(sort_states)
{
    COUNT(rank, other_kind < kind || (other_kind == kind && other < state))
    if (leads) {
        order_put(n, rank, TYPE_order(state));
        sorted_put(n, rank, kind);
    }
}

KERNEL(subtract_posteriors)
{
    // The sum starts anew with each class, whose last state rewrites that class's gradient.
#define MATCHES(other) (sorted_at(n, other) == sorted_at(n, place))
    SCAN(RECURRENT, posteriors,
         of_reals(MATCHES(max(place - 1, INDEX(0))) ? ONE : ZERO, exp(alpha + beta + surprise)),
         if (moment < INDEX(frames) && (place + 1 == row_length || !MATCHES(place + 1))) {
             INDEX kind = INDEX(sorted_at(n, place));
             REAL probability = exp(log_probs_at(moment, n, kind));
             gradient_put(moment, n, kind, pull * (probability - after.second));
         })
}
