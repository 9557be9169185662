/* What is the same on every system, given the rest. */
#include "core/os.h"

#include <stdatomic.h>
#include <stdlib.h>

#define MAX_WORKERS 15

typedef struct task_list {
    void (*task)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} task_list;

static void take_tasks(void *argument)
{
    task_list *list = argument;
    for (size_t index = list->next++; index < list->count; index = list->next++)
        list->task(list->context, index);
}

void os_run_parallel(void (*task)(void *context, size_t index), void *context, size_t count)
{
    task_list list = {task, context, count, 1};
    size_t cores = count > 1 ? os_core_count() : 1, started = 0;
    os_thread workers[MAX_WORKERS];
    for (; started < MAX_WORKERS && started + 1 < count && started + 1 < cores; started++) {
        workers[started] = (os_thread){take_tasks, &list};
        if (!os_thread_start(&workers[started]))
            break;
    }
    if (count)
        task(context, 0);
    take_tasks(&list);
    while (started)
        os_thread_join(&workers[--started]);
}

void *os_file_read(const char *path, size_t limit, size_t *size)
{
    int file;
    uint64_t length = 0;
    char *data = os_file_open(path, &file, &length) || length > limit ? NULL : malloc(length + 1);
    *size = (size_t)length;
    if (data && os_file_read_at(file, 0, data, *size)) {
        free(data);
        data = NULL;
    }
    os_descriptor_close(&file);
    return data;
}
