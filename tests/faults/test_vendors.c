/* On a full card, NVIDIA's libraries fail with words that do not name memory. */
#include "sweep.h"
#include "transform.h"

#if TANDEM_CUDA
#include "cuda/libraries.h"

static size_t free_bytes;

static CUresult report_memory(size_t *left, size_t *total)
{
    *left = *total = free_bytes;
    return CUDA_SUCCESS;
}

static cublasStatus_t fail_cublaslt(cublasLtHandle_t *handle)
{
    return CUBLAS_STATUS_NOT_INITIALIZED;
}

static cufftResult fail_cufft(cufftHandle *handle)
{
    return CUFFT_INTERNAL_ERROR;
}

static gpu_status select_product(void)
{
    return gpu_gemm_select(
        device, &(gemm_descriptor)GEMM_DESCRIPTOR(.dtype = GPU_F32, .m = 8, .n = 8, .k = 8),
        &(gemm_preference)GEMM_PREFERENCE(.prefer_provider = GEMM_PROVIDER_CUBLAS),
        &(gemm_plan *){0});
}

static gpu_status plan_transform(void)
{
    fft_params params = transform_params(16, "cufft");
    params.norm = FFT_NORM_NONE;
    return fft_plan_create(device, &params, &(fft_plan *){0});
}

static const struct {
    cuda_library library;
    gpu_status (*call)(void);
    gpu_status with_room;
} uses[] = {
    {LIBRARY_CUBLASLT, select_product, GPU_ERR_UNSUPPORTED},
    {LIBRARY_CUFFT, plan_transform, GPU_ERR_DEVICE},
};

/* Only a failure with room to spare is the library's own, and may be kept. */
static void a_full_card_is_a_want_of_memory(size_t row)
{
    skip_unless(backend_is("cuda") && cuda_load(uses[row].library) == GPU_OK, "that library");
    reopen_device();
    const cuda_functions real = cuda;
    cuda.cuMemGetInfo = report_memory;
    cuda.cublasLtCreate = fail_cublaslt;
    cuda.cufftCreate = fail_cufft;
    free_bytes = MIB;
    gpu_status when_full = uses[row].call(), when_still_full = uses[row].call();
    free_bytes = GIB;
    gpu_status with_room = uses[row].call();
    cuda = real;
    assert_int_equal(when_full, GPU_ERR_NO_MEMORY);
    assert_int_equal(when_still_full, GPU_ERR_NO_MEMORY);
    assert_int_equal(with_room, uses[row].with_room);
}

const test_case vendors_tests[] = {
    TEST(a_full_card_is_a_want_of_memory, COUNT_OF(uses)),
    {0},
};
#else
LEFT_OUT(vendors, "CUDA", 0)
#endif
