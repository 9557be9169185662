#include "mpi/schedule.h"

#include <string.h>

/* Slices of an axis this many times their number differ in size by at most a quarter. */
#define INDICES_PER_SLICE 4
/* The last stage overlaps nothing, and is cut only so that its scratch shrinks with the chunks. */
#define CHUNKS_PER_LAST_PART 8

/* A process that this one sends to or receives from, with the sender's box and its cut. */
typedef struct partner {
    int process;
    box sender, receiver;
    cut by;
} partner;

typedef struct writer {
    const problem *stated;
    int chunks;
    schedule *out;
    bytes partners[FLOWS];
    chunk present;
    box last_copied; /* By the latest step, if another may join it. */
} writer;

static size_t step_count(const writer *state)
{
    return ITEM_COUNT(state->out->steps, step);
}

static void add_front_axis(gpu_tensor *tensor)
{
    memmove(tensor->shape + 1, tensor->shape, AXES * sizeof(int64_t));
    memmove(tensor->strides + 1, tensor->strides, AXES * sizeof(int64_t));
    tensor->rank = AXES + 1;
    tensor->shape[0] = 1;
    tensor->strides[0] = 0;
}

/* Whether `next` is one more entry along the run's front axis, and with what stride. */
static bool continues(const view *run, const view *next, int64_t *stride)
{
    const gpu_tensor *a = &run->tensor, *b = &next->tensor;
    int64_t distance =
        ((int64_t)b->offset - (int64_t)a->offset) / (int64_t)gpu_dtype_size(a->dtype);
    *stride = a->shape[0] > 1 ? a->strides[0] : distance;
    return run->where == next->where && distance == *stride * a->shape[0] &&
           memcmp(a->strides + 1, b->strides + 1, AXES * sizeof(int64_t)) == 0;
}

/* Along just one axis, so that the entries of a run nest as those of an array do. */
static bool is_moved_on(const box *last, const box *next)
{
    int shifts = 0;
    for (int axis = 0; axis < AXES; axis++) {
        if (next->shape[axis] != last->shape[axis] || next->start[axis] < last->start[axis])
            return false;
        shifts += next->start[axis] > last->start[axis];
    }
    return shifts == 1;
}

/* Equal pieces for a row of peers are one copy, so launches do not grow with the processes. */
static bool join_last_copy(const writer *state, const step *next, const box *area)
{
    if (!is_moved_on(&state->last_copied, area) || state->out->steps.failed)
        return false;
    step *run = &ITEMS(state->out->steps, step)[step_count(state) - 1];
    int64_t from, to;
    if (!continues(&run->from, &next->from, &from) || !continues(&run->to, &next->to, &to))
        return false;
    run->from.tensor.strides[0] = from;
    run->to.tensor.strides[0] = to;
    run->from.tensor.shape[0] = ++run->to.tensor.shape[0];
    return true;
}

static void add_copies(writer *state, const segment *from, const segment *to, const box *piece)
{
    for (int i = 0; i < SEGMENTS * SEGMENTS; i++) {
        const segment *source = &from[i / SEGMENTS], *target = &to[i % SEGMENTS];
        box both = box_overlap(&source->area, &target->area), area = box_overlap(&both, piece);
        if (box_is_empty(&area))
            continue;
        step copy = {view_of(source, &area), view_of(target, &area)};
        add_front_axis(&copy.from.tensor);
        add_front_axis(&copy.to.tensor);
        if (!join_last_copy(state, &copy, &area))
            bytes_add(&state->out->steps, &copy, sizeof copy);
        state->last_copied = area;
    }
}

/* `parts` is the same part at each moment. No part lies in two segments. */
static void add_transform(writer *state, const stage *at, const box parts[MOMENTS])
{
    step made = {.axes = at->axes};
    for (moment when = BEFORE; when < MOMENTS; when++) {
        const segment *within = at->segments[when];
        box shared = box_overlap(&within->area, &parts[when]);
        *(when == BEFORE ? &made.from : &made.to) =
            view_of(within + box_is_empty(&shared), &parts[when]);
    }
    if (at->axes || !is_in_place(&made))
        bytes_add(&state->out->steps, &made, sizeof made);
    state->last_copied = (box){0};
}

static box part_of(const box *area, cut by, int64_t turn)
{
    return box_range(*area, by.axis, turn / by.slices * by.part_length, by.part_length);
}

/* Each piece is sliced, and not the part, so that every receiver gets some in every chunk. */
static box slice_for(const partner *pair, int turn)
{
    box part = part_of(&pair->sender, pair->by, turn), piece = box_overlap(&part, &pair->receiver);
    int axis = axis_to_cut(&piece, ALL_AXES, INDICES_PER_SLICE * pair->by.slices);
    return box_share(piece, axis, turn % pair->by.slices, pair->by.slices);
}

