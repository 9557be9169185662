#include "core/error.h"

#include "core/os.h"

#include <tandem/kernel.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* No struct will grow this large, so such a struct_size was never set. */
#define IMPLAUSIBLE_STRUCT_SIZE 16384

static _Thread_local char last_error[ERROR_CAPACITY];

static struct {
    gpu_log_callback callback;
    void *user;
    atomic_int level;
} logger;

const char *gpu_version(void)
{
    return GPU_TEXT(TANDEM_VERSION_MAJOR) "." GPU_TEXT(TANDEM_VERSION_MINOR) "." GPU_TEXT(
        TANDEM_VERSION_PATCH);
}

const char *gpu_status_name(gpu_status status)
{
    static const char *const names[] = {
        [GPU_OK] = "ok",
        [GPU_ERR_INVALID] = "invalid argument",
        [GPU_ERR_RANGE] = "out of range",
        [GPU_ERR_MISALIGNED] = "misaligned",
        [GPU_ERR_UNSUPPORTED] = "unsupported",
        [GPU_ERR_UNAVAILABLE] = "unavailable",
        [GPU_ERR_NO_MEMORY] = "out of memory",
        [GPU_ERR_SCRATCH_LIMIT] = "scratch limit",
        [GPU_ERR_COMPILE] = "compile error",
        [GPU_ERR_STATE] = "wrong state",
        [GPU_ERR_TIMEOUT] = "timeout",
        [GPU_ERR_DEVICE] = "device failure",
        [GPU_ERR_IO] = "file error",
        [GPU_ERR_INDEX] = "index out of range",
        [GPU_ERR_MISMATCH] = "mismatch",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}

const char *gpu_last_error(void)
{
    return last_error;
}

void set_error(const char *format, ...)
{
    char message[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

void gpu_set_log_callback(gpu_log_callback callback, void *user, gpu_log_level level)
{
    os_mutex *lock = os_global_mutex(OS_GLOBAL_LOG);
    os_lock(lock);
    logger.callback = callback;
    logger.user = user;
    logger.level = callback ? (int)level : 0;
    os_unlock(lock);
}

void log_line(gpu_log_level level, const char *format, ...)
{
    if ((int)level > logger.level)
        return;
    char message[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    os_mutex *lock = os_global_mutex(OS_GLOBAL_LOG);
    os_lock(lock);
    if ((int)level <= logger.level)
        logger.callback(logger.user, level, message);
    os_unlock(lock);
}

static gpu_status struct_size_of(const void *theirs, const char *type, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > IMPLAUSIBLE_STRUCT_SIZE)
        return gpu_fail(GPU_ERR_INVALID,
                        "%s: struct_size is %zu; initialise the struct with its macro", type,
                        *size);
    return GPU_OK;
}

gpu_status read_sized(void *ours, size_t size, const void *theirs, const char *type)
{
    memset(ours, 0, size);
    if (!theirs)
        return GPU_OK;
    size_t their_size;
    GPU_TRY(struct_size_of(theirs, type, &their_size));
    for (size_t at = size; at < their_size; at++)
        if (((const unsigned char *)theirs)[at])
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "%s sets a field at byte %zu, which Tandem %s does not know; "
                            "use a newer library",
                            type, at, gpu_version());
    memcpy(ours, theirs, MIN(size, their_size));
    return GPU_OK;
}

gpu_status write_sized(void *theirs, const void *ours, size_t size, const char *type)
{
    size_t their_size;
    GPU_TRY(struct_size_of(theirs, type, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, MIN(size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return GPU_OK;
}
