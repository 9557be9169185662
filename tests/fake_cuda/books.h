/* The fake driver's handles. */
#ifndef TANDEM_TESTS_FAKE_CUDA_BOOKS_H
#define TANDEM_TESTS_FAKE_CUDA_BOOKS_H

#include "fake_cuda.h"

#include <cuda.h>

#include <sys/types.h>

typedef enum entry_kind {
    CONTEXT,
    STREAM,
    EVENT,
    ALLOCATION,
    MEMORY,
    SEMAPHORE
} entry_kind;

typedef struct entry {
    struct entry *next;
    entry_kind kind;
    struct entry *context;
    int ordinal;    /* Of a context. */
    bool capturing; /* Of a stream. */
    char *data;     /* Of an allocation or of imported memory, as are the next three. */
    size_t size;
    void *pages;
    size_t pages_size;
    int descriptor; /* Of an import, which keeps it open to see that nobody else closes it. */
    ino_t file;
    fake_semaphore semaphore;
    uint64_t value; /* The semaphore's latest that was awaited or signalled. */
} entry;

fake_books *fake_cuda_books(void);

/* Why `function` cannot run: it is set to fail, or no context is current. */
CUresult refusal(const char *function);
#define BEGIN()                                                                                    \
    do {                                                                                           \
        CUresult refused = refusal(__func__);                                                      \
        if (refused != CUDA_SUCCESS)                                                               \
            return refused;                                                                        \
    } while (0)

CUresult misuse(const char *what);
entry *add_entry(entry_kind kind);
bool is_live(const void *handle, entry_kind kind);
CUresult remove_entry(void *handle, entry_kind kind);
/* The allocation or mapping that holds this address, or NULL. */
entry *allocation_at(CUdeviceptr address);

#endif
