// The part of the prelude that is itself written in the subset. It follows each backend's own.

#define TANDEM_DEFINE_REM(T) T rem(T a, T b) { return a - a / b * b; }
TANDEM_DEFINE_REM(int)
TANDEM_DEFINE_REM(uint)
TANDEM_DEFINE_REM(int64_t)
TANDEM_DEFINE_REM(uint64_t)

#define TANDEM_DEFINE_NAN_AWARE(T) \
    T min_nan(T a, T b) { return isnan(a) || a < b ? a : b; } \
    T max_nan(T a, T b) { return isnan(a) || a > b ? a : b; }
TANDEM_DEFINE_NAN_AWARE(float)
#if HAS_F64
TANDEM_DEFINE_NAN_AWARE(double)
#endif

#define global_id() (uint64_t(group_id().x) * GROUP_SIZE_X + local_id().x)

// Drops the low `count` bits, rounding a tie to even.
uint tandem_round_off(uint bits, uint count)
{
    return (bits + (1u << (count - 1u)) - 1u + ((bits >> count) & 1u)) >> count;
}

uint bf16_bits(float value)
{
    uint bits = f32_bits(value);
    return (bits & 0x7fffffffu) > 0x7f800000u ? (bits >> 16) | 0x40u : tandem_round_off(bits, 16u);
}

float bf16_from_bits(uint bits)
{
    return f32_from_bits(bits << 16);
}

#ifndef TANDEM_CONVERTS_F16
// In integers, where Vulkan leaves the rounding and the subnormals of its own to the driver.
uint f16_bits(float value)
{
    uint sign_bit = (f32_bits(value) >> 16) & 0x8000u, size = f32_bits(value) & 0x7fffffffu;
    uint exponent = size >> 23;
    if (size > 0x7f800000u)
        return 0x7fffu;
    if (exponent >= 113u)
        return sign_bit | min(tandem_round_off(size - (112u << 23), 13u), 0x7c00u);
    return sign_bit | tandem_round_off((size & 0x7fffffu) | 0x800000u, min(126u - exponent, 30u));
}

float f16_from_bits(uint bits)
{
    uint size = bits & 0x7fffu;
    uint wide = size >= 0x7c00u  ? (size << 13) | 0x7f800000u
                : size >= 0x400u ? (size << 13) + (112u << 23)
                                 : f32_bits(float(size) * 5.9604644775390625e-8f);
    return f32_from_bits(wide | ((bits & 0x8000u) << 16));
}
#endif
vec2 f16x2_from_bits(uint bits) { return vec2(f16_from_bits(bits & 0xffffu), f16_from_bits(bits >> 16)); }
#if !TANDEM_QUICK_F16
#define quick_f16x2_from_bits f16x2_from_bits
#define quick_f16_bits f16_bits
#define quick_f16_from_bits f16_from_bits
#endif

uint load_bool(gpu_address base, uint64_t index) { return min(load_u8(base, index), 1u); }
float load_f16(gpu_address base, uint64_t index) { return f16_from_bits(load_u16(base, index)); }
float load_bf16(gpu_address base, uint64_t index) { return bf16_from_bits(load_u16(base, index)); }
void store_f16(gpu_address base, uint64_t index, float x) { store_u16(base, index, f16_bits(x)); }
void store_bf16(gpu_address base, uint64_t index, float x) { store_u16(base, index, bf16_bits(x)); }

// Without the hardware's, a sum retries a swap. A stale first guess only costs one more try.
#define TANDEM_DEFINE_FLOAT_ADD(name, T, Bits, load, swap, bits_of, from_bits) \
    T name(gpu_address base, uint64_t index, T value) \
    { \
        Bits seen = load(base, index), expected; \
        do { \
            expected = seen; \
            seen = swap(base, index, expected, bits_of(from_bits(expected) + value)); \
        } while (seen != expected); \
        return from_bits(seen); \
    }
#if !HAS_FLOAT_ATOMICS
TANDEM_DEFINE_FLOAT_ADD(atomic_add_f32, float, uint, load_u32, atomic_cas_u32, f32_bits,
                        f32_from_bits)
#endif
#if HAS_ATOMIC64 && HAS_F64 && !TANDEM_ADDS_F64
TANDEM_DEFINE_FLOAT_ADD(atomic_add_f64, double, uint64_t, load_u64, atomic_cas_u64, f64_bits,
                        f64_from_bits)
#endif

#if !HAS_SUBGROUPS
// Every thread is a subgroup of its own, so kernels need no second path.
#define SUBGROUP_LANES 1
uint subgroup_size() { return 1u; }
uint subgroup_lane() { return 0u; }
uint subgroup_index() { return local_index(); }
uint subgroup_count() { return GROUP_THREADS; }
bool subgroup_any(bool vote) { return vote; }
bool subgroup_all(bool vote) { return vote; }
uvec4 subgroup_ballot(bool vote) { return uvec4(vote ? 1u : 0u, 0u, 0u, 0u); }
#define subgroup_add(value) (value)
#define subgroup_min(value) (value)
#define subgroup_max(value) (value)
#define subgroup_shuffle(value, lane) (value)
#endif
