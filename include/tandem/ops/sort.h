/* Sorting, selecting, searching and counting. tandem/ops.h has the rules that all ops share.
 *
 * Values may also be i32 or i64. They are ordered by their bits and never rounded: NaN is above
 * +infinity, all NaNs tie, and so do -0 and +0. Only gpu_histogram() needs GPU_CAP_F64 for f64. */
#ifndef TANDEM_OPS_SORT_H
#define TANDEM_OPS_SORT_H

#include <tandem/tensor.h>

/* All three are stable, also when descending. Beside `values`, `indices` may be NULL. */
GPU_API gpu_status gpu_sort(gpu_stream *stream, const gpu_tensor *values, const gpu_tensor *indices,
                            const gpu_tensor *input, int axis, bool descending);
GPU_API gpu_status gpu_argsort(gpu_stream *stream, const gpu_tensor *indices,
                               const gpu_tensor *input, int axis, bool descending);
/* Along the first axis. */
GPU_API gpu_status gpu_msort(gpu_stream *stream, const gpu_tensor *values,
                             const gpu_tensor *indices, const gpu_tensor *input);

/* The start of what gpu_sort() gives. k is the outputs' length along the axis. */
GPU_API gpu_status gpu_topk(gpu_stream *stream, const gpu_tensor *values, const gpu_tensor *indices,
                            const gpu_tensor *input, int axis, bool largest);

/* The k-th least value, counting from 1, and the first index that has it. The outputs lack the
 * axis, or have it at length 1. */
GPU_API gpu_status gpu_kthvalue(gpu_stream *stream, const gpu_tensor *values,
                                const gpu_tensor *indices, const gpu_tensor *input, int64_t k,
                                int axis);

/* These take the indices that the forward pass gave. If a row of those repeats an index, the row's
 * gradient is undefined. */
typedef gpu_status gpu_sort_backward_op(gpu_stream *stream, const gpu_tensor *grad_input,
                                        const gpu_tensor *grad_output, const gpu_tensor *indices,
                                        int axis);
GPU_API gpu_sort_backward_op gpu_sort_backward, gpu_topk_backward, gpu_kthvalue_backward;
GPU_API gpu_status gpu_msort_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                      const gpu_tensor *grad_output, const gpu_tensor *indices);

/* For each element of `input`, how many of a sorted row are less; or with `right`, not greater.
 * `sorted_sequence` is one row, or has the shape of `input` but for the last axis. */
GPU_API gpu_status gpu_searchsorted(gpu_stream *stream, const gpu_tensor *out,
                                    const gpu_tensor *sorted_sequence, const gpu_tensor *input,
                                    bool right);

/* How often each index of `out`, a vector of i32 or i64, occurs in `input`, of any shape. */
GPU_API gpu_status gpu_bincount(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input);

/* As numpy.histogram(), with one of the equal bins from `low` to `high` for each element of `hist`.
 * A bin holds its lower edge, and the last also its upper one. NaN and outliers are not counted.
 * `bin_edges` may be NULL; it is one longer than `hist`, and f32 unless `input` is f64. */
GPU_API gpu_status gpu_histogram(gpu_stream *stream, const gpu_tensor *hist,
                                 const gpu_tensor *bin_edges, const gpu_tensor *input, double low,
                                 double high);

/* The results below have a length that only the device knows. `count`, an integer with no axes,
 * gets it. An output's first axis may have any length: what does not fit is dropped, and what lies
 * past the count stays as it was. */

/* The distinct values in ascending order; or the first of each run of equal values, in row-major
 * order. No NaN equals another. `inverse_indices` has the shape of `input`, and `counts` that of
 * the vector `output`; either may be NULL. */
typedef gpu_status gpu_unique_op(gpu_stream *stream, const gpu_tensor *output,
                                 const gpu_tensor *inverse_indices, const gpu_tensor *counts,
                                 const gpu_tensor *count, const gpu_tensor *input);
GPU_API gpu_unique_op gpu_unique, gpu_unique_consecutive;

/* The coordinates of each element that is not zero, in row-major order. `out` has a row for each,
 * and a column for each axis. `input` may also be i16, i8, u8 or bool. */
GPU_API gpu_status gpu_nonzero(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *count,
                               const gpu_tensor *input);

#endif
