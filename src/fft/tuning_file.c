#include "fft/tuning_file.h"

#include "fft/tuning.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE "tandem-tuning "
#define VERSION 1
#define TRAILER_FORMAT "crc32 %08" PRIx32 "\n"
#define TRAILER_BYTES (sizeof "crc32 01234567\n" - 1)
#define FILE_LIMIT (35 * MIB)

_Static_assert((TUNING_PROBLEM_CAPACITY + TUNING_CHOICE_CAPACITY) * TUNING_MOST_CHOICES <
                   FILE_LIMIT,
               "every exported file must be readable");

enum {
    FIELD_BACKEND,
    FIELD_DEVICE,
    FIELD_DRIVER,
    FIELD_LIMITS,
    FIELD_COUNT
};

static const struct {
    const char *start;
    bool must_match; /* Otherwise the choices still work, and a difference only earns a warning. */
} fields[FIELD_COUNT] = {
    [FIELD_BACKEND] = {"backend ", true},
    [FIELD_DEVICE] = {"device ", true},
    [FIELD_DRIVER] = {"driver ", false},
    [FIELD_LIMITS] = {"limits ", false},
};

typedef struct header {
    char values[FIELD_COUNT][256];
} header;

static header header_of(const gpu_device_info *info)
{
    header made;
    const size_t room = sizeof made.values[0];
    snprintf(made.values[FIELD_BACKEND], room, "%s", info->backend);
    snprintf(made.values[FIELD_DEVICE], room, "%s", info->name);
    snprintf(made.values[FIELD_DRIVER], room, "%s", info->driver);
    snprintf(made.values[FIELD_LIMITS], room,
             "shared=%u threads=%u groups=%u,%u,%u capabilities=0x%" PRIx64, info->max_shared_bytes,
             info->max_group_threads, info->max_group_count[0], info->max_group_count[1],
             info->max_group_count[2], info->capabilities);
    /* Some drivers describe themselves on several lines. */
    for (int field = 0; field < FIELD_COUNT; field++)
        for (char *at = made.values[field]; *at; at++)
            if ((unsigned char)*at < ' ')
                *at = ' ';
    return made;
}

void tuning_add_header(bytes *text, const gpu_device_info *info)
{
    header ours = header_of(info);
    bytes_print(text, SIGNATURE "%d\n", VERSION);
    for (int field = 0; field < FIELD_COUNT; field++)
        bytes_print(text, "%s%s\n", fields[field].start, ours.values[field]);
}

gpu_status tuning_file_write(const char *path, const gpu_device_info *info,
                             const tuning_table *table)
{
    bytes text = {0};
    tuning_add_header(&text, info);
    for (size_t i = 0; i < table->count; i++)
        tuning_add_line(&text, table->entries[i]->pair);
    bytes_print(&text, TRAILER_FORMAT, tuning_crc32(text.data, text.size));
    gpu_status status = bytes_check(&text);
    const char *failure =
        status == GPU_OK ? os_file_save(path, &(os_bytes){text.data, text.size}, 1) : NULL;
    if (failure)
        status = gpu_fail(GPU_ERR_IO, "tuning: cannot write \"%s\": %s", path, failure);
    bytes_free(&text);
    return status;
}

typedef struct reader {
    const char *path;
    char *at, *end;
    size_t line; /* The number of the one at `at`. */
} reader;

static gpu_status fail_malformed(const reader *file)
{
    return gpu_fail(GPU_ERR_INVALID, "tuning: line %zu of \"%s\" is malformed; export it again",
                    file->line, file->path);
}

/* The version comes first, since a later one may change all the rest, the checksum included. */
static gpu_status check_version(const reader *file)
{
    bool is_signed = strncmp(file->at, SIGNATURE, strlen(SIGNATURE)) == 0;
    const char *digits = is_signed ? file->at + strlen(SIGNATURE) : "";
    unsigned long version = *digits >= '1' && *digits <= '9' ? strtoul(digits, NULL, 10) : 0;
    if (version == 0)
        return gpu_fail(GPU_ERR_INVALID,
                        "tuning: \"%s\" is not a tuning file; fft_tuning_export() writes one",
                        file->path);
    if (version > VERSION)
        return gpu_fail(
            GPU_ERR_UNSUPPORTED,
            "tuning: \"%s\" is in format %lu, and Tandem %s reads up to %d; use a later "
            "release, or tune again",
            file->path, version, gpu_version(), VERSION);
    return GPU_OK;
}

