#include "fft/tuning_table.h"

#include "fft/tuning.h"

#include <stdlib.h>
#include <string.h>

gpu_status tuning_table_ensure(tuning_table **table)
{
    if (!*table)
        *table = calloc(1, sizeof **table);
    return *table ? GPU_OK : fail_host_memory();
}

void tuning_table_destroy(tuning_table *table)
{
    for (size_t i = 0; table && i < table->count; i++)
        free(table->entries[i]);
    free(table);
}

/* Sets `place` to where the problem is, or else to where it belongs. */
static bool locate(const tuning_table *table, const char *problem, size_t *place)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        *place = low + (high - low) / 2;
        int order = strcmp(problem, table->entries[*place]->pair.problem);
        if (order == 0)
            return true;
        if (order < 0)
            high = *place;
        else
            low = *place + 1;
    }
    *place = low;
    return false;
}

const char *tuning_table_find(const tuning_table *table, const char *problem)
{
    size_t place;
    return table && locate(table, problem, &place) ? table->entries[place]->pair.choice : NULL;
}

static size_t find_oldest(const tuning_table *table)
{
    size_t oldest = 0;
    for (size_t i = 1; i < table->count; i++)
        if (table->entries[i]->serial < table->entries[oldest]->serial)
            oldest = i;
    return oldest;
}

static void insert(tuning_table *table, tuning_entry *entry)
{
    tuning_entry **entries = table->entries;
    size_t place;
    bool replaces = locate(table, entry->pair.problem, &place);
    size_t vacant = table->count;
    if (replaces || table->count == TUNING_MOST_CHOICES) {
        vacant = replaces ? place : find_oldest(table);
        free(entries[vacant]);
    } else {
        table->count++;
    }
    /* The entries between the vacant slot and the place move over by one. */
    if (vacant < place)
        memmove(entries + vacant, entries + vacant + 1, (--place - vacant) * sizeof *entries);
    else
        memmove(entries + place + 1, entries + place, (vacant - place) * sizeof *entries);
    entry->serial = table->next_serial++;
    entries[place] = entry;
}

gpu_status tuning_table_put(tuning_table *table, tuning_pair pair)
{
    size_t problem_size = strlen(pair.problem) + 1, choice_size = strlen(pair.choice) + 1;
    tuning_entry *entry = malloc(sizeof *entry + problem_size + choice_size);
    if (!entry)
        return fail_host_memory();
    entry->pair.problem = memcpy(entry->text, pair.problem, problem_size);
    entry->pair.choice = memcpy(entry->text + problem_size, pair.choice, choice_size);
    insert(table, entry);
    return GPU_OK;
}

void tuning_table_move(tuning_table *table, tuning_table *from)
{
    for (size_t i = 0; i < from->count; i++)
        insert(table, from->entries[i]);
    from->count = 0;
}

static bool is_valid(const char *text, size_t capacity)
{
    size_t length = 0;
    while (length < capacity && text[length] >= ' ' && text[length] <= '~')
        length++;
    return length > 0 && length < capacity && text[length] == '\0';
}

bool tuning_pair_is_valid(tuning_pair pair)
{
    return is_valid(pair.problem, TUNING_PROBLEM_CAPACITY) &&
           is_valid(pair.choice, TUNING_CHOICE_CAPACITY);
}

void tuning_add_line(bytes *text, tuning_pair pair)
{
    bytes_print(text, "%s\t%s\n", pair.problem, pair.choice);
}

bool tuning_take_line(char **at, const char *end, tuning_pair *pair)
{
    char *line = *at, *newline = line == end ? NULL : memchr(line, '\n', (size_t)(end - line));
    char *tab = newline ? memchr(line, '\t', (size_t)(newline - line)) : NULL;
    if (!tab || memchr(line, '\0', (size_t)(newline - line)))
        return false;
    *tab = *newline = '\0';
    *pair = (tuning_pair){line, tab + 1};
    if (!tuning_pair_is_valid(*pair))
        return false;
    *at = newline + 1;
    return true;
}

uint32_t tuning_crc32(const char *data, size_t size)
{
    const uint32_t polynomial = 0xEDB88320u;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= (unsigned char)data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
    }
    return ~crc;
}
