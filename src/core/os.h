/* Everything that the library asks of the operating system. */
#ifndef TANDEM_CORE_OS_H
#define TANDEM_CORE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A recursive lock. */
typedef struct os_mutex {
    _Alignas(8) unsigned char opaque[64];
} os_mutex;

void os_mutex_init(os_mutex *mutex);
void os_mutex_destroy(os_mutex *mutex);
void os_lock(os_mutex *mutex);
bool os_try_lock(os_mutex *mutex);
void os_unlock(os_mutex *mutex);

/* Locks of process-wide state, which need no initialising. They are taken in this order. */
typedef enum os_global {
    OS_GLOBAL_PROBE,
    OS_GLOBAL_LIBRARIES,
    OS_GLOBAL_LOG,
    OS_GLOBAL_COUNT
} os_global;

os_mutex *os_global_mutex(os_global which);

/* Compilers recurse deeply, and some systems give a thread little. */
#define OS_THREAD_STACK_BYTES (8u << 20)

/* It must stay in place from its start until it is joined. */
typedef struct os_thread {
    void (*run)(void *argument);
    void *argument;
    uintptr_t handle;
} os_thread;

bool os_thread_start(os_thread *thread);
void os_thread_join(os_thread *thread);
size_t os_core_count(void);

/* Calls `task` for each index below `count`, on this thread and as many more as there are cores
 * for, and returns when all are done. Index 0 runs on this thread. */
void os_run_parallel(void (*task)(void *context, size_t index), void *context, size_t count);

uint64_t os_now_ns(void);
void os_sleep_ns(uint64_t duration);

/* The variable's value; NULL if it is unset or empty. */
const char *os_variable(const char *name);

/* Gives this thread the "C" locale until os_locale_restore() is handed the result. */
void *os_locale_use_c(void);
void os_locale_restore(void *previous);

/* Of a name that differs between systems, this one's. */
#ifdef _WIN32
#define OS_NAME(posix, windows) windows
#else
#define OS_NAME(posix, windows) posix
#endif

/* Libraries stay loaded for the life of the process. NULL on failure. */
void *os_library_open(const char *path);
void *os_library_if_loaded(const char *name);
/* Stores the function's address in the function pointer at `slot`. */
bool os_library_function(void *library, const char *name, void *slot);

/* The folder for this user's caches; false if there is none or it does not fit. */
bool os_user_cache_directory(char *path, size_t capacity);
bool os_make_directories(const char *path);

#define OS_NOT_REGULAR "it is not a regular file"
#define OS_FILE_SHRANK "it shrank while it was read"
#define OS_DANGLING_LINK "it is a link that leads to no file"

/* These two give NULL, or why they failed. */
const char *os_file_open(const char *path, int *descriptor, uint64_t *size); /* A regular one. */
const char *os_file_read_at(int descriptor, uint64_t offset, void *data, size_t size);

/* A regular file's contents, to be freed; NULL if it is unreadable or larger than `limit`. */
void *os_file_read(const char *path, size_t limit, size_t *size);

typedef struct os_bytes {
    const void *data;
    size_t size;
} os_bytes;

/* Writes a sibling whose name starts alike, then renames it: readers see all or nothing. */
bool os_file_replace(const char *path, const os_bytes *parts, size_t count);
/* The same for a user's file, which also outlasts a crash. A link is followed and an old file's
 * permissions kept, and only a writable, regular file is replaced. Gives NULL, or why it failed. */
const char *os_file_save(const char *path, const os_bytes *parts, size_t count);
bool os_file_remove(const char *path);
void os_file_touch(const char *path);

/* Whether GPU drivers here pass memory as file descriptors. */
#ifdef __linux__
#define OS_SHARES_DESCRIPTORS true
#else
#define OS_SHARES_DESCRIPTORS false
#endif

/* A copy that closes on exec. On failure -1, and `exhausted` says whether there are too many. */
int os_descriptor_copy(int descriptor, bool *exhausted);
void os_descriptor_close_on_exec(int descriptor);
/* Closes it unless it is negative, and sets it to -1. */
void os_descriptor_close(int *descriptor);

typedef struct os_file {
    const char *name;
    uint64_t size;
    int64_t modified; /* Seconds. */
} os_file;

/* Calls `visit` for each regular file of a folder. */
void os_list_files(const char *directory, void (*visit)(void *user, const os_file *file),
                   void *user);

#endif
