/* The CLI's reader of .npy files. */
#include "fuzz.h"

#include "npy.h"

#include <setjmp.h>
#include <stdarg.h>

static jmp_buf refused;

/* It stands in for the CLI's, which ends the process. */
void fail(const char *format, ...)
{
    char message[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    gpu_set_last_error(message);
    longjmp(refused, 1);
}

/* Gives the bytes of data that it asks for. */
static uint64_t draw_header(bytes *text)
{
    static const char *const orders[] = {"<", ">", "|", "=", ""};
    static const char *const types[] = {"f4", "f8", "c8", "c16", "f2", "b1", "i1",
                                        "i2", "i4", "i8", "u1",  "u2", "u4", "u8"};
    static const char *const words[] = {
        "{",    "}",     "(",     ")", "[",        ",",        ":",
        " ",    "'",     "\"",    "L", "'descr':", "'shape':", "'fortran_order':",
        "True", "False", "'<f4'", NULL};
    if (rarely()) {
        draw_words(text, words);
        return draw_below(64);
    }
    const char *order = DRAW_FROM(orders), *type = DRAW_FROM(types);
    bytes_print(text, "{'descr': '%s%s', 'fortran_order': %s, 'shape': (", order, type,
                draw_bool() ? "True" : "False");
    uint64_t size = strtoul(type + 1, NULL, 10);
    for (unsigned rank = draw_below(GPU_MAX_RANK + 2); rank; rank--) {
        int64_t length = draw_length();
        bytes_print(text, "%" PRId64 ", ", length);
        size *= (uint64_t)length;
    }
    bytes_add_text(text, "), }\n");
    draw_edits(text);
    return size;
}

static const char *draw_file(void)
{
    bytes *file = new_bytes(), *text = new_bytes();
    uint8_t version[2] = {(uint8_t)(1 + draw_enum(2))};
    uint64_t size = draw_header(text);
    bytes_add_text(file, NPY_MAGIC);
    bytes_add(file, version, sizeof version);
    bytes_add(file, &text->size, version[0] == 1 ? 2 : 4);
    bytes_add(file, text->data, text->size);
    size = size < 40 * KIB ? size : 0;
    uint8_t *data = memset(bytes_extend(file, size), 0, size);
    for (size_t i = 0; i < MIN(size, 16); i++)
        data[i] = (uint8_t)draw_bytes(1);
    draw_edits(file);
    const char *path = path_of("in.npy");
    write_file(path, file);
    return path;
}

/* The values, or NULL if the file is refused. */
static void *load(const char *path, gpu_tensor *layout)
{
    static npy_file file;
    if (setjmp(refused)) {
        CHECK(strstr(gpu_last_error(), path), "the message does not name the file");
        fclose(file.stream);
        return NULL;
    }
    npy_open(path, &file);
    MUST(gpu_tensor_init(layout, NULL, layout->dtype, file.rank, file.shape));
    CHECK(tensor_count(layout) == file.count, "the count is not that of the shape");
    CHECK(file.count * file.item_size < read_file(path)->size, "a false shape passed");
    void *values = new_memory(file.count * gpu_dtype_size(layout->dtype));
    npy_read(&file, layout->dtype, values);
    return values;
}

void fuzz_npy(void)
{
    static const gpu_dtype types[] = {GPU_F32, GPU_F64, GPU_C64, GPU_C128};
    gpu_tensor layout = {.dtype = DRAW_FROM(types)}, again = layout;
    const void *values = load(draw_file(), &layout);
    if (!values)
        return;
    size_t size = tensor_count(&layout) * gpu_dtype_size(layout.dtype);
    const char *path = path_of("out.npy");
    CHECK(!setjmp(refused), "it cannot be written");
    npy_write(path, &layout, values, size);
    const void *read_back = load(path, &again);
    CHECK(read_back && tensors_same_layout(&layout, &again) && memcmp(values, read_back, size) == 0,
          "what was written reads back as something else");
}
