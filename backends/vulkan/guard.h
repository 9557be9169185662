/* Keeps C++'s std::bad_alloc from ending the process. */
#ifndef TANDEM_VULKAN_GUARD_H
#define TANDEM_VULKAN_GUARD_H

#include <tandem/base.h>

/* Calls `work`, and gives false if that ended by running out of memory. */
GPU_LINKAGE bool run_guarded(void (*work)(void *context), void *context);

#endif
