/* NumPy's .npy files. Every function fails with a message that names the file and the cause. */
#ifndef TANDEM_TOOLS_NPY_H
#define TANDEM_TOOLS_NPY_H

#include "cli.h"

#include <stdio.h>

#define NPY_MAGIC "\x93NUMPY"

typedef struct npy_file {
    const char *path;
    FILE *stream;
    char kind; /* NumPy's letter: b, i, u, f or c. */
    size_t item_size;
    bool swapped; /* Its byte order is not the host's. */
    bool fortran_order;
    int rank;
    int64_t shape[GPU_MAX_RANK];
    uint64_t count;
} npy_file;

static inline bool host_is_little_endian(void)
{
    return *(const char *)&(uint16_t){1};
}

/* Reads the header, of version 1, 2 or 3. */
void npy_open(const char *path, npy_file *file);

/* Reads the elements in the file's order as f32, f64, c64 or c128, and closes it. */
void npy_read(npy_file *file, gpu_dtype dtype, void *values);

/* Writes a dense row-major array. A file that is there already is replaced whole or not at all. */
void npy_write(const char *path, const gpu_tensor *layout, const void *values, size_t size);

#endif
