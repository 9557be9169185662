/* A libcuda.so.1 for machines without one. It keeps books and moves bytes, at once and on the host,
 * but runs no kernel. Device 1 has the UUID that $FAKE_CUDA_UUID gives in hex; device 0 is another
 * card. With $FAKE_CUDA_NO_ADDRESSES it cannot start, as the real one under ASan. */
#ifndef TANDEM_TESTS_FAKE_CUDA_H
#define TANDEM_TESTS_FAKE_CUDA_H

#include <stdbool.h>
#include <stdint.h>

/* What the exported function fake_cuda_books() returns. */
typedef struct fake_books {
    int live;            /* Handles and mappings. */
    int misuses;         /* Calls that a real driver leaves undefined. Each is also printed. */
    const char *failing; /* The function of this name fails. */
    bool takes_launches; /* Kernels and graphs can be launched, and do nothing. */
} fake_books;

/* Lavapipe exports no semaphore, so the tests make a descriptor of a file that holds this. */
typedef struct fake_semaphore {
    void *device, *semaphore;
    void (*wait)(const struct fake_semaphore *self, uint64_t value);
    void (*signal)(const struct fake_semaphore *self, uint64_t value);
} fake_semaphore;

#endif
