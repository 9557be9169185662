/* The ops that go with an FFT: shifts and scaling. */
#include "ops/checks.h"
#include "ops/layout.h"

#include <tandem/ops.h>

static gpu_status shift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in,
                        const int *axes, int axis_count, bool back)
{
    const char *op = back ? "ifftshift" : "fftshift";
    if (!stream || !out || !in)
        return gpu_fail(GPU_ERR_INVALID, "%s: %s is NULL", op,
                        !stream ? "stream"
                        : out   ? "in"
                                : "out");
    GPU_TRY(check_alike(stream, op, out, in));
    GPU_TRY(check_apart(op, out, in));
    int resolved[GPU_MAX_RANK], count;
    GPU_TRY(resolve_axes(in->rank, axes, axis_count, op, resolved, &count));
    if (tensor_count(out) == 0)
        return GPU_OK;
    unsigned mask = 0;
    for (int i = 0; i < count; i++)
        mask |= 1u << resolved[i];
    RETURN_LOCKED(stream, layout_roll(stream, out, in, mask, back));
}

gpu_status gpu_fftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in,
                        const int *axes, int axis_count)
{
    return shift(stream, out, in, axes, axis_count, false);
}

gpu_status gpu_ifftshift(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in,
                         const int *axes, int axis_count)
{
    return shift(stream, out, in, axes, axis_count, true);
}

gpu_status gpu_fft_scale(gpu_stream *stream, const gpu_tensor *tensor, double factor)
{
    REQUIRE(stream);
    REQUIRE(tensor);
    GPU_TRY(check_output(stream, "fft_scale", tensor));
    gpu_dtype precision = dtype_part(tensor->dtype);
    if (precision != GPU_F32 && precision != GPU_F64)
        return gpu_fail(GPU_ERR_INVALID,
                        "fft_scale: the type is %s; it must be f32, f64, c64 or c128",
                        gpu_dtype_name(tensor->dtype));
    if (precision == GPU_F64)
        GPU_TRY(
            device_require(stream->object.device, GPU_CAP_F64, "fft_scale in double precision"));
    if (tensor_count(tensor) == 0)
        return GPU_OK;
    RETURN_LOCKED(stream, layout_scale(stream, tensor, factor));
}
