/* The version, the names of statuses, the last message and the log. */
#include "core/error.h"

#include "core/os.h"

#include <tandem/kernel.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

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
        [GPU_ERR_COMMUNICATION] = "communication failure",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}

const char *gpu_last_error(void)
{
    return last_error;
}

void gpu_set_last_error(const char *message)
{
    size_t length = 0;
    while (message && length < sizeof last_error - 1 && message[length])
        length++;
    if (length)
        memmove(last_error, message, length);
    last_error[length] = '\0';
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
