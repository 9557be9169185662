/* Results go to stdout as tables, and to a JSON document of the same rows. */
#ifndef TANDEM_BENCH_REPORT_H
#define TANDEM_BENCH_REPORT_H

#include "cli.h"

#include <stdio.h>

/* In place of its decimals, makes the last column one of text. */
#define LABEL (-1)

typedef struct column {
    const char *key; /* NULL after the last. */
    const char *title;
    int decimals;
} column;

typedef struct report {
    const char *path; /* NULL if the document is not wanted. */
    FILE *json;       /* Writes to `text`. */
    char *text;
    size_t text_size;
    const column *columns;
    bool has_devices, has_rows, section_open;
} report;

/* The file is replaced by report_finish() and not before, so a run cut short loses nothing. */
void report_open(report *out, const char *path);
void report_device(report *out, const gpu_device_info *info);
void report_section(report *out, const char *key, const char *title, const column *columns);
/* One value for each column of numbers; NaN for one that was not measured. `label` may be NULL. */
void report_row(report *out, const char *name, const double *values, const char *label);
void report_finish(report *out);

/* A line on stderr that the next one, or a row, replaces. */
void show_progress(const char *step, const char *name);
/* A line on stderr that stays. */
void show_problem(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
