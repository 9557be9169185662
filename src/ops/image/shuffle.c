/* Trading channels for pixels: a copy between two views of [..., C, H, factor, W, factor]. */
#include "ops/moves.h"

#include <tandem/ops/image.h>

#include <inttypes.h>

/* `deep` has the many channels, and `wide` the many pixels. */
/* NOLINTNEXTLINE(misc-no-recursion): two levels at most. */
static gpu_status trade(op_call *call, const gpu_tensor *deep, const gpu_tensor *wide, int factor,
                        bool widens)
{
    int channel = deep->rank - 3;
    if (deep->rank + 2 > GPU_MAX_RANK) {
        /* With no room for two more axes, it goes slice by slice along the shortest of a batch. */
        int axis = 0;
        for (int other = 1; other < channel; other++)
            axis = deep->shape[other] < deep->shape[axis] ? other : axis;
        for (int64_t i = 0; i < deep->shape[axis]; i++)
            GPU_TRY(trade(call, VIEW(view_remove(VIEW(view_slice(deep, axis, i, 1, 1)), axis)),
                          VIEW(view_remove(VIEW(view_slice(wide, axis, i, 1, 1)), axis)), factor,
                          widens));
        return GPU_OK;
    }
    gpu_tensor blocks = view_split(wide, channel + 2, factor);
    blocks = view_split(&blocks, channel + 1, factor);
    gpu_tensor planes = view_split(deep, channel, factor);
    planes = view_split(&planes, channel, factor);
    planes = view_move(&planes, channel + 2, channel + 4);
    planes = view_move(&planes, channel + 1, channel + 2);
    return widens ? copy_tensor(call, &blocks, &planes) : copy_tensor(call, &planes, &blocks);
}

static gpu_status shuffle(const char *function, gpu_stream *stream, const gpu_tensor *out,
                          const gpu_tensor *input, int factor, bool widens)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, ANY_TYPE | ONLY_MOVED),
                     WRITES(out, type_of(input) | ONLY_MOVED)));
    const char *option = widens ? "upscale_factor" : "downscale_factor";
    if (factor < 1)
        return op_refuse(&call, "%s is %d; it must be positive", option, factor);
    GPU_TRY(expect_rank(&call, input, 3, GPU_MAX_RANK));
    gpu_tensor wanted = *input;
    for (int axis = input->rank - 3; axis < input->rank; axis++) {
        bool is_channel = axis == input->rank - 3, shrinks = is_channel == widens;
        uint64_t by = (uint64_t)factor * (uint64_t)(is_channel ? factor : 1);
        uint64_t length = (uint64_t)input->shape[axis];
        if (shrinks ? length % by != 0 : !multiply_within_int64(&length, by))
            return op_refuse(&call,
                             "%s is %d, and the length %" PRIu64
                             " of axis %d of input cannot be %s by %" PRIu64,
                             option, factor, length, axis, shrinks ? "divided" : "multiplied", by);
        wanted.shape[axis] = (int64_t)(shrinks ? length / by : length);
    }
    GPU_TRY(expect_like(&call, out, &wanted));
    if (tensor_count(out) == 0)
        return GPU_OK;
    return OP_RUN(&call, trade(&call, widens ? input : out, widens ? out : input, factor, widens));
}

gpu_status gpu_pixel_shuffle(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                             int upscale_factor)
{
    return shuffle(__func__, stream, out, input, upscale_factor, true);
}

gpu_status gpu_pixel_unshuffle(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                               int downscale_factor)
{
    return shuffle(__func__, stream, out, input, downscale_factor, false);
}
