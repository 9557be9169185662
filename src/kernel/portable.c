/* Assembles a portable kernel's full text. */
#include "kernel/kernel.h"
#include "kernel/lexer.h"
#include "kernel/lint.h"

#include <string.h>

extern const char common_prelude_text[];

/* Turns "A=1 B" into "#define A 1" and "#define B 1". */
static gpu_status add_defines(bytes *text, const char *defines)
{
    for (const char *word = defines; *(word += strspn(word, " "));) {
        int length = (int)strcspn(word, " ");
        token name = first_token(word);
        bool has_value = word[name.length] == '=';
        if (name.kind != TOKEN_NAME || name.text != word || (!has_value && name.length != length))
            return gpu_fail(GPU_ERR_INVALID, "defines: \"%.*s\" is not NAME or NAME=value", length,
                            word);
        bytes_print(text, "#define %.*s %.*s\n", name.length, word,
                    has_value ? length - name.length - 1 : 1,
                    has_value ? word + name.length + 1 : "1");
        word += length;
    }
    return GPU_OK;
}

static gpu_status lint_part(const char *part, const char *text, uint64_t *needs)
{
    gpu_status status = lint_source(text, strcmp(part, "fields") == 0, needs);
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "%s %s", part, gpu_last_error());
}

static gpu_status check_portable(const gpu_device *device, const char *fields, const char *defines,
                                 const char *source)
{
    uint64_t needs = 0;
    GPU_TRY(lint_part("fields", fields, &needs));
    GPU_TRY(lint_part("defines", defines, &needs));
    GPU_TRY(lint_part("source", source, &needs));
    for (uint64_t bit = 1; bit <= needs; bit <<= 1)
        if (needs & bit)
            GPU_TRY(device_require(device, (gpu_capability)bit, "it"));
    return GPU_OK;
}

static void add_settings(bytes *text, const gpu_kernel *kernel, const char *fields)
{
    const gpu_device *device = kernel->object.device;
    const uint32_t *size = kernel->group_size;
    bytes_print(text,
                "#define GROUP_SIZE_X %uu\n#define GROUP_SIZE_Y %uu\n#define GROUP_SIZE_Z %uu\n"
                "#define GROUP_THREADS %uu\n"
                "#define HAS_F64 %d\n#define HAS_SUBGROUPS %d\n#define HAS_ATOMIC64 %d\n"
                "#define HAS_FLOAT_ATOMICS %d\n",
                size[0], size[1], size[2], size[0] * size[1] * size[2],
                device_has(device, GPU_CAP_F64), device_has(device, GPU_CAP_SUBGROUPS),
                device_has(device, GPU_CAP_ATOMIC64), device_has(device, GPU_CAP_FLOAT_ATOMICS));
    /* Neither language has empty structs. */
    bytes_add_text(text, kernel->params.size ? "#define TANDEM_FIELDS"
                                             : "#define TANDEM_FIELDS uint32_t unused;");
    for (token at = first_token(fields); at.kind != TOKEN_END; at = next_token(at))
        bytes_print(text, " %.*s", at.length, at.text);
    bytes_add_text(text, "\n");
}

gpu_status assemble_portable(const gpu_kernel *kernel, const gpu_kernel_params *params,
                             const char *source, bytes *text)
{
    const gpu_device *device = kernel->object.device;
    const char *fields = params->fields ? params->fields : "";
    add_settings(text, kernel, fields);
    bytes_print(text, "#define TANDEM_LARGE_SHARED_BYTES %uu\n#define TANDEM_RESIDENT_GROUPS %u\n",
                params->large_shared_bytes, params->resident_groups);
    bytes_add_text(text, device->backend->prelude);
    bytes_add_text(text, common_prelude_text);

    size_t defines_start = text->size;
    GPU_TRY(add_defines(text, params->defines ? params->defines : ""));
    GPU_TRY(bytes_check(text));
    /* The lint would take most of a cached plan's time. */
    if (kernel->origin == BY_CALLER ||
        (kernel->origin == BY_LIBRARY && os_variable("TANDEM_VALIDATE")))
        GPU_TRY(check_portable(device, fields, text->data + defines_start, source));
    bytes_print(text, "#line 1\n%s\n%s", source, device->backend->epilogue);
    return bytes_check(text);
}
