// The portable subset on Vulkan: parameters, ids, memory, subgroups and atomics.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_control_flow_attributes : require
#if HAS_SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#endif
#if HAS_ATOMIC64
#extension GL_EXT_shader_atomic_int64 : require
#endif
#if HAS_FLOAT_ATOMICS
#extension GL_EXT_shader_atomic_float : require
#endif
#if TANDEM_QUICK_F16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif

layout(local_size_x = GROUP_SIZE_X, local_size_y = GROUP_SIZE_Y, local_size_z = GROUP_SIZE_Z) in;

#define gpu_address uint64_t
#define LARGE_SHARED(type, name, length) shared type name[length]
#define INOUT(type) inout type
#define INOUT_ARRAY(type, name, length) inout type name[length]
#define UNROLL [[unroll]]
#define COPY_BY_MEMBER

#if TANDEM_PARAMS_IN_MEMORY
layout(buffer_reference, std430) restrict readonly buffer TandemParams { TANDEM_FIELDS };
#else
struct TandemParams { TANDEM_FIELDS };
#endif
layout(push_constant, std430) uniform TandemPush {
    uvec4 tandem_first_group;
    TandemParams params;
};

uvec3 group_id() { return gl_WorkGroupID + tandem_first_group.xyz; }
uvec3 local_id() { return gl_LocalInvocationID; }
uint local_index() { return gl_LocalInvocationIndex; }

