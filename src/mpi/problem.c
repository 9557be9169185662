#include "mpi/problem.h"

#include <inttypes.h>
#include <string.h>

static const char *const side_names[SIDES] = {"signal", "spectrum"};

typedef struct text {
    char words[192];
} text;

/* Such as "[0:4, 2:8]". */
static text box_text(const transform *task, const box *area)
{
    text made = {0};
    for (int first = AXES - (int)task->rank, axis = first, at = 0; axis < AXES; axis++)
        at += snprintf(made.words + at, sizeof made.words - (size_t)at,
                       "%s%" PRId64 ":%" PRId64 "%s", axis == first ? "[" : ", ", area->start[axis],
                       area->start[axis] + area->shape[axis], axis == LAST_AXIS ? "]" : "");
    return made;
}

static gpu_status read_shape(const fft_mpi_params *params, transform *task)
{
    if (params->rank < 2 || params->rank > FFT_MPI_MAX_RANK)
        return gpu_fail(GPU_ERR_INVALID,
                        "fft: `rank` is %d; it counts the array's axes, and must be 2 or 3",
                        params->rank);
    task->rank = params->rank;
    box whole = {.shape = {1, 1, 1}};
    /* Room for the sums of a few copies, padded. */
    uint64_t bound = 32 * gpu_dtype_size(GPU_C128);
    for (int axis = 0; axis < params->rank; axis++) {
        int64_t length = whole.shape[AXES - params->rank + axis] = params->shape[axis];
        if (length < 1)
            return gpu_fail(GPU_ERR_INVALID,
                            "fft: axis %d has length %" PRId64 "; a transform needs 1 or more",
                            axis, length);
        if (!multiply_within_int64(&bound, (uint64_t)length))
            return gpu_fail(GPU_ERR_INVALID, "fft: the array has 2^54 elements or more");
    }
    task->whole[SIGNAL] = task->whole[SPECTRUM] = whole;
    if (is_real(task))
        task->whole[SPECTRUM].shape[LAST_AXIS] = whole.shape[LAST_AXIS] / 2 + 1;
    return GPU_OK;
}

gpu_status read_transform(const fft_mpi_params *params, transform *task)
{
    gpu_dtype dtype = params->dtype ? params->dtype : GPU_C64;
    bool f64 = dtype == GPU_F64 || dtype == GPU_C128;
    if (!f64 && dtype != GPU_F32 && dtype != GPU_C64)
        return gpu_fail(gpu_dtype_size(dtype) ? GPU_ERR_UNSUPPORTED : GPU_ERR_INVALID,
                        "fft: the signal's type is %s; over MPI it must be f32, f64, c64 or c128",
                        gpu_dtype_name(dtype));
    if ((unsigned)params->norm > FFT_NORM_NONE)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not a normalisation", params->norm);
    if ((unsigned)params->only > FFT_INVERSE)
        return gpu_fail(GPU_ERR_INVALID, "fft: `only` is %d, which is not a direction",
                        params->only);
    *task = (transform){.dtypes = {dtype, f64 ? GPU_C128 : GPU_C64},
                        .norm = params->norm,
                        .directions = params->only ? params->only : FFT_FORWARD | FFT_INVERSE};
    return read_shape(params, task);
}

static gpu_status read_box(const transform *task, side which, const fft_mpi_box *given, box *area)
{
    int rank = (int)task->rank;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (given->shape[axis] < 0)
            return gpu_fail(GPU_ERR_INVALID, "fft: the %s's box has length %" PRId64 " on axis %d",
                            side_names[which], given->shape[axis], axis);
        empty |= given->shape[axis] == 0;
    }
    *area = empty ? (box){0} : task->whole[which];
    for (int axis = 0, ours = AXES - rank; axis < rank && !empty; axis++, ours++) {
        int64_t start = given->start[axis], length = given->shape[axis];
        if (start < 0 || length > area->shape[ours] - start)
            return gpu_fail(GPU_ERR_INVALID,
                            "fft: the %s's box has %" PRId64 " indices from %" PRId64
                            " on axis %d, where the %s has %" PRId64,
                            side_names[which], length, start, axis, side_names[which],
                            area->shape[ours]);
        area->start[ours] = start;
        area->shape[ours] = length;
    }
    return GPU_OK;
}

