/* Blocks of reflectors as I - V T V^H, applied by the library's matrix products.
 *
 * Those are real. A complex matrix with contiguous columns is a real one of twice the rows, and the
 * real form of a factor on its left has each column followed by i times that column. The transpose
 * of a real form is the real form of the conjugate transpose, and no product is wasted. */
#include "gemm/problem.h"
#include "ops/linalg/reflectors.h"

/* So many elements of any type are whole chunks for the products. */
#define COLUMN_GRAIN 4

extern const char reflector_blocks_text[];

static gpu_tensor take_columns(op_call *call, const gpu_tensor *model, int64_t rows,
                               int64_t columns)
{
    gpu_tensor padded = SCRATCH(call, model->dtype, model->shape[MATRIX_AXIS], columns,
                                (int64_t)round_up((uint64_t)rows, COLUMN_GRAIN));
    return transposes(VIEW(some_columns(&padded, 0, rows)));
}

const gpu_tensor *place_for_blocks(op_call *call, const gpu_tensor *matrices, gpu_tensor *spare)
{
    if (!dtype_is_complex(matrices->dtype) || matrices->strides[DOWN_AXIS] == 1)
        return matrices;
    *spare = take_columns(call, matrices, matrices->shape[DOWN_AXIS], matrices->shape[ACROSS_AXIS]);
    return spare;
}

static gpu_tensor as_reals(const gpu_tensor *matrices)
{
    if (!dtype_is_complex(matrices->dtype))
        return *matrices;
    gpu_tensor view = view_part(matrices, 0);
    view.shape[DOWN_AXIS] *= 2;
    view.strides[DOWN_AXIS] = 1;
    return view;
}

/* A left factor in scratch: its real form, and the columns of that which a kernel fills. */
typedef struct left_factor {
    gpu_tensor form, plain, turned;
    bool is_complex;
} left_factor;

static left_factor take_factor(op_call *call, const gpu_tensor *model, int64_t rows,
                               int64_t columns)
{
    bool is_complex = dtype_is_complex(model->dtype);
    int parts = is_complex ? 2 : 1;
    const gpu_tensor whole = take_columns(call, model, rows, parts * columns);
    return (left_factor){as_reals(&whole), view_slice(&whole, ACROSS_AXIS, 0, columns, parts),
                         view_slice(&whole, ACROSS_AXIS, parts - 1, columns, parts), is_complex};
}

typedef enum product_kind {
    ASSIGNED,   /* result = form * right */
    SUBTRACTED, /* result -= form * right */
    /* Assigned, and small beside its long sums. Our kernel cuts those into parts if cores are idle,
     * which for a few tall matrices is quicker and more accurate than cuBLAS. */
    GRAM
} product_kind;

static gpu_status multiply(op_call *call, const gpu_tensor *result, const gpu_tensor *form,
                           const gpu_tensor *right, product_kind kind)
{
    bool subtracts = kind == SUBTRACTED;
    gpu_tensor d = as_reals(result), a = *form, b = as_reals(right);
    /* The products write rows fastest. */
    if (!lies_by_rows(&d)) {
        d = transposes(&d);
        a = transposes(&b);
        b = transposes(form);
    }
    const gemm_views views = {&d,       &a, &b, subtracts ? &d : NULL, .alpha = subtracts ? -1 : 1,
                              .beta = 1};
    gemm_preference preference;
    GPU_TRY(read_preference(NULL, &preference));
    preference.prefer_provider = kind == GRAM ? GEMM_PROVIDER_PORTABLE : GEMM_PROVIDER_AUTO;
    return multiply_views(call, &views, &preference);
}

static const char *block_defines(const left_factor *factor)
{
    return factor->is_complex ? "IS_COMPLEX=1 BLOCK=" GPU_TEXT(BLOCK_REFLECTORS)
                              : "IS_COMPLEX=0 BLOCK=" GPU_TEXT(BLOCK_REFLECTORS);
}

