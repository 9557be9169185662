/* The disk cache of compiled kernels and plans.
 *
 * It lives in $TANDEM_CACHE_DIR, else $XDG_CACHE_HOME/tandem, else ~/.cache/tandem, and only ever
 * saves time: missing, read-only, full, damaged or shared between processes, it changes no result.
 * Past 1 GiB the entries unused for longest are dropped. What a killed process left half written
 * goes too, when another first stores an entry a minute or more later. */
#ifndef TANDEM_CACHE_H
#define TANDEM_CACHE_H

#include <tandem/base.h>

typedef struct gpu_cache_info {
    size_t struct_size;   /* Set by GPU_CACHE_INFO(). */
    char directory[1024]; /* Empty if the environment names none. */
    uint64_t entries;
    uint64_t bytes;
} gpu_cache_info;
#define GPU_CACHE_INFO() GPU_SIZED(gpu_cache_info, )

GPU_API gpu_status gpu_cache_get_info(gpu_cache_info *info);

/* Removes every entry, and no other file. GPU_ERR_IO if one cannot be removed. */
GPU_API gpu_status gpu_cache_clear(void);

#endif
