/* The fake driver's memory, and its imports of lavapipe's. */
#include "books.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void *pointer_to(CUdeviceptr address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): this driver's device memory is the host's. */
    return (void *)(uintptr_t)address;
}

CUresult cuMemGetInfo(size_t *left, size_t *total)
{
    return cuDeviceTotalMem(left, 0) | cuDeviceTotalMem(total, 0);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    BEGIN();
    entry *made = add_entry(ALLOCATION);
    made->pages = made->data = malloc(made->size = size);
    *address = (uintptr_t)made->data;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    BEGIN();
    entry *freed = allocation_at(address);
    if (freed)
        free(freed->pages);
    return remove_entry(freed, ALLOCATION);
}

CUresult cuMemHostAlloc(void **host, size_t size, unsigned flags)
{
    CUdeviceptr address = 0;
    CUresult result = cuMemAlloc(&address, size);
    *host = pointer_to(address);
    return result;
}

CUresult cuMemFreeHost(void *host)
{
    return cuMemFree((uintptr_t)host);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags)
{
    *address = (uintptr_t)host;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *names, void **values,
                                CUdeviceptr address)
{
    const entry *found = allocation_at(address);
    for (unsigned i = 0; found && i < count; i++) {
        if (names[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = CU_MEMORYTYPE_DEVICE;
        else if (names[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[i] = found->context->ordinal;
        else if (names[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)values[i] = (CUcontext)found->context;
        else if (names[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)values[i] = (uintptr_t)found->data;
        else if (names[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)values[i] = found->size;
    }
    return CUDA_SUCCESS;
}

static bool is_mapped(CUdeviceptr address, size_t size)
{
    return allocation_at(address) && allocation_at(address) == allocation_at(address + size - 1);
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream)
{
    if (!is_mapped(target, size) || !is_mapped(source, size))
        return misuse("a copy left its memory");
    memcpy(pointer_to(target), pointer_to(source), size);
    return cuStreamSynchronize(stream);
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned word, size_t count, CUstream stream)
{
    if (!is_mapped(target, count * sizeof word))
        return misuse("a fill left its memory");
    for (size_t i = 0; i < count; i++)
        ((unsigned *)pointer_to(target))[i] = word;
    return cuStreamSynchronize(stream);
}

static ino_t file_of(int descriptor)
{
    struct stat facts;
    return fstat(descriptor, &facts) == 0 ? facts.st_ino : 0;
}

static entry *take_over(int descriptor, entry_kind kind)
{
    entry *made = add_entry(kind);
    made->descriptor = descriptor;
    made->file = file_of(descriptor);
    return made;
}

static CUresult give_up(void *handle, entry_kind kind)
{
    const entry *import = handle;
    if (is_live(handle, kind) && file_of(import->descriptor) != import->file)
        misuse("a descriptor was closed after its import");
    else if (is_live(handle, kind))
        close(import->descriptor);
    return remove_entry(handle, kind);
}

/* Mesa's file starts with its own size, and the offset of the memory within it. */
CUresult cuImportExternalMemory(CUexternalMemory *memory,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *handle)
{
    BEGIN();
    size_t header[2];
    if (handle->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD ||
        pread(handle->handle.fd, header, sizeof header, 0) != sizeof header ||
        header[1] > header[0] || handle->size > header[0] - header[1])
        return CUDA_ERROR_INVALID_VALUE;
    void *pages = mmap(NULL, header[0], PROT_READ | PROT_WRITE, MAP_SHARED, handle->handle.fd, 0);
    if (pages == MAP_FAILED)
        return CUDA_ERROR_INVALID_VALUE;
    entry *made = take_over(handle->handle.fd, MEMORY);
    made->pages = pages;
    made->pages_size = header[0];
    made->data = (char *)pages + header[1];
    made->size = handle->size;
    *memory = (CUexternalMemory)made;
    return CUDA_SUCCESS;
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *range)
{
    BEGIN();
    const entry *whole = (entry *)memory;
    if (range->offset + range->size > whole->size)
        return misuse("a mapping left its memory");
    entry *made = add_entry(ALLOCATION);
    made->data = whole->data + range->offset;
    made->size = range->size;
    *address = (uintptr_t)made->data;
    return CUDA_SUCCESS;
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory)
{
    BEGIN();
    const entry *whole = (entry *)memory;
    if (is_live(memory, MEMORY) && allocation_at((uintptr_t)whole->data))
        misuse("memory was destroyed before its mapping");
    if (is_live(memory, MEMORY))
        munmap(whole->pages, whole->pages_size);
    return give_up(memory, MEMORY);
}

CUresult cuImportExternalSemaphore(CUexternalSemaphore *semaphore,
                                   const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *handle)
{
    BEGIN();
    fake_semaphore contents;
    if (handle->type != CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD ||
        pread(handle->handle.fd, &contents, sizeof contents, 0) != sizeof contents)
        return CUDA_ERROR_INVALID_VALUE;
    entry *made = take_over(handle->handle.fd, SEMAPHORE);
    made->semaphore = contents;
    *semaphore = (CUexternalSemaphore)made;
    return CUDA_SUCCESS;
}

CUresult cuDestroyExternalSemaphore(CUexternalSemaphore semaphore)
{
    BEGIN();
    return give_up(semaphore, SEMAPHORE);
}

CUresult cuWaitExternalSemaphoresAsync(const CUexternalSemaphore *semaphores,
                                       const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *params,
                                       unsigned count, CUstream stream)
{
    BEGIN();
    for (unsigned i = 0; i < count; i++) {
        entry *awaited = (entry *)semaphores[i];
        awaited->value = params[i].params.fence.value;
        awaited->semaphore.wait(&awaited->semaphore, awaited->value);
    }
    return cuStreamSynchronize(stream);
}

CUresult cuSignalExternalSemaphoresAsync(const CUexternalSemaphore *semaphores,
                                         const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *params,
                                         unsigned count, CUstream stream)
{
    BEGIN();
    for (unsigned i = 0; i < count; i++) {
        entry *raised = (entry *)semaphores[i];
        if (params[i].params.fence.value != raised->value + 1)
            return misuse("a signal did not follow the value before it");
        raised->semaphore.signal(&raised->semaphore, ++raised->value);
    }
    return cuStreamSynchronize(stream);
}
