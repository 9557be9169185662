/* Paths and variables are UTF-8 here, as on the other systems, and UTF-16 only towards Windows. */
#include "core/os.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <locale.h>
#include <process.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define NS_PER_SECOND 1000000000u
#define NS_PER_TICK 100u
#define SECONDS_FROM_1601_TO_1970 INT64_C(11644473600)
#define MOST_BYTES_A_CALL (1u << 30)
#define PATH_CAPACITY 4096
#define NAME_CAPACITY (3 * MAX_PATH) /* A unit of UTF-16 is up to three of UTF-8. */
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 2
#endif

_Static_assert(sizeof(CRITICAL_SECTION) <= sizeof(os_mutex), "os_mutex is too small");

static CRITICAL_SECTION *native(os_mutex *mutex)
{
    return (CRITICAL_SECTION *)mutex;
}

void os_mutex_init(os_mutex *mutex)
{
    InitializeCriticalSection(native(mutex));
}

void os_mutex_destroy(os_mutex *mutex)
{
    DeleteCriticalSection(native(mutex));
}

void os_lock(os_mutex *mutex)
{
    EnterCriticalSection(native(mutex));
}

bool os_try_lock(os_mutex *mutex)
{
    return TryEnterCriticalSection(native(mutex));
}

void os_unlock(os_mutex *mutex)
{
    LeaveCriticalSection(native(mutex));
}

static os_mutex global_mutexes[OS_GLOBAL_COUNT];

static BOOL CALLBACK init_globals(INIT_ONCE *once, void *parameter, void **context)
{
    (void)once, (void)parameter, (void)context;
    for (int i = 0; i < OS_GLOBAL_COUNT; i++)
        os_mutex_init(&global_mutexes[i]);
    return TRUE;
}

os_mutex *os_global_mutex(os_global which)
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&once, init_globals, NULL, NULL);
    return &global_mutexes[which];
}

size_t os_core_count(void)
{
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

static unsigned __stdcall enter_thread(void *argument)
{
    const os_thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

bool os_thread_start(os_thread *thread)
{
    thread->handle = _beginthreadex(NULL, OS_THREAD_STACK_BYTES, enter_thread, thread,
                                    STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != 0;
}

void os_thread_join(os_thread *thread)
{
    WaitForSingleObject((HANDLE)thread->handle, INFINITE);
    CloseHandle((HANDLE)thread->handle);
}

uint64_t os_now_ns(void)
{
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart, rate = (uint64_t)frequency.QuadPart;
    return ticks / rate * NS_PER_SECOND + ticks % rate * NS_PER_SECOND / rate;
}

/* Sleep() rounds up to the scheduler's tick of 16 ms. It serves before Windows 10's finer timers.
 */
void os_sleep_ns(uint64_t duration)
{
    HANDLE timer =
        CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    LARGE_INTEGER from_now = {.QuadPart = -(LONGLONG)(duration / NS_PER_TICK + 1)};
    if (timer && SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)(duration / 1000000 + 1));
    if (timer)
        CloseHandle(timer);
}

static bool widen(const char *text, wchar_t wide[PATH_CAPACITY])
{
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, PATH_CAPACITY);
}

/* With a capacity of 0, gives the size that is needed. */
static int narrow(const wchar_t *wide, char *text, int capacity)
{
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, capacity, NULL, NULL);
}

typedef struct known_value {
    struct known_value *next;
    char text[];
} known_value;

/* Callers keep the pointer, so each distinct value is kept once, for the life of the process. */
static const char *keep_value(const wchar_t *wide)
{
    static known_value *known;
    static SRWLOCK lock = SRWLOCK_INIT;
    int size = narrow(wide, NULL, 0);
    known_value *made = malloc(sizeof *made + (size_t)size);
    if (!made || !narrow(wide, made->text, size)) {
        free(made);
        return NULL;
    }
    AcquireSRWLockExclusive(&lock);
    made->next = known;
    known_value *found = known;
    while (found && strcmp(found->text, made->text) != 0)
        found = found->next;
    if (found)
        free(made);
    else
        found = known = made;
    ReleaseSRWLockExclusive(&lock);
    return found->text;
}

