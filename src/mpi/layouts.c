#include "mpi/layouts.h"

#include "mpi/splits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A process, or a row of them, among those that share out a region. */
typedef struct member {
    box area;
    double weight;
    int process;
} member;

typedef struct lister {
    const problem *stated;
    const box *whole;
    layout_list *list;
    member *members, *rows; /* Each has room for every process. */
} lister;

static int64_t quota(const member *one, double rate)
{
    return (int64_t)(one->weight * rate);
}

static int64_t total_quota(const member *members, int count, double rate)
{
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += quota(&members[i], rate);
    return total;
}

/* Cuts by D'Hondt's rule, under which the greatest ratio of length to weight is least. */
static void share_out(const box *region, int axis, member *members, int count)
{
    int64_t length = region->shape[axis];
    double weights = 0;
    for (int i = 0; i < count; i++)
        weights += members[i].weight;
    double low = 0, high = 2 * (double)(length + count) / weights;
    for (int step = 0; step < 64; step++) {
        double middle = (low + high) / 2;
        *(total_quota(members, count, middle) < length ? &low : &high) = middle;
    }
    int64_t left = length - total_quota(members, count, low), first = 0;
    for (member *one = members; one < members + count; one++) {
        int64_t extra = MIN(left, quota(one, high) - quota(one, low));
        one->area = box_range(*region, axis, first, quota(one, low) + extra);
        first += quota(one, low) + extra;
        left -= extra;
    }
}

/* Lists the processes that hold anything on either side, and returns how many. */
static int list_members(const lister *state)
{
    const problem *stated = state->stated;
    int count = 0;
    for (int process = 0; process < stated->processes; process++) {
        uint64_t bytes = 0;
        for (side which = SIGNAL; which < SIDES; which++)
            bytes += box_bytes(&stated->holdings[process].boxes[which], stated->task.dtypes[which]);
        if (bytes)
            state->members[count++] = (member){.weight = (double)bytes, .process = process};
    }
    return count;
}

/* Adds the layout that the members' areas make, unless it is of no use or is there already. */
static gpu_status add_layout(const lister *state, int count)
{
    size_t size = (size_t)state->stated->processes * sizeof(box);
    layout made = {calloc(1, size), ALL_AXES};
    if (!made.boxes)
        return fail_host_memory();
    for (const member *one = state->members; one < state->members + count; one++) {
        made.boxes[one->process] = one->area;
        for (int axis = 0; axis < AXES && !box_is_empty(&one->area); axis++)
            if (one->area.shape[axis] < state->whole->shape[axis])
                made.whole_axes &= ~(1u << axis);
    }
    layout_list *list = state->list;
    bool wanted = made.whole_axes;
    for (int i = 0; i < list->count; i++)
        wanted = wanted && memcmp(list->layouts[i].boxes, made.boxes, size) != 0;
    if (wanted || list->count < SIDES)
        list->layouts[list->count++] = made;
    else
        free(made.boxes);
    return GPU_OK;
}

/* Only a box that has all of the signal's last axis gets all of the spectrum's. */
static box squeezed(const transform *task, box area)
{
    int64_t end = area.start[LAST_AXIS] + area.shape[LAST_AXIS];
    int64_t first = (area.start[LAST_AXIS] + 1) / 2;
    end = end == task->whole[SIGNAL].shape[LAST_AXIS] ? task->whole[SPECTRUM].shape[LAST_AXIS]
                                                      : (end + 1) / 2;
    area.start[LAST_AXIS] = first;
    return box_range(area, LAST_AXIS, 0, end - first);
}

static gpu_status add_callers(const lister *state, side which)
{
    const transform *task = &state->stated->task;
    int count = list_members(state);
    for (member *one = state->members; one < state->members + count; one++) {
        one->area = state->stated->holdings[one->process].boxes[which];
        if (which == SIGNAL && is_real(task))
            one->area = squeezed(task, one->area);
    }
    return add_layout(state, count);
}

static int by_area_then_process(const void *first, const void *second)
{
    const member *a = first, *b = second;
    int order = memcmp(&a->area, &b->area, sizeof a->area);
    return order ? order : a->process - b->process;
}

/* Processes whose boxes agree on the `kept` axes pool them, and cut the pool anew along one axis.
 * So they exchange only among themselves. */
static gpu_status add_regrouping(const lister *state, const box *from, unsigned kept, int cut_axis)
{
    member *members = state->members;
    int count = 0;
    for (int i = 0, listed = list_members(state); i < listed; i++) {
        member one = members[i];
        one.area = from[one.process];
        if (kept && box_is_empty(&one.area))
            continue;
        for (int axis = 0; axis < AXES; axis++) {
            if (!(kept >> axis & 1)) {
                one.area.start[axis] = 0;
                one.area.shape[axis] = state->whole->shape[axis];
            }
        }
        members[count++] = one;
    }
    qsort(members, (size_t)count, sizeof *members, by_area_then_process);
    for (int first = 0, end = 0; first < count; first = end) {
        box pool = members[first].area;
        int64_t pooled = 0;
        for (; end < count && memcmp(&members[end].area, &pool, sizeof pool) == 0; end++)
            pooled += box_volume(&from[members[end].process]);
        if (pooled != box_volume(&pool))
            return GPU_OK;
        share_out(&pool, cut_axis, members + first, end - first);
    }
    return add_layout(state, count);
}

/* For boxes too irregular to regroup. The rows need not be equally long. */
static gpu_status add_pencils(const lister *state, int rows, int whole_axis)
{
    int count = list_members(state);
    const box line = {.shape = {count, 1, 1}};
    for (int row = 0; row < rows; row++) {
        box its = box_share(line, 0, row, rows);
        state->rows[row] = (member){0};
        for (int64_t i = 0; i < its.shape[0]; i++)
            state->rows[row].weight += state->members[its.start[0] + i].weight;
    }
    share_out(state->whole, whole_axis == 0 ? 1 : 0, state->rows, rows);
    for (int row = 0; row < rows; row++) {
        box its = box_share(line, 0, row, rows);
        if (!box_is_empty(&state->rows[row].area))
            share_out(&state->rows[row].area, whole_axis == LAST_AXIS ? 1 : LAST_AXIS,
                      state->members + its.start[0], (int)its.shape[0]);
    }
    return add_layout(state, count);
}

static gpu_status add_all(const lister *state)
{
    for (side which = SIGNAL; which < SIDES; which++)
        GPU_TRY(add_callers(state, which));
    for (side which = SIGNAL; which < SIDES; which++)
        for (unsigned kept = 0; kept < ALL_AXES; kept++)
            for (int axis = 0; axis < AXES; axis++)
                if ((kept | 1u << axis) != ALL_AXES)
                    GPU_TRY(add_regrouping(state, state->list->layouts[which].boxes, kept, axis));
    int count = list_members(state);
    for (int axis = 0; axis < AXES && state->stated->task.rank == AXES && count; axis++) {
        GPU_TRY(add_pencils(state, pencil_rows(&state->stated->task, count), axis));
        GPU_TRY(add_pencils(state, (int)sqrt(count), axis));
    }
    return GPU_OK;
}

gpu_status list_layouts(const problem *stated, layout_list *list)
{
    *list = (layout_list){0};
    member *members = calloc(2 * (size_t)stated->processes, sizeof *members);
    if (!members)
        return fail_host_memory();
    gpu_status status = add_all(&(lister){stated, &stated->task.whole[SPECTRUM], list, members,
                                          members + stated->processes});
    free(members);
    return status;
}

void layouts_free(layout_list *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->layouts[i].boxes);
    list->count = 0;
}
