/* The products as single calls. */
#include "gemm/problem.h"

#include <tandem/ops/gemm.h>

static gpu_status run(op_call *call, const gemm_views *views, int most_rank,
                      const gemm_preference *given)
{
    gemm_preference preference;
    GPU_TRY(gemm_check_views(call, views, most_rank));
    GPU_TRY(read_preference(given, &preference));
    return OP_RUN(call, multiply_views(call, views, &preference));
}

#define PRODUCT(name, types, most_rank)                                                            \
    gpu_status gpu_##name(gpu_stream *stream, const gpu_tensor *d, const gpu_tensor *a,            \
                          const gpu_tensor *b, const gpu_tensor *c, const gpu_tensor *bias,        \
                          double alpha, double beta, gemm_epilogue epilogue,                       \
                          const gemm_preference *preference)                                       \
    {                                                                                              \
        op_call call;                                                                              \
        const gemm_views views = {d, a, b, c, bias, alpha, beta, epilogue};                        \
        GPU_TRY(gemm_begin(&call, stream, __func__, types, &views));                               \
        return run(&call, &views, most_rank, preference);                                          \
    }

PRODUCT(gemm, FLOATS, 2)
PRODUCT(gemm_batched, FLOATS, GPU_MAX_RANK)
PRODUCT(gemm_int8, BYTES, 2)
PRODUCT(gemm_fp8, FP8S, 2)

gpu_status gpu_gemm_int4(gpu_stream *stream, const gpu_tensor *d, const gpu_tensor *a,
                         const gpu_tensor *b, const gpu_tensor *c, const gpu_tensor *bias,
                         double alpha, double beta, gemm_epilogue epilogue, gemm_layout layout,
                         const gemm_preference *preference)
{
    op_call call;
    const gemm_views views = {d, a, b, c, bias, alpha, beta, epilogue, .packed_layout = layout};
    GPU_TRY(gemm_begin(&call, stream, __func__, NIBBLES, &views));
    return run(&call, &views, 2, preference);
}

gpu_status gpu_gemm_bin(gpu_stream *stream, const gpu_tensor *d, const gpu_tensor *a,
                        const gpu_tensor *b, gemm_layout layout, const gemm_preference *preference)
{
    op_call call;
    const gemm_views views = {d, a, b, .alpha = 1, .is_binary = true, .packed_layout = layout};
    GPU_TRY(gemm_begin(&call, stream, __func__, TYPE(GPU_U8), &views));
    return run(&call, &views, 2, preference);
}
