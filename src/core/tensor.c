#include "core/tensor.h"

#include <inttypes.h>

static const struct {
    const char *name;
    size_t size;
    gpu_dtype part; /* Of a complex type. */
} dtypes[] = {
    {"unknown", 0},
    [GPU_BOOL] = {"bool", 1},
    [GPU_U8] = {"u8", 1},
    [GPU_I8] = {"i8", 1},
    [GPU_I16] = {"i16", 2},
    [GPU_I32] = {"i32", 4},
    [GPU_I64] = {"i64", 8},
    [GPU_F16] = {"f16", 2},
    [GPU_BF16] = {"bf16", 2},
    [GPU_F32] = {"f32", 4},
    [GPU_F64] = {"f64", 8},
    [GPU_C64] = {"c64", 8, GPU_F32},
    [GPU_C128] = {"c128", 16, GPU_F64},
    [GPU_C32] = {"c32", 4, GPU_F16},
    [GPU_CBF16] = {"cbf16", 4, GPU_BF16},
    [GPU_CI8] = {"ci8", 2, GPU_I8},
    [GPU_CU8] = {"cu8", 2, GPU_U8},
    [GPU_CI16] = {"ci16", 4, GPU_I16},
    [GPU_U16] = {"u16", 2},
    [GPU_U32] = {"u32", 4},
    [GPU_U64] = {"u64", 8},
    [GPU_F8_E4M3] = {"f8_e4m3", 1},
    [GPU_F8_E5M2] = {"f8_e5m2", 1},
    [GPU_I4X2] = {"i4x2", 1},
    [GPU_U4X2] = {"u4x2", 1},
};

gpu_dtype dtype_part(gpu_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(dtypes) && dtypes[dtype].part ? dtypes[dtype].part : dtype;
}

gpu_dtype dtype_complex(gpu_dtype part)
{
    for (size_t dtype = 1; dtype < COUNT_OF(dtypes); dtype++)
        if (dtypes[dtype].part == part)
            return (gpu_dtype)dtype;
    return (gpu_dtype)0;
}

size_t gpu_dtype_size(gpu_dtype dtype)
{
    return dtypes[(size_t)dtype < COUNT_OF(dtypes) ? dtype : 0].size;
}

const char *gpu_dtype_name(gpu_dtype dtype)
{
    return dtypes[(size_t)dtype < COUNT_OF(dtypes) ? dtype : 0].name;
}

static gpu_status check_shape(gpu_dtype dtype, int rank, const int64_t *shape, const char *what)
{
    uint64_t size = gpu_dtype_size(dtype);
    if (!size)
        return gpu_fail(GPU_ERR_INVALID, "%s: %d is not an element type", what, dtype);
    if (rank < 0 || rank > GPU_MAX_RANK)
        return gpu_fail(GPU_ERR_INVALID, "%s: rank %d is not within 0 to %d", what, rank,
                        GPU_MAX_RANK);
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return gpu_fail(GPU_ERR_INVALID, "%s: axis %d has the negative length %" PRId64, what,
                            axis, shape[axis]);
        if (!multiply_within_int64(&size, (uint64_t)MAX(shape[axis], 1)))
            return gpu_fail(GPU_ERR_INVALID,
                            "%s: the size in bytes overflows at axis %d, of length %" PRId64, what,
                            axis, shape[axis]);
    }
    return GPU_OK;
}

gpu_status gpu_tensor_init(gpu_tensor *tensor, gpu_buffer *buffer, gpu_dtype dtype, int rank,
                           const int64_t *shape)
{
    REQUIRE(tensor);
    if (rank > 0)
        REQUIRE(shape);
    GPU_TRY(check_shape(dtype, rank, shape, "tensor"));
    gpu_tensor dense = {.buffer = buffer, .dtype = dtype, .rank = rank};
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        dense.shape[axis] = shape[axis];
        dense.strides[axis] = stride;
        stride *= MAX(shape[axis], 1);
    }
    *tensor = dense;
    return GPU_OK;
}

uint64_t tensor_count(const gpu_tensor *tensor)
{
    uint64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= (uint64_t)tensor->shape[axis];
    return count;
}

gpu_status tensor_measure(const gpu_tensor *tensor, const char *what, tensor_span *span)
{
    *span = (tensor_span){0};
    GPU_TRY(check_shape(tensor->dtype, tensor->rank, tensor->shape, what));
    if (tensor_count(tensor) == 0)
        return GPU_OK;
    uint64_t element = gpu_dtype_size(tensor->dtype);
    span->after = element;
    for (int axis = 0; axis < tensor->rank; axis++) {
        uint64_t reach = (uint64_t)(tensor->shape[axis] - 1) * element;
        if (!multiply_within_int64(&reach, magnitude(tensor->strides[axis])) ||
            reach > INT64_MAX - span->before - span->after)
            return gpu_fail(GPU_ERR_INVALID, "%s: stride %" PRId64 " of axis %d overflows", what,
                            tensor->strides[axis], axis);
        *(tensor->strides[axis] < 0 ? &span->before : &span->after) += reach;
    }
    return GPU_OK;
}

