/* Reporting failures and log messages, and reading the caller's sized structs. */
#ifndef TANDEM_CORE_ERROR_H
#define TANDEM_CORE_ERROR_H

#include "core/util.h"

#include <tandem/base.h>

#define ERROR_CAPACITY 4096

/* Sets this thread's message. An argument may be gpu_last_error() itself. */
void set_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* A macro, so that static analysis sees which status is returned. */
#define gpu_fail(status, ...) (set_error(__VA_ARGS__), (status))
#define fail_host_memory() gpu_fail(GPU_ERR_NO_MEMORY, "out of host memory")

/* Refuses a NULL argument of a public function, by name. */
#define REQUIRE(argument)                                                                          \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return gpu_fail(GPU_ERR_INVALID, "%s: %s is NULL", __func__, #argument);               \
    } while (0)

void log_line(gpu_log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

/* Copies the caller's struct, which may come from an older or newer release, into ours. Fields that
 * it lacks, and all of them if it is NULL, become zero. */
gpu_status read_sized(void *ours, size_t size, const void *theirs, const char *type);
#define READ_SIZED(type, ours, theirs) read_sized(ours, sizeof(type), theirs, #type)

/* Fills the caller's struct from ours, as far as it goes, and zeroes any newer fields. */
gpu_status write_sized(void *theirs, const void *ours, size_t size, const char *type);
#define WRITE_SIZED(type, theirs, ours) write_sized(theirs, ours, sizeof(type), #type)

#endif
