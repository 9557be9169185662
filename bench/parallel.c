#include "parallel.h"

#include "cli.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

typedef struct job_list {
    void (*job)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} job_list;

static size_t thread_count;

void set_thread_count(size_t count)
{
    thread_count = count;
}

static void *take_jobs(void *shared)
{
    job_list *list = shared;
    for (size_t index; (index = atomic_fetch_add(&list->next, 1)) < list->count;)
        list->job(list->context, index);
    return NULL;
}

void run_in_parallel(void (*job)(void *context, size_t index), void *context, size_t count)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    size_t wanted = thread_count ? thread_count : (size_t)MAX(cores, 1);
    job_list list = {job, context, count};
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    /* The caller works too, so a thread that cannot start only costs time. */
    while (started + 1 < MIN(wanted, count) && started < MAX_THREADS &&
           pthread_create(&threads[started], NULL, take_jobs, &list) == 0)
        started++;
    take_jobs(&list);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
}
