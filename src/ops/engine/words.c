/* The text that turns the 32-bit words of one access into values, and back. */
#include "ops/engine/plan.h"

const char *value_type(const operand_form *form)
{
    static const char *const floats[] = {"float", "vec2"}, *const doubles[] = {"double", "dvec2"},
                             *const signeds[] = {"int", "ivec2"},
                             *const unsigneds[] = {"uint", "uvec2", "", "uvec4"};
    if (form->role & ROLE_POSITION)
        return "INDEX";
    switch (form->parts ? form->part : 0) {
    case 0:
        return "REAL";
    case GPU_BOOL:
        return "bool";
    case GPU_I64:
        return "int64_t";
    case GPU_U64:
        return "uint64_t";
    case GPU_F64:
        return doubles[form->parts - 1];
    case GPU_I8:
    case GPU_I16:
    case GPU_I32:
        return signeds[form->parts - 1];
    case GPU_U8:
    case GPU_U16:
    case GPU_U32:
    case GPU_I4X2:
    case GPU_U4X2:
        return unsigneds[form->parts - 1];
    default:
        return floats[form->parts - 1];
    }
}

typedef struct access_kind {
    const char *type, *suffix;
} access_kind;

static access_kind access_of_size(size_t size)
{
    return size == 16  ? (access_kind){"uvec4", "u32x4"}
           : size == 8 ? (access_kind){"uvec2", "u32x2"}
                       : (access_kind){"uint", size == 4   ? "u32"
                                               : size == 2 ? "u16"
                                                           : "u8"};
}

static const char *member_of(size_t place)
{
    static const char *const members[] = {".x", ".y", ".z", ".w"};
    return members[place % COUNT_OF(members)];
}

static void write_bits_at(size_t offset, size_t size, size_t total, bytes *text)
{
    const char *member = total > 4 ? member_of(offset / 4) : "";
    if (size == 8)
        bytes_print(text, "JOIN(words%s, words%s)", member, member_of(offset / 4 + 1));
    else if (size == 4 || size == total)
        bytes_print(text, "words%s", member);
    else
        bytes_print(text, "((words%s >> %zu) & %#xu)", member, offset % 4 * 8,
                    (1u << 8 * size) - 1);
}

void write_load(const operand_form *form, int count, const char *address, const char *array,
                const char *first, bytes *text)
{
    size_t size = gpu_dtype_size((gpu_dtype)form->part), offset = 0;
    size_t total = (size_t)count * element_size(form);
    access_kind access = access_of_size(total);
    bytes_print(text, "{ %s words = load_%s(%s, 0ul); ", access.type, access.suffix, address);
    for (int i = 0; i < count; i++) {
        bytes_print(text, "%s%s[%s + %d] = %s(", form->name, array, first, i, value_type(form));
        for (int part = 0; part < form->parts; part++, offset += size) {
            bytes_print(text, "%sdecode_%s(", part ? ", " : "",
                        gpu_dtype_name((gpu_dtype)form->part));
            write_bits_at(offset, size, total, text);
            bytes_add_text(text, ")");
        }
        bytes_add_text(text, "); ");
    }
    bytes_add_text(text, "} ");
}

void write_store(const operand_form *form, int count, const char *address, const char *array,
                 const char *first, bytes *text)
{
    size_t size = gpu_dtype_size((gpu_dtype)form->part);
    size_t total = (size_t)count * element_size(form);
    size_t parts = MAX(form->parts, 1);
    access_kind access = access_of_size(total);
    bytes_print(text, "store_%s(%s, 0ul, %s(", access.suffix, address, access.type);
    for (size_t offset = 0; offset < total; offset += MIN(size, 4)) {
        size_t number = offset / size, shift = offset % 4 * 8;
        bytes_print(text, "%suint(encode_%s(%s%s[%s + %zu]%s)",
                    !offset ? ""
                    : shift ? " | "
                            : ", ",
                    gpu_dtype_name((gpu_dtype)form->part), form->name, array, first, number / parts,
                    parts > 1 ? member_of(number % parts) : "");
        bytes_print(text, offset % size ? " >> 32)" : shift ? ") << %zu" : ")", shift);
    }
    bytes_add_text(text, ")); ");
}