/* Not getenv(), whose copy is in the system's code page and may be another C library's. */
const char *os_variable(const char *name)
{
    wchar_t wide_name[PATH_CAPACITY];
    DWORD size = widen(name, wide_name) ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = size > 1 ? malloc(size * sizeof *wide) : NULL;
    DWORD length = wide ? GetEnvironmentVariableW(wide_name, wide, size) : 0;
    const char *value = length && length < size ? keep_value(wide) : NULL;
    free(wide);
    return value;
}

/* msvcrt.dll has one locale for all threads, which is the caller's. But numbers are written and
 * read by MinGW's code, which is linked in and asks localeconv(). The linker sends that call here.
 */
static _Thread_local bool uses_c_locale;

struct lconv *__real_localeconv(void);

struct lconv *__wrap_localeconv(void)
{
    static struct lconv plain = {.decimal_point = ".", .thousands_sep = "", .grouping = ""};
    return uses_c_locale ? &plain : __real_localeconv();
}

void *os_locale_use_c(void)
{
    void *previous = uses_c_locale ? &uses_c_locale : NULL;
    uses_c_locale = true;
    return previous;
}

void os_locale_restore(void *previous)
{
    uses_c_locale = previous != NULL;
}

static bool make_absolute(const char *path, wchar_t full[PATH_CAPACITY], DWORD spare)
{
    wchar_t wide[PATH_CAPACITY];
    DWORD length =
        widen(path, wide) ? GetFullPathNameW(wide, PATH_CAPACITY - spare, full, NULL) : 0;
    if (length >= PATH_CAPACITY - spare)
        SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return length && length < PATH_CAPACITY - spare;
}

/* The form that starts with \\?\, which may be longer than 260 characters. */
static bool convert_path(const char *path, wchar_t converted[PATH_CAPACITY])
{
    static const wchar_t share[] = L"\\\\?\\UNC\\";
    wchar_t full[PATH_CAPACITY];
    if (!make_absolute(path, full, ARRAYSIZE(share)))
        return false;
    bool is_local = full[0] != L'\\', is_share = !is_local && !wcschr(L"?.", full[2]);
    wcscpy(converted, is_local ? L"\\\\?\\" : is_share ? share : L"");
    wcscat(converted, is_share ? full + 2 : full);
    return true;
}

/* One that is given by its path finds its own dependencies beside it. */
void *os_library_open(const char *path)
{
    wchar_t wide[PATH_CAPACITY];
    bool has_folder = strpbrk(path, "/\\") != NULL;
    if (!(has_folder ? make_absolute(path, wide, 0) : widen(path, wide)))
        return NULL;
    DWORD old_mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &old_mode); /* Or a failure would open a dialog. */
    HMODULE library = LoadLibraryExW(wide, NULL, has_folder ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
    SetThreadErrorMode(old_mode, NULL);
    return library;
}

void *os_library_if_loaded(const char *name)
{
    wchar_t wide[PATH_CAPACITY];
    HMODULE library;
    return widen(name, wide) && GetModuleHandleExW(0, wide, &library) ? library : NULL;
}

bool os_library_function(void *library, const char *name, void *slot)
{
    FARPROC address = GetProcAddress(library, name);
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}

bool os_user_cache_directory(char *path, size_t capacity)
{
    const char *folder = os_variable("LOCALAPPDATA");
    return folder && (size_t)snprintf(path, capacity, "%s", folder) < capacity;
}

bool os_make_directories(const char *path)
{
    wchar_t full[PATH_CAPACITY];
    if (!convert_path(path, full))
        return false;
    /* The prefix, a drive and a share's name cannot be made, so only the end result counts. */
    for (wchar_t *end = full; (end = wcschr(end + 1, L'\\'));) {
        *end = L'\0';
        CreateDirectoryW(full, NULL);
        *end = L'\\';
    }
    return CreateDirectoryW(full, NULL) || GetLastError() == ERROR_ALREADY_EXISTS;
}

static const char *describe(DWORD failure)
{
    static _Thread_local char text[NAME_CAPACITY];
    wchar_t wide[MAX_PATH];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  failure, 0, wide, MAX_PATH, NULL);
    while (length && wcschr(L". \r\n", wide[length - 1]))
        wide[--length] = L'\0';
    if (!length || !narrow(wide, text, sizeof text))
        snprintf(text, sizeof text, "Windows error %lu", failure);
    return text;
}

