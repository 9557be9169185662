/* A plan. */
#ifndef TANDEM_FFT_PLAN_H
#define TANDEM_FFT_PLAN_H

#include "fft/native/program.h"
#include "fft/vendor/vendor.h"

/* Which engine runs each direction, and how the native one goes about it. */
typedef struct plan_choice {
    unsigned vendor_directions; /* fft_direction bits. */
    native_style style;
} plan_choice;

struct fft_plan {
    gpu_object object;
    fft_problem problem;
    vendor_plan vendor;
    native_program native; /* With a sequence for each direction that the vendor does not have. */
};

gpu_status create_plan(gpu_device *device, const fft_problem *problem, const plan_choice *choice,
                       fft_plan **out);

/* Queues a direction on a locked stream. `places` has the caller's, which have been checked. */
gpu_status run_plan(gpu_stream *stream, const fft_plan *plan, fft_direction direction,
                    gpu_location places[PLACE_COUNT]);

/* GPU_ERR_SCRATCH_LIMIT past a plan's limit, and GPU_ERR_UNSUPPORTED past the device's. */
gpu_status check_workspace(const gpu_device *device, size_t needed, size_t limit);

/* Replaces `choice` with one that timing has made, now if `tune` is set, or earlier. */
gpu_status tuned_choice(gpu_device *device, const fft_problem *problem, bool tune, bool native_only,
                        plan_choice *choice);

#endif
