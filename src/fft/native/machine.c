#include "fft/native/machine.h"

#include "fft/native/butterfly.h"

#include <stdlib.h>
#include <string.h>

/* A tile lives in registers. Cores have 256 KiB of them, and threads need some for other things. */
#define MAX_TILE_BYTES (160 * 1024)
#define MAX_THREAD_BYTES 256
#define MAX_THREADS 1024
/* An exchange through a smaller share of the tile than this takes too many rounds. */
#define MAX_ROUNDS 4
#define ROOMY_BYTES (96 * 1024)
#define LARGEST_SETTING (1 << 20)
#define LEAST_LANES 32
#define SMALLEST_TILE 256

machine describe_machine(const gpu_device *device, bool f64, const native_style *style)
{
    const gpu_device_info *info = &device->info;
    machine made = {
        .style = *style,
        .f64 = f64,
        .value_bytes = f64 ? 16 : 8,
        .cores = style->cores ? style->cores : (int)device->cores,
        .lanes = (int)MAX(info->subgroup_size, LEAST_LANES),
        .threads = (int)MIN(MIN(info->max_group_threads, info->max_group_size[0]), MAX_THREADS),
        .shared_bytes = (int)info->max_large_shared_bytes,
        .roomy = info->max_large_shared_bytes >= ROOMY_BYTES,
        .largest_prime = f64 || style->prime ? MAX_RADIX : MAX_PRIME,
    };
    int tile_bytes = MIN(MAX_ROUNDS * made.shared_bytes, made.threads * MAX_THREAD_BYTES);
    made.max_points = MIN(tile_bytes, MAX_TILE_BYTES) / made.value_bytes;
    /* A software device compiles in a time that grows with the square of a thread's code. */
    if (info->kind == GPU_DEVICE_SOFTWARE && !style->points) {
        made.style.points = FEW_POINTS;
        made.largest_prime = MAX_RADIX;
        made.cores = style->cores ? style->cores : 1;
        made.max_points = MIN(made.max_points, made.threads * 2 * FEW_POINTS);
    }
    if (style->tile)
        made.max_points = MIN(made.max_points, MAX(style->tile, SMALLEST_TILE));
    return made;
}

#define SETTING(name)                                                                              \
    {                                                                                              \
#name "=", offsetof(native_style, name)                                                    \
    }
static const struct {
    const char *prefix;
    size_t offset;
} settings[] = {SETTING(points),    SETTING(tile),     SETTING(fill),  SETTING(run),
                SETTING(exchange),  SETTING(twiddles), SETTING(prime), SETTING(staging),
                SETTING(registers), SETTING(cores),    SETTING(wide)};

void style_print(const native_style *style, bytes *text)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        int value = *(const int *)((const char *)style + settings[i].offset);
        if (value)
            bytes_print(text, " %s%d", settings[i].prefix, value);
    }
}

void style_read(const char *text, native_style *style)
{
    for (const char *word = text; *(word += strspn(word, " ")); word += strcspn(word, " ")) {
        for (size_t i = 0; i < COUNT_OF(settings); i++) {
            size_t length = strlen(settings[i].prefix);
            long value =
                strncmp(word, settings[i].prefix, length) ? 0 : strtol(word + length, 0, 10);
            if (value > 0 && value <= LARGEST_SETTING)
                *(int *)((char *)style + settings[i].offset) = (int)value;
        }
    }
}
