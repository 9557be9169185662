/* From a problem to a sequence of passes. */
#ifndef TANDEM_FFT_NATIVE_CHAIN_H
#define TANDEM_FFT_NATIVE_CHAIN_H

#include "fft/convolution_problem.h"
#include "fft/native/job.h"
#include "fft/problem.h"

/* Adds the passes for `steps->part` entries of its outer axis. */
typedef gpu_status (*sequence_maker)(builder *build, const void *problem, sequence *steps);

typedef struct batch_limits {
    const gpu_tensor *input;
    unsigned whole_axes; /* Those that parts may not divide. */
    size_t data_bytes;   /* Scratch stays within this if parts of the batch can see to that, */
    size_t limit;        /* and within this even if that takes more passes. */
    size_t reserved;     /* Of the limit, what other scratch takes. */
} batch_limits;

/* Makes the sequence, in as few parts as the limits allow, or else with the least scratch. */
gpu_status build_in_parts(builder *build, sequence_maker make, const void *problem,
                          const batch_limits *limits, sequence *steps);

/* The time that such a sequence would take; infinity if there is none. */
gpu_status estimate_sequence(const machine *device, sequence_maker make, const void *problem,
                             const batch_limits *limits, double *time);

size_t sequence_scratch(const sequence *steps);
size_t slot_offset(const sequence *steps, int slot);

/* An array of a tensor's layout, of which the sequence takes one part. */
array array_of(const gpu_tensor *view, place where, const sequence *steps);

gpu_status build_transform(builder *build, const fft_problem *given, fft_direction direction,
                           sequence *steps);

/* What the filter's spectrum takes at the start of scratch, if the caller gives it no buffer. */
static inline size_t prepared_room(size_t prepared_bytes)
{
    return round_up(prepared_bytes, SCRATCH_ALIGNMENT);
}

/* The filter's passes leave its spectrum at PLACE_PREPARED. */
gpu_status build_convolution(builder *build, const convolution_problem *problem, sequence *filter,
                             sequence *data, size_t *prepared_bytes);

#endif
