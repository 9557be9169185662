#include "cache_folder.h"

#include "core/os.h"

#include <unistd.h>

#define PATH_CAPACITY 1024

static char *join(const char *folder, const char *name, char path[PATH_CAPACITY])
{
    snprintf(path, PATH_CAPACITY, "%s/%s", folder, name);
    return path;
}

const char *path_in(const char *folder, const char *name)
{
    return join(folder, name, new_memory(PATH_CAPACITY));
}

static void remove_file(void *folder, const os_file *file)
{
    os_file_remove(join(folder, file->name, (char[PATH_CAPACITY]){0}));
}

static void remove_folder(void *folder)
{
    os_list_files(folder, remove_file, folder);
    rmdir(folder);
}

const char *use_empty_cache(void)
{
    const char *parent = os_variable("TMPDIR");
    char *folder = join(parent ? parent : "/tmp", "tandem-test-XXXXXX", new_memory(PATH_CAPACITY));
    assert_non_null(mkdtemp(folder));
    after_test(remove_folder, folder);
    set_variable("TANDEM_CACHE_DIR", folder);
    return folder;
}

static void halve_file(void *folder, const os_file *file)
{
    assert_int_equal(truncate(path_in(folder, file->name), (off_t)(file->size / 2)), 0);
}

void halve_files(const char *folder)
{
    os_list_files(folder, halve_file, (void *)folder);
}
