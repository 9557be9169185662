/* What the tests share. Whatever a test makes through these helpers is freed after it. */
#ifndef TANDEM_TESTS_HARNESS_H
#define TANDEM_TESTS_HARNESS_H

#include "core/stream.h"
#include "random.h"

#include <tandem/tandem.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef enum test_flags {
    SLOW = 1,      /* Runs only with --slow. */
    NO_DEVICE = 2, /* Runs only with --device none. */
    ALONE = 4,     /* Runs only with --alone, as it watches or fills the card's memory. */
    /* A test runs once for each of these that it has, with $TANDEM_FFT_ENGINE set to match. */
    ON_AUTO = 8,
    ON_NATIVE = 16,
    ON_VENDOR = 32,
    ON_LIMITED = 64, /* The native engine, on a device with little of everything. */
} test_flags;

#define WEAK_DEVICE_LIMITS "shared=16384,threads=128,groups=7"

typedef struct test_case {
    const char *name; /* NULL after the last. */
    void (*run)(size_t row);
    size_t rows; /* Each is a test of its own; 0 means one. */
    unsigned flags;
} test_case;

#define TEST(function, ...)                                                                        \
    {                                                                                              \
#function, function, __VA_ARGS__                                                           \
    }

/* Stands in for a group of tests whose backend is not in the build. */
#define LEFT_OUT(group, backend, flags)                                                            \
    static void left_out(size_t row)                                                               \
    {                                                                                              \
        skip_unless(false, "a build with the " backend " backend");                                \
    }                                                                                              \
    const test_case group##_tests[] = {TEST(left_out, 0, flags), {0}};

/* The device under test, its default stream, and what it reports. */
extern gpu_device *device;
extern gpu_stream *stream;
extern gpu_device_info device_info;

_Noreturn void fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define CHECK(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))

/* Checks a call's status, and that its message holds `words`. */
void check_status(gpu_status got, gpu_status wanted, const char *words, const char *file, int line);
#define OK(call) check_status(call, GPU_OK, NULL, __FILE__, __LINE__)
#define REFUSED(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

void skip_unless(bool condition, const char *need);
bool has(gpu_capability capability);
bool backend_is(const char *name);

typedef enum owned_kind {
    OWNED_MEMORY,
    OWNED_BUFFER,
    OWNED_STREAM,
    OWNED_EVENT,
    OWNED_GRAPH,
    OWNED_KERNEL,
    OWNED_PLAN,
    OWNED_DEVICE,
} owned_kind;

/* Has it freed after the test, and returns it. */
void *own(owned_kind kind, void *handle);
/* Has `close` called in the place of such freeing. */
void after_test(void (*close)(void *handle), void *handle);
/* Frees it now. */
void drop(void *handle);
/* Frees, latest first, what has been made since the mark was taken. */
size_t owned_mark(void);
void drop_since(size_t mark);
/* Frees all now, latest first, and goes back to the device under test. */
void drop_all(void);
/* Frees all, puts the environment back, and fails if the test leaked or was reported on. */
void finish_test(void);
void note_log_message(void *user, gpu_log_level level, const char *message);

/* Sets a variable, or unsets it for NULL, until the test ends. */
void set_variable(const char *name, const char *value);

void *new_memory(size_t size);
void *random_bytes(size_t size);
/* With `contents` written, unless that is NULL. */
gpu_buffer *new_buffer(size_t size, const void *contents);
gpu_buffer *new_pinned(size_t size);
gpu_stream *new_stream(const gpu_stream_params *params);
gpu_event *new_event(bool timing);
gpu_kernel *new_kernel(const gpu_kernel_params *params);
fft_plan *new_plan(const fft_params *params);

/* Until the test ends, `device`, `stream` and the helpers use this device; for NULL, the first. */
void work_on(gpu_device *other);
/* The same, and has it closed after the test. */
void switch_to_device(gpu_device *other);
/* Switches to a new handle of the same device. */
void reopen_device(void);
/* The same, through a copy of its backend's vtable, which the test may then change. */
struct gpu_backend *reopen_with_own_backend(void);

void *read_all(gpu_stream *on, gpu_buffer *buffer);
gpu_device_usage usage_now(void);
gpu_stream_info info_of_stream(gpu_stream *on);
gpu_status launch(gpu_stream *on, gpu_kernel *kernel, uint64_t groups, const void *params,
                  size_t params_size, gpu_buffer *buffer);

/* A kernel whose effect depends on the order of its launches: each word becomes 3 * word + add. */
#define STEP_GROUP_WORDS 128
gpu_kernel *new_step_kernel(void);
gpu_status launch_step(gpu_stream *on, gpu_kernel *kernel, gpu_buffer *words, uint32_t add);
/* Fails unless every word of the buffer is `wanted`. */
void check_words(gpu_stream *on, gpu_buffer *words, uint32_t wanted);
gpu_buffer *new_zeros(size_t size);

/* These create every kernel of their tests on `device`. */
void compile_subset_kernels(void);
void compile_math_kernels(void);

#endif
