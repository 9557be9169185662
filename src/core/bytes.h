/* A growing run of bytes or text. */
#ifndef TANDEM_CORE_BYTES_H
#define TANDEM_CORE_BYTES_H

#include "core/error.h"

#include <stdarg.h>

/* Starts as all zero. After running out of memory it ignores additions, so that a caller can make
 * many and check once. */
typedef struct bytes {
    char *data; /* Followed by a NUL, once anything was added. */
    size_t size;
    size_t capacity;
    bool failed;
} bytes;

/* Adds room for `size` bytes and returns it; NULL if memory ran out. */
void *bytes_extend(bytes *run, size_t size);
void bytes_add(bytes *run, const void *data, size_t size);
/* For a run that outlives the call: a failure leaves it as it was, and usable. */
gpu_status bytes_try_add(bytes *run, const void *data, size_t size);
void bytes_add_text(bytes *run, const char *text);
void bytes_print(bytes *run, const char *format, ...) PRINTF_LIKE(2, 3);
void bytes_print_list(bytes *run, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void bytes_free(bytes *run);

static inline gpu_status bytes_check(const bytes *run)
{
    return run->failed ? fail_host_memory() : GPU_OK;
}

#endif
