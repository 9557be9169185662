/* Making and launching the caller's kernels. */
#include "harness.h"

#if TANDEM_VULKAN
#include "vulkan/glsl.h"
#endif

GPU_KERNEL_STRUCT(mark_params, gpu_address words; uint32_t mark;);

static const char glsl_source[] =
    "#version 450\n#extension GL_EXT_buffer_reference : require\nlayout(local_size_x = 64) in;\n"
    "layout(buffer_reference) buffer Words { uint at[]; };\n"
    "layout(push_constant) uniform Params { Words words; uint mark; };\n"
    "void main() { words.at[gl_GlobalInvocationID.x] = mark; }\n";

static const char cuda_source[] = "struct Params { unsigned *words; unsigned mark; };\n"
                                  "extern \"C\" __global__ void mark(Params p)\n"
                                  "{ p.words[blockIdx.x * blockDim.x + threadIdx.x] = p.mark; }\n";

static const char ptx_source[] =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry mark(.param .align 8 .b8 p[16]) {\n"
    "  .reg .b32 group, thread, index, value;\n  .reg .b64 base, address;\n"
    "  ld.param.u64 base, [p];\n  ld.param.u32 value, [p+8];\n"
    "  mov.u32 group, %ctaid.x;\n  mov.u32 thread, %tid.x;\n  mad.lo.u32 index, group, 64, "
    "thread;\n"
    "  mad.wide.u32 address, index, 4, base;\n  st.u32 [address], value;\n  ret;\n}\n";

static gpu_kernel_params native_params(gpu_language language)
{
    const char *sources[] = {NULL, glsl_source, glsl_source, cuda_source, ptx_source};
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.language = language, .source = sources[language],
                          .fields = mark_params_fields,
                          .entry = language >= GPU_LANGUAGE_CUDA ? "mark" : NULL,
                          .group_size = {64});
#if TANDEM_VULKAN
    if (language == GPU_LANGUAGE_SPIRV) {
        bytes spirv = {0};
        OK(glsl_compile(NULL, &(kernel_code){glsl_source, strlen(glsl_source)}, &spirv));
        params.source = own(OWNED_MEMORY, spirv.data);
        params.source_size = spirv.size;
    }
#endif
    return params;
}

static void native_language(size_t row)
{
    gpu_language language = (gpu_language)(GPU_LANGUAGE_GLSL + row);
    gpu_kernel_params params = native_params(language);
    gpu_kernel *kernel;
    if (!backend_is(language >= GPU_LANGUAGE_CUDA ? "cuda" : "vulkan")) {
        REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_UNSUPPORTED, "portable");
        return;
    }
    gpu_buffer *words = new_zeros(sizeof(uint32_t[3][64]));
    OK(launch(stream, new_kernel(&params), 3, &(mark_params){.mark = 42}, sizeof(mark_params),
              words));
    check_words(stream, words, 42);

    params.source_size = 40;
    REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_COMPILE, "kernel unnamed");
    params = native_params(language);
    params.entry = "absent";
    if (language != GPU_LANGUAGE_GLSL)
        REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_COMPILE, "absent");
}

static void glsl_that_does_not_fit(size_t row)
{
    skip_unless(backend_is("vulkan"), "Vulkan");
    gpu_kernel *kernel;
    gpu_kernel_params params = native_params(GPU_LANGUAGE_GLSL);
    params.fields = "gpu_address words;";
    REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_INVALID, "take 12 bytes");
    params.source =
        "#version 450\nlayout(binding = 0) buffer B { uint x; };\nvoid main() { x = 1; }";
    REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_UNSUPPORTED, "descriptors");
}

static const struct {
    gpu_kernel_params params;
    gpu_status wanted;
    const char *words;
} bad_kernels[] = {
#define EMPTY_MAIN .source = "void main() {}"
    {GPU_KERNEL_PARAMS(.name = "mine"), GPU_ERR_INVALID, "kernel mine: source is NULL"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .language = (gpu_language)9), GPU_ERR_INVALID, "9"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .fields = "bool flag;"), GPU_ERR_INVALID, "bool"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .fields = "float x"), GPU_ERR_INVALID, "semicolon"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .fields = "float x[513];"), GPU_ERR_INVALID, "2048"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .fields = "gpu_address x[33];"), GPU_ERR_INVALID, "32"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .defines = "1=2"), GPU_ERR_INVALID, "1=2"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .defines = "X=0.5"), GPU_ERR_COMPILE, "suffix"},
    {GPU_KERNEL_PARAMS(EMPTY_MAIN, .group_size = {1024, 64}), GPU_ERR_UNSUPPORTED, "1024 x 64"},
    {GPU_KERNEL_PARAMS(.source = "void main() { float x = 0.1; }"), GPU_ERR_COMPILE, "line 1"},
    {GPU_KERNEL_PARAMS(.source = "void main() { missing = 1; }"), GPU_ERR_COMPILE, "missing"},
    {GPU_KERNEL_PARAMS(.source = "shared uint big[100000];\nvoid main() { big[local_index()] = 1u; "
                                 "barrier(); store_u32(params.x, 0ul, big[params.i]); }",
                       .fields = "gpu_address x; uint32_t i;"),
     GPU_ERR_UNSUPPORTED, "shared memory"},
};

