/* An entry is one file, named by the hash of its key: the value, the key, then a trailer. The key
 * is compared in full, so a collision of names is only a miss. */
#include "kernel/cache.h"

#include "core/os.h"

#include <tandem/cache.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CACHE_LIMIT GIB
#define ENTRY_LIMIT (256 * MIB)
/* Pruning lists the folder, so it is done at the first store and then after this many bytes. */
#define PRUNE_INTERVAL (64 * MIB)
/* A partial file that is left alone for this long has lost its writer. If not, one store fails. */
#define ABANDONED_SECONDS 60
#define ENTRY_SUFFIX ".tandem"
#define HASH_DIGITS 16
#define DIRECTORY_CAPACITY sizeof(((gpu_cache_info *)NULL)->directory)
#define NAME_CAPACITY 96
#define PATH_CAPACITY (DIRECTORY_CAPACITY + NAME_CAPACITY)

typedef struct trailer {
    uint64_t key_size;
    uint64_t value_hash;
} trailer;

/* Each step is a bijection of the state, so a change within one word always changes the hash. */
static uint64_t hash_bytes(const char *data, size_t size)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15u;
    uint64_t hash = (size + 1) * golden_ratio;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, data + at, sizeof word);
        else
            memcpy(&word, data + at, size - at);
        hash = (hash ^ word) * golden_ratio;
        hash ^= hash >> 29;
    }
    return hash;
}

static bool find_directory(char directory[DIRECTORY_CAPACITY])
{
    const char *chosen = os_variable("TANDEM_CACHE_DIR");
    char parent[DIRECTORY_CAPACITY - sizeof "/tandem"];
    directory[0] = '\0';
    if (chosen && strlen(chosen) < DIRECTORY_CAPACITY)
        snprintf(directory, DIRECTORY_CAPACITY, "%s", chosen);
    else if (!chosen && os_user_cache_directory(parent, sizeof parent))
        snprintf(directory, DIRECTORY_CAPACITY, "%s/tandem", parent);
    return directory[0] != '\0';
}

static bool find_entry(const bytes *key, char directory[DIRECTORY_CAPACITY],
                       char path[PATH_CAPACITY])
{
    if (key->failed || !find_directory(directory))
        return false;
    snprintf(path, PATH_CAPACITY, "%s/%016" PRIx64 ENTRY_SUFFIX, directory,
             hash_bytes(key->data, key->size));
    return true;
}

static bool holds_key(const char *file, size_t size, const bytes *key, size_t *value_size)
{
    trailer end;
    if (size < sizeof end + key->size)
        return false;
    memcpy(&end, file + size - sizeof end, sizeof end);
    *value_size = size - sizeof end - key->size;
    return end.key_size == key->size && memcmp(file + *value_size, key->data, key->size) == 0 &&
           end.value_hash == hash_bytes(file, *value_size);
}

bool cache_load(const bytes *key, bytes *value)
{
    char directory[DIRECTORY_CAPACITY], path[PATH_CAPACITY];
    size_t size, value_size;
    char *file = find_entry(key, directory, path) ? os_file_read(path, ENTRY_LIMIT, &size) : NULL;
    if (!file)
        return false;
    if (!holds_key(file, size, key, &value_size)) {
        log_line(GPU_LOG_DEBUG, "cache entry %s is damaged and will be rebuilt", path);
        free(file);
        return false;
    }
    os_file_touch(path);
    file[value_size] = '\0';
    *value = (bytes){.data = file, .size = value_size, .capacity = size};
    return true;
}

