/* The stable sort of rows: on chip if they are short, and otherwise a byte at a time. */
#include "ops/moves.h"
#include "ops/sort/keys.h"

key_order order_of(gpu_dtype dtype, bool descending, int key_bits)
{
    int all_bits = 8 * (int)gpu_dtype_size(dtype);
    key_order order = {.bits = key_bits ? MIN(key_bits, all_bits) : all_bits};
    order.dtype = order.bits <= 16 ? GPU_U16 : order.bits <= 32 ? GPU_U32 : GPU_U64;
    int fraction_bits = dtype == GPU_F16    ? 10
                        : dtype == GPU_BF16 ? 7
                        : dtype == GPU_F32  ? 23
                        : dtype == GPU_F64  ? 52
                                            : 0;
    bool is_signed = !key_bits && TYPE(dtype) & (INTEGERS | TYPE(GPU_I16));
    snprintf(order.defines, sizeof order.defines,
             "KEY_BITS=%zu FRACTION_BITS=%d SIGNED=%d DESCENDING=%d",
             8 * gpu_dtype_size(order.dtype), fraction_bits, is_signed, descending);
    return order;
}

/* The first pass reads the input and the last writes the outputs. Those between use two sets of
 * scratch in turn. */
static gpu_status sort_by_digits(op_call *call, const sort_pass *whole)
{
    const gpu_tensor *input = whole->source;
    int passes = (int)ceil_div((uint64_t)whole->order->bits, DIGIT_BITS);
    gpu_tensor moved[2], places[2], starts;
    for (int i = 0; i < MIN(passes - 1, 2); i++) {
        moved[i] = scratch_rows(call, whole->order->dtype, input, row_length(input));
        places[i] = scratch_rows(call, place_dtype(call, input), input,
                                 whole->indices ? row_length(input) : 0);
    }
    uint64_t scratch_before = call->scratch_used;
    sort_pass pass = {whole->order, input, .starts = &starts};
    for (int i = 0; i < passes; i++) {
        bool is_last = i == passes - 1;
        pass.target = is_last ? whole->target : &moved[i % 2];
        pass.indices = is_last || !whole->indices ? whole->indices : &places[i % 2];
        pass.shift = i * DIGIT_BITS;
        GPU_TRY(find_run_starts(call, &pass, &starts));
        GPU_TRY(move_runs(call, &pass));
        pass.source = pass.target;
        pass.places = pass.indices;
        call->scratch_used = scratch_before;
    }
    return GPU_OK;
}

gpu_status sort_rows(op_call *call, const gpu_tensor *values, const gpu_tensor *indices,
                     const gpu_tensor *input, bool descending, int key_bits)
{
    if ((!values && !indices) || tensor_count(values ? values : indices) == 0)
        return GPU_OK;
    uint64_t scratch_before = call->scratch_used;
    const gpu_tensor *outputs[] = {values, indices};
    gpu_tensor source, matrices[2], written[2];
    bool is_new[2] = {false, false};
    GPU_TRY(read_as_matrix(call, input, &source));
    for (int i = 0; i < 2; i++)
        if (outputs[i])
            written[i] = stand_in(call, outputs[i], &matrices[i], &is_new[i]);

    key_order order = order_of(input->dtype, descending, key_bits);
    const sort_pass whole = {&order, &source, values ? &matrices[0] : NULL,
                             indices ? &matrices[1] : NULL};
    bool fits = row_length(input) <= longest_row_on_chip(op_device(call), &order);
    GPU_TRY(fits ? sort_on_chip(call, &whole) : sort_by_digits(call, &whole));
    for (int i = 0; i < 2; i++)
        if (is_new[i])
            GPU_TRY(copy_tensor(call, outputs[i], &written[i]));
    call->scratch_used = scratch_before;
    return GPU_OK;
}
