/* Sampling images at the points of a grid, and making such grids. */
#include "ops/image/pixels.h"

extern const char grid_sample_text[];

typedef struct sampling {
    bool bilinear;
    char defines[64];
} sampling;

static gpu_status plan_sampling(const op_call *call, const gpu_tensor *result,
                                const gpu_tensor *input, const gpu_tensor *grid,
                                const gpu_grid_sample_params *given, sampling *plan)
{
    gpu_grid_sample_params params;
    GPU_TRY(READ_SIZED(gpu_grid_sample_params, &params, given));
    GPU_TRY(resolve_sample_mode(call, &params.mode, GPU_SAMPLE_BILINEAR));
    if ((unsigned)params.padding_mode > GPU_GRID_REFLECTION)
        return op_refuse(call, "padding_mode is %d, which is no gpu_grid_padding",
                         (int)params.padding_mode);
    GPU_TRY(expect_image(call, input, true));
    GPU_TRY(expect_rank(call, grid, 4, 4));
    int64_t images = input->shape[AXIS_BATCH], height = grid->shape[1], width = grid->shape[2];
    GPU_TRY(EXPECT_SHAPE(call, grid, images, height, width, 2));
    GPU_TRY(EXPECT_SHAPE(call, result, images, input->shape[AXIS_CHANNEL], height, width));
    plan->bilinear = params.mode == GPU_SAMPLE_BILINEAR;
    snprintf(plan->defines, sizeof plan->defines, "BILINEAR=%d ALIGNED=%d PADDED=%d REFLECTED=%d",
             plan->bilinear, params.align_corners, params.padding_mode != GPU_GRID_ZEROS,
             params.padding_mode == GPU_GRID_REFLECTION);
    return GPU_OK;
}

gpu_status gpu_grid_sample(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                           const gpu_tensor *grid, const gpu_grid_sample_params *params)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS),
                     READS(grid, coordinate_types(input)), WRITES(out, type_of(input))));
    sampling plan;
    GPU_TRY(plan_sampling(&call, out, input, grid, params, &plan));
    op_job job = {.sources = {grid_sample_text},
                  .kernel = "grid_sample",
                  .defines = plan.defines,
                  .operands = {TABLE(y, out), TABLE(x, input), TABLE(grid, grid)}};
    return run_pixels(&call, &job, out);
}

static gpu_status spread_to_input(op_call *call, const gpu_tensor *grad_input,
                                  const gpu_tensor *grad_output, const gpu_tensor *grid,
                                  const sampling *plan)
{
    gpu_tensor sums;
    GPU_TRY(begin_sums(call, grad_input, &sums));
    op_job job = {.sources = {grid_sample_text},
                  .kernel = "grid_sample_to_input",
                  .defines = plan->defines,
                  .operands = {TABLE(dx, &sums), TABLE(dy, grad_output), TABLE(grid, grid)}};
    GPU_TRY(run_pixels(call, &job, grad_output));
    return end_sums(call, grad_input, &sums);
}

/* The x (0) or y (1) of a grid, as an image of one channel. */
static gpu_tensor grid_plane(const gpu_tensor *grid, int which)
{
    return view_move(VIEW(view_slice(grid, 3, which, 1, 1)), 3, AXIS_CHANNEL);
}

static gpu_status sum_to_grid(op_call *call, const gpu_tensor *grad_grid,
                              const gpu_tensor *grad_output, const gpu_tensor *input,
                              const gpu_tensor *grid, const sampling *plan)
{
    if (!plan->bilinear || tensor_count(grad_output) == 0)
        return zero_tensor(call, grad_grid);
    op_job job = {
        .sources = {pixels_text, grid_sample_text},
        .kernel = "grid_sample_to_grid",
        .defines = plan->defines,
        .operands = {IN(dy, grad_output), TABLE(x, input),
                     POSITION(channel, VIEW(view_positions(grad_output, 1u << AXIS_CHANNEL))),
                     ROW_POSITION(n, VIEW(view_positions(grad_output, 1u << AXIS_BATCH))),
                     ROW_IN(grid_x, VIEW(grid_plane(grid, 0))),
                     ROW_IN(grid_y, VIEW(grid_plane(grid, 1))),
                     ROW_OUT(grad_x, VIEW(grid_plane(grad_grid, 0))),
                     ROW_OUT(grad_y, VIEW(grid_plane(grad_grid, 1)))},
        .folded = 1u << AXIS_CHANNEL,
        .folds = 1};
    return run_rows(call, &job);
}

