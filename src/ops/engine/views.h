/* Other views of a checked tensor. None touches memory, and axes are counted from the front. */
#ifndef TANDEM_OPS_ENGINE_VIEWS_H
#define TANDEM_OPS_ENGINE_VIEWS_H

#include "core/tensor.h"

static inline unsigned every_axis(const gpu_tensor *tensor)
{
    return (1u << tensor->rank) - 1;
}

/* The least n for which 2^n is no less than `count`. */
static inline int bits_to_count(int64_t count)
{
    int bits = 0;
    while (UINT64_C(1) << bits < (uint64_t)count)
        bits++;
    return bits;
}

/* The elements in the axes of the mask. */
int64_t view_count(const gpu_tensor *tensor, unsigned axes);

/* 1 for the axis 0 of a scalar. */
static inline int64_t view_length(const gpu_tensor *tensor, int axis)
{
    return tensor->rank ? tensor->shape[axis] : 1;
}

/* The bytes from one element to the next on an axis, which alone is counted from the end. It is 0
 * if the view lacks that axis, or has one element along it. */
int64_t view_step(const gpu_tensor *view, int from_end);

/* Nowhere, for NULL. */
static inline gpu_location view_location(const gpu_tensor *view)
{
    return view ? (gpu_location){view->buffer, view->offset} : (gpu_location){0};
}

/* `length` elements of an axis, from `first` on and `step` apart. */
gpu_tensor view_slice(const gpu_tensor *tensor, int axis, int64_t first, int64_t length,
                      int64_t step);

/* With a new axis along which it repeats. The rank must be below GPU_MAX_RANK. */
gpu_tensor view_insert(const gpu_tensor *tensor, int axis, int64_t length);

/* Without an axis, at its first element. */
gpu_tensor view_remove(const gpu_tensor *tensor, int axis);

/* With an axis as two, the second of length `inner`. The rank must be below GPU_MAX_RANK. */
gpu_tensor view_split(const gpu_tensor *tensor, int axis, int64_t inner);

/* With the axes before `split` as its rows and the rest as its columns, if the strides allow. */
bool view_matrix(const gpu_tensor *tensor, int split, gpu_tensor *matrix);

gpu_tensor view_move(const gpu_tensor *tensor, int from, int to);

/* With the axes of the mask put back at length 1, unless it has `rank` axes already. */
gpu_tensor view_unreduced(const gpu_tensor *tensor, int rank, unsigned axes);

/* A vector, to be broadcast along one axis of a tensor of that rank. */
static inline gpu_tensor view_along(const gpu_tensor *vector, int rank, int axis)
{
    return view_unreduced(vector, rank, ((1u << rank) - 1) & ~(1u << axis));
}

/* Broadcast to the shape of `model`. */
gpu_tensor view_broadcast(const gpu_tensor *tensor, const gpu_tensor *model);

/* The real (0) or imaginary (1) parts of a complex tensor. */
gpu_tensor view_part(const gpu_tensor *tensor, int part);

/* A view of no memory, for a POSITION operand: it numbers the elements of the axes of the mask in
 * row-major order. One axis thus gives the coordinate. */
gpu_tensor view_positions(const gpu_tensor *model, unsigned axes);

/* Whether its last axis is made of whole, aligned packs of PACK_BYTES. */
#define PACK_BYTES 16
bool lies_in_packs(const gpu_tensor *tensor);

/* With each pack of its last axis as one element, of a type that only gives the size. */
gpu_tensor view_packs(const gpu_tensor *tensor);

/* The address of a view of an optional tensor, or NULL; it lasts to the end of the block. */
#define VIEW_IF(tensor, view) ((tensor) ? (const gpu_tensor[]){view} : NULL)
#define VIEW(view) ((const gpu_tensor[]){view})

#endif
