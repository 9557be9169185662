/* GLSL to SPIR-V, through glslang. */
#ifndef TANDEM_VULKAN_GLSL_H
#define TANDEM_VULKAN_GLSL_H

#include "kernel/kernel.h"

/* Names the compiler and its options, for cache keys. */
extern const char glsl_compiler_name[];

gpu_status glsl_compile(const gpu_kernel *kernel, const kernel_code *code, bytes *spirv);

#endif
