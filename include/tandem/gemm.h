/* Plans for matrix products: D = activation(alpha * A * B + beta * C + bias).
 *
 * A plan settles who computes a product, with what precision and how much scratch, ahead of the
 * call. tandem/ops/gemm.h has the same products as single calls on tensors, and says how each type
 * is computed. docs/gemm.md is the manual. */
#ifndef TANDEM_GEMM_H
#define TANDEM_GEMM_H

#include <tandem/buffer.h>
#include <tandem/tensor.h>

typedef struct gemm_plan gemm_plan;

/* A [M, K], C and D [M, N] are row-major. */
typedef enum gemm_layout {
    GEMM_RCR = 0, /* B [K, N] is column-major. */
    GEMM_RRR = 1, /* It is row-major. */
} gemm_layout;

/* All but the first take a bias [N]. */
typedef enum gemm_epilogue {
    GEMM_IDENTITY = 0,
    GEMM_BIAS = 1,
    GEMM_BIAS_RELU = 2,
    GEMM_BIAS_GELU = 3, /* By erf. */
    GEMM_BIAS_SILU = 4,
} gemm_epilogue;

typedef enum gemm_provider {
    GEMM_PROVIDER_AUTO = 0,     /* The fastest that keeps the precision asked for. */
    GEMM_PROVIDER_PORTABLE = 1, /* Tandem's kernel for any device. */
    GEMM_PROVIDER_MATRIX = 2,   /* Tandem's kernel for matrix units. */
    GEMM_PROVIDER_CUBLAS = 3,
} gemm_provider;

typedef struct gemm_preference {
    size_t struct_size; /* Set by GEMM_PREFERENCE(). */
    /* Leaves out the kernels that need more scratch; 0 for no limit, and so 1 for none at all. */
    size_t max_workspace_bytes;
    gemm_provider prefer_provider; /* GPU_ERR_UNSUPPORTED if it cannot do the job. */
    /* Keeps Tandem's kernels from sm_90a's instructions, and from layouts that Vulkan does not
     * promise. */
    bool forbid_architecture_specific;
    bool allow_tf32; /* Lets f32 operands be rounded to 10 bits after the point. */
} gemm_preference;
#define GEMM_PREFERENCE(...) GPU_SIZED(gemm_preference, __VA_ARGS__)

typedef struct gemm_descriptor {
    size_t struct_size; /* Set by GEMM_DESCRIPTOR(). */
    /* Of A, B, C and D: f16, bf16, f32, f64, i8, u8, i4x2, u4x2, f8_e4m3 or f8_e5m2. */
    gpu_dtype dtype;
    /* In place of a dtype: A and B are bits, and D is the i32 count of those that differ. */
    bool binary;
    /* By default `dtype` for floats of 16 bits or more, and otherwise f32. Integers may have i32.
     */
    gpu_dtype bias_dtype;
    gemm_layout layout;
    gemm_epilogue epilogue;
    int64_t m, n, k; /* In values, also where those share bytes. */
    /* From one row to the next, or for B in GEMM_RCR one column; 0 for no padding. They count
     * elements, or bytes where values share them. */
    int64_t lda, ldb, ldc, ldd;
    int64_t batch_count; /* 0 means 1. */
    /* From one matrix of a batch to the next, in the same units. 0 reuses an input. */
    int64_t stride_a, stride_b, stride_c, stride_d;
    /* A power of two that every offset in gemm_args will be a multiple of; 0 means 16. Less than
     * that, or rows that start less well aligned, may cost speed or scratch. */
    size_t alignment;
} gemm_descriptor;
#define GEMM_DESCRIPTOR(...) GPU_SIZED(gemm_descriptor, __VA_ARGS__)

typedef struct gemm_args {
    size_t struct_size; /* Set by GEMM_ARGS(), whose first argument is alpha. */
    double alpha, beta; /* Rounded to f32 unless the type is f64. A binary product has 1 and 0. */
    gpu_location a, b, d;
    gpu_location c;    /* May be D itself. Never read if it has no buffer or beta is 0. */
    gpu_location bias; /* Dense, and given exactly when the epilogue takes it. */
} gemm_args;
#define GEMM_ARGS(alpha_value, ...) GPU_SIZED(gemm_args, .alpha = (alpha_value), __VA_ARGS__)