static gpu_status take_trailer(reader *file)
{
    size_t size = (size_t)(file->end - file->at), body = size - MIN(size, TRAILER_BYTES);
    char wanted[TRAILER_BYTES + 1];
    snprintf(wanted, sizeof wanted, TRAILER_FORMAT, tuning_crc32(file->at, body));
    file->end = file->at + body;
    if (strcmp(file->end, wanted) != 0)
        return gpu_fail(GPU_ERR_INVALID,
                        "tuning: \"%s\" was cut short or altered, as its checksum does not match; "
                        "export it again",
                        file->path);
    return GPU_OK;
}

/* Sets `rest` to what follows `start` on the next line. */
static gpu_status take_field(reader *file, const char *start, const char **rest)
{
    char *newline = memchr(file->at, '\n', (size_t)(file->end - file->at));
    if (!newline || strncmp(file->at, start, strlen(start)) != 0)
        return fail_malformed(file);
    *newline = '\0';
    *rest = file->at + strlen(start);
    file->at = newline + 1;
    file->line++;
    return GPU_OK;
}

static gpu_status take_choices(reader *file, tuning_table *table)
{
    tuning_pair pair;
    for (; tuning_take_line(&file->at, file->end, &pair); file->line++) {
        if (table->count == TUNING_MOST_CHOICES)
            return gpu_fail(GPU_ERR_INVALID, "tuning: \"%s\" has over %d choices; export it again",
                            file->path, TUNING_MOST_CHOICES);
        GPU_TRY(tuning_table_put(table, pair));
    }
    return file->at == file->end ? GPU_OK : fail_malformed(file);
}

static gpu_status compare(const char *path, const char *const theirs[FIELD_COUNT],
                          const gpu_device_info *info)
{
    header ours = header_of(info);
    for (int field = 0; field < FIELD_COUNT; field++) {
        if (strcmp(theirs[field], ours.values[field]) == 0)
            continue;
        if (fields[field].must_match)
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "tuning: \"%s\" is for the %s\"%.255s\", not \"%s\"; tune on this one",
                            path, fields[field].start, theirs[field], ours.values[field]);
        log_line(GPU_LOG_WARNING,
                 "tuning: \"%s\" was timed with the %s\"%.255s\", not \"%s\"; other choices may be "
                 "faster here",
                 path, fields[field].start, theirs[field], ours.values[field]);
    }
    return GPU_OK;
}

static gpu_status parse(reader *file, const gpu_device_info *info, tuning_table *table)
{
    GPU_TRY(check_version(file));
    GPU_TRY(take_trailer(file));
    const char *version, *theirs[FIELD_COUNT];
    GPU_TRY(take_field(file, SIGNATURE, &version));
    for (int field = 0; field < FIELD_COUNT; field++)
        GPU_TRY(take_field(file, fields[field].start, &theirs[field]));
    GPU_TRY(take_choices(file, table));
    return compare(file->path, theirs, info);
}

static gpu_status read_whole(const char *path, bytes *text)
{
    int file;
    uint64_t size = 0;
    bool failed = os_file_open(path, &file, &size) || size > FILE_LIMIT;
    if (!failed && bytes_extend(text, (size_t)size))
        failed = os_file_read_at(file, 0, text->data, text->size) != NULL;
    os_descriptor_close(&file);
    if (failed)
        return gpu_fail(GPU_ERR_IO,
                        "tuning: cannot read \"%s\"; it must be a readable file of at most %" PRIu64
                        " MiB",
                        path, FILE_LIMIT / MIB);
    return bytes_check(text);
}

gpu_status tuning_file_read(const char *path, const gpu_device_info *info, tuning_table *table)
{
    bytes text = {0};
    gpu_status status = read_whole(path, &text);
    if (status == GPU_OK)
        status = parse(&(reader){path, text.data, text.data + text.size, 1}, info, table);
    bytes_free(&text);
    return status;
}
