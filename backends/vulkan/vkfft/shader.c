/* Rewrites VkFFT's shaders to reach memory through addresses, and launches them. */
#include "vulkan/vkfft/program.h"

#include <stdio.h>
#include <string.h>

#define BLOCK_START "layout(std430, binding = "
#define CONSTANTS_START "layout(push_constant) uniform PushConsts\n{\n"
#define CONSTANTS_END "} consts;"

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
static void declare_bindings(bytes *text, const binding bindings[MAX_BINDINGS],
                             const char *constants, size_t constants_size)
{
    for (int i = 0; i < MAX_BINDINGS; i++) {
        const char *type = bindings[i].member[0] ? bindings[i].type : "uint";
        bytes_print(text,
                    "layout(buffer_reference, std430, buffer_reference_align = %zu) restrict %s "
                    "buffer Binding%d { %s values[]; };\n",
                    alignment_of(type), bindings[i].read_only ? "readonly" : "", i, type);
        if (bindings[i].member[0])
            bytes_print(text, "#define %s consts.binding%d.values\n", bindings[i].member, i);
    }
    bytes_add_text(text, CONSTANTS_START);
    for (int i = 0; i < MAX_BINDINGS; i++)
        bytes_print(text, "Binding%d binding%d;\n", i, i);
    bytes_add(text, constants, constants_size);
    bytes_add_text(text, CONSTANTS_END "\n");
}

/* The declarations go where the last of VkFFT's stood. */
static gpu_status rewrite(const char *source, bytes *text)
{
    const char *at = strchr(source, '\n');
    if (!at || strncmp(source, "#version", strlen("#version")) != 0)
        return unknown_text(source);
    bytes_add(text, source, (size_t)(at - source));
    bytes_add_text(text, "\n#extension GL_EXT_buffer_reference : require");

    binding bindings[MAX_BINDINGS] = {0};
    const char *pushed = strstr(at, CONSTANTS_START), *constants = "";
    const char *constants_end = constants;
    for (;;) {
        const char *block = strstr(at, BLOCK_START);
        bool constants_are_next = pushed && pushed >= at && (!block || pushed < block);
        const char *next = constants_are_next ? pushed : block;
        if (!next)
            break;
        bytes_add(text, at, (size_t)(next - at));
        at = next;
        if (!constants_are_next) {
            GPU_TRY(read_block(&at, bindings));
            continue;
        }
        constants = at + strlen(CONSTANTS_START);
        constants_end = strstr(constants, CONSTANTS_END);
        if (!constants_end)
            return unknown_text(at);
        at = constants_end + strlen(CONSTANTS_END);
    }
    bytes_add_text(text, "\n");
    declare_bindings(text, bindings, constants, (size_t)(constants_end - constants));
    bytes_add_text(text, at);
    return bytes_check(text);
}

gpu_status vkfft_compile_shader(gpu_device *device, const char *source, gpu_kernel **out)
{
    bytes text = {0};
    gpu_status status = rewrite(source, &text);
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
    memcpy(params.constants, pass->constants, sizeof params.constants);
    gpu_launch launch =
        GPU_LAUNCH(.groups = {pass->groups[0], pass->groups[1], pass->groups[2]}, .params = &params,
                   .params_size = sizeof params, .buffers = bindings, .buffer_count = MAX_BINDINGS);
    return gpu_kernel_launch(stream, kernel, &launch);
}
