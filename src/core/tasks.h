/* Steps that may fail, run side by side. */
#ifndef TANDEM_CORE_TASKS_H
#define TANDEM_CORE_TASKS_H

#include <tandem/base.h>

/* Runs every index below `count`, even after a failure, and reports the highest that failed.
 * Index 0 runs on the calling thread. */
gpu_status run_tasks(gpu_status (*task)(void *context, size_t index), void *context, size_t count);

#endif
