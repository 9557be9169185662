/* GLSL to SPIR-V, through glslang. */
#ifndef TANDEM_VULKAN_GLSL_H
#define TANDEM_VULKAN_GLSL_H

#include "kernel/kernel.h"

/* Names the compiler and its options, for cache keys. */
extern const char glsl_compiler_name[];

/* What the prelude must know of the device, besides its capabilities. */
typedef struct glsl_settings {
    bool params_in_memory;
    bool quick_f16;      /* Its conversions to and from f16 can be made exact. */
    bool rounds_f32;     /* Its own floor, ceil, trunc and roundEven are right. */
    bool adds_f64;       /* Atomically. */
    uint32_t full_lanes; /* Of every subgroup, or 0 if they may differ. */
} glsl_settings;

/* Starts a portable kernel's text, so the settings are in the cache's key too. */
void glsl_add_settings(const glsl_settings *settings, bytes *text);

gpu_status glsl_compile(const gpu_kernel *kernel, const kernel_code *code, bytes *spirv);

#endif
