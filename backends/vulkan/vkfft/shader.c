/* Rewrites VkFFT's shaders to reach memory through addresses, and launches them. */
#include "vulkan/vkfft/program.h"

#include "kernel/kernel.h"

#include <stdio.h>
#include <string.h>

#define BLOCK_START "layout(std430, binding = "

typedef struct binding {
    char member[64]; /* Empty if the shader has no such binding. */
    char type[16];
    bool read_only;
} binding;

static gpu_status unknown_text(const char *at)
{
    return gpu_fail(GPU_ERR_COMPILE, "VkFFT wrote a shader of an unknown form, at \"%.60s\"", at);
}

/* Reads "layout(std430, binding = 2) readonly buffer Name { vec2 member[]; };", and moves past. */
static gpu_status read_block(const char **at, binding bindings[MAX_BINDINGS])
{
    const char *number = *at + strlen(BLOCK_START), *body = strchr(*at, '{');
    const char *end = strchr(*at, '}');
    if (*number < '0' || *number >= '0' + MAX_BINDINGS || !body || !end || end[1] != ';')
        return unknown_text(*at);
    binding *found = &bindings[*number - '0'];
    found->read_only = strncmp(number + 1, ") readonly", strlen(") readonly")) == 0;
    if (sscanf(body + 1, " %15s %63[A-Za-z_]", found->type, found->member) != 2)
        return unknown_text(*at);
    *at = end + strlen("};");
    return GPU_OK;
}

static size_t alignment_of(const char *type)
{
    size_t scalar = type[0] == 'd' ? sizeof(double) : sizeof(float);
    return strstr(type, "vec2") ? 2 * scalar : scalar;
}

/* VkFFT treats its bindings as distinct even where a pass works in place, hence `restrict`. */
static void declare_bindings(bytes *text, const binding bindings[MAX_BINDINGS])
{
    for (int i = 0; i < MAX_BINDINGS; i++) {
        const char *type = bindings[i].member[0] ? bindings[i].type : "uint";
        bytes_print(text,
                    "layout(buffer_reference, std430, buffer_reference_align = %zu) restrict %s "
                    "buffer Binding%d { %s values[]; };\n",
                    alignment_of(type), bindings[i].read_only ? "readonly" : "", i, type);
        if (bindings[i].member[0])
            bytes_print(text, "#define %s pass.binding%d.values\n", bindings[i].member, i);
    }
    bytes_add_text(text, "layout(push_constant) uniform Pass {\n");
    for (int i = 0; i < MAX_BINDINGS; i++)
        bytes_print(text, "Binding%d binding%d;\n", i, i);
    bytes_add_text(text, "uvec3 origin;\n} pass;\n");
}

static bool may_split_grids(const gpu_device *device)
{
    const uint32_t planned[3] = PLANNED_GRID, *most = device->info.max_group_count;
    return most[0] < planned[0] || most[1] < planned[1] || most[2] < planned[2];
}

/* Copies code, moving its ids by the origin of the part of the grid that runs. */
static void add_with_origin(bytes *text, const char *code)
{
    static const char *const replacements[][2] = {
        {"gl_WorkGroupID", "(gl_WorkGroupID + pass.origin)"},
        {"gl_GlobalInvocationID", "(gl_GlobalInvocationID + pass.origin * gl_WorkGroupSize)"},
    };
    for (const char *at = code; (at = strstr(at, "gl_")); at++) {
        for (size_t i = 0; i < COUNT_OF(replacements); i++) {
            if (strncmp(at, replacements[i][0], strlen(replacements[i][0])) == 0) {
                bytes_print(text, "%.*s%s", (int)(at - code), code, replacements[i][1]);
                code = at + strlen(replacements[i][0]);
            }
        }
    }
    bytes_add_text(text, code);
}

/* The declarations go where the last of VkFFT's stood. */
static gpu_status rewrite(const gpu_device *device, const char *source, bytes *text)
{
    const char *at = strchr(source, '\n');
    if (!at || strncmp(source, "#version", strlen("#version")) != 0)
        return unknown_text(source);
    bytes_add(text, source, (size_t)(at - source));
    bytes_add_text(text, "\n#extension GL_EXT_buffer_reference : require");

    binding bindings[MAX_BINDINGS] = {0};
    for (const char *block; (block = strstr(at, BLOCK_START));) {
        bytes_add(text, at, (size_t)(block - at));
        at = block;
        GPU_TRY(read_block(&at, bindings));
    }
    bytes_add_text(text, "\n");
    declare_bindings(text, bindings);
    if (may_split_grids(device))
        add_with_origin(text, at);
    else
        bytes_add_text(text, at);
    return bytes_check(text);
}

gpu_status vkfft_compile_shader(gpu_device *device, const char *source, gpu_kernel **out)
{
    bytes text = {0};
    gpu_status status = rewrite(device, source, &text);
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.name = "vkfft", .language = GPU_LANGUAGE_GLSL, .source = text.data,
                          .source_size = text.size, .fields = pass_params_fields);
    if (status == GPU_OK)
        status = gpu_kernel_create(device, &params, out);
    bytes_free(&text);
    /* VkFFT writes invalid shaders for some problems, which is its way of declining them. */
    return status == GPU_ERR_COMPILE ? GPU_ERR_UNSUPPORTED : status;
}

gpu_status vkfft_launch(gpu_stream *stream, gpu_kernel *kernel, const program_pass *pass,
                        const gpu_location bindings[MAX_BINDINGS])
{
    pass_params params = {0};
    gpu_launch launch = GPU_LAUNCH(.params = &params, .params_size = sizeof params,
                                   .buffers = bindings, .buffer_count = MAX_BINDINGS);
    const uint64_t total[3] = {pass->groups[0], pass->groups[1], pass->groups[2]};
    kernel_dispatch part = {0};
    do {
        grid_size_part(stream->object.device, total, &part);
        for (int axis = 0; axis < 3; axis++) {
            params.origin[axis] = part.first_group[axis];
            launch.groups[axis] = part.groups[axis];
        }
        GPU_TRY(gpu_kernel_launch(stream, kernel, &launch));
    } while (grid_next_part(total, &part));
    return GPU_OK;
}
