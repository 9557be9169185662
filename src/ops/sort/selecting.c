/* Finding a few elements of each sorted row without sorting it. */
#include "ops/moves.h"
#include "ops/sort/keys.h"

/* Rows so short, or so few elements in all, are sorted on chip sooner than they are narrowed. */
#define SHORT_ROW 256
#define FEW_ELEMENTS (UINT64_C(1) << 20)
#define FEWEST_CHUNK_BITS 2
/* The patterns of 16 bits; it pays to search for each once if there are many times more values. */
#define NARROW_PATTERNS 65536
#define MANY_NARROW_VALUES (UINT64_C(8) * NARROW_PATTERNS)

extern const char sort_select_text[], sort_folds_text[];

#define STEP(name, order)                                                                          \
    .sources = {sort_keys_text, sort_select_text}, .kernel = (name), .defines = (order).defines
#define FOLD_STEP(name, order)                                                                     \
    .sources = {sort_keys_text, sort_folds_text}, .kernel = (name), .defines = (order).defines

/* Chunks of about sqrt(length / k) balance the two selections that follow; 0 if none pay. */
static int choose_chunk_bits(const op_call *call, const gpu_tensor *input, const key_order *order,
                             int64_t k)
{
    int64_t length = row_length(input);
    if (length <= SHORT_ROW || (length <= longest_row_on_chip(op_device(call), order) &&
                                tensor_count(input) <= FEW_ELEMENTS))
        return 0;
    int bits = bits_to_count(length / k + 1) / 2;
    return bits >= FEWEST_CHUNK_BITS ? bits : 0;
}

/* The k chunks of each row whose best elements come first, in the row's order. */
static gpu_status choose_chunks(op_call *call, const gpu_tensor *chosen, const gpu_tensor *matrix,
                                const key_order *order, int chunk_bits)
{
    int64_t chunks = ((row_length(matrix) - 1) >> chunk_bits) + 1;
    gpu_tensor bests = scratch_rows(call, order->dtype, matrix, chunks);
    gpu_tensor ranked = scratch_rows(call, chosen->dtype, chosen, row_length(chosen));
    /* The scalar makes an INDEX wide enough for a key. */
    const op_job job = {FOLD_STEP("least_key", *order),
                        .scalars = {INDEX_SCALAR(widest, order->bits > 32 ? INT64_MAX : 0)}};
    GPU_TRY(fold_chunks(call, &job, &bests, matrix, INT64_C(1) << chunk_bits));
    GPU_TRY(select_first(call, NULL, &ranked, &bests, false));
    return sort_rows(call, chosen, NULL, &ranked, false, bits_to_count(chunks));
}

/* The first k elements lie in the k chunks whose own first elements come first, ties included. So
 * one read of the input leaves two far smaller problems of the same kind. */
gpu_status select_first(op_call *call, const gpu_tensor *values, const gpu_tensor *indices,
                        const gpu_tensor *input, bool descending)
{
    if (tensor_count(indices) == 0)
        return GPU_OK;
    key_order order = order_of(input->dtype, descending, 0);
    int64_t k = row_length(indices);
    int chunk_bits = choose_chunk_bits(call, input, &order, k);
    if (!chunk_bits)
        return sort_rows(call, values, indices, input, descending, 0);

    uint64_t scratch_before = call->scratch_used;
    gpu_tensor matrix;
    GPU_TRY(read_as_matrix(call, input, &matrix));
    gpu_tensor chosen = scratch_rows(call, place_dtype(call, input), &matrix, k);
    GPU_TRY(choose_chunks(call, &chosen, &matrix, &order, chunk_bits));

    gpu_tensor candidates = scratch_rows(call, order.dtype, input, k << chunk_bits), keys;
    GPU_TRY(read_as_matrix(call, &candidates, &keys));
    keys = view_split(&keys, 1, INT64_C(1) << chunk_bits);
    GPU_TRY(run_map(
        call, &(op_job){STEP("gather_candidates", order),
                        .operands = {OUT(key, &keys), IN(chunk, VIEW(view_insert(&chosen, 2, 1))),
                                     POSITION(row, VIEW(view_positions(&keys, 1u))),
                                     POSITION(within, VIEW(view_positions(&keys, 4u))),
                                     TABLE(x, &matrix, .raw = true)},
                        .scalars = {INDEX_SCALAR(chunk_bits, chunk_bits)}}));
    gpu_tensor winners = scratch_rows(call, chosen.dtype, input, k);
    GPU_TRY(select_first(call, NULL, &winners, &candidates, false));
    GPU_TRY(run_map(
        call,
        &(op_job){STEP("trace_winners", order),
                  .operands = {OUT(index, indices), OUT(value, values, .raw = true),
                               IN(winner, &winners), POSITION(row, VIEW(row_numbers(indices))),
                               TABLE(chunks, &chosen), TABLE(x, &matrix, .raw = true)},
                  .scalars = {INDEX_SCALAR(chunk_bits, chunk_bits)}}));
    call->scratch_used = scratch_before;
    return GPU_OK;
}

