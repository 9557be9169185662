/* `tandem devices`. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>

static void print_device(const gpu_device_info *info)
{
    static const char *const kinds[] = {[GPU_DEVICE_DISCRETE] = "discrete",
                                        [GPU_DEVICE_INTEGRATED] = "integrated",
                                        [GPU_DEVICE_SOFTWARE] = "software"};
    printf("%s  %s (%s)\n  driver        %s\n  uuid          %s\n", info->selector, info->name,
           kinds[info->kind], info->driver, format_uuid(info->uuid).text);
    printf("  memory        %" PRIu64 " MiB, buffers up to %" PRIu64 " MiB\n",
           info->memory_bytes / MIB, info->max_buffer_bytes / MIB);
    printf("  groups        %u threads, %u KiB shared, subgroups of %u\n  capabilities ",
           info->max_group_threads, info->max_large_shared_bytes / 1024, info->subgroup_size);
    for (uint64_t bit = 1; gpu_capability_name(bit); bit <<= 1)
        if (info->capabilities & bit)
            printf(" %s", gpu_capability_name(bit));
    printf("\n");
}

int run_devices(int argc, char **argv)
{
    parse_arguments(
        argc, argv,
        &(cli_syntax){"tandem devices",
                      "Lists the usable devices, best first, and why a backend has none.\n"
                      "The first word of each is a selector for --device or "
                      "$TANDEM_DEVICE."});
    for (size_t i = 0; i < gpu_device_count(); i++) {
        gpu_device_info info = GPU_DEVICE_INFO();
        must(gpu_device_describe(i, &info));
        print_device(&info);
    }
    for (size_t i = 0; gpu_backend_name(i); i++)
        if (gpu_backend_check(gpu_backend_name(i)) != GPU_OK)
            printf("%s  unavailable: %s\n", gpu_backend_name(i), gpu_last_error());
    return 0;
}
