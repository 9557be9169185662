/* A mixture of experts on the tiles of a GEMM. Only the device knows how many rows each expert has,
 * so the grid is for the most tiles that there can be. */
#include "ops/moe/mixture.h"

#include "gemm/kernels.h"

GPU_KERNEL_STRUCT(mixture_params, gpu_address results, weights, inputs, routes, tiles;
                  int64_t result_steps[2], weight_steps[3], input_step; int32_t n, k;
                  uint32_t tile_count;);

extern const char results_text[], moe_routes_text[], moe_gather_text[], moe_decode_text[],
    moe_tiles_text[];

/* Rows are gathered by their starts alone, so their values must lie side by side. */
static gpu_status readable_rows(op_call *call, const gpu_tensor *input, gpu_tensor *readable)
{
    bool has_whole_packs =
        row_length(input) * (int64_t)gpu_dtype_size(input->dtype) % PACK_BYTES == 0;
    *readable = *input;
    if (has_whole_packs ? lies_in_packs(input) : input->strides[1] == 1)
        return GPU_OK;
    *readable = scratch_like(call, input->dtype, input);
    return copy_tensor(call, readable, input);
}

/* For pairs that are spread evenly over the experts. */
static gpu_status choose(const op_call *call, const mixture *mix, const gemm_preference *preference,
                         gemm_choice *choice)
{
    const gpu_tensor *out = mix->out, *input = mix->input, *weights = mix->weights;
    int64_t count = out->shape[0], busy = MIN(count, weights->shape[0]);
    gemm_problem typical = {value_type_of(input->dtype),
                            value_type_of(out->dtype),
                            busy,
                            (int64_t)ceil_div((uint64_t)count, (uint64_t)busy),
                            out->shape[1],
                            mix->depth};
    typical.of[OF_A] = gemm_matrix_of(input, false);
    typical.of[OF_D] = gemm_matrix_of(out, false);
    /* Blocks get no steps, and so count as read by value, whose cost is the nearest to theirs. */
    if (!mix->format) {
        typical.of[OF_B] = gemm_matrix_of(weights, false);
        typical.of[OF_B].steps[BATCH_STEP] = view_step(weights, 2);
    }
    gpu_status status = gemm_choose_for_experts(op_device(call), &typical, preference, choice);
    if (status != GPU_OK)
        return op_fail(call, status, "%s", gpu_last_error());
    /* The kernel finds each row itself, and decodes whole chunks. */
    operand_access *of_rows = &choice->routes[OF_A].access;
    *of_rows = *of_rows == BY_CHUNK_CLAMPED ? BY_CHUNK_INSIDE : *of_rows;
    if (mix->format)
        choice->routes[OF_B].access = BY_CHUNK;
    return GPU_OK;
}

static gpu_status find_tiles(op_call *call, const mixture *mix, int64_t rows, gpu_tensor *routes,
                             gpu_tensor *tiles)
{
    int64_t pairs = mix->pairs->shape[0], experts = mix->weights->shape[0];
    int64_t count = MIN(pairs, (pairs + experts * (rows - 1)) / rows);
    gpu_tensor starts = SCRATCH(call, GPU_I32, experts + 1);
    GPU_TRY(find_routes(call, mix, &starts, routes));
    *tiles = SCRATCH(call, GPU_I32, count, 4);
    return run_map(call, &(op_job){.sources = {moe_plan_text},
                                   .kernel = "find_tiles",
                                   .operands = {POSITION(tile, VIEW(view_range(count))),
                                                TABLE(starts, &starts), TABLE(tiles, tiles)},
                                   .scalars = {INDEX_SCALAR(tile_rows, rows)},
                                   .heavy = true});
}

static gpu_status launch_tiles(op_call *call, const mixture *mix, const gemm_choice *choice,
                               const gpu_tensor *routes, const gpu_tensor *tiles)
{
    const gpu_tensor *out = mix->out, *weights = mix->weights;
    const tile_units *units = &choice->units;
    tile_form form = {"moe_tiles",
                      mixture_params_fields,
                      {results_text, moe_routes_text, moe_gather_text},
                      .stored = value_type_of(mix->input->dtype),
                      .result = value_type_of(out->dtype)};
    if (mix->format) {
        form_add_decoder(&form, mix->format, weights, units->chunk_values);
        form_add_source(&form, moe_decode_text);
    }
    gemm_add_sweep(&form, choice);
    form_add_source(&form, moe_tiles_text);
    form_set(&form, "D_IS_ALIGNED", choice->d_is_aligned);

    mixture_params params = {
        .result_steps = {view_step(out, 1), view_step(out, 0)},
        .weight_steps = {view_step(weights, 2), view_step(weights, 1), view_step(weights, 0)},
        .input_step = view_step(mix->input, 1),
        .n = (int32_t)out->shape[1],
        .k = (int32_t)mix->depth,
        .tile_count = (uint32_t)tiles->shape[0]};
    const gpu_location buffers[] = {view_location(out), view_location(weights),
                                    view_location(mix->input), view_location(routes),
                                    view_location(tiles)};
    uint64_t rows = (uint64_t)tile_rows(units, &choice->shape.tile);
    uint64_t columns = (uint64_t)tile_columns(units, &choice->shape.tile);
    gpu_launch launch =
        LAUNCH(params, buffers, params.tile_count * ceil_div((uint64_t)params.n, columns));
    return form_launch(call, &form, &launch,
                       weight_of_products(units, rows * columns * (uint64_t)mix->depth));
}

gpu_status mix_on_tiles(op_call *call, const mixture *given, const gemm_preference *preference)
{
    gpu_tensor input, weights = *given->weights, routes, tiles;
    GPU_TRY(readable_rows(call, given->input, &input));
    if (given->format)
        GPU_TRY(readable_blocks(call, given->weights, &weights));
    mixture mix = *given;
    mix.input = &input;
    mix.weights = &weights;
    gemm_choice choice;
    GPU_TRY(choose(call, &mix, preference, &choice));
    GPU_TRY(find_tiles(call, &mix, tile_rows(&choice.units, &choice.shape.tile), &routes, &tiles));
    GPU_TRY(expect_within_workspace(call, preference));
    return launch_tiles(call, &mix, &choice, &routes, &tiles);
}
