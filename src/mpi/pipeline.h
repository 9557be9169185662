/* Running a schedule, so that one chunk travels while the next is computed and the last unpacked.
 */
#ifndef TANDEM_MPI_PIPELINE_H
#define TANDEM_MPI_PIPELINE_H

#include "mpi/budget.h"
#include "mpi/team.h"

typedef struct slot {
    gpu_buffer *buffer;
    char *pointer;
    gpu_event *ready; /* For MPI: to send from, or to receive into. */
} slot;

/* All that one flow has. */
typedef struct lane {
    gpu_stream *stream;
    gpu_event *done;
    gpu_buffer *on_device; /* Where the messages are packed, if the slots are pinned. */
    slot slots[SLOTS];
} lane;

typedef struct pipeline {
    gpu_device *device;
    bool pinned;
    gpu_buffer *work, *scratch;
    gpu_event *start;
    lane lanes[FLOWS];
    MPI_Request *requests[SLOTS];
} pipeline;

/* After a failure too, it must be closed. */
gpu_status pipeline_open(gpu_device *device, const footprint *needs, size_t scratch,
                         pipeline *pipe);
void pipeline_close(pipeline *pipe);

typedef enum activity {
    ACTIVITY_FFT = 1,
    ACTIVITY_PACKING = 2,
    ACTIVITY_STAGING = 4,
    ACTIVITY_MPI = 8,
    ACTIVITY_ALL = 15,
} activity;

typedef struct execution {
    gpu_stream *stream;
    const schedule *list;
    fft_direction direction;
    gpu_location input, output;
    activity doing; /* All, or for timing, one. */
} execution;

/* Holds the pipeline until the stream's work so far is done. */
gpu_status pipeline_follow(pipeline *pipe, gpu_stream *stream);

/* Collective. If the device fails, every message is still passed, so that no process waits forever;
 * the caller must then tell the others. */
gpu_status pipeline_run(pipeline *pipe, const team *all, const execution *asked);

#endif