static gpu_status read_order(int rank, side which, const int *given, int order[AXES])
{
    unsigned seen = 0;
    bool row_major = true;
    for (int i = 0; i < rank; i++) {
        row_major &= given[i] == 0;
        seen |= given[i] >= 0 && given[i] < rank ? 1u << given[i] : 0;
    }
    if (!row_major && seen != (1u << rank) - 1)
        return gpu_fail(GPU_ERR_INVALID, "fft: the %s's order must name each axis of 0 to %d once",
                        side_names[which], rank - 1);
    for (int i = 0, added = AXES - rank; i < AXES; i++)
        order[i] = row_major || i < added ? i : given[i - added] + added;
    return GPU_OK;
}

uint64_t default_workspace_limit(const transform *task, const holding *held)
{
    return 2 * MAX(box_bytes(&held->boxes[SIGNAL], task->dtypes[SIGNAL]),
                   box_bytes(&held->boxes[SPECTRUM], task->dtypes[SPECTRUM]));
}

gpu_status read_problem(const fft_mpi_params *params, problem *out)
{
    const fft_mpi_params *given = &out->params;
    GPU_TRY(READ_SIZED(fft_mpi_params, &out->params, params));
    GPU_TRY(read_transform(given, &out->task));
    for (side which = SIGNAL; which < SIDES; which++) {
        const fft_mpi_box *its = which == SIGNAL ? &given->signal : &given->spectrum;
        GPU_TRY(read_box(&out->task, which, its, &out->mine.boxes[which]));
        GPU_TRY(read_order(given->rank, which, its->order, out->orders[which]));
    }
    if (given->padded && !is_real(&out->task))
        return gpu_fail(GPU_ERR_INVALID, "fft: only a real signal can be padded");
    out->padded = is_real(&out->task) && (given->padded || given->in_place);
    out->mine.workspace_limit = given->workspace_limit
                                    ? given->workspace_limit
                                    : default_workspace_limit(&out->task, &out->mine);
    return GPU_OK;
}

gpu_status check_same_transform(const transform *mine, const transform *of_rank_0)
{
    if (memcmp(mine, of_rank_0, sizeof *mine) == 0)
        return GPU_OK;
    if (mine->norm != of_rank_0->norm || mine->directions != of_rank_0->directions)
        return gpu_fail(GPU_ERR_INVALID, "fft: its `%s` is not that of rank 0",
                        mine->norm != of_rank_0->norm ? "norm" : "only");
    return gpu_fail(GPU_ERR_INVALID, "fft: its whole signal is %s %s, and that of rank 0 is %s %s",
                    gpu_dtype_name(mine->dtypes[SIGNAL]), box_text(mine, mine->whole).words,
                    gpu_dtype_name(of_rank_0->dtypes[SIGNAL]),
                    box_text(of_rank_0, of_rank_0->whole).words);
}

static int64_t held_within(const problem *stated, side which, const box *area)
{
    int64_t held = 0;
    for (int other = 0; other < stated->processes; other++) {
        box both = box_overlap(area, &stated->holdings[other].boxes[which]);
        held += box_volume(&both);
    }
    return held;
}

/* Halves the array down to an element. Of an area that is short of elements, one half is too. */
static box find_hole(const problem *stated, side which)
{
    box area = stated->task.whole[which];
    while (box_volume(&area) > 1) {
        int axis = axis_to_cut(&area, ALL_AXES, 2);
        box first = box_share(area, axis, 0, 2);
        area = held_within(stated, which, &first) < box_volume(&first)
                   ? first
                   : box_share(area, axis, 1, 2);
    }
    return area;
}

gpu_status check_no_overlap(const problem *stated)
{
    const transform *task = &stated->task;
    for (side which = SIGNAL; which < SIDES; which++) {
        const box *mine = &stated->mine.boxes[which];
        for (int other = 0; other < stated->processes; other++) {
            const box *theirs = &stated->holdings[other].boxes[which];
            box both = box_overlap(mine, theirs);
            if (other != stated->me && !box_is_empty(&both))
                return gpu_fail(GPU_ERR_INVALID,
                                "fft: its box of the %s, %s, overlaps that of rank %d, %s",
                                side_names[which], box_text(task, mine).words, other,
                                box_text(task, theirs).words);
        }
    }
    return GPU_OK;
}

gpu_status check_no_holes(const problem *stated)
{
    const transform *task = &stated->task;
    for (side which = SIGNAL; which < SIDES; which++) {
        const box *whole = &task->whole[which];
        int64_t held = held_within(stated, which, whole);
        if (held < box_volume(whole)) {
            box hole = find_hole(stated, which);
            return gpu_fail(GPU_ERR_INVALID,
                            "fft: the boxes of the %s leave holes: they hold %" PRId64
                            " of its %" PRId64 " elements, and none holds %s",
                            side_names[which], held, box_volume(whole),
                            box_text(task, &hole).words);
        }
    }
    return GPU_OK;
}
