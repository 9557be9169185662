/* Seeing tensors as matrices whose rows are contiguous, and those rows as chunks. */
#include "ops/moves.h"
#include "ops/sort/keys.h"

gpu_tensor scratch_rows(op_call *call, gpu_dtype dtype, const gpu_tensor *model, int64_t length)
{
    gpu_tensor shaped = *model;
    shaped.shape[shaped.rank - 1] = length;
    return op_scratch(call, dtype, shaped.rank, shaped.shape);
}

/* False if the rows are not evenly spaced, or their elements not side by side. */
static bool view_as_matrix(const gpu_tensor *tensor, gpu_tensor *matrix)
{
    *matrix = (gpu_tensor){
        tensor->buffer,   tensor->offset, tensor->dtype, 2, .shape = {1, row_length(tensor)},
        .strides = {0, 1}};
    for (int axis = tensor->rank - 2; axis >= 0; axis--) {
        if (matrix->shape[0] == 1)
            matrix->strides[0] = tensor->strides[axis];
        else if (tensor->shape[axis] > 1 &&
                 tensor->strides[axis] != matrix->strides[0] * matrix->shape[0])
            return false;
        matrix->shape[0] *= tensor->shape[axis];
    }
    return row_length(tensor) == 1 || tensor->strides[tensor->rank - 1] == 1;
}

gpu_tensor stand_in(op_call *call, const gpu_tensor *tensor, gpu_tensor *matrix, bool *is_new)
{
    *is_new = !view_as_matrix(tensor, matrix);
    if (!*is_new)
        return *tensor;
    gpu_tensor dense = scratch_rows(call, tensor->dtype, tensor, row_length(tensor));
    view_as_matrix(&dense, matrix);
    return dense;
}

gpu_status read_as_matrix(op_call *call, const gpu_tensor *input, gpu_tensor *matrix)
{
    bool is_new;
    gpu_tensor dense = stand_in(call, input, matrix, &is_new);
    return is_new ? copy_tensor(call, &dense, input) : GPU_OK;
}

gpu_status read_as_row(op_call *call, const gpu_tensor *input, gpu_tensor *matrix)
{
    gpu_tensor dense = input->rank ? *input : view_insert(input, 0, 1);
    if (!view_as_matrix(&dense, matrix) ||
        (matrix->shape[0] > 1 && matrix->strides[0] != matrix->shape[1])) {
        dense = scratch_like(call, input->dtype, input);
        GPU_TRY(copy_tensor(call, &dense, input));
    }
    *matrix = (gpu_tensor){
        dense.buffer,     dense.offset, dense.dtype, 2, .shape = {1, (int64_t)tensor_count(input)},
        .strides = {0, 1}};
    return GPU_OK;
}

gpu_status fold_chunks(op_call *call, const op_job *job, const gpu_tensor *out,
                       const gpu_tensor *matrix, int64_t chunk)
{
    int64_t whole = row_length(matrix) / chunk, rest = row_length(matrix) % chunk;
    const struct {
        int64_t first, count, length;
    } parts[] = {{0, whole, chunk}, {whole, rest > 0, rest}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        gpu_tensor elements =
            view_slice(matrix, 1, parts[i].first * chunk, parts[i].count * parts[i].length, 1);
        gpu_tensor chunks = view_split(&elements, 1, parts[i].length);
        gpu_tensor results = view_slice(out, 1, parts[i].first, parts[i].count, 1);
        gpu_tensor places = view_positions(&chunks, 1u << 2);
        results = view_insert(&results, 2, 1);
        op_job part = *job;
        part.operands[0] = (job_operand)IN(x, &chunks, .raw = true);
        part.operands[1] = (job_operand)POSITION(place, &places);
        part.operands[2] = (job_operand)ROW_OUT(y, &results);
        part.folded = 1u << 2;
        part.folds = 1;
        GPU_TRY(run_rows(call, &part));
    }
    return GPU_OK;
}
