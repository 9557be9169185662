/* Probing the backends, and choosing a device by selector. */
#include "core/bytes.h"
#include "core/device.h"

#include <tandem/share.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct probe_result {
    bool done;
    size_t count;
    gpu_device_info devices[MAX_BACKEND_DEVICES];
    char reason[1024]; /* Why there are none. */
} probe_result;

typedef struct candidate {
    size_t backend;
    size_t index;
    const gpu_device_info *info;
} candidate;

typedef struct ranking {
    size_t count;
    candidate best_first[MAX_BACKENDS * MAX_BACKEND_DEVICES];
} ranking;

#define ANY_BACKEND SIZE_MAX

static void run_probe(const backend_entry *entry, probe_result *result)
{
    gpu_status status = GPU_OK;
    if (!entry->backend)
        snprintf(result->reason, sizeof result->reason, "this build of Tandem leaves it out");
    else
        status = entry->backend->probe(result->devices, &result->count);
    /* A want of memory may pass, so it is not taken for the backend's last word. */
    result->done = status != GPU_ERR_NO_MEMORY;
    if (status != GPU_OK) {
        result->count = 0;
        snprintf(result->reason, sizeof result->reason, "%s", gpu_last_error());
    }
    for (size_t i = 0; i < result->count; i++) {
        gpu_device_info *info = &result->devices[i];
        snprintf(info->backend, sizeof info->backend, "%s", entry->name);
        snprintf(info->selector, sizeof info->selector, "%s:%zu", entry->name, i);
    }
}

static const probe_result *probe(size_t backend)
{
    static probe_result results[MAX_BACKENDS];
    static const probe_result unfinished = {.reason = "out of memory"};
    os_mutex *lock = os_global_mutex(OS_GLOBAL_PROBE);
    os_lock(lock);
    if (!results[backend].done)
        run_probe(&backend_table[backend], &results[backend]);
    const probe_result *result = results[backend].done ? &results[backend] : &unfinished;
    os_unlock(lock);
    return result;
}

static gpu_status rank_devices(size_t only_backend, ranking *ranked)
{
    bool is_whole = true;
    ranked->count = 0;
    for (int kind = GPU_DEVICE_DISCRETE; kind <= GPU_DEVICE_SOFTWARE; kind++) {
        for (size_t backend = 0; gpu_backend_name(backend); backend++) {
            if (only_backend != ANY_BACKEND && only_backend != backend)
                continue;
            const probe_result *found = probe(backend);
            is_whole &= found->done;
            for (size_t i = 0; i < found->count; i++)
                if ((int)found->devices[i].kind == kind)
                    ranked->best_first[ranked->count++] =
                        (candidate){backend, i, &found->devices[i]};
        }
    }
    return is_whole ? GPU_OK
                    : gpu_fail(GPU_ERR_NO_MEMORY, "memory ran out while devices were listed");
}

/* Unlike tolower(), the same in every locale. */
static int ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool starts_like(const char *text, const char *prefix, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (ascii_lower(text[i]) != ascii_lower(prefix[i]))
            return false;
    return true;
}

static bool name_holds(const char *name, const char *part)
{
    for (; *name; name++)
        if (starts_like(name, part, strlen(part)))
            return true;
    return false;
}

static gpu_status find_backend(const char *name, size_t length, size_t *backend)
{
    char known[128] = "";
    for (*backend = 0; gpu_backend_name(*backend); ++*backend) {
        const char *other = gpu_backend_name(*backend);
        if (strlen(other) == length && starts_like(other, name, length))
            return GPU_OK;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", other);
    }
    return gpu_fail(GPU_ERR_INVALID, "\"%.*s\" is not a backend; the backends are %s", (int)length,
                    name, known);
}

/* One clause for each backend in question: its devices, or why it has none. */
static void describe_backends(size_t only_backend, bytes *text)
{
    for (size_t backend = 0; gpu_backend_name(backend); backend++) {
        if (only_backend != ANY_BACKEND && only_backend != backend)
            continue;
        const probe_result *found = probe(backend);
        bytes_print(text, "%s%s: %s", text->size ? "; " : "", gpu_backend_name(backend),
                    found->count ? "found " : found->reason);
        for (size_t i = 0; i < found->count; i++)
            bytes_print(text, "%s%s (%s)", i ? ", " : "", found->devices[i].selector,
                        found->devices[i].name);
    }
}

static void keep_matches(ranking *ranked, const char *filter)
{
    /* Longer runs of digits are model numbers, as in "cuda:4090". */
    size_t digits = strspn(filter, "0123456789"), kept = 0;
    bool is_index = digits > 0 && digits <= 2 && !filter[digits];
    for (size_t i = 0; i < ranked->count; i++) {
        const candidate *next = &ranked->best_first[i];
        if (is_index ? next->index == strtoul(filter, NULL, 10)
                     : !*filter || name_holds(next->info->name, filter))
            ranked->best_first[kept++] = *next;
    }
    ranked->count = kept;
}

