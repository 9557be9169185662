/* What the elementwise family's tables share. */
#ifndef TANDEM_OPS_ELEMENTWISE_FORMULAS_H
#define TANDEM_OPS_ELEMENTWISE_FORMULAS_H

#include "ops/moves.h"

#include <tandem/ops/elementwise.h>

extern const char formulas_text[];

/* The lines of a forward pass for each class of types; NULL where it takes none of them. */
typedef struct formula {
    const char *real, *whole, *complex;
} formula;

static inline op_rule formula_types(const formula *lines)
{
    return (lines->real ? FLOATS : 0) | (lines->whole ? INTEGERS : 0) |
           (lines->complex ? COMPLEXES : 0);
}

static inline const char *formula_for(const formula *lines, gpu_dtype dtype)
{
    return TYPE(dtype) & FLOATS      ? lines->real
           : dtype_is_complex(dtype) ? lines->complex
                                     : lines->whole;
}

/* The fields of a job for such lines. */
#define FORMULA(lines) .sources = {MATH_SOURCES, formulas_text}, .body = (lines)

/* The defines of a job whose lines may count on the range and the digits of its operands. */
static inline const char *range_of(const gpu_tensor *one, const gpu_tensor *other)
{
    return one->dtype == GPU_F16 && other->dtype == GPU_F16 ? "F16_RANGE=1" : NULL;
}

/* The rule for one of several inputs: the type of `model`, or f32 for a constant beside f16. */
static inline op_rule operand_type(const gpu_tensor *operand, const gpu_tensor *model)
{
    bool may_be_wider = operand && operand->rank == 0 && model &&
                        (model->dtype == GPU_F16 || model->dtype == GPU_BF16);
    return type_of(model) | (may_be_wider ? TYPE(GPU_F32) : 0);
}

#endif
