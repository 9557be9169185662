/* The one list of backends. */
#include "core/backend.h"

#if TANDEM_CUDA
extern const gpu_backend cuda_backend;
#define CUDA_BACKEND &cuda_backend
#else
#define CUDA_BACKEND NULL
#endif

#if TANDEM_VULKAN
extern const gpu_backend vulkan_backend;
#define VULKAN_BACKEND &vulkan_backend
#else
#define VULKAN_BACKEND NULL
#endif

const backend_entry backend_table[MAX_BACKENDS] = {
    {"cuda", CUDA_BACKEND},
    {"vulkan", VULKAN_BACKEND},
};