void cache_store(const bytes *key, const void *value, size_t size)
{
    static _Atomic uint64_t since_pruning = PRUNE_INTERVAL;
    char directory[DIRECTORY_CAPACITY], path[PATH_CAPACITY];
    uint64_t total = (uint64_t)size + key->size + sizeof(trailer);
    if (total > ENTRY_LIMIT || !find_entry(key, directory, path))
        return;
    /* Before the write, so that even processes that all die in their first clear up in turn. */
    if (atomic_fetch_add(&since_pruning, total) >= PRUNE_INTERVAL) {
        since_pruning = 0;
        cache_prune(CACHE_LIMIT);
    }
    trailer end = {key->size, hash_bytes(value, size)};
    const os_bytes parts[] = {{value, size}, {key->data, key->size}, {&end, sizeof end}};
    if (!os_make_directories(directory) || !os_file_replace(path, parts, COUNT_OF(parts)))
        log_line(GPU_LOG_DEBUG, "cache entry %s could not be written", path);
}

typedef struct listed_entry {
    char name[NAME_CAPACITY];
    uint64_t size;
    int64_t used;
    bool is_abandoned;
} listed_entry;

typedef struct listing {
    gpu_cache_info info;
    int64_t now;
    bytes entries; /* Of listed_entry. */
} listing;

/* The folder may hold other files. Partial writes, whose names go on, count as entries. */
static void note_file(void *user, const os_file *file)
{
    listing *list = user;
    if (strspn(file->name, "0123456789abcdef") != HASH_DIGITS ||
        strncmp(file->name + HASH_DIGITS, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX)) != 0 ||
        strlen(file->name) >= NAME_CAPACITY)
        return;
    bool is_partial = file->name[HASH_DIGITS + strlen(ENTRY_SUFFIX)] != '\0';
    listed_entry entry = {.size = file->size,
                          .used = file->modified,
                          .is_abandoned =
                              is_partial && file->modified < list->now - ABANDONED_SECONDS};
    snprintf(entry.name, sizeof entry.name, "%s", file->name);
    bytes_add(&list->entries, &entry, sizeof entry);
    list->info.entries++;
    list->info.bytes += file->size;
}

static void list_entries(listing *list)
{
    *list = (listing){.now = time(NULL)};
    if (find_directory(list->info.directory))
        os_list_files(list->info.directory, note_file, list);
}

static int least_wanted_first(const void *a, const void *b)
{
    const listed_entry *one = a, *other = b;
    if (one->is_abandoned != other->is_abandoned)
        return one->is_abandoned ? -1 : 1;
    return (one->used > other->used) - (one->used < other->used);
}

/* With GPU_ERR_IO, `stuck` names a file that could not be removed. It sets no message. */
static gpu_status remove_down_to(uint64_t limit, char stuck[PATH_CAPACITY])
{
    listing list;
    list_entries(&list);
    listed_entry *entries = (listed_entry *)list.entries.data;
    size_t count = list.entries.size / sizeof *entries;
    if (count)
        qsort(entries, count, sizeof *entries, least_wanted_first);
    stuck[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        if (limit && list.info.bytes <= limit && !entries[i].is_abandoned)
            break;
        char path[PATH_CAPACITY];
        snprintf(path, sizeof path, "%s/%s", list.info.directory, entries[i].name);
        if (os_file_remove(path))
            list.info.bytes -= entries[i].size;
        else
            memcpy(stuck, path, sizeof path);
    }
    gpu_status status = stuck[0] ? GPU_ERR_IO : list.entries.failed ? GPU_ERR_NO_MEMORY : GPU_OK;
    bytes_free(&list.entries);
    return status;
}

void cache_prune(uint64_t limit)
{
    char stuck[PATH_CAPACITY];
    remove_down_to(limit, stuck);
}

gpu_status gpu_cache_clear(void)
{
    char stuck[PATH_CAPACITY];
    gpu_status status = remove_down_to(0, stuck);
    if (status == GPU_ERR_IO)
        return gpu_fail(GPU_ERR_IO, "cannot remove %s; check the folder's permissions", stuck);
    return status == GPU_OK ? GPU_OK : fail_host_memory();
}

gpu_status gpu_cache_get_info(gpu_cache_info *info)
{
    REQUIRE(info);
    listing list;
    list_entries(&list);
    bytes_free(&list.entries);
    return WRITE_SIZED(gpu_cache_info, info, &list.info);
}
