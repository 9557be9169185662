#include "npy.h"

#include "core/os.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREAMBLE_BYTES 10
#define DATA_ALIGNMENT 64
#define HEADER_CAPACITY 384

static size_t format_header(const gpu_tensor *layout, char header[HEADER_CAPACITY])
{
    char *at = header + PREAMBLE_BYTES, *end = header + HEADER_CAPACITY;
    at +=
        snprintf(at, (size_t)(end - at), "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                 host_is_little_endian() ? '<' : '>', gpu_dtype_name(layout->dtype)[0],
                 gpu_dtype_size(layout->dtype));
    for (int axis = 0; axis < layout->rank; axis++)
        at += snprintf(at, (size_t)(end - at), "%" PRId64 ", ", layout->shape[axis]);
    at += snprintf(at, (size_t)(end - at), "), }");
    while ((at - header + 1) % DATA_ALIGNMENT)
        *at++ = ' ';
    *at++ = '\n';
    size_t size = (size_t)(at - header), length = size - PREAMBLE_BYTES;
    const unsigned char version_and_length[] = {1, 0, length & 255, (length >> 8) & 255};
    memcpy(header, NPY_MAGIC, sizeof NPY_MAGIC);
    memcpy(header + strlen(NPY_MAGIC), version_and_length, sizeof version_and_length);
    return size;
}

/* Gives NULL, or why it failed. */
static const char *write_through(FILE *stream, const os_bytes *parts, size_t count)
{
    bool written = stream != NULL;
    for (size_t i = 0; written && i < count; i++)
        written = fwrite(parts[i].data, 1, parts[i].size, stream) == parts[i].size;
    written = written && (stream == stdout ? fflush(stream) : fclose(stream)) == 0;
    return written ? NULL : strerror(errno);
}

/* A stream or a device cannot be replaced, and a dangling link has nothing to lose. On Windows only
 * files are written. */
static bool open_directly(const char *path, FILE **stream)
{
#ifdef _WIN32
    (void)path, (void)stream;
    return false;
#else
    struct stat old, other;
    bool exists = stat(path, &old) == 0;
    bool is_stdout = exists && fstat(STDOUT_FILENO, &other) == 0 && other.st_dev == old.st_dev &&
                     other.st_ino == old.st_ino;
    bool is_direct = is_stdout || (exists ? !S_ISREG(old.st_mode) : lstat(path, &other) == 0);
    *stream = is_stdout ? stdout : is_direct ? fopen(path, "wb") : NULL;
    return is_direct;
#endif
}

void npy_write(const char *path, const gpu_tensor *layout, const void *values, size_t size)
{
    char header[HEADER_CAPACITY];
    const os_bytes parts[] = {{header, format_header(layout, header)}, {values, size}};
    FILE *stream = NULL;
    const char *failure = open_directly(path, &stream)
                              ? write_through(stream, parts, COUNT_OF(parts))
                              : os_file_save(path, parts, COUNT_OF(parts));
    if (failure)
        fail("cannot write %s: %s", path, failure);
}
