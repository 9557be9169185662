#include "core/tasks.h"

#include "core/error.h"
#include "core/os.h"

#include <stdatomic.h>
#include <stdio.h>

typedef struct task_group {
    gpu_status (*task)(void *context, size_t index);
    void *context;
    /* A message belongs to its thread, so the first failure's is carried over. */
    atomic_bool failed;
    gpu_status status;
    char message[ERROR_CAPACITY];
} task_group;

static void run_one(void *context, size_t index)
{
    task_group *group = context;
    gpu_status status = group->task(group->context, index);
    if (status != GPU_OK && !atomic_exchange(&group->failed, true)) {
        group->status = status;
        snprintf(group->message, sizeof group->message, "%s", gpu_last_error());
    }
}

gpu_status run_tasks(gpu_status (*task)(void *context, size_t index), void *context, size_t count)
{
    task_group group = {task, context};
    os_run_parallel(run_one, &group, count);
    return group.failed ? gpu_fail(group.status, "%s", group.message) : GPU_OK;
}
