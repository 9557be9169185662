/* Checking a plan against FFTW in long double. */
#ifndef TANDEM_TESTS_FFT_CHECK_H
#define TANDEM_TESTS_FFT_CHECK_H

#include "core/bytes.h"
#include "fft_reference.h"
#include "guarded.h"

/* For tables of problems. ROWS is a batch of transforms along the axes after the first. */
#define RANK_OF(...) (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
#define SHAPE(...) .rank = RANK_OF(__VA_ARGS__), .shape = {__VA_ARGS__}
#define AXES(...) .axis_count = RANK_OF(__VA_ARGS__), .axes = {__VA_ARGS__}
#define ROWS(batch, ...)                                                                           \
    SHAPE(batch, __VA_ARGS__), .axis_count = RANK_OF(__VA_ARGS__), .axes = {1, 2, 3, 4}
#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define REAL .signal = {GPU_F32}
#define FORWARD .only = FFT_FORWARD
#define INVERSE .only = FFT_INVERSE

/* A case on which other libraries have failed. Since "auto" nearly always is the native engine,
 * forcing that is left to the slow tests. */
#define CASE(function, rows)                                                                       \
    TEST(function, rows, ON_AUTO | ON_VENDOR), TEST(function, rows, ON_NATIVE | SLOW)

/* Runs each planned direction on random data, `offset` elements into buffers with margins. Fails
 * unless the result is SciPy's and every other byte is as it was. */
void check_fft(const fft_params *params, size_t offset);

/* The host's counterpart of a plan's load and store functions. */
typedef struct fft_mirror {
    /* Before each execution, changes a side's stored values as its function will, and sets the user
     * buffers. What it makes is freed after `verify`, which follows the execution. */
    void (*alter)(struct fft_mirror *self, fft_direction direction, bool is_output, exact *values,
                  size_t count, fft_buffers *buffers);
    void (*verify)(struct fft_mirror *self);
} fft_mirror;

/* check_fft() for a plan that has been made. `mirror` may be NULL. */
void check_fft_plan(const fft_plan *plan, const fft_params *params, size_t offset,
                    fft_mirror *mirror);

/* If the workspace limit is too small, first raises it to the bytes that the refusal names. */
fft_plan *new_plan_raising_limit(fft_params *params);

/* The largest number in the last error's message. */
size_t bytes_named_by_error(void);

/* Whether the engine being tested is a vendor's, and says that the problem is unsupported. */
bool vendor_declines(const fft_params *params);

fft_plan_info info_of_plan(const fft_plan *plan);
fft_cost cost_of_plan(const fft_plan *plan, fft_direction direction);

/* The layout of the signal (0) or the spectrum (1). */
guarded layout_of_side(const fft_params *params, int side);

/* Whether no prime factor is over 13. */
bool is_smooth_length(int64_t length);

/* The relative L2 error allowed to the native engine. */
double native_tolerance(bool f64, bool smooth);

/* Adds a layout to a text that names a problem in failures. */
void print_layout(bytes *text, const char *name, const guarded *array);

#endif
