/* Making, exporting and importing shared buffers. */
#include "share/sharing.h"

#include <inttypes.h>
#include <string.h>

static void destroy_sharing(gpu_object *object)
{
    sharing *shared = (sharing *)object;
    /* An import holds the memory by itself, so either side may outlast the other. */
    for (int i = 0; i < MAX_SIDES; i++) {
        if (shared->sides[i])
            shared->sides[i]->sharing = NULL;
        gpu_buffer_destroy(shared->sides[i]);
    }
}

gpu_status check_shared(const gpu_buffer *buffer)
{
    if (buffer->shared)
        return GPU_OK;
    return gpu_fail(GPU_ERR_INVALID,
                    "the buffer of %zu bytes on %s is not shared; make it with gpu_shared_create()",
                    buffer->size, buffer->object.device->info.selector);
}

static void close_descriptors(gpu_shared_export *exported)
{
    os_descriptor_close(&exported->memory_fd);
    os_descriptor_close(&exported->semaphore_fd);
}

static gpu_status export_from(gpu_buffer *exporter, gpu_shared_export *out)
{
    *out = (gpu_shared_export)GPU_SHARED_EXPORT();
    out->size = exporter->size;
    memcpy(out->uuid, exporter->object.device->info.uuid, sizeof out->uuid);
    gpu_status status = share_ops_of(exporter)->describe(exporter, out);
    if (status != GPU_OK)
        close_descriptors(out);
    return status;
}

static gpu_status copy_descriptor(int original, const char *name, int *copy)
{
    bool exhausted;
    *copy = os_descriptor_copy(original, &exhausted);
    if (*copy >= 0)
        return GPU_OK;
    if (exhausted)
        return gpu_fail(GPU_ERR_NO_MEMORY, "the process has no file descriptor left");
    return gpu_fail(GPU_ERR_INVALID, "%s is %d, which is not an open descriptor", name, original);
}

/* A driver takes over what it imports, so it gets copies. */
static gpu_status import_side(gpu_buffer *side, const void *source)
{
    const gpu_shared_export *exported = source;
    gpu_shared_export copy = *exported;
    copy.semaphore_fd = -1;
    side->shared = true;
    gpu_status status = copy_descriptor(exported->memory_fd, "memory_fd", &copy.memory_fd);
    if (status == GPU_OK && exported->semaphore_fd != -1)
        status = copy_descriptor(exported->semaphore_fd, "semaphore_fd", &copy.semaphore_fd);
    if (status == GPU_OK)
        status = share_ops_of(side)->import(side, &copy);
    close_descriptors(&copy);
    return status;
}

static gpu_status import_missing_sides(sharing *shared, gpu_device *const devices[MAX_SIDES],
                                       const gpu_shared_export *exported)
{
    for (int i = 0; i < MAX_SIDES; i++)
        if (devices[i] && !shared->sides[i])
            GPU_TRY(buffer_create_from(devices[i], exported->size, false, import_side, exported,
                                       &shared->sides[i]));
    return GPU_OK;
}

typedef struct allocation {
    uint32_t extra_usage;
    bool with_semaphore;
} allocation;

static gpu_status allocate_side(gpu_buffer *side, const void *source)
{
    const allocation *wanted = source;
    side->shared = true;
    return share_ops_of(side)->create(side, wanted->extra_usage, wanted->with_semaphore);
}

static gpu_status create_sides(sharing *shared, gpu_device *const devices[MAX_SIDES],
                               const gpu_shared_params *params)
{
    int first = devices[0]->backend->share->create ? 0 : 1;
    if (!devices[first] || !devices[first]->backend->share->create)
        return gpu_fail(GPU_ERR_INVALID,
                        "%s cannot allocate shared memory; pair it with a Vulkan device, which "
                        "gpu_device_open_twin() finds",
                        devices[0]->info.selector);
    shared->has_semaphore = device_has(devices[0], GPU_CAP_SHARE_SEMAPHORES) &&
                            (!devices[1] || device_has(devices[1], GPU_CAP_SHARE_SEMAPHORES));
    GPU_TRY(buffer_create_from(devices[first], params->size, false, allocate_side,
                               &(allocation){params->vulkan_usage, shared->has_semaphore},
                               &shared->sides[first]));
    shared->exporter = shared->sides[first];
    if (!devices[1])
        return GPU_OK;
    gpu_shared_export exported;
    GPU_TRY(export_from(shared->exporter, &exported));
    gpu_status status = import_missing_sides(shared, devices, &exported);
    close_descriptors(&exported);
    return status;
}

/* Gives the caller a handle to each side, if `status` says that they were made. */
static gpu_status hand_out(sharing *shared, gpu_status status, gpu_buffer **const out[MAX_SIDES])
{
    for (int i = 0; status == GPU_OK && i < MAX_SIDES && out[i] && shared->sides[i]; i++) {
        object_retain(&shared->object);
        shared->sides[i]->sharing = &shared->object;
        shared->sides[i]->away = i > 0 || shared->outside;
        *out[i] = shared->sides[i];
    }
    object_release(shared);
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "sharing: %s", gpu_last_error());
}

