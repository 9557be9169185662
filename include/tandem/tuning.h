/* What timing has found out about FFT plans.
 *
 * A plan made with fft_params.tune times its candidates once. The choice then serves every later
 * plan of that problem on the same device handle. It also goes to the disk cache, under the device
 * and its driver, where other processes' plans find it if they too ask for `tune`.
 *
 * A handle, the cache and a file each hold up to 16,384 choices. The first two forget their oldest.
 */
#ifndef TANDEM_TUNING_H
#define TANDEM_TUNING_H

#include <tandem/base.h>

/* Writes every choice known for this device and driver, those in the disk cache included, as text.
 * Every later release can import it. An existing file is replaced whole or not at all.
 *
 * Errors: GPU_ERR_IO.
 * Threads: any. */
GPU_API gpu_status fft_tuning_export(gpu_device *device, const char *path);

/* Adds a file's choices, as if they had just been timed on this handle. `imported`, unless NULL, is
 * set to their number. A file from another driver, or made under other $TANDEM_LIMITS or
 * $TANDEM_DISABLE, is taken with a warning.
 *
 * Errors: GPU_ERR_IO if it is missing, unreadable or over 35 MiB; GPU_ERR_INVALID if it is damaged
 * or not a tuning file; GPU_ERR_UNSUPPORTED if it is for another backend or model of device, or in
 * a later format. Each leaves the tuning as it was.
 * Threads: any. */
GPU_API gpu_status fft_tuning_import(gpu_device *device, const char *path, size_t *imported);

#endif
