/* Stages lie by turns in the workspace and in the output buffer, so that an exchange needs the
 * workspace for only one of its ends, and for what the other has over. */
#include "mpi/stages.h"

/* With fewer, a part is too much of the workspace. */
#define ENOUGH_PARTS 8
/* Further chunks come from slicing, as a receiver may get all that it gets from one part. */
#define MOST_PARTS 16
#define WORK_ALIGNMENT 16

segment dense_segment(const box *area, gpu_dtype dtype, const int order[AXES], memory where,
                      size_t offset)
{
    segment made = {*area, {where, {.offset = offset, .dtype = dtype, .rank = AXES}}};
    int64_t stride = 1;
    for (int i = LAST_AXIS; i >= 0; i--) {
        made.array.tensor.shape[order[i]] = area->shape[order[i]];
        made.array.tensor.strides[order[i]] = stride;
        stride *= area->shape[order[i]];
    }
    return made;
}

view view_of(const segment *within, const box *area)
{
    view made = within->array;
    gpu_tensor *tensor = &made.tensor;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t skipped = (area->start[axis] - within->area.start[axis]) * tensor->strides[axis];
        tensor->offset += (size_t)skipped * gpu_dtype_size(tensor->dtype);
        tensor->shape[axis] = area->shape[axis];
    }
    return made;
}

static box stored_box(const problem *stated, side which)
{
    box stored = stated->mine.boxes[which];
    if (which == SIGNAL && stated->padded && !box_is_empty(&stored))
        stored.shape[LAST_AXIS] = 2 * (stored.shape[LAST_AXIS] / 2 + 1);
    return stored;
}

segment callers_segment(const problem *stated, side which, memory where)
{
    box stored = stored_box(stated, which);
    const box *area = &stated->mine.boxes[which];
    segment padded =
        dense_segment(&stored, stated->task.dtypes[which], stated->orders[which], where, 0);
    return (segment){*area, view_of(&padded, area)};
}

size_t callers_bytes(const problem *stated, side which)
{
    size_t most = 0;
    for (side each = SIGNAL; each < SIDES; each++) {
        box stored = stored_box(stated, each);
        if (each == which || stated->params.in_place)
            most = MAX(most, box_bytes(&stored, stated->task.dtypes[each]));
    }
    return most;
}

static box with_last_axis_of(const transform *task, side which, box area)
{
    if (!box_is_empty(&area))
        area.shape[LAST_AXIS] = task->whole[which].shape[LAST_AXIS];
    return area;
}

box box_at(const problem *stated, const stage *at, moment when, int process)
{
    box area = at->boxes[process];
    return at->resizes ? with_last_axis_of(&stated->task, at->sides[when], area) : area;
}

/* The same memory as the other side, for a real transform in place. */
static segment recast(const transform *task, segment array, side which)
{
    gpu_tensor *tensor = &array.array.tensor;
    if (tensor->dtype == task->dtypes[which])
        return array;
    array.area = with_last_axis_of(task, which, array.area);
    tensor->dtype = task->dtypes[which];
    tensor->shape[LAST_AXIS] = array.area.shape[LAST_AXIS];
    for (int axis = 0; axis < LAST_AXIS; axis++)
        tensor->strides[axis] =
            which == SIGNAL ? tensor->strides[axis] * 2 : tensor->strides[axis] / 2;
    return array;
}

cut cut_of(const box *area, unsigned transformed_axes, int chunks)
{
    int axis = axis_to_cut(area, ALL_AXES & ~transformed_axes, MIN(chunks, ENOUGH_PARTS));
    if (!transformed_axes || axis < 0 || box_is_empty(area))
        return (cut){0, area->shape[0], 1, chunks};
    uint64_t length = (uint64_t)area->shape[axis];
    uint64_t part_length = ceil_div(length, MIN(chunks, MOST_PARTS));
    int64_t parts = (int64_t)ceil_div(length, part_length);
    return (cut){axis, (int64_t)part_length, parts, chunks / parts};
}

/* Whether the caller's array of a side has room for both moments of the stage. */
static bool holds_both(const problem *stated, const stage *at, side which)
{
    return !at->resizes ||
           (which == SIGNAL && stated->padded && stated->orders[SIGNAL][LAST_AXIS] == LAST_AXIS);
}

static void set_segment(const problem *stated, stage *at, int index, segment array)
{
    for (moment when = BEFORE; when < MOMENTS; when++)
        at->segments[when][index] = recast(&stated->task, array, at->sides[when]);
}

/* Parts are stored end to end, so that one kernel serves them whatever their number of lines. */
static segment parts_segment(const box *area, gpu_dtype dtype, cut by, memory where)
{
    const int order[AXES] = {by.axis, by.axis == 0 ? 1 : 0, by.axis == LAST_AXIS ? 1 : LAST_AXIS};
    return dense_segment(area, dtype, order, where, 0);
}

/* Each of these three may use `room` bytes of the output, and returns those of the workspace. */

