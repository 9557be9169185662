#include "core/device.h"

#include "core/faults.h"
#include "fft/tuning.h"
#include "kernel/builtin.h"

#include <stdio.h>
#include <string.h>

static void destroy_device(gpu_object *object)
{
    gpu_device *device = (gpu_device *)object;
    builtin_release_variants(device);
    tuning_release(device);
    if (device->impl)
        device->backend->device_destroy(device);
    os_mutex_destroy(&device->streams_lock);
    os_mutex_destroy(&device->variants_lock);
    os_mutex_destroy(&device->tuning_lock);
    os_mutex_destroy(&device->pinned_lock);
    os_mutex_destroy(&device->failure_lock);
}

static gpu_status start_device(gpu_device *device, device_maker make, const void *source)
{
    static const uint32_t usual_cores[] = {
        [GPU_DEVICE_DISCRETE] = 64, [GPU_DEVICE_INTEGRATED] = 12, [GPU_DEVICE_SOFTWARE] = 2};
    uint64_t offered = device->info.capabilities;
    GPU_TRY(restrict_device_info(&device->info));
    device->hidden_capabilities = offered & ~device->info.capabilities;
    device->cores = MAX(usual_cores[device->info.kind], 1);
    GPU_TRY(make(device, source));
    GPU_TRY(gpu_stream_create(device, NULL, &device->default_stream));
    device->default_stream->belongs_to_device = true;
    GPU_TRY(gpu_stream_create(device, NULL, &device->setup_stream));
    device->setup_stream->is_for_setup = true;
    return GPU_OK;
}

gpu_status device_create(const gpu_backend *backend, const gpu_device_info *info, device_maker make,
                         const void *source, gpu_device **out)
{
    gpu_device *device = object_create(NULL, sizeof *device, destroy_device);
    if (!device)
        return fail_host_memory();
    device->backend = backend;
    device->info = *info;
    os_mutex_init(&device->streams_lock);
    os_mutex_init(&device->variants_lock);
    device->wide_indices = os_variable("TANDEM_WIDE_INDICES") != NULL;
    os_mutex_init(&device->tuning_lock);
    os_mutex_init(&device->pinned_lock);
    os_mutex_init(&device->failure_lock);

    gpu_status status = start_device(device, make, source);
    if (status != GPU_OK) {
        gpu_device_close(device);
        return status;
    }
    log_line(GPU_LOG_INFO, "opened %s, %s", info->selector, info->name);
    *out = device;
    return GPU_OK;
}

void gpu_device_close(gpu_device *device)
{
    if (!device)
        return;
    stream_close(device->default_stream);
    stream_close(device->setup_stream);
    device->default_stream = device->setup_stream = NULL;
    object_release(device);
}

gpu_status gpu_device_get_info(const gpu_device *device, gpu_device_info *info)
{
    REQUIRE(device);
    REQUIRE(info);
    return WRITE_SIZED(gpu_device_info, info, &device->info);
}

gpu_stream *gpu_device_stream(gpu_device *device)
{
    return device ? device->default_stream : NULL;
}

gpu_status gpu_device_get_usage(gpu_device *device, gpu_device_usage *usage)
{
    REQUIRE(device);
    REQUIRE(usage);
    GPU_TRY(device_check(device));
    gpu_device_usage now = {
        .device_bytes = device->device_bytes,
        .pinned_bytes = device->pinned_bytes,
        .compiles = device->compiles,
    };
    GPU_TRY(device->backend->device_free_bytes(device, &now.free_bytes));
    return WRITE_SIZED(gpu_device_usage, usage, &now);
}

static gpu_status finish_streams(gpu_device *device, bool reports_faults)
{
    gpu_status fault = GPU_OK;
    os_lock(&device->streams_lock);
    for (gpu_stream *stream = device->streams; stream; stream = stream->next) {
        os_lock(&stream->lock);
        if (stream_finish(stream) != GPU_OK)
            stream_drain(stream);
        else if (reports_faults && fault == GPU_OK)
            fault = faults_report(stream);
        os_unlock(&stream->lock);
    }
    os_unlock(&device->streams_lock);
    GPU_TRY(device_check(device));
    return fault;
}

void device_finish(gpu_device *device)
{
    finish_streams(device, false);
}

gpu_status gpu_device_wait(gpu_device *device)
{
    REQUIRE(device);
    return finish_streams(device, true);
}

void device_reclaim(gpu_device *device, bool wait)
{
    /* The caller may hold a stream's lock, so waiting for any other lock could deadlock. */
    if (!os_try_lock(&device->streams_lock))
        return;
    for (gpu_stream *stream = device->streams; stream; stream = stream->next) {
        if (!os_try_lock(&stream->lock))
            continue;
        if (stream->callers == 0)
            (wait ? stream_finish : stream_retire)(stream);
        os_unlock(&stream->lock);
    }
    os_unlock(&device->streams_lock);
}

gpu_status device_require(const gpu_device *device, gpu_capability capability, const char *what)
{
    if (device_has(device, capability))
        return GPU_OK;
    return gpu_fail(GPU_ERR_UNSUPPORTED, "%s needs the capability \"%s\", which %s (%s) lacks",
                    what, gpu_capability_name(capability), device->info.selector,
                    device->info.name);
}

gpu_status device_note(gpu_device *device, gpu_status status)
{
    if (status == GPU_OK)
        return GPU_OK;
    os_lock(&device->failure_lock);
    if (!device->failed) {
        snprintf(device->failure, sizeof device->failure, "%s", gpu_last_error());
        device->failed = true;
    }
    os_unlock(&device->failure_lock);
    return device_check(device);
}

gpu_status device_check(gpu_device *device)
{
    if (!device->failed)
        return GPU_OK;
    return gpu_fail(GPU_ERR_DEVICE, "%s has failed (%s); close it and open a new one",
                    device->info.selector, device->failure);
}

gpu_status check_same_device(const gpu_device *device, const gpu_object *object, const char *what)
{
    if (object->device == device)
        return GPU_OK;
    return gpu_fail(GPU_ERR_INVALID,
                    "the %s was made from another device handle (%s) than this (%s)", what,
                    object->device->info.selector, device->info.selector);
}

gpu_status check_backend(const gpu_device *device, const char *backend, const char *what)
{
    if (strcmp(device->info.backend, backend) == 0)
        return GPU_OK;
    return gpu_fail(GPU_ERR_INVALID, "this call takes a %s %s, and was given one of %s", backend,
                    what, device->info.selector);
}
