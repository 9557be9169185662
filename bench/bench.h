/* The parts of `tandem bench`. docs/performance.md describes the method. */
#ifndef TANDEM_BENCH_BENCH_H
#define TANDEM_BENCH_BENCH_H

#include "contender.h"

#include <stdio.h>

#define MAX_ROUNDS 99

typedef struct bench_settings {
    size_t data_bytes;
    int rounds;
    const char *filter; /* NULL for every case. */
} bench_settings;

/* Results go to stdout as tables, and to a JSON document of the same rows. */
typedef struct report {
    const char *path; /* NULL if the document is not wanted. */
    FILE *json;       /* Writes to `text`. */
    char *text;
    size_t text_size;
    const struct column *columns;
    bool has_devices, has_rows, section_open;
} report;

typedef struct column {
    const char *key; /* NULL after the last. */
    const char *title;
    int decimals;
} column;

/* The file is replaced by report_finish() and not before, so a failed run loses nothing. */
void report_open(report *out, const char *path);
void report_device(report *out, const gpu_device_info *info);
void report_section(report *out, const char *key, const char *title, const column *columns);
/* One value for each column; NaN for one that was not measured. */
void report_row(report *out, const char *name, const double *values);
void report_finish(report *out);

/* A line on stderr that the next one, or a row, replaces. */
void show_progress(const char *step, const char *name);

double median(double *values, int count);

/* Tandem and, if this build can call it, its backend's library, each with the same samples. */
typedef struct contest {
    gpu_device *device;
    const bench_settings *settings;
    size_t buffer_bytes;
    int count;
    const contender_ops *ops[2];
    void *selves[2];
    size_t sample_size; /* Of the samples now in the source buffers. */
} contest;

contest contest_open(gpu_device *device, const bench_settings *settings, size_t buffer_bytes);
void contest_close(contest *match);
void contest_plan(contest *match, const test_signal *signal, bool in_place);
/* Fails unless each contender's result is right. */
void contest_check(contest *match, const test_signal *signal);
/* The median seconds per transform of each, from `runs` runs of `queued` transforms a round. */
void contest_time(contest *match, const test_signal *signal, int queued, int runs,
                  double seconds[2]);

/* The suite's case at `index`, batched to fill the data; false past the last. */
bool suite_case(const bench_settings *settings, size_t index, test_signal *signal);
/* Whether the filter takes it, it fits the data, and the device has its precision. */
bool case_is_wanted(const bench_settings *settings, const gpu_device *device,
                    const test_signal *signal);

void bench_suite(gpu_device *device, const bench_settings *settings, report *out);
void bench_latency(gpu_device *device, const bench_settings *settings, report *out);
void bench_planning(gpu_device *device, const bench_settings *settings, report *out);
void bench_pipeline(gpu_device *device, const bench_settings *settings, report *out);
void bench_sharing(gpu_device *device, const bench_settings *settings, report *out);

/* Prints the seconds that this process takes to plan the case of that name. */
void time_one_plan(gpu_device *device, const bench_settings *settings, const char *name);

#endif
