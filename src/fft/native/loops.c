/* The loops of one pass of a job. */
#include "fft/native/job.h"

/* The signal's end of a job is its source, unless it is reversed. */
typedef struct listing {
    const job *work;
    const port *const *ports;
    loop_nest *nest;
    port_index signal_end;
    bool sorts;
} listing;

static loop *add_loop(const listing *list, int axis, int64_t length, int64_t time_weight,
                      int64_t frequency_weight)
{
    loop *one = &list->nest->loops[list->nest->count++];
    *one = (loop){.axis = axis, .length = length};
    for (port_index end = SOURCE; end < PORT_COUNT && list->ports[end]; end++) {
        one->weight[end] = list->sorts && end != list->signal_end ? frequency_weight : time_weight;
        one->stride[end] = one->weight[end] * list->ports[end]->memory.strides[axis];
    }
    return one;
}

static void pack(const listing *list, loop *one)
{
    list->nest->packed = list->nest->count - 1;
    one->length /= 2;
    one->weight[list->signal_end] *= 2;
    one->stride[list->signal_end] *= 2;
}

static void add_axis(const listing *list, const partition *cuts, int index, int axis)
{
    int64_t rest = list->work->shape[axis], done = 1;
    for (int earlier = 0; earlier <= index; earlier++) {
        int64_t factor = cuts->factors[earlier][axis];
        if (factor == 1)
            continue;
        rest /= factor;
        loop *one = add_loop(list, axis, factor, rest, done);
        bool is_real = axis == list->work->real_axis && earlier == 0;
        if (earlier < index) {
            one->frequency_weight = cuts->factors[index][axis] > 1 ? done : 0;
            one->length = is_real ? factor / 2 + 1 : factor;
        } else {
            one->transformed = true;
            one->twiddle_order = done > 1 ? done * factor : 0;
            if (is_real && factor % 2 == 0 && factor > 2)
                pack(list, one);
            else if (is_real)
                list->nest->traffic = 0.5;
        }
        done *= factor;
    }
    if (rest > 1)
        add_loop(list, axis, rest, 1, done);
}

int64_t axis_limit(const loop_nest *nest, port_index end, int axis)
{
    int64_t limit = 1;
    for (int i = 0; i < nest->count; i++) {
        const loop *one = &nest->loops[i];
        if (one->axis == axis)
            limit += (one->length - 1) * one->weight[end];
    }
    return limit;
}

/* A packed loop reaches further than its turns show. */
bool needs_index(const loop_nest *nest, const port *at, port_index end, int axis)
{
    bool is_packed = nest->packed >= 0 && nest->loops[nest->packed].axis == axis;
    return port_needs_index(at, axis, is_packed ? UNBOUNDED : axis_limit(nest, end, axis));
}

static bool is_plain(const listing *list, const loop *one, int outer_axis)
{
    bool plain = !one->transformed && !one->frequency_weight;
    if (one->axis < 0)
        return plain;
    for (port_index end = SOURCE; end < PORT_COUNT && list->ports[end]; end++)
        plain = plain && !needs_index(list->nest, list->ports[end], end, one->axis);
    return plain && one->axis != outer_axis;
}

static bool follows(const loop *outer, const loop *inner)
{
    for (port_index end = SOURCE; end < PORT_COUNT; end++)
        if (outer->stride[end] != inner->stride[end] * inner->length)
            return false;
    return true;
}

/* Batch loops that make one run of memory become one, so that tiles can take any part of it. */
static void merge_loops(const listing *list, int outer_axis)
{
    loop_nest *nest = list->nest;
    for (int pair = 0; nest->count > 1 && pair < nest->count * nest->count; pair++) {
        int outer = pair / nest->count;
        loop *one = &nest->loops[outer], *inner = &nest->loops[pair % nest->count];
        if (one == inner || !follows(one, inner) || !is_plain(list, one, outer_axis) ||
            !is_plain(list, inner, outer_axis))
            continue;
        inner->length *= one->length;
        inner->axis = -1;
        *one = nest->loops[--nest->count];
        if (nest->packed == nest->count)
            nest->packed = outer;
        pair = -1;
    }
}

void list_loops(const job *work, const partition *cuts, int index, bool is_last,
                const port *const ports[PORT_COUNT], int outer_axis, loop_nest *nest)
{
    listing list = {work, ports, nest, work->reversed ? TARGET : SOURCE,
                    is_last && work->kind == JOB_TRANSFORM};
    nest->count = 0;
    nest->packed = -1;
    nest->traffic = 1;
    nest->moves = !work->in_place || cuts_an_axis(work, cuts, index + 1);
    for (int axis = 0; axis < MAX_AXES; axis++) {
        add_axis(&list, cuts, index, axis);
        if (axis == outer_axis && work->shape[axis] == 1)
            add_loop(&list, axis, 1, 1, 1);
        int64_t moved = 0;
        for (port_index end = SOURCE; end <= TARGET; end++)
            moved += MIN(port_reach(ports[end], axis), work->shape[axis]);
        if (axis != work->real_axis)
            nest->traffic *= (double)moved / (2 * (double)work->shape[axis]);
    }
    nest->indexed_layers = 0;
    for (port_index end = SOURCE; end <= TARGET; end++) {
        nest->element_bytes[end] = (int)array_element_bytes(&ports[end]->memory);
        for (int i = 0; i < ports[end]->layer_count; i++)
            nest->indexed_layers += ports[end]->layers[i].axis >= 0;
    }
    merge_loops(&list, outer_axis);
}
