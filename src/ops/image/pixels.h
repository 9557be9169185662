/* What the ops that sample images share. shaders/image/pixels.glsl is the kernels' side of it. */
#ifndef TANDEM_OPS_IMAGE_PIXELS_H
#define TANDEM_OPS_IMAGE_PIXELS_H

#include "ops/moves.h"

#include <tandem/ops/image.h>

enum {
    AXIS_BATCH,
    AXIS_CHANNEL,
    AXIS_HEIGHT,
    AXIS_WIDTH,
    IMAGE_RANK
};

extern const char pixels_text[];

/* The types that coordinates into an image may have. */
static inline op_rule coordinate_types(const gpu_tensor *image)
{
    return type_of(image) | compute_type_of(image);
}

/* That it has four axes and no side that is too long, nor, if it is `sampled`, one of 0. */
gpu_status expect_image(const op_call *call, const gpu_tensor *image, bool sampled);

/* Replaces GPU_SAMPLE_DEFAULT with `usual`. */
gpu_status resolve_sample_mode(const op_call *call, gpu_sample_mode *mode, gpu_sample_mode usual);

/* Runs a job's lines for each pixel of `image`, in the order of its memory, a few channels at once.
 * It adds the positions n, group, row and column, and all else that EACH_CHANNEL needs, for which
 * the job must leave room for five operands and two scalars. It may have only one source. */
gpu_status run_pixels(op_call *call, const op_job *job, const gpu_tensor *image);

/* Within OP_RUN(), these two go around the atomic additions to a gradient. The first gives the
 * zeros to add to, which are the gradient itself unless its type is too narrow. */
gpu_status begin_sums(op_call *call, const gpu_tensor *gradient, gpu_tensor *sums);
gpu_status end_sums(op_call *call, const gpu_tensor *gradient, const gpu_tensor *sums);

/* Room for sums that end up in `tensor`: itself, or scratch of the type that it is computed in. */
gpu_tensor room_for_sums(op_call *call, const gpu_tensor *tensor);

#endif
