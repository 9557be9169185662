/* All that one process does in one direction, as plain data: no device or MPI is involved. */
#ifndef TANDEM_MPI_SCHEDULE_H
#define TANDEM_MPI_SCHEDULE_H

#include "core/bytes.h"
#include "mpi/stages.h"

/* A transform along `axes`, or without them a copy. A copy may have an axis more, in front. */
typedef struct step {
    view from, to;
    unsigned axes;
    const fft_plan *plan; /* For the plan to fill in. */
} step;

typedef struct message {
    int peer;
    size_t offset, size;
} message;

typedef enum flow {
    SENT,
    RECEIVED,
    FLOWS
} flow;

typedef struct span {
    size_t first, end;
} span;

/* The steps of SENT come before its messages, and those of RECEIVED after. */
typedef struct chunk {
    span steps[FLOWS], messages[FLOWS];
    size_t bytes[FLOWS];
} chunk;

typedef struct schedule {
    bytes steps, messages, chunks;
    int stage_count;
    span stages[MAX_STAGES]; /* Their chunks. A stage's must all be done before the next's. */
    size_t work_bytes;
} schedule;

#define ITEMS(list, type) ((type *)(void *)(list).data)
#define ITEM_COUNT(list, type) ((list).size / sizeof(type))

/* Processes whose `chunks` are the same have matching messages, in the same order. */
gpu_status make_schedule(const problem *stated, const route *way, fft_direction direction,
                         int chunks, schedule *out);
void schedule_free(schedule *list);

static inline bool is_in_place(const step *one)
{
    return one->from.where == one->to.where && one->from.tensor.offset == one->to.tensor.offset;
}

#endif
