/* What every call promises, whatever its arguments. */
#include "fuzz.h"

#include <stdarg.h>

void report(const char *file, int line, const char *format, ...)
{
    fprintf(stderr, "%s:%d: broken promise: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "; the last error is \"%s\"\n", gpu_last_error());
    abort();
}

gpu_status judge(gpu_status status, const char *call)
{
    const char *message = status == GPU_OK ? "" : gpu_last_error();
    trace("%s: %s %s", call, gpu_status_name(status), message);
    CHECK(status == GPU_OK || *message, "%s gave no message", call);
    CHECK(status != GPU_ERR_DEVICE, "%s broke the device", call);
    /* The targets' own kernels have no name. */
    CHECK(strncmp(message, "kernel ", 7) != 0 || strncmp(message, "kernel unnamed", 14) == 0,
          "%s was refused for a kernel of the library's", call);
    return status;
}

bool judge_making(gpu_status status, void *slot, void (*release)(void *handle))
{
    void *handle;
    memcpy(&handle, slot, sizeof handle);
    CHECK(status == GPU_OK ? handle && handle != slot : !handle, "a handle belies its status");
    return handle && keep(release, handle);
}

void leave_alone(void *handle)
{
}

void check_fits(const gpu_tensor *view, size_t size)
{
    tensor_span span;
    MUST(tensor_measure(view, "a plan's view", &span));
    CHECK(span.before <= view->offset && span.after <= size - view->offset,
          "a plan's view leaves its bytes");
}

gpu_status try_on_streams(gpu_device *device, gpu_status (*call)(gpu_stream *, const void *),
                          const void *arguments, size_t *scratch)
{
    gpu_stream *dry = new_stream(device, true), *real = gpu_device_stream(device);
    gpu_status rehearsed = TRY(call(dry, arguments));
    *scratch = dry->scratch_needed;
    if (lacks_buffers)
        return rehearsed;
    MUST(gpu_stream_trim(real));
    uint64_t before = null_commands(device);
    gpu_status status = TRY(call(real, arguments));
    if (status == GPU_ERR_TIMEOUT && rehearsed == GPU_OK)
        return rehearsed;
    CHECK(status == GPU_OK || null_commands(device) == before, "a refused call queued work");
    CHECK(status == rehearsed, "a dry run gave \"%s\", and the call \"%s\"",
          gpu_status_name(rehearsed), gpu_status_name(status));
    CHECK(real->scratch_needed == *scratch, "a dry run needed %zu bytes, and the call %zu",
          *scratch, real->scratch_needed);
    return rehearsed;
}
