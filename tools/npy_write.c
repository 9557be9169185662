#include "npy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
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

static bool write_array(FILE *stream, const gpu_tensor *layout, const void *values, size_t size)
{
    char header[HEADER_CAPACITY];
    size_t header_size = format_header(layout, header);
    return fwrite(header, 1, header_size, stream) == header_size &&
           fwrite(values, 1, size, stream) == size && fflush(stream) == 0;
}

static mode_t mode_for_new_files(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

void npy_write(const char *path, const gpu_tensor *layout, const void *values, size_t size)
{
    struct stat old, other;
    bool exists = stat(path, &old) == 0;
    bool is_stdout = exists && fstat(STDOUT_FILENO, &other) == 0 && other.st_dev == old.st_dev &&
                     other.st_ino == old.st_ino;
    /* A stream or a device cannot be replaced, and a dangling link has nothing to lose. */
    if (is_stdout || (exists ? !S_ISREG(old.st_mode) : lstat(path, &other) == 0)) {
        FILE *stream = is_stdout ? stdout : fopen(path, "wb");
        if (!stream || !write_array(stream, layout, values, size) ||
            (!is_stdout && fclose(stream) != 0))
            fail("cannot write %s: %s", path, strerror(errno));
        return;
    }
    /* A link's target is replaced, not the link. */
    char *target = exists ? realpath(path, NULL) : strdup(path), *temporary;
    if (!target || (exists && access(target, W_OK) != 0) ||
        asprintf(&temporary, "%s.XXXXXX", target) < 0)
        fail("cannot write %s: %s", path, strerror(errno));
    int descriptor = mkstemp(temporary);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!stream || !write_array(stream, layout, values, size) ||
        fchmod(descriptor, exists ? old.st_mode & 0777 : mode_for_new_files()) != 0 ||
        fsync(descriptor) != 0 || fclose(stream) != 0 || rename(temporary, target) != 0) {
        int cause = errno;
        if (descriptor >= 0)
            unlink(temporary);
        fail("cannot write %s: %s", path, strerror(cause));
    }
    free(temporary);
    free(target);
}
