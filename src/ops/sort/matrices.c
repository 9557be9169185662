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
static bool view_rows(const gpu_tensor *tensor, gpu_tensor *matrix)
{
    return view_matrix(tensor, tensor->rank - 1, matrix) && matrix->strides[1] == 1;
}

gpu_tensor stand_in(op_call *call, const gpu_tensor *tensor, gpu_tensor *matrix, bool *is_new)
{
    *is_new = !view_rows(tensor, matrix);
    if (!*is_new)
        return *tensor;
    gpu_tensor dense = scratch_rows(call, tensor->dtype, tensor, row_length(tensor));
    view_rows(&dense, matrix);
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
    if (view_matrix(input, 0, matrix) && matrix->strides[1] == 1)
        return GPU_OK;
    gpu_tensor dense = scratch_like(call, input->dtype, input);
    view_matrix(&dense, 0, matrix);
    return copy_tensor(call, &dense, input);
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
