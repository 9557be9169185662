/* Without a GPU, every kernel must still compile for one. The device here does nothing else. */
#include "fft_random.h"
#include "posing.h"

#if TANDEM_CUDA
#include "cuda/state.h"
#include "fft/library.h"

static gpu_status compile_only(gpu_kernel *kernel, const kernel_code *code)
{
    bytes image = {0};
    gpu_status status = cuda_compile(kernel, code, &image);
    bool is_cubin = image.size > 4 && memcmp(image.data + 1, "ELF", 3) == 0;
    bytes_free(&image);
    return status != GPU_OK || is_cubin ? status : gpu_fail(GPU_ERR_COMPILE, "no cubin came out");
}

static void destroy_plan(gpu_object *plan)
{
    (void)plan;
}

static gpu_status plan_nothing(gpu_device *owner, const dense_problem *problem, dense_plan **out)
{
    (void)problem;
    *out = object_create(owner, sizeof **out, destroy_plan);
    return GPU_OK;
}

static void compile_layout_kernels(void)
{
    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    /* One type of each size and precision; the greater length needs 64-bit indices. */
    const gpu_dtype types[] = {GPU_U8, GPU_I16, GPU_F32, GPU_F64, GPU_C64, GPU_C128};
    for (size_t i = 0; i < 4 * COUNT_OF(types); i++) {
        int64_t length = (i % 2 ? 1 << 18 : 32) + (int64_t)(i / 2 % 2);
        gpu_tensor dense, transposed;
        OK(gpu_tensor_init(&dense, NULL, types[i / 4], 2, (int64_t[]){length, length}));
        transposed = dense;
        transposed.strides[0] = 1;
        transposed.strides[1] = length;
        OK(gpu_copy(dry, &dense, &dense));
        OK(gpu_copy(dry, &dense, &transposed));
        OK(gpu_fftshift(dry, &dense, &dense, NULL, 0));
        if (dense.dtype >= GPU_F32)
            OK(gpu_fft_scale(dry, &dense, 2));
    }
    const gpu_dtype casts[][2] = {
        {GPU_F64, GPU_U64}, {GPU_F32, GPU_BOOL}, {GPU_C64, GPU_BF16}, {GPU_C128, GPU_C32}};
    for (size_t i = 0; i < COUNT_OF(casts); i++)
        OK(gpu_cast(dry, &(gpu_tensor){.dtype = casts[i][0]}, &(gpu_tensor){.dtype = casts[i][1]}));
}

static void compile_vendor_kernels(void)
{
    new_plan(&(fft_params)FFT_PARAMS(SHAPE(8), .signal = {GPU_F32}, .engine = "vendor"));
    new_plan(&(fft_params)FFT_PARAMS(SHAPE(8), .signal = {GPU_F64}, .engine = "vendor"));
}

/* A plan fails here for want of its tables, but only if all its kernels have compiled. */
static gpu_status refuse_buffer(gpu_buffer *buffer)
{
    return gpu_fail(GPU_ERR_NO_MEMORY, "this device only compiles");
}

static void compile_plan(fft_params params)
{
    fft_plan *plan;
    params.engine = "native";
    params.workspace_limit = 0;
    gpu_status status = fft_plan_create(device, &params, &plan);
    fft_plan_destroy(plan);
    if (status != GPU_OK)
        REFUSED(status, GPU_ERR_NO_MEMORY, "only compiles");
}

static void compile_native_kernels(void)
{
    const fft_params problems[] = {
        /* Its guarded loads are what NVRTC 13.0 never finished compiling. */
        FFT_PARAMS(ROWS(9, 107), FORWARD),
        FFT_PARAMS(ROWS(9, 257), .signal = {GPU_C128}, FORWARD),
        FFT_PARAMS(ROWS(9, 1 << 17), REAL, INVERSE),
        FFT_PARAMS(ROWS(9, 12), .signal = {GPU_F16, .multiplier = GPU_F32}, .kinds = {FFT_DCT4},
                   FORWARD),
        FFT_PARAMS(
            ROWS(9, 16), .signal = {GPU_CI8}, .spectrum = {.store = "keep"},
            .functions =
                "void keep(fft_site site, vec2 x) { store_f32(site.user[0], site.element, x.x); }"),
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        compile_plan(problems[i]);
}

static void compile_exact_kernels(void)
{
    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    const gpu_location aligned = {0}, unaligned = {.offset = 1};
    OK(gpu_aes128_mmo(dry, aligned, aligned, 32, aligned, 16));
    OK(gpu_aes128_mmo(dry, aligned, unaligned, 32, aligned, 32));
    gpu_evidence_pipeline *pipeline;
    gpu_evidence_params params = GPU_EVIDENCE_PARAMS(.entities = 2, .windows = 1 << 20);
    REFUSED(gpu_evidence_pipeline_create(device, &params, &pipeline), GPU_ERR_NO_MEMORY,
            "only compiles");
}

static void (*const families[])(void) = {compile_layout_kernels, compile_vendor_kernels,
                                         compile_native_kernels, compile_subset_kernels,
                                         compile_math_kernels,   compile_exact_kernels};

static void pose_as_hopper(void)
{
    skip_unless(cuda_load(LIBRARY_NVRTC) == GPU_OK, "NVRTC");
    set_variable("TANDEM_CACHE_DIR", "/dev/null/cache");
    static const fft_library library = {.name = "cufft", .plan = plan_nothing};
    static cuda_device hopper = {.architecture = 90};
    const gpu_backend backend = {.buffer_create = refuse_buffer,
                                 .languages = cuda_backend.languages,
                                 .prelude = cuda_backend.prelude,
                                 .epilogue = cuda_backend.epilogue,
                                 .kernel_create = compile_only,
                                 .fft_library = &library};
    pose_as_compiler(&backend,
                     GPU_CAP_F64 | GPU_CAP_SUBGROUPS | GPU_CAP_ATOMIC64 | GPU_CAP_FLOAT_ATOMICS,
                     &hopper);
}

static void compiles(size_t row)
{
    pose_as_hopper();
    families[row]();
    assert_true(device->compiles > 1);
}

static void compiles_random_plans(size_t row)
{
    pose_as_hopper();
    seed_random(row);
    compile_plan(random_fft_problem(200000));
    assert_true(device->compiles > 0);
}

static void missing_tables_hide_no_compile_error(size_t row)
{
    pose_as_hopper();
    fft_params params =
        FFT_PARAMS(ROWS(9, 1024), FORWARD, .engine = "native", .spectrum = {.store = "keep"},
                   .functions = "void keep(fft_site site, vec2 x) { undeclared = x; }");
    fft_plan *plan;
    REFUSED(fft_plan_create(device, &params, &plan), GPU_ERR_COMPILE, "undeclared");
}

const test_case nvrtc_tests[] = {TEST(compiles, COUNT_OF(families), NO_DEVICE),
                                 TEST(missing_tables_hide_no_compile_error, 0, NO_DEVICE),
                                 TEST(compiles_random_plans, 100, NO_DEVICE | SLOW),
                                 {0}};
#else
LEFT_OUT(nvrtc, "CUDA", NO_DEVICE)
#endif
