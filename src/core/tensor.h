/* Checking and measuring tensor views. */
#ifndef TANDEM_CORE_TENSOR_H
#define TANDEM_CORE_TENSOR_H

#include "core/stream.h"

#include <tandem/tensor.h>

/* The type of a complex type's parts; any other type itself. */
gpu_dtype dtype_part(gpu_dtype dtype);

/* The complex type with such parts; 0 if there is none. */
gpu_dtype dtype_complex(gpu_dtype part);

static inline bool dtype_is_complex(gpu_dtype dtype)
{
    return dtype_part(dtype) != dtype;
}

/* The bytes that a view reaches on either side of its offset. Both are 0 if it is empty. */
typedef struct tensor_span {
    uint64_t before;
    uint64_t after;
} tensor_span;

/* Checks the type, rank and shape, and that no size overflows. `what` names it in messages. */
gpu_status tensor_measure(const gpu_tensor *tensor, const char *what, tensor_span *span);

/* Checks that a view of this span is aligned, inside its buffer, and on the stream's device. */
gpu_status tensor_check_place(const gpu_stream *stream, gpu_location at, gpu_dtype dtype,
                              tensor_span span, const char *what);

/* GPU_ERR_INVALID unless the strides keep all elements apart, as those of an output must. */
gpu_status tensor_check_distinct(const gpu_tensor *tensor, const char *what);

/* Turns negative axes into positive ones, and refuses repeats. A count of 0 gives every axis. */
gpu_status resolve_axes(int rank, const int *axes, int count, const char *what,
                        int resolved[GPU_MAX_RANK], int *resolved_count);

/* The functions below take views that have been measured. */

uint64_t tensor_count(const gpu_tensor *tensor);

/* False only if the views are sure to share no byte. Interleaved views, such as the columns of one
 * matrix, are told apart. */
bool tensors_may_overlap(const gpu_tensor *a, const gpu_tensor *b);

/* The same for layouts at those locations. */
static inline bool views_may_overlap(const gpu_tensor *a, gpu_location a_at, const gpu_tensor *b,
                                     gpu_location b_at)
{
    gpu_tensor one = *a, other = *b;
    one.buffer = a_at.buffer;
    one.offset = a_at.offset;
    other.buffer = b_at.buffer;
    other.offset = b_at.offset;
    return tensors_may_overlap(&one, &other);
}

/* Whether equal indices are at equal distances from the two offsets. */
bool tensors_same_layout(const gpu_tensor *a, const gpu_tensor *b);

#endif
