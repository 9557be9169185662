/* It calls only the public API, since libtandem_mpi is built with it too. */
#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* No struct will grow this large, so such a struct_size was never set. */
#define IMPLAUSIBLE_STRUCT_SIZE 16384

void set_error(const char *format, ...)
{
    char message[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    gpu_set_last_error(message);
}

static gpu_status struct_size_of(const void *theirs, const char *type, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    /* Every struct is padded to its first field's alignment. Any other size could cut a pointer. */
    if (*size == 0 || *size % sizeof *size || *size > IMPLAUSIBLE_STRUCT_SIZE)
        return gpu_fail(GPU_ERR_INVALID,
                        "%s: struct_size is %zu; initialise the struct with its macro", type,
                        *size);
    return GPU_OK;
}

gpu_status read_sized(void *ours, size_t size, const void *theirs, const char *type)
{
    memset(ours, 0, size);
    if (!theirs)
        return GPU_OK;
    size_t their_size;
    GPU_TRY(struct_size_of(theirs, type, &their_size));
    for (size_t at = size; at < their_size; at++)
        if (((const unsigned char *)theirs)[at])
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "%s sets a field at byte %zu, which Tandem %s does not know; "
                            "use a newer library",
                            type, at, gpu_version());
    memcpy(ours, theirs, MIN(size, their_size));
    return GPU_OK;
}

gpu_status write_sized(void *theirs, const void *ours, size_t size, const char *type)
{
    size_t their_size;
    GPU_TRY(struct_size_of(theirs, type, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, MIN(size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return GPU_OK;
}
