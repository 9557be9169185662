/* The processes of a communicator, and how they come to one verdict. */
#ifndef TANDEM_MPI_TEAM_H
#define TANDEM_MPI_TEAM_H

#include "core/error.h"

#include <tandem/mpi.h>

typedef struct team {
    MPI_Comm comm;
    int me, size;
} team;

gpu_status check_mpi_runs(void);

/* Checks that MPI runs and that `comm` can be used. Not collective. */
gpu_status team_of(MPI_Comm comm, team *out);

void describe_mpi_error(int code, const char *call);

static inline gpu_status mpi_status(int code, const char *call)
{
    if (code == MPI_SUCCESS)
        return GPU_OK;
    describe_mpi_error(code, call);
    return GPU_ERR_COMMUNICATION;
}

#define MPI_TRY(function, ...) GPU_TRY(mpi_status(function(__VA_ARGS__), #function))

typedef struct extremes {
    int64_t least, most;
} extremes;

/* Collective, and allocates nothing. Gives all the status and the message of the first process that
 * failed; else the extremes of their values, which must be above INT64_MIN. */
gpu_status compare_notes(const team *all, gpu_status status, int64_t value, extremes *seen);

/* No process may leave a collective call between two of these. */
static inline gpu_status agree(const team *all, gpu_status status)
{
    gpu_status verdict = compare_notes(all, status, 0, &(extremes){0});
    /* So that static analysis sees that a failure stays one. */
    return verdict == GPU_OK ? status : verdict;
}

#endif
