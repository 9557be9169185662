/* cuBLASLt as a provider of GEMMs. Its matrices are column-major, so it is given the transposed
 * product, D' = B' A'. It keeps its own cache of choices, and all its work can be captured. */
#include "cuda/state.h"

#include "gemm/problem.h"

#include <string.h>

#define WORKSPACE_ALIGNMENT 256
/* What NVIDIA advises for Hopper. */
#define MOST_WORKSPACE (32 * MIB)
/* Offered it, cuBLAS takes megabytes even for a tiny product, whose scratch is to be linear. */
#define LEAST_WORKSPACE (512 * KIB)
#define WORKSPACE_SHARE 16

_Static_assert(sizeof(cublasLtMatmulAlgo_t) <= sizeof(((vendor_choice *)0)->algorithm),
               "a choice must hold an algorithm");

typedef struct description {
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t layouts[OF_BIAS];
    cublasLtMatmulPreference_t preference;
} description;

static gpu_status decline(const char *what)
{
    return gpu_fail(GPU_ERR_UNSUPPORTED, "cuBLAS does not take %s; leave the provider to Tandem",
                    what);
}

static gpu_status lt_status(cublasStatus_t result)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return GPU_OK;
    if (result == CUBLAS_STATUS_ALLOC_FAILED)
        return gpu_fail(GPU_ERR_NO_MEMORY, "cuBLASLt: out of memory");
    set_error("cuBLASLt: %s", cuda.cublasLtGetStatusString(result));
    return result == CUBLAS_STATUS_NOT_INITIALIZED ? cuda_vague_failure() : GPU_ERR_DEVICE;
}

#define SET(kind, handle, attribute, type, value)                                                  \
    GPU_TRY(lt_status(cuda.cublasLt##kind##SetAttribute(handle, CUBLASLT_##attribute,              \
                                                        &(type){value}, sizeof(type))))

static cudaDataType data_type(value_type type)
{
    static const cudaDataType types[VALUE_TYPE_COUNT] = {
        [VALUE_F16] = CUDA_R_16F, [VALUE_BF16] = CUDA_R_16BF, [VALUE_F32] = CUDA_R_32F,
        [VALUE_F64] = CUDA_R_64F, [VALUE_I8] = CUDA_R_8I,     [VALUE_I32] = CUDA_R_32I};
    return types[type];
}

/* A matrix as lines of neighbouring elements. */
typedef struct lines {
    bool are_rows;
    int64_t length, count, pitch, batch_stride;
    uint32_t alignment;
} lines;

static bool find_lines(const gemm_problem *problem, int which, lines *found)
{
    const gemm_matrix *matrix = &problem->of[which];
    int64_t size = value_bytes(which <= OF_B ? problem->stored : problem->result);
    int64_t rows = which == OF_B ? problem->n : problem->m;
    int64_t columns = which <= OF_B ? problem->k : problem->n;
    int64_t row_step = matrix->steps[ROW_STEP], column_step = matrix->steps[COLUMN_STEP];
    *found = column_step == size || columns == 1
                 ? (lines){true, columns, rows, row_step / size}
                 : (lines){false, rows, columns, column_step / size};
    if (found->count == 1)
        found->pitch = (int64_t)round_up((uint64_t)found->length, 16);
    found->batch_stride = matrix->steps[BATCH_STEP] / size;
    uint64_t offsets = matrix->at.offset | (uint64_t)(found->pitch * size) |
                       (uint64_t)matrix->steps[BATCH_STEP] | BUFFER_ALIGNMENT;
    found->alignment = (uint32_t)(offsets & (0 - offsets));
    return (found->are_rows || (which <= OF_B && (row_step == size || rows == 1))) &&
           found->pitch >= found->length && found->pitch <= INT32_MAX && found->batch_stride >= 0;
}

static gpu_status check_problem(const gemm_problem *problem)
{
    value_type stored = problem->stored;
    const gemm_matrix *bias = &problem->of[OF_BIAS];
    bool is_float = TYPE(values_of[stored].dtype) & FLOATS;
    if (stored == VALUE_E4M3 || stored == VALUE_E5M2)
        return decline("fp8 with sums of full f32");
    if (!is_float && (stored != VALUE_I8 || problem->result != VALUE_I32 || problem->adds_c ||
                      problem->k > DEEPEST_I8_SUM))
        return decline("these integers");
    if (!problem->m || !problem->n || !problem->k || problem->batch > UINT16_MAX)
        return decline("an empty product, or more than 65535 in a batch");
    /* Its GELU is the tanh form, and the ReLU of some of its kernels drops NaN. */
    if (problem->epilogue > GEMM_BIAS ||
        (problem->epilogue &&
         (bias->at.offset % BUFFER_ALIGNMENT ||
          (problem->n > 1 && bias->steps[COLUMN_STEP] != value_bytes(stored)))))
        return decline("this epilogue");
    return GPU_OK;
}

