#include "core/bytes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *bytes_extend(bytes *run, size_t size)
{
    if (size > SIZE_MAX / 4 - run->size)
        run->failed = true;
    if (run->failed)
        return NULL;
    size_t needed = run->size + size + 1;
    if (needed > run->capacity) {
        size_t capacity = MAX(needed, 2 * run->capacity);
        char *data = realloc(run->data, capacity);
        if (!data) {
            run->failed = true;
            return NULL;
        }
        run->data = data;
        run->capacity = capacity;
    }
    run->size += size;
    run->data[run->size] = '\0';
    return run->data + run->size - size;
}

void bytes_add(bytes *run, const void *data, size_t size)
{
    void *room = bytes_extend(run, size);
    if (room && size)
        memcpy(room, data, size);
}

gpu_status bytes_try_add(bytes *run, const void *data, size_t size)
{
    bytes_add(run, data, size);
    gpu_status status = bytes_check(run);
    run->failed = false;
    return status;
}

void bytes_add_text(bytes *run, const char *text)
{
    bytes_add(run, text, strlen(text));
}

void bytes_print_list(bytes *run, const char *format, va_list arguments)
{
    char short_text[256];
    va_list copy;
    va_copy(copy, arguments);
    size_t length = (size_t)vsnprintf(short_text, sizeof short_text, format, copy);
    va_end(copy);
    char *room = bytes_extend(run, length);
    if (room && length < sizeof short_text)
        memcpy(room, short_text, length);
    else if (room)
        vsnprintf(room, length + 1, format, arguments);
}

void bytes_print(bytes *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bytes_print_list(run, format, arguments);
    va_end(arguments);
}

void bytes_free(bytes *run)
{
    free(run->data);
    *run = (bytes){0};
}
