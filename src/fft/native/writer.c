#include "fft/native/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define INDENT 4

writer writer_start(bool f64, bool wide, struct table_store *tables)
{
    return (writer){.f64 = f64,
                    .real = f64 ? "double" : "float",
                    .pair = f64 ? "dvec2" : "vec2",
                    .suffix = f64 ? "f64" : "f32",
                    .wide = wide,
                    .index = wide ? "int64_t" : "int",
                    .tables = tables};
}

void writer_finish(writer *out)
{
    for (size_t i = 0; i < out->phrases.size / sizeof(char *); i++)
        free(((char **)out->phrases.data)[i]);
    bytes_free(&out->phrases);
}

static const char *keep(writer *out, const char *format, va_list arguments)
{
    bytes text = {0};
    bytes_print_list(&text, format, arguments);
    bytes_add(&out->phrases, &text.data, sizeof text.data);
    if (!text.failed && !out->phrases.failed)
        return text.data;
    bytes_free(&text);
    out->source.failed = true;
    return "";
}

/* Declares `text`, from the calling function's own arguments. */
#define KEEP_TEXT()                                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const char *text = keep(out, format, arguments);                                               \
    va_end(arguments)

const char *phrase(writer *out, const char *format, ...)
{
    KEEP_TEXT();
    return text;
}

void line(writer *out, const char *format, ...)
{
    char *indent = bytes_extend(&out->source, (size_t)out->depth * INDENT);
    if (indent)
        memset(indent, ' ', (size_t)out->depth * INDENT);
    va_list arguments;
    va_start(arguments, format);
    bytes_print_list(&out->source, format, arguments);
    va_end(arguments);
    bytes_add_text(&out->source, "\n");
}

void open_block(writer *out, const char *format, ...)
{
    KEEP_TEXT();
    line(out, "%s {", text);
    out->depth++;
}

void open_scope(writer *out)
{
    line(out, "{");
    out->depth++;
}

void close_block(writer *out)
{
    out->depth--;
    line(out, "}");
}

void open_unrolled(writer *out, const char *counter, int count)
{
    open_block(out, "UNROLL for (int %s = 0; %s < %d; %s++)", counter, counter, count, counter);
}

const char *let(writer *out, const char *type, const char *stem, const char *format, ...)
{
    KEEP_TEXT();
    const char *name = phrase(out, "%s%d", stem, out->names++);
    line(out, "%s %s = %s;", type, name, text);
    return name;
}

const char *real_literal(writer *out, double value)
{
    return out->f64 ? phrase(out, "%#.17glf", value) : phrase(out, "%#.9gf", value);
}

const char *index_literal(writer *out, int64_t value)
{
    return phrase(out, "%" PRId64 "%s", value, out->wide ? "l" : "");
}

const char *plus(writer *out, const char *sum, const char *term)
{
    return !sum ? term : !term ? sum : phrase(out, "%s + %s", sum, term);
}

const char *both(writer *out, const char *condition, const char *other)
{
    return !condition ? other : !other ? condition : phrase(out, "%s && %s", condition, other);
}

const char *or_zero(writer *out, const char *sum, const char *type)
{
    return sum ? sum : phrase(out, "%s(0)", type);
}

const char *widened(writer *out, const char *value)
{
    return phrase(out, "int64_t(uint(%s))", value);
}

const char *times(writer *out, const char *type, const char *value, int64_t factor)
{
    if (!value || !factor)
        return NULL;
    bool wide = strcmp(type, "int") != 0;
    if (wide || (factor != 1 && strpbrk(value, "+-?")))
        value = phrase(out, "%s(%s)", wide ? type : "", value);
    return factor == 1 ? value : phrase(out, "%s * %" PRId64 "%s", value, factor, wide ? "l" : "");
}
