/* Laying an exchange out in shared memory, so that neighbouring threads meet different banks. The
 * padding is found by trial, on the first few threads of both phases. */
#include "fft/native/tile.h"

#include <limits.h>

#define BANK_ROW_BYTES 128
#define MAX_BANKS 32
#define SAMPLED_LANES 96

/* The digits of each sampled thread. */
typedef struct sample {
    int count;
    int digits[MAX_DIGITS][SAMPLED_LANES];
} sample;

typedef struct search {
    const tile *plan;
    int banks;
    int capacity;
    int points, digit_count; /* Of the exchange. */
    int sample_count;
    sample samples[2];
    int order[MAX_DIGITS];    /* Innermost first. */
    bool may_pad[MAX_DIGITS]; /* Whether the digit at that place of the order may have a gap. */
    int outermost;            /* The digit that chunks divide; -1 for addresses. */
    int chunks;
    int best_score;
    layout best;
} search;

/* With `crossing`, an inner phase meets an outer one, in a layout of the outer digits. Rader's
 * order is taken for the natural one, as no gap mends its conflicts. */
static void take_sample(search *state, const phase *one, bool crossing)
{
    sample *taken = &state->samples[state->sample_count++];
    taken->count = MIN(one->butterflies, SAMPLED_LANES);
    for (int lane = 0; lane < taken->count; lane++) {
        for (int i = 0, rest = lane; i < one->lane_count; i++) {
            const digit *its = &state->plan->digits[one->lanes[i]];
            if (crossing && its->loop == INNER_LOOP)
                taken->digits[state->plan->nested][lane] += rest % its->size * its->weight[TIME];
            else
                taken->digits[one->lanes[i]][lane] = rest % its->size;
            rest /= its->size;
        }
    }
}

/* The extra turns that the sampled accesses take. Counting may stop once they are past `most`. */
static int count_conflicts(const search *state, const int *strides, int most)
{
    int conflicts = 0;
    for (int side = 0; side < state->sample_count && conflicts <= most; side++) {
        const sample *taken = &state->samples[side];
        int addresses[SAMPLED_LANES] = {0};
        for (int i = 0; i < state->plan->digit_count; i++)
            for (int lane = 0; lane < SAMPLED_LANES; lane++)
                addresses[lane] += taken->digits[i][lane] * strides[i];
        for (int first = 0; first < taken->count && conflicts <= most; first += state->banks) {
            int hits[MAX_BANKS] = {0}, worst = 1;
            for (int lane = first; lane < MIN(first + state->banks, taken->count); lane++) {
                int *hit = &hits[addresses[lane] & (state->banks - 1)];
                worst = MAX(worst, *hit + 1);
                ++*hit;
            }
            conflicts += worst - 1;
        }
    }
    return conflicts;
}

static layout lay_out(const search *state, const int *gaps)
{
    layout made = {.size = 1, .chunks = state->chunks, .outermost = state->outermost};
    for (int i = 0; i < state->digit_count; i++) {
        int index = state->order[i], size = state->plan->digits[index].size;
        if (index == state->outermost)
            size = made.per_chunk = (size - 1) / made.chunks + 1;
        made.strides[index] = made.size + gaps[i];
        made.size = made.strides[index] * size;
    }
    if (state->outermost < 0)
        made.size = (made.size - 1) / made.chunks + 1;
    return made;
}

/* Conflicts count for much, and memory for a little. It is exact only below `to_beat`. */
static int score_of(search *state, const int *gaps, int to_beat, int *conflicts)
{
    layout trial = lay_out(state, gaps);
    if (trial.size > state->capacity)
        return INT_MAX;
    int excess = trial.size * trial.chunks - state->points;
    int score = (int)((int64_t)MAX(excess, 0) * 256 / state->points);
    if (score >= to_beat)
        return score;
    *conflicts = count_conflicts(state, trial.strides, (to_beat - score - 1) / state->banks);
    score += *conflicts * state->banks;
    if (score < state->best_score) {
        state->best_score = score;
        state->best = trial;
    }
    return score;
}

static void search_gaps(search *state)
{
    int gaps[MAX_DIGITS] = {0}, conflicts = 1, least = score_of(state, gaps, INT_MAX, &conflicts);
    for (int i = 1; i < state->digit_count && conflicts && least < INT_MAX; i++) {
        int chosen = 0;
        for (gaps[i] = 1; gaps[i] < state->banks && state->may_pad[i] && conflicts; gaps[i]++) {
            int found = 1, score = score_of(state, gaps, least, &found);
            if (score < least) {
                least = score;
                chosen = gaps[i];
                conflicts = found;
            }
        }
        gaps[i] = chosen;
    }
}

/* The order in which a phase holds the points, so that it meets no conflict itself. */
static void order_like(search *state, const phase *one, bool crossing)
{
    int count = 0, end = crossing ? state->plan->first_inner : MAX_DIGITS;
    for (int i = 0; i < one->lane_count; i++)
        if (one->lanes[i] != state->outermost && one->lanes[i] < end)
            state->order[count++] = one->lanes[i];
    if (crossing && one->inner)
        state->order[count++] = state->plan->nested;
    else if (one->digit >= 0 && one->digit != state->outermost)
        state->order[count++] = one->digit;
    if (state->outermost >= 0)
        state->order[count++] = state->outermost;
    for (int i = 0; i < count; i++)
        state->may_pad[i] = true;
}

/* An order in which each loop's index has a stride, for a phase that computes such indices. */
static void order_by_loop(search *state, port_index end)
{
    const tile *plan = state->plan;
    domain in = domain_at(plan->work, end);
    int loops[MAX_LOOPS], count = 0;
    order_loops(&plan->work->nest, end, loops);
    for (int i = 0; i < plan->work->nest.count; i++) {
        for (int step = 0, first = count; step < plan->digit_count; step++) {
            int index = in == FREQUENCY ? step : plan->digit_count - 1 - step;
            if (plan->digits[index].loop != loops[i])
                continue;
            state->may_pad[count] = count == first;
            state->order[count++] = index;
        }
    }
}

void plan_exchange(const machine *device, tile *plan, int reader)
{
    int element_bytes = exchanged_bytes(device, plan);
    const phase *from = &plan->phases[reader - 1];
    phase *to = &plan->phases[reader];
    search state = {plan, BANK_ROW_BYTES / element_bytes, device->shared_bytes / element_bytes,
                    .best_score = INT_MAX};
    const phase *outer = from->inner ? to : from;
    state.points = outer->butterflies * outer->radix;
    state.digit_count = outer->lane_count + (outer->digit >= 0);
    bool crossing = from->inner != to->inner, by_loop = to->mirrored;
    take_sample(&state, from, crossing);
    take_sample(&state, to, crossing);
    /* The later stage's digit is the slowest of the earlier stage's threads, so whole subgroups of
     * them sit out a chunk. */
    int later =
        from->digit < 0 || to->digit < 0 || by_loop || crossing ? -1 : MAX(from->digit, to->digit);
    for (state.chunks = count_chunks(device, plan, state.points); state.best_score == INT_MAX;
         state.chunks++) {
        bool divides = later >= 0 && state.chunks > 1 && state.chunks <= plan->digits[later].size;
        state.outermost = divides ? later : -1;
        for (int side = 0; side < (by_loop ? 1 : 2); side++) {
            if (by_loop)
                order_by_loop(&state, plan->work->reversed ? SOURCE : TARGET);
            else
                order_like(&state, side ? from : to, crossing);
            search_gaps(&state);
        }
    }
    to->arrival = state.best;
}
