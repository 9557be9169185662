/* A way of running an FFT: through Tandem, or through a vendor's library called directly.
 *
 * Each has its own queue and two buffers: `source`, which holds the samples, and `work`. Every call
 * returns once the device is done, and fails with a message if it cannot do its part. */
#ifndef TANDEM_BENCH_CONTENDER_H
#define TANDEM_BENCH_CONTENDER_H

#include "oracle.h"

/* The most that is written at once. */
#define UPLOAD_BYTES (16 * MIB)

typedef struct contender_ops {
    const char *name;
    void *(*open)(gpu_device *device, size_t buffer_bytes);
    void (*close)(void *self);
    void (*write_source)(void *self, size_t offset, const void *data, size_t size);
    void (*read_work)(void *self, size_t offset, void *data, size_t size);
    /* Copies source to work, `count` times. */
    void (*refill)(void *self, size_t size, int count);
    /* Forward, in place on work or else from source to work. Replaces the plan before. */
    void (*plan)(void *self, const test_signal *signal, bool in_place);
    /* Optional: does what can be done ahead for runs of this count. */
    void (*prepare)(void *self, int count);
    /* Queues `count` transforms, then waits. */
    void (*run)(void *self, int count);
} contender_ops;

extern const contender_ops via_tandem, direct_cufft, direct_vkfft;

/* The plan that a via_tandem contender holds. */
fft_plan_info tandem_plan_info(void *self);

#endif