static gpu_status fill_vectors(op_call *call, const left_factor *v, const reflectors *block)
{
    const gpu_tensor tau = view_insert(&block->tau, DOWN_AXIS, 1);
    const gpu_tensor row_at = view_positions(&v->plain, 1u << DOWN_AXIS);
    const gpu_tensor column_at = view_positions(&v->plain, 1u << ACROSS_AXIS);
    const op_job job = {.sources = {reflectors_text, reflector_blocks_text},
                        .kernel = "block_vectors",
                        .defines = block_defines(v),
                        .operands = {OUT(plain, &v->plain),
                                     OUT(turned, v->is_complex ? &v->turned : NULL),
                                     IN(stored, &block->vectors), IN(tau, &tau),
                                     POSITION(row_at, &row_at), POSITION(column_at, &column_at)},
                        .scalars = {INDEX_SCALAR(conjugates, block->conjugates_vectors)}};
    return run_map(call, &job);
}

/* T stands for reflectors applied from the last to the first. The other order is the conjugate
 * transpose of that, with each tau conjugated. */
static gpu_status fill_triangle(op_call *call, const left_factor *t, const left_factor *v,
                                const reflectors *block)
{
    int64_t count = reflector_count(block);
    const gpu_tensor gram = take_columns(call, &v->plain, count, count);
    GPU_TRY(multiply(call, &gram, VIEW(transposes(&v->form)), &v->plain, GRAM));
    const op_job job = {
        .sources = {reflectors_text, reflector_blocks_text},
        .kernel = "block_triangle",
        .defines = block_defines(t),
        .operands = {TABLE(plain, &t->plain), TABLE(turned, &t->turned), TABLE(gram, &gram),
                     TABLE(tau, &block->tau)},
        .scalars = {INDEX_SCALAR(conjugates, block->conjugates_tau != block->ascends)}};
    return run_groups(call, &job, BLOCK_REFLECTORS, (uint64_t)gram.shape[MATRIX_AXIS], 1);
}

static gpu_status reflect_by_block(op_call *call, const gpu_tensor *matrices,
                                   const reflectors *block)
{
    int64_t count = reflector_count(block), columns = matrices->shape[ACROSS_AXIS];
    const left_factor v = take_factor(call, matrices, matrices->shape[DOWN_AXIS], count);
    const left_factor t = take_factor(call, matrices, count, count);
    const gpu_tensor along = take_columns(call, matrices, count, columns);
    const gpu_tensor amounts = take_columns(call, matrices, count, columns);
    const gpu_tensor triangle = block->ascends ? transposes(&t.form) : t.form;
    GPU_TRY(fill_vectors(call, &v, block));
    GPU_TRY(fill_triangle(call, &t, &v, block));
    GPU_TRY(multiply(call, &along, VIEW(transposes(&v.form)), matrices, ASSIGNED));
    GPU_TRY(multiply(call, &amounts, &triangle, &along, ASSIGNED));
    return multiply(call, matrices, &v.form, &amounts, SUBTRACTED);
}

gpu_status reflect_by_blocks(op_call *call, const gpu_tensor *matrices, const reflectors *given)
{
    int64_t count = reflector_count(given);
    int64_t blocks = (int64_t)ceil_div((uint64_t)count, BLOCK_REFLECTORS);
    uint64_t used = call->scratch_used;
    for (int64_t step = 0; step < blocks; step++) {
        int64_t first = (given->ascends ? step : blocks - 1 - step) * BLOCK_REFLECTORS;
        int64_t width = MIN(count - first, BLOCK_REFLECTORS);
        reflectors block = *given;
        block.vectors = rows_from(VIEW(some_columns(&given->vectors, first, width)), first);
        block.tau = view_slice(&given->tau, 1, first, width, 1);
        GPU_TRY(reflect_by_block(call, VIEW(rows_from(matrices, first)), &block));
        call->scratch_used = used;
    }
    return GPU_OK;
}
