/* quantized_linear: quantize the rows, multiply integers, and rescale. */
#include "ops/moves.h"
#include "ops/quantize/codes.h"

#include <tandem/ops/quantize.h>

/* A group brings in STEP bytes of a row of either matrix with each of its threads. */
#define TILE (BUILTIN_GROUP_THREADS / 2)
#define STEP 16
/* Bounds a thread's work, and keeps its sums far within an int. */
#define DEPTH_OF_LAUNCH 16384
/* Up to here, no sum of products of two i8 overflows an i32. */
#define DEEPEST_IN_I32 (INT32_MAX / (128 * 128))

GPU_KERNEL_STRUCT(product_params, gpu_address sums, left, right;
                  int64_t rows, columns, left_pitch, right_pitch; uint32_t steps, continues;);

extern const char integer_products_text[];
static const builtin_kernel product_kernel = {"integer_products", integer_products_text,
                                              product_params_fields};

/* Scratch of i8 in the shape of `model`. Zeros follow each row, up to a multiple of STEP. */
static gpu_status take_padded(op_call *call, const gpu_tensor *model, gpu_tensor *out)
{
    int last = model->rank - 1;
    int64_t length = model->shape[last], padding = (STEP - length % STEP) % STEP;
    gpu_tensor whole = *model;
    whole.shape[last] += padding;
    whole = op_scratch(call, GPU_I8, whole.rank, whole.shape);
    *out = view_slice(&whole, last, 0, length, 1);
    return zero_tensor(call, VIEW(view_slice(&whole, last, length, padding, 1)));
}

static bool has_whole_steps(const gpu_tensor *matrix)
{
    return matrix->strides[1] == 1 && matrix->shape[1] % STEP == 0 &&
           matrix->strides[0] % STEP == 0 && matrix->offset % STEP == 0;
}

/* `sums` is dense, and `left` from take_padded(). */
static gpu_status multiply(op_call *call, const gpu_tensor *sums, const gpu_tensor *left,
                           const gpu_tensor *right)
{
    int64_t depth = (int64_t)round_up((uint64_t)right->shape[1], STEP);
    if (depth == 0)
        return zero_tensor(call, sums);
    char defines[128];
    int bits = 8 * (int)gpu_dtype_size(sums->dtype);
    snprintf(defines, sizeof defines,
             "TILE=%d STEP=%d SUM_TYPE=int%d_t LOAD_SUM=load_i%d STORE_SUM=store_i%d", TILE, STEP,
             bits, bits, bits);
    product_params params = {.rows = view_count(sums, every_axis(sums) >> 1),
                             .columns = right->shape[0],
                             .left_pitch = depth,
                             .right_pitch = right->strides[0]};
    for (int64_t first = 0; first < depth; first += DEPTH_OF_LAUNCH) {
        params.steps = (uint32_t)(MIN(depth - first, DEPTH_OF_LAUNCH) / STEP);
        params.continues = first > 0;
        const gpu_location buffers[] = {{sums->buffer, sums->offset},
                                        {left->buffer, left->offset + (size_t)first},
                                        {right->buffer, right->offset + (size_t)first}};
        gpu_launch launch = GPU_LAUNCH(.groups = {ceil_div((uint64_t)params.rows, TILE),
                                                  ceil_div((uint64_t)params.columns, TILE)},
                                       .params = &params, .params_size = sizeof params,
                                       .buffers = buffers, .buffer_count = COUNT_OF(buffers));
        GPU_TRY(op_launch_builtin(call, &product_kernel, defines, 2 * TILE, &launch));
    }
    return GPU_OK;
}

static gpu_status run_linear(op_call *call, const gpu_tensor *out, const gpu_tensor *input,
                             const gpu_tensor *weight, const gpu_tensor *weight_scale,
                             const gpu_tensor *bias)
{
    int last = input->rank - 1;
    gpu_tensor left, right = *weight;
    gpu_tensor scale = op_scratch(call, compute_dtype(input->dtype), last, input->shape);
    scale = view_insert(&scale, last, 1);
    GPU_TRY(take_padded(call, input, &left));
    GPU_TRY(quantize_dynamically(call, &left, &scale, input));
    if (!has_whole_steps(weight)) {
        GPU_TRY(take_padded(call, weight, &right));
        GPU_TRY(copy_tensor(call, &right, weight));
    }
    gpu_tensor sums =
        scratch_like(call, input->shape[last] > DEEPEST_IN_I32 ? GPU_I64 : GPU_I32, out);
    GPU_TRY(multiply(call, &sums, &left, &right));
    return run_map(call, &(op_job){.body = "y = REAL(sum) * of_column * of_row + bias;",
                                   .operands = {OUT(y, out), IN(sum, &sums), IN(of_row, &scale),
                                                IN(of_column, weight_scale), IN(bias, bias)}});
}

gpu_status gpu_quantized_linear(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                                const gpu_tensor *weight, const gpu_tensor *weight_scale,
                                const gpu_tensor *bias)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS), READS(weight, TYPE(GPU_I8)),
                     READS(weight_scale, scale_types_of(input)),
                     READS(bias, scale_types_of(input) | MAY_BE_NULL),
                     WRITES(out, type_of(input))));
    GPU_TRY(expect_rank(&call, input, 1, GPU_MAX_RANK));
    GPU_TRY(expect_rank(&call, weight, 2, 2));
    gpu_tensor result = *input;
    int64_t channels = result.shape[input->rank - 1] = weight->shape[0];
    GPU_TRY(EXPECT_SHAPE(&call, weight, channels, input->shape[input->rank - 1]));
    GPU_TRY(EXPECT_SHAPE(&call, weight_scale, channels));
    GPU_TRY(EXPECT_SHAPE(&call, bias, channels));
    GPU_TRY(expect_like(&call, out, &result));
    if (tensor_count(out) == 0)
        return GPU_OK;
    return OP_RUN(&call, run_linear(&call, out, input, weight, weight_scale, bias));
}