static gpu_status backward(op_call *call, const gpu_tensor *grad_input, const gpu_tensor *grad_grid,
                           const gpu_tensor *grad_output, const gpu_tensor *input,
                           const gpu_tensor *grid, const sampling *plan)
{
    if (grad_input)
        GPU_TRY(spread_to_input(call, grad_input, grad_output, grid, plan));
    return grad_grid ? sum_to_grid(call, grad_grid, grad_output, input, grid, plan) : GPU_OK;
}

gpu_status gpu_grid_sample_backward(gpu_stream *stream, const gpu_tensor *grad_input,
                                    const gpu_tensor *grad_grid, const gpu_tensor *grad_output,
                                    const gpu_tensor *input, const gpu_tensor *grid,
                                    const gpu_grid_sample_params *params)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS),
                     READS(grid, coordinate_types(input)), READS(grad_output, type_of(input)),
                     WRITES(grad_input, type_of(input) | MAY_BE_NULL),
                     WRITES(grad_grid, type_of(grid) | MAY_BE_NULL)));
    sampling plan;
    GPU_TRY(plan_sampling(&call, grad_output, input, grid, params, &plan));
    GPU_TRY(expect_like(&call, grad_input, input));
    GPU_TRY(expect_like(&call, grad_grid, grid));
    return OP_RUN(&call, backward(&call, grad_input, grad_grid, grad_output, input, grid, &plan));
}

/* One column of each matrix, as [N, 1, 1, 2]. */
static gpu_tensor theta_column(const gpu_tensor *theta, int column)
{
    gpu_tensor turned = view_move(VIEW(view_slice(theta, 2, column, 1, 1)), 2, 1);
    return view_insert(&turned, 1, 1);
}

/* Half the distance between neighbours, where the image runs from -1 to 1. */
static double half_step(int64_t side, bool align_corners)
{
    return 1 / (double)MAX(side - align_corners, 1);
}

gpu_status gpu_affine_grid(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *theta,
                           bool align_corners)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(theta, FLOATS), WRITES(out, type_of(theta))));
    GPU_TRY(expect_rank(&call, theta, 3, 3));
    GPU_TRY(expect_rank(&call, out, 4, 4));
    int64_t images = theta->shape[0], height = out->shape[1], width = out->shape[2];
    GPU_TRY(EXPECT_SHAPE(&call, theta, images, 2, 3));
    GPU_TRY(EXPECT_SHAPE(&call, out, images, height, width, 2));
    op_job job = {.body = "y = by_x * (REAL(2 * column + 1 - width) * half_step_x) +"
                          "    by_y * (REAL(2 * row + 1 - height) * half_step_y) + shift;",
                  .operands = {OUT(y, out), IN(by_x, VIEW(theta_column(theta, 0))),
                               IN(by_y, VIEW(theta_column(theta, 1))),
                               IN(shift, VIEW(theta_column(theta, 2))),
                               POSITION(row, VIEW(view_positions(out, 1u << 1))),
                               POSITION(column, VIEW(view_positions(out, 1u << 2)))},
                  .scalars = {INDEX_SCALAR(height, height), INDEX_SCALAR(width, width),
                              REAL_SCALAR(half_step_y, half_step(height, align_corners)),
                              REAL_SCALAR(half_step_x, half_step(width, align_corners))}};
    return run_map(&call, &job);
}
