/* MPI within one process. Its processes are threads that take turns, so an input always takes the
 * same path. Messages are matched and measured, but not moved. */
#include "mpi.h"

#include "fuzz.h"

#include <pthread.h>

typedef struct contribution {
    const char *call;
    bytes data;
} contribution;

typedef struct process {
    pthread_t thread;
    bool finished;
    int communicators;
    /* Nobody is more than one collective call ahead, so two of these are enough. */
    size_t calls;
    contribution given[2];
    bytes sent[MOST_PROCESSES], awaited[MOST_PROCESSES]; /* Of int, the size of each message. */
} process;

static struct {
    void (*program)(int rank);
    int size, turn, idle_turns;
    process all[MOST_PROCESSES];
} world;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_passed = PTHREAD_COND_INITIALIZER;

static void await_turn(int rank)
{
    while (world.turn != rank)
        pthread_cond_wait(&turn_passed, &lock);
}

static void pass_turn(void)
{
    for (int left = world.size; left; left--) {
        world.turn = (world.turn + 1) % world.size;
        if (!world.all[world.turn].finished)
            break;
    }
    pthread_cond_broadcast(&turn_passed);
}

static void let_others_run(void)
{
    int me = world.turn;
    CHECK(++world.idle_turns < 8 * world.size, "process %d waits for ever", me);
    pass_turn();
    await_turn(me);
}

static void *run_process(void *self)
{
    process *one = self;
    int rank = (int)(one - world.all);
    pthread_mutex_lock(&lock);
    await_turn(rank);
    world.program(rank);
    CHECK(!one->communicators, "a communicator is left");
    one->finished = true;
    pass_turn();
    pthread_mutex_unlock(&lock);
    return NULL;
}

void run_world(int processes, void (*program)(int rank))
{
    memset(&world, 0, sizeof world);
    world.program = program;
    world.size = processes;
    for (process *one = world.all; one < world.all + processes; one++)
        CHECK(pthread_create(&one->thread, NULL, run_process, one) == 0, "no thread");
    for (process *one = world.all; one < world.all + processes; one++)
        pthread_join(one->thread, NULL);
    for (int from = 0; from < processes; from++) {
        for (int to = 0; to < processes; to++) {
            bytes *sent = &world.all[from].sent[to], *awaited = &world.all[to].awaited[from];
            CHECK(sent->size == awaited->size &&
                      (!sent->size || memcmp(sent->data, awaited->data, sent->size) == 0),
                  "process %d does not receive what process %d sends", to, from);
            bytes_free(sent);
            bytes_free(awaited);
        }
        for (size_t i = 0; i < COUNT_OF(world.all[from].given); i++)
            bytes_free(&world.all[from].given[i].data);
    }
}

/* Every collective call is this one. It gives what each process brought, until the next. */
static void meet(const char *call, const void *data, size_t size, const void *found[MOST_PROCESSES])
{
    process *me = &world.all[world.turn];
    size_t number = me->calls++;
    contribution *mine = &me->given[number % 2];
    mine->call = call;
    mine->data.size = 0;
    bytes_add(&mine->data, data, size);
    world.idle_turns = 0;
    for (int rank = 0; rank < world.size; rank++) {
        while (world.all[rank].calls <= number)
            let_others_run();
        const contribution *theirs = &world.all[rank].given[number % 2];
        CHECK(theirs->call == call && theirs->data.size == size, "%s meets %s", call, theirs->call);
        found[rank] = theirs->data.data;
    }
}

int MPI_Bcast(void *data, int count, int type, int root, MPI_Comm comm)
{
    const void *found[MOST_PROCESSES];
    size_t size = (size_t)count * (size_t)type;
    meet(__func__, data, size, found);
    CHECK(root >= 0 && root < world.size, "there is no process %d", root);
    memcpy(data, found[root], size);
    return MPI_SUCCESS;
}

int MPI_Allgather(const void *mine, int count, int type, void *all, int same_count, int same_type,
                  MPI_Comm comm)
{
    const void *found[MOST_PROCESSES];
    size_t size = (size_t)count * (size_t)type;
    meet(__func__, mine, size, found);
    for (int rank = 0; rank < world.size; rank++)
        memcpy((char *)all + (size_t)rank * size, found[rank], size);
    return MPI_SUCCESS;
}

int MPI_Allreduce(const void *in_place, void *values, int count, int type, int op, MPI_Comm comm)
{
    const void *found[MOST_PROCESSES];
    int64_t *least = values;
    meet(__func__, values, (size_t)count * sizeof *least, found);
    for (int rank = 0; rank < world.size; rank++)
        for (int i = 0; i < count; i++)
            least[i] = MIN(least[i], ((const int64_t *)found[rank])[i]);
    return MPI_SUCCESS;
}

static int post(bytes *sizes, const volatile char *data, int size, MPI_Request *request)
{
    CHECK(size > 0, "a message of %d bytes", size);
    /* For the sanitizer to see. */
    (void)(data[0] + data[size - 1]);
    request->number = sizes->size / sizeof size;
    bytes_add(sizes, &size, sizeof size);
    world.idle_turns = 0;
    return MPI_SUCCESS;
}

int MPI_Isend(const void *data, int count, int type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    *request = (MPI_Request){world.turn, to};
    return post(&world.all[world.turn].sent[to], data, count, request);
}

int MPI_Irecv(void *data, int count, int type, int from, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    *request = (MPI_Request){from, world.turn};
    return post(&world.all[world.turn].awaited[from], data, count, request);
}

/* As the strictest MPI would, it ends a message only once both ends have posted it. */
int MPI_Testall(int count, MPI_Request *requests, int *done, void *statuses)
{
    *done = true;
    for (const MPI_Request *one = requests; one < requests + count; one++)
        *done &= one->number < MIN(world.all[one->from].sent[one->to].size,
                                   world.all[one->to].awaited[one->from].size) /
                                   sizeof(int);
    if (!*done)
        let_others_run();
    return MPI_SUCCESS;
}

static int answer(int *slot, int value)
{
    *slot = value;
    return MPI_SUCCESS;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    meet(__func__, "", 1, (const void *[MOST_PROCESSES]){0});
    world.all[world.turn].communicators++;
    return answer(copy, comm);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    meet(__func__, "", 1, (const void *[MOST_PROCESSES]){0});
    world.all[world.turn].communicators--;
    return answer(comm, MPI_COMM_NULL);
}

int MPI_Initialized(int *started)
{
    return answer(started, true);
}

int MPI_Finalized(int *ended)
{
    return answer(ended, false);
}

int MPI_Comm_test_inter(MPI_Comm comm, int *has_two_groups)
{
    return answer(has_two_groups, false);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank)
{
    return answer(rank, world.turn);
}

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    return answer(size, world.size);
}

int MPI_Error_string(int code, char *text, int *length)
{
    return answer(length, snprintf(text, MPI_MAX_ERROR_STRING, "error %d", code));
}

double MPI_Wtime(void)
{
    return 0;
}
