#include "ops/checks.h"

#include <inttypes.h>

static gpu_status in_op(const char *op, gpu_status status)
{
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "%s %s", op, gpu_last_error());
}

gpu_status check_output(const gpu_stream *stream, const char *op, const gpu_tensor *out)
{
    GPU_TRY(in_op(op, tensor_check(stream, out, "output")));
    return in_op(op, tensor_check_distinct(out, "output"));
}

gpu_status check_same_shape(const gpu_stream *stream, const char *op, const gpu_tensor *out,
                            const gpu_tensor *in)
{
    GPU_TRY(check_output(stream, op, out));
    GPU_TRY(in_op(op, tensor_check(stream, in, "input")));
    if (out->rank != in->rank)
        return gpu_fail(GPU_ERR_INVALID, "%s: the output has rank %d and the input %d", op,
                        out->rank, in->rank);
    for (int axis = 0; axis < out->rank; axis++)
        if (out->shape[axis] != in->shape[axis])
            return gpu_fail(GPU_ERR_INVALID,
                            "%s: axis %d has length %" PRId64 " in the output and %" PRId64
                            " in the input",
                            op, axis, out->shape[axis], in->shape[axis]);
    return GPU_OK;
}

gpu_status check_alike(const gpu_stream *stream, const char *op, const gpu_tensor *out,
                       const gpu_tensor *in)
{
    GPU_TRY(check_same_shape(stream, op, out, in));
    if (out->dtype != in->dtype)
        return gpu_fail(GPU_ERR_INVALID, "%s: the output is %s and the input %s", op,
                        gpu_dtype_name(out->dtype), gpu_dtype_name(in->dtype));
    return GPU_OK;
}

gpu_status check_apart(const char *op, const gpu_tensor *out, const gpu_tensor *in)
{
    if (tensors_may_overlap(out, in))
        return gpu_fail(GPU_ERR_INVALID,
                        "%s: the output at offset %zu overlaps the input at offset %zu; write to "
                        "another buffer",
                        op, out->offset, in->offset);
    return GPU_OK;
}
