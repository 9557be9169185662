/* Reading what a SPIR-V module needs, and making its arithmetic strict. */
#ifndef TANDEM_VULKAN_SPIRV_H
#define TANDEM_VULKAN_SPIRV_H

#include "core/bytes.h"

#define MAX_SPIRV_CAPABILITIES 64

/* The numbers are those of the SPIR-V specification. */
typedef enum spirv_capability {
    SPIRV_MATRIX = 0,
    SPIRV_SHADER = 1,
    SPIRV_FLOAT16 = 9,
    SPIRV_FLOAT64 = 10,
    SPIRV_INT64 = 11,
    SPIRV_INT64_ATOMICS = 12,
    SPIRV_INT16 = 22,
    SPIRV_INT8 = 39,
    /* These eight follow the order of VkSubgroupFeatureFlagBits. */
    SPIRV_SUBGROUP_BASIC = 61,
    SPIRV_SUBGROUP_QUAD = 68,
    SPIRV_STORAGE_16BIT = 4433,
    SPIRV_STORAGE_8BIT = 4448,
    SPIRV_PRESERVE_SUBNORMALS = 4464,
    SPIRV_PRESERVE_SPECIALS = 4466,
    SPIRV_ROUND_TO_EVEN = 4467,
    SPIRV_BFLOAT16 = 5116,
    SPIRV_BFLOAT16_MATRIX = 5118,
    SPIRV_MEMORY_MODEL = 5345,
    SPIRV_BUFFER_ADDRESSES = 5347,
    SPIRV_COOPERATIVE_MATRIX = 6022,
    SPIRV_ATOMIC_ADD_F32 = 6033,
    SPIRV_ATOMIC_ADD_F64 = 6034,
} spirv_capability;

typedef struct spirv_facts {
    uint32_t group_size[3];
    uint64_t shared_bytes;
    uint64_t push_bytes;
    bool uses_descriptors;
    size_t capability_count;
    uint32_t capabilities[MAX_SPIRV_CAPABILITIES];
} spirv_facts;

/* Checks the module's framing and its entry point, but does not validate its code. */
gpu_status spirv_inspect(const bytes *module, const char *entry, spirv_facts *facts);

/* What a driver may not take liberties with. */
typedef struct spirv_strictness {
    bool order;                      /* Operations are neither fused nor reordered. */
    bool specials_f32, specials_f64; /* NaN, infinity and the sign of zero are respected. */
    bool exact_f16;                  /* So are they in f16, with subnormals and ties to even. */
    bool halves_are_bf16;            /* Its one 16-bit float is to be that type in place of f16. */
} spirv_strictness;

/* Copies an inspected module, adding those demands. */
gpu_status spirv_make_strict(const bytes *module, spirv_strictness wanted, bytes *out);

#endif
