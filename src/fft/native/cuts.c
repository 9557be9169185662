/* Where to cut a job into passes: a search through the divisors of its lengths. */
#include "fft/native/job.h"

#include "fft/factors.h"
#include "fft/native/cost.h"

#include <math.h>
#include <stdlib.h>

/* No count of points has so many divisors that two tiles could hold. */
#define MAX_DIVISORS 8192
/* Once there is an answer, a better one is sought for only so many passes' costs, for each count of
 * passes. */
#define MAX_TRIALS 400
/* With none after so many, one more pass is allowed. */
#define MAX_FRUITLESS_TRIALS 4000

typedef struct search {
    const machine *device;
    const job *work;
    port middle;
    int axis_count;
    int axes[MAX_AXES]; /* Innermost first. */
    int divisor_counts[MAX_AXES];
    const int *divisors[MAX_AXES]; /* In the pool. */
    int pool[MAX_DIVISORS];
    double points;
    double least_cost; /* Of any pass. */
    int trials, most_trials;
    partition trial, best;
    pass trial_pass;
} search;

static int descending(const void *a, const void *b)
{
    return *(const int *)b - *(const int *)a;
}

static int list_divisors(int64_t length, int most, int *divisors)
{
    int count = 1;
    divisors[0] = 1;
    for (int prime = 2; prime <= MIN(length, most); prime++) {
        if ((int64_t)prime * prime > length && (prime = (int)MIN(length, most + 1)) > most)
            break;
        for (int first = 0; length % prime == 0; length /= prime) {
            int end = count;
            for (int i = first; i < end; i++)
                if (divisors[i] <= most / prime)
                    divisors[count++] = divisors[i] * prime;
            first = end;
        }
    }
    qsort(divisors, (size_t)count, sizeof *divisors, descending);
    return count;
}

static void line_up(search *state)
{
    const job *work = state->work;
    const array *signal = &work->ports[work->reversed ? TARGET : SOURCE].memory;
    uint64_t keys[MAX_AXES];
    int *unused = state->pool;
    state->points = 1;
    for (int axis = 0; axis < MAX_AXES; axis++) {
        state->points *= (double)work->shape[axis];
        if (!(work->axis_mask >> axis & 1) || work->shape[axis] == 1)
            continue;
        uint64_t key = axis == work->real_axis ? 0 : 1 + magnitude(signal->strides[axis]);
        int at = state->axis_count++;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            state->axes[at] = state->axes[at - 1];
        }
        keys[at] = key;
        state->axes[at] = axis;
        state->divisors[axis] = unused;
        unused += state->divisor_counts[axis] =
            list_divisors(work->shape[axis], 2 * state->device->max_points, unused);
    }
}

static double pass_cost(search *state, int index)
{
    const job *work = state->work;
    bool is_last = index + 1 == state->trial.count, round_trip = work->kind == JOB_ROUND_TRIP;
    port_index signal_end = work->reversed ? TARGET : SOURCE, far_end = TARGET - signal_end;
    /* Its pitch is odd if the first pass halves a real axis. */
    if (index == 0) {
        int64_t shape[MAX_AXES];
        middle_shape(work, &state->trial, shape);
        state->middle.memory = dense_array(PLACE_SLOT_C, complex_type(state->device), shape,
                                           &work->ports[signal_end].memory);
    }
    const port *ports[PORT_COUNT] = {&state->middle, &state->middle};
    if (index == 0)
        ports[signal_end] = &work->ports[signal_end];
    if (is_last && (!round_trip || index == 0))
        ports[far_end] = &work->ports[far_end];
    pass *trial = &state->trial_pass;
    trial->reversed = work->reversed;
    trial->round_trip = round_trip && is_last;
    list_loops(work, &state->trial, index, is_last, ports, -1, &trial->nest);
    state->trials++;
    return choose_tile(state->device, trial, true) * (round_trip && !is_last ? 2 : 1);
}

