#include "numbers.h"

#include <math.h>

/* A 16-bit float is described by the bits of its fraction; the exponent has the others. */
static int fraction_bits(gpu_dtype dtype)
{
    return dtype == GPU_F16 ? 10 : 7;
}

static long double widen(uint16_t bits, int fraction)
{
    int bias = (1 << (14 - fraction)) - 1, exponent = (bits & 0x7fff) >> fraction;
    int digits = bits & ((1 << fraction) - 1);
    long double value = digits ? NAN : INFINITY;
    if (exponent <= 2 * bias)
        value = ldexpl(digits + (exponent ? 1 << fraction : 0), MAX(exponent, 1) - bias - fraction);
    return bits >> 15 ? -value : value;
}

/* For finite values. Digits that round up to the next power of two carry into the exponent. */
static uint16_t narrow(long double value, int fraction)
{
    int bias = (1 << (14 - fraction)) - 1, exponent = MAX(ilogbl(value), 1 - bias);
    int digits = (int)rintl(ldexpl(fabsl(value), fraction - exponent));
    int bits = MIN(((exponent + bias - 1) << fraction) + digits, (2 * bias + 1) << fraction);
    return (uint16_t)(bits | (signbit(value) ? 0x8000 : 0));
}

long double read_number(gpu_dtype dtype, const void *at)
{
    switch (dtype) {
    case GPU_U8:
        return *(const uint8_t *)at;
    case GPU_I8:
        return *(const int8_t *)at;
    case GPU_I16:
        return *(const int16_t *)at;
    case GPU_F32:
        return *(const float *)at;
    case GPU_F64:
        return *(const double *)at;
    default:
        return widen(*(const uint16_t *)at, fraction_bits(dtype));
    }
}

void write_number(gpu_dtype dtype, void *at, long double value)
{
    CHECK(!holds_integers(dtype), "%s is only ever read", gpu_dtype_name(dtype));
    if (dtype == GPU_F64)
        *(double *)at = (double)value;
    else if (dtype == GPU_F32)
        *(float *)at = (float)value;
    else
        *(uint16_t *)at = narrow(value, fraction_bits(dtype));
}

void write_random_number(gpu_dtype dtype, void *at)
{
    if (!holds_integers(dtype))
        write_number(dtype, at, random_signed());
    else
        for (size_t i = 0; i < gpu_dtype_size(dtype); i++)
            ((uint8_t *)at)[i] = (uint8_t)random_below(256);
}

bool holds_integers(gpu_dtype dtype)
{
    gpu_dtype part = dtype_part(dtype);
    return part == GPU_U8 || part == GPU_I8 || part == GPU_I16;
}

static long double rounded_part(gpu_dtype part, long double value)
{
    if (part == GPU_F64)
        return (double)value;
    if (part == GPU_F32)
        return (float)value;
    return widen(narrow(value, fraction_bits(part)), fraction_bits(part));
}

exact rounded_to(gpu_dtype dtype, exact value)
{
    gpu_dtype part = dtype_part(dtype);
    return rounded_part(part, creall(value)) + I * rounded_part(part, cimagl(value));
}
