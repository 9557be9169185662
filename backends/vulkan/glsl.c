#include "vulkan/glsl.h"

#include "vulkan/guard.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>

#include <limits.h>
#include <stdlib.h>

/* A large kernel takes some 20 MiB. */
#define COMPILER_ROOM_BYTES (64 * MIB)

#define VERSION_TEXT GPU_TEXT(GLSLANG_VERSION_MAJOR.GLSLANG_VERSION_MINOR.GLSLANG_VERSION_PATCH)

const char glsl_compiler_name[] = "glslang " VERSION_TEXT ", Vulkan 1.2, SPIR-V 1.5";

/* glslang is built without exceptions, so one that passes through it leaves its lock taken. */
static atomic_bool was_cut_short;

static void start_process(void *ready)
{
    *(bool *)ready = glslang_initialize_process();
}

/* Never finalised: its tables serve every later compile. */
static gpu_status initialise(void)
{
    static bool ready;
    os_mutex *lock = os_global_mutex(OS_GLOBAL_LIBRARIES);
    os_lock(lock);
    if (!ready && !run_guarded(start_process, &ready))
        was_cut_short = true;
    bool succeeded = ready;
    os_unlock(lock);
    return succeeded ? GPU_OK : gpu_fail(GPU_ERR_UNAVAILABLE, "glslang could not start");
}

static gpu_status translate(const glslang_input_t *input, glslang_shader_t *shader,
                            glslang_program_t *program, bytes *spirv)
{
    if (!shader || !program)
        return fail_host_memory();
    /* Parsing preprocesses too. A pass of its own would only cost time. */
    glslang_shader_set_preprocessed_code(shader, input->code);
    if (!glslang_shader_parse(shader, input))
        return gpu_fail(GPU_ERR_COMPILE, "%s", glslang_shader_get_info_log(shader));
    glslang_program_add_shader(program, shader);
    if (!glslang_program_link(program, input->messages))
        return gpu_fail(GPU_ERR_COMPILE, "%s", glslang_program_get_info_log(program));
    glslang_program_SPIRV_generate(program, input->stage);
    const char *complaints = glslang_program_SPIRV_get_messages(program);
    if (complaints)
        return gpu_fail(GPU_ERR_COMPILE, "%s", complaints);
    bytes_add(spirv, glslang_program_SPIRV_get_ptr(program),
              glslang_program_SPIRV_get_size(program) * sizeof(uint32_t));
    return bytes_check(spirv);
}

void glsl_add_settings(const glsl_settings *settings, bytes *text)
{
    bytes_print(text,
                "#version 460\n#define TANDEM_PARAMS_IN_MEMORY %d\n#define TANDEM_FULL_LANES %u\n"
                "#define TANDEM_QUICK_F16 %d\n#define TANDEM_ROUNDS_F32 %d\n"
                "#define TANDEM_ADDS_F64 %d\n",
                settings->params_in_memory, settings->full_lanes, settings->quick_f16,
                settings->rounds_f32, settings->adds_f64);
}

static gpu_status compile(const kernel_code *code, bytes *spirv)
{
    GPU_TRY(initialise());
    /* The device's own limits are checked on the result, which is thus the same for any device. */
    glslang_resource_t limits = *glslang_default_resource();
    limits.max_compute_work_group_size_x = limits.max_compute_work_group_size_y =
        limits.max_compute_work_group_size_z = INT_MAX;
    const glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_COMPUTE,
        .client = GLSLANG_CLIENT_VULKAN,
        .client_version = GLSLANG_TARGET_VULKAN_1_2,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = GLSLANG_TARGET_SPV_1_5,
        .code = code->data,
        .default_version = 460,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT,
        .resource = &limits,
    };
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_program_t *program = glslang_program_create();
    gpu_status status = translate(&input, shader, program, spirv);
    glslang_program_delete(program);
    glslang_shader_delete(shader);
    return status;
}

typedef struct compilation {
    const kernel_code *code;
    bytes *spirv;
    gpu_status status;
} compilation;

static void run_compilation(void *context)
{
    compilation *job = context;
    job->status = compile(job->code, job->spirv);
}

gpu_status glsl_compile(const gpu_kernel *kernel, const kernel_code *code, bytes *spirv)
{
    (void)kernel;
    /* It cannot recover from running out of memory, so it starts only with room to spare. */
    void *volatile room = malloc(COMPILER_ROOM_BYTES);
    if (!room)
        return fail_host_memory();
    free(room);
    compilation job = {code, spirv};
    if (was_cut_short || !run_guarded(run_compilation, &job))
        was_cut_short = true;
    else if (job.status == GPU_OK || !was_cut_short)
        return job.status;
    return gpu_fail(GPU_ERR_NO_MEMORY, "glslang ran out of host memory, and compiles nothing more "
                                       "in this process; cached kernels still load");
}
