/* Strided views on the host, for checking the library's. */
#ifndef TANDEM_TESTS_VIEWS_H
#define TANDEM_TESTS_VIEWS_H

#include "harness.h"

int64_t count_of_shape(int rank, const int64_t *shape);

/* The index of the element at a row-major position. */
void index_at(int rank, const int64_t *shape, int64_t position, int64_t *index);

/* Bytes from the start of the view's buffer. */
size_t byte_of(const gpu_tensor *view, const int64_t *index);

/* The same for every element, in row-major order. */
size_t *bytes_of_all(const gpu_tensor *view);

/* The bytes that a view reaches before its offset, and from it on. */
void reach_of(const gpu_tensor *view, size_t *before, size_t *after);

/* Strides in any order and of either sign, some with gaps, that keep the elements apart. */
void random_strides(int rank, const int64_t *shape, int64_t *strides);

#endif
