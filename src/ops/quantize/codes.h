/* The integer side of the quantize family: its types, and jobs that read or write them. */
#ifndef TANDEM_OPS_QUANTIZE_CODES_H
#define TANDEM_OPS_QUANTIZE_CODES_H

#include "ops/engine/job.h"

#define NIBBLE_CODES (TYPE(GPU_I4X2) | TYPE(GPU_U4X2))
#define CODES (TYPE(GPU_I8) | TYPE(GPU_U8) | NIBBLE_CODES)

extern const char quantize_text[];

/* A scale must not make an op compute in a wider type than its values do. */
static inline op_rule scale_types_of(const gpu_tensor *values)
{
    return (FLOATS & ~TYPE(GPU_F64)) | (compute_type_of(values) & FLOATS);
}

static inline int lowest_code(gpu_dtype dtype)
{
    return dtype == GPU_I8 ? INT8_MIN : dtype == GPU_I4X2 ? -8 : 0;
}

static inline int highest_code(gpu_dtype dtype)
{
    return lowest_code(dtype) + (TYPE(dtype) & NIBBLE_CODES ? 15 : UINT8_MAX);
}

#define RANGE_SCALARS(least, most) REAL_SCALAR(lowest, least), REAL_SCALAR(highest, most)
#define CODE_SCALARS(dtype) RANGE_SCALARS(lowest_code(dtype), highest_code(dtype))

/* That `codes` has one for each of `values`. */
gpu_status expect_codes_for(const op_call *call, const gpu_tensor *codes, const gpu_tensor *values);

/* Runs a map whose operands have one rank. Where the last axis has several `groups`, each operand's
 * has either that length or a multiple of it, and their other axes agree. Needs OP_RUN(). */
gpu_status run_in_groups(op_call *call, const op_job *job, int64_t groups);

/* The same for a job of quantize.glsl whose first operand is floats and whose second is their raw
 * codes, which may be packed. If it has folds, it runs as rows. */
gpu_status run_coded(op_call *call, op_job job, int64_t groups);

/* The steps of gpu_dynamic_range_quantize(). Needs OP_RUN(). */
gpu_status quantize_dynamically(op_call *call, const gpu_tensor *out, const gpu_tensor *scale,
                                const gpu_tensor *input);

#endif
