/* What the programs that check the manual's code share. Any failure ends the process. */
#ifndef TANDEM_TESTS_MANUAL_SUPPORT_H
#define TANDEM_TESTS_MANUAL_SUPPORT_H

#include "cli.h"

extern gpu_device *device;
extern gpu_stream *stream;

/* Opens the device that the first argument selects, or exits with CTest's skip. */
void open_or_skip(int argc, char **argv);

void randomise(float *values, size_t count);
gpu_buffer *upload(const void *values, size_t size);

/* Fails unless the buffer starts with these floats, within a relative L2 error. */
void expect_floats(const char *what, gpu_buffer *buffer, const float *wanted, size_t count);

#endif
