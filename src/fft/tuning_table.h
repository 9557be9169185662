/* A bounded map from problems to choices, and the lines of text that stand for its entries. */
#ifndef TANDEM_FFT_TUNING_TABLE_H
#define TANDEM_FFT_TUNING_TABLE_H

#include "core/bytes.h"

/* Version 1 of the file may hold this many, so it must never fall. */
#define TUNING_MOST_CHOICES 16384

typedef struct tuning_pair {
    const char *problem;
    const char *choice;
} tuning_pair;

typedef struct tuning_entry {
    tuning_pair pair; /* Points into `text`. */
    uint64_t serial;
    char text[];
} tuning_entry;

typedef struct tuning_table {
    size_t count;
    uint64_t next_serial;
    tuning_entry *entries[TUNING_MOST_CHOICES]; /* Sorted by problem. */
} tuning_table;

/* Makes an empty table, unless there is one. */
gpu_status tuning_table_ensure(tuning_table **table);
void tuning_table_destroy(tuning_table *table);

/* The choice, or NULL. The table may be NULL. */
const char *tuning_table_find(const tuning_table *table, const char *problem);

/* In a full table, a new problem takes the place of the one that was put longest ago. */
gpu_status tuning_table_put(tuning_table *table, tuning_pair pair);

/* Puts all of `from`, which is left empty. It allocates nothing, so it cannot stop half way. */
void tuning_table_move(tuning_table *table, tuning_table *from);

/* Whether both texts are printable, not empty, and within their capacities. */
bool tuning_pair_is_valid(tuning_pair pair);

/* A line is the problem, a tab and the choice. */
void tuning_add_line(bytes *text, tuning_pair pair);

/* Splits the line at `*at` in place, and moves past it. False at `end` or at a malformed line. */
bool tuning_take_line(char **at, const char *end, tuning_pair *pair);

/* The CRC-32 of zlib and PNG. */
uint32_t tuning_crc32(const char *data, size_t size);

#endif
