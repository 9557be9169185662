/* Writing a kernel's source. */
#ifndef TANDEM_FFT_NATIVE_WRITER_H
#define TANDEM_FFT_NATIVE_WRITER_H

#include "core/bytes.h"

struct table_store;

typedef struct writer {
    bytes source;
    bytes phrases; /* Of pointers, freed with the writer. */
    int depth;
    int names;
    bool f64;
    const char *real, *pair; /* The arithmetic's types. */
    const char *suffix;      /* Of its loads and stores, such as "f32". */
    bool wide;               /* An index along an axis needs 64 bits. */
    const char *index;       /* Its type. */
    struct table_store *tables;
} writer;

writer writer_start(bool f64, bool wide, struct table_store *tables);
/* Frees all but `source`, which has `failed` set if memory ran out at any point. */
void writer_finish(writer *out);

/* An expression, which lasts as long as the writer. */
const char *phrase(writer *out, const char *format, ...) PRINTF_LIKE(2, 3);

void line(writer *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* Writes a line that ends in a brace, and indents until close_block(). */
void open_block(writer *out, const char *format, ...) PRINTF_LIKE(2, 3);
void open_scope(writer *out);
void close_block(writer *out);
void open_unrolled(writer *out, const char *counter, int count);

/* Declares a variable, and returns its name: `stem` and a number. */
const char *let(writer *out, const char *type, const char *stem, const char *format, ...)
    PRINTF_LIKE(4, 5);

const char *real_literal(writer *out, double value);
const char *index_literal(writer *out, int64_t value);

/* These take NULL for an empty sum, and for a condition that always holds. */
const char *plus(writer *out, const char *sum, const char *term);
const char *both(writer *out, const char *condition, const char *other);
const char *or_zero(writer *out, const char *sum, const char *type);

/* An `int` that is not negative, in 64 bits. Mesa 22.3 gets comparisons of a sign-extended one
 * wrong. */
const char *widened(writer *out, const char *value);

/* An `int` expression, converted to `type` and multiplied. NULL if that is zero. */
const char *times(writer *out, const char *type, const char *value, int64_t factor);

#endif