/* Fails unless there is a match. */
static gpu_status find_matches(const char *selector, bool warns, ranking *ranked)
{
    if (!selector || !*selector)
        selector = os_variable("TANDEM_DEVICE");

    size_t backend = ANY_BACKEND;
    const char *filter = "";
    if (selector) {
        size_t length = strcspn(selector, ":");
        GPU_TRY(find_backend(selector, length, &backend));
        filter = selector + length + (selector[length] == ':');
    }
    GPU_TRY(rank_devices(backend, ranked));
    keep_matches(ranked, filter);

    bytes found = {0};
    describe_backends(backend, &found);
    const char *detail = found.failed ? "" : found.data;
    if (!ranked->count && selector)
        set_error("no device matches \"%s\". %s", selector, detail);
    else if (!ranked->count)
        set_error("no device was found. %s", detail);
    else if (warns && ranked->best_first[0].info->kind == GPU_DEVICE_SOFTWARE && !*filter)
        log_line(GPU_LOG_WARNING,
                 "no GPU was found, so this runs slowly on the CPU. If there is one, its driver is "
                 "missing or hidden from this process. %s",
                 detail);
    bytes_free(&found);
    return ranked->count ? GPU_OK : GPU_ERR_UNAVAILABLE;
}

static gpu_status open_by_index(gpu_device *device, const void *index)
{
    return device->backend->device_create(device, *(const size_t *)index);
}

static gpu_status open_candidate(const candidate *chosen, gpu_device **out)
{
    return device_create(backend_table[chosen->backend].backend, chosen->info, open_by_index,
                         &chosen->index, out);
}

gpu_status gpu_device_open(const char *selector, gpu_device **out)
{
    REQUIRE(out);
    *out = NULL;
    ranking ranked;
    GPU_TRY(find_matches(selector, true, &ranked));
    return open_candidate(&ranked.best_first[0], out);
}

gpu_status gpu_device_open_twin(const gpu_device *device, gpu_device **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    const gpu_device_info *info = &device->info;
    bytes found = {0};
    for (size_t backend = 0; gpu_backend_name(backend); backend++) {
        if (strcmp(gpu_backend_name(backend), info->backend) == 0)
            continue;
        const probe_result *other = probe(backend);
        for (size_t i = 0; i < other->count; i++) {
            if (memcmp(other->devices[i].uuid, info->uuid, sizeof info->uuid) == 0) {
                bytes_free(&found);
                return open_candidate(&(candidate){backend, i, &other->devices[i]}, out);
            }
        }
        describe_backends(backend, &found);
    }
    set_error("%s (%s) has no twin: no device of another backend has its UUID, %s. %s",
              info->selector, info->name, format_uuid(info->uuid).text,
              found.failed ? "" : found.data);
    bytes_free(&found);
    return GPU_ERR_UNAVAILABLE;
}

const char *gpu_backend_name(size_t index)
{
    return index < MAX_BACKENDS ? backend_table[index].name : NULL;
}

gpu_status gpu_backend_check(const char *backend)
{
    REQUIRE(backend);
    size_t index;
    GPU_TRY(find_backend(backend, strlen(backend), &index));
    const probe_result *found = probe(index);
    return found->count ? GPU_OK : gpu_fail(GPU_ERR_UNAVAILABLE, "%s", found->reason);
}

size_t gpu_device_count(void)
{
    ranking ranked;
    rank_devices(ANY_BACKEND, &ranked);
    return ranked.count;
}

static gpu_status describe(const ranking *ranked, size_t index, gpu_device_info *info)
{
    if (index >= ranked->count)
        return gpu_fail(GPU_ERR_RANGE, "there is no device %zu; the count is %zu", index,
                        ranked->count);
    gpu_device_info described = *ranked->best_first[index].info;
    GPU_TRY(restrict_device_info(&described));
    return WRITE_SIZED(gpu_device_info, info, &described);
}

gpu_status gpu_device_describe(size_t index, gpu_device_info *info)
{
    REQUIRE(info);
    ranking ranked;
    GPU_TRY(rank_devices(ANY_BACKEND, &ranked));
    return describe(&ranked, index, info);
}

gpu_status gpu_device_find(const char *selector, size_t index, gpu_device_info *info)
{
    REQUIRE(info);
    ranking ranked;
    GPU_TRY(find_matches(selector, false, &ranked));
    return describe(&ranked, index, info);
}
