/* The version, handles, statuses and the log. */
#ifndef TANDEM_BASE_H
#define TANDEM_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TANDEM_VERSION_MAJOR 1
#define TANDEM_VERSION_MINOR 0
#define TANDEM_VERSION_PATCH 0

#ifdef __cplusplus
#define GPU_LINKAGE extern "C"
#else
#define GPU_LINKAGE
#endif

#if defined(_WIN32) && defined(TANDEM_BUILDING)
#define GPU_API GPU_LINKAGE __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define GPU_API GPU_LINKAGE __attribute__((visibility("default")))
#else
#define GPU_API GPU_LINKAGE
#endif

/* The initialiser behind every FOO_PARAMS(.field = value, ...) macro. */
#define GPU_SIZED(type, ...)                                                                       \
    {                                                                                              \
        .struct_size = sizeof(type), __VA_ARGS__                                                   \
    }

typedef struct gpu_device gpu_device;
typedef struct gpu_buffer gpu_buffer;
typedef struct gpu_stream gpu_stream;
typedef struct gpu_event gpu_event;
typedef struct gpu_graph gpu_graph;
typedef struct gpu_kernel gpu_kernel;

typedef enum gpu_status {
    GPU_OK = 0,
    GPU_ERR_INVALID = 1,       /* An argument is wrong on any device. */
    GPU_ERR_RANGE = 2,         /* An access would leave its buffer. */
    GPU_ERR_MISALIGNED = 3,    /* An offset or pointer is not a multiple of its element's size. */
    GPU_ERR_UNSUPPORTED = 4,   /* The request is valid, but this device or engine cannot do it. */
    GPU_ERR_UNAVAILABLE = 5,   /* A driver, library or device is not installed. */
    GPU_ERR_NO_MEMORY = 6,     /* Host or device memory ran out. */
    GPU_ERR_SCRATCH_LIMIT = 7, /* The call needs more scratch than its stream allows. */
    GPU_ERR_COMPILE = 8,       /* A kernel did not compile; the message holds the diagnostics. */
    GPU_ERR_STATE = 9,         /* The call is not allowed now, such as a wait while recording. */
    GPU_ERR_TIMEOUT = 10,      /* A wait ran out of time; the work goes on. */
    GPU_ERR_DEVICE = 11, /* The driver failed. If work was lost, every later call fails too. */
    GPU_ERR_IO = 12,     /* A file could not be read or changed. */
    /* From a wait or a read: an earlier op met an index out of range. All work is done. */
    GPU_ERR_INDEX = 13,
    GPU_ERR_MISMATCH = 14,      /* Bytes differ from the digest that they must have. */
    GPU_ERR_COMMUNICATION = 15, /* An MPI call failed. */
} gpu_status;

/* The linked library's version, such as "1.0.0". */
GPU_API const char *gpu_version(void);

/* A status in a word or two, such as "unsupported". */
GPU_API const char *gpu_status_name(gpu_status status);

/* Why this thread's latest failed call failed. Read it before the thread's next call. */
GPU_API const char *gpu_last_error(void);

/* Replaces that message, so that a library built on Tandem can report as Tandem does. */
GPU_API void gpu_set_last_error(const char *message);

typedef enum gpu_log_level {
    GPU_LOG_ERROR = 1,   /* A fault that no status carries, such as a validation layer's report. */
    GPU_LOG_WARNING = 2, /* Results are right, but the user should know: a software device, say. */
    GPU_LOG_INFO = 3,    /* Devices opened and plans made. */
    GPU_LOG_DEBUG = 4,   /* Compiles and cache traffic. */
} gpu_log_level;

typedef void (*gpu_log_callback)(void *user, gpu_log_level level, const char *message);

/* Sends messages up to `level` to `callback`; NULL, the initial state, drops them. The callback
 * runs on any thread, one call at a time, and must not call the library. */
GPU_API void gpu_set_log_callback(gpu_log_callback callback, void *user, gpu_log_level level);

#endif
