/* The elementwise family. */
#include "ops/checks.h"
#include "ops/layout.h"

#include <tandem/ops.h>

gpu_status gpu_cast(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in)
{
    REQUIRE(stream);
    REQUIRE(out);
    REQUIRE(in);
    if (out->dtype == in->dtype)
        return gpu_copy(stream, out, in);
    GPU_TRY(check_same_shape(stream, "cast", out, in));
    gpu_dtype precision = dtype_part(out->dtype);
    if (dtype_is_complex(in->dtype) && !dtype_is_complex(out->dtype))
        return gpu_fail(GPU_ERR_INVALID, "cast: %s to %s would drop the imaginary parts",
                        gpu_dtype_name(in->dtype), gpu_dtype_name(out->dtype));
    if (precision != GPU_F32 && precision != GPU_F64)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "cast: the output is %s; it must be f32, f64, c64 or c128",
                        gpu_dtype_name(out->dtype));
    if (precision == GPU_F64 || dtype_part(in->dtype) == GPU_F64)
        GPU_TRY(device_require(stream->object.device, GPU_CAP_F64, "a cast in double precision"));
    if (tensor_count(out) == 0)
        return GPU_OK;
    GPU_TRY(check_apart("cast", out, in));
    RETURN_LOCKED(stream, layout_cast(stream, out, in));
}
