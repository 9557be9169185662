#include "ops/moves.h"

gpu_status copy_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input)
{
    return run_map(call,
                   &(op_job){.body = "y = x;",
                             .operands = {OUT(y, out, .raw = true), IN(x, input, .raw = true)}});
}

static bool is_one_run(const gpu_tensor *tensor)
{
    int64_t step = 1;
    for (int axis = tensor->rank - 1; axis >= 0; step *= tensor->shape[axis--])
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != step)
            return false;
    return true;
}

gpu_status copy_tensor_directly(op_call *call, const gpu_tensor *out, const gpu_tensor *input)
{
    /* Where the device would use a kernel anyway, a dry run must compile it. */
    if (op_device(call)->copies_by_kernel || !is_one_run(out) || !tensors_same_layout(out, input))
        return copy_tensor(call, out, input);
    size_t size = tensor_count(out) * gpu_dtype_size(out->dtype);
    if (call->stream->dry_run || size == 0)
        return GPU_OK;
    return gpu_buffer_copy(call->stream, out->buffer, out->offset, input->buffer, input->offset,
                           size);
}

gpu_status scale_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                        double factor)
{
    return run_map(call, &(op_job){.body = "y = x * factor;",
                                   .operands = {OUT(y, out), IN(x, input)},
                                   .scalars = {REAL_SCALAR(factor, factor)}});
}

const char *bits_expression(gpu_dtype dtype)
{
    size_t size = gpu_dtype_size(dtype);
    return size <= 4   ? "uint(low_bits)"
           : size == 8 ? "uvec2(uint(low_bits), uint(low_bits >> 32))"
                       : "uvec4(uint(low_bits), uint(low_bits >> 32), uint(high_bits), "
                         "uint(high_bits >> 32))";
}

gpu_status fill_tensor(op_call *call, const gpu_tensor *out, element_bits bits)
{
    char body[128];
    snprintf(body, sizeof body, "y = %s;", bits_expression(out->dtype));
    return run_map(call, &(op_job){.body = body,
                                   .operands = {OUT(y, out, .raw = true)},
                                   .scalars = {BITS_SCALARS(bits)}});
}

const char *nonzero_test(gpu_dtype dtype)
{
    switch (dtype) {
    case GPU_F16:
    case GPU_BF16:
        return "(x & 0x7fffu) != 0u";
    case GPU_F32:
        return "(x << 1) != 0u";
    case GPU_F64:
        return "(x.x | x.y << 1) != 0u";
    case GPU_I64:
        return "(x.x | x.y) != 0u";
    default:
        return "x != 0u";
    }
}
