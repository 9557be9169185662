#include "cuda/libraries.h"

#include "core/bytes.h"
#include "core/os.h"

#include <tandem/cuda.h>
#include <tandem/kernel.h>

#include <stdio.h>
#include <string.h>

cuda_functions cuda;

typedef struct function_entry {
    const char *symbol;
    void *slot;
} function_entry;

#define ENTRY(name) {GPU_TEXT(name), &cuda.name},
#define FILE_OF(name, major) OS_NAME("lib" #name ".so." #major, #name "64_" #major ".dll")

static const struct {
    const char *title;
    const char *files[2]; /* Of CUDA 13, then of CUDA 12. */
    const function_entry *functions;
} libraries[LIBRARY_COUNT] = {
    {"the NVIDIA driver",
     {NULL, OS_NAME("libcuda.so.1", "nvcuda.dll")},
     (function_entry[]){DRIVER_FUNCTIONS(ENTRY){0}}},
    {"NVRTC",
     {OS_NAME("libnvrtc.so.13", "nvrtc64_130_0.dll"),
      OS_NAME("libnvrtc.so.12", "nvrtc64_120_0.dll")},
     (function_entry[]){NVRTC_FUNCTIONS(ENTRY){0}}},
    {"cuFFT",
     {FILE_OF(cufft, 12), FILE_OF(cufft, 11)},
     (function_entry[]){CUFFT_FUNCTIONS(ENTRY){0}}},
    {"cuBLAS",
     {FILE_OF(cublas, 13), FILE_OF(cublas, 12)},
     (function_entry[]){CUBLAS_FUNCTIONS(ENTRY){0}}},
    {"cuBLASLt",
     {FILE_OF(cublasLt, 13), FILE_OF(cublasLt, 12)},
     (function_entry[]){CUBLASLT_FUNCTIONS(ENTRY){0}}},
};

/* The toolkit's folders, in order. One with neither field set is the loader's own search. */
static const struct {
    const char *variable;
    const char *folder;
} toolkits[] = {
    {"CUDA_PATH", NULL},       {"CUDA_HOME", NULL}, {NULL, NULL},
#ifndef _WIN32 /* Where any user may make such folders. */
    {NULL, "/usr/local/cuda"}, {NULL, "/opt/cuda"},
#endif
    {"CONDA_PREFIX", NULL},
};

/* From gpu_cuda_add_library_folder(), each with its NUL. */
static bytes added_folders;

static void *open_file(const char *root, const char *subfolder, const char *file)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s%s", root, subfolder, file);
    return os_library_open(path);
}

/* NVRTC opens its built-ins by name. In CUDA 13's wheel, and on Windows, that does not look beside
 * itself. */
static void *open_in(const char *root, const char *subfolder, const char *file)
{
    void *handle = open_file(root, subfolder, file);
    __typeof__(nvrtcVersion) *version;
    int major, minor;
    if (handle && os_library_function(handle, "nvrtcVersion", &version) &&
        version(&major, &minor) == NVRTC_SUCCESS) {
        char builtins[64];
        snprintf(builtins, sizeof builtins,
                 OS_NAME("libnvrtc-builtins.so.%d.%d", "nvrtc-builtins64_%d%d.dll"), major, minor);
        open_file(root, subfolder, builtins);
    }
    return handle;
}

static void *open_in_toolkit(const char *root, const char *file)
{
    void *handle = open_in(root, OS_NAME("lib64/", "bin/x64/"), file);
    return handle ? handle : open_in(root, OS_NAME("lib/", "bin/"), file);
}

static void *search(cuda_library library, bytes *tried)
{
    /* A driver cannot run the libraries of a newer major release. */
    int driver_version = 13000;
    if (cuda.cuDriverGetVersion)
        cuda.cuDriverGetVersion(&driver_version);
    const char *const *files = libraries[library].files;
    size_t first = files[0] && driver_version >= 13000 ? 0 : 1;
    void *handle = NULL;
    for (size_t i = first; !handle && i < 2; i++) {
        bytes_print(tried, "%s%s", i > first ? " and " : "", files[i]);
        handle = os_library_if_loaded(files[i]);
    }
    const char *joint = " in ";
    for (size_t place = 0; !handle && place < COUNT_OF(toolkits); place++) {
        const char *variable = toolkits[place].variable;
        const char *root = variable ? os_variable(variable) : toolkits[place].folder;
        /* The driver is no part of a toolkit, which has only a stub of it. */
        if ((variable && !root) || (root && library == LIBRARY_DRIVER))
            continue;
        bytes_print(tried, "%s%s", joint, root ? root : "the loader's path");
        joint = ", ";
        for (size_t i = first; !handle && i < 2; i++)
            handle = root ? open_in_toolkit(root, files[i]) : os_library_open(files[i]);
    }
    for (size_t at = 0; !handle && library != LIBRARY_DRIVER && at < added_folders.size;) {
        const char *folder = added_folders.data + at;
        bytes_print(tried, ", %s", folder);
        for (size_t i = first; !handle && i < 2; i++)
            handle = open_in(folder, "", files[i]);
        at += strlen(folder) + 1;
    }
    return handle;
}

static bool find_function(void *handle, const function_entry *entry)
{
    /* Drivers before 12.8 have only the first version, which takes the same arguments. */
    return os_library_function(handle, entry->symbol, entry->slot) ||
           (strcmp(entry->symbol, "cuEventElapsedTime_v2") == 0 &&
            os_library_function(handle, "cuEventElapsedTime", entry->slot));
}

static gpu_status load(cuda_library library)
{
    const char *title = libraries[library].title;
    bytes tried = {0};
    void *handle = search(library, &tried);
    if (!handle)
        set_error("%s is not installed: looked for %s%s", title, tried.failed ? "it" : tried.data,
                  library == LIBRARY_DRIVER ? "" : ". Set CUDA_PATH to a CUDA 12 or 13 toolkit");
    bytes_free(&tried);
    if (!handle)
        return GPU_ERR_UNAVAILABLE;
    for (const function_entry *entry = libraries[library].functions; entry->symbol; entry++)
        if (!find_function(handle, entry))
            return gpu_fail(GPU_ERR_UNAVAILABLE, "%s lacks %s; it must be of CUDA 12 or newer",
                            title, entry->symbol);
    if (library == LIBRARY_DRIVER)
        os_library_function(handle, "cuCtxRecordEvent", &cuda.cuCtxRecordEvent);
    return GPU_OK;
}

gpu_status cuda_load(cuda_library library)
{
    static bool loaded[LIBRARY_COUNT];
    os_mutex *lock = os_global_mutex(OS_GLOBAL_LIBRARIES);
    os_lock(lock);
    gpu_status status = loaded[library] ? GPU_OK : load(library);
    loaded[library] = status == GPU_OK;
    os_unlock(lock);
    return status;
}

gpu_status gpu_cuda_add_library_folder(const char *folder)
{
    REQUIRE(folder);
    if (!*folder)
        return gpu_fail(GPU_ERR_INVALID, "the library folder's name is empty");
    os_mutex *lock = os_global_mutex(OS_GLOBAL_LIBRARIES);
    os_lock(lock);
    gpu_status status = bytes_try_add(&added_folders, folder, strlen(folder) + 1);
    os_unlock(lock);
    return status;
}