/* Follows links, and opens folders too. Others may replace or remove the file meanwhile. */
static HANDLE open_existing(const char *path, DWORD access)
{
    wchar_t wide[PATH_CAPACITY];
    return convert_path(path, wide) ? CreateFileW(wide, access, SHARE_ALL, NULL, OPEN_EXISTING,
                                                  FILE_FLAG_BACKUP_SEMANTICS, NULL)
                                    : INVALID_HANDLE_VALUE;
}

static uint64_t join(DWORD high, DWORD low)
{
    return (uint64_t)high << 32 | low;
}

static bool is_regular(HANDLE file, uint64_t *size)
{
    BY_HANDLE_FILE_INFORMATION facts;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &facts))
        return false;
    *size = join(facts.nFileSizeHigh, facts.nFileSizeLow);
    return !(facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
}

const char *os_file_open(const char *path, int *descriptor, uint64_t *size)
{
    *descriptor = -1;
    HANDLE file = open_existing(path, GENERIC_READ);
    if (file == INVALID_HANDLE_VALUE)
        return describe(GetLastError());
    bool regular = is_regular(file, size);
    if (regular && (*descriptor = _open_osfhandle((intptr_t)file, _O_RDONLY | _O_NOINHERIT)) >= 0)
        return NULL;
    CloseHandle(file);
    return regular ? describe(ERROR_TOO_MANY_OPEN_FILES) : OS_NOT_REGULAR;
}

static DWORD next_part(size_t left)
{
    return left < MOST_BYTES_A_CALL ? (DWORD)left : MOST_BYTES_A_CALL;
}

const char *os_file_read_at(int descriptor, uint64_t offset, void *data, size_t size)
{
    HANDLE file = (HANDLE)_get_osfhandle(descriptor);
    DWORD more;
    for (size_t done = 0; done < size; done += more) {
        OVERLAPPED at = {.Offset = (DWORD)(offset + done),
                         .OffsetHigh = (DWORD)((offset + done) >> 32)};
        if (!ReadFile(file, (char *)data + done, next_part(size - done), &more, &at) &&
            GetLastError() != ERROR_HANDLE_EOF)
            return describe(GetLastError());
        if (more == 0)
            return OS_FILE_SHRANK;
    }
    return NULL;
}

static bool write_all(HANDLE file, const char *data, size_t size)
{
    for (DWORD done; size > 0; data += done, size -= done)
        if (!WriteFile(file, data, next_part(size), &done, NULL))
            return false;
    return true;
}

static bool name_sibling(const wchar_t *path, wchar_t sibling[PATH_CAPACITY])
{
    static atomic_uint attempts;
    wchar_t suffix[64];
    swprintf(suffix, ARRAYSIZE(suffix), L".%lu-%u-%llu", GetCurrentProcessId(),
             atomic_fetch_add(&attempts, 1), (unsigned long long)os_now_ns());
    const wchar_t *name = wcsrchr(path, L'\\');
    size_t kept = (size_t)(name - path) + wcsnlen(name, MAX_PATH / 2);
    if (kept + ARRAYSIZE(suffix) > PATH_CAPACITY)
        return false;
    wcscpy(wmemcpy(sibling, path, kept) + kept, suffix);
    return true;
}

