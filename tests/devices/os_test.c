/* src/core/os.h, on any system. It needs no test library, so that it can be built for Windows.
 *
 * Usage: tandem-os-test FOLDER */
#include "core/os.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TASKS 1000
#define PATH_BYTES 1024
#define FOREIGN "Gr\xC3\xBC\xC3\x9F\xE6\x97\xA5"

static int failures;

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static void expect(bool holds, const char *condition, int line)
{
    if (!holds)
        printf("line %d: %s does not hold\n", line, condition);
    failures += !holds;
}

typedef struct tally {
    os_mutex mutex;
    size_t sum;
    bool was_free;
} tally;

static void add_index(void *context, size_t index)
{
    tally *shared = context;
    os_lock(os_global_mutex(OS_GLOBAL_LOG));
    size_t before = shared->sum;
    if (index % 100 == 0)
        os_sleep_ns(100000);
    shared->sum = before + index;
    os_unlock(os_global_mutex(OS_GLOBAL_LOG));
}

static void try_to_lock(void *context)
{
    /* More than the stack that Windows gives a thread unasked. */
    volatile char deep[OS_THREAD_STACK_BYTES / 2];
    deep[0] = 1;
    tally *shared = context;
    shared->was_free = os_try_lock(&shared->mutex) && deep[0];
    if (shared->was_free)
        os_unlock(&shared->mutex);
}

static bool is_free_for_others(tally *shared)
{
    os_thread other = {try_to_lock, shared};
    EXPECT(os_thread_start(&other));
    os_thread_join(&other);
    return shared->was_free;
}

static void test_threads(void)
{
    tally shared = {0};
    os_run_parallel(add_index, &shared, TASKS);
    EXPECT(shared.sum == TASKS * (TASKS - 1) / 2);
    os_mutex_init(&shared.mutex);
    os_lock(&shared.mutex);
    EXPECT(os_try_lock(&shared.mutex));
    os_unlock(&shared.mutex);
    EXPECT(!is_free_for_others(&shared));
    os_unlock(&shared.mutex);
    EXPECT(is_free_for_others(&shared));
    os_mutex_destroy(&shared.mutex);

    const uint64_t pause = 20000000;
    uint64_t start = os_now_ns();
    os_sleep_ns(pause);
    uint64_t slept = os_now_ns() - start;
    EXPECT(slept >= pause * 9 / 10 && slept < pause * 500);
}

static void test_variables(void)
{
#ifdef _WIN32
    _wputenv(L"TANDEM_OS_TEST=Gr\u00FC\u00DF\u65E5");
#else
    setenv("TANDEM_OS_TEST", FOREIGN, true);
#endif
    const char *value = os_variable("TANDEM_OS_TEST");
    EXPECT(value && strcmp(value, FOREIGN) == 0 && value == os_variable("TANDEM_OS_TEST"));
    EXPECT(!os_variable("TANDEM_OS_TEST_UNSET"));
    char folder[PATH_BYTES];
    EXPECT(!os_user_cache_directory(folder, 2));
    EXPECT(os_user_cache_directory(folder, sizeof folder) || !os_variable(OS_NAME("HOME", "TEMP")));
}

static bool prints_half_as(const char *wanted)
{
    volatile double half = 0.5;
    char text[16];
    snprintf(text, sizeof text, "%.1f", half);
    return strcmp(text, wanted) == 0 && strtod(wanted, NULL) == half;
}

static void test_locale(void)
{
    if (!setlocale(LC_NUMERIC, OS_NAME("de_DE.UTF-8", "German"))) {
        printf("The test of locales needs a German one.\n");
        return;
    }
    void *outer = os_locale_use_c();
    os_locale_restore(os_locale_use_c());
    EXPECT(prints_half_as("0.5"));
    os_locale_restore(outer);
    EXPECT(prints_half_as("0,5"));
    setlocale(LC_NUMERIC, "C");
}

static void test_libraries(void)
{
    const char *name = OS_NAME("libc.so.6", "msvcrt.dll");
    void *library = os_library_open(name);
    int (*absolute)(int);
    EXPECT(library && library == os_library_if_loaded(name));
    EXPECT(os_library_function(library, "abs", &absolute) && absolute(-3) == 3);
    EXPECT(!os_library_function(library, "tandem_has_no_such_function", &absolute));
    EXPECT(!os_library_open("no/such/library") && !os_library_if_loaded("no-such-library"));
}

typedef struct listing {
    int count;
    uint64_t size;
    int64_t modified;
} listing;

static void note_file(void *user, const os_file *file)
{
    listing *seen = user;
    *seen = (listing){seen->count + 1, file->size, file->modified};
    EXPECT(strcmp(file->name, FOREIGN) == 0);
}

static bool holds(const char *path, const char *wanted)
{
    size_t size;
    char *data = os_file_read(path, strlen(wanted), &size);
    bool same = data && size == strlen(wanted) && memcmp(data, wanted, size) == 0;
    free(data);
    return same;
}

static void test_reading(const char *path)
{
    int file;
    uint64_t size;
    char part[3];
    bool exhausted;
    EXPECT(!os_file_open(path, &file, &size) && size == 7);
    int copy = os_descriptor_copy(file, &exhausted);
    os_descriptor_close(&file);
    EXPECT(file == -1 && copy >= 0);
    EXPECT(!os_file_read_at(copy, 4, part, 3) && memcmp(part, "two", 3) == 0);
    EXPECT(os_file_read_at(copy, 5, part, 3) && os_file_read_at(copy, UINT64_C(1) << 32, part, 1));
    os_descriptor_close(&copy);
    EXPECT(os_descriptor_copy(999, &exhausted) == -1 && !exhausted);
}

/* The folder's name is past the 260 characters that Windows takes unasked. */
static void test_files(const char *root)
{
    char folder[PATH_BYTES / 2], path[PATH_BYTES], inner[PATH_BYTES];
    snprintf(folder, sizeof folder, "%s/" FOREIGN "/%0150d/%0150d", root, 1, 2);
    snprintf(path, sizeof path, "%s/" FOREIGN, folder);
    snprintf(inner, sizeof inner, "%s/inner", folder);
    EXPECT(os_make_directories(inner) && os_make_directories(inner) && os_file_remove(path));

    const os_bytes parts[] = {{"one\n", 4}, {"", 0}, {"two", 3}};
    EXPECT(!os_file_save(path, parts, 1) && holds(path, "one\n"));
    EXPECT(!os_file_save(path, parts + 2, 1) && holds(path, "two"));
    EXPECT(os_file_replace(path, parts, 3) && holds(path, "one\ntwo"));
    size_t size;
    EXPECT(!os_file_read(path, 6, &size) && !os_file_read(inner, SIZE_MAX, &size));
    EXPECT(os_file_save(inner, parts, 1) && !os_file_replace(inner, parts, 1));
    test_reading(path);

    listing seen = {0};
    os_file_touch(path);
    os_list_files(folder, note_file, &seen);
    EXPECT(seen.count == 1 && seen.size == 7 && llabs(seen.modified - time(NULL)) < 600);
    EXPECT(os_file_remove(path) && !holds(path, "one\ntwo") && !os_file_remove(inner));
    snprintf(path, sizeof path, "%s/missing/file", folder);
    const char *failure = os_file_save(path, parts, 1);
    EXPECT(failure && *failure && !strchr(failure, '\n'));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    test_threads();
    test_variables();
    test_locale();
    test_libraries();
    test_files(argv[1]);
    printf("%d expectations failed.\n", failures);
    return failures != 0;
}
