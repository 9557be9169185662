/* A checked matrix product, the choice of who computes it, and its steps. */
#ifndef TANDEM_GEMM_PROBLEM_H
#define TANDEM_GEMM_PROBLEM_H

#include "ops/engine/job.h"
#include "tiles/engine.h"

/* Kernels count rows, columns and depth in an int, and a little past the end. */
#define MAX_GEMM_SIZE (INT32_MAX - UINT16_MAX)

/* No sum of this many products of i8 overflows an i32. It is whole chunks of them. */
#define DEEPEST_I8_SUM (INT32_MAX / (128 * 128) / 128 * 128)

#define BYTES (TYPE(GPU_I8) | TYPE(GPU_U8))
#define NIBBLES (TYPE(GPU_I4X2) | TYPE(GPU_U4X2))
#define FP8S (TYPE(GPU_F8_E4M3) | TYPE(GPU_F8_E5M2))
#define GEMM_TYPES (FLOATS | BYTES | NIBBLES | FP8S)

enum {
    OF_A,
    OF_B,
    OF_C,
    OF_D,
    OF_BIAS,
    GEMM_PLACES
};

enum {
    BATCH_STEP,
    ROW_STEP,
    COLUMN_STEP
};

/* Steps are in bytes, and 0 along an axis of one element. B is seen as [n, k], the bias as a row.
 */
typedef struct gemm_matrix {
    gpu_location at;
    int64_t steps[3];
} gemm_matrix;

typedef struct gemm_problem {
    value_type stored, result;
    int64_t batch, m, n, k; /* In values. */
    gemm_matrix of[GEMM_PLACES];
    bool b_is_packed_by_n; /* Otherwise it is along k that its values share bytes. */
    bool adds_c, bias_is_i32;
    gemm_epilogue epilogue;
    double alpha, beta; /* No choice depends on them. */
} gemm_problem;

/* As in shaders/tiles/chunks.glsl. */
typedef enum operand_access {
    BY_CHUNK_CLAMPED = -2,
    BY_CHUNK_INSIDE,
    BY_CHUNK,
    BY_VALUE,
    BY_VALUE_PACKED_DOWN
} operand_access;

/* How A or B comes to the tiles. */
typedef struct operand_route {
    bool is_transposed;
    operand_access access;
    bool is_repacked; /* First, into the workspace, to be read by chunk along k. */
    bool repacks_by_rows;
    operand_access repacking_access;
} operand_route;

typedef struct vendor_choice {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    char architecture[16];
} vendor_choice;

typedef struct gemm_choice {
    gemm_provider provider;
    gemm_precision precision;
    /* The provider only writes sums, in so many parts of k, and a second kernel does the rest. With
     * 0 it does all. */
    int64_t parts;
    bool d_is_aligned; /* Each run of results is one store. */

    tile_units units;
    gemm_shape shape;
    operand_route routes[2];
    bool decodes_first;          /* Both operands are repacked, in the units' type. */
    bool interleaves, b_is_deep; /* products.glsl and sweep.glsl explain these. */
    int64_t part_depth;
    int pool_chunks, stage_chunks, b_start, piece_frags;

    vendor_choice vendor;

    /* Where the workspace has each repacked operand, the sums, and the vendor's own; and its end.
     */
    uint64_t repacked_at[2], sums_at, vendor_at, workspace_bytes;
} gemm_choice;

/* The vendor's GEMM. */
typedef struct gemm_library {
    /* GPU_ERR_UNSUPPORTED if it declines, and GPU_ERR_UNAVAILABLE if it is not installed. */
    gpu_status (*choose)(gpu_device *device, const gemm_problem *problem, bool allow_tf32,
                         size_t most_workspace, vendor_choice *choice);
    /* The stream is locked, and holds the buffers. */
    gpu_status (*run)(gpu_stream *stream, const gemm_problem *problem, const gemm_choice *choice,
                      gpu_location workspace);
} gemm_library;

/* The choice holds for any problem that differs only in its buffers, its scalars, and offsets that
 * are aligned at least as well. */
gpu_status gemm_choose(gpu_device *device, const gemm_problem *problem,
                       const gemm_preference *preference, gemm_choice *choice);

/* One of Tandem's kernels that serves all the problems, and takes no workspace. */
gpu_status gemm_choose_for_groups(const gpu_device *device, const gemm_problem *problems,
                                  size_t count, const gemm_preference *preference,
                                  gemm_choice *choice);

/* The same for matrices that differ from a typical one only in their rows, and have a depth. The
 * pool ends with a spare chunk for each row of a tile. */
gpu_status gemm_choose_for_experts(const gpu_device *device, const gemm_problem *typical,
                                   const gemm_preference *preference, gemm_choice *choice);

/* For an op whose workspace is all the scratch that it has taken so far. */
gpu_status expect_within_workspace(const op_call *call, const gemm_preference *preference);

/* The problem of writing the plain sums to `at`, in the layout that the second kernel reads. */
gemm_problem gemm_sums_problem(const gemm_problem *problem, gpu_location at);

/* The lines of A or B, and how many batches of them differ. */
static inline int64_t operand_lines(const gemm_problem *problem, int which)
{
    return which == OF_A ? problem->m : problem->n;
}

static inline int64_t operand_batches(const gemm_problem *problem, int which)
{
    return problem->of[which].steps[BATCH_STEP] ? problem->batch : 1;
}

/* The bytes of one line of a repacked operand. */
int64_t repacked_pitch(const gemm_problem *problem, const gemm_choice *choice);

/* Needs OP_RUN(). */
gpu_status gemm_steps(op_call *call, const gemm_problem *problem, const gemm_choice *choice);

/* A product of checked views, with the arguments of gpu_gemm_batched(). `d` may also have the type
 * of the sums, if there is no bias. */
typedef struct gemm_views {
    const gpu_tensor *d, *a, *b, *c, *bias;
    double alpha, beta;
    gemm_epilogue epilogue;
    bool is_binary;
    gemm_layout packed_layout; /* Says which shape `b` has if its values share bytes. */
} gemm_views;

/* Of the last two axes alone, and nothing for NULL. */
gemm_matrix gemm_matrix_of(const gpu_tensor *view, bool swaps_axes);

/* Of the last two axes alone. GPU_ERR_UNSUPPORTED past MAX_GEMM_SIZE. */
gpu_status gemm_problem_of(const gemm_views *views, gemm_problem *problem);

/* Chooses, and runs every matrix of the batch. Needs OP_RUN(). */
gpu_status multiply_views(op_call *call, const gemm_views *views,
                          const gemm_preference *preference);

/* OP_BEGIN() for a product whose `a` may have these types, and then the checks of its shapes. */
gpu_status gemm_begin(op_call *call, gpu_stream *stream, const char *function, op_rule types,
                      const gemm_views *views);
gpu_status gemm_check_views(const op_call *call, const gemm_views *views, int most_rank);

#endif
