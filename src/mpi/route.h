/* The layouts through which a transform goes, and the axes that are transformed in each. Every
 * process works out the same route by itself. */
#ifndef TANDEM_MPI_ROUTE_H
#define TANDEM_MPI_ROUTE_H

#include "mpi/problem.h"

/* The caller's two, and one for each axis. */
#define MAX_STOPS (SIDES + AXES)

typedef struct stop {
    box *boxes; /* One for each process: of the signal at the first stop, else of the spectrum. */
    unsigned axes;
} stop;

/* As a forward transform goes. An inverse goes back along it. */
typedef struct route {
    int count;
    stop stops[MAX_STOPS];
} route;

gpu_status find_route(const problem *stated, route *out);
int64_t route_fingerprint(const route *way, int processes);
void route_free(route *way);

#endif
