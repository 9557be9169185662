/* CUDA C++ to device code, through NVRTC. */
#include "cuda/state.h"

#include "kernel/lexer.h"

#include <stdio.h>
#include <string.h>

#define MAX_ARCHITECTURES 64

typedef struct compile_options {
    bool to_ptx;
    char target[32];
    int count;
    const char *all[4];
} compile_options;

static void choose_options(const gpu_kernel *kernel, const kernel_code *code,
                           compile_options *options)
{
    int wanted = cuda_device_of(kernel)->architecture;
    int known[MAX_ARCHITECTURES], count = 0, nearest = 0;
    if (cuda.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
        cuda.nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        count = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted)
            nearest = MAX(nearest, known[i]);
    *options = (compile_options){.to_ptx = nearest && nearest != wanted};
    snprintf(options->target, sizeof options->target, "-arch=%s_%d%s",
             options->to_ptx ? "compute" : "sm", options->to_ptx ? nearest : wanted,
             kernel->origin == FOR_ARCHITECTURE ? "a" : "");
    options->all[options->count++] = options->target;
    options->all[options->count++] = "-std=c++17";
    if (kernel->language == GPU_LANGUAGE_PORTABLE) {
        options->all[options->count++] = "-default-device";
        options->all[options->count++] = code->relaxed_math ? "-fmad=true" : "-fmad=false";
    }
}

/* GLSL's suffixes in C++: a double has none, and `long` may be 32 bits wide. */
static void translate_literals(const char *source, bytes *text)
{
    const char *copied = source;
    for (token at = first_token(source); at.kind != TOKEN_END; at = next_token(at)) {
        token suffix = at.kind == TOKEN_NUMBER ? number_suffix(at) : at;
        if (at.kind != TOKEN_NUMBER || !token_among(suffix, "lf l ul"))
            continue;
        bytes_add(text, copied, (size_t)(suffix.text - copied));
        bytes_add_text(text, token_is(suffix, "lf") ? "" : token_is(suffix, "l") ? "ll" : "ull");
        copied = suffix.text + suffix.length;
    }
    bytes_add_text(text, copied);
}

static gpu_status report_failure(nvrtcProgram program, nvrtcResult result)
{
    bytes log = {0};
    size_t size = 0;
    cuda.nvrtcGetProgramLogSize(program, &size);
    if (size > 1 && bytes_extend(&log, size))
        cuda.nvrtcGetProgramLog(program, log.data);
    const char *report = log.data ? log.data : cuda.nvrtcGetErrorString(result);
    bool too_large = strstr(report, "too much shared data") != NULL;
    set_error("%s%s", too_large ? "it uses more shared memory than the device has: " : "", report);
    bytes_free(&log);
    return too_large                             ? GPU_ERR_UNSUPPORTED
           : result == NVRTC_ERROR_COMPILATION   ? GPU_ERR_COMPILE
           : result == NVRTC_ERROR_OUT_OF_MEMORY ? GPU_ERR_NO_MEMORY
                                                 : GPU_ERR_UNAVAILABLE;
}

static gpu_status build(nvrtcProgram program, const compile_options *options, bytes *image)
{
    size_t size = 0;
    nvrtcResult result = cuda.nvrtcCompileProgram(program, options->count, options->all);
    if (result == NVRTC_SUCCESS)
        result = (options->to_ptx ? cuda.nvrtcGetPTXSize : cuda.nvrtcGetCUBINSize)(program, &size);
    if (result == NVRTC_SUCCESS && bytes_extend(image, size))
        result = (options->to_ptx ? cuda.nvrtcGetPTX : cuda.nvrtcGetCUBIN)(program, image->data);
    return result == NVRTC_SUCCESS ? bytes_check(image) : report_failure(program, result);
}

static gpu_status run_nvrtc(const gpu_kernel *kernel, const kernel_code *code, bytes *image)
{
    bytes text = {0};
    if (kernel->language == GPU_LANGUAGE_PORTABLE)
        translate_literals(code->data, &text);
    else
        bytes_add(&text, code->data, code->size);
    compile_options options;
    choose_options(kernel, code, &options);
    nvrtcProgram program = NULL;
    bool created = !text.failed && cuda.nvrtcCreateProgram(&program, text.data, kernel->name, 0,
                                                           NULL, NULL) == NVRTC_SUCCESS;
    gpu_status status = created ? build(program, &options, image) : fail_host_memory();
    if (created)
        cuda.nvrtcDestroyProgram(&program);
    bytes_free(&text);
    return status;
}

gpu_status cuda_compile(const gpu_kernel *kernel, const kernel_code *code, bytes *image)
{
    GPU_TRY(cuda_load(LIBRARY_NVRTC));
    compile_options options;
    choose_options(kernel, code, &options);
    int major = 0, minor = 0;
    cuda.nvrtcVersion(&major, &minor);
    bytes compiler = {0};
    bytes_print(&compiler, "NVRTC %d.%d", major, minor);
    for (int i = 0; i < options.count; i++)
        bytes_print(&compiler, " %s", options.all[i]);
    gpu_status status = compiler.failed
                            ? fail_host_memory()
                            : compile_cached(kernel, code, compiler.data, run_nvrtc, image);
    bytes_free(&compiler);
    return status;
}
