/* Boxes of indices. They always have three axes: an array of two has a first one of length 1. */
#ifndef TANDEM_MPI_BOX_H
#define TANDEM_MPI_BOX_H

#include "core/util.h"

#define AXES 3
#define LAST_AXIS (AXES - 1)
#define ALL_AXES ((1u << AXES) - 1)

/* An empty one is all zero. */
typedef struct box {
    int64_t start[AXES], shape[AXES];
} box;

static inline int64_t box_volume(const box *area)
{
    return area->shape[0] * area->shape[1] * area->shape[2];
}

static inline bool box_is_empty(const box *area)
{
    return area->shape[0] == 0;
}

static inline box box_overlap(const box *a, const box *b)
{
    box both;
    for (int axis = 0; axis < AXES; axis++) {
        both.start[axis] = MAX(a->start[axis], b->start[axis]);
        both.shape[axis] = MIN(a->start[axis] + a->shape[axis], b->start[axis] + b->shape[axis]) -
                           both.start[axis];
        if (both.shape[axis] <= 0)
            return (box){0};
    }
    return both;
}

/* What lies within `length` indices along an axis, counted from `first` past the box's start. */
static inline box box_range(box area, int axis, int64_t first, int64_t length)
{
    area.start[axis] += first;
    area.shape[axis] = MIN(length, area.shape[axis] - first);
    return area.shape[axis] > 0 ? area : (box){0};
}

/* One of `count` shares along an axis, of which the first may be longer by 1. */
static inline box box_share(box area, int axis, int64_t index, int64_t count)
{
    int64_t each = area.shape[axis] / count, longer = area.shape[axis] % count;
    return box_range(area, axis, index * each + MIN(index, longer), each + (index < longer));
}

/* The slowest of the axes that has `enough` indices, else the longest; -1 if there are none. */
static inline int axis_to_cut(const box *area, unsigned axes, int64_t enough)
{
    int best = -1;
    for (int axis = 0; axis < AXES; axis++)
        if (axes >> axis & 1 && (best < 0 || MIN(area->shape[axis], enough) > area->shape[best]))
            best = axis;
    return best;
}

#endif
