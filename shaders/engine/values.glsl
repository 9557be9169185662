// What every op's lines can use.
//
//   REAL, REAL_OF(0.5)   float, or double if an operand is; and a literal of that type
//   REAL2, REAL_BITS     a pair of those; 32 or 64
//   NARROW               1 if an operand is f16 or bf16 and none is f64
//   F16_RANGE            defined by a job whose functions get nothing but values of f16
//   INDEX                a signed type that holds any count or offset of the job
//   TYPE_x, HAS_x        the type of the operand x, and whether it was given
//   ZERO, HALF, ONE, INFINITE, NOT_A_NUMBER, is_negative(x), square(x)

#if REAL_BITS == 64
#define REAL double
#define REAL2 dvec2
#else
#define REAL float
#define REAL2 vec2
#endif
#define ZERO REAL(0)
#define HALF REAL_OF(0.5)
#define ONE REAL(1)
#define INFINITE REAL(f32_from_bits(0x7f800000u))
#define NOT_A_NUMBER REAL(f32_from_bits(0x7fc00000u))

// By the sign bit, so also of -0.
bool is_negative(REAL x)
{
#if REAL_BITS == 64
    return int64_t(f64_bits(x)) < 0l;
#else
    return int(f32_bits(x)) < 0;
#endif
}

REAL square(REAL x) { return x * x; }

#if INDEX_BITS == 64
#define INDEX int64_t
#define UNSIGNED uint64_t
#define DIVIDE(number, extent, magic, shift) ((number) / (extent))
#else
#define INDEX int
#define UNSIGNED uint
#define DIVIDE(number, extent, magic, shift) \
    int((uint((uint64_t(uint(number)) * uint64_t(magic)) >> 32) + uint(number)) >> (shift))
#endif
#define ADDRESS(base, offset, size) ((base) + gpu_address(int64_t(offset) * (size)))

void report_index(gpu_address note, uint token, int64_t index)
{
    uint earlier = load_u32(note, 0ul);
    if (earlier == 0u || earlier == token) {
        store_u32(note, 0ul, token);
        store_i64(note, 1ul, index);
    }
}

// Each type from its bits, and to them. Bits past the type's width are zero either way.
#define JOIN(low, high) (uint64_t(low) | uint64_t(high) << 32)
#define decode_bool(bits) ((bits) != 0u)
#define encode_bool(value) uint(value)
#define decode_u8(bits) (bits)
#define encode_u8(value) ((value) & 0xffu)
#define decode_i8(bits) (int((bits) << 24) >> 24)
#define encode_i8(value) (uint(value) & 0xffu)
#define decode_u16(bits) (bits)
#define encode_u16(value) ((value) & 0xffffu)
#define decode_i16(bits) (int((bits) << 16) >> 16)
#define encode_i16(value) (uint(value) & 0xffffu)
#define decode_u32(bits) (bits)
#define encode_u32(value) (value)
#define decode_i32(bits) int(bits)
#define encode_i32(value) uint(value)
#define decode_u64(bits) (bits)
#define encode_u64(value) (value)
#define decode_i64(bits) int64_t(bits)
#define encode_i64(value) uint64_t(value)
#define decode_f16 quick_f16_from_bits
#define encode_f16 quick_f16_bits
#define decode_bf16 bf16_from_bits
#define encode_bf16 bf16_bits
#define decode_f32 f32_from_bits
#define encode_f32 f32_bits
#define decode_f64 f64_from_bits
#define encode_f64 f64_bits
#define decode_i4x2 decode_u8
#define encode_i4x2 encode_u8
#define decode_u4x2 decode_u8
#define encode_u4x2 encode_u8

// Both fp8 types are read as f16 with the same bits, and then scaled.
#define decode_f8_e5m2(bits) quick_f16_from_bits((bits) << 8)
float decode_f8_e4m3(uint bits)
{
    uint size = (bits & 0x7fu) == 0x7fu ? 0x7e00u : (bits & 0x7fu) << 7;
    return quick_f16_from_bits((bits & 0x80u) << 8 | size) * 256.0f;
}

// Rounds ties to even, and saturates at `largest`, the bits of the greatest finite value.
uint encode_fp8(float value, uint fraction_bits, uint bias, uint largest)
{
    uint size = f32_bits(value) & 0x7fffffffu, exponent = size >> 23, smallest = 128u - bias;
    uint dropped = 23u - fraction_bits + (exponent < smallest ? min(smallest - exponent, 9u) : 0u);
    uint digits = exponent < smallest ? (size & 0x7fffffu) | 0x800000u : size - ((smallest - 1u) << 23);
    uint rounded = (digits + (1u << (dropped - 1u)) - 1u + ((digits >> dropped) & 1u)) >> dropped;
    return (f32_bits(value) >> 31) << 7 | (size > 0x7f800000u ? 0x7fu : min(rounded, largest));
}
#define encode_f8_e4m3(value) encode_fp8(value, 3u, 7u, 0x7eu)
#define encode_f8_e5m2(value) encode_fp8(value, 2u, 15u, 0x7bu)
