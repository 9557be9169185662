#include "harness.h"

#include "core/bytes.h"

gpu_device *device;
gpu_stream *stream;
gpu_device_info device_info = GPU_DEVICE_INFO();

typedef struct owned {
    owned_kind kind;
    void *handle;
    void (*close)(void *handle); /* In place of the kind's own way. */
} owned;

typedef struct saved_variable {
    const char *name;
    char *value;
} saved_variable;

static bytes owned_list, saved_variables;
static bool switched;
static gpu_device *first_device; /* While a test uses another. */
static _Atomic int errors_logged;

void fail_at(const char *file, int line, const char *format, ...)
{
    char message[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s\n", message);
    _fail(file, line);
    abort();
}

void check_status(gpu_status got, gpu_status wanted, const char *words, const char *file, int line)
{
    if (got != wanted)
        fail_at(file, line, "wanted \"%s\", got \"%s\": %s", gpu_status_name(wanted),
                gpu_status_name(got), got == GPU_OK ? "" : gpu_last_error());
    if (words && !strstr(gpu_last_error(), words))
        fail_at(file, line, "the message lacks \"%s\": %s", words, gpu_last_error());
}

void skip_unless(bool condition, const char *need)
{
    if (!condition) {
        print_message("needs %s\n", need);
        skip();
    }
}

bool has(gpu_capability capability)
{
    return (device_info.capabilities & capability) != 0;
}

bool backend_is(const char *name)
{
    return strcmp(device_info.backend, name) == 0;
}

void *own(owned_kind kind, void *handle)
{
    CHECK(handle, "nothing was made");
    bytes_add(&owned_list, &(owned){kind, handle}, sizeof(owned));
    return handle;
}

void after_test(void (*close)(void *handle), void *handle)
{
    bytes_add(&owned_list, &(owned){.handle = handle, .close = close}, sizeof(owned));
}

static void destroy(owned *item)
{
    void *handle = item->handle;
    item->handle = NULL;
    if (item->close) {
        item->close(handle);
        return;
    }
    switch (item->kind) {
    case OWNED_MEMORY:
        free(handle);
        break;
    case OWNED_BUFFER:
        gpu_buffer_destroy(handle);
        break;
    case OWNED_STREAM:
        gpu_stream_destroy(handle);
        break;
    case OWNED_EVENT:
        gpu_event_destroy(handle);
        break;
    case OWNED_GRAPH:
        gpu_graph_destroy(handle);
        break;
    case OWNED_KERNEL:
        gpu_kernel_destroy(handle);
        break;
    case OWNED_PLAN:
        fft_plan_destroy(handle);
        break;
    case OWNED_DEVICE:
        gpu_device_close(handle);
        break;
    }
}

void drop(void *handle)
{
    owned *items = (owned *)owned_list.data;
    for (size_t i = 0; i < owned_list.size / sizeof *items; i++)
        if (items[i].handle == handle)
            destroy(&items[i]);
}

void note_log_message(void *user, gpu_log_level level, const char *message)
{
    (void)user;
    if (level == GPU_LOG_ERROR) {
        fprintf(stderr, "%s\n", message);
        errors_logged++;
    }
}

static void put_variable(const char *name, const char *value)
{
    (void)(value ? setenv(name, value, true) : unsetenv(name));
}

void set_variable(const char *name, const char *value)
{
    const char *old = getenv(name);
    saved_variable saved = {name, old ? strdup(old) : NULL};
    bytes_add(&saved_variables, &saved, sizeof saved);
    put_variable(name, value);
}

static void use_device(gpu_device *other)
{
    device = other;
    stream = gpu_device_stream(other);
    if (other)
        OK(gpu_device_get_info(other, &device_info));
}

void work_on(gpu_device *other)
{
    first_device = switched ? first_device : device;
    switched = other != NULL;
    use_device(other ? other : first_device);
}

size_t owned_mark(void)
{
    return owned_list.size;
}

void drop_since(size_t mark)
{
    for (; owned_list.size > mark; owned_list.size -= sizeof(owned))
        destroy((owned *)(owned_list.data + owned_list.size) - 1);
}

void drop_all(void)
{
    drop_since(0);
    work_on(NULL);
}

void finish_test(void)
{
    gpu_set_log_callback(note_log_message, NULL, GPU_LOG_ERROR);
    drop_all();
    for (; saved_variables.size; saved_variables.size -= sizeof(saved_variable)) {
        saved_variable *saved = (saved_variable *)(saved_variables.data + saved_variables.size) - 1;
        put_variable(saved->name, saved->value);
        free(saved->value);
    }
    seed_random(0);
    if (device) {
        /* A failed test may have left it recording. */
        gpu_graph_end(stream, NULL);
        OK(gpu_stream_trim(stream));
        OK(gpu_stream_trim(device->setup_stream));
        gpu_device_usage usage = usage_now();
        CHECK(!usage.device_bytes && !usage.pinned_bytes, "the test leaked buffers");
    }
    CHECK(atomic_exchange(&errors_logged, 0) == 0, "the library logged errors");
}

void *new_memory(size_t size)
{
    return own(OWNED_MEMORY, calloc(MAX(size, 1), 1));
}

void *random_bytes(size_t size)
{
    return fill_random(new_memory(size), size);
}

gpu_buffer *new_buffer(size_t size, const void *contents)
{
    gpu_buffer *buffer;
    OK(gpu_buffer_alloc(device, size, &buffer));
    own(OWNED_BUFFER, buffer);
    if (contents)
        OK(gpu_buffer_write(stream, buffer, 0, contents, size));
    return buffer;
}

gpu_buffer *new_zeros(size_t size)
{
    gpu_buffer *buffer = new_buffer(size, NULL);
    OK(gpu_buffer_fill(stream, buffer, 0, size, "", 1));
    OK(gpu_stream_wait(stream));
    return buffer;
}

gpu_buffer *new_pinned(size_t size)
{
    gpu_buffer *buffer;
    gpu_buffer_params params = GPU_BUFFER_PARAMS(.size = size, .memory = GPU_MEMORY_PINNED);
    OK(gpu_buffer_create(device, &params, &buffer));
    return own(OWNED_BUFFER, buffer);
}

gpu_stream *new_stream(const gpu_stream_params *params)
{
    gpu_stream *made;
    OK(gpu_stream_create(device, params, &made));
    return own(OWNED_STREAM, made);
}

gpu_event *new_event(bool timing)
{
    gpu_event *event;
    OK(gpu_event_create(device, &(gpu_event_params)GPU_EVENT_PARAMS(.timing = timing), &event));
    return own(OWNED_EVENT, event);
}

gpu_kernel *new_kernel(const gpu_kernel_params *params)
{
    gpu_kernel *kernel;
    OK(gpu_kernel_create(device, params, &kernel));
    return own(OWNED_KERNEL, kernel);
}

fft_plan *new_plan(const fft_params *params)
{
    fft_plan *plan;
    OK(fft_plan_create(device, params, &plan));
    return own(OWNED_PLAN, plan);
}

void switch_to_device(gpu_device *other)
{
    work_on(own(OWNED_DEVICE, other));
}

void reopen_device(void)
{
    gpu_device *other;
    OK(gpu_device_open(device_info.selector, &other));
    switch_to_device(other);
}

gpu_backend *reopen_with_own_backend(void)
{
    gpu_backend *backend = new_memory(sizeof *backend);
    *backend = *device->backend;
    reopen_device();
    device->backend = backend;
    return backend;
}

void *read_all(gpu_stream *on, gpu_buffer *buffer)
{
    void *contents = new_memory(gpu_buffer_size(buffer));
    OK(gpu_buffer_read(on, buffer, 0, contents, gpu_buffer_size(buffer)));
    return contents;
}

gpu_device_usage usage_now(void)
{
    gpu_device_usage usage = GPU_DEVICE_USAGE();
    OK(gpu_device_get_usage(device, &usage));
    return usage;
}

gpu_stream_info info_of_stream(gpu_stream *on)
{
    gpu_stream_info info = GPU_STREAM_INFO();
    OK(gpu_stream_get_info(on, &info));
    return info;
}

gpu_status launch(gpu_stream *on, gpu_kernel *kernel, uint64_t groups, const void *params,
                  size_t params_size, gpu_buffer *buffer)
{
    gpu_launch call = GPU_LAUNCH(.groups = {groups}, .params = params, .params_size = params_size,
                                 .buffers = &(gpu_location){buffer, 0}, .buffer_count = 1);
    return gpu_kernel_launch(on, kernel, &call);
}

GPU_KERNEL_STRUCT(step_params, gpu_address words; uint32_t add;);

gpu_kernel *new_step_kernel(void)
{
    static const char source[] = "void main() { store_u32(params.words, global_id(), "
                                 "3u * load_u32(params.words, global_id()) + params.add); }";
    return new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.name = "step", .source = source,
                                                            .fields = step_params_fields));
}

gpu_status launch_step(gpu_stream *on, gpu_kernel *kernel, gpu_buffer *words, uint32_t add)
{
    return launch(on, kernel, gpu_buffer_size(words) / sizeof(uint32_t) / STEP_GROUP_WORDS,
                  &(step_params){.add = add}, sizeof(step_params), words);
}

void check_words(gpu_stream *on, gpu_buffer *words, uint32_t wanted)
{
    uint32_t *got = read_all(on, words);
    for (size_t i = 0; i < gpu_buffer_size(words) / sizeof *got; i++)
        CHECK(got[i] == wanted, "word %zu is %u, not %u", i, got[i], wanted);
    drop(got);
}
