/* Every op that takes tensors, in one form. list_ops.py writes the table from the headers. */
#ifndef TANDEM_TESTS_FUZZ_OPS_H
#define TANDEM_TESTS_FUZZ_OPS_H

#include <tandem/tandem.h>

#define MOST_TENSORS 12
#define MOST_NUMBERS 4

/* An op takes the first of each kind that it needs. */
typedef struct op_input {
    const gpu_tensor *tensors[MOST_TENSORS];
    int64_t integers[MOST_NUMBERS]; /* Enums and bools too. */
    double reals[MOST_NUMBERS];
    gpu_scalar scalars[MOST_NUMBERS];
    gpu_philox philox;
    const int *axes;
    int axis_count;
    const void *options;
} op_input;

typedef struct listed_op {
    const char *name;
    gpu_status (*call)(gpu_stream *stream, const op_input *in);
    const char *options; /* The type of its struct, or "". */
    const char *tensors[MOST_TENSORS + 1];
} listed_op;

extern const listed_op listed_ops[];
extern const unsigned listed_op_count;

const gemm_preference *draw_preference(void);

#endif
