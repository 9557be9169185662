/* libFuzzer's entry points. One program has every target, and --target=NAME picks one. */
#include "fuzz.h"

#include "../random.h"

#include <stdarg.h>

typedef struct kept_handle {
    void (*release)(void *handle);
    void *handle;
} kept_handle;

#define LIST_TARGET(name) {#name, fuzz_##name},
static const struct {
    const char *name;
    void (*run)(void);
} targets[] = {TARGETS(LIST_TARGET)};

static void (*target)(void);
static bytes kept;
static const char *folder;
static bool tracing;
static uint64_t clock_ns;

/* The linker puts these two in the library's place, so that an input always takes the same path. */
void __wrap_os_run_parallel(void (*task)(void *context, size_t index), void *context, size_t count)
{
    for (size_t i = 0; i < count; i++)
        task(context, i);
}

uint64_t __wrap_os_now_ns(void)
{
    return clock_ns += 1000000 + 20000 * draw_below(256);
}

void *keep(void (*release)(void *handle), void *handle)
{
    bytes_add(&kept, &(kept_handle){release, handle}, sizeof(kept_handle));
    return handle;
}

void *new_memory(size_t size)
{
    return keep(free, calloc(MAX(size, 1), 1));
}

static void release_bytes(void *run)
{
    bytes_free(run);
}

bytes *new_bytes(void)
{
    return keep(release_bytes, new_memory(sizeof(bytes)));
}

static void close_device(void *device)
{
    gpu_device_close(device);
}

gpu_device *draw_device(void)
{
    null_model model = draw_below(NULL_MODEL_COUNT);
    trace("null_model %d", model);
    return keep(close_device, open_null_device(model));
}

static void destroy_stream(void *stream)
{
    gpu_stream_destroy(stream);
}

gpu_stream *new_stream(gpu_device *device, bool dry_run)
{
    gpu_stream *stream;
    MUST(gpu_stream_create(device, &(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = dry_run),
                           &stream));
    return keep(destroy_stream, stream);
}

const char *path_of(const char *name)
{
    bytes *path = new_bytes();
    bytes_print(path, "%s/%s", folder, name);
    return path->data;
}

void write_file(const char *path, const bytes *contents)
{
    os_file_remove(path);
    CHECK(os_file_replace(path, &(os_bytes){contents->data, contents->size}, 1), "cannot write %s",
          path);
}

bytes *read_file(const char *path)
{
    size_t size;
    const void *data = keep(free, os_file_read(path, GIB, &size));
    CHECK(data, "cannot read %s", path);
    bytes *contents = new_bytes();
    bytes_add(contents, data, size);
    return contents;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *option = "--target=", *name = "";
    for (int i = 1; i < *argc; i++)
        if (strncmp((*argv)[i], option, strlen(option)) == 0)
            name = (*argv)[i] + strlen(option);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (!*name)
            puts(targets[i].name);
        if (strcmp(name, targets[i].name) == 0)
            target = targets[i].run;
    }
    if (!*name)
        exit(EXIT_SUCCESS);
    CHECK(target, "%s is not a target", name);
    folder = getenv("FUZZ_FOLDER");
    CHECK(folder && setenv("TANDEM_CACHE_DIR", folder, true) == 0,
          "$FUZZ_FOLDER must name a folder for scratch files; scripts/fuzz sees to that");
    tracing = getenv("FUZZ_TRACE") != NULL;
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* libFuzzer grows its inputs from nothing, so a short run would draw little but zeros. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    if (seed % 4)
        return LLVMFuzzerMutate(data, size, capacity);
    seed_random(seed);
    size = 1 + random_below(capacity / 2);
    fill_random(data, size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    start_drawing(data, size);
    clock_ns = 0;
    target();
    for (size_t left = kept.size / sizeof(kept_handle); left--;) {
        const kept_handle *one = (const kept_handle *)kept.data + left;
        one->release(one->handle);
    }
    bytes_free(&kept);
    return 0;
}

void trace(const char *format, ...)
{
    if (!tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void trace_numbers(const char *name, const int64_t *numbers, int count)
{
    if (!tracing || !numbers)
        return;
    fprintf(stderr, "%s {", name);
    for (int i = 0; i < MIN(count, GPU_MAX_RANK); i++)
        fprintf(stderr, "%s%" PRId64, i ? ", " : "", numbers[i]);
    fputs("}\n", stderr);
}
