#include "npy.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_HEADER_BYTES MIB
#define WIDEST_ITEM 16

static void read_exactly(const npy_file *file, void *target, size_t size, const char *part)
{
    if (fread(target, 1, size, file->stream) == size)
        return;
    if (ferror(file->stream))
        fail("%s: %s", file->path, strerror(errno));
    fail("%s is truncated: it ends within its %s", file->path, part);
}

/* The header is the text of a Python dict. */
typedef struct cursor {
    npy_file *file;
    const char *at;
} cursor;

static bool accept(cursor *text, const char *token)
{
    text->at += strspn(text->at, " \t\r\n");
    bool found = strncmp(text->at, token, strlen(token)) == 0;
    text->at += found ? strlen(token) : 0;
    return found;
}

_Noreturn static void fail_header(const cursor *text, const char *expected)
{
    fail("%s has a damaged header: expected %s", text->file->path, expected);
}

static void expect(cursor *text, const char *token)
{
    if (!accept(text, token))
        fail_header(text, token);
}

static void parse_string(cursor *text, char value[32])
{
    const char *quote = accept(text, "'") ? "'" : accept(text, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(text->at, quote) : 0;
    if (!quote || length >= 32)
        fail_header(text, "a short string");
    for (size_t i = 0; i < length; i++)
        value[i] = (char)(text->at[i] >= ' ' && text->at[i] <= '~' ? text->at[i] : '?');
    value[length] = '\0';
    text->at += length;
    expect(text, quote);
}

static void parse_type(cursor *text)
{
    static const char *const numeric[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                          "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
    npy_file *file = text->file;
    if (accept(text, "["))
        fail("%s holds records; save one numeric field of them", file->path);
    char descr[32];
    parse_string(text, descr);
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    file->swapped = descr[0] == (host_is_little_endian() ? '>' : '<');
    for (size_t i = 0; i < COUNT_OF(numeric); i++) {
        if (strcmp(code, numeric[i]) == 0) {
            file->kind = code[0];
            file->item_size = strtoul(code + 1, NULL, 10);
            return;
        }
    }
    fail("%s holds the type '%s'; it must be bool, integer, or float or complex of up to double "
         "precision",
         file->path, descr);
}

static void parse_order(cursor *text)
{
    text->file->fortran_order = accept(text, "True");
    if (!text->file->fortran_order && !accept(text, "False"))
        fail_header(text, "True or False");
}

static void parse_shape(cursor *text)
{
    npy_file *file = text->file;
    expect(text, "(");
    uint64_t room = INT64_MAX / WIDEST_ITEM;
    for (file->count = 1; !accept(text, ")");) {
        if (*text->at < '0' || *text->at > '9')
            fail_header(text, "a length");
        if (file->rank == GPU_MAX_RANK)
            fail("%s has more than %d dimensions", file->path, GPU_MAX_RANK);
        char *end;
        uint64_t length = strtoull(text->at, &end, 10);
        if (length > room)
            fail("%s is too large: the size of its shape overflows", file->path);
        room /= MAX(length, 1);
        file->shape[file->rank++] = (int64_t)length;
        file->count *= length;
        /* Python 2 wrote long integers with a suffix. */
        text->at = end + (*end == 'L');
        if (!accept(text, ",") && *text->at != ')')
            fail_header(text, "a comma");
    }
}

static void parse_header(npy_file *file, const char *header)
{
    static const struct {
        const char *key;
        void (*parse)(cursor *text);
    } fields[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    const char *all_keys = "the keys descr, fortran_order and shape, once each";
    cursor text = {file, header};
    unsigned seen = 0;
    expect(&text, "{");
    while (!accept(&text, "}")) {
        char key[32];
        parse_string(&text, key);
        size_t field = 0;
        while (field < COUNT_OF(fields) && strcmp(key, fields[field].key) != 0)
            field++;
        if (field == COUNT_OF(fields) || seen >> field & 1)
            fail_header(&text, all_keys);
        seen |= 1u << field;
        expect(&text, ":");
        fields[field].parse(&text);
        if (!accept(&text, ",") && *text.at != '}')
            fail_header(&text, "a comma");
    }
    if (seen != (1u << COUNT_OF(fields)) - 1)
        fail_header(&text, all_keys);
}

static size_t read_preamble(npy_file *file)
{
    char magic[sizeof NPY_MAGIC] = "";
    if (fread(magic, 1, strlen(NPY_MAGIC), file->stream) == 0 && ferror(file->stream))
        fail("%s: %s", file->path, strerror(errno));
    if (strcmp(magic, NPY_MAGIC) != 0)
        fail("%s is not a .npy file%s", file->path,
             strncmp(magic, "PK", 2) == 0 ? ", but a zip or .npz archive; unpack it first" : "");
    unsigned char version[2], length[4] = {0};
    read_exactly(file, version, sizeof version, "header");
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        fail("%s is of .npy version %d.%d; the known ones are 1.0, 2.0 and 3.0", file->path,
             version[0], version[1]);
    read_exactly(file, length, version[0] == 1 ? 2 : 4, "header");
    size_t size =
        length[0] | (size_t)length[1] << 8 | (size_t)length[2] << 16 | (size_t)length[3] << 24;
    if (size > MAX_HEADER_BYTES)
        fail("%s has a damaged header: it claims to be %zu bytes long", file->path, size);
    return size;
}

void npy_open(const char *path, npy_file *file)
{
    *file = (npy_file){.path = path, .stream = fopen(path, "rb")};
    if (!file->stream)
        fail("%s: %s", path, strerror(errno));
    size_t header_size = read_preamble(file);
    static char header[MAX_HEADER_BYTES + 1];
    header[header_size] = '\0';
    read_exactly(file, header, header_size, "header");
    parse_header(file, header);

    /* Found out now, a false shape costs no allocation. */
    struct stat status;
    if (fstat(fileno(file->stream), &status) != 0 || !S_ISREG(status.st_mode))
        return;
    uint64_t present = (uint64_t)(status.st_size - ftello(file->stream));
    if (present < file->count * file->item_size)
        fail("%s is truncated: its shape needs %" PRIu64 " bytes of data, and it has %" PRIu64,
             path, file->count * file->item_size, present);
}

static double half_to_double(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static double decode(const npy_file *file, const unsigned char *item, size_t size)
{
    bool little_endian = host_is_little_endian() != file->swapped;
    union {
        uint64_t bits;
        int64_t integer;
        double real;
    } wide = {0};
    for (size_t i = 0; i < size; i++)
        wide.bits |= (uint64_t)item[little_endian ? i : size - 1 - i] << 8 * i;
    if (file->kind == 'b')
        return wide.bits != 0;
    if (file->kind == 'u')
        return (double)wide.bits;
    if (file->kind == 'i') {
        if (size < sizeof wide && wide.bits >> (8 * size - 1))
            wide.bits |= UINT64_MAX << 8 * size;
        return (double)wide.integer;
    }
    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)wide.bits};
    return size == 8 ? wide.real : size == 4 ? narrow.real : half_to_double(wide.bits);
}

static void read_converting(const npy_file *file, gpu_dtype dtype, void *values)
{
    bool f64 = dtype == GPU_F64 || dtype == GPU_C128;
    size_t parts = dtype == GPU_C64 || dtype == GPU_C128 ? 2 : 1;
    size_t stored_parts = file->kind == 'c' ? 2 : 1, part_size = file->item_size / stored_parts;
    unsigned char block[4096 * WIDEST_ITEM];
    for (uint64_t done = 0; done < file->count;) {
        size_t count = MIN(file->count - done, sizeof block / WIDEST_ITEM);
        read_exactly(file, block, count * file->item_size, "data");
        for (size_t i = 0; i < count * parts; i++) {
            const unsigned char *item = block + i / parts * file->item_size + i % parts * part_size;
            double value = i % parts < stored_parts ? decode(file, item, part_size) : 0;
            if (f64)
                ((double *)values)[done * parts + i] = value;
            else
                ((float *)values)[done * parts + i] = (float)value;
        }
        done += count;
    }
}

void npy_read(npy_file *file, gpu_dtype dtype, void *values)
{
    char kind = dtype == GPU_C64 || dtype == GPU_C128 ? 'c' : 'f';
    if (file->kind == kind && file->item_size == gpu_dtype_size(dtype) && !file->swapped)
        read_exactly(file, values, file->count * file->item_size, "data");
    else
        read_converting(file, dtype, values);
    if (fgetc(file->stream) != EOF)
        fail("%s has data past the end of its array, so its header may be damaged", file->path);
    fclose(file->stream);
}