/* Chooses and compiles a kernel. `preference` may be NULL. The plan never changes, owns no device
 * memory, and serves any streams and threads at once.
 *
 * Errors: GPU_ERR_INVALID for a descriptor that contradicts itself or overflows;
 * GPU_ERR_UNSUPPORTED for a type that the device lacks, a size past 2^31 - 2^16, or a provider that
 * cannot do the job; GPU_ERR_SCRATCH_LIMIT if every kernel needs more than max_workspace_bytes. */
GPU_API gpu_status gpu_gemm_select(gpu_device *device, const gemm_descriptor *descriptor,
                                   const gemm_preference *preference, gemm_plan **out);

GPU_API void gpu_gemm_plan_destroy(gemm_plan *plan);

/* Makes every check of gpu_gemm_run(), and does no work on the device.
 *
 * Errors: GPU_ERR_INVALID for a missing, foreign or overlapping operand; GPU_ERR_RANGE for one that
 * leaves its buffer; GPU_ERR_MISALIGNED for an offset that breaks the descriptor's `alignment`. */
GPU_API gpu_status gpu_gemm_can_implement(const gemm_plan *plan, const gemm_args *args);

/* The scratch that a run takes from its stream, or in a recording from the graph. */
GPU_API size_t gpu_gemm_workspace_size(const gemm_plan *plan);

/* Queues the product. Every provider can be recorded in a graph.
 *
 * Errors: those of gpu_gemm_can_implement(); GPU_ERR_SCRATCH_LIMIT; GPU_ERR_DEVICE. */
GPU_API gpu_status gpu_gemm_run(gpu_stream *stream, const gemm_plan *plan, const gemm_args *args);

/* Never GEMM_PROVIDER_AUTO, but for a NULL plan. */
GPU_API gemm_provider gpu_gemm_provider(const gemm_plan *plan);

/* "auto", "portable", "matrix" or "cublas"; NULL if there is no such provider. */
GPU_API const char *gpu_gemm_provider_name(gemm_provider provider);

/* The digits of each operand that take part in the products. */
typedef enum gemm_precision {
    GEMM_PRECISION_F16 = 1,
    GEMM_PRECISION_BF16 = 2,
    GEMM_PRECISION_TF32 = 3,
    GEMM_PRECISION_F32 = 4,
    GEMM_PRECISION_F64 = 5,
    GEMM_PRECISION_FP8_E4M3 = 6,
    GEMM_PRECISION_FP8_E5M2 = 7,
    GEMM_PRECISION_INT8 = 8,
    GEMM_PRECISION_INT4 = 9,
    GEMM_PRECISION_BINARY = 10,
} gemm_precision;

/* What kind of kernel a plan has, whatever its sizes. */
typedef struct gemm_sku {
    size_t struct_size;   /* Set by GEMM_SKU(). */
    uint64_t hash;        /* Of all that follows. */
    gpu_dtype dtype;      /* 0 for a binary product. */
    gpu_dtype bias_dtype; /* 0 without a bias. */
    gemm_layout layout;
    gemm_epilogue epilogue;
    gemm_provider provider;
    gemm_precision math_precision;
    char architecture[32]; /* What it needs, such as "any", "sm_80" or "sm_90a". */
} gemm_sku;
#define GEMM_SKU() GPU_SIZED(gemm_sku, )

GPU_API gpu_status gpu_gemm_sku(const gemm_plan *plan, gemm_sku *sku);

/* It is the same for all plans of one SKU. */
typedef struct gemm_guarantee {
    size_t struct_size; /* Set by GEMM_GUARANTEE(). */
    gemm_precision math_precision;
    /* f32, f64 or i32. No partial sum is ever narrower, or overflows an i32. */
    gpu_dtype accumulator;
    bool deterministic; /* No atomics on floats, and no order that scheduling decides. */
    /* The same descriptor, preference and values give the same bits on any card of this model, with
     * the same releases of Tandem, the driver and cuBLAS. */
    bool bit_stable_on_same_hardware;
} gemm_guarantee;
#define GEMM_GUARANTEE() GPU_SIZED(gemm_guarantee, )

GPU_API gpu_status gpu_gemm_precision_guarantee(const gemm_plan *plan, gemm_guarantee *guarantee);

#endif
