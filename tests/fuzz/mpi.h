/* Stands in for MPI's header. It has what libtandem_mpi uses, and world.c implements it. */
#ifndef TANDEM_TESTS_FUZZ_MPI_H
#define TANDEM_TESTS_FUZZ_MPI_H

#include <stddef.h>

typedef int MPI_Comm;
typedef struct MPI_Request {
    int from, to;
    size_t number; /* Among the messages between those two. */
} MPI_Request;

#define MPI_SUCCESS 0
#define MPI_COMM_NULL 0
#define MPI_COMM_WORLD 1
#define MPI_MAX_ERROR_STRING 64
#define MPI_IN_PLACE NULL
#define MPI_STATUSES_IGNORE NULL
#define MPI_MIN 0
/* A type is its size. */
#define MPI_BYTE 1
#define MPI_INT64_T 8

int MPI_Initialized(int *started);
int MPI_Finalized(int *ended);
int MPI_Error_string(int code, char *text, int *length);
double MPI_Wtime(void);

int MPI_Comm_test_inter(MPI_Comm comm, int *has_two_groups);
int MPI_Comm_rank(MPI_Comm comm, int *rank);
int MPI_Comm_size(MPI_Comm comm, int *size);
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy);
int MPI_Comm_free(MPI_Comm *comm);

int MPI_Bcast(void *data, int count, int type, int root, MPI_Comm comm);
int MPI_Allgather(const void *mine, int count, int type, void *all, int same_count, int same_type,
                  MPI_Comm comm);
int MPI_Allreduce(const void *in_place, void *values, int count, int type, int op, MPI_Comm comm);

int MPI_Isend(const void *data, int count, int type, int to, int tag, MPI_Comm comm,
              MPI_Request *request);
int MPI_Irecv(void *data, int count, int type, int from, int tag, MPI_Comm comm,
              MPI_Request *request);
int MPI_Testall(int count, MPI_Request *requests, int *done, void *statuses);

#define MOST_PROCESSES 6

/* Runs a program as each of the processes. Aborts on a deadlock, on collective calls that differ,
 * and on a message that its two ends disagree about. */
void run_world(int processes, void (*program)(int rank));

#endif