/* The least that the passes from this one on can cost. */
static double bound(const search *state, int index)
{
    int left = state->trial.count - index;
    return state->least_cost * (state->work->kind == JOB_ROUND_TRIP ? MAX(2 * left - 1, 0) : left);
}

static bool may_cut(const search *state, int axis)
{
    int64_t length = state->work->shape[axis];
    bool is_real = axis == state->work->real_axis && state->work->kind == JOB_TRANSFORM;
    /* The folding of a cut real axis takes no account of other axes. */
    if (is_real && state->axis_count > 1)
        return false;
    return !state->device->keep_axes ||
           !fits_tile(state->device, is_real && length % 2 == 0 ? length / 2 : length);
}

typedef struct progress {
    int index;      /* Of the pass being filled. */
    int64_t points; /* That it has so far. */
    int at;         /* In the line of axes. */
    int64_t rest;   /* Of that axis. */
    double left;    /* Points of the whole line that are in no pass yet. */
    double cost;    /* Of the earlier passes. */
} progress;

static void extend(search *state, progress now);

static void close_pass(search *state, progress now) /* NOLINT(misc-no-recursion) */
{
    int passes_left = state->trial.count - now.index - 1;
    if (now.left > pow(state->device->max_points, passes_left) || (passes_left && now.points == 1))
        return;
    now.cost += pass_cost(state, now.index);
    now.index++;
    now.points = 1;
    if (now.cost + bound(state, now.index) >= state->best.cost)
        return;
    if (passes_left) {
        extend(state, now);
    } else {
        state->best = state->trial;
        state->best.cost = now.cost;
        state->most_trials = MAX_TRIALS;
    }
}

static void extend(search *state, progress now) /* NOLINT(misc-no-recursion) */
{
    bool is_last = now.index + 1 == state->trial.count;
    if (now.at == state->axis_count) {
        if (is_last && (now.points > 1 || now.index == 0))
            close_pass(state, now);
        return;
    }
    int axis = state->axes[now.at];
    /* A pass gets more than its even share only by being contiguous, which is worth so much. */
    double even = pow(now.left * (double)now.points, 1.0 / (state->trial.count - now.index));
    for (int i = 0; i < state->divisor_counts[axis]; i++) {
        int64_t factor = state->divisors[axis][i];
        progress next = now;
        next.points *= factor;
        next.left /= (double)factor;
        next.rest /= factor;
        if (now.rest % factor || next.points > 2 * (int64_t)state->device->max_points ||
            state->trials > state->most_trials)
            continue;
        state->trial.factors[now.index][axis] = factor;
        bool is_cut = factor > 1 && next.rest > 1;
        if (next.rest == 1) {
            next.rest =
                ++next.at < state->axis_count ? state->work->shape[state->axes[next.at]] : 1;
            extend(state, next);
        } else if (!is_last &&
                   (!is_cut || (may_cut(state, axis) && (double)next.points * 16 > even &&
                                (double)next.points < even * 16))) {
            close_pass(state, next);
        }
    }
    state->trial.factors[now.index][axis] = 1;
}

partition cut_job(const machine *device, const job *work, int least, int most)
{
    search state = {device, work, .best.cost = INFINITY};
    line_up(&state);
    state.least_cost =
        copy_time(device, state.points * device->value_bytes / (work->real_axis >= 0 ? 2 : 1));
    progress start = {.points = 1, .left = 1};
    for (int i = 0; i < state.axis_count; i++)
        start.left *= (double)work->shape[state.axes[i]];
    start.rest = state.axis_count ? work->shape[state.axes[0]] : 1;
    for (int index = 0; index < MAX_PASSES; index++)
        for (int axis = 0; axis < MAX_AXES; axis++)
            state.trial.factors[index][axis] = 1;
    for (state.trial.count = least; state.trial.count <= most && bound(&state, 0) < state.best.cost;
         state.trial.count++) {
        state.trials = 0;
        state.most_trials = isfinite(state.best.cost) ? MAX_TRIALS : MAX_FRUITLESS_TRIALS;
        extend(&state, start);
    }
    return state.best;
}
