#include "core/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#define NS_PER_SECOND 1000000000u

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(os_mutex), "os_mutex is too small");
_Static_assert(sizeof(pthread_t) <= sizeof(uintptr_t), "os_thread is too small");

static pthread_mutex_t *native(os_mutex *mutex)
{
    return (pthread_mutex_t *)mutex;
}

void os_mutex_init(os_mutex *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(native(mutex), &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void os_mutex_destroy(os_mutex *mutex)
{
    pthread_mutex_destroy(native(mutex));
}

void os_lock(os_mutex *mutex)
{
    pthread_mutex_lock(native(mutex));
}

bool os_try_lock(os_mutex *mutex)
{
    return pthread_mutex_trylock(native(mutex)) == 0;
}

void os_unlock(os_mutex *mutex)
{
    pthread_mutex_unlock(native(mutex));
}

static pthread_once_t globals_once = PTHREAD_ONCE_INIT;
static os_mutex global_mutexes[OS_GLOBAL_COUNT];
static locale_t c_locale;

static void init_globals(void)
{
    for (int i = 0; i < OS_GLOBAL_COUNT; i++)
        os_mutex_init(&global_mutexes[i]);
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

os_mutex *os_global_mutex(os_global which)
{
    pthread_once(&globals_once, init_globals);
    return &global_mutexes[which];
}

size_t os_core_count(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores > 0 ? (size_t)cores : 1;
}

static void *enter_thread(void *argument)
{
    const os_thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

bool os_thread_start(os_thread *thread)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, OS_THREAD_STACK_BYTES);
    pthread_t handle;
    bool started = pthread_create(&handle, &attributes, enter_thread, thread) == 0;
    pthread_attr_destroy(&attributes);
    thread->handle = started ? (uintptr_t)handle : 0;
    return started;
}

void os_thread_join(os_thread *thread)
{
    pthread_join((pthread_t)thread->handle, NULL);
}

uint64_t os_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void os_sleep_ns(uint64_t duration)
{
    struct timespec span = {(time_t)(duration / NS_PER_SECOND), (long)(duration % NS_PER_SECOND)};
    nanosleep(&span, NULL);
}

const char *os_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void *os_locale_use_c(void)
{
    pthread_once(&globals_once, init_globals);
    return uselocale(c_locale);
}

void os_locale_restore(void *previous)
{
    uselocale(previous);
}

void *os_library_open(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

void *os_library_if_loaded(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
}

bool os_library_function(void *library, const char *name, void *slot)
{
    void *address = dlsym(library, name);
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}

bool os_user_cache_directory(char *path, size_t capacity)
{
    const char *xdg = os_variable("XDG_CACHE_HOME"), *home = os_variable("HOME");
    int length = -1;
    if (xdg)
        length = snprintf(path, capacity, "%s", xdg);
    else if (home)
        length = snprintf(path, capacity, "%s/.cache", home);
    return length > 0 && (size_t)length < capacity;
}

bool os_make_directories(const char *path)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof partial)
        return false;
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST && end == length)
            return false;
    }
    return true;
}

static bool write_all(int file, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t done = write(file, data, size);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        data += done;
        size -= (size_t)done;
    }
    return true;
}

const char *os_file_open(const char *path, int *descriptor, uint64_t *size)
{
    /* Without O_NONBLOCK, a FIFO in the file's place would hang the open. */
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (*descriptor < 0)
        return strerror(errno);
    if (fstat(*descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        os_descriptor_close(descriptor);
        return OS_NOT_REGULAR;
    }
    *size = (uint64_t)status.st_size;
    return NULL;
}

const char *os_file_read_at(int descriptor, uint64_t offset, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t more = pread(descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (more == 0 || (more < 0 && errno != EINTR))
            return more ? strerror(errno) : OS_FILE_SHRANK;
        done += more > 0 ? (size_t)more : 0;
    }
    return NULL;
}

/* Writing past the limit would raise SIGXFSZ, which kills the process. */
static bool within_file_size_limit(const os_bytes *parts, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += parts[i].size;
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || total <= limit.rlim_cur;
}

static const char *name_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Only root may give a file away, and others only to a group of their own. Where a file system has
 * no permissions, there are none to lose. */
static void copy_permissions(int file, const struct stat *model)
{
    bool has_group = fchown(file, model->st_uid, model->st_gid) == 0 ||
                     fchown(file, (uid_t)-1, model->st_gid) == 0;
    fchmod(file, model->st_mode & (has_group ? 0777 : 0707));
}

/* Gives 0 or an errno. Without a `model`, the file has the permissions of a new one. */
static int replace(const char *path, const os_bytes *parts, size_t count, const struct stat *model,
                   bool durable)
{
    static atomic_uint attempts;
    char partial[PATH_MAX];
    int length =
        snprintf(partial, sizeof partial, "%.*s%.*s.%ld-%u-%llu", (int)(name_in(path) - path), path,
                 NAME_MAX / 2, name_in(path), (long)getpid(), atomic_fetch_add(&attempts, 1),
                 (unsigned long long)os_now_ns());
    if (length < 0 || (size_t)length >= sizeof partial)
        return ENAMETOOLONG;
    if (!within_file_size_limit(parts, count))
        return EFBIG;
    int file = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, model ? 0600 : 0666);
    if (file < 0)
        return errno;
    if (model)
        copy_permissions(file, model);
    bool written = true;
    for (size_t i = 0; i < count && written; i++)
        written = write_all(file, parts[i].data, parts[i].size);
    int failure = written && (!durable || fsync(file) == 0) ? 0 : errno ? errno : EIO;
    if (close(file) != 0 && !failure)
        failure = errno;
    if (!failure && rename(partial, path) != 0)
        failure = errno;
    if (failure)
        unlink(partial);
    return failure;
}

bool os_file_replace(const char *path, const os_bytes *parts, size_t count)
{
    return replace(path, parts, count, NULL, false) == 0;
}

/* Not every folder can be opened or synced, and the file is whole either way. */
static void sync_folder_of(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name_in(path) - path), path);
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        fsync(descriptor);
    os_descriptor_close(&descriptor);
}

const char *os_file_save(const char *path, const os_bytes *parts, size_t count)
{
    struct stat old;
    char target[PATH_MAX];
    bool exists = stat(path, &old) == 0;
    if (!exists && lstat(path, &old) == 0)
        return OS_DANGLING_LINK;
    if (exists && !S_ISREG(old.st_mode))
        return OS_NOT_REGULAR;
    if (exists && (!realpath(path, target) || access(target, W_OK) != 0))
        return strerror(errno);
    path = exists ? target : path;
    int failure = replace(path, parts, count, exists ? &old : NULL, true);
    if (failure)
        return strerror(failure);
    sync_folder_of(path);
    return NULL;
}

bool os_file_remove(const char *path)
{
    return unlink(path) == 0 || errno == ENOENT;
}

void os_file_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

void os_list_files(const char *directory, void (*visit)(void *user, const os_file *file),
                   void *user)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            visit(user, &(os_file){entry->d_name, (uint64_t)status.st_size, status.st_mtime});
    }
    closedir(listing);
}

int os_descriptor_copy(int descriptor, bool *exhausted)
{
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    *exhausted = copy < 0 && errno != EBADF;
    return copy;
}

void os_descriptor_close_on_exec(int descriptor)
{
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

void os_descriptor_close(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}
