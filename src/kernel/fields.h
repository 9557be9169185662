/* Reads a kernel's parameter struct from its text. */
#ifndef TANDEM_KERNEL_FIELDS_H
#define TANDEM_KERNEL_FIELDS_H

#include <tandem/kernel.h>

/* The permitted fields lie alike in C, in CUDA and in GLSL's std430. */
typedef struct params_layout {
    size_t size;
    size_t address_count;
    uint16_t address_offsets[GPU_MAX_KERNEL_BUFFERS];
} params_layout;

gpu_status parse_fields(const char *fields, params_layout *layout);

#endif
