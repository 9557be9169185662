#include "ops/engine/views.h"

int64_t view_count(const gpu_tensor *tensor, unsigned axes)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= axes >> axis & 1 ? tensor->shape[axis] : 1;
    return count;
}

int64_t view_step(const gpu_tensor *view, int from_end)
{
    int axis = view->rank - 1 - from_end;
    if (axis < 0 || view->shape[axis] < 2 || tensor_count(view) == 0)
        return 0;
    return view->strides[axis] * (int64_t)gpu_dtype_size(view->dtype);
}

/* The stride of an axis of one element, or of an empty view, may be anything. */
static int64_t stride_times(const gpu_tensor *tensor, int axis, int64_t factor)
{
    return (int64_t)((uint64_t)tensor->strides[axis] * (uint64_t)factor);
}

gpu_tensor view_slice(const gpu_tensor *tensor, int axis, int64_t first, int64_t length,
                      int64_t step)
{
    gpu_tensor view = *tensor;
    view.shape[axis] = length;
    view.strides[axis] = stride_times(tensor, axis, step);
    if (tensor_count(&view))
        view.offset += (size_t)stride_times(tensor, axis, first) * gpu_dtype_size(view.dtype);
    return view;
}

gpu_tensor view_insert(const gpu_tensor *tensor, int axis, int64_t length)
{
    gpu_tensor view = *tensor;
    view.shape[view.rank] = length;
    view.strides[view.rank++] = 0;
    return view_move(&view, tensor->rank, axis);
}

gpu_tensor view_remove(const gpu_tensor *tensor, int axis)
{
    gpu_tensor view = view_move(tensor, axis, tensor->rank - 1);
    view.rank--;
    return view;
}

gpu_tensor view_split(const gpu_tensor *tensor, int axis, int64_t inner)
{
    gpu_tensor view = view_insert(tensor, axis, inner ? tensor->shape[axis] / inner : 0);
    view.shape[axis + 1] = inner;
    view.strides[axis] = stride_times(tensor, axis, inner);
    return view;
}

static bool merge_axes(const gpu_tensor *tensor, int first, int end, int64_t *length,
                       int64_t *stride)
{
    bool merges = true;
    *length = *stride = 1;
    for (int axis = end - 1; axis >= first; *length *= tensor->shape[axis--]) {
        if (tensor->shape[axis] == 1)
            continue;
        if (*length == 1)
            *stride = tensor->strides[axis];
        /* Unsigned, since a step past the last element may wrap. */
        merges &= (uint64_t)tensor->strides[axis] == (uint64_t)*stride * (uint64_t)*length;
    }
    return merges || tensor_count(tensor) == 0;
}

bool view_matrix(const gpu_tensor *tensor, int split, gpu_tensor *matrix)
{
    gpu_tensor view = {tensor->buffer, tensor->offset, tensor->dtype, 2};
    if (!merge_axes(tensor, 0, split, &view.shape[0], &view.strides[0]) ||
        !merge_axes(tensor, split, tensor->rank, &view.shape[1], &view.strides[1]))
        return false;
    *matrix = view;
    return true;
}

gpu_tensor view_move(const gpu_tensor *tensor, int from, int to)
{
    gpu_tensor view = *tensor;
    for (int axis = MIN(from, to); axis <= MAX(from, to); axis++) {
        int source = axis == to ? from : from < to ? axis + 1 : axis - 1;
        view.shape[axis] = tensor->shape[source];
        view.strides[axis] = tensor->strides[source];
    }
    return view;
}

gpu_tensor view_unreduced(const gpu_tensor *tensor, int rank, unsigned axes)
{
    gpu_tensor view = *tensor;
    for (int axis = 0; view.rank < rank && axis < rank; axis++)
        if (axes >> axis & 1)
            view = view_insert(&view, axis, 1);
    return view;
}

gpu_tensor view_broadcast(const gpu_tensor *tensor, const gpu_tensor *model)
{
    gpu_tensor view = view_unreduced(tensor, model->rank, every_axis(model));
    for (int axis = 0; axis < view.rank; axis++) {
        view.strides[axis] = view.shape[axis] == 1 ? 0 : view.strides[axis];
        view.shape[axis] = model->shape[axis];
    }
    return view;
}

gpu_tensor view_part(const gpu_tensor *tensor, int part)
{
    gpu_tensor view = *tensor;
    view.dtype = dtype_part(tensor->dtype);
    view.offset += tensor_count(tensor) ? (size_t)part * gpu_dtype_size(view.dtype) : 0;
    for (int axis = 0; axis < view.rank; axis++)
        view.strides[axis] = stride_times(tensor, axis, 2);
    return view;
}

gpu_tensor view_positions(const gpu_tensor *model, unsigned axes)
{
    gpu_tensor view = {.dtype = GPU_I64, .rank = model->rank};
    int64_t step = 1;
    for (int axis = model->rank - 1; axis >= 0; axis--) {
        view.shape[axis] = axes >> axis & 1 ? model->shape[axis] : 1;
        view.strides[axis] = step;
        step *= view.shape[axis];
    }
    return view;
}

bool lies_in_packs(const gpu_tensor *tensor)
{
    int last = tensor->rank - 1;
    int64_t width = PACK_BYTES / (int64_t)gpu_dtype_size(tensor->dtype);
    bool fits = last >= 0 && tensor->strides[last] == 1 && tensor->shape[last] % width == 0 &&
                tensor->offset % PACK_BYTES == 0;
    for (int axis = 0; axis < last; axis++)
        fits &= tensor->shape[axis] == 1 || tensor->strides[axis] % width == 0;
    return fits;
}

gpu_tensor view_packs(const gpu_tensor *tensor)
{
    int64_t width = PACK_BYTES / (int64_t)gpu_dtype_size(tensor->dtype);
    gpu_tensor packs = *tensor;
    packs.dtype = GPU_C128;
    packs.shape[packs.rank - 1] /= width;
    for (int axis = 0; axis < packs.rank - 1; axis++)
        packs.strides[axis] /= width;
    return packs;
}
