/* An FFT problem, checked and with its defaults filled in. */
#ifndef TANDEM_FFT_PROBLEM_H
#define TANDEM_FFT_PROBLEM_H

#include "core/tensor.h"

#include <tandem/fft.h>

typedef enum side_index {
    SIGNAL,
    SPECTRUM,
} side_index;

typedef struct problem_side {
    const char *name;
    /* What is in memory, with no buffer. For a split side it is one plane, of a real type. */
    gpu_tensor stored;
    tensor_span span;
    gpu_dtype dtype; /* Of a whole value. */
    bool split;
    bool distinct;         /* No two elements overlap. */
    gpu_tensor multiplier; /* With no type if there is none. */
    tensor_span multiplier_span;
    const char *load, *store;    /* Once the plan is made, only whether each is NULL counts. */
    int64_t shape[GPU_MAX_RANK]; /* Including what is not stored. */
} problem_side;

typedef struct fft_problem {
    int rank;
    unsigned axis_mask;           /* The transformed axes. */
    int half_axis;                /* The axis that a real plan halves; -1 for a complex plan. */
    fft_kind kinds[GPU_MAX_RANK]; /* By axis. */
    gpu_dtype complex_type;       /* Of the arithmetic. */
    problem_side sides[2];
    fft_norm norm;
    bool orthogonal;
    unsigned directions; /* fft_direction bits. */
    bool in_place;
    bool may_overwrite_input;
    size_t workspace_limit;
    const char *functions; /* While planning. */
} fft_problem;

gpu_status problem_from_params(const gpu_device *device, const fft_params *params,
                               fft_problem *problem);

static inline const problem_side *input_side(const fft_problem *problem, fft_direction direction)
{
    return &problem->sides[direction == FFT_FORWARD ? SIGNAL : SPECTRUM];
}

static inline const problem_side *output_side(const fft_problem *problem, fft_direction direction)
{
    return &problem->sides[direction == FFT_FORWARD ? SPECTRUM : SIGNAL];
}

/* GPU_ERR_INVALID unless the side can be written. */
gpu_status check_writable(const problem_side *side);

/* What a side stores, in all its planes. */
static inline size_t side_data_bytes(const problem_side *side)
{
    return tensor_count(&side->stored) * gpu_dtype_size(side->dtype);
}

/* In place, whether each transform's results land on its own inputs and on no others. */
bool sides_coincide(const fft_problem *problem);

/* The same problem, with batch axes that lie one behind the other in every array made into one. The
 * others are left with length 1. */
fft_problem merge_batch_axes(const fft_problem *problem);

/* GPU_ERR_UNSUPPORTED if no buffer of the device holds so many bytes. */
gpu_status check_fits_buffer(const gpu_device *device, uint64_t size, const char *what);

/* The bytes that both sides reach, as they share them in place. */
tensor_span problem_joint_span(const fft_problem *problem);

/* What a direction's result is multiplied by. */
double problem_scale(const fft_problem *problem, fft_direction direction);

#endif
