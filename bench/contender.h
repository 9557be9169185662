/* A way of running an FFT: through Tandem, or through a vendor's library called directly.
 *
 * Each has its own queue and two buffers: `source`, which holds the samples, and `work`. Every call
 * returns once the device is done, and fails with a message if it cannot do its part. */
#ifndef TANDEM_BENCH_CONTENDER_H
#define TANDEM_BENCH_CONTENDER_H

#include "filter.h"

/* Forward, then inverse. A convolution has its multiplication between them. */
#define BOTH_WAYS (FFT_FORWARD | FFT_INVERSE)

typedef struct workload {
    test_signal signal;
    bool out_of_place; /* From source to work, where otherwise all is in place on work. */
    bool forward_only;
    bool scaled;          /* The inverse divides by N. */
    const filter *filter; /* Makes it a circular convolution. */
    const char *engine;   /* This and `tune` are for Tandem alone. */
    bool tune;
} workload;

typedef struct refusal {
    bool unsupported; /* Rather than broken. */
    char reason[256];
} refusal;

typedef struct plan_facts {
    fft_cost cost; /* A peer tells only its workspace. */
    size_t table_bytes;
} plan_facts;

typedef struct contender_ops {
    const char *name;
    /* Several threads may plan at once, and plans may be kept until their turn. */
    bool plans_ahead;
    void *(*open)(gpu_device *device, size_t buffer_bytes);
    void (*close)(void *self);
    void (*write_source)(void *self, size_t offset, const void *data, size_t size);
    void (*read_work)(void *self, size_t offset, void *data, size_t size);
    /* Copies source to work, `count` times. */
    void (*refill)(void *self, size_t size, int count);
    /* NULL, with the reason, if it cannot. The filter must outlive the plan. */
    void *(*plan)(void *self, const workload *work, refusal *why);
    void (*drop)(void *plan);
    plan_facts (*describe)(void *plan, unsigned directions);
    /* Does what can be done ahead of such runs. The first call for a convolution may spoil work. */
    void (*prepare)(void *plan, unsigned directions, int count);
    /* Queues the directions `count` times over, then waits. */
    void (*run)(void *plan, unsigned directions, int count);
} contender_ops;

extern const contender_ops via_tandem, direct_cufft, direct_vkfft;

#endif
