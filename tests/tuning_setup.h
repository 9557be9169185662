/* What the tests of tuning share: a folder, a device that poses as an example, and its files. */
#ifndef TANDEM_TESTS_TUNING_SETUP_H
#define TANDEM_TESTS_TUNING_SETUP_H

#include "cache_folder.h"

#include "fft/tuning.h"
#include "fft/tuning_file.h"

#define PROBLEM "forward c64 c64 shape 64,1024 axes 2 strides 1024,1 1024,1"
#define CHOICE "native points=16 tile=8192"
#define OTHER_PROBLEM "inverse c128 f64 shape 100 axes 1 strides 1 1"
#define NO_CACHE "/dev/null/cache"

/* The example device's file, of PROBLEM and OTHER_PROBLEM. */
extern const char version_1[];
extern const gpu_device_info example;

/* The test's cache, a file in it, and the warnings logged so far. */
extern const char *test_folder, *test_path;
extern int warnings_seen;

/* A new handle. The store reads only its description, so any device can pose as the example. */
gpu_device *open_example(void);
/* The same, with an empty cache. */
gpu_device *begin_tuning_test(void);

/* `wanted` is NULL for none. */
void check_choice(gpu_device *on, const char *problem, bool ask_cache, const char *wanted);

/* These work on `test_path`. */
void write_file(const char *text, size_t size);
/* Ends the text with a correct checksum, and frees it. */
void write_sealed(bytes *text);
/* From "shape 0" and "choice 0" on. */
void write_numbered(int count);
void check_file(const char *wanted);
void check_import(gpu_device *on, size_t wanted);
/* Also fails if a choice of the file was kept. */
void check_refusal(gpu_device *on, gpu_status wanted, const char *words);

#endif
