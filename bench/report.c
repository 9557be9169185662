/* Tables, JSON and progress. */
#include "report.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_WIDTH 24

static void clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void show_progress(const char *step, const char *name)
{
    clear_progress();
    fprintf(stderr, "[%s] %s%s", step, name, isatty(STDERR_FILENO) ? "" : "\n");
}

void show_problem(const char *format, ...)
{
    clear_progress();
    va_list arguments;
    va_start(arguments, format);
    fputs("tandem: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
}

static void save_json(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    if (!file || fputs(text, file) == EOF || fclose(file) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
}

void report_open(report *out, const char *path)
{
    *out = (report){.path = path};
    out->json = open_memstream(&out->text, &out->text_size);
    if (!out->json)
        fail("out of memory");
    /* Appending nothing shows a bad path at once. */
    if (path)
        save_json(path, "a", "");
}

static void write_member(FILE *json, const char *key, const char *text)
{
    fprintf(json, "\"%s\": \"", key);
    for (; *text; text++)
        fprintf(json,
                *text == '"' || *text == '\\' || (unsigned char)*text < ' ' ? "\\u%04x" : "%c",
                *text);
    fputs("\"", json);
}

static void close_section(report *out)
{
    if (out->section_open)
        fputs("\n ]", out->json);
    out->section_open = false;
}

void report_device(report *out, const gpu_device_info *info)
{
    printf("%s%s: %s (%s)\n", out->has_devices ? "\n" : "", info->selector, info->name,
           info->driver);
    close_section(out);
    fputs(out->has_devices ? "},\n{" : "\n{", out->json);
    out->has_devices = true;
    write_member(out->json, "selector", info->selector);
    fputs(", ", out->json);
    write_member(out->json, "name", info->name);
    fputs(", ", out->json);
    write_member(out->json, "driver", info->driver);
}

static int width_of(const column *field)
{
    return (int)MAX(strlen(field->title), 6);
}

void report_section(report *out, const char *key, const char *title, const column *columns)
{
    clear_progress();
    printf("\n%s\n%*s", title, NAME_WIDTH, "");
    for (const column *field = columns; field->key; field++)
        printf("  %*s", field->decimals == LABEL ? 0 : width_of(field), field->title);
    printf("\n");
    fflush(stdout);
    close_section(out);
    fprintf(out->json, ",\n \"%s\": [", key);
    out->columns = columns;
    out->has_rows = false;
    out->section_open = true;
}

void report_row(report *out, const char *name, const double *values, const char *label)
{
    clear_progress();
    printf("%-*s", NAME_WIDTH, name);
    fputs(out->has_rows ? ",\n  {" : "\n  {", out->json);
    out->has_rows = true;
    write_member(out->json, "name", name);
    const column *field = out->columns;
    for (; field->key && field->decimals != LABEL; field++, values++) {
        if (!isfinite(*values)) {
            printf("  %*s", width_of(field), "");
            continue;
        }
        printf("  %*.*f", width_of(field), field->decimals, *values);
        fprintf(out->json, ", \"%s\": %.6g", field->key, *values);
    }
    if (field->key && label && *label) {
        printf("  %s", label);
        fputs(", ", out->json);
        write_member(out->json, field->key, label);
    }
    fputs("}", out->json);
    printf("\n");
    fflush(stdout);
}

void report_finish(report *out)
{
    close_section(out);
    fputs(out->has_devices ? "}]}\n" : "]}\n", out->json);
    fclose(out->json);
    if (out->path)
        save_json(out->path, "w", out->text);
    free(out->text);
}
