/* The choices that timing has made, as a map from a problem's text to a choice's. */
#ifndef TANDEM_FFT_TUNING_H
#define TANDEM_FFT_TUNING_H

#include "core/device.h"

/* Both texts are printable ASCII, and not empty. These sizes include the NUL. */
#define TUNING_PROBLEM_CAPACITY 2048
#define TUNING_CHOICE_CAPACITY 128

/* Looks among the handle's own choices and then, if `ask_cache`, in the disk cache, whose answer
 * becomes the handle's own. A choice may come from another release or from a device with other
 * limits, so the caller must check that it can be used. */
bool tuning_find(gpu_device *device, const char *problem, bool ask_cache,
                 char choice[TUNING_CHOICE_CAPACITY]);

/* Keeps a choice for the handle and in the disk cache, in place of any earlier one. */
gpu_status tuning_remember(gpu_device *device, const char *problem, const char *choice);

/* Frees the handle's own choices. */
void tuning_release(gpu_device *device);

#endif
