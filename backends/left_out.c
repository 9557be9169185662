/* The calls of a backend that the build leaves out, so that every build links the same programs.
 *
 * The backend's types may not be installed here, so each handle is declared as a plain pointer. */
#include "core/error.h"

#define LEFT_OUT(backend)                                                                          \
    gpu_fail(GPU_ERR_UNAVAILABLE, #backend ": this build of Tandem leaves it out")

#define REFUSE(backend, name)                                                                      \
    GPU_API gpu_status gpu_##backend##_##name(void)                                                \
    {                                                                                              \
        return LEFT_OUT(backend);                                                                  \
    }

/* For a call whose last argument, after `...`, is the handle that it makes. */
#define REFUSE_TO_MAKE(backend, name, ...)                                                         \
    GPU_API gpu_status gpu_##backend##_##name(__VA_ARGS__, void **out)                             \
    {                                                                                              \
        if (out)                                                                                   \
            *out = NULL;                                                                           \
        return LEFT_OUT(backend);                                                                  \
    }

#if !TANDEM_CUDA
REFUSE_TO_MAKE(cuda, wrap_context, void *context)
REFUSE_TO_MAKE(cuda, wrap_stream, void *device, void *handle, void *params)
REFUSE_TO_MAKE(cuda, wrap_pointer, void *device, uint64_t pointer, size_t size)
REFUSE(cuda, get_context)
REFUSE(cuda, push_context)
REFUSE(cuda, pop_context)
REFUSE(cuda, get_stream)
REFUSE(cuda, get_pointer)
REFUSE(cuda, get_event)
REFUSE(cuda, wait_event)
REFUSE(cuda, record_event)
REFUSE(cuda, hold_stream)
REFUSE(cuda, wait_context)
REFUSE(cuda, add_library_folder)
#endif

#if !TANDEM_VULKAN
REFUSE_TO_MAKE(vulkan, wrap_device, void *handles, void *created_with)
REFUSE_TO_MAKE(vulkan, wrap_buffer, void *device, void *range)
REFUSE(vulkan, query)
REFUSE(vulkan, get_device)
REFUSE(vulkan, get_buffer)
REFUSE(vulkan, get_event)
REFUSE(vulkan, wait_semaphore)
REFUSE(vulkan, signal_semaphore)
#endif
