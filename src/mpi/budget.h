/* What a process's schedules take, and whether they are cut finely enough. */
#ifndef TANDEM_MPI_BUDGET_H
#define TANDEM_MPI_BUDGET_H

#include "mpi/schedule.h"

/* Two chunks are with MPI, so that the network is never idle. The device needs a third to work on,
 * since an MPI that copies on the processor may finish both in one call. */
#define POSTED_CHUNKS 2
#define SLOTS (POSTED_CHUNKS + 1)

typedef struct footprint {
    bool pinned; /* Messages go through pinned memory, and a buffer on the device for each flow. */
    size_t work_bytes;
    size_t chunk_bytes[FLOWS];
    size_t chunk_messages;
} footprint;

/* Grows it to serve this schedule too. */
void footprint_add(footprint *needs, const schedule *list);

static inline size_t slot_bytes(const footprint *needs)
{
    return SLOTS * (needs->chunk_bytes[SENT] + needs->chunk_bytes[RECEIVED]);
}

/* The workspace, but for the transforms' scratch. */
size_t footprint_bytes(const footprint *needs);

/* What is set aside for scratch before the transforms are planned. */
size_t scratch_allowance(const problem *stated);

/* The numbers of chunks to try, from 1. */
int more_chunks(int chunks);

/* False if this process would gain from more chunks. True for any number that is large enough. */
bool has_enough_chunks(const problem *stated, const footprint *needs, size_t scratch, int chunks);

gpu_status check_footprint(const problem *stated, const footprint *needs, size_t scratch);

#endif
