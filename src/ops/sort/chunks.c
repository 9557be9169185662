/* Folding the rows of a matrix a chunk at a time. */
#include "ops/sort/keys.h"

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