static gpu_status find_key_by_sorting(op_call *call, const gpu_tensor *keys,
                                      const gpu_tensor *input, const key_order *order, int64_t rank)
{
    gpu_tensor sorted = scratch_rows(call, input->dtype, input, rank + 1);
    gpu_tensor last = view_slice(&sorted, sorted.rank - 1, rank, 1, 1);
    GPU_TRY(sort_rows(call, &sorted, NULL, input, false, 0));
    return run_map(call, &(op_job){.sources = {sort_keys_text},
                                   .body = "key = uint64_t(key_of(UNRAW(x)));",
                                   .defines = order->defines,
                                   .operands = {OUT(key, keys), IN(x, &last, .raw = true)}});
}

/* From the highest digit down, counting only the elements that match the digits found so far. */
static gpu_status find_key_by_digits(op_call *call, const gpu_tensor *keys, const gpu_tensor *input,
                                     const key_order *order, int64_t rank)
{
    gpu_tensor matrix, starts, ranks = scratch_rows(call, GPU_I64, input, 1);
    GPU_TRY(read_as_matrix(call, input, &matrix));
    GPU_TRY(zero_tensor(call, keys));
    GPU_TRY(fill_tensor(call, &ranks, (element_bits){(uint64_t)rank}));
    uint64_t scratch_before = call->scratch_used;
    for (int shift = order->bits - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        const sort_pass pass = {order, &matrix, .prefixes = keys, .shift = shift};
        GPU_TRY(find_run_starts(call, &pass, &starts));
        GPU_TRY(run_map(call, &(op_job){STEP("choose_digit", *order),
                                        .operands = {UPDATE(prefix, keys), UPDATE(rank, &ranks),
                                                     POSITION(row, VIEW(row_numbers(keys))),
                                                     TABLE(starts, &starts)},
                                        .scalars = {INDEX_SCALAR(shift, shift)}, .heavy = true}));
        call->scratch_used = scratch_before;
    }
    return GPU_OK;
}

gpu_status select_ranked(op_call *call, const gpu_tensor *values, const gpu_tensor *indices,
                         const gpu_tensor *input, int64_t rank)
{
    if (tensor_count(indices) == 0)
        return GPU_OK;
    key_order order = order_of(input->dtype, false, 0);
    gpu_tensor keys = scratch_rows(call, GPU_U64, input, 1);
    bool fits = row_length(input) <= longest_row_on_chip(op_device(call), &order);
    GPU_TRY((fits ? find_key_by_sorting : find_key_by_digits)(call, &keys, input, &order, rank));
    int last = input->rank - 1;
    gpu_tensor places = view_positions(input, 1u << last);
    GPU_TRY(
        run_rows(call, &(op_job){FOLD_STEP("find_first", order),
                                 .operands = {IN(x, input, .raw = true), POSITION(place, &places),
                                              ROW_IN(wanted, &keys), ROW_OUT(index, indices)},
                                 .folded = 1u << last, .folds = 1}));
    return run_map(call, &(op_job){.body = "y = x;",
                                   .operands = {OUT(y, values, .raw = true), IN(index, indices),
                                                IN(x, input, .raw = true, .picked_by = "index",
                                                   .axis = last, .quiet = true)}});
}

/* With no input, it searches for each pattern of bits in turn. */
static gpu_status bisect(op_call *call, const gpu_tensor *out, const gpu_tensor *matrix,
                         const gpu_tensor *input, bool right)
{
    char defines[128];
    snprintf(defines, sizeof defines, "%s RIGHT=%d STEPS=%d",
             order_of(matrix->dtype, false, 0).defines, right, bits_to_count(row_length(matrix)));
    gpu_tensor rows = view_positions(out, matrix->shape[0] > 1 ? every_axis(out) >> 1 : 0);
    return run_map(
        call, &(op_job){.sources = {sort_keys_text, sort_select_text},
                        .kernel = "search",
                        .defines = defines,
                        .operands = {OUT(y, out), IN(x, input, .raw = true),
                                     POSITION(pattern, VIEW(view_positions(out, !input))),
                                     POSITION(row, &rows), TABLE(sorted, matrix, .raw = true)}});
}

gpu_status search_rows(op_call *call, const gpu_tensor *out, const gpu_tensor *sorted,
                       const gpu_tensor *input, bool right)
{
    if (tensor_count(sorted) == 0)
        return zero_tensor(call, out);
    gpu_tensor matrix;
    GPU_TRY(read_as_matrix(call, sorted, &matrix));
    if (bytes_of(input) > 2 || matrix.shape[0] > 1 || tensor_count(input) < MANY_NARROW_VALUES)
        return bisect(call, out, &matrix, input, right);
    gpu_tensor answers = SCRATCH(call, place_dtype(call, sorted), NARROW_PATTERNS);
    GPU_TRY(bisect(call, &answers, &matrix, NULL, right));
    return run_map(call, &(op_job){.body = "y = TYPE_y(answers_at(x));",
                                   .operands = {OUT(y, out), IN(x, input, .raw = true),
                                                TABLE(answers, &answers)}});
}