static gpu_status describe_matrix(const gemm_problem *problem, int which, bool has_c,
                                  description *made)
{
    lines found;
    if (!find_lines(problem, which == OF_C && !has_c ? OF_D : which, &found))
        return decline("a matrix with these strides");
    cublasLtMatrixLayout_t *layout = &made->layouts[which];
    GPU_TRY(lt_status(cuda.cublasLtMatrixLayoutCreate(
        layout, data_type(which <= OF_B ? problem->stored : problem->result),
        (uint64_t)found.length, (uint64_t)found.count, found.pitch)));
    if (problem->batch > 1) {
        SET(MatrixLayout, *layout, MATRIX_LAYOUT_BATCH_COUNT, int32_t, (int32_t)problem->batch);
        SET(MatrixLayout, *layout, MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, found.batch_stride);
    }
    if (which == OF_B)
        SET(MatmulDesc, made->product, MATMUL_DESC_TRANSA, int32_t,
            found.are_rows ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (which == OF_A)
        SET(MatmulDesc, made->product, MATMUL_DESC_TRANSB, int32_t,
            found.are_rows ? CUBLAS_OP_N : CUBLAS_OP_T);
    static const cublasLtMatmulPreferenceAttributes_t alignments[] = {
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
    /* A run with no C has D in its place. */
    lines of_d;
    if (which == OF_C && find_lines(problem, OF_D, &of_d))
        found.alignment = MIN(found.alignment, of_d.alignment);
    return made->preference
               ? lt_status(cuda.cublasLtMatmulPreferenceSetAttribute(
                     made->preference, alignments[which], &found.alignment, sizeof found.alignment))
               : GPU_OK;
}

static gpu_status describe(const gemm_problem *problem, bool as_tf32, description *made)
{
    value_type sum = values_of[problem->stored].sum;
    cublasComputeType_t compute = sum == VALUE_I32   ? CUBLAS_COMPUTE_32I
                                  : sum == VALUE_F64 ? CUBLAS_COMPUTE_64F
                                  : as_tf32          ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                     : CUBLAS_COMPUTE_32F;
    GPU_TRY(lt_status(cuda.cublasLtMatmulDescCreate(&made->product, compute, data_type(sum))));
    if (problem->epilogue) {
        /* A choice looks at no more than the pointer's alignment. */
        uint64_t bias = MAX(location_address(problem->of[OF_BIAS].at), BUFFER_ALIGNMENT);
        SET(MatmulDesc, made->product, MATMUL_DESC_EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS);
        SET(MatmulDesc, made->product, MATMUL_DESC_BIAS_POINTER, uint64_t,
            made->preference ? BUFFER_ALIGNMENT : bias);
    }
    for (int which = 0; which < OF_BIAS; which++)
        GPU_TRY(describe_matrix(problem, which, problem->adds_c && problem->beta != 0, made));
    return GPU_OK;
}

static void forget(description *made)
{
    if (made->product)
        cuda.cublasLtMatmulDescDestroy(made->product);
    if (made->preference)
        cuda.cublasLtMatmulPreferenceDestroy(made->preference);
    for (int which = 0; which < OF_BIAS; which++)
        if (made->layouts[which])
            cuda.cublasLtMatrixLayoutDestroy(made->layouts[which]);
}

/* A failure is kept, so that products do not each search for the library. A want of memory may
 * pass, and must not change who computes them. */
static gpu_status start(cuda_device *device)
{
    os_lock(&device->blas_lock);
    gpu_status status = GPU_OK;
    if (!device->blas_lt && !*device->blas_lt_failure) {
        status = cuda_load(LIBRARY_CUBLASLT);
        status = status == GPU_OK ? lt_status(cuda.cublasLtCreate(&device->blas_lt)) : status;
    }
    if (status != GPU_OK)
        device->blas_lt = NULL;
    if (status != GPU_OK && status != GPU_ERR_NO_MEMORY)
        snprintf(device->blas_lt_failure, sizeof device->blas_lt_failure, "%s", gpu_last_error());
    bool started = device->blas_lt != NULL;
    os_unlock(&device->blas_lock);
    if (status == GPU_ERR_NO_MEMORY)
        return status;
    return started ? GPU_OK : gpu_fail(GPU_ERR_UNAVAILABLE, "%s", device->blas_lt_failure);
}

static uint64_t offered_workspace(const gemm_problem *problem)
{
    double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
    double size =
        (double)problem->batch * (m * k + n * k + m * n) * values_of[problem->stored].bits / 8;
    return (uint64_t)MIN(WORKSPACE_SHARE * size + LEAST_WORKSPACE, (double)MOST_WORKSPACE);
}

static gpu_status find_algorithm(cuda_device *device, const gemm_problem *problem, bool as_tf32,
                                 size_t most_workspace, description *made, vendor_choice *choice)
{
    GPU_TRY(start(device));
    GPU_TRY(lt_status(cuda.cublasLtMatmulPreferenceCreate(&made->preference)));
    uint64_t room = most_workspace - MIN(most_workspace, WORKSPACE_ALIGNMENT);
    SET(MatmulPreference, made->preference, MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t,
        MIN(room, offered_workspace(problem)));
    /* The other ways of adding parts round them to the result's type. */
    SET(MatmulPreference, made->preference, MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
        CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    GPU_TRY(describe(problem, as_tf32, made));
    cublasLtMatmulHeuristicResult_t best;
    const cublasLtMatrixLayout_t *of = made->layouts;
    int count = 0;
    cublasStatus_t result =
        cuda.cublasLtMatmulAlgoGetHeuristic(device->blas_lt, made->product, of[OF_B], of[OF_A],
                                            of[OF_C], of[OF_D], made->preference, 1, &best, &count);
    if (result == CUBLAS_STATUS_NOT_SUPPORTED || result == CUBLAS_STATUS_INVALID_VALUE ||
        (result == CUBLAS_STATUS_SUCCESS && count == 0))
        return decline("this type with these sizes, strides and workspace");
    GPU_TRY(lt_status(result));
    *choice = (vendor_choice){
        .workspace_bytes = best.workspaceSize ? best.workspaceSize + WORKSPACE_ALIGNMENT : 0};
    memcpy(choice->algorithm, &best.algo, sizeof best.algo);
    snprintf(choice->architecture, sizeof choice->architecture, "sm_%d", device->architecture);
    return GPU_OK;
}

static gpu_status choose(gpu_device *owner, const gemm_problem *problem, bool as_tf32,
                         size_t most_workspace, vendor_choice *choice)
{
    GPU_TRY(check_problem(problem));
    description made = {0};
    gpu_status status = IN_CONTEXT(
        owner->impl, find_algorithm(owner->impl, problem, as_tf32, most_workspace, &made, choice));
    forget(&made);
    return status;
}

static gpu_status queue(gpu_stream *stream, const gemm_problem *problem, const gemm_choice *choice,
                        gpu_location workspace, description *made)
{
    GPU_TRY(describe(problem, choice->precision == GEMM_PRECISION_TF32, made));
    union {
        double f64;
        float f32;
        int32_t i32;
    } scalars[2];
    const double values[] = {problem->alpha, problem->beta};
    for (int i = 0; i < 2; i++) {
        if (problem->stored == VALUE_F64)
            scalars[i].f64 = values[i];
        else if (problem->stored == VALUE_I8)
            scalars[i].i32 = (int32_t)values[i];
        else
            scalars[i].f32 = (float)values[i];
    }
    size_t size = choice->vendor.workspace_bytes;
    uint64_t address = location_address(workspace);
    workspace.offset += round_up(address, WORKSPACE_ALIGNMENT) - address;
    cublasLtMatmulAlgo_t algorithm;
    memcpy(&algorithm, choice->vendor.algorithm, sizeof algorithm);
    const cublasLtMatrixLayout_t *layouts = made->layouts;
    const gemm_matrix *of = problem->of;
    int c = problem->adds_c && problem->beta != 0 ? OF_C : OF_D;
    return lt_status(cuda.cublasLtMatmul(
        cuda_device_of(stream)->blas_lt, made->product, &scalars[0], cuda_pointer(of[OF_B].at),
        layouts[OF_B], cuda_pointer(of[OF_A].at), layouts[OF_A], &scalars[1],
        cuda_pointer(of[c].at), layouts[OF_C], cuda_pointer(of[OF_D].at), layouts[OF_D], &algorithm,
        size ? cuda_pointer(workspace) : NULL, size ? size - WORKSPACE_ALIGNMENT : 0,
        cuda_stream_handle(stream)));
}

static gpu_status run(gpu_stream *stream, const gemm_problem *problem, const gemm_choice *choice,
                      gpu_location workspace)
{
    description made = {0};
    gpu_status status =
        IN_CONTEXT(cuda_device_of(stream), queue(stream, problem, choice, workspace, &made));
    forget(&made);
    return status;
}

const gemm_library cublaslt_library = {choose, run};