// The index goes into the address, since an array's own is only 32 bits wide.
#define TANDEM_DEFINE_ACCESS(name, Stored, Value, size) \
    layout(buffer_reference, std430, buffer_reference_align = size) buffer Tandem_##name { \
        Stored value; \
    }; \
    Value load_##name(gpu_address base, uint64_t index) \
    { \
        return Value(Tandem_##name(base + index * size).value); \
    } \
    void store_##name(gpu_address base, uint64_t index, Value value) \
    { \
        Tandem_##name(base + index * size).value = Stored(value); \
    }
TANDEM_DEFINE_ACCESS(u8, uint8_t, uint, 1)
TANDEM_DEFINE_ACCESS(i8, int8_t, int, 1)
TANDEM_DEFINE_ACCESS(u16, uint16_t, uint, 2)
TANDEM_DEFINE_ACCESS(i16, int16_t, int, 2)
TANDEM_DEFINE_ACCESS(u32, uint, uint, 4)
TANDEM_DEFINE_ACCESS(i32, int, int, 4)
TANDEM_DEFINE_ACCESS(u64, uint64_t, uint64_t, 8)
TANDEM_DEFINE_ACCESS(i64, int64_t, int64_t, 8)
TANDEM_DEFINE_ACCESS(u32x2, uvec2, uvec2, 8)
TANDEM_DEFINE_ACCESS(u32x4, uvec4, uvec4, 16)
TANDEM_DEFINE_ACCESS(f32, float, float, 4)
TANDEM_DEFINE_ACCESS(f32x2, vec2, vec2, 8)
TANDEM_DEFINE_ACCESS(f32x4, vec4, vec4, 16)

// Loads that may pass stores and barriers.
#define TANDEM_DEFINE_FIXED(name, T, size) \
    layout(buffer_reference, std430, buffer_reference_align = size) \
    restrict readonly buffer TandemFixed_##name { T value; }; \
    T load_fixed_##name(gpu_address base, uint64_t index) \
    { \
        return TandemFixed_##name(base + index * size).value; \
    }
TANDEM_DEFINE_FIXED(i32, int, 4)
TANDEM_DEFINE_FIXED(f32, float, 4)
TANDEM_DEFINE_FIXED(f32x2, vec2, 8)
TANDEM_DEFINE_FIXED(u32x4, uvec4, 16)

uint f32_bits(float value) { return floatBitsToUint(value); }
float f32_from_bits(uint bits) { return uintBitsToFloat(bits); }
uint bit_count(uint bits) { return uint(bitCount(bits)); }

// Rounding by addition: from `shift` on, every value of T is whole. The abs() of the sum keeps drivers
// from cancelling the shift.
#define TANDEM_DEFINE_ROUNDING(T, shift) \
    T round_even(T value) \
    { \
        precise T size = abs(abs(value) + shift) - shift; \
        return abs(value) < shift ? tandem_with_sign_of(size, value) : value; \
    } \
    T tandem_floor(T value) \
    { \
        T nearest = round_even(value); \
        return nearest > value ? nearest - T(1) : nearest; \
    } \
    T tandem_ceil(T value) { return -tandem_floor(-value); } \
    T tandem_trunc(T value) { return tandem_with_sign_of(tandem_floor(abs(value)), value); }

#if TANDEM_ROUNDS_F32
float round_even(float value) { return roundEven(value); }
#else
float tandem_with_sign_of(float size, float model)
{
    return f32_from_bits(f32_bits(size) | (f32_bits(model) & 0x80000000u));
}
TANDEM_DEFINE_ROUNDING(float, 8388608.0f)
#endif

float rough_exp2(float x) { return exp2(x); }
float rough_log2(float x) { return log2(x); }
float rough_div(float a, float b) { return a / b; }

#if TANDEM_QUICK_F16
// spirv_make_strict() adds the execution modes that make each of these exact. Nothing keeps a driver
// from cancelling one against the other, so they cannot serve as f16_bits() and f16_from_bits().
uint quick_f16_bits(float value) { return packFloat2x16(f16vec2(value, 0.0f)); }
float quick_f16_from_bits(uint bits) { return float(unpackFloat2x16(bits).x); }
vec2 quick_f16x2_from_bits(uint bits) { return vec2(unpackFloat2x16(bits)); }
#endif

#if HAS_F64
TANDEM_DEFINE_ACCESS(f64, double, double, 8)
TANDEM_DEFINE_ACCESS(f64x2, dvec2, dvec2, 16)
TANDEM_DEFINE_FIXED(f64, double, 8)
TANDEM_DEFINE_FIXED(f64x2, dvec2, 16)
uint64_t f64_bits(double value) { return doubleBitsToUint64(value); }
double f64_from_bits(uint64_t bits) { return uint64BitsToDouble(bits); }

// Some lavapipes round a double's ties towards zero, and leave one past 2^24 as it is.
double tandem_with_sign_of(double size, double model)
{
    return f64_from_bits(f64_bits(size) | (f64_bits(model) & (1ul << 63)));
}
TANDEM_DEFINE_ROUNDING(double, 4503599627370496.0lf)
#endif

#if TANDEM_ROUNDS_F32
float tandem_floor(float value) { return floor(value); }
float tandem_ceil(float value) { return ceil(value); }
float tandem_trunc(float value) { return trunc(value); }
#endif
#define floor tandem_floor
#define ceil tandem_ceil
#define trunc tandem_trunc

#if HAS_SUBGROUPS
#define SUBGROUP_LANES TANDEM_FULL_LANES
uint subgroup_size() { return gl_SubgroupSize; }
uint subgroup_lane() { return gl_SubgroupInvocationID; }
uint subgroup_index() { return gl_SubgroupID; }
// Some lavapipes leave a partial subgroup out of gl_NumSubgroups.
uint subgroup_count()
{
    return max(gl_NumSubgroups, (GROUP_THREADS + gl_SubgroupSize - 1u) / gl_SubgroupSize);
}
#define subgroup_any subgroupAny
#define subgroup_all subgroupAll
#define subgroup_ballot subgroupBallot
#define subgroup_add subgroupAdd
#define subgroup_min subgroupMin
#define subgroup_max subgroupMax
#define subgroup_shuffle subgroupShuffle
#endif

#define shared_atomic_add atomicAdd
#define shared_atomic_min atomicMin
#define shared_atomic_max atomicMax

#define TANDEM_DEFINE_ATOMIC(name, builtin, Block, T, size) \
    T atomic_##name(gpu_address base, uint64_t index, T value) \
    { \
        return builtin(Block(base + index * size).value, value); \
    }
#define TANDEM_DEFINE_CAS(name, Block, T, size) \
    T atomic_##name(gpu_address base, uint64_t index, T expected, T value) \
    { \
        return atomicCompSwap(Block(base + index * size).value, expected, value); \
    }
TANDEM_DEFINE_ATOMIC(add_u32, atomicAdd, Tandem_u32, uint, 4)
TANDEM_DEFINE_ATOMIC(min_u32, atomicMin, Tandem_u32, uint, 4)
TANDEM_DEFINE_ATOMIC(max_u32, atomicMax, Tandem_u32, uint, 4)
TANDEM_DEFINE_ATOMIC(and_u32, atomicAnd, Tandem_u32, uint, 4)
TANDEM_DEFINE_ATOMIC(or_u32, atomicOr, Tandem_u32, uint, 4)
TANDEM_DEFINE_ATOMIC(xor_u32, atomicXor, Tandem_u32, uint, 4)
TANDEM_DEFINE_ATOMIC(exchange_u32, atomicExchange, Tandem_u32, uint, 4)
TANDEM_DEFINE_ATOMIC(add_i32, atomicAdd, Tandem_i32, int, 4)
TANDEM_DEFINE_ATOMIC(min_i32, atomicMin, Tandem_i32, int, 4)
TANDEM_DEFINE_ATOMIC(max_i32, atomicMax, Tandem_i32, int, 4)
TANDEM_DEFINE_CAS(cas_u32, Tandem_u32, uint, 4)
#if HAS_FLOAT_ATOMICS
TANDEM_DEFINE_ATOMIC(add_f32, atomicAdd, Tandem_f32, float, 4)
#endif
#if HAS_ATOMIC64
TANDEM_DEFINE_ATOMIC(add_u64, atomicAdd, Tandem_u64, uint64_t, 8)
TANDEM_DEFINE_CAS(cas_u64, Tandem_u64, uint64_t, 8)
#if HAS_F64 && TANDEM_ADDS_F64
TANDEM_DEFINE_ATOMIC(add_f64, atomicAdd, Tandem_f64, double, 8)
#endif
#endif
