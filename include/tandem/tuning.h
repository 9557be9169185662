/* What timing has found out about FFT plans.
 *
 * A plan made with fft_params.tune times its candidates once. The choice then serves every later
 * plan of that problem on the same device handle. It also goes to the disk cache, under the device
 * and its driver, where other processes' plans find it if they too ask for `tune`. */
#ifndef TANDEM_TUNING_H
#define TANDEM_TUNING_H

#include <tandem/base.h>

/* Writes every choice known for this device and driver, those in the disk cache included, as text.
 * An existing file is replaced whole or not at all.
 *
 * Errors: GPU_ERR_IO. */
GPU_API gpu_status fft_tuning_export(gpu_device *device, const char *path);

/* Adds a file's choices, as if they had been timed on this handle. `imported`, unless NULL, is set
 * to their number.
 *
 * Errors: GPU_ERR_IO if it cannot be read; GPU_ERR_INVALID if it is damaged or no such file;
 * GPU_ERR_UNSUPPORTED if it is for another model of device or backend, or in a later format. Each
 * leaves the tuning as it was. A file from another version of the driver is taken, with a warning.
 */
GPU_API gpu_status fft_tuning_import(gpu_device *device, const char *path, size_t *imported);

#endif
