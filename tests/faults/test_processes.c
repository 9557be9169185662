/* Processes that share one cold cache, while some of them are killed halfway through a write. */
#include "../cache_folder.h"
#include "child.h"
#include "core/os.h"
#include "kernel/cache.h"
#include "transform.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PROCESSES 8
/* An entry is written in three parts. */
#define WRITES_PER_ENTRY 3

static atomic_int writes_left = -1;

ssize_t __real_write(int file, const void *data, size_t size);

/* Of the library's code, only the saving of files calls this. */
ssize_t __wrap_write(int file, const void *data, size_t size)
{
    if (writes_left < 0 || writes_left-- != 0)
        return __real_write(file, data, size);
    ssize_t written = __real_write(file, data, size / 2);
    raise(SIGKILL);
    return written;
}

/* One in two dies, each in another part of an entry. */
static bool is_doomed(int role)
{
    return role % 2;
}

static void plan_and_check(void)
{
    OK(plan_and_run_transform(device, stream, 16, "native"));
    OK(plan_and_run_transform(device, stream, 16, other_engine(device)));
}

static void work_as_child(int role)
{
    writes_left = is_doomed(role) ? role / 2 % WRITES_PER_ENTRY : -1;
    plan_and_check();
    /* The others may have left it nothing to compile. */
    cache_store(&(bytes){"last", 4}, "words", 5);
}

typedef struct census {
    const char *folder;
    bool ages_files;
    int whole, partial;
} census;

static void count_file(void *user, const os_file *file)
{
    census *count = user;
    ++*(strstr(file->name, ".tandem.") ? &count->partial : &count->whole);
    const struct timespec earlier = {time(NULL) - 120}, times[] = {earlier, earlier};
    if (count->ages_files)
        assert_int_equal(utimensat(AT_FDCWD, path_in(count->folder, file->name), times, 0), 0);
}

static census take_census(const char *folder, bool ages_files)
{
    census count = {folder, ages_files};
    os_list_files(folder, count_file, &count);
    return count;
}

static void share_a_cold_cache(size_t row)
{
    const char *name = "processes/share_a_cold_cache";
    if (child_role() >= 0) {
        work_as_child(child_role());
        return;
    }
    const char *folder = use_empty_cache();
    pid_t children[PROCESSES];
    for (int role = 0; role < PROCESSES; role++)
        children[role] = start_child(name, role);
    for (int role = 0; role < PROCESSES; role++)
        assert_int_equal(finish_child(children[role]), is_doomed(role) ? SIGKILL : 0);

    /* What is left is whole and right, so nothing is compiled again. */
    reopen_device();
    plan_and_check();
    assert_int_equal(usage_now().compiles, 0);

    /* Two minutes on, even a process that dies in its first write has cleared the litter. */
    census before = take_census(folder, true);
    assert_in_range(before.partial, 1, PROCESSES);
    assert_int_equal(finish_child(start_child(name, 1)), SIGKILL);
    census after = take_census(folder, false);
    assert_int_equal(after.partial, 1);
    assert_int_equal(after.whole, before.whole);

    /* A file that may still have its writer stays. */
    cache_prune(GIB);
    assert_int_equal(take_census(folder, false).partial, 1);
}

const test_case processes_tests[] = {TEST(share_a_cold_cache, 0), {0}};
