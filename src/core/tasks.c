#include "core/tasks.h"

#include "core/error.h"
#include "core/os.h"

#include <stdio.h>

typedef struct task_group {
    gpu_status (*task)(void *context, size_t index);
    void *context;
    /* A message belongs to its thread, so a failure's is carried over. */
    os_mutex lock;
    size_t failed_index;
    gpu_status status;
    char message[ERROR_CAPACITY];
} task_group;

static void run_one(void *context, size_t index)
{
    task_group *group = context;
    gpu_status status = group->task(group->context, index);
    os_lock(&group->lock);
    if (status != GPU_OK && index >= group->failed_index) {
        group->failed_index = index;
        group->status = status;
        snprintf(group->message, sizeof group->message, "%s", gpu_last_error());
    }
    os_unlock(&group->lock);
}

gpu_status run_tasks(gpu_status (*task)(void *context, size_t index), void *context, size_t count)
{
    task_group group = {task, context};
    os_mutex_init(&group.lock);
    os_run_parallel(run_one, &group, count);
    os_mutex_destroy(&group.lock);
    return group.status == GPU_OK ? GPU_OK : gpu_fail(group.status, "%s", group.message);
}
