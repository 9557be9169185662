/* Two devices on one card, for the tests of sharing. */
#ifndef TANDEM_TESTS_PAIR_H
#define TANDEM_TESTS_PAIR_H

#include "fake_cuda/fake_cuda.h"
#include "harness.h"

/* The rows of most tests. The first side is the first owner. */
typedef enum pairing {
    VULKAN_FIRST,
    CUDA_FIRST,
    HOST_WAITS, /* Vulkan and CUDA, with no semaphores. */
    BOTH_VULKAN,
    PAIRING_COUNT
} pairing;

typedef struct pair {
    gpu_device *devices[2];
    gpu_stream *streams[2];
    bool has_semaphores;
} pair;

typedef struct shared {
    gpu_buffer *sides[2];
} shared;

/* Opens new handles of the card under test, or skips. The harness's helpers then use the first. */
pair open_pair(size_t how);
shared new_shared(const pair *both, size_t size);
/* Hands a buffer from this side to the other. */
void pass_from(const pair *both, int side, gpu_buffer *buffer);
/* A step kernel for each side. Skips under the fake driver. */
void new_step_kernels(const pair *both, gpu_kernel *steps[2]);

/* The fake driver's books; NULL under a real driver or none. */
fake_books *fake_driver(void);
/* Skips if the device is the fake driver's, which runs no kernel. */
void need_arithmetic(const gpu_device *on);

int open_descriptors(void);

#endif
