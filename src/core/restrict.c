/* Making a device pose as a weaker one, so that other vendors' paths can be tested on any. */
#include "core/device.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    gpu_capability bit;
} capabilities[] = {
    {"f64", GPU_CAP_F64},
    {"subgroups", GPU_CAP_SUBGROUPS},
    {"matrix", GPU_CAP_MATRIX},
    {"atomic64", GPU_CAP_ATOMIC64},
    {"pin-host", GPU_CAP_PIN_HOST},
    {"timing", GPU_CAP_TIMING},
    {"share", GPU_CAP_SHARE},
    {"share-semaphores", GPU_CAP_SHARE_SEMAPHORES},
    {"float-atomics", GPU_CAP_FLOAT_ATOMICS},
    {"f16", GPU_CAP_F16},
};

const char *gpu_capability_name(uint64_t capability)
{
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (capabilities[i].bit == capability)
            return capabilities[i].name;
    return NULL;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static gpu_status disable(gpu_device_info *info, const char *item, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        if (is_word(item, length, capabilities[i].name)) {
            info->capabilities &= ~(uint64_t)capabilities[i].bit;
            return GPU_OK;
        }
    }
    return gpu_fail(GPU_ERR_INVALID,
                    "TANDEM_DISABLE: \"%.*s\" is not a capability; write a list such as "
                    "f64,matrix,subgroups",
                    (int)length, item);
}

static gpu_status lower_limit(gpu_device_info *info, const char *item, size_t length)
{
    /* No real device is below Vulkan's guarantees. Fewer groups only make grids split sooner. */
    const struct {
        const char *name;
        unsigned long long least;
        uint32_t *fields;
        size_t count;
    } limits[] = {
        {"shared", 16384, &info->max_large_shared_bytes, 1},
        {"threads", 128, &info->max_group_threads, 1},
        {"groups", 1, info->max_group_count, 3},
    };
    size_t name_length = strcspn(item, "=,");
    const char *digits = item + name_length + 1;
    bool is_number =
        name_length + 1 < length && digits + strspn(digits, "0123456789") == item + length;
    for (size_t i = 0; is_number && i < COUNT_OF(limits); i++) {
        if (!is_word(item, name_length, limits[i].name))
            continue;
        unsigned long long value = strtoull(digits, NULL, 10);
        if (value < limits[i].least)
            return gpu_fail(GPU_ERR_INVALID, "TANDEM_LIMITS: %s is %llu; the least is %llu",
                            limits[i].name, value, limits[i].least);
        for (size_t field = 0; field < limits[i].count; field++)
            limits[i].fields[field] = (uint32_t)MIN(value, limits[i].fields[field]);
        return GPU_OK;
    }
    return gpu_fail(GPU_ERR_INVALID,
                    "TANDEM_LIMITS: \"%.*s\" is not a limit; write a list such as "
                    "shared=16384,threads=128,groups=65535",
                    (int)length, item);
}

static gpu_status apply_list(gpu_device_info *info, const char *variable,
                             gpu_status (*apply)(gpu_device_info *, const char *, size_t))
{
    for (const char *item = os_variable(variable); item && *item;) {
        size_t length = strcspn(item, ",");
        if (length)
            GPU_TRY(apply(info, item, length));
        item += length + (item[length] == ',');
    }
    return GPU_OK;
}

gpu_status restrict_device_info(gpu_device_info *info)
{
    info->max_large_shared_bytes = MAX(info->max_large_shared_bytes, info->max_shared_bytes);
    GPU_TRY(apply_list(info, "TANDEM_DISABLE", disable));
    GPU_TRY(apply_list(info, "TANDEM_LIMITS", lower_limit));
    info->max_shared_bytes = MIN(info->max_shared_bytes, info->max_large_shared_bytes);
    for (int axis = 0; axis < 3; axis++)
        info->max_group_size[axis] = MIN(info->max_group_size[axis], info->max_group_threads);
    if (!(info->capabilities & GPU_CAP_SUBGROUPS))
        info->subgroup_size = 1;
    if (~info->capabilities & (GPU_CAP_SUBGROUPS | GPU_CAP_F16))
        info->capabilities &= ~(uint64_t)GPU_CAP_MATRIX;
    if (!(info->capabilities & GPU_CAP_SHARE))
        info->capabilities &= ~(uint64_t)GPU_CAP_SHARE_SEMAPHORES;
    return GPU_OK;
}
