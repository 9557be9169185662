/* The ops that count elements into bins. */
#include "core/device.h"
#include "ops/moves.h"

#include <float.h>
#include <math.h>
#include <tandem/ops/sort.h>

/* A group has the least of these that holds the bins, so that few bins leave room for many groups.
 */
#define FEW_SHARED_BINS 1024
#define MOST_SHARED_BINS 8192
/* Left for the engine's own arrays. */
#define SPARE_SHARED_BYTES 12288

extern const char sort_bins_text[];

/* Gives a job its operands `x` and `totals` and its scalar `bins`, which come first. */
static gpu_status count_into(op_call *call, const op_job *counting, const gpu_tensor *out,
                             const gpu_tensor *input)
{
    const gpu_device *device = op_device(call);
    bool is_wide = device->wide_indices || tensor_count(input) > INT32_MAX;
    int64_t bins = out->shape[0];
    gpu_tensor totals = SCRATCH(call, is_wide ? GPU_I64 : GPU_I32, bins);
    GPU_TRY(zero_tensor(call, &totals));

    int room = (int)((device->info.max_shared_bytes - SPARE_SHARED_BYTES) / sizeof(uint32_t));
    int shared_bins = MIN(bins <= FEW_SHARED_BINS ? FEW_SHARED_BINS : MOST_SHARED_BINS, room);
    char defines[64];
    snprintf(defines, sizeof defines, "SHARED_BINS=%d TOTAL_WORDS=%d",
             bins <= shared_bins ? shared_bins : 0, 1 + is_wide);
    op_job job = *counting;
    job.sources[0] = sort_bins_text;
    job.defines = defines;
    job.operands[0] = (job_operand)IN(x, input);
    job.operands[1] = (job_operand)TABLE(totals, &totals);
    job.scalars[0] = (job_scalar)INDEX_SCALAR(bins, bins);
    job.folded = every_axis(input);
    if (tensor_count(input))
        GPU_TRY(run_rows(call, &job));
    return cast_tensor(call, out, &totals);
}

gpu_status gpu_bincount(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, INTEGERS), WRITES(out, INTEGERS)));
    GPU_TRY(expect_rank(&call, out, 1, 1));
    GPU_TRY(expect_room_for(&call, out, (int64_t)tensor_count(input)));
    const op_job job = {.kernel = "bincount", .reports_indices = true};
    return OP_RUN(&call, count_into(&call, &job, out, input));
}

/* In f64 and then rounded, as NumPy's are, on any device that can. */
static gpu_status find_edges(op_call *call, const gpu_tensor *edges, double low, double high)
{
    int64_t bins = edges->shape[0] - 1;
    gpu_dtype dtype = device_has(op_device(call), GPU_CAP_F64) ? GPU_F64 : GPU_F32;
    gpu_tensor exact = SCRATCH(call, dtype, bins + 1);
    GPU_TRY(run_map(call, &(op_job){.body = "edge = at == bins ? high : REAL(at) * width + low;",
                                    .operands = {OUT(edge, &exact),
                                                 POSITION(at, VIEW(view_positions(edges, 1u)))},
                                    .scalars = {REAL_SCALAR(low, low), REAL_SCALAR(high, high),
                                                REAL_SCALAR(width, (high - low) / (double)bins),
                                                INDEX_SCALAR(bins, bins)}}));
    return cast_tensor(call, edges, &exact);
}

static gpu_status histogram(op_call *call, const gpu_tensor *hist, const gpu_tensor *bin_edges,
                            const gpu_tensor *input, double low, double high)
{
    gpu_tensor edges =
        bin_edges ? *bin_edges : SCRATCH(call, compute_dtype(input->dtype), hist->shape[0] + 1);
    GPU_TRY(find_edges(call, &edges, low, high));

    /* The doubt bounds, in bins, what the roundings of an edge and of an estimate add up to. */
    bool is_f64 = input->dtype == GPU_F64;
    double epsilon = is_f64 ? DBL_EPSILON : FLT_EPSILON, tiny = is_f64 ? DBL_MIN : FLT_MIN;
    double bins = (double)hist->shape[0], scale = bins / (high - low);
    double doubt = (8 * epsilon * fmax(fabs(low), fabs(high)) + 2 * tiny) * scale;
    if (!(doubt < bins && scale > tiny && scale < 1 / tiny)) {
        scale = 0;
        doubt = 2 * bins;
    }
    const op_job job = {.kernel = "histogram",
                        .operands = {[2] = TABLE(edges, &edges)},
                        .scalars = {[1] = REAL_SCALAR(low, low),
                                    REAL_SCALAR(high, high),
                                    REAL_SCALAR(scale, scale),
                                    REAL_SCALAR(offset, -low * scale),
                                    REAL_SCALAR(doubt, doubt)}};
    return count_into(call, &job, hist, input);
}

gpu_status gpu_histogram(gpu_stream *stream, const gpu_tensor *hist, const gpu_tensor *bin_edges,
                         const gpu_tensor *input, double low, double high)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, FLOATS), WRITES(hist, INTEGERS),
                     WRITES(bin_edges, compute_type_of(input) | MAY_BE_NULL)));
    GPU_TRY(expect_rank(&call, hist, 1, 1));
    if (hist->shape[0] == 0)
        return op_refuse(&call, "hist has 0 bins; it needs at least one");
    GPU_TRY(EXPECT_SHAPE(&call, bin_edges, hist->shape[0] + 1));
    GPU_TRY(expect_room_for(&call, hist, (int64_t)tensor_count(input)));
    double most = input->dtype == GPU_F64 ? DBL_MAX : FLT_MAX;
    if (!(low < high && low >= -most && high <= most && high - low <= most))
        return op_refuse(&call,
                         "low is %g and high is %g; low must be less, and both they and their "
                         "difference finite in the edges' type",
                         low, high);
    return OP_RUN(&call, histogram(&call, hist, bin_edges, input, low, high));
}
