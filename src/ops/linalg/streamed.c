/* Reflectors on columns too long for a group, as folds of the engine's. */
#include "ops/linalg/reflectors.h"
#include "ops/moves.h"

extern const char streamed_columns_text[];

/* From [B, K], the value that goes with one column of each matrix. */
static gpu_tensor of_column(const gpu_tensor *values, int64_t k)
{
    return view_insert(VIEW(view_slice(values, 1, k, 1, 1)), DOWN_AXIS, 1);
}

static gpu_status reflect_once(op_call *call, const gpu_tensor *matrices, const reflectors *given,
                               int64_t k)
{
    /* Starting at a whole block keeps the alignment, and so the kernel, from changing with k. */
    int64_t first = k / BLOCK_REFLECTORS * BLOCK_REFLECTORS;
    const gpu_tensor x = rows_from(matrices, first), tau = of_column(&given->tau, k);
    const gpu_tensor stored = rows_from(VIEW(some_columns(&given->vectors, k, 1)), first);
    const gpu_tensor row_at = view_positions(&x, 1u << DOWN_AXIS);
    const op_job job = {.sources = {reflectors_text, streamed_columns_text},
                        .kernel = "reflect_streamed",
                        .defines = complex_define(matrices),
                        .operands = {UPDATE(x, &x), IN(stored, &stored), ROW_IN(tau, &tau),
                                     POSITION(row_at, &row_at)},
                        .scalars = {INDEX_SCALAR(k, k - first),
                                    INDEX_SCALAR(conjugates_vectors, given->conjugates_vectors),
                                    INDEX_SCALAR(conjugates_tau, given->conjugates_tau)},
                        .folded = 1u << DOWN_AXIS,
                        .folds = 1};
    return run_rows(call, &job);
}

gpu_status reflect_streamed(op_call *call, const gpu_tensor *matrices, const reflectors *given)
{
    int64_t count = reflector_count(given);
    for (int64_t step = 0; step < count; step++)
        GPU_TRY(reflect_once(call, matrices, given, given->ascends ? step : count - 1 - step));
    return GPU_OK;
}

static gpu_status make_reflector(op_call *call, const gpu_tensor *panel, const gpu_tensor *tau,
                                 const gpu_tensor *diagonal, int64_t k)
{
    const gpu_tensor column = some_columns(panel, k, 1);
    const gpu_tensor head = view_slice(&column, DOWN_AXIS, k, 1, 1);
    const gpu_tensor tail = rows_from(&column, k + 1);
    const gpu_tensor own_tau = of_column(tau, k), own_diagonal = of_column(diagonal, k);
    const op_job job = {.sources = {reflectors_text, streamed_columns_text},
                        .kernel = "make_streamed",
                        .defines = complex_define(panel),
                        .operands = {UPDATE(tail, &tail), ROW_IN(head, &head),
                                     ROW_OUT(tau, &own_tau), ROW_OUT(diagonal, &own_diagonal)},
                        .folded = 1u << DOWN_AXIS,
                        .folds = 2};
    return run_rows(call, &job);
}

gpu_status factor_streamed(op_call *call, const gpu_tensor *panel, const gpu_tensor *tau)
{
    /* All the groups that share a column read its head, so R's diagonal waits in scratch. */
    uint64_t used = call->scratch_used;
    const gpu_tensor diagonal = scratch_like(call, tau->dtype, tau);
    const reflectors made = {*panel, *tau, .conjugates_tau = true};
    int64_t count = reflector_count(&made);
    for (int64_t k = 0; k < count; k++) {
        GPU_TRY(make_reflector(call, panel, tau, &diagonal, k));
        GPU_TRY(reflect_once(call, VIEW(columns_from(panel, k + 1)), &made, k));
    }
    gpu_tensor heads = view_remove(panel, DOWN_AXIS);
    heads.strides[1] = count > 1 ? panel->strides[DOWN_AXIS] + panel->strides[ACROSS_AXIS] : 0;
    call->scratch_used = used;
    return copy_tensor(call, &heads, &diagonal);
}
