/* How much of the batch a tile takes, and what the pass then costs. */
#include "fft/native/pass.h"

#include "fft/native/butterfly.h"
#include "fft/native/cost.h"
#include "fft/native/filter.h"
#include "fft/native/schedule.h"

#include <math.h>

/* Runs of memory that are worth trying. */
static const int runs[] = {256, 128, 64, 32, 16, 8, 1};

/* So are tiles of these sizes, where the batch can fill them. */
static const int fills[] = {16 * KIB, 4 * KIB, 8 * KIB, 32 * KIB};

#define SHORT_PRIME 13

int tile_points(const loop_nest *nest)
{
    int64_t points = 1;
    for (int i = 0; i < nest->count; i++)
        points = MIN(points * nest->loops[i].width, INT32_MAX);
    return (int)points;
}

static uint64_t step_of(const loop *one, port_index end)
{
    return one->stride[end] ? magnitude(one->stride[end]) : UINT64_MAX;
}

void order_loops(const loop_nest *nest, port_index end, int order[MAX_LOOPS])
{
    for (int i = 0; i < nest->count; i++) {
        int at = i;
        for (; at > 0 && step_of(&nest->loops[order[at - 1]], end) > step_of(&nest->loops[i], end);
             at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

/* A loop of a few tiles is cut evenly, so that the last is not nearly empty. */
static void widen(loop *one, int64_t wanted)
{
    int64_t tiles = (one->length - 1) / wanted + 1;
    int64_t width = tiles <= 4 ? (one->length - 1) / tiles + 1 : wanted;
    one->width = (int)MAX(one->width, width);
}

/* Widens the batch loops that lie innermost at a port, until the tile has runs of `wanted` bytes
 * there. Returns the bytes of its runs, which count as long if they can be no longer. */
static int64_t lengthen_runs(loop_nest *nest, port_index end, const int *order, int64_t wanted)
{
    int64_t run = 0;
    for (int i = 0; i < nest->count; i++) {
        loop *one = &nest->loops[order[i]];
        int64_t step = (int64_t)magnitude(one->stride[end]) * nest->element_bytes[end];
        if (!step || (run && step > 2 * run))
            break;
        if (!one->transformed && run < wanted)
            widen(one, (wanted - 1) / step + 1);
        run = step * one->width;
        if (one->width < one->length)
            return run;
    }
    return MAX(run, LONG_RUN_BYTES);
}

static void fill_tile(loop_nest *nest, const int *order, int wanted)
{
    for (int i = 0; i < nest->count; i++) {
        loop *one = &nest->loops[order[i]];
        int room = wanted / tile_points(nest);
        if (one->transformed || room < 2)
            continue;
        int growth = 1;
        while (2 * growth <= room)
            growth *= 2;
        widen(one, (int64_t)one->width * growth);
    }
}

typedef struct search {
    const machine *device;
    pass *work;
    bool hasty;
    int orders[2][MAX_LOOPS];
    double least;
    schedule best;
    int best_widths[MAX_LOOPS + 1];
} search;

static void measure_runs(search *state)
{
    loop_nest *nest = &state->work->nest;
    for (port_index end = SOURCE; end <= TARGET; end++)
        nest->run_bytes[end] = lengthen_runs(nest, end, state->orders[end], 0);
}

static void set_widths(search *state, int run, int fill)
{
    loop_nest *nest = &state->work->nest;
    for (int i = 0; i < nest->count; i++) {
        loop *one = &nest->loops[i];
        one->width = one->transformed ? (int)one->length : 1;
    }
    for (port_index end = SOURCE; end <= TARGET; end++)
        lengthen_runs(nest, end, state->orders[end], run);
    fill_tile(nest, state->orders[SOURCE], fill);
}

static void try_schedules(search *state, const schedule *lists, int count)
{
    pass *work = state->work;
    measure_runs(state);
    for (int i = 0; i < count && least_time(state->device, &work->nest) < state->least; i++) {
        work->stages = lists[i];
        double time = choose_threads(state->device, work, state->hasty);
        if (time >= state->least)
            continue;
        state->least = time;
        state->best = work->stages;
        for (int index = 0; index < work->nest.count; index++)
            state->best_widths[index] = work->nest.loops[index].width;
        state->best_widths[INNER_LOOP] = work->nest.loops[INNER_LOOP].width;
    }
}

static loop inner_loop(int length)
{
    return (loop){.axis = -1, .length = length, .transformed = true, .width = length};
}

/* With a `nested` prime as a convolution of `inner` points, or with 0 for both. */
static void try_tiles(search *state, int nested, int inner)
{
    const machine *device = state->device;
    loop_nest *nest = &state->work->nest;
    nest->loops[INNER_LOOP] = inner_loop(inner);
    double growth = inner > nested ? (double)inner / nested : 1;
    schedule lists[MAX_SCHEDULES];
    int count = 0, tried[COUNT_OF(runs) * COUNT_OF(fills) + 1], tried_count = 0;
    size_t fill_count = device->style.fill ? 1 : state->hasty ? 2 : COUNT_OF(fills);
    for (size_t try = 0; try < COUNT_OF(runs) * fill_count; try++) {
        int run = runs[try / fill_count], seen = 0;
        /* A style's run gives way only to the longest that fits. */
        if (device->style.run && tried_count && try % fill_count == 0)
            break;
        if (device->style.run && run > device->style.run)
            continue;
        int fill =
            device->style.fill ? device->style.fill : fills[try % fill_count] / device->value_bytes;
        set_widths(state, run, (int)(MIN(fill, device->max_points) / growth));
        int points = tried[tried_count] = tile_points(nest);
        while (tried[seen] != points)
            seen++;
        if (seen < tried_count || points * growth > device->max_points)
            continue;
        tried_count++;
        count = count ? count : list_radices(device, nest, nested, lists);
        try_schedules(state, lists, count);
    }
}

/* The largest prime of the transformed loops, or 0 if they do not fit a tile or have two that have
 * no butterfly. */
static int find_largest_prime(const machine *device, const loop_nest *nest)
{
    int64_t points = 1, largest = 1, awkward = 0;
    for (int i = 0; i < nest->count; i++) {
        int64_t rest = nest->loops[i].transformed ? nest->loops[i].length : 1;
        if (rest > device->max_points / points)
            return 0;
        points *= rest;
        for (int64_t prime; rest > 1; rest /= prime) {
            prime = smallest_factor(rest);
            largest = MAX(largest, prime);
            awkward += prime > device->largest_prime;
        }
    }
    return awkward > 1 ? 0 : (int)largest;
}

static bool suits_rader(const machine *device, int prime)
{
    return is_smooth(prime - 1) && device->style.prime != NESTED_BLUESTEIN;
}

bool fits_tile(const machine *device, int64_t length)
{
    loop_nest nest = {1, {{.length = length, .transformed = true}}};
    int prime = find_largest_prime(device, &nest);
    if (!prime)
        return false;
    if (prime <= device->largest_prime || suits_rader(device, prime))
        return true;
    return length / prime * cheapest_length(2 * prime - 1) <= device->max_points;
}

double choose_tile(const machine *device, pass *work, bool hasty)
{
    loop_nest *nest = &work->nest;
    search state = {device, work, hasty, .least = INFINITY};
    int prime = find_largest_prime(device, nest);
    order_loops(nest, SOURCE, state.orders[SOURCE]);
    order_loops(nest, TARGET, state.orders[TARGET]);
    if (prime && prime <= device->largest_prime)
        try_tiles(&state, 0, 0);
    if (prime > MAX_RADIX && !work->round_trip) {
        bool by_rader = suits_rader(device, prime);
        if (by_rader)
            try_tiles(&state, prime, prime - 1);
        /* Twice the length is never the quicker, if Rader's butterflies are short. */
        if (!by_rader || (largest_factor(prime - 1) > SHORT_PRIME && !device->style.prime))
            try_tiles(&state, prime, (int)cheapest_length(2 * prime - 1));
    }
    if (!isfinite(state.least))
        return INFINITY;
    for (int i = 0; i < nest->count; i++)
        nest->loops[i].width = state.best_widths[i];
    nest->loops[INNER_LOOP] = inner_loop(state.best_widths[INNER_LOOP]);
    measure_runs(&state);
    work->stages = state.best;
    return hasty ? state.least : refine_schedule(device, work, state.least);
}
