/* The caller's kernels: their text, their parameters and their launches; and SPIR-V's framing. */
#include "fuzz.h"

#include "kernel/kernel.h"
#include "vulkan/spirv.h"

/* clang-format off */
static const char *const field_words[] = {
    "gpu_address a;", "float b;", "uint64_t c[", "];", "gpu_address ", "int32_t ", "double ", "x",
    ",", ";", "[", "]", " ", "/*", "*/", NULL};
static const char *const define_words[] = {"A", "B=", "=", " ", "_", "1.0", "double", "\n", NULL};
static const char *const source_words[] = {
    "KERNEL_MAIN", "float ", "double ", "vec2 ", "int ", "uint64_t ", "struct ", "const ", "out ",
    "SHARED", "barrier", "if", "for", "return ", "x", ".x", ".xy", "(", ")", "{", "}", "[", "]",
    ";", ",", "=", "==", "?", ":", "%", "<<", "-", ".", "e", "0x", "u", "l", "f", "lf", "1.5", " ",
    "\n", "\\\n", "//", "/*", "*/", "\"", "#", "#define ", "#if ", "#else", "#endif", "HAS_F64",
    "pow", "atomic_add_u64", "gl_", "__", NULL};
/* clang-format on */

/* With no room behind its end, so that a read past that shows. */
static const char *draw_text(const char *const *words)
{
    bytes *text = new_bytes();
    draw_words(text, words);
    trace("text \"%s\"", text->data);
    return keep(free, strdup(text->data));
}

typedef struct kernel_call {
    gpu_kernel *kernel;
    const gpu_launch *launch;
} kernel_call;

static gpu_status launch_kernel(gpu_stream *stream, const void *arguments)
{
    const kernel_call *call = arguments;
    return gpu_kernel_launch(stream, call->kernel, call->launch);
}

static void try_launch(gpu_device *device, gpu_kernel *kernel)
{
    const params_layout *layout = &kernel->params;
    CHECK(layout->size <= GPU_MAX_PARAMS_BYTES, "the struct has %zu bytes", layout->size);
    gpu_launch launch = GPU_LAUNCH(.params = new_memory(layout->size));
    gpu_location *places = new_memory(layout->address_count * sizeof *places);
    for (size_t i = 0; i < layout->address_count; i++) {
        CHECK(layout->address_offsets[i] + sizeof(gpu_address) <= layout->size,
              "an address lies outside the struct");
        places[i] = draw_place(device, (tensor_span){0, 64}, 4);
    }
    launch.buffers = rarely() ? NULL : places;
    launch.params_size = layout->size + draw_seldom();
    launch.buffer_count = layout->address_count + draw_seldom();
    for (int axis = 0; axis < 3; axis++)
        launch.groups[axis] = (uint64_t)draw_length();
    size_t scratch;
    try_on_streams(device, launch_kernel, &(kernel_call){kernel, draw_sized(&launch)}, &scratch);
}

void fuzz_kernel(void)
{
    gpu_device *device = draw_device();
    gpu_kernel_params params = GPU_KERNEL_PARAMS(.source = draw_text(source_words));
    gpu_status linted = TRY(gpu_kernel_lint(params.source));
    params.fields = draw_bool() ? draw_text(field_words) : NULL;
    params.defines = draw_bool() ? draw_text(define_words) : NULL;
    params.language = rarely() ? draw_enum(GPU_LANGUAGE_PTX) : GPU_LANGUAGE_PORTABLE;
    params.relaxed_math = draw_bool();
    params.large_shared_bytes = (uint32_t)draw_seldom();
    params.resident_groups = (uint32_t)draw_seldom();
    for (int axis = 0; axis < 3; axis++)
        params.group_size[axis] = (uint32_t)draw_seldom();
    gpu_kernel *kernel;
    if (!MADE(kernel, object_release, gpu_kernel_create(device, draw_sized(&params), &kernel)))
        return;
    CHECK(linted == GPU_OK || kernel->language != GPU_LANGUAGE_PORTABLE, "it escaped the lint");
    try_launch(device, kernel);
}

static void add_word(bytes *module, uint32_t word)
{
    bytes_add(module, &word, sizeof word);
}

void fuzz_spirv(void)
{
    /* The header, an entry point named "main", and its group's size. */
    static const uint32_t start[] = {0x07230203, 0x00010500, 0, 32,           0, 5 << 16 | 15, 5,
                                     1,          0x6e69616d, 0, 6 << 16 | 16, 1, 17,           8,
                                     1,          1};
    bytes *module = new_bytes(), *strict = new_bytes();
    bytes_add(module, start, sizeof start);
    for (unsigned left = draw_below(32); left && more_to_draw(); left--) {
        unsigned operands = draw_below(8);
        add_word(module, (1 + operands) << 16 | draw_below(rarely() ? 8192 : 256));
        while (operands--)
            add_word(module, (uint32_t)draw_length());
    }
    draw_edits(module);
    bytes exact = {memcpy(new_memory(module->size), module->data, module->size), module->size};
    spirv_facts facts, again;
    if (TRY(spirv_inspect(&exact, "main", &facts)) != GPU_OK)
        return;
    unsigned wanted = draw_below(32);
    spirv_strictness demands = {wanted & 1, wanted & 2, wanted & 4, wanted & 8, wanted & 16};
    if (TRY(spirv_make_strict(&exact, demands, strict)) == GPU_OK &&
        TRY(spirv_inspect(strict, "main", &again)) == GPU_OK)
        CHECK(memcmp(facts.group_size, again.group_size, sizeof facts.group_size) == 0 &&
                  facts.push_bytes == again.push_bytes,
              "making it strict changed what it needs");
}
