/* What the fuzz targets share. A target draws a call or a file from libFuzzer's bytes, tries it,
 * and aborts if the library breaks a promise. What it makes through these helpers is freed after
 * it. */
#ifndef TANDEM_TESTS_FUZZ_H
#define TANDEM_TESTS_FUZZ_H

#include "../null_device.h"
#include "core/tensor.h"

#include <tandem/tandem.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define TARGETS(X)                                                                                 \
    X(npy)                                                                                         \
    X(cache)                                                                                       \
    X(tuning)                                                                                      \
    X(case) X(spirv) X(kernel) X(runtime) X(fft) X(convolution) X(gemm) X(ops) X(share) X(mpi)
#define DECLARE_TARGET(name) void fuzz_##name(void);
TARGETS(DECLARE_TARGET)

/* ---- Drawing. Zero bytes, and those past the input's end, give the plainest choice. ---- */

void start_drawing(const uint8_t *data, size_t size);
bool more_to_draw(void);
uint64_t draw_bytes(int count);
/* Up to 65536. */
unsigned draw_below(unsigned bound);
bool draw_bool(void);
/* True for one byte in 16. */
bool rarely(void);
#define DRAW_FROM(array) ((array)[draw_below(COUNT_OF(array))])

/* From 0 to `last`, or rarely any int. */
int draw_enum(int last);
/* Mostly small and positive; else a power of two or its neighbour, a smooth number, or any. */
int64_t draw_length(void);
/* 0, or rarely a length. */
size_t draw_seldom(void);
double draw_real(void);
/* Strides for a shape: dense in some order of the axes, and perhaps padded, reversed or 0. */
void draw_strides(int rank, const int64_t *shape, int64_t strides[GPU_MAX_RANK]);

/* Adds a run of these words, which end in NULL, and of any bytes. */
void draw_words(bytes *text, const char *const *words);
/* Overwrites, inserts, removes, appends and cuts, or leaves it as it is. */
void draw_edits(bytes *file);

/* A copy of a sized struct, rarely with another struct_size, in just so many bytes. */
void *draw_sized(const void *original);

/* A buffer in which those bytes just fit, or rarely do not. No buffer if the device has none such.
 */
gpu_location draw_place(gpu_device *device, tensor_span span, size_t alignment);
gpu_location draw_place_for(gpu_device *device, const gpu_tensor *view);

/* ---- What lasts for one input ---- */

void *keep(void (*release)(void *handle), void *handle);
void *new_memory(size_t size);
bytes *new_bytes(void);
gpu_device *draw_device(void);
gpu_stream *new_stream(gpu_device *device, bool dry_run);

/* Files in a folder of this process's own, which is also its cache. */
const char *path_of(const char *name);
void write_file(const char *path, const bytes *contents);
bytes *read_file(const char *path);

/* ---- Promises ---- */

_Noreturn void report(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define CHECK(condition, ...) ((condition) ? (void)0 : report(__FILE__, __LINE__, __VA_ARGS__))
#define MUST(call) CHECK((call) == GPU_OK, "%s failed", #call)

/* Prints a line about the input if $FUZZ_TRACE is set, to make a test of a finding from. */
void trace(const char *format, ...) PRINTF_LIKE(1, 2);
void trace_numbers(const char *name, const int64_t *numbers, int count);

/* The call's status. A refusal must have a message, and must not be about a kernel of the
 * library's, which the caller cannot change. */
#define TRY(call) (gpu_set_last_error(""), judge(call, #call))
gpu_status judge(gpu_status status, const char *call);

/* Whether a call made the handle, which is then kept. A refusal must set it to NULL. */
#define MADE(handle, release, call)                                                                \
    ((handle) = (void *)&(handle), judge_making(TRY(call), &(handle), (release)))
bool judge_making(gpu_status status, void *slot, void (*release)(void *handle));
/* The `release` of a handle that the target frees by itself. */
void leave_alone(void *handle);

/* A view that a plan reports must lie within the bytes that it reports. */
void check_fits(const gpu_tensor *view, size_t size);

/* Makes a call on a dry-run stream and, if all its buffers are there, on a real one. They must
 * agree on the status and the scratch, and a refusal must queue nothing. Gives the first status. */
gpu_status try_on_streams(gpu_device *device, gpu_status (*call)(gpu_stream *, const void *),
                          const void *arguments, size_t *scratch);

/* Set by draw_place() when it gives no buffer. */
extern bool lacks_buffers;

#endif
