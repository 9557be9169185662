/* A device that is not there, for compiling what only real ones would. */
#ifndef TANDEM_TESTS_POSING_H
#define TANDEM_TESTS_POSING_H

#include "harness.h"

/* Switches to one with a large GPU's limits, which can do only what `backend` has slots for. */
void pose_as_compiler(const gpu_backend *backend, uint64_t capabilities, void *impl);

#endif
