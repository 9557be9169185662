/* A handle's choices, and their copy in the disk cache.
 *
 * The cache cannot list its keys, so choices are dealt by hash onto a fixed number of entries, the
 * shelves. A writer rereads a shelf just before it replaces it. Two handles thus lose a choice only
 * if they write the same shelf at the same moment, and a lost choice is only timed again. */
#include "fft/tuning.h"

#include "fft/tuning_file.h"
#include "kernel/cache.h"

#include <tandem/tuning.h>

#include <string.h>

#define SHELVES 64
#define SHELF_CHOICES (TUNING_MOST_CHOICES / SHELVES)

typedef struct shelf {
    bytes key;
    bytes lines; /* The newest first. */
    char *next;
} shelf;

static unsigned shelf_of(const char *problem)
{
    return tuning_crc32(problem, strlen(problem)) % SHELVES;
}

/* One that is missing or damaged is empty. */
static shelf open_shelf(const gpu_device *device, unsigned number)
{
    shelf opened = {0};
    tuning_add_header(&opened.key, &device->info);
    bytes_print(&opened.key, "shelf %u of %d", number, SHELVES);
    if (cache_load(&opened.key, &opened.lines))
        opened.next = opened.lines.data;
    return opened;
}

static bool next_on_shelf(shelf *from, tuning_pair *pair)
{
    return from->next && tuning_take_line(&from->next, from->lines.data + from->lines.size, pair);
}

static void close_shelf(shelf *opened)
{
    bytes_free(&opened->key);
    bytes_free(&opened->lines);
}

/* Lines on their way to one shelf. */
typedef struct delivery {
    bytes lines;
    size_t count;
} delivery;

static void add_to_delivery(delivery *to, tuning_pair pair)
{
    if (to->count++ < SHELF_CHOICES)
        tuning_add_line(&to->lines, pair);
}

static void save_to_cache(const gpu_device *device, const tuning_table *fresh)
{
    delivery deliveries[SHELVES] = {0};
    for (size_t i = 0; i < fresh->count; i++) {
        tuning_pair pair = fresh->entries[i]->pair;
        add_to_delivery(&deliveries[shelf_of(pair.problem)], pair);
    }
    for (unsigned number = 0; number < SHELVES; number++) {
        delivery *all = &deliveries[number];
        if (all->count == 0)
            continue;
        shelf old = open_shelf(device, number);
        for (tuning_pair pair; next_on_shelf(&old, &pair);)
            if (!tuning_table_find(fresh, pair.problem))
                add_to_delivery(all, pair);
        if (!all->lines.failed)
            cache_store(&old.key, all->lines.data, all->lines.size);
        close_shelf(&old);
        bytes_free(&all->lines);
    }
}

/* The lock covers the cache too, so that a handle's threads never lose each other's choices. */
static gpu_status keep(gpu_device *device, tuning_table *fresh)
{
    os_lock(&device->tuning_lock);
    gpu_status status = tuning_table_ensure(&device->tuning);
    if (status == GPU_OK) {
        save_to_cache(device, fresh);
        tuning_table_move(device->tuning, fresh);
    }
    os_unlock(&device->tuning_lock);
    return status;
}

static bool find_in_cache(gpu_device *device, const char *problem,
                          char choice[TUNING_CHOICE_CAPACITY])
{
    shelf stored = open_shelf(device, shelf_of(problem));
    tuning_pair pair;
    bool found = false;
    while (!found && next_on_shelf(&stored, &pair))
        found = strcmp(pair.problem, problem) == 0;
    if (found) {
        snprintf(choice, TUNING_CHOICE_CAPACITY, "%s", pair.choice);
        /* If memory runs out, the choice still serves this plan. */
        if (tuning_table_ensure(&device->tuning) == GPU_OK)
            tuning_table_put(device->tuning, pair);
    }
    close_shelf(&stored);
    return found;
}

bool tuning_find(gpu_device *device, const char *problem, bool ask_cache,
                 char choice[TUNING_CHOICE_CAPACITY])
{
    os_lock(&device->tuning_lock);
    const char *own = tuning_table_find(device->tuning, problem);
    if (own)
        snprintf(choice, TUNING_CHOICE_CAPACITY, "%s", own);
    bool found = own || (ask_cache && find_in_cache(device, problem, choice));
    os_unlock(&device->tuning_lock);
    return found;
}

gpu_status tuning_remember(gpu_device *device, const char *problem, const char *choice)
{
    tuning_pair pair = {problem, choice};
    if (!tuning_pair_is_valid(pair))
        return gpu_fail(GPU_ERR_INVALID,
                        "tuning: \"%.200s\" and \"%.200s\" must be printable ASCII, of 1 to %d and "
                        "1 to %d characters",
                        problem, choice, TUNING_PROBLEM_CAPACITY - 1, TUNING_CHOICE_CAPACITY - 1);
    tuning_table *fresh = NULL;
    GPU_TRY(tuning_table_ensure(&fresh));
    gpu_status status = tuning_table_put(fresh, pair);
    if (status == GPU_OK)
        status = keep(device, fresh);
    tuning_table_destroy(fresh);
    return status;
}

void tuning_release(gpu_device *device)
{
    tuning_table_destroy(device->tuning);
}

static gpu_status gather_own(gpu_device *device, tuning_table *all)
{
    gpu_status status = GPU_OK;
    os_lock(&device->tuning_lock);
    for (size_t i = 0; device->tuning && i < device->tuning->count && status == GPU_OK; i++)
        status = tuning_table_put(all, device->tuning->entries[i]->pair);
    os_unlock(&device->tuning_lock);
    return status;
}

/* The handle's own come first, as they are the ones that its plans use. */
static gpu_status gather(gpu_device *device, tuning_table *all)
{
    gpu_status status = gather_own(device, all);
    size_t left_out = 0;
    for (unsigned number = 0; number < SHELVES && status == GPU_OK; number++) {
        shelf stored = open_shelf(device, number);
        for (tuning_pair pair; status == GPU_OK && next_on_shelf(&stored, &pair);) {
            if (tuning_table_find(all, pair.problem))
                continue;
            if (all->count == TUNING_MOST_CHOICES)
                left_out++;
            else
                status = tuning_table_put(all, pair);
        }
        close_shelf(&stored);
    }
    if (left_out)
        log_line(GPU_LOG_WARNING,
                 "tuning: a file holds %d choices, so %zu in the cache are left out",
                 TUNING_MOST_CHOICES, left_out);
    return status;
}

gpu_status fft_tuning_export(gpu_device *device, const char *path)
{
    REQUIRE(device);
    REQUIRE(path);
    tuning_table *all = NULL;
    GPU_TRY(tuning_table_ensure(&all));
    gpu_status status = gather(device, all);
    if (status == GPU_OK)
        status = tuning_file_write(path, &device->info, all);
    tuning_table_destroy(all);
    return status;
}

gpu_status fft_tuning_import(gpu_device *device, const char *path, size_t *imported)
{
    if (imported)
        *imported = 0;
    REQUIRE(device);
    REQUIRE(path);
    tuning_table *fresh = NULL;
    GPU_TRY(tuning_table_ensure(&fresh));
    gpu_status status = tuning_file_read(path, &device->info, fresh);
    size_t count = fresh->count;
    if (status == GPU_OK)
        status = keep(device, fresh);
    if (status == GPU_OK && imported)
        *imported = count;
    tuning_table_destroy(fresh);
    return status;
}