static void bad_kernel(size_t row)
{
    gpu_kernel *kernel;
    REFUSED(gpu_kernel_create(device, &bad_kernels[row].params, &kernel), bad_kernels[row].wanted,
            bad_kernels[row].words);
    assert_null(kernel);
}

static void beyond_a_weaker_device(size_t row)
{
    set_variable("TANDEM_DISABLE", "f64");
    set_variable("TANDEM_LIMITS", "shared=16384");
    reopen_device();
    gpu_kernel *kernel;
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.source = "void main() { store_f64(params.words, 0ul, 1.0lf); }",
                          .fields = mark_params_fields);
    REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_UNSUPPORTED, "f64");
    params.source = "shared uint big[4097];\nvoid main() { big[local_index()] = 1u; barrier(); "
                    "store_u32(params.words, 0ul, big[params.mark]); }";
    REFUSED(gpu_kernel_create(device, &params, &kernel), GPU_ERR_UNSUPPORTED, "16388 bytes");
}

static void bad_launches(size_t row)
{
    gpu_kernel *step = new_step_kernel();
    gpu_buffer *words = new_zeros(512);
    mark_params params = {.mark = 1};
    REFUSED(launch(stream, step, 1, &params, 8, words), GPU_ERR_INVALID, "take 16 bytes");
    REFUSED(launch(stream, step, UINT64_C(1) << 32, &params, sizeof params, words),
            GPU_ERR_UNSUPPORTED, "4294967296");
    gpu_launch call = GPU_LAUNCH(.groups = {1}, .params = &params, .params_size = sizeof params);
    REFUSED(gpu_kernel_launch(stream, step, &call), GPU_ERR_INVALID, "1 buffers");
    call.buffers = &(gpu_location){words, 513};
    call.buffer_count = 1;
    REFUSED(gpu_kernel_launch(stream, step, &call), GPU_ERR_RANGE, "513");
    OK(launch(stream, step, 0, &params, sizeof params, words));
    check_words(stream, words, 0);

    gpu_kernel *bare = new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(EMPTY_MAIN));
    OK(gpu_kernel_launch(stream, bare, &(gpu_launch)GPU_LAUNCH(.groups = {1})));
    OK(gpu_stream_wait(stream));
}

GPU_KERNEL_STRUCT(large_params, uint32_t first; gpu_address words; uint32_t values[507];);

/* They are too large to push, and each launch must see its own. */
static void large_parameters(size_t row)
{
    gpu_kernel *kernel = new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(
            .source = "void main() { for (uint i = 0u; i < 128u; i++) if (i == local_index()) "
                      "store_u32(params.words, params.first + i, params.values[379u + i]); }",
            .fields = large_params_fields));
    enum {
        LAUNCHES = 150,
        GROUP = 128
    };
    const uint32_t *wanted = random_bytes(sizeof(uint32_t[LAUNCHES][GROUP]));
    gpu_buffer *words = new_zeros(sizeof(uint32_t[LAUNCHES][GROUP]));
    gpu_graph *graph;
    if (row)
        OK(gpu_graph_begin(stream));
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        large_params params = {.first = i * GROUP};
        memcpy(params.values + 379, wanted + params.first, sizeof(uint32_t[GROUP]));
        OK(launch(stream, kernel, 1, &params, sizeof params, words));
    }
    if (row) {
        OK(gpu_graph_end(stream, &graph));
        OK(gpu_graph_launch(stream, own(OWNED_GRAPH, graph)));
    }
    assert_memory_equal(read_all(stream, words), wanted, gpu_buffer_size(words));
}

static void grids_are_split(size_t row)
{
    set_variable("TANDEM_LIMITS", row ? "groups=3" : NULL);
    reopen_device();
    gpu_kernel *kernel = new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(
            .source =
                "void main() { uvec3 at = group_id() * uvec3(4u, 2u, 3u) + local_id();\n"
                "atomic_add_u32(params.words, (at.z * 8u + at.y) * 28u + at.x, params.mark); }",
            .fields = mark_params_fields, .group_size = {4, 2, 3}));
    gpu_buffer *words = new_zeros(sizeof(uint32_t[5 * 3][4 * 2][7 * 4]));
    gpu_launch call = GPU_LAUNCH(.groups = {7, 4, 5}, .params = &(mark_params){.mark = 6},
                                 .params_size = sizeof(mark_params),
                                 .buffers = &(gpu_location){words, 0}, .buffer_count = 1);
    OK(gpu_kernel_launch(stream, kernel, &call));
    check_words(stream, words, 6);
}

const test_case kernel_tests[] = {
    TEST(native_language, 4),
    TEST(glsl_that_does_not_fit, 0),
    TEST(bad_kernel, COUNT_OF(bad_kernels)),
    TEST(beyond_a_weaker_device, 0),
    TEST(bad_launches, 0),
    TEST(large_parameters, 2),
    TEST(grids_are_split, 2),
    {0},
};