static gpu_status check_card(const gpu_device *device, const uint8_t uuid[16], const char *other)
{
    if (memcmp(device->info.uuid, uuid, sizeof device->info.uuid) != 0)
        return gpu_fail(GPU_ERR_INVALID,
                        "memory is shared within one card, but %s (%s) has the UUID %s and %s has "
                        "%s; `tandem devices` lists them, and gpu_device_open_twin() finds a match",
                        device->info.selector, device->info.name,
                        format_uuid(device->info.uuid).text, other, format_uuid(uuid).text);
    return GPU_OK;
}

static gpu_status check_sides(gpu_device *device, gpu_device *twin, gpu_buffer **on_device,
                              gpu_buffer **on_twin)
{
    if (on_twin)
        *on_twin = NULL;
    if (on_device)
        *on_device = NULL;
    if (!device || !on_device || (twin && !on_twin))
        return gpu_fail(GPU_ERR_INVALID, "sharing: %s is NULL",
                        !device      ? "device"
                        : !on_device ? "on_device"
                                     : "on_twin");
    if (twin && (device == twin || on_device == on_twin))
        return gpu_fail(GPU_ERR_INVALID, "sharing: both sides name the same %s",
                        device == twin ? "device handle" : "result");
    if (twin) {
        GPU_TRY(check_card(device, twin->info.uuid, twin->info.selector));
        GPU_TRY(device_require(twin, GPU_CAP_SHARE, "a shared buffer"));
    }
    return device_require(device, GPU_CAP_SHARE, "a shared buffer");
}

gpu_status gpu_shared_create(gpu_device *device, gpu_device *twin, const gpu_shared_params *params,
                             gpu_buffer **on_device, gpu_buffer **on_twin)
{
    GPU_TRY(check_sides(device, twin, on_device, on_twin));
    REQUIRE(params);
    gpu_shared_params wanted;
    GPU_TRY(READ_SIZED(gpu_shared_params, &wanted, params));
    sharing *shared = object_create(NULL, sizeof *shared, destroy_sharing);
    if (!shared)
        return fail_host_memory();
    gpu_status status = create_sides(shared, (gpu_device *[]){device, twin}, &wanted);
    return hand_out(shared, status, (gpu_buffer * *[]){on_device, on_twin});
}

/* No release had a shorter struct, and in one the descriptors would be lost or taken for 0. */
static gpu_status check_export_size(const gpu_shared_export *exported)
{
    if (exported->struct_size > offsetof(gpu_shared_export, dedicated))
        return GPU_OK;
    return gpu_fail(GPU_ERR_INVALID,
                    "gpu_shared_export: struct_size is %zu; initialise the struct with its macro",
                    exported->struct_size);
}

gpu_status gpu_shared_get_export(gpu_buffer *buffer, gpu_shared_export *out)
{
    REQUIRE(out);
    GPU_TRY(check_export_size(out));
    gpu_shared_export exported = GPU_SHARED_EXPORT();
    GPU_TRY(WRITE_SIZED(gpu_shared_export, out, &exported));
    REQUIRE(buffer);
    GPU_TRY(check_shared(buffer));
    gpu_buffer *exporter = sharing_of(buffer)->exporter;
    if (!exporter)
        return gpu_fail(GPU_ERR_INVALID, "an imported buffer cannot be exported; pass on the "
                                         "descriptors that it was imported from");
    GPU_TRY(device_check(exporter->object.device));
    GPU_TRY(export_from(exporter, &exported));
    return WRITE_SIZED(gpu_shared_export, out, &exported);
}

static gpu_status check_export(gpu_device *const devices[MAX_SIDES],
                               const gpu_shared_export *exported)
{
    GPU_TRY(check_card(devices[0], exported->uuid, "the exported buffer"));
    if (exported->size > exported->allocation_size || exported->allocation_size == 0)
        return gpu_fail(GPU_ERR_INVALID,
                        "import: the size is %" PRIu64 " and the allocation's %" PRIu64,
                        exported->size, exported->allocation_size);
    for (int i = 0; i < MAX_SIDES && devices[i] && exported->semaphore_fd != -1; i++)
        GPU_TRY(device_require(devices[i], GPU_CAP_SHARE_SEMAPHORES,
                               "importing a buffer that has a semaphore"));
    return GPU_OK;
}

gpu_status gpu_shared_import(gpu_device *device, gpu_device *twin,
                             const gpu_shared_export *exported, gpu_buffer **on_device,
                             gpu_buffer **on_twin)
{
    GPU_TRY(check_sides(device, twin, on_device, on_twin));
    REQUIRE(exported);
    GPU_TRY(check_export_size(exported));
    gpu_shared_export given;
    GPU_TRY(READ_SIZED(gpu_shared_export, &given, exported));
    gpu_device *const devices[MAX_SIDES] = {device, twin};
    GPU_TRY(check_export(devices, &given));
    sharing *shared = object_create(NULL, sizeof *shared, destroy_sharing);
    if (!shared)
        return fail_host_memory();
    shared->has_semaphore = given.semaphore_fd != -1;
    shared->outside = true;
    gpu_status status = import_missing_sides(shared, devices, &given);
    return hand_out(shared, status, (gpu_buffer * *[]){on_device, on_twin});
}
