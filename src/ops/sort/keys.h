/* What the sort family's own files share: the order of values, and its hand-written kernels. */
#ifndef TANDEM_OPS_SORT_KEYS_H
#define TANDEM_OPS_SORT_KEYS_H

#include "core/device.h"
#include "ops/matrices.h"
#include "ops/sort/sorting.h"

#define DIGIT_BITS 8
#define RADIX (1 << DIGIT_BITS)

/* The rule for an argument whose values are ordered. */
#define SORTABLE (FLOATS | INTEGERS | ONLY_MOVED)

extern const char sort_keys_text[];

typedef struct key_order {
    gpu_dtype dtype;  /* An unsigned type that holds a key. */
    int bits;         /* The low bits in which keys may differ. */
    char defines[80]; /* For sort_keys.glsl. */
} key_order;

/* The arguments are those of sort_rows(). */
key_order order_of(gpu_dtype dtype, bool descending, int key_bits);

static inline int bytes_of(const gpu_tensor *tensor)
{
    return tensor ? (int)gpu_dtype_size(tensor->dtype) : 0;
}

/* A type that can count the elements of a row. */
static inline gpu_dtype place_dtype(const op_call *call, const gpu_tensor *tensor)
{
    return op_device(call)->wide_indices || row_length(tensor) > INT32_MAX ? GPU_I64 : GPU_I32;
}

/* For a POSITION that numbers the rows. */
static inline gpu_tensor row_numbers(const gpu_tensor *tensor)
{
    return view_positions(tensor, every_axis(tensor) >> 1);
}

/* Runs a job of one fold on each `chunk` elements of a matrix's rows, of which the last may be
 * fewer. It gives the job its operands: the raw `x`, its `place` in the chunk, and the result `y`.
 */
gpu_status fold_chunks(op_call *call, const op_job *job, const gpu_tensor *out,
                       const gpu_tensor *matrix, int64_t chunk);

/* As sort_rows(), but it needs `indices`, and is quick if the outputs are short. */
gpu_status select_first(op_call *call, const gpu_tensor *values, const gpu_tensor *indices,
                        const gpu_tensor *input, bool descending);

/* The value that `rank` others precede in each sorted row, and its first index, as rows of 1. */
gpu_status select_ranked(op_call *call, const gpu_tensor *values, const gpu_tensor *indices,
                         const gpu_tensor *input, int64_t rank);

/* The steps of gpu_searchsorted(). */
gpu_status search_rows(op_call *call, const gpu_tensor *out, const gpu_tensor *sorted,
                       const gpu_tensor *input, bool right);

/* One launch of a kernel. The tensors are such matrices, and are NULL where not needed. */
typedef struct sort_pass {
    const key_order *order;
    const gpu_tensor *source, *target, *indices;
    const gpu_tensor *places;   /* Where the source's elements were at first, if they have moved. */
    const gpu_tensor *starts;   /* From find_run_starts(). */
    const gpu_tensor *prefixes; /* Keys as u64: only those count that match above the digit. */
    int shift;                  /* Of the digit. */
} sort_pass;

int64_t longest_row_on_chip(const gpu_device *device, const key_order *order);
gpu_status sort_on_chip(op_call *call, const sort_pass *pass);

/* Takes scratch for [rows, RADIX, tiles], and gives the place at which the elements of each tile
 * with each digit would begin, were the row sorted by that digit. */
gpu_status find_run_starts(op_call *call, const sort_pass *pass, gpu_tensor *starts);
gpu_status move_runs(op_call *call, const sort_pass *pass);

#endif