gpu_status tensor_check_place(const gpu_stream *stream, gpu_location at, gpu_dtype dtype,
                              tensor_span span, const char *what)
{
    if (at.offset & (gpu_dtype_size(dtype) - 1))
        return gpu_fail(GPU_ERR_MISALIGNED,
                        "%s: offset %zu is not a multiple of %zu, the size of %s", what, at.offset,
                        gpu_dtype_size(dtype), gpu_dtype_name(dtype));
    if (!at.buffer) {
        if (stream->dry_run || !span.after)
            return GPU_OK;
        return gpu_fail(GPU_ERR_INVALID, "%s: the buffer is NULL", what);
    }
    gpu_status status = stream_check_buffer(stream, at.buffer);
    if (status != GPU_OK)
        return gpu_fail(status, "%s: %s", what, gpu_last_error());
    if (at.offset < span.before)
        return gpu_fail(GPU_ERR_RANGE,
                        "%s: its negative strides reach %" PRIu64 " bytes back from offset %zu",
                        what, span.before, at.offset);
    size_t size = at.buffer->size;
    if (at.offset > size || span.after > size - at.offset)
        return gpu_fail(GPU_ERR_RANGE,
                        "%s: needs %" PRIu64 " %s values (%" PRIu64
                        " bytes) from offset %zu, but the buffer holds %zu bytes",
                        what, span.after / gpu_dtype_size(dtype), gpu_dtype_name(dtype), span.after,
                        at.offset, size);
    return GPU_OK;
}

gpu_status tensor_check_distinct(const gpu_tensor *tensor, const char *what)
{
    /* Each axis must step past all that the axes of smaller stride reach. */
    for (int axis = 0; axis < tensor->rank && tensor_count(tensor); axis++) {
        uint64_t step = magnitude(tensor->strides[axis]), reach = 0;
        for (int other = 0; other < tensor->rank; other++)
            if (other != axis && magnitude(tensor->strides[other]) <= step)
                reach += magnitude(tensor->strides[other]) * (uint64_t)(tensor->shape[other] - 1);
        if (tensor->shape[axis] > 1 && step <= reach)
            return gpu_fail(GPU_ERR_INVALID,
                            "%s: stride %" PRId64 " of axis %d lets its elements overlap, so it "
                            "cannot be written",
                            what, tensor->strides[axis], axis);
    }
    return GPU_OK;
}

gpu_status resolve_axes(int rank, const int *axes, int count, const char *what,
                        int resolved[GPU_MAX_RANK], int *resolved_count)
{
    if (count < 0 || count > rank)
        return gpu_fail(GPU_ERR_INVALID, "%s: %d axes were named, and the rank is %d", what, count,
                        rank);
    if (count && !axes)
        return gpu_fail(GPU_ERR_INVALID, "%s: axes is NULL", what);
    *resolved_count = count ? count : rank;
    unsigned seen = 0;
    for (int i = 0; i < *resolved_count; i++) {
        int axis = count ? axes[i] : i;
        if (axis < -rank || axis >= rank)
            return gpu_fail(GPU_ERR_INVALID, "%s: there is no axis %d in rank %d", what, axis,
                            rank);
        resolved[i] = axis < 0 ? axis + rank : axis;
        if (seen & 1u << resolved[i])
            return gpu_fail(GPU_ERR_INVALID, "%s: axis %d is named twice", what, resolved[i]);
        seen |= 1u << resolved[i];
    }
    return GPU_OK;
}

/* The bytes from `first` on that hold a view, once steps of whole periods are ignored. */
typedef struct footprint {
    uint64_t first;
    uint64_t size;
} footprint;

static uint64_t step_bytes(const gpu_tensor *tensor, int axis)
{
    return tensor->shape[axis] > 1
               ? magnitude(tensor->strides[axis]) * gpu_dtype_size(tensor->dtype)
               : 0;
}

static footprint footprint_of(const gpu_tensor *tensor, uint64_t period)
{
    footprint print = {tensor->buffer->address + tensor->offset, gpu_dtype_size(tensor->dtype)};
    for (int axis = 0; axis < tensor->rank; axis++) {
        uint64_t step = step_bytes(tensor, axis),
                 reach = step * (uint64_t)(tensor->shape[axis] - 1);
        if (tensor->strides[axis] < 0)
            print.first -= reach;
        if (!period || step % period)
            print.size += reach;
    }
    return print;
}

static bool apart_in_every_period(const gpu_tensor *a, const gpu_tensor *b, uint64_t period)
{
    if (!period)
        return false;
    footprint one = footprint_of(a, period), other = footprint_of(b, period);
    uint64_t gap = (other.first % period + period - one.first % period) % period;
    return gap >= one.size && period - gap >= other.size;
}

bool tensors_may_overlap(const gpu_tensor *a, const gpu_tensor *b)
{
    if (!may_alias(a->buffer, b->buffer) || !tensor_count(a) || !tensor_count(b))
        return false;
    footprint one = footprint_of(a, 0), other = footprint_of(b, 0);
    if (one.first + one.size <= other.first || other.first + other.size <= one.first)
        return false;
    for (int axis = 0; axis < GPU_MAX_RANK; axis++)
        if ((axis < a->rank && apart_in_every_period(a, b, step_bytes(a, axis))) ||
            (axis < b->rank && apart_in_every_period(a, b, step_bytes(b, axis))))
            return false;
    return true;
}

bool tensors_same_layout(const gpu_tensor *a, const gpu_tensor *b)
{
    if (a->dtype != b->dtype || a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] != b->shape[axis] ||
            (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}
