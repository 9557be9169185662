/* A route as one process goes along it in one direction, and where its data lies at each stop. */
#ifndef TANDEM_MPI_STAGES_H
#define TANDEM_MPI_STAGES_H

#include "mpi/route.h"

/* In place, the last stop may count twice. */
#define MAX_STAGES (MAX_STOPS + 1)

typedef enum memory {
    MEMORY_INPUT,
    MEMORY_OUTPUT, /* In place, the input too. */
    MEMORY_WORK,
    MEMORY_SENT, /* The messages of the present chunk, end to end. */
    MEMORY_RECEIVED,
    MEMORIES
} memory;

typedef struct view {
    memory where;
    gpu_tensor tensor; /* Without a buffer. */
} view;

/* A box as an array. */
typedef struct segment {
    box area;
    view array;
} segment;

/* Of a stage's transform. */
typedef enum moment {
    BEFORE,
    AFTER,
    MOMENTS
} moment;

/* A box may lie partly in the output buffer, and the rest in the workspace. */
#define SEGMENTS 2

typedef struct stage {
    const box *boxes;
    unsigned axes;
    side sides[MOMENTS]; /* Whose type and shape the data has. */
    bool resizes;        /* The boxes' last axis is whole, and as long as that side's. */
    segment segments[MOMENTS][SEGMENTS];
    bool reuses_one_part; /* After the transform, each part in turn lies where the first does. */
} stage;

typedef struct stage_list {
    int count;
    stage stages[MAX_STAGES];
    size_t work_bytes;
} stage_list;

/* A box is transformed in parts along an axis that is left alone, and a part is sent in slices. */
typedef struct cut {
    int axis;
    int64_t part_length, parts, slices;
} cut;

box box_at(const problem *stated, const stage *at, moment when, int process);

/* Into no more than `chunks` slices in all. */
cut cut_of(const box *area, unsigned transformed_axes, int chunks);

void list_stages(const problem *stated, const route *way, fft_direction direction, int chunks,
                 stage_list *out);

segment dense_segment(const box *area, gpu_dtype dtype, const int order[AXES], memory where,
                      size_t offset);
/* `area` lies within the segment's. */
view view_of(const segment *within, const box *area);

/* The caller's array of that side, and the bytes that a buffer must have for it. */
segment callers_segment(const problem *stated, side which, memory where);
size_t callers_bytes(const problem *stated, side which);

#endif
