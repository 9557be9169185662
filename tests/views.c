#include "views.h"

int64_t count_of_shape(int rank, const int64_t *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis];
    return count;
}

void index_at(int rank, const int64_t *shape, int64_t position, int64_t *index)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        index[axis] = position % shape[axis];
        position /= shape[axis];
    }
}

size_t byte_of(const gpu_tensor *view, const int64_t *index)
{
    int64_t element = 0;
    for (int axis = 0; axis < view->rank; axis++)
        element += index[axis] * view->strides[axis];
    return view->offset + (size_t)element * gpu_dtype_size(view->dtype);
}

size_t *bytes_of_all(const gpu_tensor *view)
{
    size_t count = (size_t)count_of_shape(view->rank, view->shape), known = 1;
    size_t *places = new_memory(MAX(count, 1) * sizeof *places);
    places[0] = view->offset;
    for (int axis = view->rank - 1; axis >= 0 && count; axis--) {
        size_t step = (size_t)view->strides[axis] * gpu_dtype_size(view->dtype);
        for (size_t i = known; i < known * (size_t)view->shape[axis]; i++)
            places[i] = places[i - known] + step;
        known *= (size_t)view->shape[axis];
    }
    return places;
}

void reach_of(const gpu_tensor *view, size_t *before, size_t *after)
{
    *before = 0;
    *after = gpu_dtype_size(view->dtype);
    for (int axis = 0; axis < view->rank; axis++)
        *(view->strides[axis] < 0 ? before : after) += magnitude(view->strides[axis]) *
                                                       (size_t)MAX(view->shape[axis] - 1, 0) *
                                                       gpu_dtype_size(view->dtype);
}

void random_strides(int rank, const int64_t *shape, int64_t *strides)
{
    int order[GPU_MAX_RANK] = {0};
    bool shuffled = random_below(2), dense = random_below(2);
    for (int i = 0; i < rank; i++) {
        int at = shuffled ? (int)random_below((uint64_t)i + 1) : i;
        order[i] = order[at];
        order[at] = i;
    }
    int64_t stride = 1;
    for (int i = rank - 1; i >= 0; i--) {
        stride += !dense && random_below(3) == 0;
        strides[order[i]] = !dense && random_below(4) == 0 ? -stride : stride;
        stride *= shape[order[i]];
    }
}
