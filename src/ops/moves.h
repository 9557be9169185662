/* Copies, fills and scaling as steps of other ops and of FFTs. The views have been checked. */
#ifndef TANDEM_OPS_MOVES_H
#define TANDEM_OPS_MOVES_H

#include "ops/engine/job.h"

/* These three broadcast their input. */
gpu_status copy_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input);
/* As gpu_cast(), between types of a byte or more. */
gpu_status cast_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input);
gpu_status scale_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                        double factor);

/* By the device's own copy command where that will do, and so never within OP_RUN(). */
gpu_status copy_tensor_directly(op_call *call, const gpu_tensor *out, const gpu_tensor *input);

/* One element's bytes, in little-endian order. */
typedef struct element_bits {
    uint64_t low, high;
} element_bits;

/* The job's scalars, and the expression of them, that give a raw operand such a value. */
#define BITS_SCALARS(bits) U64_SCALAR(low_bits, (bits).low), U64_SCALAR(high_bits, (bits).high)
const char *bits_expression(gpu_dtype dtype);

/* Whether a raw operand `x` of a real type is other than zero, as an expression. */
const char *nonzero_test(gpu_dtype dtype);

/* The types that a gpu_scalar converts to. */
#define SCALAR_TYPES                                                                               \
    (ANY_TYPE & ~(TYPE(GPU_F8_E4M3) | TYPE(GPU_F8_E5M2) | TYPE(GPU_I4X2) | TYPE(GPU_U4X2)))

/* GPU_ERR_INVALID, in the name of `what`, if the type cannot hold the value. */
gpu_status scalar_to_bits(const op_call *call, const char *what, gpu_scalar value, gpu_dtype dtype,
                          element_bits *bits);

gpu_status fill_tensor(op_call *call, const gpu_tensor *out, element_bits bits);

static inline gpu_status zero_tensor(op_call *call, const gpu_tensor *out)
{
    return fill_tensor(call, out, (element_bits){0});
}

#endif
