/* The ops that go with an FFT: shifts and scaling. */
#include "ops/moves.h"

#include <tandem/ops/fft_helpers.h>

/* Rolls the axes of the mask by half their length, the last first, so that the rest keep their
 * numbers. Equal halves swap within one copy, as an axis of two that is read backwards. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the rank. */
static gpu_status roll(op_call *call, const gpu_tensor *out, const gpu_tensor *input, unsigned axes,
                       bool back)
{
    if (!axes)
        return copy_tensor(call, out, input);
    int axis = GPU_MAX_RANK - 1;
    while (!(axes >> axis & 1))
        axis--;
    axes ^= 1u << axis;
    int64_t length = input->shape[axis], wrapped = (length + back) / 2, rest = length - wrapped;
    if (wrapped == rest && input->rank < GPU_MAX_RANK) {
        gpu_tensor halves = view_split(input, axis, rest);
        return roll(call, VIEW(view_split(out, axis, rest)),
                    VIEW(view_slice(&halves, axis, 1, 2, -1)), axes, back);
    }
    GPU_TRY(roll(call, VIEW(view_slice(out, axis, 0, wrapped, 1)),
                 VIEW(view_slice(input, axis, rest, wrapped, 1)), axes, back));
    return roll(call, VIEW(view_slice(out, axis, wrapped, rest, 1)),
                VIEW(view_slice(input, axis, 0, rest, 1)), axes, back);
}

static gpu_status shift(const char *function, gpu_stream *stream, const gpu_tensor *out,
                        const gpu_tensor *input, const int *axes, int axis_count, bool back)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, function, READS(input, ANY_TYPE | ONLY_MOVED),
                     WRITES(out, type_of(input) | ONLY_MOVED)));
    GPU_TRY(expect_like(&call, out, input));
    unsigned mask;
    GPU_TRY(op_resolve_axes(&call, input, axes, axis_count, &mask));
    return tensor_count(out) ? OP_RUN(&call, roll(&call, out, input, mask, back)) : GPU_OK;
}

gpu_status gpu_fftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                        const int *axes, int axis_count)
{
    return shift(__func__, stream, out, input, axes, axis_count, false);
}

gpu_status gpu_ifftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                         const int *axes, int axis_count)
{
    return shift(__func__, stream, out, input, axes, axis_count, true);
}

gpu_status gpu_fft_scale(gpu_stream *stream, const gpu_tensor *tensor, double factor)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__,
                     WRITES(tensor, TYPE(GPU_F32) | TYPE(GPU_F64) | COMPLEXES)));
    return scale_tensor(&call, tensor, tensor, factor);
}
