/* A test that runs again in another process, since a driver does not survive fork() alone. */
#ifndef TANDEM_TESTS_FAULTS_CHILD_H
#define TANDEM_TESTS_FAULTS_CHILD_H

#include "../harness.h"

#include <sys/types.h>

/* Starts the test of that name on the same device, where child_role() gives `role`. */
pid_t start_child(const char *test, int role);
/* -1 in the first process. */
int child_role(void);

/* Waits for it. Gives 0 if it passed, or the signal that ended it, and fails if it failed. */
int finish_child(pid_t child);

#endif
