/* The file that tuning is exported to. Every later release must read this, its version 1:
 *
 *   tandem-tuning 1
 *   backend TEXT
 *   device TEXT
 *   driver TEXT
 *   limits TEXT
 *   PROBLEM<tab>CHOICE     for each choice, sorted by problem
 *   crc32 xxxxxxxx         of all the lines above, in lower case
 */
#ifndef TANDEM_FFT_TUNING_FILE_H
#define TANDEM_FFT_TUNING_FILE_H

#include "fft/tuning_table.h"

#include <tandem/device.h>

/* The lines before the choices, which name all that a choice depends on. */
void tuning_add_header(bytes *text, const gpu_device_info *info);

gpu_status tuning_file_write(const char *path, const gpu_device_info *info,
                             const tuning_table *table);

/* Fills an empty table, which after a failure may hold a part of the file. */
gpu_status tuning_file_read(const char *path, const gpu_device_info *info, tuning_table *table);

#endif
