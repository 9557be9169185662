/* How much of the batch a tile takes, and what the pass then costs. */
#include "fft/native/pass.h"

#include "fft/native/schedule.h"

#include <math.h>

/* Runs of memory that are worth trying, with the time that moving data in them takes, and the same
 * if they start anywhere in a sector. */
static const struct {
    int bytes;
    double cost, unaligned_cost;
} runs[] = {{256, 1.0, 1.2}, {128, 1.03, 1.4}, {64, 1.13, 1.8}, {32, 1.33, 2.8},
            {16, 3.0, 3.5},  {8, 4.5, 4.5},    {1, 8, 8}};

#define SECTOR_BYTES 32
#define LONG_RUN_BYTES 1024
#define FILL_BYTES (16 * 1024)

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

static double run_cost(const loop_nest *nest, port_index end, int64_t run)
{
    bool aligned = true, moves = false;
    for (int i = 0; i < nest->count && run < LONG_RUN_BYTES; i++) {
        int64_t step = (int64_t)magnitude(nest->loops[i].stride[end]) * nest->element_bytes[end];
        aligned = aligned && (step <= run || step % SECTOR_BYTES == 0);
        moves |= nest->loops[i].weight[SOURCE] != nest->loops[i].weight[TARGET];
    }
    size_t i = 0;
    while (runs[i].bytes > run)
        i++;
    /* In place, the rest of a sector that is partly written is still in the cache. */
    return runs[i].cost + (aligned ? 0 : moves ? 1 : 0.5) * (runs[i].unaligned_cost - runs[i].cost);
}

/* The lanes of a tile that lie past the end of a loop still compute. */
static double idle_factor(const loop_nest *nest)
{
    double factor = 1;
    for (int i = 0; i < nest->count; i++) {
        const loop *one = &nest->loops[i];
        factor *=
            (double)round_up((uint64_t)one->length, (uint64_t)one->width) / (double)one->length;
    }
    return factor;
}

double choose_tile(const machine *device, loop_nest *nest, bool round_trip)
{
    int orders[2][MAX_LOOPS], best_widths[MAX_LOOPS] = {0};
    order_loops(nest, SOURCE, orders[SOURCE]);
    order_loops(nest, TARGET, orders[TARGET]);
    int fill = device->style.fill ? device->style.fill : FILL_BYTES / device->value_bytes;
    double best = INFINITY;
    for (size_t try = 0, previous = 0; try < COUNT_OF(runs); try++) {
        if (device->style.run && (runs[try].bytes > device->style.run || isfinite(best)))
            continue;
        for (int i = 0; i < nest->count; i++) {
            loop *one = &nest->loops[i];
            one->width = one->transformed ? (int)MIN(one->length, INT32_MAX) : 1;
        }
        double moving = 0;
        for (port_index end = SOURCE; end <= TARGET; end++)
            moving += run_cost(nest, end, lengthen_runs(nest, end, orders[end], runs[try].bytes)) *
                      nest->traffic / 2;
        fill_tile(nest, orders[SOURCE], MIN(fill, device->max_points));
        size_t points = (size_t)tile_points(nest);
        if (points > (size_t)device->max_points || points == previous)
            continue;
        previous = points;
        if (moving >= best)
            break;
        double cost = choose_schedule(device, nest, round_trip, moving, idle_factor(nest)).cost;
        for (int i = 0; i < nest->count && cost < best; i++)
            best_widths[i] = nest->loops[i].width;
        best = MIN(best, cost);
    }
    for (int i = 0; i < nest->count; i++)
        nest->loops[i].width = best_widths[i];
    return best;
}