static size_t place_first(const problem *stated, stage *at, side input, int chunks, size_t room)
{
    const fft_mpi_params *params = &stated->params;
    segment callers =
        callers_segment(stated, input, params->in_place ? MEMORY_OUTPUT : MEMORY_INPUT);
    if (!at->axes ||
        ((params->in_place || params->may_overwrite_input) && holds_both(stated, at, input))) {
        set_segment(stated, at, 0, callers);
        return 0;
    }
    box area = box_at(stated, at, AFTER, stated->me);
    cut by = cut_of(&area, at->axes, chunks);
    box part = box_range(area, by.axis, 0, by.part_length);
    gpu_dtype dtype = stated->task.dtypes[at->sides[AFTER]];
    bool fits = !params->in_place && box_bytes(&part, dtype) <= room;
    at->segments[BEFORE][0] = callers;
    at->segments[AFTER][0] = parts_segment(&part, dtype, by, fits ? MEMORY_OUTPUT : MEMORY_WORK);
    at->reuses_one_part = true;
    return fits ? 0 : box_bytes(&part, dtype);
}

static size_t place_middle(const problem *stated, stage *at, int chunks, size_t room)
{
    gpu_dtype dtype = stated->task.dtypes[SPECTRUM];
    box area = box_at(stated, at, at->sides[AFTER] == SPECTRUM ? AFTER : BEFORE, stated->me);
    if (box_is_empty(&area))
        return 0;
    cut by = cut_of(&area, at->axes, chunks);
    box part = box_range(area, by.axis, 0, by.part_length);
    size_t part_bytes = box_bytes(&part, dtype);
    int64_t length = area.shape[by.axis];
    int64_t fitting = box_bytes(&area, dtype) <= room
                          ? length
                          : (int64_t)(room / MAX(part_bytes, 1)) * by.part_length;
    box head = box_range(area, by.axis, 0, fitting),
        rest = box_range(area, by.axis, fitting, length);
    set_segment(stated, at, 0, parts_segment(&head, dtype, by, MEMORY_OUTPUT));
    set_segment(stated, at, 1, parts_segment(&rest, dtype, by, MEMORY_WORK));
    return box_bytes(&rest, dtype);
}

static size_t place_last(const problem *stated, stage *at, side output, bool in_output)
{
    segment callers = callers_segment(stated, output, MEMORY_OUTPUT);
    if (in_output) {
        set_segment(stated, at, 0, callers);
        return 0;
    }
    box area = box_at(stated, at, BEFORE, stated->me);
    gpu_dtype dtype = stated->task.dtypes[at->sides[BEFORE]];
    at->segments[BEFORE][0] = dense_segment(&area, dtype, stated->orders[output], MEMORY_WORK, 0);
    at->segments[AFTER][0] = callers;
    return box_bytes(&area, dtype);
}

static void follow_route(const problem *stated, const route *way, bool forward, stage_list *list)
{
    *list = (stage_list){way->count};
    side present = SIGNAL;
    for (int i = 0; i < way->count; i++) {
        stage *at = &list->stages[forward ? i : way->count - 1 - i];
        *at = (stage){way->stops[i].boxes, way->stops[i].axes};
        at->resizes = is_real(&stated->task) && at->axes >> LAST_AXIS & 1;
        at->sides[forward ? BEFORE : AFTER] = present;
        present = at->axes ? SPECTRUM : present;
        at->sides[forward ? AFTER : BEFORE] = present;
    }
}

/* Whether the last stage lies in the output. In place, the second must not, as the input is there.
 */
static bool ends_in_output(const problem *stated, side output, stage_list *list)
{
    const stage *last = &list->stages[list->count - 1];
    if (stated->params.in_place && list->count % 2 == 0)
        return false;
    if (holds_both(stated, last, output))
        return true;
    side ending = last->sides[AFTER];
    if (stated->params.in_place)
        list->stages[list->count++] = (stage){last->boxes, 0, {ending, ending}, last->resizes};
    return false;
}

static void move_within_work(stage *at, size_t offset)
{
    for (moment when = BEFORE; when < MOMENTS; when++)
        for (segment *array = at->segments[when]; array < at->segments[when] + SEGMENTS; array++)
            array->array.tensor.offset += array->array.where == MEMORY_WORK ? offset : 0;
}

void list_stages(const problem *stated, const route *way, fft_direction direction, int chunks,
                 stage_list *out)
{
    bool forward = direction == FFT_FORWARD;
    side input = forward ? SIGNAL : SPECTRUM, output = forward ? SPECTRUM : SIGNAL;
    follow_route(stated, way, forward, out);
    if (out->count == 1) {
        out->stages[0].segments[BEFORE][0] =
            callers_segment(stated, input, stated->params.in_place ? MEMORY_OUTPUT : MEMORY_INPUT);
        out->stages[0].segments[AFTER][0] = callers_segment(stated, output, MEMORY_OUTPUT);
        return;
    }
    bool last_in_output = ends_in_output(stated, output, out), in_output[MAX_STAGES] = {0};
    size_t work[MAX_STAGES + 1] = {0};
    for (int i = 0, last = out->count - 1; i <= last; i++) {
        stage *at = &out->stages[i];
        in_output[i] = ((last - i) % 2 == 0) == last_in_output;
        size_t room = in_output[i] ? callers_bytes(stated, output) : 0;
        work[i] = i == 0     ? place_first(stated, at, input, chunks, room)
                  : i < last ? place_middle(stated, at, chunks, room)
                             : place_last(stated, at, output, last_in_output);
    }
    for (int i = 0; i < out->count; i++) {
        size_t neighbours = MAX(i ? work[i - 1] : 0, work[i + 1]);
        size_t offset = in_output[i] && work[i] ? round_up(neighbours, WORK_ALIGNMENT) : 0;
        move_within_work(&out->stages[i], offset);
        out->work_bytes = MAX(out->work_bytes, offset + work[i]);
    }
}