/* A message is row-major, whatever the arrays at its ends. */
static void add_messages(writer *state, flow going, const segment *arrays, gpu_dtype dtype,
                         int turn)
{
    chunk *present = &state->present;
    present->messages[going].first = ITEM_COUNT(state->out->messages, message);
    for (size_t i = 0; i < ITEM_COUNT(state->partners[going], partner); i++) {
        const partner *pair = &ITEMS(state->partners[going], partner)[i];
        box slice = slice_for(pair, turn);
        if (box_is_empty(&slice))
            continue;
        message made = {pair->process, present->bytes[going], box_bytes(&slice, dtype)};
        bytes_add(&state->out->messages, &made, sizeof made);
        present->bytes[going] += made.size;
        const segment packed[SEGMENTS] = {
            dense_segment(&slice, dtype, (int[]){0, 1, 2},
                          going == SENT ? MEMORY_SENT : MEMORY_RECEIVED, made.offset)};
        add_copies(state, going == SENT ? arrays : packed, going == SENT ? packed : arrays, &slice);
    }
    present->messages[going].end = ITEM_COUNT(state->out->messages, message);
    present->steps[going].end = step_count(state);
    state->last_copied = (box){0};
}

static void list_partners(writer *state, const stage *from, const stage *to)
{
    const problem *stated = state->stated;
    for (flow going = SENT; going < FLOWS; going++) {
        state->partners[going].size = 0;
        for (int other = 0; other < stated->processes; other++) {
            partner pair = {other, box_at(stated, from, AFTER, going == SENT ? stated->me : other),
                            box_at(stated, to, BEFORE, going == SENT ? other : stated->me)};
            box both = box_overlap(&pair.sender, &pair.receiver);
            if (other == stated->me || box_is_empty(&both))
                continue;
            pair.by = cut_of(&pair.sender, from->axes, state->chunks);
            bytes_add(&state->partners[going], &pair, sizeof pair);
        }
    }
}

static void begin_chunk(writer *state)
{
    state->present = (chunk){.steps[SENT].first = step_count(state)};
}

static void end_chunk(writer *state)
{
    if (step_count(state) > state->present.steps[SENT].first)
        bytes_add(&state->out->chunks, &state->present, sizeof state->present);
}

static void add_exchange(writer *state, stage from, const stage *to)
{
    const problem *stated = state->stated;
    gpu_dtype dtype = stated->task.dtypes[from.sides[AFTER]];
    const box mine[MOMENTS] = {box_at(stated, &from, BEFORE, stated->me),
                               box_at(stated, &from, AFTER, stated->me)};
    cut by = cut_of(&mine[AFTER], from.axes, state->chunks);
    list_partners(state, &from, to);
    for (int turn = 0; turn < state->chunks; turn++) {
        const box parts[MOMENTS] = {part_of(&mine[BEFORE], by, turn),
                                    part_of(&mine[AFTER], by, turn)};
        begin_chunk(state);
        if (turn % by.slices == 0 && !box_is_empty(&parts[AFTER])) {
            if (from.reuses_one_part)
                from.segments[AFTER][0].area = parts[AFTER];
            add_transform(state, &from, parts);
            add_copies(state, from.segments[AFTER], to->segments[BEFORE], &parts[AFTER]);
        }
        add_messages(state, SENT, from.segments[AFTER], dtype, turn);
        state->present.steps[RECEIVED].first = step_count(state);
        add_messages(state, RECEIVED, to->segments[BEFORE], dtype, turn);
        end_chunk(state);
    }
}

static void add_last_stage(writer *state, const stage *last)
{
    const box *before = &last->segments[BEFORE][0].area, *after = &last->segments[AFTER][0].area;
    cut by = cut_of(after, last->axes, MAX(state->chunks / CHUNKS_PER_LAST_PART, 1));
    by.slices = 1;
    begin_chunk(state);
    for (int64_t part = 0; part < by.parts && !box_is_empty(after); part++)
        add_transform(state, last, (box[]){part_of(before, by, part), part_of(after, by, part)});
    state->present.steps[SENT].end = step_count(state);
    end_chunk(state);
}

gpu_status make_schedule(const problem *stated, const route *way, fft_direction direction,
                         int chunks, schedule *out)
{
    stage_list list;
    list_stages(stated, way, direction, chunks, &list);
    *out = (schedule){.stage_count = list.count, .work_bytes = list.work_bytes};
    writer state = {stated, chunks, out};
    for (int i = 0; i < list.count; i++) {
        out->stages[i].first = ITEM_COUNT(out->chunks, chunk);
        if (i + 1 < list.count)
            add_exchange(&state, list.stages[i], &list.stages[i + 1]);
        else
            add_last_stage(&state, &list.stages[i]);
        out->stages[i].end = ITEM_COUNT(out->chunks, chunk);
    }
    bool failed = out->steps.failed || out->messages.failed || out->chunks.failed;
    for (flow each = SENT; each < FLOWS; each++) {
        failed |= state.partners[each].failed;
        bytes_free(&state.partners[each]);
    }
    return failed ? fail_host_memory() : GPU_OK;
}

void schedule_free(schedule *list)
{
    bytes_free(&list->steps);
    bytes_free(&list->messages);
    bytes_free(&list->chunks);
    *list = (schedule){0};
}