/* Gives 0 or an error's number. ReplaceFileW() hands the old file's permissions on. */
static DWORD replace(const wchar_t *path, const os_bytes *parts, size_t count, bool inherits,
                     bool durable)
{
    wchar_t partial[PATH_CAPACITY];
    if (!name_sibling(path, partial))
        return ERROR_FILENAME_EXCED_RANGE;
    HANDLE file = CreateFileW(partial, GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return GetLastError();
    bool written = true;
    for (size_t i = 0; i < count && written; i++)
        written = write_all(file, parts[i].data, parts[i].size);
    DWORD failure = written && (!durable || FlushFileBuffers(file)) ? 0 : GetLastError();
    CloseHandle(file);
    if (!failure && inherits &&
        ReplaceFileW(path, partial, NULL, REPLACEFILE_IGNORE_MERGE_ERRORS, NULL, NULL))
        return 0;
    /* Also after that has failed, which may have removed the old file already. */
    DWORD flags = MOVEFILE_REPLACE_EXISTING | (durable ? MOVEFILE_WRITE_THROUGH : 0);
    if (!failure && !MoveFileExW(partial, path, flags))
        failure = GetLastError();
    if (failure)
        DeleteFileW(partial);
    return failure;
}

bool os_file_replace(const char *path, const os_bytes *parts, size_t count)
{
    wchar_t wide[PATH_CAPACITY];
    return convert_path(path, wide) && replace(wide, parts, count, false, false) == 0;
}

/* Gives NULL, or why the file is not one to replace. Not every drive can name an open file, so only
 * a link's is asked for. */
static const char *find_target(const char *path, bool is_link, wchar_t target[PATH_CAPACITY])
{
    HANDLE file = open_existing(path, GENERIC_WRITE);
    if (file == INVALID_HANDLE_VALUE)
        return is_link && GetLastError() == ERROR_FILE_NOT_FOUND ? OS_DANGLING_LINK
                                                                 : describe(GetLastError());
    uint64_t size;
    const char *failure = is_regular(file, &size) ? NULL : OS_NOT_REGULAR;
    if (!failure && is_link) {
        DWORD length = GetFinalPathNameByHandleW(file, target, PATH_CAPACITY, 0);
        if (!length || length >= PATH_CAPACITY)
            failure = describe(length ? ERROR_FILENAME_EXCED_RANGE : GetLastError());
    }
    CloseHandle(file);
    return failure;
}

const char *os_file_save(const char *path, const os_bytes *parts, size_t count)
{
    wchar_t target[PATH_CAPACITY];
    if (!convert_path(path, target))
        return describe(GetLastError());
    DWORD traits = GetFileAttributesW(target);
    bool exists = traits != INVALID_FILE_ATTRIBUTES;
    const char *refusal =
        exists ? find_target(path, traits & FILE_ATTRIBUTE_REPARSE_POINT, target) : NULL;
    if (refusal)
        return refusal;
    DWORD failure = replace(target, parts, count, exists, true);
    return failure ? describe(failure) : NULL;
}

bool os_file_remove(const char *path)
{
    wchar_t wide[PATH_CAPACITY];
    return convert_path(path, wide) &&
           (DeleteFileW(wide) || GetLastError() == ERROR_FILE_NOT_FOUND ||
            GetLastError() == ERROR_PATH_NOT_FOUND);
}

void os_file_touch(const char *path)
{
    HANDLE file = open_existing(path, FILE_WRITE_ATTRIBUTES);
    if (file == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

void os_list_files(const char *directory, void (*visit)(void *user, const os_file *file),
                   void *user)
{
    char pattern[PATH_CAPACITY], name[NAME_CAPACITY];
    wchar_t wide[PATH_CAPACITY];
    WIN32_FIND_DATAW entry;
    if (snprintf(pattern, sizeof pattern, "%s/*", directory) >= PATH_CAPACITY ||
        !convert_path(pattern, wide))
        return;
    HANDLE listing = FindFirstFileW(wide, &entry);
    if (listing == INVALID_HANDLE_VALUE)
        return;
    do {
        FILETIME written = entry.ftLastWriteTime;
        uint64_t seconds =
            join(written.dwHighDateTime, written.dwLowDateTime) / (NS_PER_SECOND / NS_PER_TICK);
        if (!(entry.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) &&
            narrow(entry.cFileName, name, sizeof name))
            visit(user, &(os_file){name, join(entry.nFileSizeHigh, entry.nFileSizeLow),
                                   (int64_t)seconds - SECONDS_FROM_1601_TO_1970});
    } while (FindNextFileW(listing, &entry));
    FindClose(listing);
}

int os_descriptor_copy(int descriptor, bool *exhausted)
{
    int copy = _dup(descriptor);
    *exhausted = copy < 0 && errno != EBADF;
    if (copy >= 0)
        os_descriptor_close_on_exec(copy);
    return copy;
}

void os_descriptor_close_on_exec(int descriptor)
{
    SetHandleInformation((HANDLE)_get_osfhandle(descriptor), HANDLE_FLAG_INHERIT, 0);
}

void os_descriptor_close(int *descriptor)
{
    if (*descriptor >= 0)
        _close(*descriptor);
    *descriptor = -1;
}
