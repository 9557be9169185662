#include "ops/image/pixels.h"

#include <inttypes.h>

#define LONGEST_SIDE (INT64_C(1) << 24)
/* So many channels share the work on a pixel's coordinates, and have loads in flight together. */
#define MOST_CHANNELS 8

gpu_status expect_image(const op_call *call, const gpu_tensor *image, bool sampled)
{
    GPU_TRY(expect_rank(call, image, IMAGE_RANK, IMAGE_RANK));
    int64_t height = image->shape[AXIS_HEIGHT], width = image->shape[AXIS_WIDTH];
    if (MIN(height, width) < sampled || MAX(height, width) > LONGEST_SIDE)
        return op_refuse(call,
                         "%s is %" PRId64 " by %" PRId64 " pixels; a side must be from %d to 2^24",
                         op_name_of(call, image), height, width, sampled);
    return GPU_OK;
}

gpu_status resolve_sample_mode(const op_call *call, gpu_sample_mode *mode, gpu_sample_mode usual)
{
    if ((unsigned)*mode > GPU_SAMPLE_BILINEAR)
        return op_refuse(call, "mode is %d, which is no gpu_sample_mode", (int)*mode);
    *mode = *mode ? *mode : usual;
    return GPU_OK;
}

gpu_status run_pixels(op_call *call, const op_job *job, const gpu_tensor *image)
{
    if (tensor_count(image) == 0)
        return GPU_OK;
    uint64_t channels = (uint64_t)image->shape[AXIS_CHANNEL];
    uint64_t groups = ceil_div(channels, MOST_CHANNELS);
    /* As the first operand, its strides set the order of the threads. */
    gpu_tensor space = view_slice(image, AXIS_CHANNEL, 0, (int64_t)groups, 1);
    space.dtype = GPU_I64;
    char defines[128];
    snprintf(defines, sizeof defines, "CHANNELS=%" PRIu64 " %s", ceil_div(channels, groups),
             job->defines ? job->defines : "");
    op_job whole = {.sources = {pixels_text, job->sources[0]},
                    .kernel = job->kernel,
                    .defines = defines,
                    .operands = {POSITION(pixel_offset, &space),
                                 POSITION(n, VIEW(view_positions(&space, 1u << AXIS_BATCH))),
                                 POSITION(group, VIEW(view_positions(&space, 1u << AXIS_CHANNEL))),
                                 POSITION(row, VIEW(view_positions(&space, 1u << AXIS_HEIGHT))),
                                 POSITION(column, VIEW(view_positions(&space, 1u << AXIS_WIDTH)))},
                    .scalars = {INDEX_SCALAR(channels, channels), INDEX_SCALAR(groups, groups)},
                    .reports_indices = job->reports_indices,
                    .heavy = true};
    const int own_operands = 1 + IMAGE_RANK, own_scalars = 2;
    for (int i = own_operands; i < MAX_OPERANDS; i++)
        whole.operands[i] = job->operands[i - own_operands];
    for (int i = own_scalars; i < MAX_SCALARS; i++)
        whole.scalars[i] = job->scalars[i - own_scalars];
    return run_map(call, &whole);
}

gpu_tensor room_for_sums(op_call *call, const gpu_tensor *tensor)
{
    gpu_dtype dtype = compute_dtype(tensor->dtype);
    return dtype == tensor->dtype ? *tensor : scratch_like(call, dtype, tensor);
}

gpu_status begin_sums(op_call *call, const gpu_tensor *gradient, gpu_tensor *sums)
{
    *sums = room_for_sums(call, gradient);
    if (gradient->dtype == GPU_F64 && !(op_device(call)->info.capabilities & GPU_CAP_ATOMIC64))
        return op_fail(call, GPU_ERR_UNSUPPORTED,
                       "%s is f64, which needs 64-bit atomics, and the device has none",
                       op_name_of(call, gradient));
    return zero_tensor(call, sums);
}

gpu_status end_sums(op_call *call, const gpu_tensor *gradient, const gpu_tensor *sums)
{
    return sums->dtype == gradient->dtype ? GPU_OK : cast_tensor(call, gradient, sums);
}
