/* The ways of sharing out the spectrum through which a transform might pass. */
#ifndef TANDEM_MPI_LAYOUTS_H
#define TANDEM_MPI_LAYOUTS_H

#include "mpi/problem.h"

/* The caller's two, 18 regroupings of each, and the three pencils of two grids. */
#define MAX_LAYOUTS (SIDES + SIDES * 18 + 2 * AXES)

typedef struct layout {
    box *boxes;          /* One for each process. */
    unsigned whole_axes; /* Those that no box cuts. */
} layout;

/* The first two are the caller's, by side. A real signal's is squeezed onto the spectrum. */
typedef struct layout_list {
    int count;
    layout layouts[MAX_LAYOUTS];
} layout_list;

/* Each gives a process about as much as its own boxes do, so an empty one stays empty. */
gpu_status list_layouts(const problem *stated, layout_list *list);
void layouts_free(layout_list *list);

#endif
