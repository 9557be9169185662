/* A device that compiles and runs nothing, and whose buffers take no memory. All of the library
 * above the backends runs on it, at any size. It aborts when it is given a command that
 * src/core/backend.h rules out. */
#ifndef TANDEM_TESTS_NULL_DEVICE_H
#define TANDEM_TESTS_NULL_DEVICE_H

#include "core/device.h"

typedef enum null_model {
    NULL_LARGE,    /* As an H100 under CUDA, with matrix units. */
    NULL_DESKTOP,  /* As a card under Vulkan. */
    NULL_WEAK,     /* The least that Vulkan promises. */
    NULL_SOFTWARE, /* As lavapipe. */
    NULL_MODEL_COUNT
} null_model;

/* Every command after so many gives GPU_ERR_TIMEOUT, as a valid call may have billions. */
#define NULL_MOST_COMMANDS 300

gpu_device *open_null_device(null_model model);

/* The copies, fills, launches and vendor's transforms that it has been given. */
uint64_t null_commands(const gpu_device *device);

#endif
