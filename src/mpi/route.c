#include "mpi/route.h"

#include "mpi/layouts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Costs are in bytes sent. These are powers of two, so that no fused multiply-add can make two
 * machines choose differently. */
#define EXCHANGE_COST 0x1p20
#define PEER_COST 0x1p18  /* A message in each of about 8 chunks, at 1.3 us and 25 GB/s. */
#define LOCAL_COST 0x1p-4 /* Of a byte that is packed, unpacked and transformed. */
/* Counting the peers of every process would take time as the square of their number. */
#define SAMPLED_PROCESSES 8
/* How much of the workspace the array may fill, leaving the rest to messages. */
#define FITTING 0.8125

typedef struct rating {
    double fullness; /* Of the fullest process's workspace, and at least FITTING. */
    double cost;
} rating;

typedef struct path {
    int count;
    int layouts[MAX_STOPS];
    unsigned axes[MAX_STOPS], done;
    rating rated;
} path;

typedef struct search {
    const problem *stated;
    layout_list list;
    /* Worked out when first needed. On the diagonal is the fullness of a layout alone. */
    rating between[MAX_LAYOUTS][MAX_LAYOUTS];
    path best;
} search;

static int count_peers(const box *area, const box *others, int processes)
{
    int peers = 0;
    for (int other = 0; other < processes; other++) {
        box both = box_overlap(area, &others[other]);
        peers += !box_is_empty(&both);
    }
    return peers;
}

static double exchange_cost(const problem *stated, const box *from, const box *to)
{
    int64_t moved = 0, held = 0;
    int peers = 0, processes = stated->processes;
    for (int process = 0; process < processes; process++) {
        box stays = box_overlap(&from[process], &to[process]);
        int64_t larger = MAX(box_volume(&from[process]), box_volume(&to[process]));
        moved = MAX(moved, larger - box_volume(&stays));
        held = MAX(held, larger);
    }
    for (int64_t sample = 0; sample < SAMPLED_PROCESSES; sample++) {
        int64_t process = sample * (processes - 1) / (SAMPLED_PROCESSES - 1);
        int takers = count_peers(&from[process], to, processes);
        int givers = count_peers(&to[process], from, processes);
        peers = MAX(peers, MAX(takers, givers));
    }
    double size = (double)gpu_dtype_size(stated->task.dtypes[SPECTRUM]);
    return EXCHANGE_COST + peers * PEER_COST + ((double)moved + (double)held * LOCAL_COST) * size;
}

/* Of two stops in a row, one lies in the output buffer as far as it fits. */
static double fullness(const problem *stated, const box *from, const box *to)
{
    const transform *task = &stated->task;
    double fullest = FITTING;
    for (int process = 0; process < stated->processes; process++) {
        const holding *held = &stated->holdings[process];
        uint64_t output = MIN(box_bytes(&held->boxes[SIGNAL], task->dtypes[SIGNAL]),
                              box_bytes(&held->boxes[SPECTRUM], task->dtypes[SPECTRUM]));
        uint64_t bytes = box_bytes(&to[process], task->dtypes[SPECTRUM]);
        if (from != to)
            bytes += box_bytes(&from[process], task->dtypes[SPECTRUM]);
        bytes -= from != to ? MIN(bytes, output) : 0;
        uint64_t room = MAX(held->workspace_limit, default_workspace_limit(task, held));
        if (bytes)
            fullest = fmax(fullest, (double)bytes / (double)room);
    }
    return fullest;
}

static rating rate(search *state, int from, int to)
{
    rating *known = &state->between[MIN(from, to)][MAX(from, to)];
    const box *a = state->list.layouts[from].boxes, *b = state->list.layouts[to].boxes;
    if (known->cost == 0)
        *known = (rating){fullness(state->stated, a, b), exchange_cost(state->stated, a, b)};
    return *known;
}

static bool is_better(rating a, rating b)
{
    return a.fullness != b.fullness ? a.fullness < b.fullness : a.cost < b.cost;
}

/* With a stop added, which transforms all that it can. A real signal's last axis must be first. */
static path with_stop(const search *state, path way, int next)
{
    unsigned axes = state->list.layouts[next].whole_axes & ~way.done;
    if (is_real(&state->stated->task) && !((way.done | axes) >> LAST_AXIS & 1))
        axes = 0;
    way.layouts[way.count] = next;
    way.axes[way.count++] = axes;
    way.done |= axes;
    return way;
}

static void extend(search *state, const path *way)
{
    int here = way->layouts[way->count - 1];
    path finished = with_stop(state, *way, SPECTRUM);
    if (finished.done == ALL_AXES) {
        finished.rated.cost += rate(state, here, SPECTRUM).cost;
        if (is_better(finished.rated, state->best.rated))
            state->best = finished;
        return;
    }
    for (int next = 0; next < state->list.count; next++) {
        path longer = with_stop(state, *way, next);
        if (longer.done == way->done)
            continue;
        rating *rated = &longer.rated;
        rated->cost += rate(state, here, next).cost;
        rated->fullness = fmax(rated->fullness, rate(state, next, next).fullness);
        if (way->count > 1)
            rated->fullness = fmax(rated->fullness, rate(state, here, next).fullness);
        if (is_better(*rated, state->best.rated))
            extend(state, &longer);
    }
}

static gpu_status search_route(search *state, route *out)
{
    const problem *stated = state->stated;
    const layout *layouts = state->list.layouts;
    size_t size = (size_t)stated->processes * sizeof(box);
    path start = {.rated = {FITTING}};
    for (int axis = 0; axis < AXES; axis++)
        if (stated->task.whole[SIGNAL].shape[axis] == 1 &&
            !(axis == LAST_AXIS && is_real(&stated->task)))
            start.done |= 1u << axis;
    state->best = start = with_stop(state, start, SIGNAL);
    if (start.done != ALL_AXES ||
        memcmp(layouts[SIGNAL].boxes, layouts[SPECTRUM].boxes, size) != 0) {
        state->best.rated.fullness = INFINITY;
        extend(state, &start);
    }
    for (int i = 0; i < state->best.count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): there is always a process. */
        box *boxes = malloc(size);
        if (!boxes)
            return fail_host_memory();
        for (int process = 0; process < stated->processes; process++)
            boxes[process] = i ? layouts[state->best.layouts[i]].boxes[process]
                               : stated->holdings[process].boxes[SIGNAL];
        out->stops[out->count++] = (stop){boxes, state->best.axes[i]};
    }
    return GPU_OK;
}

gpu_status find_route(const problem *stated, route *out)
{
    *out = (route){0};
    search state = {stated};
    gpu_status status = list_layouts(stated, &state.list);
    if (status == GPU_OK)
        status = search_route(&state, out);
    layouts_free(&state.list);
    return status;
}

int64_t route_fingerprint(const route *way, int processes)
{
    uint64_t hash = 0;
    for (const stop *at = way->stops; at < way->stops + way->count; at++)
        for (const box *area = at->boxes; area < at->boxes + processes; area++)
            for (int axis = 0; axis < AXES; axis++)
                hash = (hash * 1000003 + (uint64_t)area->start[axis]) * 1000033 +
                       (uint64_t)area->shape[axis] + at->axes;
    return (int64_t)(hash % INT64_MAX);
}

void route_free(route *way)
{
    for (int i = 0; i < way->count; i++)
        free(way->stops[i].boxes);
    way->count = 0;
}
